/* Hashes differ in each run of the tool, and nothing that it writes may. */
#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"

enum {
    ALIKE = 12
};

/* A dozen of everything that a hash table holds, and all of them tie. */
static void write_ties(void) {
    struct buffer script = {0};
    buffer_text(&script,
                "w 0 zone request; w 0 lock_wait - 1; h 0 lock_obtain - 2; x 0 lock_wait - 2;");
    for (int i = 0; i < ALIKE; i++) {
        int at = 100 * i, id = 1000 + i;
        buffer_printf(&script, "t%d %d lock_obtain -@%d 1; t%d %d lock_release - 1;", i, at, id, i,
                      at + 100);
        buffer_printf(&script, "h %d zone z%d#c%d; h %d flow - %d; h %d end;", at, i, i, at, id,
                      at + 100);
        buffer_printf(&script, "m %d alloc arena@%d %d %d; m 0 alloc -@%d %d 8;", at, id, id, 1 + i,
                      id, id);
        buffer_printf(&script, "m 0 lock_name - %d =n%d; m 0 span_begin s%d %d; m 0 zone open%d;",
                      id, i, i, id, i);
        buffer_printf(&script, "f %d flow_end - %d; f 0 sample - 5 ^%d;", at + 50, id, id);
    }
    buffer_text(&script, "h 1200 lock_release - 2; x 1200 lock_obtain - 2; w 1200 lock_obtain - 1;"
                         "w 1200 end; m 1300 pool_reset arena");
    write_script("a.ztrace", buffer_string(&script));
    buffer_free(&script);
}

static void check_repeats(const char *command) {
    run_ok("for i in 1 2 3 4; do { %s; } >out$i 2>&1 || exit; done; test -s out1", command);
    struct result same = run("cmp out1 out2 && cmp out1 out3 && cmp out1 out4");
    if (same.status)
        test_fail(__FILE__, __LINE__, "%s: %s", command, same.out);
}

TEST(outputs_repeat_whatever_the_hashes) {
    static const char *const commands[] = {
        "ztrace info a.ztrace",
        "ztrace dump a.ztrace",
        "ztrace stats a.ztrace --json",
        "ztrace stats a.ztrace --group-by category",
        "ztrace tree a.ztrace --json",
        "ztrace report locks a.ztrace --json",
        "ztrace report memory a.ztrace --json",
        "ztrace report samples a.ztrace --json",
        "ztrace report span a.ztrace --name request --json",
        "ztrace export a.ztrace --format perfetto",
        "ztrace export a.ztrace --format chrome",
        "ztrace export a.ztrace --format csv",
        "ztrace export a.ztrace --format folded",
        "ztrace export a.ztrace --format pprof --profile peak",
        "ztrace pack a.ztrace --from 1250ns -o cut.ztrace >/dev/null && ztrace dump cut.ztrace"};
    write_ties();
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        check_repeats(commands[i]);
}

TEST(embedded_symbols_repeat_whatever_the_hashes) {
    run_ok("ZTRACE_FILE=a.ztrace program exported kinds");
    check_repeats("ztrace pack a.ztrace -o packed.ztrace && cat packed.ztrace");
}
