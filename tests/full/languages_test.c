/* The examples in other languages, C++, the shared library, and a program that was built for Tracy.
 */
#include "format/options.h"
#include "support/event_checks.h"
#include "support/frames.h"
#include "support/sampling.h"
#include "support/traced.h"
#include "tool/base/text.h"
#include "tool/symbols/stacks.h"

#define BUILT "\"$BUILD/languages\"/"
#define EXAMPLES "\"$ROOT/examples\"/"

/* "file:line" of the first line of the example that has this text. */
static char *place_of(const char *file, const char *text) {
    char *line =
        run_ok("grep -n -F -m 1 -- '%s' " EXAMPLES "%s | cut -d : -f 1 | tr -d '\\n'", text, file)
            .out;
    CHECK(*line);
    return format_text("%s:%s", path_base_name(file), line);
}

static char *place_of_site(const struct site *site) {
    return format_text("%s:%u", path_base_name(site->file), site->line);
}

/* The three examples are one program. These are parts of its lines in each. */
struct example {
    const char *file;
    const char *parse_zone, *message, *parse_call, *complain_call, *sum_call;
};

static void check_stack(const struct recording *got, uint32_t stack, const struct example *example,
                        const char *first, const char *second) {
    CHECK_HAS(frames_of(got, stack, 1), place_of(example->file, first));
    CHECK_HAS(frames_of(got, stack, 2), place_of(example->file, second));
    CHECK_HAS(frames_of(got, stack, 3), place_of(example->file, example->sum_call));
}

static void check_example(const struct recording *got, const struct example *example) {
    const struct seen_zone *parse = find_zone(got, "parse", 0);
    const struct seen_event *message = find_event(got, ZTRACE__MESSAGE, NULL, 0);
    CHECK_WHOLE(got);
    CHECK_TEXT(outline(got), "sum a line(parse parse parse add) sum a line(parse parse parse add)");
    CHECK_TEXT(place_of_site(parse->site), place_of(example->file, example->parse_zone));
    CHECK_HAS(parse->site->function, "parse");
    CHECK_TEXT(parse->annotations[0].text, "1");
    CHECK_TEXT(place_of_site(find_zone(got, "sum a line", 0)->site),
               place_of(example->file, "\"sum a line\""));
    CHECK_TEXT(place_of_site(find_zone(got, "add", 0)->site), place_of(example->file, "\"add\""));
    CHECK_TEXT(message->text, "two");
    CHECK_EQ(message->site->options & ZTRACE__LEVEL_MASK, ZTRACE_WARNING);
    CHECK_TEXT(place_of_site(message->site), place_of(example->file, example->message));
    check_stack(got, parse->stack, example, example->parse_zone, example->parse_call);
    check_stack(got, message->stack, example, example->message, example->complain_call);
}

static void check_zig(const char *build) {
    static const struct example zig = {"zig/main.zig", ".{ .stack = true }", "ztrace.message",
                                       "parse(word)",  "complain(word)",     "sum(traced"};
    struct recording got = traced(BUILT "zig-%s", build);
    const struct site *sum = find_zone(&got, "sum a line", 0)->site;
    check_example(&got, &zig);
    CHECK_TEXT(sum->category, "math");
    CHECK_EQ(sum->options, ZTRACE_COLOR(0x3080f0));
    CHECK_EQ(count_events(&got, ZTRACE__PLOT, "total"), 2);
    CHECK_HAS(frames_of(&got, find_event(&got, ZTRACE__ALLOC, "numbers", 0)->stack, SIZE_MAX),
              place_of(zig.file, "numbers.append"));
    CHECK_EQ(json_number_at(run_ok("ztrace report memory --json t.ztrace").out, "leaked_count"), 0);
    CHECK_EQ(count_of(run_ok("readelf -l " BUILT "zig-%s", build).out, "INTERP"),
             !strstr(build, "musl"));
}

TEST(zig_with_glibc) {
    check_zig("gnu-Debug");
    check_zig("gnu-ReleaseFast");
}

TEST(zig_with_static_musl) {
    check_zig("musl-Debug");
    check_zig("musl-ReleaseFast");
}

TEST(rust) {
    struct recording got = traced(BUILT "rust");
    check_example(&got, &(struct example){"rust/main.rs", "site!(\"parse\"", "ztrace::message",
                                          "parse(word) {", "=> complain", "sum(line))"});
}

