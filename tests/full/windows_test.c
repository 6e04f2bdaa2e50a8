/* The library and the tool for Windows, under Wine. mk/platforms.mk builds what these run. */
#include "support/traced.h"
#include "tool/base/buffer.h"
#include "tool/symbols/stacks.h"

#include <stdlib.h>

#define BUILT "\"$BUILD\"/windows/"
#define WINE "wine " BUILT
#define TOOL WINE "ztrace.exe "

/* Wine's server removes a process's last files a moment after the process has ended. */
#define AWAIT_REMOVAL "for try in $(seq 100); do ls *.gone-* >&2 || break; sleep 0.05; done"
#define CHECK_LEFT(names) (run_ok(AWAIT_REMOVAL), CHECK_FILES(names))

static const char *const compilers[] = {"gcc", "clang", "msvc"};

/* Wine's Z:/ is the root here, which the reader cannot know. */
static struct named_stack names_of(const struct recording *got, uint32_t stack) {
    struct named_stack named = {0};
    CHECK(!symbols_add_folder(format_text("%s/windows", getenv("BUILD"))));
    stack_expand(got->trace, stack, &named);
    return named;
}

static char *labels_of(const struct recording *got, uint32_t stack) {
    struct named_stack named = names_of(got, stack);
    struct buffer labels = {0};
    for (size_t i = 0; i < named.count; i++)
        buffer_printf(&labels, "<%s", named.locations[i]->label);
    return buffer_string(&labels);
}

static void check_same_output(const char *arguments) {
    struct result here = run_ok("ztrace %s", arguments), there = run_ok(TOOL "%s", arguments);
    CHECK(*here.out);
    CHECK_TEXT(there.out, here.out);
}

TEST(windows_records_zones_events_and_threads) {
    for (size_t i = 0; i < ZTRACE__COUNT(compilers); i++) {
        struct recording got = traced(WINE "%s.exe ordinary", compilers[i]);
        CHECK_WHOLE(&got);
        CHECK_LEFT("t.ztrace ");
        CHECK_EQ(count_zones(&got, "work"), 7 * BACKLOG);
        CHECK_TEXT(find_zone(&got, "outer", 0)->track_name, compilers[i]);
        CHECK_TEXT(find_zone(&got, "work", 7 * BACKLOG - 1)->track_name, "w\xc3\xb6rker");
        CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 0)->text, "-5 4000000000 text");
        CHECK_EQ(count_events(&got, ZTRACE__PLOT, "level"), 1);
    }
}

TEST(windows_times_agree_with_the_performance_counter) {
    for (int os_clock = 0; os_clock < 2; os_clock++) {
        struct result result =
            run_traced("ZTRACE_CLOCK=%s " WINE "gcc.exe timed", os_clock ? "os" : "auto");
        struct recording got = load("t.ztrace");
        const struct seen_zone *zone = find_zone(&got, "sleep", 0);
        CHECK_BETWEEN(zone->end - zone->start, 99000000, strtoll(result.out, NULL, 10) + 500000);
    }
}

TEST(windows_stacks_get_lines_from_dwarf_and_from_a_pdb) {
    for (size_t i = 0; i < ZTRACE__COUNT(compilers); i++) {
        long line = strtol(run_traced(WINE "%s.exe stacks", compilers[i]).out, NULL, 10);
        struct recording got = load("t.ztrace");
        uint32_t stack = find_zone(&got, "deep", 0)->stack;
        const struct location *first = names_of(&got, stack).locations[0];
        CHECK_HAS(labels_of(&got, stack), "<inner<middle<stacks<main<");
        CHECK(!strstr(labels_of(&got, stack), "[cut]"));
        CHECK_HAS(first->file, "ported/windows.c");
        CHECK_EQ(first->line, line);
        CHECK_EQ(strlen(trace_module(got.trace, 0)->build_id), i ? 40 : 24);
    }
}

