/* What the bars that are not zones are called, and how they are coloured. Thread-safe. */
#ifndef TOOL_SERVE_LABELS_H
#define TOOL_SERVE_LABELS_H

#include "tool/base/map.h"

#include <pthread.h>

/* The page picks the colours. The first two take theirs from the name. */
enum tone {
    TONE_NAMED,
    TONE_SUBDUED,
    TONE_LINE,
    TONE_FAINT,
    TONE_ACCENT,
    TONE_GOOD,
    TONE_WARN,
    TONE_BAD
};

struct label {
    enum tone tone;
    uint32_t id; /* a zone's site, or the track of a thread or fiber */
    const char *name;
};

/* The labels that exist from the start. Marks are in order of gravity. */
enum {
    LABEL_DEBUG,
    LABEL_MESSAGE,
    LABEL_INSTANT,
    LABEL_WARNING,
    LABEL_ERROR,
    LABEL_STALL,
    LABEL_RUNNING,
    LABEL_PREEMPTED,
    LABEL_BLOCKED
};

struct labels {
    pthread_mutex_t lock;
    struct interner known;
};

void labels_start(struct labels *labels);
uint32_t label_number(struct labels *labels, struct label label);
struct label label_at(struct labels *labels, uint32_t number);
const char *tone_name(enum tone tone);

#endif
