/* Turns events other than zones into bars: marks, locks, thread states, CPUs and samples. */
#ifndef TOOL_SERVE_EVENT_LANES_H
#define TOOL_SERVE_EVENT_LANES_H

#include "tool/serve/session.h"

typedef void bar_sink(void *context, uint64_t lane, uint32_t level, const struct bar *bar);

/* Make LAYER_EVENTS, LAYER_MEMORY and LAYER_SAMPLES. */
struct layer *events_index(struct session *session);
struct layer *memory_index(struct session *session);
struct layer *samples_index(struct session *session);

/* Give the bars of a lane again, for those that lie wholly in the ranges. Other lanes' may come. */
void events_replay(struct session *session, uint64_t lane, const range_list *ranges, bar_sink *sink,
                   void *context);
void samples_replay(struct session *session, uint64_t lane, const range_list *ranges,
                    bar_sink *sink, void *context);

/* A bar_sink whose context is a layer. */
void add_to_layer(void *layer, uint64_t lane, uint32_t level, const struct bar *bar);

/* For a layer of events, whose number is known only roughly. */
struct layer *event_layer_new(const struct session *session);

/* LABEL_DEBUG to LABEL_ERROR, for a message or an instant. */
uint32_t mark_label(const struct trace *trace, const struct event *event);

#endif