TEST(python) {
    struct recording got = traced("python3 -B " EXAMPLES "python/main.py");
    check_example(&got, &(struct example){"python/main.py", "Zone(stack", "ztrace.message",
                                          "(parse(word", "  complain(word)", "(sum_line("});
}

static void check_first_row(const char *report, const char *table, const char *text) {
    const char *rows = strstr(run_ok("ztrace report %s --json t.ztrace", report).out, table);
    CHECK(rows);
    CHECK_TEXT(format_text("work.lua:%.0f", json_number_at(rows, "line")),
               place_of("lua/work.lua", text));
}

TEST(lua_time_and_allocations_land_on_the_scripts_lines) {
    struct recording got = traced(BUILT "lua " EXAMPLES "lua/work.lua");
    const struct seen_zone *hoard = find_zone(&got, "hoard", 0);
    CHECK_WHOLE(&got);
    CHECK_HAS(run_ok("ztrace stats t.ztrace --name crunch").out,
              place_of("lua/work.lua", "function crunch"));
    check_first_row("samples", "\"lines\"", "i % 7");
    check_first_row("memory", "\"at_peak\"", "string.rep");
    CHECK_EQ(json_number_at(run_ok("ztrace report memory --json t.ztrace").out, "leaked_count"), 0);
    CHECK_HAS(frames_of(&got, hoard->stack, 2), place_of("lua/work.lua", "= hoard("));
    CHECK_HAS(frames_of(&got, find_event(&got, ZTRACE__MESSAGE, NULL, 0)->stack, 1),
              place_of("lua/work.lua", "print("));
    CHECK_HAS(outline(&got), "(fail(fail(error)))) wrap ");
    CHECK_TEXT(find_zone(&got, "yield", 0)->track_name, "coroutine");
}

TEST(lua_errors_tail_calls_and_coroutines_keep_the_nesting) {
    const char *script = "local function last() end\n"
                         "local function tail() return last() end\n"
                         "local function deep(n) if n > 0 then deep(n - 1) end end\n"
                         "for i = 1, 300 do\n"
                         "  pcall(coroutine.wrap(function() error('x') end))\n"
                         "  coroutine.resume(coroutine.create(function() error('y') end))\n"
                         "end\n"
                         "collectgarbage() pcall(pcall) tail() deep(5000) last()\n"
                         "error('the end')\n";
    write_whole_file("hard.lua", script, strlen(script));
    CHECK_HAS(run_traced(BUILT "lua hard.lua").err, "hard.lua:9: the end");
    struct recording got = load("t.ztrace");
    CHECK_WHOLE(&got);
    CHECK_EQ(count_of(outline(&got), "?"), 0);
    CHECK_EQ(count_zones(&got, "error"), 601);
    CHECK_EQ(find_zone(&got, "deep", 5000)->depth, 5001);
    CHECK_EQ(find_zone(&got, "last", 0)->depth, 1);
    CHECK_HAS(outline(&got), " tail function at line 1 deep(");
}

/* What the viewer's source pane is given for a zone. */
static char *source_of(const struct recording *got, const char *zone) {
    return run_ok("node -e 'fetch(process.argv[1] + encodeURIComponent(process.argv[2]))"
                  ".then(answer => answer.text()).then(console.log)' "
                  "\"$(grep -o 'http://127[^ #]*' address)api/source?file=\" '%s'",
                  find_zone(got, zone, 0)->site->file)
        .out;
}

/* The harness ends the viewer with the test. */
TEST(lua_sources_reach_the_viewer_from_disk_and_from_memory) {
    struct recording got = traced("cp " EXAMPLES "lua/work.lua . && " BUILT "lua work.lua");
    const char *hot_line = strchr(place_of("lua/work.lua", "i % 7"), ':') + 1;
    run_ok("DISPLAY= WAYLAND_DISPLAY= BROWSER= \"$BUILD/ztrace\" view t.ztrace >address 2>notes &\n"
           "until grep -qs Ctrl-C notes || ! kill -0 $!; do sleep 0.01; done");
    CHECK_HAS(source_of(&got, "crunch"), "i % 7");
    CHECK_HAS(source_of(&got, "crunch"), format_text("\"samples\":[[%s,", hot_line));
    CHECK_HAS(source_of(&got, "triple"), "\"local number = ...\\nreturn number * 3\"");
}

