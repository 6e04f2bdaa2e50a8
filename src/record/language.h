/* ztrace_message and the functions of language_api.h. */
#ifndef ZTRACE__LANGUAGE_H
#define ZTRACE__LANGUAGE_H

#include "record/fiber.h"
#include "record/thread.h"

/* A NUL at the end, as of a size taken with sizeof, would make a text look like a message's list of
 * strings. */
ZTRACE__FN ztrace__text ztrace__sized(const char *data, size_t size) {
    size = data ? size : 0;
    while (size && !data[size - 1])
        size--;
    return ztrace__text_of(size ? data : "", size);
}

/* Keeps a byte more than any name may have, so that whoever takes it notes the cut. */
typedef char ztrace__name_copy[ZTRACE__MAX_ENTRY_TEXT + 2];

ZTRACE__FN ZTRACE__NOINLINE const char *ztrace__terminated(const char *data, size_t size,
                                                           ztrace__name_copy copy) {
    size = data ? ZTRACE__MIN(size, sizeof(ztrace__name_copy) - 1) : 0;
    copy[size] = 0;
    memcpy(copy, size ? data : "", size);
    return copy;
}

ZTRACE_API ZTRACE__NOINLINE ztrace_site_id ztrace_site_n(const char *name, size_t name_size,
                                                         const char *function, size_t function_size,
                                                         const char *file, size_t file_size,
                                                         uint32_t line, const char *category,
                                                         size_t category_size, uint64_t options) {
    ztrace__entry site;
    ztrace__new_entry(&site, ZTRACE__SITE_ENTRY);
    site.numbers[1] = line;
    site.numbers[2] = options;
    site.texts[0] = ztrace__sized(name, name_size);
    site.texts[1] = ztrace__sized(function, function_size);
    site.texts[2] = ztrace__sized(file, file_size);
    site.texts[3] = ztrace__sized(category, category_size);
    return ztrace__define_site(&site);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__record_sized(const char *data, size_t size, uint64_t code,
                                                      uint64_t first, uint64_t second) {
    uint64_t values[2] = {first, second};
    ztrace__text text = ztrace__sized(data, size);
    ztrace__emit(code | ZTRACE__WITH_TEXT, values, text.data, text.size);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_zone_text_n(const char *text, size_t size) {
    ztrace__record_sized(text, size, ZTRACE__CODE(ZTRACE__ZONE_TEXT, 0, 0), 0, 0);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_zone_name_n(const char *name, size_t size) {
    if (name && size && *name)
        ztrace__record_sized(name, size, ZTRACE__CODE(ZTRACE__ZONE_NAME, 0, 0), 0, 0);
}

ZTRACE__SMALL_API void ztrace_lock_name_n(uint64_t lock, const char *name, size_t size) {
    ztrace__record_sized(name, size, ZTRACE__CODE(ZTRACE__LOCK_NAME, 0, 1), lock, 0);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_track_begin_n(ztrace_track_id track, const char *name,
                                                      size_t size, uint64_t ns) {
    ztrace__record_sized(name, size, ZTRACE__CODE(ZTRACE__TRACK_BEGIN, 0, 2), track, ns);
}

ZTRACE__SMALL_API void ztrace_app_info_n(const char *key, size_t key_size, const char *value,
                                         size_t value_size) {
    ztrace__name_copy copies[2];
    ztrace__define_info(ztrace__terminated(key, key_size, copies[0]),
                        ztrace__terminated(value, value_size, copies[1]));
}

ZTRACE__SMALL_API void ztrace_thread_name_n(const char *name, size_t size) {
    ztrace__name_copy copy;
    ztrace_thread_name(ztrace__terminated(name, size, copy));
}

ZTRACE__SMALL_API ztrace_fiber_id ztrace_fiber_n(const char *name, size_t size) {
    ztrace__name_copy copy;
    return ztrace_fiber(ztrace__terminated(name, size, copy));
}

ZTRACE__SMALL_API ztrace_track_id ztrace_gpu_n(const char *name, size_t size) {
    ztrace__name_copy copy;
    return ztrace__define_track(0, ztrace__terminated(name, size, copy), 1);
}

ZTRACE__SMALL_API ztrace_track_id ztrace_track_in_n(ztrace_track_id group, const char *name,
                                                    size_t size) {
    ztrace__name_copy copy;
    return ztrace__define_track(group, ztrace__terminated(name, size, copy), 0);
}

/* A zone's begin, a message, or an event with two values. With no stack of the script's it gets the
 * machine's, if its site asks for one. `first` and `second` are a message's text and size. */
ZTRACE__HOT void ztrace__record_script(uint64_t code, uint64_t first, uint64_t second,
                                       const ztrace_site_id *stack, size_t depth,
                                       const ztrace__caller *caller) {
    uint64_t values[2] = {first, second}, frames[ZTRACE__DEFAULT_FRAMES + 1];
    if (ztrace__is_off())
        return;
    ztrace__full_event event = ztrace__event_of(code, values);
    uint32_t count = stack ? (uint32_t)ZTRACE__MIN(depth, ZTRACE__COUNT(frames)) : 0;
    for (uint32_t i = 0; i < count; i++)
        frames[i] = ztrace__checked_site(stack[i]);
    frames[ZTRACE__DEFAULT_FRAMES] = ZTRACE__FRAME_CUT;
    event.record.code |= count ? ZTRACE__WITH_STACK : 0;
    event.record.frames = frames;
    event.record.frame_count = count;
    if (ZTRACE__CODE_KIND(code) == ZTRACE__MESSAGE) {
        ztrace__text text = ztrace__sized((const char *)(uintptr_t)first, (size_t)second);
        ztrace__give_text(&event, text.data, text.size);
    }
    if (ZTRACE__CODE_KIND(code) == ZTRACE__ZONE)
        ztrace__begin_event(&event, ZTRACE__BY_CALL, &ztrace__called_scope, caller);
    else
        ztrace__record_event(&event, caller);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define ZTRACE__SCRIPT(declaration, kind, site, count, first, second, stack, depth)         \
    ZTRACE_API ZTRACE__NOINLINE void declaration {                                          \
        ztrace__caller caller = ZTRACE__CALLER();                                           \
        ztrace__record_script(ZTRACE__CODE(kind, ztrace__checked_site(site), count), first, \
                              second, stack, depth, &caller);                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
ZTRACE__SCRIPT(ztrace_message(ztrace_site_id site, const char *text), ZTRACE__MESSAGE, site, 0, (uintptr_t)text, text ? strlen(text) : 0, NULL, 0)
ZTRACE__SCRIPT(ztrace_message_n(ztrace_site_id site, const char *text, size_t size), ZTRACE__MESSAGE, site, 0, (uintptr_t)text, size, NULL, 0)
ZTRACE__SCRIPT(ztrace_script_message(ztrace_site_id site, const char *text, size_t size, const ztrace_site_id *stack, size_t depth), ZTRACE__MESSAGE, site, 0, (uintptr_t)text, size, stack, depth)
ZTRACE__SCRIPT(ztrace_script_begin(ztrace_site_id site, const ztrace_site_id *stack, size_t depth), ZTRACE__ZONE, site, 0, 0, 0, stack, depth)
ZTRACE__SCRIPT(ztrace_script_alloc(ztrace_site_id pool, uint64_t address, uint64_t size, const ztrace_site_id *stack, size_t depth), ZTRACE__ALLOC, pool, 2, address, size, stack, depth)
/* clang-format on */

/* Beside the sampler's own it would count the same time twice, so it then goes to a counter. */
ZTRACE_API ZTRACE__NOINLINE void ztrace_script_sample(uint64_t ns, const ztrace_site_id *stack,
                                                      size_t depth) {
    const ztrace__stream *stream = (const ztrace__stream *)ztrace__this_ring;
    const ztrace__session *session =
        stream && !ztrace__is_muted(&stream->ring) ? stream->session : NULL;
    uint64_t code = ZTRACE__CODE(ZTRACE__SAMPLE, 0, 1);
    if (session && ZTRACE__ACQUIRE(&session->sampler.hz) && !session->sampler.is_refused)
        code = ZTRACE__CODE(ZTRACE__COUNTED, 0, 1) | ztrace_site("script", NULL, NULL, 0);
    ztrace__record_script(code, ns, 0, stack, depth, NULL);
}

/* Returns how many zones stay open. Claiming the stream first forgets those that a pause cut off.
 */
ZTRACE__COLD uint32_t ztrace__keep_zones(uint32_t most) {
    ztrace__stream *stream =
        ztrace__is_off()
            ? NULL
            : ztrace__claim_slowly(ztrace__stack_pointer() + ZTRACE__CALL_MARGIN, ZTRACE__TO_END);
    uint32_t depth;
    if (!stream)
        return 0;
    while ((depth = ztrace__depth(stream)) > most)
        ztrace__close_zone(stream, 0);
    ztrace__unclaim(stream, 1);
    return depth;
}

ZTRACE_API ZTRACE__NOINLINE uint32_t ztrace_depth(void) {
    return ztrace__keep_zones(UINT32_MAX);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_unwind_to(uint32_t depth) {
    ztrace__keep_zones(depth);
}

/* A stack is named by the code that was there when it was first stored, so all are stored anew.
 * With no trace yet there is no clock, and counting keeps the names in order. */
ZTRACE__SMALL_API void ztrace_code(ztrace_site_id site, uint64_t address, uint64_t size) {
    static uint64_t ticks;
    ztrace__guard guard;
    ztrace__entry code;
    ztrace__new_entry(&code, ZTRACE__CODE_ENTRY);
    code.numbers[0] = address;
    code.numbers[1] = size;
    code.numbers[2] = site;
    if (!ztrace__enter_life(&guard, 0))
        return;
    ztrace__session *session = ztrace__process->session;
    code.numbers[3] = ticks = session ? ztrace__read_clock(session).ticks : ticks + 1;
    if (session)
        ZTRACE__STORE(&session->generation, ZTRACE__ADD(&ztrace__process->last_epoch, 1U) + 1);
    ztrace__leave_life(&guard);
    ztrace__define(&code);
}

/* Entries are compared without their first number, so two more tell a part from all others. */
ZTRACE__SMALL_API void ztrace_source(const char *file, size_t file_size, const char *data,
                                     size_t size) {
    ztrace__text text = ztrace__sized(data, size);
    ztrace__entry part;
    ztrace__new_entry(&part, ZTRACE__SOURCE_ENTRY);
    part.numbers[1] = ztrace__hash(0, text.data, text.size);
    part.texts[0] = ztrace__sized(file, file_size);
    for (size_t at = 0; at < text.size; at += ZTRACE__MAX_ENTRY_TEXT) {
        part.numbers[0] = part.numbers[2] = at;
        part.texts[1] = ztrace__text_of(
            text.data + at, ZTRACE__MIN(text.size - at, (size_t)ZTRACE__MAX_ENTRY_TEXT));
        ztrace__define_once(&part);
    }
}

#endif
