/* macOS: loaded images, from the list that dyld keeps for debuggers, which takes no lock; and
 * stacks, from the frame pointers that Apple's ABIs ask for. A frame's offset is from its image's
 * header, as the system's libraries are linked too high for format/frame.h. */
#ifndef ZTRACE__OS_MACOS_IMAGE_H
#define ZTRACE__OS_MACOS_IMAGE_H

#include "record/image.h"
#include "record/unwind_caller.h"

#define ZTRACE__MACH_MAGIC 0xfeedfacfU
#define ZTRACE__IN_SHARED_CACHE 0x80000000U
#define ZTRACE__ADDRESS_BITS ((1ULL << 47) - 1) /* above them a pointer may be signed */
#define ZTRACE__CALLS_HANDLERS(image) (image).calls_handlers

enum {
    ZTRACE__TASK_DYLD_INFO = 17,
    ZTRACE__MACH_PROGRAM = 2,
    ZTRACE__MACH_SEGMENT = 0x19,
    ZTRACE__MACH_UUID = 0x1b,
    ZTRACE__MACHINE_CONTEXT = 6, /* words into a ucontext_t; those below are into that */
#ifdef __x86_64__
    ZTRACE__CONTEXT_FP = 8,
    ZTRACE__CONTEXT_PC = 18
#else
    ZTRACE__CONTEXT_FP = 31,
    ZTRACE__CONTEXT_PC = 34
#endif
};

typedef struct ztrace__loaded {
    uintptr_t header, path, time; /* struct dyld_image_info */
} ztrace__loaded;

typedef struct ztrace__loaded_list {
    uint32_t version, count; /* the start of struct dyld_all_image_infos */
    uintptr_t items, unused[2], dyld;
} ztrace__loaded_list;

typedef struct ztrace__mach_header {
    uint32_t magic, cpu[2], type, command_count, commands_size, flags, reserved;
} ztrace__mach_header;

typedef struct ztrace__mach_command {
    uint32_t type, size;
    char name[16]; /* of a segment; or the UUID */
    uint64_t address, length;
} ztrace__mach_command;

typedef struct ztrace__image {
    ztrace__range range, build_id;
    uintptr_t bias, path;
    int permanent, calls_handlers;
    char uuid[16];
} ztrace__image;

ZTRACE__LIBC unsigned ztrace__libc_task __asm__("_mach_task_self_");
ZTRACE__LIBC int ztrace__libc_task_info(unsigned, unsigned, void *,
                                        unsigned *) __asm__("_task_info");
ZTRACE__LIBC int ztrace__libc_read_memory(unsigned, uintptr_t, size_t, uintptr_t,
                                          size_t *) __asm__("_vm_read_overwrite");
ZTRACE__LIBC void *ztrace__libc_stack_top(pthread_t) __asm__("_pthread_get_stackaddr_np");
ZTRACE__LIBC size_t ztrace__libc_stack_size(pthread_t) __asm__("_pthread_get_stacksize_np");

/* Through the kernel, which refuses rather than faults. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_peek(void *to, uintptr_t from, size_t size) {
    size_t copied = size;
    return ztrace__libc_read_memory(ztrace__libc_task, from, size, (uintptr_t)to, &copied) == 0;
}

/* Code follows its image's header, so it is in the nearest below. dyld is not in its own list, and
 * has none for a moment while it changes it. */
ZTRACE__FN ztrace__loaded ztrace__nearest_loaded(uintptr_t address) {
    uintptr_t where[3] = {0};
    unsigned words = 5;
    ztrace__loaded_list list;
    ztrace__loaded best = {0, 0, 0}, batch[32];
    ztrace__libc_task_info(ztrace__libc_task, ZTRACE__TASK_DYLD_INFO, where, &words);
    if (!ztrace__os_peek(&list, where[0], sizeof list))
        return best;
    best.header = list.dyld <= address ? list.dyld : 0;
    best.path = (uintptr_t) "/usr/lib/dyld";
    for (size_t first = 0; first < list.count; first += ZTRACE__COUNT(batch)) {
        size_t count = ZTRACE__MIN(list.count - first, ZTRACE__COUNT(batch));
        if (!ztrace__os_peek(batch, list.items + first * sizeof best, count * sizeof best))
            break;
        while (count--)
            if (batch[count].header <= address && batch[count].header > best.header)
                best = batch[count];
    }
    return best;
}