static void check_exceptions(const char *compiler) {
    run_ok("for part in '-DZTRACE_IMPLEMENTATION -o main.o' '-o other.o'; do %s -g -Wall -Wextra "
           "-Werror -I\"$BUILD/include\" -c \"$ROOT/tests/full/exceptions.cpp\" $part || exit; "
           "done; %s main.o other.o -pthread -o program",
           compiler, compiler);
    struct recording got = traced("./program");
    CHECK_TEXT(outline(&got), "attempt(lambda(box(shared) box(shared) ~box) caught) "
                              "attempt(box(shared) caught) "
                              "attempt(guard(unscoped!(shared)) caught)");
    CHECK_HAS(find_zone(&got, "box", 0)->site->function, "int");
    CHECK_HAS(find_zone(&got, "box", 1)->site->function, "double");
    CHECK(find_zone(&got, "box", 0)->site == find_zone(&got, "box", 2)->site);
    CHECK(find_zone(&got, "shared", 0)->site == find_zone(&got, "shared", 2)->site);
    CHECK_HAS(frames_of(&got, find_zone(&got, "caught", 0)->stack, 1), "attempt<");
}

TEST(cpp_exceptions_close_scoped_zones) {
    check_exceptions("g++ -std=c++11 -O1");
    check_exceptions("clang++ -std=c++20");
}

TEST(shared_library_exports_only_prefixed_symbols) {
    char *names = run_ok("nm -D --defined-only \"$BUILD/libztrace.so\"").out;
    CHECK_HAS(names, " ztrace_site_n\n");
    CHECK_EQ(count_of(names, " ztrace_"), count_of(names, "\n"));
}

TEST(shared_library_gives_a_runtime_and_its_extension_one_trace) {
    run_ok("$CC -fPIC -shared -I\"$BUILD/include\" -DNAME='\"extension\"' "
           "\"$ROOT/tests/programs/parts/plugin.c\" -L\"$BUILD\" -lztrace -o extension.so");
    struct recording got = traced("PYTHONPATH=" EXAMPLES "python python3 -B -c 'import ctypes, "
                                  "ztrace\nwith ztrace.Zone(\"runtime\"): "
                                  "ctypes.CDLL(\"./extension.so\").plugin_run(ctypes.c_long(1))'");
    CHECK_WHOLE(&got);
    CHECK_HAS(outline(&got), "runtime(extension");
    CHECK_FILES("extension.so t.ztrace ");
}

static struct recording for_tracy(const char *part) {
    struct recording got = traced(BUILT "for-tracy %s", part);
    CHECK_WHOLE(&got);
    return got;
}

/* Those that it declares, and those that its macros call. */
TEST(tracy_has_every_entry_point_of_the_real_header) {
    run_ok("grep -o '___tracy_[A-Za-z_]*(' \"$TOOLS\"/conda/include/tracy/tracy/TracyC.h | "
           "tr -d '(' | sort -u >wanted; nm -g --defined-only " BUILT "tracy-abi.o | "
           "awk '$3 !~ /^ztrace_/ { print $3 }' | sort >given");
    CHECK_BETWEEN(count_of(read_whole_file("wanted", NULL), "\n"), 70, 1000);
    CHECK_TEXT(run("diff wanted given").out, "");
}

TEST(tracy_zones) {
    struct recording got = for_tracy("zones");
    const struct seen_zone *named = find_zone(&got, "named", 0), *made = find_zone(&got, "made", 0);
    CHECK_TEXT(outline(&got), "zones(named made nameless renamed)");
    CHECK_TEXT(named->track_name, "tracy");
    CHECK_EQ(named->site->options, ZTRACE_COLOR(0x102030) | ZTRACE_STACK_DEPTH(8));
    CHECK_TEXT(frames_of(&got, named->stack, 1),
               format_text("zones %s", place_of_site(named->site)));
    CHECK_EQ(named->annotation_count, 2);
    CHECK_TEXT(named->annotations[0].text, "text");
    CHECK(named->annotations[1].values[0] == UINT64_MAX);
    CHECK_TEXT(place_of_site(made->site), "a.lua:7");
    CHECK_HAS(frames_of(&got, made->stack, 1), "zones for_tracy.c");
    CHECK_TEXT(place_of_site(find_zone(&got, "nameless", 0)->site), "b.lua:8");
    CHECK_EQ(find_event(&got, ZTRACE__ZONE_COLOR, NULL, 0)->values[0], 0x405060);
}

TEST(tracy_places_may_be_on_the_stack_or_at_a_reused_address) {
    struct recording got = for_tracy("moving_places");
    CHECK_EQ(got.zone_count, 9005);
    for (const struct seen_zone *zone = got.zones; zone < got.zones + got.zone_count; zone++)
        CHECK_TEXT(
            format_text("%s %s %s", zone->name, zone->site->function, place_of_site(zone->site)),
            zone->annotations[0].text);
}

