/* ztrace control, on a running program. */
#include "format/live.h"
#include "support/load.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void serve(const char *settings, int rest) {
    run_ok("{ ZTRACE_FILE=t.ztrace %s program flight serve %d >printed 2>&1; : >ended; } &\n"
           "until [ -e ready ]; do sleep 0.01; done",
           settings, rest);
}

static void quit(void) {
    run_ok(": >quit; until [ -e ended ]; do sleep 0.01; done");
}

static char *control(const char *words) {
    return run_ok("ztrace control t.ztrace %s", words).out;
}

static void await_zone(const char *name) {
    for (;; usleep(10000)) {
        struct recording got = load("t.ztrace");
        size_t count = count_zones(&got, name);
        unload(&got);
        if (count)
            return;
    }
}

TEST(control_starts_and_stops_an_idle_program) {
    serve("ZTRACE_MODE=idle", 2000);
    CHECK_HAS(control(""), "is not recording");
    CHECK_EQ(load("t.ztrace").zone_count, 0);
    CHECK_HAS(control("START"), "is recording");
    await_zone("fine");
    CHECK_HAS(run_ok("ztrace control --json t.ztrace stop").out, "\"recording\":false");
    usleep(50000);
    size_t zones = load("t.ztrace").zone_count;
    usleep(50000);
    quit();
    CHECK_EQ(load("t.ztrace").zone_count, zones);
    CHECK_TEXT(read_whole_file("printed", NULL), "3\n");
}

TEST(control_switches_categories_and_sets_parameters) {
    serve("ZTRACE_CATEGORIES=-detail", 2000);
    struct recording got = load("t.ztrace");
    CHECK_EQ(count_zones(&got, "fine"), 0);
    CHECK_HAS(control("categories Detail, other"), "Categories: Detail, other.");
    await_zone("fine");
    CHECK_HAS(run_ok("ztrace control --json t.ztrace set quality = -4").out,
              "{\"name\":\"Quality\",\"value\":-4,\"least\":-5,\"most\":10}");
    CHECK_HAS(run("ztrace control t.ztrace set quality=11").err, "outside the parameter's bounds");
    CHECK_HAS(run("ztrace control t.ztrace set quality=1.5").err, "not a whole number");
    CHECK_HAS(run("ztrace control t.ztrace set speed=1").err, "no such parameter");
    CHECK_HAS(run("ztrace control t.ztrace sample-hz fast").err, "not a rate");
    CHECK_HAS(run("ztrace control t.ztrace snapshto").err, "did you mean 'snapshot'");
    quit();
    CHECK_TEXT(read_whole_file("printed", NULL), "-4\n");
    got = load("t.ztrace");
    CHECK_EQ(find_event(&got, ZTRACE__PARAMETER, "Quality", 0)->values[0], 3);
    CHECK_EQ(find_event(&got, ZTRACE__PARAMETER, "Quality", 1)->values[0], -4);
    struct result late = run("ztrace control t.ztrace stop");
    CHECK_EQ(late.status, 2);
    CHECK_HAS(late.err, "no program is writing");
}

static void check_unbroken(const char *path) {
    struct recording got = load(path);
    long last = -1;
    for (size_t i = 0; i < got.zone_count; i++) {
        if (strncmp(got.zones[i].name, "item ", 5) != 0)
            continue;
        long number = strtol(got.zones[i].name + 5, NULL, 10);
        CHECK(last < 0 || number == last + 1);
        last = number;
    }
    CHECK(last >= 2000);
    CHECK_EQ(count_of(got.notes, "damage") + count_of(got.notes, "missing"), 0);
    unload(&got);
}

TEST(control_snapshots_and_readers_get_an_unbroken_history_from_a_busy_program) {
    serve("ZTRACE_MODE=flight ZTRACE_KEEP=64K", 0);
    CHECK_HAS(control("snapshot"), "/t-snapshot1.ztrace\n");
    CHECK_HAS(
        run_ok("mkdir '50%%p'; cd '50%%p'; ztrace control ../t.ztrace snapshot 'a b.ztrace'").out,
        "/50%p/a b.ztrace\n");
    CHECK_HAS(run("ztrace control t.ztrace snapshot no/such/folder").err, "No such file");
    run_ok("ztrace pack t.ztrace -o packed.ztrace");
    for (int i = 0; i < 10; i++)
        check_unbroken("t.ztrace");
    quit();
    check_unbroken("t-snapshot1.ztrace");
    check_unbroken("50*/*");
    check_unbroken("packed.ztrace");
}

TEST(control_snapshots_a_stream) {
    serve("", 2000);
    control("snapshot s.ztrace");
    quit();
    check_unbroken("s.ztrace");
    CHECK(load("s.ztrace").zone_count <= load("t.ztrace").zone_count);
}

TEST(control_mailbox_is_private_and_nothing_in_it_is_trusted) {
    static ztrace__mailbox mailbox;
    uint64_t seed = 9;
    serve("ZTRACE_MODE=flight", 2000);
    CHECK_HAS(run_ok("ls -l t.ztrace.live").out, "-rw-------");
    FILE *live = fopen("t.ztrace.live", "r+b");
    for (uint32_t round = 1; round <= 8; round++) {
        for (size_t i = 0; i < sizeof mailbox.text; i++)
            mailbox.text[i] = (char)next_random(&seed);
        memcpy(mailbox.text, round % 2 ? "set Quality=" : "sample-hz 99", 12);
        mailbox.size = (uint32_t)(next_random(&seed) >> (30 + 3 * round)) + 16;
        mailbox.asked = round * 1000;
        CHECK(fseek(live, offsetof(ztrace__live_header, mailbox), SEEK_SET) == 0 &&
              fwrite(&mailbox, sizeof mailbox, 1, live) == 1 && fflush(live) == 0);
        CHECK_HAS(control("status"), "Samples a second: 0.");
    }
    fclose(live);
    quit();
    CHECK_TEXT(read_whole_file("printed", NULL), "3\n");
}