ZTRACE__FN void ztrace__read_commands(ztrace__image *image, const ztrace__mach_header *header) {
    ztrace__mach_command command;
    uintptr_t at = image->bias + sizeof *header;
    for (uint32_t i = 0; i < header->command_count && ztrace__os_peek(&command, at, sizeof command);
         i++) {
        if (command.type == ZTRACE__MACH_SEGMENT && strcmp(command.name, "__TEXT") == 0)
            image->range.end = image->bias + command.length;
        if (command.type == ZTRACE__MACH_UUID) {
            image->build_id.start = at + offsetof(ztrace__mach_command, name);
            image->build_id.end = image->build_id.start + sizeof image->uuid;
            memcpy(image->uuid, command.name, sizeof image->uuid);
        }
        at += command.size;
    }
}

ZTRACE__FN int ztrace__os_find_image(uintptr_t address, ztrace__image *image) {
    ztrace__loaded loaded = ztrace__nearest_loaded(address);
    ztrace__mach_header header;
    memset(image, 0, sizeof *image);
    if (!ztrace__os_peek(&header, loaded.header, sizeof header) ||
        header.magic != ZTRACE__MACH_MAGIC)
        return 0;
    image->bias = image->range.start = image->range.end = loaded.header;
    image->path = loaded.path;
    ztrace__read_commands(image, &header);
    image->permanent = header.type == ZTRACE__MACH_PROGRAM ||
                       (header.flags & ZTRACE__IN_SHARED_CACHE) ||
                       ztrace__range_has(image->range, (uintptr_t)ztrace__os_find_image);
    return ztrace__range_has(image->range, address);
}

/* One without a UUID is taken to be. */
ZTRACE__FN int ztrace__os_image_is_at(const ztrace__image *image, uintptr_t address, int careful) {
    char uuid[sizeof image->uuid];
    (void)address, (void)careful;
    return !image->build_id.start || (ztrace__os_peek(uuid, image->build_id.start, sizeof uuid) &&
                                      memcmp(uuid, image->uuid, sizeof uuid) == 0);
}

/* The path stays for as long as the image, which holds running code. */
ZTRACE__FN void ztrace__os_image_file(ztrace__image *image, ztrace__image_file *file) {
    ztrace__out out = ztrace__out_to(file->path, sizeof file->path - 1);
    ztrace__put_string(&out, (const char *)image->path);
    image->calls_handlers = strstr(file->path, "/libsystem_platform.") != NULL; /* has _sigtramp */
    ztrace__stamp_file(file);
}

typedef struct ztrace__os_frame {
    uintptr_t pc, fp;
    ztrace__range stack; /* the thread's own, where a frame can be read without asking */
} ztrace__os_frame;

ZTRACE__FN void ztrace__begin_frames(ztrace__os_frame *frame, uintptr_t pc, uintptr_t fp) {
    uintptr_t top = (uintptr_t)ztrace__libc_stack_top(pthread_self()), sp = ztrace__stack_pointer();
    frame->pc = pc & ZTRACE__ADDRESS_BITS;
    frame->fp = fp;
    frame->stack.end = top - 2 * sizeof fp;
    frame->stack.start = top - sp < ztrace__libc_stack_size(pthread_self()) ? sp : frame->stack.end;
}

/* A frame pointer leads to the caller's and the return address. A loop ends at the walk's limit. */
__attribute__((no_sanitize_address)) ZTRACE__FN int ztrace__os_next_frame(ztrace__os_frame *frame) {
    uintptr_t copy[2] = {0, 0};
    const ztrace__any_word *link =
        ztrace__range_has(frame->stack, frame->fp) ? (const uintptr_t *)frame->fp : copy;
    if (frame->fp % sizeof *link ||
        (frame->fp && link == copy && !ztrace__os_peek(copy, frame->fp, sizeof copy)))
        return 0;
    frame->fp = link[0];
    frame->pc = link[1] & ZTRACE__ADDRESS_BITS;
    return frame->pc != 0;
}

ZTRACE__FN void ztrace__os_frame_of_context(ztrace__os_frame *frame, const void *context) {
    const ztrace__any_word *registers =
        (const uintptr_t *)((const ztrace__any_word *)context)[ZTRACE__MACHINE_CONTEXT];
    ztrace__begin_frames(frame, registers[ZTRACE__CONTEXT_PC], registers[ZTRACE__CONTEXT_FP]);
}

ZTRACE__FN int ztrace__os_frame_of_caller(ztrace__os_frame *frame, const ztrace__caller *caller) {
    ztrace__begin_frames(frame, caller->pc, caller->fp);
    return 1;
}

#endif
