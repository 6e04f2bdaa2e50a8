/* stats, tree, the filters and the command line, on traces with exact times. */
#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/base/progress.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A loading phase, then three frames. */
static void write_game(void) {
    write_script(
        "game.ztrace",
        "main 0 zone load#io; main 100 zone read#io; main 110 text - =a.png; main 120 value size 7;"
        "main 130 zone decode; main 200 end; main 400 end;"
        "main 400 zone read#io; main 410 text - =b.png; main 420 value size 9; main 500 end;"
        "main 1000 end; main 1000 frame -; main 1000 zone play;"
        "main 1000 zone draw; main 1100 end; main 2000 frame -;"
        "main 2000 zone draw; main 2010 zone decode; main 2050 end; main 2900 end; main 3000 frame "
        "-;"
        "main 3000 zone draw; main 3120 end; main 4000 frame -; main 4000 end;"
        "worker 50 zone decode; worker 80 end; worker 2500 zone decode; worker 2510 end");
}

static double figure(const char *options, const char *marker, const char *key) {
    const char *row = strstr(run_ok("ztrace %s --json", options).out, marker);
    CHECK(row);
    return json_number_at(row, key);
}

#define DECODE "\"name\":\"decode\""
#define DRAW "\"name\":\"draw\""

TEST(stats_figures_are_exact) {
    write_game();
    CHECK_HAS(run_ok("ztrace stats game.ztrace --json").out,
              DRAW ",\"function\":\"work\",\"file\":\"app.c\",\"line\":1,\"count\":3,\"total_ns\":"
                   "1120,\"self_ns\":1080,\"mean_ns\":373,\"min_ns\":100,"
                   "\"p50_ns\":120,\"p90_ns\":900,\"p99_ns\":900,\"p999_ns\":900,\"max_ns\":900,"
                   "\"tracer_ns\":50,");
    const char *table = run_ok("ztrace stats game.ztrace --sort COUNT --limit 2").out;
    CHECK(strstr(table, "decode") < strstr(table, "draw") && !strchr(table, '\033'));
    CHECK_HAS(table, "1.12 us");
    CHECK_HAS(table, "and 3 more");
}

TEST(stats_count_recursion_once_and_keep_zones_with_no_end_apart) {
    write_script("a.ztrace",
                 "main 0 zone f; main 10 zone f; main 30 end; main 100 end;"
                 "main 100 zone outer; main 100 zone f; main 5000 end_skipped outer; main 5000 end;"
                 "main 6000 zone f; main 6010 zone f; main 6015 end; main 9000 instant last");
    const char *f = strstr(run_ok("ztrace stats a.ztrace --json").out, "\"name\":\"f\"");
    CHECK_HAS(f, "\"count\":3,\"total_ns\":105,\"self_ns\":105,");
    CHECK_EQ(json_number_at(f, "max_ns"), 100);
    CHECK_HAS(f, "\"unfinished\":1,\"skipped\":1");
    CHECK_HAS(run_ok("ztrace stats a.ztrace").out, "Zones with no end");
}

TEST(stats_filters) {
    write_game();
    CHECK_EQ(figure("stats game.ztrace", DECODE, "total_ns"), 150);
    CHECK_EQ(figure("stats game.ztrace --track WORK*", DECODE, "total_ns"), 40);
    CHECK_EQ(figure("stats game.ztrace --track '#1'", DECODE, "total_ns"), 40);
    CHECK_EQ(figure("stats game.ztrace --track 101", DECODE, "total_ns"), 110);
    CHECK_EQ(figure("stats game.ztrace --track game/main", DECODE, "total_ns"), 110);
    CHECK_EQ(figure("stats game.ztrace --during play", DECODE, "total_ns"), 50);
    CHECK_EQ(figure("stats game.ztrace --where size=7", DECODE, "total_ns"), 70);
    CHECK_EQ(figure("stats game.ztrace --where ' text = *.PNG'", DECODE, "total_ns"), 70);
    CHECK_EQ(figure("stats game.ztrace --longer-than 35 ns", DECODE, "total_ns"), 110);
    CHECK_EQ(figure("stats game.ztrace --frame 2", DRAW, "total_ns"), 900);
    CHECK_EQ(figure("stats game.ztrace --frame 2", DRAW, "count"), 1);
    CHECK_EQ(figure("stats game.ztrace --frame 2-3", DRAW, "total_ns"), 1020);
    CHECK_EQ(figure("stats game.ztrace --from -1us", DRAW, "total_ns"), 120);
    CHECK_EQ(figure("stats game.ztrace --to @1000001050ns", DRAW, "total_ns"), 50);
    CHECK_EQ(figure("stats game.ztrace --from 2030ns --to=2.1us", DRAW, "self_ns"), 50);
    CHECK_EQ(figure("stats game.ztrace --from 2030ns --to=2.1us", DRAW, "max_ns"), 900);
    CHECK_EQ(count_of(run_ok("ztrace stats game.ztrace --name 'd*' --json").out, "\"count\""), 2);
}

