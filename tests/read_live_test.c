/* Reading and packing programs that are running or dead. */
#include "format/compiler.h"
#include "support/load.h"
#include "support/script.h"
#include "support/test.h"

#include <stdlib.h>
#include <unistd.h>

static void await_file(const char *path) {
    while (access(path, F_OK) != 0)
        usleep(1000);
}

static void go_on_until(const char *path) {
    CHECK(unlink("waiting") == 0);
    await_file(path);
}

static void start_stepper(const char *steps) {
    run_ok("(ZTRACE_FILE=t.ztrace program stepper '%s'; : > done) > /dev/null 2>&1 &", steps);
    await_file("waiting");
}

static uint64_t zones_in(const char *traces) {
    return (uint64_t)json_number_at(run_ok("ztrace info --json %s", traces).out, "zones");
}

TEST(read_keeps_up_with_a_running_program) {
    start_stepper("(zwzfzwz)");
    struct recording got = load("t.ztrace");
    const struct site *site = got.zones->site;
    CHECK_TEXT(outline(&got), "outer?(z)");
    CHECK(got.process->running && !trace_refresh(got.trace));
    CHECK_HAS(got.notes, "is still running");
    run_ok("ztrace pack t.ztrace -o early.ztrace");

    go_on_until("waiting");
    CHECK(trace_refresh(got.trace));
    got = load_again(got.trace, NULL);
    CHECK_TEXT(outline(&got), "outer?(z z z)");

    go_on_until("done");
    CHECK(trace_refresh(got.trace) && !trace_refresh(got.trace));
    got = load_again(got.trace, NULL);
    CHECK_TEXT(outline(&got), "outer(z z z z)");
    CHECK(got.process->clean_exit && !got.process->running && got.zones->site == site);
    CHECK(got.zones[1].stack && got.zones[4].stack && trace_track_count(got.trace) == 1);
    CHECK_TEXT(got.notes, "");
    CHECK(zones_in("early.ztrace") == 2 && zones_in("early.ztrace t.ztrace") == 5);
}

TEST(read_counts_a_hang_up_to_now) {
    start_stepper("(zwz)");
    usleep(50000);
    const char *infos[2] = {run_ok("ztrace info --json t.ztrace").out};
    run_ok("ztrace pack t.ztrace -o hung.ztrace");
    go_on_until("done");
    infos[1] = run_ok("ztrace info --json hung.ztrace").out;
    for (size_t i = 0; i < ZTRACE__COUNT(infos); i++) {
        const char *open = strstr(infos[i], "\"open_zones\"");
        CHECK_HAS(open, "\"name\":\"outer\"");
        CHECK(json_number_at(open, "duration_ns") >= 50e6);
    }
}

TEST(read_follows_a_running_program_into_its_next_file) {
    setenv("ZTRACE_MAX_SIZE", "1M", 1);
    start_stepper("(zwrzwz)");
    struct recording got = load("t.ztrace");
    go_on_until("waiting");
    CHECK(trace_refresh(got.trace) && got.process->running);
    go_on_until("done");
    CHECK(trace_refresh(got.trace) && got.process->clean_exit);
    got = load_again(got.trace, &(struct filter){.names = &(const char *){"z"}, .name_count = 1});
    CHECK_EQ(got.zone_count, 3);
    CHECK_TEXT(got.notes, "");
}

TEST(read_takes_the_tail_only_from_the_runs_own_live_file) {
    run("ZTRACE_FILE=a.ztrace program stepper '(zfzk'; ZTRACE_FILE=b.ztrace program stepper zzzk");
    struct recording got = load("a.ztrace.live");
    CHECK_TEXT(outline(&got), "outer?(z z)");
    CHECK(!got.process->running && !got.process->clean_exit);
    CHECK_HAS(got.notes, "did not exit cleanly");
    run_ok("ln -s a.ztrace link.ztrace");
    CHECK_EQ(zones_in("link.ztrace"), 3);
    run_ok("cp b.ztrace.live a.ztrace.live");
    got = load("a.ztrace");
    CHECK_TEXT(outline(&got), "outer?(z)");
    CHECK_HAS(got.notes, "has no live file");
}

