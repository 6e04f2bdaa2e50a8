#include "tool/serve/labels.h"

#include "tool/base/buffer.h"

/* A label is interned as this, followed by its name. */
struct label_head {
    uint32_t tone, id;
};

void labels_start(struct labels *labels) {
    static const struct label fixed[] = {
        [LABEL_DEBUG] = {TONE_FAINT, 0, "Debug message"},
        [LABEL_MESSAGE] = {TONE_ACCENT, 0, "Message"},
        [LABEL_INSTANT] = {TONE_GOOD, 0, "Instant"},
        [LABEL_WARNING] = {TONE_WARN, 0, "Warning"},
        [LABEL_ERROR] = {TONE_BAD, 0, "Error"},
        [LABEL_STALL] = {TONE_FAINT, 0, "Stalled by the tracer"},
        [LABEL_RUNNING] = {TONE_GOOD, 0, "Running"},
        [LABEL_PREEMPTED] = {TONE_WARN, 0, "Ready, but another thread has the CPU"},
        [LABEL_BLOCKED] = {TONE_FAINT, 0, "Waiting"},
    };
    *labels = (struct labels){0};
    pthread_mutex_init(&labels->lock, NULL);
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        label_number(labels, fixed[i]);
}

uint32_t label_number(struct labels *labels, struct label label) {
    struct label_head head = {label.tone, label.id};
    struct buffer key = {0};
    buffer_add(&key, &head, sizeof head);
    buffer_text(&key, label.name);
    pthread_mutex_lock(&labels->lock);
    uint32_t number = intern(&labels->known, key.data, key.size);
    pthread_mutex_unlock(&labels->lock);
    buffer_free(&key);
    return number;
}

struct label label_at(struct labels *labels, uint32_t number) {
    pthread_mutex_lock(&labels->lock);
    const char *key = interned_text(&labels->known, number);
    pthread_mutex_unlock(&labels->lock);
    struct label_head head;
    memcpy(&head, key, sizeof head);
    return (struct label){(enum tone)head.tone, head.id, key + sizeof head};
}

const char *tone_name(enum tone tone) {
    static const char *const names[] = {"named",  "subdued", "line", "faint",
                                        "accent", "good",    "warn", "bad"};
    return names[tone];
}
