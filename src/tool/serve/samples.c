/* Where the samples fell. */
#include "tool/analyse/tree.h"
#include "tool/serve/answers.h"

static bool count_sample(void *by_stack, const struct event *event) {
    ++*map_at(by_stack, event->stack);
    return true;
}

struct map count_samples(const struct query *query) {
    struct map by_stack = {0};
    struct scan scan = query_event_scan(query);
    scan.kinds = KIND_BIT(ZTRACE__SAMPLE);
    scan.context = &by_stack;
    scan_events(query->trace, &scan, count_sample);
    return by_stack;
}

struct tree tree_of_query_samples(const struct query *query) {
    (void)query;
    return (struct tree){0};
}

void answer_samples(struct query *query) {
    (void)query;
}
void answer_save(struct query *query) {
    (void)query;
}
