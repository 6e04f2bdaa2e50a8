/* Windows: loaded modules, and stacks from their tables. A frame's offset is from its module's
 * first byte, as the loader overwrites the address that it was linked for. */
#ifndef ZTRACE__OS_WINDOWS_IMAGE_H
#define ZTRACE__OS_WINDOWS_IMAGE_H

#include "record/image.h"
#include "record/unwind_caller.h"

enum {
    ZTRACE__PDB_IDENTITY_SIZE = 20, /* the GUID and the age */
    ZTRACE__TRACER_FRAMES = 16      /* between the user's call and the unwinder, at most */
};

typedef struct ztrace__image {
    ztrace__range range, build_id;
    uintptr_t bias;
    int permanent;
    uint32_t stamp[3]; /* the build id where there is no PDB's: link time, size, checksum */
} ztrace__image;

/* The headers of a module that holds running code are there to be read. */
ZTRACE__FN int ztrace__os_peek(void *to, uintptr_t from, size_t size) {
    if (size)
        memcpy(to, (const void *)from, size);
    return 1;
}

ZTRACE__FN uintptr_t ztrace__image_base(uintptr_t address) {
    void *base = NULL;
    RtlPcToFileHeader((void *)address, &base);
    return (uintptr_t)base;
}

ZTRACE__FN const IMAGE_NT_HEADERS64 *ztrace__image_headers(uintptr_t base) {
    return (const IMAGE_NT_HEADERS64 *)(base +
                                        (uintptr_t)((const IMAGE_DOS_HEADER *)base)->e_lfanew);
}

ZTRACE__FN void ztrace__read_stamp(uintptr_t base, uint32_t stamp[3]) {
    const IMAGE_NT_HEADERS64 *headers = ztrace__image_headers(base);
    stamp[0] = headers->FileHeader.TimeDateStamp;
    stamp[1] = headers->OptionalHeader.SizeOfImage;
    stamp[2] = headers->OptionalHeader.CheckSum;
}

ZTRACE__FN void ztrace__find_pdb_identity(ztrace__image *image) {
    const IMAGE_OPTIONAL_HEADER64 *header = &ztrace__image_headers(image->bias)->OptionalHeader;
    if (header->NumberOfRvaAndSizes <= IMAGE_DIRECTORY_ENTRY_DEBUG)
        return;
    IMAGE_DATA_DIRECTORY directory = header->DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
    const IMAGE_DEBUG_DIRECTORY *entries =
        (const IMAGE_DEBUG_DIRECTORY *)(image->bias + directory.VirtualAddress);
    for (size_t i = 0; directory.VirtualAddress && i < directory.Size / sizeof *entries; i++) {
        uintptr_t record = image->bias + entries[i].AddressOfRawData;
        if (entries[i].Type == IMAGE_DEBUG_TYPE_CODEVIEW && entries[i].AddressOfRawData &&
            memcmp((const void *)record, "RSDS", 4) == 0) {
            image->build_id.start = record + 4;
            image->build_id.end = record + 4 + ZTRACE__PDB_IDENTITY_SIZE;
            return;
        }
    }
}

ZTRACE__FN int ztrace__stays_loaded(uintptr_t base) {
    return base == (uintptr_t)GetModuleHandleW(NULL) ||
           base == (uintptr_t)GetModuleHandleW(L"ntdll") ||
           base == (uintptr_t)GetModuleHandleW(L"kernel32") ||
           base == ztrace__image_base((uintptr_t)&ztrace__windows);
}

ZTRACE__FN int ztrace__os_find_image(uintptr_t address, ztrace__image *image) {
    memset(image, 0, sizeof *image);
    if (!(image->bias = ztrace__image_base(address)))
        return 0;
    ztrace__read_stamp(image->bias, image->stamp);
    image->range.start = image->bias;
    image->range.end = image->bias + image->stamp[1];
    image->permanent = ztrace__stays_loaded(image->bias);
    return 1;
}

ZTRACE__FN int ztrace__os_image_is_at(const ztrace__image *image, uintptr_t address, int careful) {
    uint32_t stamp[3];
    (void)careful;
    if (ztrace__image_base(address) != image->bias)
        return 0;
    ztrace__read_stamp(image->bias, stamp);
    return memcmp(stamp, image->stamp, sizeof stamp) == 0;
}

/* `image` is in its last place, so the build id may point into it. */
ZTRACE__FN void ztrace__os_image_file(ztrace__image *image, ztrace__image_file *file) {
    DWORD saved = GetLastError();
    image->build_id.start = (uintptr_t)image->stamp;
    image->build_id.end = image->build_id.start + sizeof image->stamp;
    ztrace__find_pdb_identity(image);
    ztrace__module_path((HMODULE)image->bias, file->path);
    ztrace__stamp_file(file);
    SetLastError(saved);
}

typedef struct ztrace__os_frame {
    CONTEXT context;
    UNWIND_HISTORY_TABLE history;
    uintptr_t pc;
    int may_be_leaf; /* a function that calls none needs no entry in the tables */
} ztrace__os_frame;

ZTRACE__FN int ztrace__os_next_frame(ztrace__os_frame *frame) {
    CONTEXT *context = &frame->context;
    const NT_TIB *thread = ztrace__thread_block();
    ztrace__range stack = {(uintptr_t)thread->StackLimit, (uintptr_t)thread->StackBase - 7};
    DWORD64 base, establisher, sp = context->Rsp;
    void *handler_data;
    PRUNTIME_FUNCTION function = RtlLookupFunctionEntry(context->Rip, &base, &frame->history);
    if (!ztrace__range_has(stack, sp) || !(function || frame->may_be_leaf))
        return 0;
    if (function) {
        RtlVirtualUnwind(0, base, context->Rip, function, context, &handler_data, &establisher,
                         NULL);
    } else {
        context->Rip = *(const DWORD64 *)sp;
        context->Rsp += 8;
    }
    frame->may_be_leaf = 0;
    frame->pc = context->Rip;
    return frame->pc && context->Rsp > sp;
}

ZTRACE__FN void ztrace__begin_frames(ztrace__os_frame *frame, int may_be_leaf) {
    memset(&frame->history, 0, sizeof frame->history);
    frame->pc = frame->context.Rip;
    frame->may_be_leaf = may_be_leaf;
}

ZTRACE__FN void ztrace__os_frame_of_context(ztrace__os_frame *frame, const void *context) {
    memcpy(&frame->context, context, sizeof frame->context);
    ztrace__begin_frames(frame, 1);
}

ZTRACE__INLINE int ztrace__os_frame_of_caller(ztrace__os_frame *frame,
                                              const ztrace__caller *caller) {
    RtlCaptureContext(&frame->context);
    ztrace__begin_frames(frame, 0);
    for (unsigned i = 0; i < ZTRACE__TRACER_FRAMES && ztrace__os_next_frame(frame); i++)
        if (frame->pc == caller->pc)
            return 1;
    return 0;
}

#endif