TEST(cli_values_mean_the_same_however_they_are_typed) {
    static const char *const forms[][6] = {
        {"stats --from 2us", "stats --from 2 us", "stats --FROM=2 US", "stats --from ' 2us\r'",
         "stats --from -2000 ns", "stats --from 2\xc2\xb5s"},
        {"stats --longer-than 0", "stats --longer-than 0 ms", "stats --longer-than=0 s"},
        {"stats --frame 2-3", "stats --frame ' 2 - 3 '", "stats --frame 2..3"},
        {"stats --sort p99.9", "STATS --sort ' P99.9\r'"},
        {"stats --group-by size", "stats --group-by ' SIZE\r'", "stats --group-by value:size"},
        {"stats --track main --where size=7", "stats --track 'MAIN\r' --where 'Size == 7.0 '"},
        {"tree --min 0%", "tree --min 0", "tree --min 0 %", "tree --min=0.0 %"},
        {"report frames --budget 1ms", "report frames --budget 1 ms",
         "report frames --budget 1000 FPS", "report frames --budget 1kHz"}};
    write_game();
    for (size_t i = 0; i < ZTRACE__COUNT(forms); i++) {
        const char *clean = run_ok("ztrace %s game.ztrace --json", forms[i][0]).out;
        for (size_t k = 1; k < ZTRACE__COUNT(*forms) && forms[i][k]; k++)
            CHECK_TEXT(run_ok("ztrace %s game.ztrace --json", forms[i][k]).out, clean);
    }
    CHECK_HAS(run_ok("ztrace stats game.ztrace --where szie=7").err, "did you mean 'size'?");
}

/* Enough for every core, with many ties. */
static void write_many_rows(void) {
    struct buffer script = {0};
    for (int i = 0, time = 0; i < 3000; i++, time += 100)
        buffer_printf(&script, "%c %d zone p%d; %c %d zone c%d; %c %d end; %c %d end;",
                      "abc"[i % 3], time, i % 7, "abc"[i % 3], time, i % 311, "abc"[i % 3],
                      time + 10 + i % 5, "abc"[i % 3], time + 50);
    write_script("a.ztrace", buffer_string(&script));
    buffer_free(&script);
}

TEST(stats_top_rows_are_those_of_the_whole_table) {
    static const char *const options[] = {"", "--sort name", "--sort p50",
                                          "--sort count --group-by parent"};
    write_many_rows();
    for (size_t i = 0; i < ZTRACE__COUNT(options); i++) {
        const char *all = run_ok("ztrace stats a.ztrace --json %s", options[i]).out;
        const char *top = run_ok("ztrace stats a.ztrace --json --limit 9 %s", options[i]).out;
        CHECK_EQ(count_of(top, "\"name\""), 9);
        CHECK(strncmp(all, top, strlen(top) - strlen("]}\n")) == 0);
    }
}

TEST(tree_gives_the_same_figures_when_small_branches_are_left_out) {
    write_many_rows();
    const char *all = run_ok("ztrace tree a.ztrace --json --depth 1").out;
    CHECK_EQ(count_of(all, "\"name\""), 7);
    CHECK_TEXT(run_ok("ztrace tree a.ztrace --json --min 1%%").out, all);
    CHECK_HAS(run_ok("ztrace tree a.ztrace").out, "under 1% are left out");
}

