/* Waits for locks and their blame, on traces with exact times. */
#include "support/reports.h"
#include "tool/analyse/locks.h"

#include <stdbool.h>
#include <stdlib.h>

TEST(report_locks_shows_who_blocked_whom) {
    /* c's obtain is timed before b's release; the lock is named only at the end. */
    write_script(
        "a.ztrace",
        "a 0 zone save; a 0 lock_wait -@10 1; a 0 lock_obtain -@11 1; a 50 lock_obtain -@12 1;"
        "a 60 lock_release - 1; a 1000 lock_release - 1; a 1000 end;"
        "b 100 lock_wait -@20 1; b 1010 lock_obtain -@20 1; b 1502 lock_release - 1;"
        "c 200 lock_fail -@30 1; c 900 lock_wait -@30 1; c 1500 lock_obtain -@30 1; c 1600 "
        "lock_release - 1;"
        "c 1700 lock_name - 1 =table; c 1800 lock_destroy - 1; c 1900 lock_obtain - 1; c 1907 "
        "lock_release - 1");
    const char *out = report("report locks a.ztrace", "\"locks\":[{\"lock\":\"table\"");
    CHECK_HAS(
        out, "\"obtained\":4,\"contended\":2,\"failed\":1,\"wait\":{\"count\":3,\"total_ns\":1510");
    CHECK_HAS(out, "\"hold\":{\"count\":3,\"total_ns\":1592");
    CHECK_EQ(json_number_at(strstr(strstr(out, "\"0x1\""), "hold"), "total_ns"), 7);
    const char *blame = strstr(out, "\"blocked\"");
    CHECK_HAS(blame, "\"line\":10,\"zone\":\"save\"},\"waiter\":{\"track\":\"b\"");
    CHECK_EQ(json_number_at(blame, "time_ns"), 900);
    CHECK_EQ(json_number_at(strstr(blame, "\"holder\":{\"track\":\"b\""), "time_ns"), 490);
    CHECK_EQ(json_number_at(report("report locks a.ztrace --track c", "\"blocked\""), "time_ns"),
             490);
    report("report locks a.ztrace --from 500ns --to 700ns",
           "\"wait\":{\"count\":1,\"total_ns\":200");
    report("report locks a.ztrace --longer-than 700ns", "\"wait\":{\"count\":1,\"total_ns\":910");
    CHECK(!strstr(report("report locks a.ztrace --name TABLE", "{"), "0x1"));
    CHECK_HAS(run_ok("ztrace report locks a.ztrace").out, "app.c:10 in save");
}

/* The clocks of two cores can disagree by this much. c waits from before, d from in between. */
TEST(report_locks_takes_an_obtain_timed_before_the_last_release) {
    write_script("a.ztrace", "a 0 lock_obtain - 1; a 1000 lock_release - 1;"
                             "b 100 lock_wait - 1; b 989 lock_obtain - 1; b 3000 lock_release - 1;"
                             "c 500 lock_wait - 1; c 2500 lock_fail - 1; d 995 lock_wait - 1;"
                             "d 2600 lock_fail - 1; e 2000 lock_wait - 1; e 2995 lock_obtain - 1;"
                             "e 3100 lock_release - 1");
    report("report locks a.ztrace --track b", "\"hold\":{\"count\":1,\"total_ns\":2011,");
    report("report locks a.ztrace --track e", "\"hold\":{\"count\":1,\"total_ns\":105,");
    static const struct {
        char waiter, holder;
        int time;
    } blames[] = {{'b', 'a', 889}, {'c', 'a', 500},  {'c', 'b', 1500},
                  {'d', 'a', 5},   {'d', 'b', 1600}, {'e', 'b', 995}};
    for (size_t i = 0; i < ZTRACE__COUNT(blames); i++) {
        char *command = format_text("report locks a.ztrace --track %c", blames[i].waiter);
        char *holder = format_text("\"holder\":{\"track\":\"%c\"", blames[i].holder);
        CHECK_EQ(json_number_at(report(command, holder), "time_ns"), blames[i].time);
        free(command);
        free(holder);
    }
    CHECK_EQ(count_of(report("report locks a.ztrace", "{"), "\"holder\":"), ZTRACE__COUNT(blames));
}