TEST(read_joins_snapshots_and_the_flight_recorders_history) {
    run("ZTRACE_MODE=flight ZTRACE_FILE=t.ztrace program stepper '(zsmszk'");
    CHECK_EQ(zones_in("t.ztrace"), 200003);
    CHECK_EQ(zones_in("."), 200003);
    CHECK_EQ(json_number_at(run_ok("ztrace stats --json --name many .").out, "count"), 200000);
    CHECK_EQ(count_of(run_ok("ztrace info .").err, "\n"), 1);
}

TEST(pack_needs_neither_the_live_file_nor_the_program) {
    run("cp $BUILD/tests/programs/stepper app; ZTRACE_FILE=t.ztrace $RUN ./app '(zmzk'");
    const char *before = run_ok("ztrace dump t.ztrace --name z --name outer").out;
    run_ok("ztrace pack t.ztrace -o whole.ztrace; ztrace pack t.ztrace --name z --name outer -o "
           "cut.ztrace; rm -rf app t.ztrace t.ztrace.live .cache");
    run_ok("ztrace pack whole.ztrace -o - > again.ztrace; rm -rf .cache");
    CHECK_HAS(before, "record_with_stack");
    const char *packs[] = {"whole", "cut", "again"};
    for (size_t i = 0; i < ZTRACE__COUNT(packs); i++) {
        struct result after = run_ok("ztrace dump %s.ztrace --name z --name outer", packs[i]);
        CHECK_TEXT(after.out, before);
        CHECK_HAS(after.err, "did not exit cleanly");
    }
    CHECK(zones_in("whole.ztrace") == 200003 && zones_in("cut.ztrace") == 3);
}

TEST(pack_embeds_sources_only_on_request) {
    run_ok("ZTRACE_FILE=t.ztrace program stepper z; cd $ROOT; ztrace pack $OLDPWD/t.ztrace -o "
           "$OLDPWD/plain.ztrace; ztrace pack $OLDPWD/t.ztrace --sources -o $OLDPWD/full.ztrace");
    CHECK_EQ(run("grep -q 'what each character' plain.ztrace").status, 1);
    CHECK_EQ(run("grep -q 'what each character' full.ztrace").status, 0);
}

TEST(pack_joins_processes_and_refuses_to_replace_an_input) {
    write_script("a.ztrace", "m 0 zone a; m 10 end");
    write_script("b.ztrace", "entry 1 3 0 +0 +0 +300 1 =b|far|other; m 5 zone b; m 20 end");
    const char *apart = run_ok("ztrace dump a.ztrace b.ztrace").out;
    run_ok("ztrace pack a.ztrace b.ztrace a.ztrace -o whole; ztrace pack . --name '?' -o cut");
    CHECK_TEXT(run_ok("ztrace dump whole").out, apart);
    CHECK_TEXT(run_ok("ztrace dump cut").out, apart);
    run_ok("cp a.ztrace c.ztrace");
    CHECK_EQ(run("ztrace pack . -o c.ztrace").status, 2);
    CHECK_HAS(run("ztrace pack a.ztrace").err, "-o FILE");
    CHECK_HAS(run("ztrace pack a.ztrace --name none -o empty").err, "nothing passes");
    CHECK(access("empty", F_OK) != 0);
}

