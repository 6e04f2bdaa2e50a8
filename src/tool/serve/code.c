/* Stacks, source files and machine code, with the samples that fell on each line. */
#include "tool/analyse/samples.h"
#include "tool/base/os.h"
#include "tool/base/text.h"
#include "tool/serve/answers.h"
#include "tool/symbols/binaries.h"
#include "tool/symbols/os.h"
#include "tool/symbols/stacks.h"

#include <inttypes.h>

enum {
    MAX_FUNCTION_SIZE = 32768, /* bytes shown beyond the address */
    MAX_INSTRUCTION_TEXT = 512
};

static uint32_t query_stack(const struct query *query) {
    return request_id(query->request, "stack", ZTRACE__MAX(trace_stack_count(query->trace), 1));
}

void answer_stack(struct query *query) {
    struct named_stack named = {0};
    stack_expand(query->trace, query_stack(query), &named);
    json_array(query->json, "locations");
    for (size_t i = 0; i < named.count; i++) {
        const struct location *location = named.locations[i];
        json_object(query->json, NULL);
        write_name(query->json, "label", location->label);
        json_string(query->json, "file", location->file);
        json_uint(query->json, "line", location->line);
        json_string(query->json, "module", location->module);
        json_bool(query->json, "own", location->own);
        json_bool(query->json, "inlined", location->inlined);
        json_end_object(query->json);
    }
    json_end_array(query->json);
    free(named.locations);
}

/* A site names its file as the compiler was given it; debug information has the whole path. */
static bool is_same_file(const char *full, const char *named) {
    while (text_starts_with(named, "./") || text_starts_with(named, "../"))
        named = strchr(named, '/') + 1;
    if (!full || !text_ends_with(full, named))
        return false;
    const char *rest = full + strlen(full) - strlen(named);
    return rest == full || rest[-1] == '/' || rest[-1] == '\\';
}

/* With what each line calls. A line that was inlined into several functions comes once for each. */
static void write_line_samples(const struct query *query, const char *file) {
    struct samples samples = samples_collect(query->trace, &query->scan, NULL);
    sample_row_list rows = samples_rows(query->trace, &samples, SAMPLES_BY_LINE);
    json_array(query->json, "samples");
    for (size_t i = 0; i < rows.count; i++)
        if (is_same_file(rows.items[i].place.file, file))
            buffer_printf(json_raw(query->json, NULL), "[%" PRIu32 ",%" PRIu64 "]",
                          rows.items[i].place.line, rows.items[i].total.count);
    json_end_array(query->json);
    array_free(&rows);
    samples_free(&samples);
}

void answer_source(struct query *query) {
    const char *file = request_text(query->request, "file");
    struct source source;
    if (!trace_read_source(query->trace, file, &source)) {
        json_null(query->json, "text");
        return;
    }
    json_bytes(query->json, "text", source.text, source.size);
    json_bool(query->json, "changed", source.changed);
    write_line_samples(query, file);
    free(source.text);
}

/* The frame that holds location "at" of "stack", or else the user's own, if it is in a module. */
static const struct frame *query_frame(const struct query *query) {
    uint32_t id = query_stack(query);
    struct named_stack named = {0};
    stack_expand(query->trace, id, &named);
    int64_t at = request_integer(query->request, "at", -1);
    const struct location *location =
        (uint64_t)at < named.count ? named.locations[at] : stack_own_location(query->trace, id);
    const struct frame *found = NULL;
    for (uint32_t i = 0; location && i < trace_stack(query->trace, id)->count; i++) {
        const struct frame *frame = &trace_stack(query->trace, id)->frames[i];
        if (frame->module != TRACE_NONE && frame->address == location->address)
            found = frame;
    }
    free(named.locations);
    return found;
}