enum {
    BRIEF_LOCKS = 5000
};

/* One lock lasts throughout. Of the others, some are destroyed while b still waits. */
static void write_brief_locks(void) {
    struct buffer script = {0};
    uint64_t seed = 1;
    for (int i = 0, at = 0; i < BRIEF_LOCKS; i++, at += 1000) {
        int held = at + 100 + (int)(next_random(&seed) % 500);
        buffer_printf(&script,
                      "a %d lock_obtain -@%d 1; b %d lock_wait - 1; a %d lock_release - 1;", at,
                      1 + i % 3, at + 10, held);
        if (i % 700)
            buffer_printf(&script, "b %d lock_obtain - 1; b %d lock_release - 1;", held,
                          held + i % 2);
        buffer_printf(&script, "a %d lock_name - 1 =n%d; a %d lock_destroy - 1;", at + 700, i,
                      at + 700);
        buffer_printf(&script,
                      "a %d lock_obtain - 2; b %d lock_wait - 2; a %d lock_release - 2;"
                      "b %d lock_fail - 2;",
                      at + 800, at + 801, at + 803, at + 803);
    }
    write_script("a.ztrace", buffer_string(&script));
    buffer_free(&script);
}

#define CHECK_SAME_TOP(few, all, table, field)                                                  \
    for (size_t i = 0; i < 3; i++)                                                              \
    CHECK((few).table.count == 3 && (few).table.items[i].field == (all).table.items[i].field && \
          strcmp(lock_with_id(&(few), (few).table.items[i].lock)->name,                         \
                 lock_with_id(&(all), (all).table.items[i].lock)->name) == 0)

TEST(report_locks_drops_only_rows_that_it_would_not_show) {
    char error[256];
    write_brief_locks();
    struct trace *trace = trace_open((const char *[]){"a.ztrace"}, 1, error, sizeof error);
    struct locks all = locks_collect(trace, &(struct scan){0}, SIZE_MAX, NULL);
    struct locks few = locks_collect(trace, &(struct scan){0}, 3, NULL);
    CHECK_SAME_TOP(few, all, totals, figures.wait.sum);
    CHECK_SAME_TOP(few, all, sites, figures.wait.sum);
    CHECK_SAME_TOP(few, all, blames, time);
    CHECK_SAME_TOP(few, all, longest_waits, start);
    CHECK_SAME_TOP(few, all, stuck, start);
    CHECK_EQ(few.blames.items->time, 2 * BRIEF_LOCKS);
    CHECK_EQ(few.total_count, BRIEF_LOCKS + 1);
    CHECK(few.site_count == all.sites.count && few.blame_count == all.blames.count);
    CHECK_EQ(few.stuck_count, 8);
    CHECK(few.locks.count < BRIEF_LOCKS / 4);
    CHECK_HAS(run_ok("ztrace report locks a.ztrace --name 'n1?' --limit 3").out, "and 7 more");
    locks_free(&all);
    locks_free(&few);
    trace_close(trace);
}

TEST(report_locks_with_readers_and_a_deadlock) {
    write_script(
        "a.ztrace",
        "a 0 lock_obtain - 1 1; b 5 lock_wait - 1 1; b 9 lock_obtain - 1 1; c 10 lock_wait -@7 1;"
        "a 60 lock_release - 1 1; b 110 lock_release - 1 1; c 110 lock_obtain - 1;"
        "a 200 lock_obtain - 2; a 210 lock_wait - 1; c 220 lock_wait - 2; b 900 instant end");
    const char *out = report("report locks a.ztrace", "\"contended\":1,");
    CHECK_EQ(count_of(out, "\"count\":1,\"time_ns\":50}"), 2);
    const char *stuck = strstr(out, "still_waiting");
    CHECK_HAS(stuck, "\"line\":7,\"zone\":null},\"waiter\":{\"track\":\"a\"");
    CHECK_HAS(stuck, "\"holder\":{\"track\":\"a\"");
}