TEST(windows_pdb_of_another_build_gives_no_names) {
    run_traced(WINE "clang.exe stacks");
    run_ok("mkdir old; cp " BUILT "clang.exe old; cp " BUILT "msvc.pdb old/clang.pdb");
    CHECK_HAS(run_ok("ztrace dump --symbols old t.ztrace").out, "\"stack\":[{\"function\":null");
    run_ok("cp " BUILT "clang.pdb old");
    CHECK_HAS(run_ok("ztrace dump --symbols old t.ztrace").out,
              "\"stack\":[{\"function\":\"inner\"");
}

/* It keeps the GUID and raises the age, here in the DBI stream's header. */
TEST(windows_pdb_of_a_later_incremental_link_gives_no_names) {
    run_traced(WINE "clang.exe stacks");
    run_ok("mkdir new; cp " BUILT "clang.exe " BUILT "clang.pdb new; node -e '"
           "const pdb = fs.readFileSync(\"new/clang.pdb\");"
           "const at = pdb.indexOf(\"ffffffff7709310101000000\", \"hex\");"
           "assert(at > 0); pdb[at + 8]++; fs.writeFileSync(\"new/clang.pdb\", pdb)'");
    CHECK_HAS(run_ok("ztrace dump --symbols new t.ztrace").out, "\"stack\":[{\"function\":null");
}

static struct recording ended_by(const char *how, int status) {
    struct result result = run_traced(WINE "gcc.exe ending %s", how);
    CHECK(status < 0 || result.status == status);
    struct recording got = load("t.ztrace");
    CHECK_EQ(count_zones(&got, "work"), 3 * BACKLOG + 7);
    CHECK_EQ(count_zones(&got, "open"), 1);
    return got;
}

TEST(windows_loses_nothing_to_a_kill_and_keeps_the_evidence) {
    ended_by("exit", 4);
    /* Wine runs no filter for a stack overflow, and its status for one varies. */
    ended_by("overflow", -1);
    CHECK(!ended_by("kill", 9).process->clean_exit);
    CHECK_LEFT("t.ztrace t.ztrace.live ");
    CHECK_HAS(run_ok(TOOL "info t.ztrace").err, "did not exit cleanly");
    check_same_output("dump t.ztrace | cksum");
    CHECK_ONE_LINE(run_ok("ZTRACE_FILE=t.ztrace " WINE "gcc.exe echo").err, "t-2.ztrace");
}

static void check_crash(const char *how, int signal, const char *labels) {
    struct recording got =
        ended_by(how, run("ZTRACE_MODE=off " WINE "gcc.exe ending %s", how).status);
    const struct seen_event *crash = find_event(&got, ZTRACE__CRASH, NULL, 0);
    CHECK_EQ(crash->values[0], signal);
    CHECK(strcmp(how, "fault") != 0 || crash->values[1] == 16);
    CHECK_HAS(labels_of(&got, crash->stack), labels);
}

TEST(windows_records_crashes_and_keeps_their_status) {
    check_crash("fault", 11, "<fault<ending<main<");
    check_crash("abort", 6, "<ending<main<");
}

TEST(windows_starts_stops_snapshots_and_replaces) {
    for (int again = 0; again < 2; again++) {
        CHECK_TEXT(run_ok("rm -f snapshot.ztrace; " WINE "gcc.exe restart").err, "");
        CHECK_LEFT("snapshot.ztrace t-again.ztrace t.ztrace ");
    }
    struct recording first = load("t.ztrace"), second = load("t-again.ztrace"),
                     snapshot = load("snapshot.ztrace");
    CHECK_WHOLE(&first);
    CHECK_WHOLE(&second);
    CHECK_EQ(count_zones(&first, "work"), BACKLOG + 1);
    CHECK_EQ(count_zones(&snapshot, "work"), BACKLOG + 1);
    CHECK_EQ(count_zones(&second, "work"), 5);
}

