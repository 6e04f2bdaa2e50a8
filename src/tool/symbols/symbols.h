/* Names for code addresses. stacks.h applies them to a trace's frames and stacks.
 *
 * There is one store for the whole process, keyed by each module's build id (else its path, size
 * and time), so traces of one build share it and traces of two builds never mix. Names come from,
 * in order: blobs loaded from packed traces, the per-user cache, and the toolchain's symbolizer run
 * on a file that is proved to be the module. Results stay valid until the process ends. Any thread
 * may call anything here, except that the options are set before the first lookup. */
#ifndef TOOL_SYMBOLS_SYMBOLS_H
#define TOOL_SYMBOLS_SYMBOLS_H

#include "tool/read/trace.h"

/* What is unknown is NULL, or 0 for the line. Equal strings are the same pointer. */
struct location {
    const char *function, *file;
    const char *module; /* its path */
    const char *label;  /* never NULL: the function, else "libfoo.so+0x1a2b", "0x7f00" or "[cut]" */
    uint64_t address;   /* as in the frame */
    uint32_t line;
    bool inlined; /* into the next location */
    bool own;     /* in the user's own sources */
};

struct symbol {
    const struct location *locations; /* innermost first; the last is the function really called */
    uint32_t count;                   /* at least 1 */
    uint64_t start, size;             /* of that function; 0 if unknown */
};

struct code_address {
    const struct module *module;
    uint64_t address; /* link-time; in PE and Mach-O, from the module's first byte */
};

/* The options, each of which may be repeated. They return NULL, or what is wrong with the value.
 *   --symbols DIR          holds binaries or debug files, by name or under .build-id/
 *   --own [-]PATH          files and modules under PATH are the user's; with '-', are not
 *   --source-map OLD=NEW   sources that were compiled under OLD are now under NEW */
const char *symbols_add_folder(const char *folder);
const char *symbols_add_own(const char *rule);
const char *symbols_add_source_map(const char *rule);

/* Looks up many addresses at once, which is far quicker than one by one. Repeats are fine. */
void symbols_resolve(const struct code_address *addresses, size_t count);

/* Never NULL. Resolves the address if nothing has yet. */
const struct symbol *symbols_find(const struct module *module, uint64_t address);

/* NULL if nothing has resolved it yet. */
const struct symbol *symbols_find_resolved(const struct module *module, uint64_t address);

/* The function that starts at `address`, with the file and line where it does: for ZTRACE_AUTO. */
const struct location *symbols_function(const struct module *module, uint64_t address);

/* Keeps what is needed to name the module's addresses after it is rebuilt. Quick, and runs no
 * symbolizer: call it for every module of every trace that is opened. */
void symbols_remember(const struct module *module);

/* What the user should know, each once: a rebuilt or missing binary, no symbolizer installed. */
uint32_t symbols_note_count(void);
const char *symbols_note(uint32_t index);

struct source {
    char *text; /* with a NUL after it; the caller frees it */
    size_t size;
    const char *path; /* where it was read, after mapping */
    bool embedded;    /* it came from a packed trace */
    bool changed;     /* it was edited after `built`, so its lines may have moved */
};

/* Reads the file that a location or site names. `built` is in nanoseconds since 1970. */
bool symbols_read_source(const char *file, int64_t built, struct source *source);

struct source_request {
    const char *file;
    int64_t built;
};

/* Everything resolved so far in these modules, and those of these sources that can be read, as one
 * block, which the caller frees. */
void *symbols_save(const struct module *const *modules, size_t module_count,
                   const struct source_request *sources, size_t source_count, size_t *size);

/* Takes in a saved block, which may be untrusted. Returns false if it is damaged. */
bool symbols_load(const void *blob, size_t size);

#endif