/* c waits behind a, which is saving, and then for a moment behind b. */
#define CONVOY                                                                                  \
    "a 0 lock_name - 1 =table; a 10 zone insert; a 10 lock_obtain - 1; a 20 zone save;"         \
    "a 900 end; a 1000 lock_release - 1; a 1000 end; a 1100 zone idle; a 9000 end;"             \
    "b 50 lock_wait -@2 1; b 1000 lock_obtain -@2 1; b 1010 lock_release - 1;"                  \
    "c 100 zone request; c 100 lock_wait -@3 1; c 1010 lock_obtain -@3 1; c 1020 lock_release " \
    "- 1; c 1020 end"

TEST(reports_say_what_the_holder_of_a_lock_was_doing) {
    write_script("a.ztrace", CONVOY);
    const char *waits = report("report locks a.ztrace", "\"longest_waits\":[{\"lock\":\"table\"");
    CHECK_EQ(json_number_at(waits, "time_ns"), 950);
    CHECK_EQ(count_of(waits, "\"culprit\":{\"track\":\"a\""), 2);
    CHECK_EQ(count_of(waits, "\"zone\":\"save\""), 2);
    waits = report("report span a.ztrace --name request", "\"lock_waits\"");
    CHECK_EQ(json_number_at(waits, "time_ns"), 910);
    CHECK_EQ(count_of(waits, "\"zone\":\"save\""), 1);
    report("report span a.ztrace --name idle", "\"lock_waits\":[]");
}

TEST(report_locks_follows_readers_that_leave_in_any_order) {
    struct buffer script = {0};
    for (int time = 0; time < 3 * 40; time++) {
        int reader = time < 40 ? time : time < 80 ? time * 7 % 40 : time * 11 % 40;
        if (time >= 40)
            buffer_printf(&script, "r%d %d lock_release - 1;", reader, time);
        if (time < 80)
            buffer_printf(&script, "r%d %d lock_obtain - 1 1;", reader, time);
    }
    write_script("a.ztrace", buffer_string(&script));
    report("report locks a.ztrace", "\"hold\":{\"count\":80,\"total_ns\":3200,");
    buffer_free(&script);
}

TEST(report_locks_blames_a_hold_from_before_the_record) {
    write_script("a.ztrace", "a 0 zone save; a 400 lock_release -@9 1; a 400 end;"
                             "b 100 lock_wait - 1; b 400 lock_obtain - 1; b 410 lock_release - 1");
    const char *blame = report("report locks a.ztrace", "\"holder\":{\"track\":\"a\"");
    CHECK(json_number_at(blame, "line") == 9 && json_number_at(blame, "time_ns") == 300);
}

TEST(report_locks_forgets_a_hold_whose_release_went_unrecorded) {
    static const char *const gaps[] = {"ztrace 500 resumed", "a 500 dropped - 1 400"};
    for (size_t i = 0; i < ZTRACE__COUNT(gaps); i++) {
        char *script =
            format_text("a 0 lock_obtain - 1; %s; b 600 lock_wait - 1; b 610 lock_obtain - 1;"
                        "b 620 lock_release - 1; a 700 lock_obtain - 1; a 707 lock_release - 1",
                        gaps[i]);
        write_script("a.ztrace", script);
        CHECK_HAS(report("report locks a.ztrace", "\"contended\":0"),
                  "\"hold\":{\"count\":2,\"total_ns\":17,");
        free(script);
    }
}

TEST(report_locks_blames_a_place_and_no_thread_in_a_crowd) {
    struct buffer script = {0};
    buffer_text(&script, "t0 0 lock_obtain -@5 1;");
    for (int i = 1; i <= 100; i++)
        buffer_printf(&script,
                      "t%d 0 lock_wait -@5 1; t%d %d lock_release - 1; t%d %d lock_obtain -@5 1;",
                      i, i - 1, i * 10, i, i * 10);
    write_script("a.ztrace", buffer_string(&script));
    const char *out = report("report locks a.ztrace --track t100", "\"blocked\":[{");
    CHECK_HAS(out, "\"holder\":{\"function\":\"work\",\"file\":\"app.c\",\"line\":5");
    CHECK_EQ(json_number_at(out, "time_ns"), 360);
    CHECK_EQ(count_of(out, "\"count\":1,\"time_ns\":10}"), 64);
    CHECK_HAS(run_ok("ztrace report locks a.ztrace").out, "(many)");
    buffer_free(&script);
}

