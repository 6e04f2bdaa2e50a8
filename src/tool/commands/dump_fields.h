/* What `dump` says about each kind of event, beyond its type, time and place. */
#ifndef TOOL_COMMANDS_DUMP_FIELDS_H
#define TOOL_COMMANDS_DUMP_FIELDS_H

#include "tool/base/json.h"
#include "tool/read/scan.h"

void dump_event_fields(struct json *json, const struct trace *trace, const struct event *event);

void dump_site_color(struct json *json, const struct site *site);

/* A zone's texts, values, colour and flows. */
void dump_annotations(struct json *json, const struct trace *trace, const struct zone *zone);

#endif
