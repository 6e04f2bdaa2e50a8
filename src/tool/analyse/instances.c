#include "tool/analyse/instances.h"

#include "tool/base/units.h"

static void add_number(struct buffer *text, uint64_t bits, uint64_t type) {
    double real = double_of(bits);
    if (type == ZTRACE__NUMBER_DOUBLE)
        buffer_double(text, real);
    else if (type == ZTRACE__NUMBER_UNSIGNED)
        buffer_unsigned(text, bits);
    else
        buffer_signed(text, (int64_t)bits);
}

void event_add_text(const struct trace *trace, const struct event *event, struct buffer *text) {
    enum {
        USUAL_SIZE = 256
    };
    size_t size = event_text(trace, event, buffer_reserve(text, USUAL_SIZE), USUAL_SIZE);
    if (size >= USUAL_SIZE)
        event_text(trace, event, buffer_reserve(text, size), size + 1);
    text->size += size;
}

const char *annotation_describe(const struct trace *trace, const struct event *event,
                                struct buffer *text) {
    switch (event->kind) {
    case ZTRACE__ZONE_TEXT:
        event_add_text(trace, event, text);
        return "text";
    case ZTRACE__ZONE_VALUE:
        add_number(text, event_value(event, 0), event_value(event, 1));
        return trace_site(trace, event->site)->name;
    case ZTRACE__FLOW:
    case ZTRACE__FLOW_END:
    case ZTRACE__SPAN_BEGIN:
        buffer_unsigned(text, event_value(event, 0));
        return event->kind == ZTRACE__SPAN_BEGIN ? "id" : "flow";
    default:
        return NULL;
    }
}

struct instance instance_of(const struct trace *trace, uint32_t track, const struct zone *zone) {
    struct instance instance = {zone->start, zone->end,   zone->self,  track, zone->site,
                                zone->stack, zone->depth, zone->flags, {0}};
    for (size_t i = 0; i < zone->annotation_count; i++) {
        struct buffer text = {0};
        const char *key = annotation_describe(trace, &zone->annotations[i], &text);
        if (key)
            array_push(&instance.annotations,
                       (struct annotation){zone->annotations[i].kind, key, buffer_string(&text)});
    }
    return instance;
}

void instance_free(struct instance *instance) {
    for (size_t i = 0; i < instance->annotations.count; i++)
        free(instance->annotations.items[i].text);
    array_free(&instance->annotations);
}

void instances_free(instance_list *instances) {
    for (size_t i = 0; i < instances->count; i++)
        instance_free(&instances->items[i]);
    array_free(instances);
}

struct candidate {
    int64_t distance;
    struct instance instance;
};

/* It fills to twice the limit and is then cut back, which costs as little as a heap. */
struct shortlist {
    ARRAY(struct candidate) candidates;
    struct candidate bar; /* the worst that was kept */
    bool has_bar;
};

struct search {
    const struct trace *trace;
    uint32_t site;
    int64_t target;
    size_t limit;
    struct shortlist *by_worker;
};

/* Ties go to the earliest, so that the answer does not depend on how the work was shared. */
static int by_distance(const void *first, const void *second) {
    const struct candidate *a = first, *b = second;
    if (a->distance != b->distance)
        return COMPARE(a->distance, b->distance);
    if (a->instance.start != b->instance.start)
        return COMPARE(a->instance.start, b->instance.start);
    if (a->instance.track != b->instance.track)
        return COMPARE(a->instance.track, b->instance.track);
    return COMPARE(a->instance.depth, b->instance.depth);
}

static void cut_back(struct shortlist *list, size_t limit) {
    array_sort(&list->candidates, by_distance);
    while (list->candidates.count > limit)
        instance_free(&list->candidates.items[--list->candidates.count].instance);
    list->has_bar = list->candidates.count > 0;
    if (list->has_bar)
        list->bar = *array_last(&list->candidates);
}

static bool consider(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                     size_t count) {
    const struct search *search = context;
    struct shortlist *list = &search->by_worker[worker];
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        int64_t distance = llabs(search->target - zone_duration(zone));
        if (list->has_bar &&
            (distance > list->bar.distance ||
             (distance == list->bar.distance && zone->start > list->bar.instance.start)))
            continue;
        if (zone->flags & ZONE_INCOMPLETE || (search->site && zone->site != search->site))
            continue;
        array_push(&list->candidates,
                   (struct candidate){distance, instance_of(search->trace, track, zone)});
        if (list->candidates.count / 2 > search->limit)
            cut_back(list, search->limit);
    }
    return true;
}

instance_list instances_nearest(struct trace *trace, const struct scan *scan, uint32_t site,
                                int64_t target, size_t limit) {
    struct shortlist *lists = allocate(scan_workers(), sizeof *lists);
    struct search search = {trace, site, ZTRACE__MAX(target, 0), limit, lists};
    struct scan own = scan_for(scan, &search);
    scan_zones(trace, &own, consider);
    for (unsigned worker = 1; worker < scan_workers(); worker++) {
        for (size_t i = 0; i < lists[worker].candidates.count; i++)
            array_push(&lists->candidates, lists[worker].candidates.items[i]);
        array_free(&lists[worker].candidates);
    }
    cut_back(lists, limit);
    instance_list nearest = {0};
    for (size_t i = 0; i < lists->candidates.count; i++)
        array_push(&nearest, lists->candidates.items[i].instance);
    array_free(&lists->candidates);
    free(lists);
    return nearest;
}
