/* The reports, on traces with exact times. */
#include "support/reports.h"

/* Drawing always takes most of a frame, but it is the collector that spoils the eighth. */
TEST(report_frames_blames_what_took_longer_than_usual) {
    struct buffer script = {0};
    buffer_text(&script, "main 0 frame -; audio 0 frame_begin mix; audio 70 frame_end mix;");
    for (int frame = 1, time = 0; frame <= 20; frame++) {
        add_zone(&script, "main", "draw", time, 8000);
        add_zone(&script, "main", "collect", time + 8000, frame == 8 ? 3100 : 100);
        time += frame == 8 ? 13000 : frame == 15 ? 12000 : 10000;
        buffer_printf(&script, "main %d frame -;", time);
    }
    write_script("a.ztrace", buffer_string(&script));
    const char *out = report("report frames a.ztrace --budget 11us", "\"count\":20,");
    CHECK_EQ(json_number_at(out, "over_budget"), 2);
    CHECK_BETWEEN(json_number_at(out, "p50_ns"), 10000, 10100);
    CHECK_HAS(out, "\"worst\":[{\"frame\":8,\"start_ns\":1000070000,\"duration_ns\":13000,"
                   "\"culprits\":[{\"name\":\"collect\"");
    CHECK_HAS(out, "\"self_ns\":3100,\"typical_self_ns\":100,");
    CHECK(!strstr(out, "draw") && count_of(out, "\"frame\":") == 2);
    CHECK_HAS(run_ok("ztrace report frames a.ztrace").out, "2.00 us of the extra time is outside");
    report("report frames a.ztrace --budget 80000fps", "\"over_budget\":1,");
    report("report frames a.ztrace --frame 10-16", "\"worst\":[{\"frame\":15,");
    report("report frames a.ztrace --longer-than 10us", "\"count\":2,\"mean_ns\":12500");
    report("report frames a.ztrace --series mix", "\"count\":1,\"mean_ns\":70");
    buffer_free(&script);
}

TEST(info_shows_what_a_dead_program_was_doing) {
    write_script("a.ztrace",
                 "a 0 zone import; a 1 message early; a 2 message 2; a 3 message 3;"
                 "a 4 zone done; a 5 end; a 6 message 4; a 7 message 5; a 8 zone row;"
                 "a 8 value id 7; a 9 message retrying; a 90 crash - 11; entry 9 +90 +90 0 3");
    const char *open = report("info a.ztrace", "\"open_zones\":[{\"name\":\"row\"");
    CHECK(strstr(open, "import") && !strstr(open, "done") && !strstr(open, "early"));
    const char *text = run_ok("ztrace info a.ztrace").out;
    CHECK(strstr(text, "id=7") && strstr(text, "retrying") && strstr(text, "signal 11"));
}

TEST(tree_folds_recursion) {
    write_script("a.ztrace", "a 0 zone sort; a 0 zone swap; a 10 end; a 20 zone sort;"
                             "a 20 zone swap; a 50 end; a 60 end; a 100 end");
    const char *out = report("tree a.ztrace --fold-recursion", "\"name\":\"sort\"");
    CHECK(count_of(out, "\"sort\"") == 1 && count_of(out, "\"swap\"") == 1);
    CHECK(json_number_at(out, "total_ns") == 100 && json_number_at(out, "self_ns") == 60);
    CHECK_EQ(json_number_at(strstr(out, "swap"), "total_ns"), 40);
}