static FILE *run_objdump(const char *path, uint64_t start, uint64_t end) {
    char from[48], to[48];
    snprintf(from, sizeof from, "--start-address=0x%" PRIx64, start);
    snprintf(to, sizeof to, "--stop-address=0x%" PRIx64, end);
    const char *arguments[] = {"objdump", "-d", "-C", "--no-show-raw-insn", from, to,
                               "--",      path, NULL};
    FILE *input = os_temporary_file(), *output = os_temporary_file();
    intptr_t objdump = input && output ? os_start_filter(arguments, input, output) : -1;
    bool succeeded = objdump != -1 && os_filter_succeeded(objdump);
    if (input)
        fclose(input);
    if (succeeded && !fseek(output, 0, SEEK_SET))
        return output;
    if (output)
        fclose(output);
    return NULL;
}

typedef ARRAY(struct instruction {
    uint64_t address, samples;
    char *text;
}) instruction_list;

/* Instructions are the lines like "  1a2b:\tmov ...". */
static instruction_list read_instructions(FILE *listing) {
    instruction_list instructions = {0};
    for (char line[MAX_INSTRUCTION_TEXT]; fgets(line, sizeof line, listing);) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        if (rest > line && rest[0] == ':' && (rest[1] == '\t' || rest[1] == ' '))
            array_push(&instructions,
                       (struct instruction){address, 0, text_trimmed(rest + 1, strlen(rest + 1))});
    }
    fclose(listing);
    return instructions;
}

static struct instruction *instruction_at(const instruction_list *instructions, uint64_t address) {
    size_t low = 0, high = instructions->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(instructions->items[middle].address <= address ? &low : &high) = middle;
    }
    return &instructions->items[low];
}

static void count_by_instruction(const struct query *query, uint32_t module, uint64_t end,
                                 const instruction_list *instructions) {
    struct samples samples = samples_collect(query->trace, &query->scan, NULL);
    for (size_t i = 0; i < samples.groups.count; i++) {
        const struct stack *stack = trace_stack(query->trace, samples.groups.items[i].stack);
        for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count;
             frame++) {
            if (frame->module == module && frame->address >= instructions->items->address &&
                frame->address < end) {
                instruction_at(instructions, frame->address)->samples +=
                    samples.groups.items[i].share.count;
                break;
            }
        }
    }
    samples_free(&samples);
}

static const char *write_disassembly(const struct query *query, const struct frame *frame,
                                     const char *path) {
    const struct symbol *symbol = frame_symbol(query->trace, frame);
    if (!symbol->size)
        return "the binary has no symbol for this function";
    uint64_t end = symbol->start +
                   ZTRACE__MIN(symbol->size, frame->address - symbol->start + MAX_FUNCTION_SIZE);
    FILE *listing = run_objdump(path, symbol->start, end);
    instruction_list instructions = listing ? read_instructions(listing) : (instruction_list){0};
    if (!instructions.count)
        return os_has_program("objdump") ? "objdump cannot disassemble this binary"
                                         : "install objdump (binutils) to see machine code";
    count_by_instruction(query, frame->module, end, &instructions);
    json_array(query->json, "instructions");
    for (struct instruction *each = instructions.items;
         each < instructions.items + instructions.count; each++) {
        json_object(query->json, NULL);
        buffer_printf(json_raw(query->json, "address"), "\"%" PRIx64 "\"", each->address);
        json_string(query->json, "text", each->text);
        json_uint(query->json, "samples", each->samples);
        json_bool(query->json, "marked", each == instruction_at(&instructions, frame->address));
        json_end_object(query->json);
        free(each->text);
    }
    json_end_array(query->json);
    array_free(&instructions);
    return NULL;
}

void answer_disassembly(struct query *query) {
    const struct frame *frame = query_frame(query);
    if (!frame) {
        json_string(query->json, "problem", "this frame is not in a binary");
        return;
    }
    const struct module *module = trace_module(query->trace, frame->module);
    struct binary binary = find_binary_with_code(module);
    json_string(query->json, "problem",
                binary.path ? write_disassembly(query, frame, binary.path)
                            : "the binary is missing or has been rebuilt");
    free(binary.path);
}
