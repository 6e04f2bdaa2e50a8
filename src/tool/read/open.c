/* Finds and opens the files, and keeps up with those that grow. */
#include "format/live.h"
#include "tool/base/os.h"
#include "tool/base/text.h"
#include "tool/read/chunks.h"
#include "tool/read/frames.h"
#include "tool/read/notes.h"
#include "tool/read/sites.h"

#include <errno.h>

typedef ARRAY(char *) path_list;

/* Returns NULL, or in new memory what is wrong. */
static char *check_header(const char *path, intptr_t file) {
    uint8_t header[ZTRACE__FILE_HEADER_SIZE] = {0};
    size_t size = (size_t)ZTRACE__MIN(os_size_of_file(file), sizeof header);
    if (!size)
        return format_text("%s is empty", path);
    if (!os_read_at(file, 0, header, size))
        return format_text("cannot read %s: %s", path, strerror(errno));
    if (size >= 8 && memcmp(header, ZTRACE__LIVE_MAGIC, 8) == 0)
        return format_text("%s is a live file: name the trace that it belongs to", path);
    if (memcmp(header, ZTRACE__FILE_MAGIC, ZTRACE__MIN(size, 8U)) != 0)
        return format_text("%s is not a ztrace trace", path);
    if (size < sizeof header)
        return format_text("%s is cut short inside its header", path);
    uint32_t version = ztrace__file_version(header);
    if (version > ZTRACE__MAJOR_VERSION)
        return format_text("%s is from a newer ztrace: its format is version %u, and this tool "
                           "reads version %d",
                           path, version, ZTRACE__MAJOR_VERSION);
    return version ? NULL : format_text("%s has a damaged header", path);
}

static char *open_file(struct trace *trace, const char *path) {
    if (os_file_type(path) == FILE_SPECIAL)
        return format_text("%s is not a regular file: save the trace to one first", path);
    intptr_t file = os_open_to_read(path);
    if (file == OS_NO_FILE)
        return format_text("cannot open %s: %s", path, strerror(errno));
    char *problem = check_header(path, file);
    if (problem) {
        os_close_file(file);
        return problem;
    }
    struct trace_input *input = allocate(1, sizeof *input);
    input->path = keep_text(trace, ztrace__string(path));
    input->file = file;
    input->taken = ZTRACE__FILE_HEADER_SIZE;
    array_push(&trace->inputs, input);
    array_push(&trace->files, input->path);
    take_new_chunks(trace, input);
    return NULL;
}

static void list_trace(void *context, const char *path) {
    if (text_ends_with(path, ".ztrace") && os_file_type(path) == FILE_REGULAR)
        array_push((path_list *)context, copy_text(path));
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* One bad file among a fleet's does not keep the others shut. */
static char *open_folder(struct trace *trace, const char *folder) {
    path_list paths = {0};
    size_t before = trace->inputs.count;
    char *problem = format_text("%s holds no .ztrace files", folder);
    os_each_file_in(folder, list_trace, &paths);
    array_sort(&paths, compare_paths);
    for (size_t i = 0; i < paths.count; i++) {
        char *failure = open_file(trace, paths.items[i]);
        if (failure) {
            add_note(trace, "%s", failure);
            free(problem);
            problem = failure;
        }
        free(paths.items[i]);
    }
    array_free(&paths);
    if (trace->inputs.count == before)
        return problem;
    free(problem);
    return NULL;
}

static char *open_path(struct trace *trace, const char *path) {
    if (os_file_type(path) == FILE_FOLDER)
        return open_folder(trace, path);
    if (!text_ends_with(path, ZTRACE__LIVE_SUFFIX))
        return open_file(trace, path);
    char *own_trace = copy_bytes(path, strlen(path) - strlen(ZTRACE__LIVE_SUFFIX));
    char *problem = open_file(trace, os_file_type(own_trace) == FILE_REGULAR ? own_trace : path);
    free(own_trace);
    return problem;
}

static void take_tails_and_settle(struct trace *trace) {
    for (size_t i = 0; i < trace->inputs.count; i++)
        take_live_tail(trace, trace->inputs.items[i]);
    settle_trace(trace);
}

struct trace *trace_open(const char *const *paths, size_t count, char *error, size_t error_size) {
    struct trace *trace = allocate(1, sizeof *trace);
    pthread_mutex_init(&trace->lock, NULL);
    pthread_mutex_init(&trace->naming_lock, NULL);
    sites_start(trace);
    frames_start(trace);
    char *problem = count ? NULL : copy_text("no trace was named");
    for (size_t i = 0; i < count && !problem; i++)
        problem = open_path(trace, paths[i]);
    if (problem) {
        snprintf(error, error_size, "%s", problem);
        free(problem);
        trace_close(trace);
        return NULL;
    }
    take_tails_and_settle(trace);
    return trace;
}

static bool may_have_changed(const struct trace *trace) {
    for (size_t i = 0; i < trace->inputs.count; i++) {
        const struct trace_input *input = trace->inputs.items[i];
        if (input_size(input) > input->taken || (input->rotated && input->follow) ||
            (input->first_run && input->first_run->process.running))
            return true;
    }
    return false;
}

static uint64_t fingerprint(const struct trace *trace) {
    uint64_t hash = ztrace__mix(trace->tracks.count, (uint64_t)trace->end);
    for (size_t i = 0; i < trace->runs.count; i++) {
        const struct process *process = &trace->runs.items[i]->process;
        hash = ztrace__mix(ztrace__mix(hash, process->events), process->dropped);
        hash = ztrace__mix(hash, process->running);
    }
    for (uint32_t id = 0; id < trace->tracks.count; id++)
        hash = ztrace__mix(hash, (uintptr_t)trace_track(trace, id)->name);
    return hash;
}

/* A file that was open while it rotated has another name now, and a new one has its path. */
static void follow_rotations(struct trace *trace) {
    for (size_t i = 0, count = trace->inputs.count; i < count; i++) {
        struct trace_input *input = trace->inputs.items[i];
        take_new_chunks(trace, input);
        if (!input->rotated || !input->follow)
            continue;
        char *problem = open_file(trace, input->path);
        input->follow = problem != NULL;
        (*array_last(&trace->inputs))->follow |= !problem;
        free(problem);
    }
}

bool trace_refresh(struct trace *trace) {
    if (!may_have_changed(trace))
        return false;
    uint64_t before = fingerprint(trace);
    forget_passing_notes(trace);
    for (size_t i = 0; i < trace->runs.count; i++) {
        struct run *run = trace->runs.items[i];
        unchain_streams(run);
        run->live_tried = run->process.running = false;
    }
    follow_rotations(trace);
    take_tails_and_settle(trace);
    return fingerprint(trace) != before;
}