TEST(windows_rotates_and_flies) {
    struct recording got = traced("ZTRACE_MAX_SIZE=64K " WINE "gcc.exe ordinary");
    CHECK(got.process->clean_exit);
    CHECK_HAS(run_ok("ls").out, "t-part");
    CHECK(!strstr(run_ok(AWAIT_REMOVAL "; ls").out, "gone"));
    CHECK_EQ(run_traced("ZTRACE_MODE=flight " WINE "gcc.exe ending kill").status, 9);
    got = load("t.ztrace");
    CHECK_EQ(count_zones(&got, "work"), 3 * BACKLOG + 7);
}

TEST(windows_plugin_records_in_its_hosts_trace) {
    struct result result = run_traced(WINE "gcc.exe plugin plugin.dll");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(result.out, "unloaded");
    CHECK_WHOLE(&got);
    CHECK_EQ(count_zones(&got, "plugin work"), 2 * BACKLOG);
    CHECK_TEXT(find_zone(&got, "plugin", 1)->parent_name, "host");
    CHECK_HAS(labels_of(&got, find_zone(&got, "plugin", 1)->stack), "<in_plugin<plugin<main<");
}

TEST(windows_host_records_in_its_dlls_trace) {
    struct recording got = traced(WINE "user.exe plugin tracer.dll");
    CHECK_WHOLE(&got);
    CHECK_LEFT("t.ztrace ");
    CHECK_TEXT(find_zone(&got, "plugin", 1)->parent_name, "host");
    got = traced("ZTRACE_MODE=flight " WINE "user.exe ordinary");
    CHECK_EQ(count_zones(&got, "work"), 7 * BACKLOG);
}

TEST(windows_dll_with_its_own_tracer_unloads) {
    CHECK_TEXT(run_traced(WINE "gcc.exe plugin tracer.dll").out, "unloaded");
    CHECK_LEFT("t-2.ztrace t-3.ztrace t.ztrace ");
    struct recording got = load("t*.ztrace");
    CHECK_WHOLE(&got);
    CHECK_EQ(count_zones(&got, "plugin work"), 2 * BACKLOG);
}

/* About once in 100 runs Wine 8 kills the thread while it holds a mutex of Wine's own, and then
 * waits for that inside NtTerminateProcess, before any DLL has heard of the exit. */
TEST(windows_exit_that_kills_a_writing_thread_loses_nothing) {
    for (int i = 0, hangs = 0; i < 8; i++) {
        int status = run("rm -f t*; ZTRACE_FILE=t.ztrace timeout -s KILL 10 " WINE
                         "user.exe exit_while_busy")
                         .status;
        CHECK(status == 0 || (status == 137 && ++hangs <= 2));
        struct recording got = load("t.ztrace");
        CHECK_EQ(count_zones(&got, "last"), 1);
        CHECK_BETWEEN(count_zones(&got, "work"), 20000, INT64_MAX);
        CHECK_EQ(got.process->dropped, 0);
        CHECK_EQ(count_of(got.notes, "\n"),
                 count_of(got.notes, "still open") + !got.process->clean_exit);
    }
}

TEST(windows_process_ends_when_its_main_thread_does) {
    struct recording got = traced("ZTRACE_MODE=flight " WINE "gcc.exe main_leaves");
    CHECK_EQ(count_zones(&got, "work"), BACKLOG);
}

TEST(windows_deleting_a_threads_first_fiber_is_not_its_end) {
    struct recording got = traced(WINE "gcc.exe fibers");
    CHECK_TEXT(find_zone(&got, "work", 0)->track_name, "job");
}

TEST(windows_flush_thread_is_started_without_the_loaders_lock) {
    struct recording got = traced("ZTRACE_MODE=flight " WINE "gcc.exe while_loading");
    CHECK_EQ(count_zones(&got, "work"), 1);
}

