/* Runs a Lua 5.4 script with a zone for each call, a sample each millisecond, and its allocations,
 * all with the script's own stack. A coroutine is a fiber. print() is also a message.
 *
 *     cc traced_lua.c $(pkg-config --cflags --libs lua5.4) -lztrace -o traced-lua
 *     ./traced-lua work.lua
 *
 * Lua's stack cannot be read from its allocator, so hooks keep a copy of it. */
#include "ztrace.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SAMPLE_NS = 1000000,
    MOST_FRAMES = 129 /* one more than is kept, so that a deeper stack is marked as cut */
};

struct frame {
    const void *call;    /* Lua's record of it, only ever compared */
    ztrace_site_id line; /* 0 in a C function, whose cost is its caller's */
    uint32_t zones;      /* open before it */
    char name[48], chunk[24];
};

struct coroutine {
    lua_State *state;
    ztrace_fiber_id fiber; /* 0 for the main one */
    struct frame *frames;
    size_t count, capacity;
};

struct stack {
    ztrace_site_id sites[MOST_FRAMES];
    size_t depth;
};

static struct coroutine main_coroutine, *running = &main_coroutine;
static ztrace_site_id pool;
static uint64_t sampled_at, sampled_cpu;

static void take_stack(struct stack *stack) {
    stack->depth = 0;
    for (size_t i = running->count; i-- && stack->depth < MOST_FRAMES;)
        if (running->frames[i].line)
            stack->sites[stack->depth++] = running->frames[i].line;
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    struct stack stack;
    uintptr_t address = (uintptr_t)old;
    (void)context, (void)old_size;
    if (old)
        ztrace_free(pool, address);
    if (!size) {
        free(old);
        return NULL;
    }
    void *block = realloc(old, size);
    take_stack(&stack);
    if (block)
        ztrace_script_alloc(pool, (uintptr_t)block, size, stack.sites, stack.depth);
    else if (address)
        ztrace_realloc_failed(pool, address);
    return block;
}

static uint64_t cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* Before the stack changes, so that the time goes to the line that has just run. */
static void sample_if_due(void) {
    struct stack stack;
    uint64_t now = ztrace_now();
    if (now - sampled_at < SAMPLE_NS)
        return;
    uint64_t cpu = cpu_ns();
    take_stack(&stack);
    ztrace_script_sample(cpu - sampled_cpu, stack.sites, stack.depth);
    sampled_at = now;
    sampled_cpu = cpu;
}

/* Ends the calls inside this one: the one that returns, and any that an error went through. */
static void return_to(const void *call) {
    size_t count = running->count;
    while (count && running->frames[count - 1].call != call)
        count--;
    if (count < running->count)
        ztrace_unwind_to(running->frames[count].zones);
    running->count = count;
}

static const void *caller_in(lua_State *state) {
    lua_Debug caller;
    return lua_getstack(state, 1, &caller) ? caller.i_ci : NULL;
}

/* Code that came from a string is named after its text, and the trace gets that text. */
static void name_chunk(struct frame *frame, const lua_Debug *place) {
    uint64_t hash = 14695981039346656037U;
    for (size_t i = 0; i < place->srclen; i++)
        hash = (hash ^ (uint8_t)place->source[i]) * 1099511628211U;
    snprintf(frame->chunk, sizeof frame->chunk, "chunk-%012llx.lua",
             (unsigned long long)(hash >> 16));
    if (strcmp(place->what, "main") == 0)
        ztrace_source(frame->chunk, strlen(frame->chunk), place->source, place->srclen);
}

static ztrace_site_id site_in(const struct frame *frame, const lua_Debug *place, int line) {
    const char *file = *frame->chunk ? frame->chunk : place->source + 1;
    return ztrace_site(NULL, frame->name, line < 0 ? NULL : file, line < 1 ? 0 : (uint32_t)line);
}

static struct frame *new_frame(lua_State *state) {
    if (running->count == running->capacity) {
        size_t capacity = 2 * running->capacity + 16;
        struct frame *frames = realloc(running->frames, capacity * sizeof *frames);
        if (!frames) {
            luaL_error(state, "not enough memory");
            abort(); /* not reached */
        }
        running->frames = frames;
        running->capacity = capacity;
    }
    return &running->frames[running->count++];
}