TEST(report_memory_finds_the_peak_leaks_and_churn) {
    write_script(
        "a.ztrace",
        "main 0 alloc -@1 16 100; main 10 alloc -@2 32 500; main 20 alloc -@3 48 1; main 30 free - "
        "32;"
        "main 35 free - 48; main 40 zone job; main 40 value id 5; main 40 alloc -@3 48 2; main 50 "
        "end; other 60 free - 48;"
        "main 70 alloc -@4 32 300; main 80 free -@9 64; main 81 free - 0;"
        "main 90 alloc arena@5 16 9000; main 95 pool_reset arena; main 99 alloc arena@5 16 8");
    const char *out = report("report memory a.ztrace --name heap",
                             "\"peak_bytes\":601,\"peak_count\":3,\"peak_time_ns\":1000000020,"
                             "\"allocated_bytes\":903,\"allocated_count\":5,\"leaked_bytes\":400,"
                             "\"leaked_count\":2,\"unmatched_free_count\":1,");
    CHECK_EQ(json_number_at(strstr(out, "\"at_peak\""), "line"), 2);
    CHECK_EQ(json_number_at(strstr(out, "\"leaks\""), "line"), 4);
    CHECK_EQ(json_number_at(strstr(out, "\"churn\""), "line"), 3);
    CHECK_EQ(json_number_at(strstr(out, "\"unmatched_frees\""), "line"), 9);
    report("report memory a.ztrace --name arena",
           "\"leaked_bytes\":8,\"leaked_count\":1,\"unmatched_free_count\":0,\"missing_free_"
           "count\":0");
    report("report memory a.ztrace --from 32ns --to 65ns", "\"peak_bytes\":102,");
    report("report memory a.ztrace --from 25ns --to 45ns", "\"peak_bytes\":601,");
    report("report memory a.ztrace --from 25ns --to 45ns",
           "\"leaked_bytes\":2,\"leaked_count\":1,\"unmatched_free_count\":0");
    report("report memory a.ztrace --where id=5",
           "\"allocated_bytes\":2,\"allocated_count\":1,\"leaked_bytes\":0,");
    CHECK_HAS(run_ok("ztrace report memory a.ztrace").out, "300 B       1  app.c:4 work");
}

TEST(report_memory_orders_an_address_reused_on_another_thread) {
    static const char *const scripts[] = {
        "a 0 alloc - 16 100; b 499 alloc - 16 7; a 500 free - 16",
        "b 0 instant first; a 0 alloc - 16 100; b 500 alloc - 16 7; a 500 free - 16",
        "a 0 alloc - 1 100; b 9 alloc - 1 5; a 9000 free - 1; b 9500 free - 1; b 9900 alloc - 1 7",
        "b 499 free - 16; a 500 alloc - 16 100; a 600 alloc - 32 7"};
    for (size_t i = 0; i < ZTRACE__COUNT(scripts); i++) {
        write_script("a.ztrace", scripts[i]);
        CHECK_HAS(report("report memory a.ztrace", "\"peak_bytes\":100,"),
                  "\"leaked_bytes\":7,\"leaked_count\":1,\"unmatched_free_count\":0,\"missing_free_"
                  "count\":0");
    }
    write_script("a.ztrace", "a 0 alloc - 16 100; a 5 alloc - 16 7; a 6 free - 16");
    report("report memory a.ztrace",
           "\"leaked_count\":0,\"unmatched_free_count\":0,\"missing_free_count\":1");
}

/* Every request uses the same two flow ids, and the third is slow in the server's other thread. */
static void write_requests(void) {
    struct buffer client = {0}, server = {0};
    for (int i = 0, t = 0; i < 5; i++, t += 10000) {
        int query = i == 2 ? 5000 : 500;
        buffer_printf(&client, "ui %d zone request; ui 0 value n %d; ui %d flow - 7; ui %d end;", t,
                      i, t + 10, t + query + 1000);
        buffer_printf(&server,
                      "net %d zone accept; net 0 flow_end - 7; net %d zone queue; net 0 flow - 8; "
                      "net %d end; net %d end;",
                      t + 100, t + 110, t + 120, t + 130);
        buffer_printf(&server, "db %d zone job; db 0 flow_end - 8;", t + 200);
        add_zone(&server, "db", "query", t + 210, query);
        buffer_printf(&server, "db %d end;", t + 220 + query);
        add_zone(&server, "net", "unrelated", t + 300, 50);
    }
    write_script("client.ztrace", buffer_string(&client));
    write_script("server.ztrace", buffer_string(&server));
    buffer_free(&client);
    buffer_free(&server);
}