TEST(stats_add_up_a_category_whose_zones_overlap) {
    write_script("a.ztrace", "entry 5 1 =plan; m 0 track_begin a#work 1 +0; m 0 track_end - 1 +100;"
                             "m 0 track_begin b#work 1 +50; m 0 track_end - 1 +200;"
                             "m 0 track_begin c#work 1 +110; m 0 track_end - 1 +400");
    CHECK_EQ(figure("stats a.ztrace --group-by category", "\"group\":\"work\"", "total_ns"), 540);
}

TEST(stats_groups) {
    write_game();
    CHECK_EQ(figure("stats game.ztrace --group-by thread", "\"group\":\"worker\"", "total_ns"), 40);
    CHECK_EQ(figure("stats game.ztrace --group-by text", "\"group\":\"b.png\"", "total_ns"), 100);
    CHECK_EQ(figure("stats game.ztrace --group-by size", "\"group\":\"7\"", "total_ns"), 300);
    CHECK_EQ(figure("stats game.ztrace --group-by parent", "\"group\":\"draw\"", "total_ns"), 40);
    CHECK_EQ(figure("stats game.ztrace --group-by category", "\"group\":\"io\"", "total_ns"), 1000);
    CHECK_EQ(figure("stats game.ztrace --group-by category", "\"group\":\"io\"", "self_ns"), 930);
    CHECK_EQ(
        figure("stats game.ztrace --group-by category --name read", "\"group\":\"io\"", "total_ns"),
        400);
    CHECK_HAS(run("ztrace stats game.ztrace --group-by thraed").err, "did you mean thread?");
}

TEST(stats_of_one_zone_list_its_slowest_calls) {
    struct buffer script = {0};
    for (int i = 0; i < 300; i++)
        buffer_printf(&script, "%c %d zone job; %c 0 value n %d; %c %d end;", "ba"[i % 2], i * 1000,
                      "ba"[i % 2], i, "ba"[i % 2], i * 1000 + i * 7 % 300);
    write_script("a.ztrace", buffer_string(&script));
    const char *slowest =
        strstr(run_ok("ztrace stats a.ztrace --slowest 2 --json").out, "\"slowest\"");
    CHECK_HAS(slowest, "\"start_ns\":1000257000,\"duration_ns\":299,\"self_ns\":299,"
                       "\"annotations\":[{\"key\":\"n\",\"value\":\"257\"}]},");
    CHECK_HAS(slowest, "\"duration_ns\":298");
    CHECK_EQ(count_of(slowest, "duration_ns"), 2);
    const char *text = run_ok("ztrace stats a.ztrace --name job").out;
    CHECK_HAS(text, "####");
    CHECK_HAS(text, "0.000257s  a      n=257");
    buffer_free(&script);
}

TEST(stats_and_tree_say_when_the_tracer_is_a_large_share) {
    write_script("a.ztrace",
                 "main 0 zone long; main 9000 end; main 9000 zone around; main 9010 zone tiny;"
                 "main 9025 end; main 9035 zone tiny; main 9050 end; main 9100 end");
    for (int tree = 0; tree < 2; tree++) {
        const char *out = run_ok("ztrace %s a.ztrace", tree ? "tree --min 0%" : "stats").out;
        CHECK(strstr(out, "around *") && strstr(out, "tiny *") && !strstr(out, "long *"));
        CHECK_HAS(out, "a zone costs about 20 ns");
    }
}

TEST(tree_top_down_and_bottom_up) {
    write_game();
    const char *down = run_ok("ztrace tree game.ztrace --json").out;
    CHECK_EQ(json_number_at(down, "total_ns"), 4040);
    CHECK_HAS(strstr(down, DRAW),
              "\"depth\":1,\"parent\":0,\"count\":3,\"total_ns\":1120,\"self_ns\":1080");
    CHECK_EQ(count_of(down, DECODE), 3);
    const char *up =
        strstr(run_ok("ztrace tree game.ztrace --bottom-up --min 0%% --json").out, DECODE);
    CHECK_EQ(json_number_at(up, "total_ns"), 150);
    CHECK_EQ(json_number_at(strstr(up, "\"read\""), "total_ns"), 70);
    CHECK_EQ(json_number_at(strstr(up, "\"play\""), "total_ns"), 40);
    CHECK_EQ(figure("tree game.ztrace --root decode", DECODE, "count"), 4);
    CHECK_EQ(figure("tree game.ztrace --name decode", "\"load\"", "total_ns"), 70);
    CHECK_EQ(figure("tree game.ztrace --frame 2", "\"play\"", "total_ns"), 1000);
    CHECK(!strstr(run_ok("ztrace tree game.ztrace --depth 1").out, "draw"));
    CHECK_HAS(run_ok("ztrace tree game.ztrace").out, "    decode");
}

