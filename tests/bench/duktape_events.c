/* Runs a script in Duktape, and records one kind of event at each call of its allocator.
 * usage: duktape-events KIND SOURCE */
#include "ztrace.h"

#include <duktape.h>

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct call {
    uintptr_t old, block;
    size_t size, live, count;
    const char *word; /* the latest string that the script made */
};

static void memory(const struct call *call) {
    if (call->old)
        ZTRACE_FREE(call->old);
    if (call->block)
        ZTRACE_ALLOC(call->block, call->size);
}

static void plot(const struct call *call) {
    ZTRACE_PLOT("live", call->live, ZTRACE_BYTES);
}

static void real_plot(const struct call *call) {
    ZTRACE_PLOT("live, kB", (double)call->live / 1000);
}

static void value(const struct call *call) {
    ZONE("allocate");
    ZONE_VALUE("size", call->size);
    ZONE_END();
}

static void message(const struct call *call) {
    if (call->block)
        ZTRACE_MESSAGE("%zu bytes at %p after %s", call->size, (void *)call->block, call->word);
    else
        ZTRACE_MESSAGE("freed %p, %zu left", (void *)call->old, call->live);
}

static void text(const struct call *call) {
    char line[96];
    snprintf(line, sizeof line, "%s: %zu bytes, %zu live", call->word, call->size, call->live);
    ztrace_message(0, line);
}

static void dynamic(const struct call *call) {
    ZONE_DYNAMIC(call->word);
    ZONE_END();
}

static void frame(const struct call *call) {
    if (call->block)
        ZTRACE_FRAME();
}

static void lock(const struct call *call) {
    static pthread_mutex_t bins[64];
    ZTRACE_MUTEX_LOCK(&bins[call->size / 16 % 64]);
    ZTRACE_MUTEX_UNLOCK(&bins[call->size / 16 % 64]);
}

static void span(const struct call *call) {
    if (call->old)
        ZTRACE_SPAN_END("block", call->old);
    if (call->block)
        ZTRACE_SPAN_BEGIN("block", call->block);
}

static void track(const struct call *call) {
    static ztrace_track_id id;
    id = id ? id : ztrace_track("predicted");
    uint64_t now = ztrace_now();
    ZTRACE_TRACK_BEGIN(id, "fill", now);
    ZTRACE_TRACK_END(id, now + call->size);
}

static void gpu(const struct call *call) {
    static ztrace_track_id id;
    id = id ? id : ztrace_gpu("queue");
    uint64_t now = ztrace_now(), query = 2 * call->count % 1024;
    ZTRACE_GPU_BEGIN(id, "fill", query);
    ZTRACE_GPU_END(id, query + 1);
    ZTRACE_GPU_TIME(id, query, now);
    ZTRACE_GPU_TIME(id, query + 1, now + call->size);
}

static void (*record)(const struct call *call);
static char word[24] = "start";

/* A freed string still has its characters, after a header. */
static void note_word(const char *block, size_t size) {
    enum {
        HEADER = 32
    };
    size_t length = size > HEADER ? strnlen(block + HEADER, size - HEADER) : 0;
    if (length >= 3 && length < sizeof word &&
        strspn(block + HEADER, "0123456789abcdefghijklmnopqrstuvwxyzABCDEF") >= length)
        snprintf(word, sizeof word, "%.*s", (int)length, block + HEADER);
}

static void *resize(void *context, void *old, size_t size) {
    struct call *call = context;
    size_t old_size = malloc_usable_size(old);
    if (old)
        note_word(old, old_size);
    call->old = (uintptr_t)old;
    void *block = size ? realloc(old, size) : (free(old), NULL);
    call->block = (uintptr_t)block;
    call->size = size;
    call->live += malloc_usable_size(block) - old_size;
    call->count++;
    if (call->old || call->block)
        record(call);
    return block;
}

static void *allocate(void *context, size_t size) {
    return resize(context, NULL, size);
}

static void release(void *context, void *old) {
    resize(context, old, 0);
}

int main(int argc, char **argv) {
#define KIND(function) \
    { #function, function }
    static const struct {
        const char *name;
        void (*record)(const struct call *call);
    } kinds[] = {KIND(memory),  KIND(plot), KIND(real_plot), KIND(value),
                 KIND(message), KIND(text), KIND(dynamic),   KIND(frame),
                 KIND(lock),    KIND(span), KIND(track),     KIND(gpu)};
    struct call call = {.word = word};
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++)
        record = strcmp(argv[1], kinds[i].name) == 0 ? kinds[i].record : record;
    if (!record)
        return 2;
    duk_context *context = duk_create_heap(allocate, resize, release, &call, NULL);
    int failed = duk_peval_string(context, "var ROWS = 0") || duk_peval_string(context, argv[2]);
    duk_destroy_heap(context);
    return failed;
}