TEST(report_span_follows_flows_across_processes) {
    write_requests();
    const char *slow = report("report span .", "\"count\":5,\"slow\""),
               *typical = strstr(slow, "\"typical\"");
    CHECK_HAS(slow, "{\"key\":\"n\",\"value\":\"2\"}");
    CHECK_HAS(slow, "\"depth\":1,\"offset_ns\":210,\"count\":1,\"total_ns\":5000");
    CHECK_HAS(typical, "\"depth\":1,\"offset_ns\":210,\"count\":1,\"total_ns\":500,");
    CHECK(count_of(slow, "offset_ns") == 10 && count_of(typical, "offset_ns") == 5);
    report("report span . --name job", "\"end_to_end_ns\":5110");
    CHECK_HAS(report("report span . --where n=4 --name request", "\"slow\""), "\"value\":\"4\"");
    const char *text = run_ok("ztrace report span client.ztrace server.ztrace").out;
    CHECK_HAS(strstr(text, "server/db     query"), "+4.50 us");
}

TEST(report_span_adds_up_a_zone_over_its_threads) {
    write_script("a.ztrace",
                 "a 0 zone shared; a 0 flow - 1; a 60 end; b 0 zone shared; b 0 flow - 2;"
                 "b 60 end; c 0 zone alone; c 0 flow - 3; c 100 end; d 0 zone other; d 900 end");
    report("report span a.ztrace", "\"root\":{\"name\":\"shared\"");
}

TEST(a_pause_is_no_frame_and_is_told_of_beside_leaks) {
    run_ok("ZTRACE_FILE=a.ztrace program nesting paused");
    CHECK_EQ(count_of(run_ok("ztrace dump a.ztrace").out, "\"resumed\""), 1);
    write_script("b.ztrace", "a 0 frame -; a 10 frame -; a 15 alloc - 16 1; ztrace 900 resumed; a "
                             "905 frame -; a 917 frame -");
    CHECK_HAS(report("report frames b.ztrace", "\"count\":2,"), "\"max_ns\":12,");
    CHECK_HAS(run_ok("ztrace report memory b.ztrace").err, "paused");
    run_ok("ztrace pack b.ztrace --track a -o cut.ztrace");
    CHECK_HAS(report("report frames cut.ztrace", "\"count\":2,"), "\"max_ns\":12,");
    run_ok("ztrace pack b.ztrace --from 0 -o all.ztrace --name '*'");
    CHECK_EQ(count_of(run_ok("ztrace dump all.ztrace").out, "\"resumed\""), 1);
}

TEST(report_span_leaves_out_a_zone_that_only_overlaps) {
    write_script("a.ztrace", "entry 5 1 =plan; m 0 track_begin job 1 +0; m 0 track_end - 1 +100;"
                             "m 0 track_begin other 1 +10; m 0 track_end - 1 +20;"
                             "m 0 track_begin late 1 +90; m 0 track_end - 1 +200");
    CHECK(!strstr(report("report span a.ztrace --name job", "\"steps\""), "other"));
}

TEST(report_span_follows_an_async_span) {
    write_script(
        "a.ztrace",
        "a 0 span_begin fetch 1; a 10 span_begin fetch 2; b 20 zone read; b 20 flow - 1; b 50 end;"
        "b 400 zone parse; b 400 flow_end - 2; b 700 end; b 710 span_end fetch 2; a 60 span_end "
        "fetch 1");
    const char *slow = report("report span a.ztrace", "\"end_to_end_ns\":700,\"idle_ns\":400");
    CHECK(strstr(slow, "parse") < strstr(slow, "\"typical\"") &&
          strstr(slow, "\"read\"") > strstr(slow, "\"typical\""));
}

