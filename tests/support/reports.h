/* What the tests of the reports and of diff share. */
#ifndef TESTS_SUPPORT_REPORTS_H
#define TESTS_SUPPORT_REPORTS_H

#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"

/* The command's JSON from the marker on. */
static inline const char *report(const char *arguments, const char *marker) {
    const char *out = run_ok("ztrace %s --json", arguments).out;
    CHECK_HAS(out, marker);
    return strstr(out, marker);
}

static inline void add_zone(struct buffer *script, const char *thread, const char *site, int start,
                            int time) {
    buffer_printf(script, "%s %d zone %s; %s %d end;", thread, start, site, thread, start + time);
}

#endif