TEST(pack_cuts_every_kind_of_track_and_keeps_nothing_from_outside) {
    write_script("t.ztrace",
                 "entry 5 1 =group; entry 5 2 0 1 =plan; entry 5 3 1 =gpu; entry 5 4 =secret-track;"
                 "entry 11 =build|7; f is 2 0; h is 1 5 3; m 0 gpu_calibrate - 3 0 +0;"
                 "m 1 zone secret-zone; m 2 message - =secret-text; m 3 end; m 4 zone crossing;"
                 "m 5 value early 1; m 6 span_begin request 9; m 7 gpu_begin draw 3 1;"
                 "m 8 gpu_end - 3 2; m 9 track_begin - 2 +90 =planned; m 9 track_end - 2 +150;"
                 "m 9 track_begin - 4 +1 =secret-plan; m 9 track_end - 4 +2; m chunk;"
                 "m 110 fiber_enter - 1; f 111 zone job; f 112 end; h 113 zone signal; h 114 end;"
                 "m 120 plot load 5; m chunk; m 300 gpu_time - 3 1 105; m 301 gpu_time - 3 2 250;"
                 "m 302 span_end - 9; m 303 plot secret-plot 1; m 400 end");
    run_ok("ztrace pack t.ztrace --from 100ns --to 200ns -o cut.ztrace");
    CHECK_EQ(run("grep -q secret cut.ztrace").status, 1);
    struct recording cut = load("cut.ztrace");
    CHECK_TEXT(outline(&cut), "job | signal | crossing | planned | draw | request");
    CHECK_TEXT(find_zone(&cut, "crossing", 0)->annotations->name, "early");
    CHECK_TEXT(find_zone(&cut, "signal", 0)->track_name, "m (signal handler)");
    CHECK_EQ(find_event(&cut, ZTRACE__FIBER_ENTER, NULL, 0)->values[0], find_track(&cut, "f"));
    CHECK_EQ(trace_track(cut.trace, find_track(&cut, "plan"))->parent, find_track(&cut, "group"));
    CHECK_EQ(count_events(&cut, ZTRACE__APP_INFO, "build"), 1);
    const struct seen_zone *draw = find_zone(&cut, "draw", 0);
    CHECK(draw->start == SCRIPT_START + 105 && draw->end == SCRIPT_START + 250);
    CHECK(draw->annotations->time == SCRIPT_START + 7 &&
          draw->annotations->track == find_track(&cut, "m"));
    CHECK_TEXT(draw->annotations->zone_name, "crossing");
    CHECK_EQ(find_zone(&cut, "request", 0)->annotations->values[0], 9);
    CHECK_HAS(cut.notes, "it is a cut");
}

TEST(pack_keeps_apart_two_runs_that_drew_one_number) {
    write_script("t.1.ztrace",
                 "entry 1 1 0 +0 +0 +0 1 =a; entry 9 +900 0 7 3; m 0 zone a; m 9 end");
    write_script("t.2.ztrace", "entry 1 2 0 +0 +0 +0 1 =b; m 0 zone b; m 5 end");
    run_ok("ztrace pack t.1.ztrace t.2.ztrace -o both");
    struct recording got = load("both");
    const struct process *second = trace_process(got.trace, 1);
    CHECK(!got.process->clean_exit && got.process->dropped == 7);
    CHECK(second->clean_exit && !second->dropped && second->end == SCRIPT_START + 5);
}

TEST(pack_cuts_run_time_names_and_code_that_was_replaced) {
    write_script("t.ztrace", "m 0 instant old; m 0 instant new; entry 12 4096 16 1 +0;"
                             "entry 12 4096 16 2 +50; m 10 zone z@7 ^0x8000000000001004 =one;"
                             "m 20 span_begin s 1 =two; m 30 span_end - 1; m 40 end; m chunk;"
                             "m 60 zone z@7 ^0x8000000000001004 ^0 =three; m 70 end");
    const char *before = run_ok("ztrace dump t.ztrace").out;
    run_ok("ztrace pack t.ztrace --name '*' -o cut.ztrace");
    CHECK_HAS(strstr(before, "three"), "\"new\"");
    CHECK_TEXT(run_ok("ztrace dump cut.ztrace").out, before);
}