TEST(tracy_messages_plots_frames_and_memory) {
    struct recording got = for_tracy("events");
    const struct seen_event *red = find_event(&got, ZTRACE__MESSAGE, NULL, 1),
                            *used = find_event(&got, ZTRACE__PLOT, "used", 0),
                            *arena = find_event(&got, ZTRACE__ALLOC, "arena", 0);
    CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 0)->text, "sized");
    CHECK_TEXT(red->text, "100%d");
    CHECK_EQ(red->site->options, ZTRACE_COLOR(0xff0000) | ZTRACE_STACK_DEPTH(4));
    CHECK_HAS(frames_of(&got, red->stack, 1), "events for_tracy.c");
    CHECK_TEXT(find_event(&got, ZTRACE__APP_INFO, "info", 0)->text, "build 7");
    CHECK_EQ(used->values[0], -3);
    CHECK_EQ(used->site->options, ZTRACE_BYTES | ZTRACE_STEP | ZTRACE_COLOR(0x00ff00));
    CHECK_HAS(run_ok("ztrace dump t.ztrace | grep half").out, "\"value\":0.5");
    CHECK_HAS(run_ok("ztrace dump t.ztrace | grep frame_image").out, "\"rgb\":\"040506010203\"");
    CHECK_EQ(count_events(&got, ZTRACE__FRAME, ""), 2);
    CHECK_EQ(count_events(&got, ZTRACE__FRAME, "audio"), 1);
    CHECK_EQ(count_events(&got, ZTRACE__FRAME_BEGIN, "job"), 1);
    CHECK_EQ(count_events(&got, ZTRACE__FRAME_END, "job"), 1);
    CHECK_EQ(find_event(&got, ZTRACE__ALLOC, "", 0)->values[1], 8);
    CHECK_EQ(count_events(&got, ZTRACE__FREE, NULL), 1);
    CHECK_HAS(frames_of(&got, arena->stack, 1), "events for_tracy.c");
    CHECK_EQ(count_events(&got, ZTRACE__POOL_RESET, "arena"), 1);
}

TEST(tracy_locks) {
    struct recording got = for_tracy("locks");
    const struct seen_event *first = find_event(&got, ZTRACE__LOCK_OBTAIN, NULL, 0),
                            *second = find_event(&got, ZTRACE__LOCK_OBTAIN, NULL, 1);
    CHECK_TEXT(lock_steps(&got), "nnnwoford");
    CHECK(first->values[0] != second->values[0]);
    CHECK_EQ(second->site->line, first->site->line + 1);
    CHECK_HAS(run_ok("ztrace report locks t.ztrace").out, "queue");
    CHECK_EQ(count_events(&got, ZTRACE__INSTANT, "lock mark"), 1);
}

TEST(tracy_fibers_go_by_the_addresses_of_their_names) {
    struct recording got = for_tracy("fibers");
    CHECK_HAS(outline(&got), "waiting(resumed)");
    CHECK_TEXT(find_zone(&got, "other", 0)->track_name, "job");
}

TEST(tracy_gpu) {
    struct recording got = for_tracy("gpu");
    const struct seen_zone *draw = find_zone(&got, "draw", 0), *blur = find_zone(&got, "blur", 0);
    CHECK_TEXT(outline(&got), "draw(blur)");
    CHECK_TEXT(draw->track_name, "q");
    CHECK_EQ(draw->end - draw->start, 300);
    CHECK_EQ(blur->start - draw->start, 100);
    CHECK_HAS(frames_of(&got, blur->stack, 1), "gpu for_tracy.c");
    got = for_tracy("calibration");
    uint64_t first = find_event(&got, ZTRACE__GPU_CALIBRATE, NULL, 0)->values[1];
    CHECK_EQ(find_event(&got, ZTRACE__GPU_CALIBRATE, NULL, 1)->values[1] - first, 100);
    CHECK_EQ(find_event(&got, ZTRACE__GPU_CALIBRATE, NULL, 2)->values[1] - first, 400);
}

TEST(tracy_lifetime_and_sampling) {
    need_sampling();
    CHECK_TEXT(run_traced(BUILT "for-tracy lifetime").out, "0 1 0 0 1\n");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(outline(&got), "kept");
    CHECK(count_events(&got, ZTRACE__SAMPLE, NULL) > 0);
}
