/* ztrace record: runs a program, whose processes each write a trace, and joins those into one. */
#include "format/file.h"
#include "format/sampling.h"
#include "tool/base/os.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/launch/os.h"
#include "tool/write/pack.h"

#include <errno.h>
#include <time.h>

static const char *output_path, *rate, *counters;
static bool hooks_malloc, hooks_locks;

static const struct command_option options[] = {
    {"-o, --output", OPTION_TEXT, &output_path, "FILE",
     "the trace (default PROGRAM-PID.ztrace), or FOLDER/ for one a process"},
    {"--hz", OPTION_QUANTITY, &rate, "RATE", "samples a second (default 1000; 0 for none)"},
    {"--counters", OPTION_TEXT, &counters, "LIST", "to sample too: " ZTRACE__COUNTER_NAMES},
    {"--malloc", OPTION_FLAG, &hooks_malloc, NULL, "record allocations and frees"},
    {"--locks", OPTION_FLAG, &hooks_locks, NULL, "record pthread mutexes and read-write locks"},
    {0}};

struct recording {
    const char *program;
    char *folder;   /* where the processes write */
    bool is_joined; /* the folder is ours, and goes when its traces have become one */
    uint64_t began; /* in nanoseconds since 1970 */
    uint32_t pid;
    text_list files; /* all that the run left there */
    text_list traces;
};

static const char *given_or_set(const char *given, const char *variable) {
    const char *value = given ? given : getenv(variable);
    return value && ztrace__trim(ztrace__string(value)).size ? value : NULL;
}

/* Mistakes show now, and once, not in every process. */
static void choose_what_to_record(void) {
    uint64_t hertz = 1000;
    unsigned wanted;
    rate = given_or_set(rate, "ZTRACE_SAMPLE_HZ");
    counters = given_or_set(counters, "ZTRACE_COUNTERS");
    if (rate && !ztrace__parse_sample_rate(ztrace__trim(ztrace__string(rate)), &hertz))
        fatal("'%s' is not a rate such as 1000, up to 100kHz", rate);
    if (counters && !ztrace__parse_counters(ztrace__string(counters), &wanted))
        fatal("'%s' is not a list of " ZTRACE__COUNTER_NAMES, counters);
    if (counters && !hertz)
        fatal("counters are sampled at the rate of --hz, which is 0");
    os_set_variable("ZTRACE_SAMPLE_HZ", rate ? rate : "1000");
    os_set_variable("ZTRACE_COUNTERS", counters ? counters : "");
    os_set_variable("ZTRACE_HOOKS", hooks_malloc ? (hooks_locks ? "malloc,locks" : "malloc")
                                                 : (hooks_locks ? "locks" : ""));
    bool has_hooks = hooks_malloc || hooks_locks;
    char *problem = hertz || has_hooks ? os_arrange_preload(has_hooks) : NULL;
    if (problem)
        note("%s; only what a program records itself will be there", problem);
    free(problem);
}

static void refuse_to_replace(const char *path) {
    uint8_t header[ZTRACE__FILE_HEADER_SIZE] = {0};
    enum file_type type = os_file_type(path);
    FILE *file = type == FILE_REGULAR ? fopen(path, "rb") : NULL;
    bool may_go =
        type == FILE_MISSING ||
        (file && (!fread(header, 1, sizeof header, file) || ztrace__file_version(header)));
    if (file)
        fclose(file);
    if (strcmp(path, "-") == 0)
        fatal("standard output is the program's; name a file");
    if (!may_go)
        fatal("%s is there already and is not a trace; it is left alone", path);
}

/* Absolute, as the program may change directory. */
static void send_traces_to(const char *folder) {
    struct buffer pattern = {0};
    char *absolute = os_real_path(folder);
    text_add_doubling(&pattern, absolute, strlen(absolute), '%');
    buffer_char(&pattern, '/');
    os_set_variable("ZTRACE_FILE", buffer_string(&pattern));
    buffer_free(&pattern);
    free(absolute);
}

/* Triggers and a disk budget make files that are meant to stay apart. */
static void choose_folder(struct recording *recording) {
    const char *path = given_or_set(output_path, "ZTRACE_FILE");
    if (!output_path && path && strchr(path, '%')) {
        recording->folder = format_text("%.*s.", (int)(path_base_name(path) - path), path);
        return;
    }
    if (!path && (given_or_set(NULL, "ZTRACE_TRIGGER") || given_or_set(NULL, "ZTRACE_MAX_SIZE")))
        path = ".";
    output_path = path;
    recording->is_joined = !path || (*path_base_name(path) && os_file_type(path) != FILE_FOLDER);
    if (recording->is_joined) {
        char *prefix = format_text("%s.parts-", path ? path : recording->program);
        if (path)
            refuse_to_replace(path);
        recording->folder = os_make_unique_folder(prefix);
        free(prefix);
    } else if (os_make_folder(path)) {
        recording->folder = copy_text(path);
    }
    if (!recording->folder)
        fatal("cannot write %s: %s", path ? path : "in this folder", strerror(errno));
    send_traces_to(recording->folder);
}

