#include "support/sampling.h"

#include <stdio.h>

void need_sampling(void) {
    if (run("program sampled-plain probe").status != 0)
        test_skip("the kernel refuses perf_event_open here");
}

static const char *find_row(const char *json, const char *key, const char *value) {
    char member[128];
    snprintf(member, sizeof member, "\"%s\":\"%s\"", key, value);
    return strstr(json, member);
}

const char *row_with(const char *json, const char *key, const char *value) {
    const char *row = find_row(json, key, value);
    if (!row)
        test_fail(__FILE__, __LINE__, "no %s is %s in %.4000s", key, value, json);
    return row;
}

double sampled_ms(const char *input, const char *function) {
    const char *row = find_row(run_ok("ztrace report samples --json --by function %s", input).out,
                               "function", function);
    return row ? json_number_at(row, "total_ns") / MS : 0;
}

size_t count_notes(const char *text) {
    return count_of(text, "\n") - count_of(text, "threads switched so often");
}

int kill_once_sampled(const char *command, const char *input) {
    return run("%s &\n"
               "until test -s pid && test $(ztrace dump %s | grep -c heavy) -ge 12; do\n"
               "    kill -0 $! || exit; sleep 0.02; done\n"
               "kill -9 $(cat pid); rm pid; wait $!",
               command, input)
        .status;
}
