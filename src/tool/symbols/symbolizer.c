#include "tool/symbols/symbolizer.h"

#include "tool/base/os.h"
#include "tool/base/text.h"
#include "tool/symbols/os.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    ADDRESSES_WORTH_A_PROCESS = 10000,
    MAX_PROCESSES = 4 /* each holds the debug information in memory */
};

struct job {
    const uint64_t *addresses;
    uint64_t base;
    size_t count;
    FILE *input, *output;
    intptr_t process;
};

const char *symbolizer_name(void) {
    if (os_has_program("llvm-symbolizer"))
        return "llvm-symbolizer";
    return os_has_program("addr2line") ? "addr2line" : NULL;
}

static void start_job(struct job *job, const struct binary *binary) {
    const char *name = symbolizer_name();
    bool llvm = name && name[0] == 'l';
    const char *architecture = binary->object.architecture;
    /* clang-format off */
    const char *arguments[] = {name, "-a", "-f", "-i", "-C", "-e", binary->path,
                               llvm ? "--output-style=GNU" : NULL,
                               architecture ? "--default-arch" : NULL, architecture, NULL};
    /* clang-format on */
    job->input = os_temporary_file();
    job->output = os_temporary_file();
    job->process = -1;
    if (!name || !job->input || !job->output)
        return;
    for (size_t i = 0; i < job->count; i++)
        fprintf(job->input, "0x%" PRIx64 "\n", job->base + job->addresses[i]);
    if (fflush(job->input) == 0 && fseek(job->input, 0, SEEK_SET) == 0)
        job->process = os_start_filter(arguments, job->input, job->output);
}

static char *next_line(FILE *file, struct buffer *line) {
    line->size = 0;
    while (fgets(buffer_reserve(line, 1024), 1024, file)) {
        line->size += strlen(line->data + line->size);
        if (line->size && line->data[line->size - 1] == '\n') {
            line->data[strcspn(line->data, "\r\n")] = '\0';
            return line->data;
        }
    }
    return NULL;
}

static void cut_at(char *text, const char *mark) {
    char *found = strstr(text, mark);
    if (found)
        *found = '\0';
}

/* As in ".part.0" or ".cold", but not Zig's "cache.coldStart" or "mesh.part.draw". */
static bool is_optimizers_suffix(const char *dot) {
    static const char *const words[] = {".cold",      ".part",     ".isra",  ".llvm",
                                        ".constprop", ".lto_priv", ".__uniq"};
    for (size_t i = 0; i < ZTRACE__COUNT(words); i++) {
        if (!text_starts_with(dot, words[i]))
            continue;
        const char *rest = dot + strlen(words[i]);
        return *rest ? *rest == '.' && isdigit((unsigned char)rest[1]) : i == 0;
    }
    return false;
}

/* The pieces and copies that the optimizer makes of a function go by the function's name, as do
 * its versions (memcpy@GLIBC_2.14). Zig has @ in names too, but before a quote or a call. */
static const char *parse_function(char *line) {
    char *version = strchr(line, '@');
    if (version && !strpbrk(version, "\"("))
        *version = '\0';
    cut_at(line, " [clone .");
    if (!strstr(line, " (..."))
        cut_at(line, " (.");
    for (size_t at = strlen(line); at-- > 0;)
        if (line[at] == '.' && is_optimizers_suffix(line + at))
            line[at] = '\0';
    return strcmp(line, "??") == 0 ? NULL : store_text(line);
}

/* "file:line (discriminator 2)". With no line, a file is only the symbol table's hint. */
static void parse_position(char *line, struct raw_location *place) {
    cut_at(line, " (discriminator ");
    char *colon = strrchr(line, ':');
    if (!colon)
        return;
    *colon = '\0';
    place->line = (uint32_t)strtoul(colon + 1, NULL, 10);
    if (strcmp(line, "??") != 0 && (place->line || strpbrk(line, "/\\")))
        place->file = store_text(line);
}

/* Each address is echoed, then two lines follow for each function that it is in. */
static bool read_answers(const struct job *job, struct answers *answers) {
    struct buffer line = {0};
    size_t seen = 0;
    bool sound = fseek(job->output, 0, SEEK_SET) == 0;
    for (char *text; sound && (text = next_line(job->output, &line));) {
        if (text_starts_with(text, "0x")) {
            sound =
                seen < job->count && strtoull(text, NULL, 16) == job->base + job->addresses[seen++];
            array_push(&answers->ends, answers->places.count);
            continue;
        }
        struct raw_location place = {.function = parse_function(text)};
        text = next_line(job->output, &line);
        sound = text && seen;
        if (sound) {
            parse_position(text, &place);
            array_push(&answers->places, place);
            *array_last(&answers->ends) = answers->places.count;
        }
    }
    buffer_free(&line);
    return sound && seen == job->count;
}

static bool finish_job(const struct job *job, struct answers *answers) {
    bool done =
        job->process != -1 && os_filter_succeeded(job->process) && read_answers(job, answers);
    if (job->input)
        fclose(job->input);
    if (job->output)
        fclose(job->output);
    return done;
}

bool symbolizer_run(const struct binary *binary, const uint64_t *addresses, size_t count,
                    struct answers *answers) {
    struct job jobs[MAX_PROCESSES];
    size_t most = ZTRACE__MIN(os_core_count(), MAX_PROCESSES);
    size_t job_count = ZTRACE__MIN(1 + count / ADDRESSES_WORTH_A_PROCESS, most);
    for (size_t i = 0; i < job_count; i++) {
        size_t first = count * i / job_count, end = count * (i + 1) / job_count;
        jobs[i] = (struct job){
            .addresses = addresses + first, .base = binary->object.base, .count = end - first};
        start_job(&jobs[i], binary);
    }
    bool done = true;
    for (size_t i = 0; i < job_count; i++)
        done &= finish_job(&jobs[i], answers);
    return done;
}