enum {
    CONTENDERS = 150,
    TURNS = 1500
};

struct contender {
    bool waits;
    int since, blamed, longest_hold, culprit;
};

static void sit_through(struct contender *all, int holder, int from, int to) {
    for (struct contender *one = all; one < all + CONTENDERS; one++) {
        int time = one->waits ? to - ZTRACE__MAX(from, one->since) : 0;
        one->blamed += time;
        one->culprit = time > one->longest_hold ? holder : one->culprit;
        one->longest_hold = ZTRACE__MAX(one->longest_hold, time);
    }
}

/* The queue grows past a crowd and shrinks again. Each thread waits once, or never gets a turn. */
static void write_contest(struct contender *all, uint64_t seed) {
    struct buffer script = {0};
    for (int turn = 0, time = 0, joined = 0; turn < TURNS; turn++, time += 1000) {
        int line = 1 + (int)(next_random(&seed) % (turn < 400 ? 3 : 90)),
            length = 20 + (int)(next_random(&seed) % 900);
        int leaver = (int)(next_random(&seed) % CONTENDERS);
        if (all[leaver].waits && (turn > 500 || turn % 8 == 0)) {
            buffer_printf(&script, "w%d %d lock_fail - 1;", leaver, time);
            all[leaver].waits = false;
        }
        buffer_printf(&script, "h%d %d lock_obtain -@%d 1 %d;", turn % 7, time, line,
                      turn % 97 == 0);
        if (joined < CONTENDERS && turn % 2) {
            all[joined] = (struct contender){.waits = true, .since = time + 10};
            buffer_printf(&script, "w%d %d lock_wait - 1;", joined++, time + 10);
        }
        buffer_printf(&script, "h%d %d lock_release - 1;", turn % 7, time + length);
        sit_through(all, turn % 7, time, time + length);
    }
    write_script("a.ztrace", buffer_string(&script));
    buffer_free(&script);
}

TEST(report_locks_shares_out_a_crowds_waits_exactly) {
    struct contender all[CONTENDERS] = {0};
    int checked = 0;
    write_contest(all, 5);
    for (int i = 0; i < CONTENDERS; i += 6) {
        if (all[i].waits)
            continue;
        const char *out = run_ok("ztrace report locks a.ztrace --json --track w%d", i).out;
        char *culprit = format_text("\"culprit\":{\"track\":\"h%d\"", all[i].culprit);
        double sum = 0;
        for (const char *at = out;
             (at = strstr(at + 1, "\"time_ns\"")) < strstr(out, "still_waiting");)
            sum += json_number_at(at, "time_ns");
        CHECK_EQ(sum, all[i].blamed);
        CHECK_HAS(out, culprit);
        free(culprit);
        checked++;
    }
    CHECK(checked > 15);
}

TEST(report_span_finds_a_holder_from_long_before_that_never_lets_go) {
    write_script("a.ztrace",
                 "a 0 zone hog; a 0 lock_obtain - 1; a 9000 end; b 5000 zone request;"
                 "b 5000 lock_wait - 1; b 5300 lock_fail - 1; b 5400 end; b 6000 lock_obtain - 2;"
                 "b 7000 lock_name - 1 =late");
    CHECK_HAS(report("report span a.ztrace --name request", "\"lock_waits\":[{\"lock\":\"late\""),
              "\"zone\":\"hog\"");
}

TEST(a_cut_keeps_the_names_of_locks) {
    write_script("a.ztrace", CONVOY "; b 1020 lock_name - 2 =gone; b 1030 lock_destroy - 2;"
                                    "b 2000 lock_obtain - 1; b 2000 lock_obtain - 2");
    run_ok("ztrace pack a.ztrace --from 1500ns -o cut.ztrace");
    CHECK_HAS(report("report locks cut.ztrace", "{"), "\"lock\":\"table\"");
    report("report locks cut.ztrace", "\"lock\":\"0x2\"");
}
