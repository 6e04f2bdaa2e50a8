#include "tool/read/search.h"

#include "format/word.h"
#include "tool/base/text.h"
#include "tool/read/notes.h"

/* Beyond any time in a trace, yet two of them can be subtracted. */
#define FOREVER ((INT64_C(1) << 62) - 1)

enum {
    CONDITION_LIMIT = 32
};

static int64_t within_reason(int64_t time) {
    return ZTRACE__MAX(ZTRACE__MIN(time, FOREVER), -FOREVER);
}

static bool limits_time(const struct trace *trace, const struct filter *filter) {
    return filter->range_count > 1 ||
           (filter->range_count &&
            (filter->ranges->from > trace->start || filter->ranges->to <= trace->end));
}

bool filter_passes_all(const struct trace *trace, const struct filter *filter) {
    return !limits_time(trace, filter) && !filter->track_count && !filter->name_count &&
           !filter->condition_count && filter->longer_than <= 0;
}

static void set_ranges(struct search *search, const struct filter *filter) {
    int64_t before = 0, earliest = -FOREVER;
    search->ranged = limits_time(search->trace, filter);
    if (!search->ranged)
        array_push(&search->ranges, (struct search_range){-FOREVER, FOREVER, 0});
    for (size_t i = 0; search->ranged && i < filter->range_count; i++) {
        int64_t from = ZTRACE__MAX(within_reason(filter->ranges[i].from), earliest);
        int64_t to = earliest = ZTRACE__MAX(within_reason(filter->ranges[i].to), from);
        array_push(&search->ranges, (struct search_range){from, to, before});
        before += to - from;
    }
}

static void set_tracks(struct search *search, const struct filter *filter) {
    uint32_t count = trace_track_count(search->trace);
    if (filter->track_count)
        search->tracks = allocate(count, sizeof *search->tracks);
    for (size_t i = 0; i < filter->track_count; i++)
        if (filter->tracks[i] < count)
            search->tracks[filter->tracks[i]] = true;
}

static void set_conditions(struct search *search, struct filter *filter) {
    if (filter->condition_count > CONDITION_LIMIT) {
        add_note(search->trace, "only the first %d conditions are applied", CONDITION_LIMIT);
        filter->condition_count = CONDITION_LIMIT;
    }
    search->all_conditions = (uint32_t)((1ULL << filter->condition_count) - 1);
    if (filter->condition_count)
        search->fateful_kinds |= KIND_BIT(ZTRACE__ZONE_TEXT) | KIND_BIT(ZTRACE__ZONE_VALUE);
}

static bool has_use_for(const struct search *search, unsigned kind) {
    unsigned traits = search->traits[kind];
    if ((traits & (ZTRACE__OPENS | ZTRACE__CLOSES)) || kind == ZTRACE__END_STRAY)
        return true;
    if (kind == ZTRACE__ZONE_NAME)
        return false;
    if (search->mode != SEARCH_ZONES)
        return search->scan.kinds & KIND_BIT(kind);
    return kind == ZTRACE__STALL ||
           ((traits & ZTRACE__ANNOTATES) && !search->scan.without_annotations);
}

void search_start(struct search *search, struct trace *trace, const struct scan *scan,
                  enum search_mode mode) {
    *search = (struct search){.trace = trace, .scan = *scan, .mode = mode};
    struct filter *filter = &search->scan.filter;
    pthread_mutex_init(&search->lock, NULL);
    search->scan.kinds &=
        ~(KIND_BIT(ZTRACE__ZONE) | KIND_BIT(ZTRACE__ZONE_NAME)); /* never events */
    for (unsigned kind = 0; kind < ZTRACE__KIND_LIMIT; kind++) {
        search->traits[kind] = (uint8_t)ztrace__kind_traits(kind);
        search->passed_kinds |= has_use_for(search, kind) ? 0 : KIND_BIT(kind);
    }
    search->fateful_kinds = KIND_BIT(ZTRACE__ZONE_NAME);
    if (mode == SEARCH_ZONES)
        search->fateful_kinds |= KIND_BIT(ZTRACE__END_SKIPPED) | KIND_BIT(ZTRACE__END_LOST);
    set_ranges(search, filter);
    set_tracks(search, filter);
    set_conditions(search, filter);
    search->longer_than = filter->longer_than > 0 ? filter->longer_than : -1;
    search->needs_ends = (mode != SEARCH_ZONES && filter->longer_than > 0) ||
                         (mode == SEARCH_STEPS && search->ranged);
    for (uint32_t i = 0; i < trace_process_count(search->trace); i++)
        search->needs_ends |= trace_process(search->trace, i)->min_duration > 0;
}

void search_free(struct search *search) {
    array_free(&search->ranges);
    free(search->tracks);
    map_free(&search->faults);
    pthread_mutex_destroy(&search->lock);
}

int64_t search_time_until(const struct search *search, int64_t time) {
    const struct search_range *range = range_after(search, time);
    range -= range == search->ranges.items + search->ranges.count;
    return range->before + ZTRACE__MAX(ZTRACE__MIN(time, range->to) - range->from, 0);
}

bool filter_has_name(const struct filter *filter, const char *name) {
    for (size_t i = 0; i < filter->name_count; i++)
        if (glob_match(filter->names[i], name))
            return true;
    return !filter->name_count;
}

bool search_takes_name(const struct search *search, uint32_t site) {
    const struct filter *filter = &search->scan.filter;
    return !filter->name_count || filter_has_name(filter, trace_site(search->trace, site)->name);
}

static bool text_fits(const struct search *search, const struct event *event, const char *pattern) {
    char text[2 * ZTRACE__MAX_TEXT];
    event_text(search->trace, event, text, sizeof text);
    return glob_match(pattern, text);
}

/* As a number if it is one, so that 2 fits 2.0 and 0x10 fits 16; else as a pattern. */
static bool number_fits(const struct event *event, const char *pattern) {
    uint64_t bits = event_value(event, 0), type = event_value(event, 1);
    char shown[32], *end;
    double real = double_of(bits);
    if (type == ZTRACE__NUMBER_DOUBLE) {
        snprintf(shown, sizeof shown, "%.15g", real);
    } else if (type == ZTRACE__NUMBER_UNSIGNED) {
        snprintf(shown, sizeof shown, "%llu", (unsigned long long)bits);
        real = (double)bits;
    } else {
        snprintf(shown, sizeof shown, "%lld", (long long)bits);
        real = (double)(int64_t)bits;
    }
    if (glob_match(pattern, shown))
        return true;
    bool exact = type == ZTRACE__NUMBER_DOUBLE || (real > -0x1p53 && real < 0x1p53);
    if (!exact)
        return text_starts_with(pattern, "0x") && strtoull(pattern, &end, 16) == bits && !*end;
    return strtod(pattern, &end) == real && end != pattern && !*end;
}

static bool meets(const struct search *search, const struct event *event,
                  const struct condition *condition) {
    if (event->kind == ZTRACE__ZONE_TEXT)
        return text_equal_ignoring_case(condition->key, "text") &&
               text_fits(search, event, condition->value);
    return event->kind == ZTRACE__ZONE_VALUE &&
           text_equal_ignoring_case(condition->key, trace_site(search->trace, event->site)->name) &&
           number_fits(event, condition->value);
}

uint32_t conditions_met(const struct search *search, const struct event *annotation) {
    uint32_t met = 0;
    for (size_t i = 0; i < search->scan.filter.condition_count; i++)
        met |= (uint32_t)meets(search, annotation, &search->scan.filter.conditions[i]) << i;
    return met;
}
