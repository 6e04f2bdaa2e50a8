/* How the reports print what they have in common. */
#ifndef TOOL_COMMANDS_SHOW_H
#define TOOL_COMMANDS_SHOW_H

#include "tool/analyse/histogram.h"
#include "tool/analyse/instances.h"
#include "tool/analyse/place.h"
#include "tool/base/json.h"
#include "tool/base/table.h"
#include "tool/symbols/stacks.h"

/* The value of --limit until the user gives one. */
#define LIMIT_NOT_GIVEN UINT64_MAX

/* How many of `count` rows to print. By default JSON has all, and a table `usual`; 0 is all. */
static inline size_t rows_to_show(size_t count, uint64_t limit, size_t usual,
                                  const struct json *json) {
    if (limit == LIMIT_NOT_GIVEN)
        limit = json ? 0 : usual;
    return limit && limit < count ? (size_t)limit : count;
}

void print_rows_left_out(size_t count, size_t shown);

/* Says why there is nothing to show. `kind` is "zones" or "finished zones". */
void print_no_zones(const struct trace *trace, const struct filter *filter, const char *kind);

/* "s", unless the count is 1. */
const char *plural(uint64_t count);

/* Since the start of the trace, as --from takes it. */
struct shown show_moment(const struct trace *trace, int64_t time);
struct shown show_signed_duration(int64_t ns);

/* With its process before it if there are several, as --track takes it. The caller frees it. */
char *name_in_process(const struct trace *trace, uint32_t process, const char *name);

/* The same, followed by its thread id or #id if the name is not the only one. */
char *track_label(const struct trace *trace, uint32_t id);

/* Whether the tracer's cost is large enough beside the total to mislead. Such a name gets a *. */
bool tracer_is_large(int64_t tracer, int64_t total);
void print_tracer_footnote(const struct trace *trace);

void table_track(struct table *table, const struct trace *trace, uint32_t track);
void table_source(struct table *table, const char *file, uint32_t line); /* file.c:12, dimmed */
void table_place(struct table *table, const struct place *place);        /* file.c:12 function */
void print_chart(const struct histogram *durations, const char *title);

/* "key=value  text", for the caller to free. */
char *annotations_label(const struct instance *instance);

/* Members of the object that is open. */
void json_site_members(struct json *json, const struct trace *trace, uint32_t site);
void json_place_members(struct json *json, const struct place *place);
void json_track_members(struct json *json, const struct trace *trace, uint32_t track);
void json_spread_members(struct json *json, const struct histogram *durations); /* mean to max */
void json_code_members(struct json *json, const char *function, const char *file,
                       uint32_t line); /* null if unknown */

void json_stack(struct json *json, const struct trace *trace, uint32_t stack,
                struct named_stack *scratch);
void json_chart(struct json *json, const char *key, const struct histogram *durations);
void json_instance(struct json *json, const char *key, const struct trace *trace,
                   const struct instance *instance);

#endif