TEST(windows_writes_to_a_named_pipe) {
    run_ok("ln -s " BUILT "gcc.exe " BUILT "ztrace.exe .; ZTRACE_FILE='\\\\.\\PIPE\\t' wine "
           "gcc.exe reading_pipe 'gcc.exe ordinary'; mv piped t.ztrace");
    struct recording got = load("t.ztrace");
    CHECK_WHOLE(&got);
    CHECK_EQ(count_zones(&got, "work"), 7 * BACKLOG);
    run_ok("wine gcc.exe reading_pipe 'ztrace.exe export --format folded -o //./pipe/t t.ztrace'");
    CHECK_HAS(read_whole_file("piped", NULL), "outer;work");
}

TEST(windows_tool_replaces_a_trace_that_is_open) {
    run_traced(WINE "gcc.exe echo");
    run_ok("ln -s " BUILT "gcc.exe " BUILT "ztrace.exe .; wine gcc.exe reading_trace "
           "'ztrace.exe record -o t.ztrace -- gcc.exe ordinary'");
    struct recording got = load("t.ztrace");
    CHECK_EQ(count_zones(&got, "work"), 7 * BACKLOG);
    CHECK_LEFT("gcc.exe t.ztrace ztrace.exe ");
}

TEST(windows_control_steers_a_running_program) {
    run_ok("ZTRACE_FILE=t.ztrace " WINE "gcc.exe steered > said & program=$!\n"
           "until [ -e ready ] || ! kill -0 $program; do sleep 0.05; done\n" TOOL
           "control t.ztrace snapshot s.ztrace && " TOOL
           "control t.ztrace set level=7 && rm ready && wait $program");
    CHECK_TEXT(read_whole_file("said", NULL), "level 7");
    struct recording got = load("s.ztrace");
    CHECK_BETWEEN(count_zones(&got, "work"), 10, INT64_MAX);
    CHECK_LEFT("s.ztrace said t.ztrace ");
}

TEST(windows_commit_charge_is_modest) {
    char *each;
    CHECK_BETWEEN(strtol(run_traced(WINE "gcc.exe commit").out, &each, 10), 1, 64);
    CHECK_BETWEEN(strtol(each, NULL, 10), 1, 160);
}

TEST(windows_says_once_that_it_cannot_sample) {
    CHECK_ONE_LINE(run_traced("ZTRACE_SAMPLE_HZ=1000 " WINE "gcc.exe ordinary").err,
                   "cannot sample");
}

#define ODD "\xe6\x97\xa5\xe6\x9c\xac \xc3\xa9"

TEST(windows_takes_any_name) {
    run_ok("mkdir '" ODD "'; cp " BUILT "gcc.exe '" ODD ".exe'; ZTRACE_FILE='" ODD
           "\\' wine './" ODD ".exe' echo");
    CHECK_HAS(run_ok("ls '" ODD "'").out, ODD "-");
    CHECK_HAS(run_ok(TOOL "stats '" ODD "'").out, "work");
    run_ok(TOOL "export --format csv -o '" ODD "\\" ODD ".csv' '" ODD "'");
    CHECK_HAS(read_whole_file(ODD "/" ODD ".csv", NULL), ODD);
    CHECK_HAS(run(TOOL "stats 'no " ODD "'").err, "no " ODD);
    CHECK_ONE_LINE(run_ok("ZTRACE_FILE='no\\t' " WINE "gcc.exe echo").err, "No such file");
    run_ok("long=$(printf %%0200d 0); mkdir $long; ZTRACE_FILE=$long/$long " WINE
           "gcc.exe echo; test -s $long/$long");
    run_ok("long=$(printf %%0200d 0); ZTRACE_FILE=$long/.././$long/$long.2 " WINE
           "gcc.exe echo; test -s $long/$long.2");
}