TEST(tree_of_any_depth) {
    struct buffer script = {0};
    for (int i = 0; i < 6000; i++)
        buffer_printf(&script, "main %d %s;", i, i < 3000 ? "zone f" : "end");
    write_script("a.ztrace", buffer_string(&script));
    CHECK_HAS(run_ok("ztrace tree a.ztrace --json").out, "\"depth\":2999,\"parent\":2998,");
    CHECK_HAS(run_ok("ztrace tree a.ztrace").out, "[2000] f");
    CHECK_EQ(figure("tree a.ztrace --bottom-up --depth 5", "\"depth\":1", "total_ns"), 5997);
    CHECK_HAS(run_ok("ztrace tree a.ztrace --bottom-up").out, "Levels below 100 are left out");
    CHECK_HAS(run_ok("ztrace tree a.ztrace --bottom-up --depth 0").out, "[2000] < f");
    buffer_free(&script);
}

TEST(cli_names_stay_harmless) {
    write_script("a.ztrace", "main 0 zone x =\"a,b\"\n\033[31m\xf0\x9f\x98\x80\xff; main 5 text - "
                             "=\033]0\a; main 9 end");
    static const char *const commands[] = {"stats --slowest 1", "stats --group-by text", "tree",
                                           "report span --name '*a,b*'", "diff --all a.ztrace"};
    for (size_t i = 0; i < ZTRACE__COUNT(commands); i++) {
        const char *text = run_ok("ztrace %s a.ztrace", commands[i]).out;
        const char *json = run_ok("ztrace %s a.ztrace --json", commands[i]).out;
        CHECK_HAS(text, "\"a,b\"\\n\\x1b[31m\xf0\x9f\x98\x80\\xff");
        CHECK_HAS(json, "\\\"a,b\\\"\\n\\u001b[31m\xf0\x9f\x98\x80\xef\xbf\xbd\"");
        CHECK(!strpbrk(text, "\033\a\xff") && !strpbrk(json, "\033\a\xff"));
    }
}

TEST(cli_takes_a_track_as_it_prints_it) {
    write_script("a.ztrace", "w~1 0 zone first; w~1 5 end; w~2 0 zone second; w~2 5 end");
    const char *out = run_ok("ztrace stats a.ztrace --track 'a/w (102)'").out;
    CHECK(strstr(out, "second") && !strstr(out, "first"));
    CHECK_HAS(run("ztrace stats a.ztrace --track x").err, "the trace has 'w'\n");
}

TEST(cli_says_why_there_are_no_zones) {
    write_script("a.ztrace", "main 0 sample - 1000 0");
    CHECK_HAS(run_ok("ztrace stats a.ztrace").out, "see ztrace report samples");
    write_script("b.ztrace", "main 0 zone a; main 5 end");
    CHECK_HAS(run_ok("ztrace tree b.ztrace --longer-than 1s").out, "No zones pass the filters");
}