static void enter_call(lua_State *state, lua_Debug *place) {
    struct stack stack;
    struct frame *frame = new_frame(state);
    lua_getinfo(state, "Sn", place);
    *frame = (struct frame){.call = place->i_ci, .zones = ztrace_depth()};
    if (place->name || place->linedefined < 1)
        snprintf(frame->name, sizeof frame->name, "%s",
                 place->name          ? place->name
                 : place->linedefined ? "C function"
                                      : "main");
    else
        snprintf(frame->name, sizeof frame->name, "function at line %d", place->linedefined);
    if (place->source[0] != '@' && place->source[0] != '=')
        name_chunk(frame, place);
    ztrace_site_id site = site_in(frame, place, place->linedefined);
    frame->line = place->linedefined < 0 ? 0 : site;
    take_stack(&stack);
    ztrace_script_begin(site, stack.sites, stack.depth);
}

static void enter_line(lua_State *state, lua_Debug *place) {
    return_to(place->i_ci);
    if (running->count && lua_getinfo(state, "S", place)) {
        struct frame *frame = &running->frames[running->count - 1];
        frame->line = site_in(frame, place, place->currentline);
    }
}

static int forget_coroutine(lua_State *state) {
    struct coroutine *coroutine = lua_touserdata(state, 1);
    ztrace_fiber_destroy(coroutine->fiber);
    free(coroutine->frames);
    return 0;
}

/* The registry's "coroutines" has one for each of Lua's, for as long as that lives. */
static struct coroutine *coroutine_of(lua_State *state) {
    lua_getfield(state, LUA_REGISTRYINDEX, "coroutines");
    lua_pushthread(state);
    if (lua_rawget(state, -2) == LUA_TNIL) {
        struct coroutine *made = lua_newuserdatauv(state, sizeof *made, 0);
        *made = (struct coroutine){.state = state, .fiber = ztrace_fiber("coroutine")};
        luaL_setmetatable(state, "coroutine");
        lua_replace(state, -2);
        lua_pushthread(state);
        lua_pushvalue(state, -2);
        lua_rawset(state, -4);
    }
    struct coroutine *coroutine = lua_touserdata(state, -1);
    lua_pop(state, 2);
    return coroutine;
}

/* One that died of an error never returned from its calls. The registry keeps the running one alive
 * until we have looked. */
static void switch_to(lua_State *state) {
    lua_Debug top;
    if (lua_status(running->state) > LUA_YIELD || !lua_getstack(running->state, 0, &top))
        return_to(NULL);
    running = state == main_coroutine.state ? &main_coroutine : coroutine_of(state);
    lua_pushthread(state);
    lua_setfield(state, LUA_REGISTRYINDEX, "running");
    ztrace_fiber_enter(running->fiber);
}

static void hook(lua_State *state, lua_Debug *place) {
    sample_if_due();
    if (state != running->state)
        switch_to(state);
    if (place->event == LUA_HOOKLINE) {
        enter_line(state, place);
        return;
    }
    return_to(caller_in(state));
    if (place->event != LUA_HOOKRET)
        enter_call(state, place);
}

/* Lua's own print is its upvalue. */
static int print(lua_State *state) {
    struct stack stack;
    size_t size;
    int count = lua_gettop(state);
    const char *text = count ? luaL_tolstring(state, 1, &size) : NULL;
    take_stack(&stack);
    if (text)
        ztrace_script_message(0, text, size, stack.sites, stack.depth);
    lua_settop(state, count);
    lua_pushvalue(state, lua_upvalueindex(1));
    lua_insert(state, 1);
    lua_call(state, count, 0);
    return 0;
}

static void start_tracing(lua_State *state) {
    luaL_newmetatable(state, "coroutine");
    lua_pushcfunction(state, forget_coroutine);
    lua_setfield(state, -2, "__gc");
    luaL_newmetatable(state, "coroutines");
    lua_pushliteral(state, "k");
    lua_setfield(state, -2, "__mode");
    luaL_setmetatable(state, "coroutines"); /* its own, which makes its keys weak */
    lua_getglobal(state, "print");
    lua_pushcclosure(state, print, 1);
    lua_setglobal(state, "print");
    lua_settop(state, 0);
    main_coroutine.state = state;
    sampled_at = ztrace_now();
    sampled_cpu = cpu_ns();
    lua_sethook(state, hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
}

static void stop_tracing(lua_State *state) {
    if (state != running->state)
        switch_to(state);
    return_to(NULL);
    lua_sethook(state, NULL, 0, 0);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s SCRIPT\n", argv[0]);
        return 2;
    }
    pool = ztrace_site_with("lua", NULL, NULL, 0, NULL, 0);
    lua_State *state = lua_newstate(allocate, NULL);
    if (!state)
        return 1;
    luaL_openlibs(state);
    start_tracing(state);
    int failed = luaL_dofile(state, argv[1]);
    stop_tracing(state);
    if (failed)
        fprintf(stderr, "%s\n", luaL_tolstring(state, -1, NULL));
    lua_close(state);
    free(main_coroutine.frames);
    return failed;
}
