/* Lists of events other than zones: messages, and whatever happened on a track at some time. */
#include "tool/base/text.h"
#include "tool/serve/answers.h"
#include "tool/serve/event_lanes.h"
#include "tool/symbols/stacks.h"

enum {
    MAX_EVENTS = 1000,
    MAX_TEXT = 4096
};

#define MESSAGE_KINDS (KIND_BIT(ZTRACE__MESSAGE) | KIND_BIT(ZTRACE__INSTANT))
#define IF_NOT_OF_ZONES(number, constant, name, traits) \
    | ((traits) & (ZTRACE__OPENS | ZTRACE__CLOSES | ZTRACE__ANNOTATES) ? 0 : KIND_BIT(number))

static const uint64_t listed_kinds = 0 ZTRACE__KINDS(IF_NOT_OF_ZONES);
static const char *const level_names[] = {"debug", "info", "info", "warning", "error"};

struct listing {
    const struct query *query;
    uint32_t least_label;
    int64_t skip, room;
    struct named_stack named;
};

static void describe(struct listing *listing, const struct event *event, char text[MAX_TEXT]) {
    const struct trace *trace = listing->query->trace;
    const char *name = trace_site(trace, event->site)->name;
    unsigned long long first = event_value(event, 0);
    const struct location *location;
    switch (event->kind) {
    case ZTRACE__MESSAGE:
        event_text(trace, event, text, MAX_TEXT);
        break;
    case ZTRACE__PLOT:
        snprintf(text, MAX_TEXT, "%s = %g", name, plot_value(event));
        break;
    case ZTRACE__PARAMETER:
        snprintf(text, MAX_TEXT, "%s = %lld", name, (long long)first);
        break;
    case ZTRACE__APP_INFO:
        snprintf(text, MAX_TEXT, "%s: %.*s", name, (int)ZTRACE__MIN(event->text_size, MAX_TEXT),
                 event->text);
        break;
    case ZTRACE__ALLOC:
        snprintf(text, MAX_TEXT, "%s at 0x%llx", show_size(event_value(event, 1)).text, first);
        break;
    case ZTRACE__CRASH:
        snprintf(text, MAX_TEXT, "signal %llu at 0x%llx", first,
                 (unsigned long long)event_value(event, 1));
        break;
    case ZTRACE__SAMPLE:
        location = stack_own_location(trace, event->stack);
        snprintf(text, MAX_TEXT, "%s", location ? location->label : "");
        break;
    default:
        name = *name ? name : trace_site(trace, event->site)->function;
        snprintf(text, MAX_TEXT, "%s", name);
    }
}

static void write_event(const struct query *query, const char *key, const struct event *event,
                        const char *text) {
    struct json *json = query->json;
    const struct site *site = trace_site(query->trace, event->site);
    json_object(json, key);
    json_string(json, "kind", event_kind_name(event->kind));
    write_time(query, "time", event->time);
    json_uint(json, "track", event->track);
    json_string(json, "text", text);
    json_string(json, "level", level_names[mark_label(query->trace, event)]);
    json_string(json, "file", site->file);
    json_uint(json, "line", site->line);
    json_uint(json, "stack", event->stack);
    json_end_object(json);
}

static bool list_event(void *context, const struct event *event) {
    struct listing *listing = context;
    const struct query *query = listing->query;
    char text[MAX_TEXT];
    if (mark_label(query->trace, event) < listing->least_label)
        return true;
    describe(listing, event, text);
    if ((query->pattern && !glob_match(query->pattern, text)) || listing->skip-- > 0)
        return true;
    if (listing->room-- > 0)
        write_event(query, NULL, event, text);
    return listing->room >= 0;
}

static void list_events(const struct query *query, uint64_t kinds) {
    struct http_request *request = query->request;
    struct listing listing = {query, .skip = request_integer(request, "skip", 0),
                              .room =
                                  ZTRACE__MIN(request_integer(request, "limit", 200), MAX_EVENTS)};
    for (uint32_t label = LABEL_ERROR; label > LABEL_DEBUG; label--)
        if (!strcmp(request_text(request, "level"), level_names[label]))
            listing.least_label = label;
    struct scan scan = query_event_scan(query);
    struct time_range range = {query_time(query, "from", INT64_MIN),
                               add_clamped(query_time(query, "to", INT64_MAX), 1)};
    uint32_t track;
    /* What was pointed at on the timeline, with both of its ends. */
    if (*request_text(request, "track")) {
        track = request_id(request, "track", trace_track_count(query->trace));
        scan.filter = (struct filter){&range, 1, .tracks = &track, .track_count = 1};
    }
    scan.kinds = kinds;
    scan.context = &listing;
    json_array(query->json, "events");
    if (!request_refused(request))
        scan_events(query->trace, &scan, list_event);
    json_end_array(query->json);
    json_bool(query->json, "more", listing.room < 0);
}

void answer_events(struct query *query) {
    bool about_run = *request_text(query->request, "about");
    list_events(query, about_run ? KIND_BIT(ZTRACE__APP_INFO) | KIND_BIT(ZTRACE__PARAMETER)
                                 : listed_kinds);
}

void answer_messages(struct query *query) {
    list_events(query, MESSAGE_KINDS);
}

static bool write_if_in_function(void *context, const struct event *event) {
    struct listing *listing = context;
    const struct trace *trace = listing->query->trace;
    const char *function = request_text(listing->query->request, "function");
    bool found = !strcmp(trace_site(trace, event->site)->function, function);
    stack_expand(trace, event->stack, &listing->named);
    for (size_t i = 0; i < listing->named.count && !found; i++)
        found = !strcmp(listing->named.locations[i]->label, function);
    if (found)
        write_event(listing->query, "event", event, "");
    return !found;
}

/* The first sample or allocation that has "function" on its stack. */
void answer_find_event(struct query *query) {
    struct listing listing = {.query = query};
    struct scan scan = query_event_scan(query);
    bool memory = !strcmp(request_text(query->request, "measure"), "memory");
    scan.kinds = KIND_BIT(memory ? ZTRACE__ALLOC : ZTRACE__SAMPLE);
    scan.context = &listing;
    scan_events(query->trace, &scan, write_if_in_function);
    free(listing.named.locations);
}