TEST(report_memory_keeps_a_block_whose_realloc_failed) {
    write_script("a.ztrace", "a 0 alloc -@3 16 100; a 5 free -@4 16; a 6 realloc_failed -@4 16");
    const char *out = report("report memory a.ztrace",
                             "\"allocated_bytes\":100,\"allocated_count\":1,\"leaked_bytes\":100,");
    CHECK_EQ(json_number_at(strstr(out, "\"leaks\""), "line"), 3);
}

TEST(report_memory_names_the_zone_that_leaked_not_the_busiest) {
    write_script("a.ztrace", "a 0 zone busy; a 1 alloc - 16 900; a 2 free - 16; a 3 end; a 4 zone "
                             "leaky; a 5 alloc - 16 8; a 6 end");
    CHECK_HAS(report("report memory a.ztrace", "\"leaks\""), "\"bytes\":8,\"zone\":\"leaky\"");
}

TEST(reports_on_real_threads) {
    run_ok("ZTRACE_FILE=a.ztrace program jobs");
    CHECK_HAS(report("report memory a.ztrace", "\"allocated_count\":6001,"),
              "\"leaked_bytes\":77,\"leaked_count\":1,\"unmatched_free_count\":0,\"missing_free_"
              "count\":0");
    CHECK_HAS(report("report locks a.ztrace", "\"obtained\":6000,"), "\"still_waiting\":[]");
    CHECK_HAS(run_ok("ztrace stats a.ztrace --name pass --group-by thread").out, " (");
    const char *stacks = report("stats a.ztrace --name new_block --group-by stack", "\"stack\":[{");
    CHECK(strstr(stacks, "\"count\":6000,") && strstr(stacks, "\"count\":1,"));
}

/* Events that need not make sense together, with small ids so that they meet, and some huge. */
static void write_nonsense(uint64_t seed) {
    static const char *const kinds[] = {
        "zone",        "zone",         "end_skipped", "value",     "stall",       "frame",
        "frame_begin", "frame_end",    "lock_name",   "lock_wait", "lock_obtain", "lock_release",
        "lock_fail",   "lock_destroy", "alloc",       "alloc",     "free",        "realloc_failed",
        "pool_reset",  "span_begin",   "span_end",    "flow",      "flow_end"};
    struct buffer script = {0};
    for (int time = 0; time < 4000; time += (int)(next_random(&seed) % 3) * 10) {
        uint64_t bits = next_random(&seed);
        buffer_printf(&script, "t%d %d ", (int)(bits % 3), time);
        if ((bits >> 8) % 12 == 0)
            buffer_text(&script, "end;");
        else
            buffer_printf(&script, "%s s%d#c%d %d %llu;",
                          kinds[(bits >> 16) % ZTRACE__COUNT(kinds)], (int)(bits >> 32 & 1),
                          (int)(bits >> 33 & 1), (int)(bits >> 40 & 3),
                          (unsigned long long)(bits >> 44 & 7 ? bits >> 48 & 1 : bits));
    }
    write_script("a.ztrace", buffer_string(&script));
    buffer_free(&script);
}

TEST(reports_survive_any_order_of_events) {
    static const char *const commands[] = {"stats --group-by category",
                                           "stats --group-by s0 --slowest 3",
                                           "tree --bottom-up",
                                           "report frames",
                                           "report locks",
                                           "report memory",
                                           "report span",
                                           "diff a.ztrace"};
    static const char *const filters[] = {"", "--json --from 1us --to 3us",
                                          "--during s1 --where s0=1"};
    for (uint64_t seed = 1; seed <= 6; seed++) {
        write_nonsense(seed);
        for (size_t i = 0; i < ZTRACE__COUNT(commands); i++) {
            struct result result = run("ztrace %s a.ztrace %s", commands[i], filters[seed % 3]);
            CHECK(result.status == 0 || strstr(result.err, "found no async span"));
        }
    }
}