TEST(cli_bad_usage_names_the_cause) {
    static const char *const cases[][2] = {
        {"stast game.ztrace", "did you mean ztrace stats?"},
        {"locks game.ztrace", "did you mean ztrace report locks?"},
        {"report frmes game.ztrace", "did you mean ztrace report frames?"},
        {"game.ztrace", "ztrace stats game.ztrace"},
        {"stats", "needs a trace"},
        {"stats game.ztrace --trak main", "did you mean --track?"},
        {"stats game.ztrace --limit", "--limit needs a value"},
        {"stats game.ztrace --limit 1 --limit 2", "given twice"},
        {"stats game.ztrace --sort big", "total|self"},
        {"stats game.ztrace --json=no", "takes no value"},
        {"stats game.ztrace --longer-than 10", "with a unit"},
        {"stats game.ztrace --from 1s", "which lasts 4.00 us"},
        {"stats game.ztrace --from 2us --to 1us", "later than"},
        {"stats game.ztrace --track gpu", "'main', 'worker'"},
        {"stats game.ztrace --frame 4", "numbered 1 to 3"},
        {"stats game.ztrace --frame 1.5", "takes a number"},
        {"stats game.ztrace --frame 1 --during load", "no zone named 'load' is open"},
        {"stats game.ztrace --during plya", "did you mean 'play'?"},
        {"stats game.ztrace --where 'size>=7'", "KEY=VALUE"},
        {"stats game.ztrace > /dev/full", "cannot write"},
        {"diff game.ztrace", "--vs"}};
    write_game();
    for (size_t i = 0; i < ZTRACE__COUNT(cases); i++) {
        struct result result = run("ztrace %s", cases[i][0]);
        CHECK_HAS(result.err, cases[i][1]);
        CHECK_EQ(result.status, 2);
    }
    CHECK_HAS(run_ok("ztrace stats game.ztrace --name drwa").err, "did you mean 'draw'?");
}

TEST(cli_every_command_has_help_with_an_example) {
    char *list = strstr(run_ok("ztrace --help").out, "Commands:\n"), *rest;
    int count = 0;
    strtok_r(list, "\n", &rest);
    for (const char *line; *(line = strtok_r(NULL, "\n", &rest)) == ' '; count++) {
        const char *help = run_ok("ztrace %.17s --help", line).out;
        CHECK_HAS(help, "Example:\n  ");
        CHECK_HAS(help, "--json");
    }
    CHECK(count >= 7);
    CHECK_HAS(run_ok("ztrace help report locks").out, "--during");
    CHECK_HAS(run_ok("ztrace --version").out, "ztrace 0.");
}

TEST(stats_and_tree_put_a_stall_down_to_the_tracer) {
    write_script("a.ztrace", "main 0 zone outer; main 1000 zone inner; main 8000 stall - 6000; "
                             "main 9000 end; main 10000 end");
    CHECK_EQ(figure("stats a.ztrace", "\"outer\"", "tracer_ns"), 6030);
    CHECK_EQ(figure("tree a.ztrace", "\"outer\"", "tracer_ns"), 6030);
    CHECK_EQ(figure("stats a.ztrace", "\"inner\"", "self_ns"), 2000);
}

/* Returns the side that reads what is written to ptsname(it). */
static int open_terminal(unsigned short columns) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    CHECK(ioctl(terminal, TIOCSWINSZ, &(struct winsize){.ws_col = columns}) == 0);
    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    return terminal;
}

static const char *read_terminal(int terminal) {
    static char text[4096];
    size_t size = 0;
    for (ssize_t more; (more = read(terminal, text + size, sizeof text - 1 - size)) > 0;)
        size += (size_t)more;
    text[size] = '\0';
    return text;
}

TEST(cli_tables_have_colour_and_fit_on_a_terminal) {
    write_script(
        "a.ztrace",
        "main 0 zone a_very_long_name_that_no_narrow_terminal_has_room_for; main 9000 end");
    int terminal = open_terminal(80);
    run_ok("ztrace stats a.ztrace > %s", ptsname(terminal));
    CHECK_HAS(read_terminal(terminal), "\033[1mZone\033[0m");
    terminal = open_terminal(80);
    run_ok("export NO_COLOR=1; ztrace stats a.ztrace > %s", ptsname(terminal));
    const char *plain = read_terminal(terminal);
    CHECK(!strchr(plain, '\033') && strstr(plain, "...") && strcspn(plain, "\r") <= 80);
}

TEST(cli_progress_shows_only_on_long_work) {
    int terminal = open_terminal(80), saved = dup(STDERR_FILENO);
    int other_side = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
    CHECK(saved >= 0 && other_side >= 0 && dup2(other_side, STDERR_FILENO) >= 0);
    progress_show(NULL, 0.1);
    usleep(550000);
    progress_show(NULL, 0.5);
    progress_show(NULL, 1);
    dup2(saved, STDERR_FILENO);
    close(other_side);
    CHECK_TEXT(read_terminal(terminal),
               "\rReading [###############...............] 50%\033[K\r\033[K");
}