/* A file's time may be a scheduler's tick behind the clock. */
static void add_file(void *context, const char *path) {
    struct recording *recording = context;
    struct file_stamp stamp;
    if (!os_file_stamp(path, &stamp) ||
        (!recording->is_joined && stamp.time + 10000000 < recording->began))
        return;
    const char *copy = copy_text(path);
    array_push(&recording->files, copy);
    if (text_ends_with(path, ".ztrace"))
        array_push(&recording->traces, copy);
}

static char *final_name(const struct recording *recording) {
    char *name = output_path ? copy_text(output_path)
                             : format_text("%s-%u.ztrace", recording->program, recording->pid);
    for (unsigned suffix = 2; !output_path && os_file_type(name) != FILE_MISSING; suffix++) {
        free(name);
        name = format_text("%s-%u-%u.ztrace", recording->program, recording->pid, suffix);
    }
    return name;
}

/* Returns whether the file now holds all that the folder does. */
static bool join(const struct recording *recording, struct trace *trace, const char *name) {
    if (recording->files.count == 1 && trace_process(trace, 0)->clean_exit &&
        os_replace(recording->files.items[0], name))
        return true;
    struct output output = output_open(name, recording->files.items, recording->files.count);
    const char *problem =
        pack_trace(trace, &(struct pack_options){.without_symbols = true}, output.file);
    if (problem) {
        output_discard(&output);
        note("%s", problem);
    } else {
        output_finish(&output);
    }
    return !problem;
}

/* Opening a trace fills the cache of symbols. */
static struct trace *open_traces(const char *const *paths, size_t count) {
    char error[1024];
    struct trace *trace = trace_open(paths, count, error, sizeof error);
    if (!trace)
        note("%s", error);
    return trace;
}

static void clear_folder(const struct recording *recording, const struct trace *trace) {
    if (trace_is_running(trace)) {
        note("some processes still run, and go on recording in %s", recording->folder);
        return;
    }
    for (size_t i = 0; i < recording->files.count; i++)
        remove(recording->files.items[i]);
}

static void summarise(const struct trace *trace, const char *name) {
    uint32_t count = trace_process_count(trace);
    for (uint32_t i = 0; i < trace_note_count(trace); i++)
        note("%s", trace_note(trace, i));
    note("recorded %u process%s in %s", count, count == 1 ? "" : "es", name);
}

/* Returns where the traces are now. */
static char *gather(const struct recording *recording) {
    struct trace *trace = open_traces(recording->traces.items, recording->traces.count);
    char *name = final_name(recording);
    if (trace && recording->is_joined && trace_process_count(trace) &&
        join(recording, trace, name)) {
        clear_folder(recording, trace);
        trace_close(trace);
        trace = open_traces(&(const char *){name}, 1);
    } else {
        free(name);
        name = copy_text(recording->folder);
    }
    if (trace) {
        summarise(trace, name);
        trace_close(trace);
    }
    return name;
}

static void print_json(struct json *json, const char *name, int status) {
    json_object(json, NULL);
    json_string(json, "output", name);
    json_int(json, "status", status);
    json_end_object(json);
    json_end_line(json);
}

static void recording_free(struct recording *recording) {
    if (recording->is_joined)
        os_remove_folder(recording->folder);
    for (size_t i = 0; i < recording->files.count; i++)
        free((char *)recording->files.items[i]);
    array_free(&recording->files);
    array_free(&recording->traces);
    free(recording->folder);
}

static int run(struct invocation *call) {
    if (!call->arguments.count)
        fatal("record needs a program to run: ztrace record -- PROGRAM [ARGUMENTS]");
    struct recording recording = {.program = path_base_name(call->arguments.items[0])};
    struct timespec now;
    choose_what_to_record();
    choose_folder(&recording);
    clock_gettime(CLOCK_REALTIME, &now);
    recording.began = (uint64_t)now.tv_sec * ZTRACE__SECOND + (uint64_t)now.tv_nsec;
    int status = os_run_program(call->arguments.items, &recording.pid);
    if (!recording.pid)
        note("cannot run %s: %s", call->arguments.items[0], strerror(errno));
    os_each_file_in(recording.folder, add_file, &recording);
    if (recording.pid && !recording.traces.count)
        note("nothing was recorded in %s: a static or set-uid program must have ztrace.h built in",
             output_path ? output_path : "this folder");
    char *name = recording.pid && recording.traces.count ? gather(&recording) : NULL;
    if (call->json)
        print_json(call->json, name, status);
    free(name);
    recording_free(&recording);
    return status;
}

const struct command record_command = {
    .name = "record",
    .arguments = "[--] PROGRAM [ARGUMENTS]",
    .summary = "Run a program and its children, instrumented or not, and sample them",
    .details = "The ZTRACE_ variables apply as usual. The exit status is the program's.\n",
    .example = "  ztrace record -- make -j8\n"
               "  ztrace record --malloc --hz 4kHz -o app.ztrace -- ./app input.txt\n",
    .options = options,
    .input = COMMAND_RUNS_PROGRAM,
    .run = run};