TEST(windows_tool_reads_a_linux_trace_as_linux_does) {
    run_ok("mkdir parts; for mode in annotations marks locks memory; do ZTRACE_FILE=parts program "
           "events $mode; done; ztrace pack -o t.ztrace parts");
    static const char *const commands[] = {"dump",
                                           "stats",
                                           "stats --json",
                                           "tree",
                                           "report frames",
                                           "report locks",
                                           "report memory",
                                           "export --format chrome -o -",
                                           "export --format perfetto -o -",
                                           "export --format folded -o -"};
    for (size_t i = 0; i < ZTRACE__COUNT(commands); i++)
        run_ok("ztrace %s t.ztrace > here && " TOOL
               "%s t.ztrace > there && test -s here && cmp here there >&2",
               commands[i], commands[i]);
    run_ok(TOOL "pack -o again.ztrace t.ztrace");
    CHECK_TEXT(run_ok("ztrace stats --json again.ztrace").out,
               run_ok("ztrace stats --json t.ztrace").out);
    CHECK_HAS(run_ok(TOOL "info 'ag*.ztrace'").out, "events");
}

TEST(windows_and_linux_traces_line_up_by_the_wall_clock) {
    run_ok("ZTRACE_FILE=a.ztrace " WINE
           "gcc.exe timed; ZTRACE_FILE=b.ztrace program events annotations;"
           "ZTRACE_FILE=c.ztrace " WINE "gcc.exe timed");
    struct recording got = load("b.ztrace a.ztrace c.ztrace");
    CHECK_BETWEEN(got.process->start - find_zone(&got, "sleep", 0)->end, 0, 60000000000);
    CHECK_BETWEEN(find_zone(&got, "sleep", 1)->start - got.process->end, 0, 60000000000);
}

TEST(windows_tool_runs_a_symbolizer) {
    run_ok("cp " BUILT "clang.exe '" ODD ".exe'; ZTRACE_FILE=t.ztrace wine './" ODD ".exe' stacks");
    size_t size;
    read_whole_file(ODD ".exe", &size);
    CHECK_HAS(
        run_ok("WINEPATH=\"Z:$BUILD/windows\" " TOOL "dump t.ztrace").out,
        format_text("\"function\":\"in_%zu_bytes\",\"file\":\"C:/work/app.c\",\"line\":7", size));
}

/* Wine makes a server of a folder in its prefix. */
TEST(windows_tool_goes_only_to_servers_that_the_user_names) {
    run_ok("mkdir -p share \"$WINEPREFIX/dosdevices/unc/mock\";"
           "ln -sfn \"$PWD/share\" \"$WINEPREFIX/dosdevices/unc/mock/share\"");
    run_traced("ZTRACE_LIVE_DIR='\\\\mock\\share' " WINE "gcc.exe ending kill");
    char *unasked = run_ok(TOOL "info --json t.ztrace").out;
    char *asked = run_ok(TOOL "info --json --symbols //MOCK/share t.ztrace").out;
    CHECK_BETWEEN(json_number_at(unasked, "zones"), 0, 3 * BACKLOG);
    CHECK_EQ(json_number_at(asked, "zones"), 3 * BACKLOG + 8);
    run_ok("long=$(printf %%0200d 0); mkdir share/$long; ZTRACE_FILE=//mock/share/$long/$long " WINE
           "gcc.exe echo; test -s share/$long/$long");
}

TEST(windows_tool_records_a_program) {
    struct result result =
        run_ok(TOOL "record -o t.ztrace -- \"Z:$BUILD/windows/gcc.exe\" echo 'a \"b\\\" c\\'");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(result.out, "[a \"b\\\" c\\]");
    CHECK_EQ(count_zones(&got, "work"), 1);
    CHECK_LEFT("t.ztrace ");
}

TEST(windows_tool_serves_the_viewer) {
    run_traced(WINE "gcc.exe ordinary");
    struct result got = run_ok(
        TOOL
        "view --no-browser t.ztrace > address 2> notes & viewer=$!\n"
        "until grep -q Ctrl-C notes || ! kill -0 $viewer; do sleep 0.05; done\n"
        "node -e 'for (const path of [\"\", \"api/info\", \"api/statistics\"])"
        " fetch(process.argv[1] + path).then(r => r.text()).then(console.log)' $(cat address)\n"
        "kill $viewer");
    CHECK_HAS(got.out, "<title>");
    CHECK_HAS(got.out, "w\xc3\xb6rker");
    CHECK_HAS(got.out, "700000");
}
