/* tests/golden/every-kind.ztrace was written by version 1.0 of the format, and every later version
 * must read it the same. tests/golden/README.md says how it was made. */
#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/read/scan.h"

#include <stdlib.h>

#define GOLDEN "$ROOT/tests/golden/every-kind"
#define DUMP_ALL_BUT_BUSY                                                     \
    "ztrace dump " GOLDEN ".ztrace 2> notes | grep -v '\"track\":\"busy\"'; " \
    "sed '/libgolden/d; s/^ztrace: //; s/.*every-kind/every-kind/' notes"

/* Enough events for the columns to be compressed. */
static void add_busy_thread(struct buffer *script) {
    uint64_t seed = 1, time = 1000, address = 0x7f0000000000;
    buffer_text(script, "busy whole;");
    for (unsigned i = 0; i < 900; i++) {
        uint64_t bits = next_random(&seed);
        time += bits % 16 ? 26 : bits >> 50;
        buffer_printf(script, "busy %llu zone z%u; busy %llu end;", (unsigned long long)time,
                      bits % 32 ? i % 5 : 9, (unsigned long long)time + 26);
        time += 26;
        if (i % 300 > 200)
            buffer_printf(script, "busy 0 alloc - %llu %llu; busy 0 plot up %u =text %u of many;",
                          (unsigned long long)(address += bits % 8 * 16),
                          (unsigned long long)(bits >> bits % 64), i * i, i % 40);
    }
}

static char *golden_script(void) {
    struct buffer script = {0};
    buffer_text(&script, run_ok("cat " GOLDEN ".script").out);
    add_busy_thread(&script);
    return buffer_string(&script);
}

TEST(golden_trace_reads_as_it_always_has) {
    const char *renew = getenv("RENEW_GOLDEN");
    write_script("every-kind.ztrace", golden_script());
    if (renew && strcmp(renew, "trace") == 0)
        run_ok("cp every-kind.ztrace " GOLDEN ".ztrace");
    if (renew)
        run_ok("(" DUMP_ALL_BUT_BUSY ") > " GOLDEN ".dump");
    CHECK_TEXT(run_ok(DUMP_ALL_BUT_BUSY).out, run_ok("cat " GOLDEN ".dump").out);
    const char *busy = run_ok("ztrace dump " GOLDEN ".ztrace --track busy").out;
    CHECK_EQ(count_of(busy, "\"type\":\"zone\""), 900);
    CHECK_TEXT(busy, run_ok("ztrace dump every-kind.ztrace --track busy").out);
}

static uint64_t documented_kinds(void) {
    char *numbers = run_ok("sed -n '/^| Kind | Event/,/^$/p' \"$ROOT/docs/format.md\" | "
                           "cut -d '|' -f 2 | tr -c 0-9 ' '")
                        .out;
    uint64_t kinds = 0;
    for (char *end;; numbers = end) {
        unsigned long kind = strtoul(numbers, &end, 10);
        if (end == numbers)
            return kinds;
        CHECK(kind < ZTRACE__KIND_LIMIT);
        kinds |= KIND_BIT(kind);
    }
}

TEST(golden_format_page_lists_every_kind_that_a_trace_can_hold) {
    uint64_t never_written = KIND_BIT(ZTRACE__END) | KIND_BIT(ZTRACE__TIME) |
                             KIND_BIT(ZTRACE__APP_INFO) | KIND_BIT(ZTRACE__ENTRY);
    uint64_t documented = documented_kinds();
    for (unsigned kind = 0; kind < ZTRACE__KIND_LIMIT; kind++)
        if ((event_kind_name(kind) && !(never_written >> kind & 1)) != (documented >> kind & 1))
            test_fail(__FILE__, __LINE__, "kinds.h and format.md differ on kind %u", kind);
}
