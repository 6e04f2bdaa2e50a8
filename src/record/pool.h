/* The pool of blocks, and the live file that they are mapped from. Taking and giving back are
 * lock-free, and last in is first out, so that a few blocks stay hot. The pool only grows. */
#ifndef ZTRACE__POOL_H
#define ZTRACE__POOL_H

#include "record/naming.h"
#include "record/registry.h"

enum {
    ZTRACE__FIRST_EXTENT = 4, /* blocks; a whole number of pages of any size */
    ZTRACE__LARGEST_EXTENT = 64
};

ZTRACE__FN ZTRACE__NOINLINE void ztrace__free_block(ztrace__session *session, uint32_t index) {
    uint64_t head = ZTRACE__LOAD(&session->free_blocks);
    /* NOLINTNEXTLINE(*.NullDereference): every slot in use has a block */
    ZTRACE__RELEASE(&session->slots[index].block->header.stream, 0U);
    do
        ZTRACE__STORE(&session->slots[index].next, (uint32_t)head);
    while (!ZTRACE__REPLACE(&session->free_blocks, &head, ((head >> 32) + 1) << 32 | index));
    ZTRACE__ADD(&session->free_count, 1U);
}

/* For the block that will likely be taken next, as no event looks ahead to its first lines. */
ZTRACE__FN void ztrace__warm_block(const ztrace__session *session, uint32_t index) {
    for (size_t at = 0; index && at < sizeof(ztrace__block_header) + ZTRACE__LOOK_AHEAD; at += 64)
        ztrace__prefetch_to_write((const char *)session->slots[index].block + at);
}

/* Returns 0 if none is free. */
ZTRACE__FN uint32_t ztrace__take_free_block(ztrace__session *session) {
    uint64_t head = ZTRACE__ACQUIRE(&session->free_blocks);
    while ((uint32_t)head) {
        uint32_t *next = &session->slots[(uint32_t)head].next;
        if (ZTRACE__REPLACE(&session->free_blocks, &head,
                            ((head >> 32) + 1) << 32 | ZTRACE__LOAD(next))) {
            ZTRACE__SUBTRACT(&session->free_count, 1U);
            ztrace__warm_block(session, ZTRACE__SWAP(next, 0U));
            break;
        }
    }
    return (uint32_t)head;
}

/* The trace is written under another lock, perhaps just now, so as much again is left for it. */
ZTRACE__SMALL int ztrace__map_live(int descriptor, uint32_t first, uint32_t count, void **memory) {
    size_t size = (size_t)count * ZTRACE__BLOCK_SIZE;
    return descriptor >= 0 && !ztrace__is_below_floor(descriptor, 2 * size) &&
           ztrace__os_map_file(descriptor, (uint64_t)first * ZTRACE__BLOCK_SIZE, size, memory) == 0;
}

/* Falls back on private memory: better to risk a few blocks in a crash than to drop them now. */
ZTRACE__SMALL ztrace__block *ztrace__map_extent(ztrace__session *session, uint32_t count) {
    void *memory = NULL;
    if (session->live.path[0]) {
        if (ztrace__map_live(ztrace__descriptor_of(&session->live), session->mapped_count, count,
                             &memory)) {
            session->mapped_count += count;
            return (ztrace__block *)memory;
        }
        ZTRACE__STORE(&session->has_private_blocks, 1);
        ztrace__intern(
            ZTRACE__NOTE_ENTRY,
            ztrace__string(
                "the live file could not grow, so a sudden end may have lost the last events"));
    }
    return (ztrace__block *)ztrace__os_reserve((size_t)count * ZTRACE__BLOCK_SIZE);
}

ZTRACE__SMALL void ztrace__add_extent(ztrace__session *session, ztrace__block *blocks,
                                      uint32_t count) {
    uint32_t first = session->block_count;
    session->slots[first].extent_size = (uint16_t)count;
    session->block_count += count;
    for (uint32_t i = count; i--;) {
        session->slots[first + i].block = blocks + i;
        /* Takes the page faults here, where they are marked as the tracer's. */
        for (size_t word = 0; first && word < ZTRACE__BLOCK_WORDS; word += 512)
            blocks[i].words[word] = 0;
        if (first + i)
            ztrace__free_block(session, first + i);
    }
}

/* Grows the pool, if it can, until more than `spare` blocks are free. */
ZTRACE__COLD int ztrace__grow_pool(ztrace__session *session, uint32_t spare) {
    int enough;
    ztrace__take_lock(&session->growth);
    while (!(enough = (int32_t)(ZTRACE__LOAD(&session->free_count) - spare) > 0)) {
        uint32_t count = ZTRACE__MIN(session->block_count, (uint32_t)ZTRACE__LARGEST_EXTENT);
        ztrace__block *blocks = session->block_count + count <= ZTRACE__MAX_BLOCKS
                                    ? ztrace__map_extent(session, count)
                                    : NULL;
        if (!blocks)
            break;
        ztrace__add_extent(session, blocks, count);
    }
    ztrace__unlock(&session->growth);
    return enough;
}

/* Leaves the reserve to threads that never wait. Returns 0 if there is no memory. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__take_block(ztrace__session *session) {
    uint32_t reserve = ZTRACE__LOAD(&session->reserve), index = 0;
    for (int can_grow = 1; !index && can_grow; index = ztrace__take_free_block(session))
        if ((int32_t)(ZTRACE__LOAD(&session->free_count) - reserve) <= 0)
            can_grow = ztrace__grow_pool(session, reserve);
    return index;
}

/* Readies a block for its stream. A reader takes no notice of it until `stream` is stored. */
ZTRACE__FN ZTRACE__NOINLINE void
ztrace__label_block(ztrace__block *block, const ztrace__block_header *identity, uint64_t position) {
    ztrace__block_header *header = &block->header;
    header->published = 0;
    header->kind = identity->kind;
    header->tid = identity->tid;
    header->parent = identity->parent;
    header->position = position;
    for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++)
        header->name[i] = ZTRACE__LOAD(&identity->name[i]);
    ZTRACE__RELEASE(&header->stream, identity->stream);
}

/* Maps the first extent through a descriptor of its own, which holds the lock and is then closed:
 * the lock lasts as long as the mapping, and no child inherits it. */
ZTRACE__SMALL void *ztrace__create_live(ztrace__file *live) {
    void *memory = NULL;
    int descriptor = ztrace__open_file(live, ZTRACE__CREATE_PRIVATE);
    if (descriptor < 0)
        return NULL;
    if (ztrace__os_lock_file(descriptor) != 0 ||
        !ztrace__map_live(descriptor, 0, ZTRACE__FIRST_EXTENT, &memory)) {
        ztrace__remove_file(live);
        return NULL;
    }
    if (ZTRACE__MAPPING_HOLDS_LOCK) {
        ztrace__close_file(live);
        ztrace__descriptor_of(live);
    }
    return memory;
}

ZTRACE__SMALL void *ztrace__create_live_in(ztrace__session *session, const char *directory) {
    ztrace__out out = ztrace__out_to(session->live.path, ZTRACE__PATH_SIZE - 1);
    ztrace__put_string(&out, directory);
    ztrace__put_pattern(&out, "/ztrace-%p-");
    ztrace__put_decimal(&out, session->run, 1);
    ztrace__put_string(&out, ZTRACE__LIVE_SUFFIX);
    *out.at = 0;
    return ztrace__create_live(&session->live);
}

ZTRACE__SMALL void *ztrace__place_live(ztrace__session *session) {
    void *memory = NULL;
    if (session->settings.live_dir[0] &&
        !(memory = ztrace__create_live_in(session, session->settings.live_dir)))
        ztrace__report("cannot make the live file in ZTRACE_LIVE_DIR '%s'; using the default",
                       session->settings.live_dir, 0);
    if (!memory && session->trace.status.is_regular &&
        ztrace__os_maps_safely(ztrace__descriptor_of(&session->trace))) {
        ztrace__live_name(session->live.path, session->trace.path);
        memory = ztrace__create_live(&session->live);
    }
    if (!memory)
        memory = ztrace__create_live_in(session, ZTRACE__SHARED_MEMORY_DIRECTORY);
    return memory;
}

ZTRACE__COLD int ztrace__open_pool(ztrace__session *session) {
    void *memory = ztrace__place_live(session);
    session->mapped_count = ZTRACE__FIRST_EXTENT;
    if (!memory) {
        session->live.path[0] = 0;
        session->is_unmapped = 1;
        if (!(memory = ztrace__os_reserve((size_t)ZTRACE__FIRST_EXTENT * ZTRACE__BLOCK_SIZE)))
            return -ENOMEM;
    }
    session->header = (ztrace__live_header *)memory;
    session->header->version = ZTRACE__MAJOR_VERSION;
    session->header->run = session->run;
    memcpy(session->header->magic, ZTRACE__LIVE_MAGIC, sizeof session->header->magic);
    ztrace__add_extent(session, (ztrace__block *)memory, ZTRACE__FIRST_EXTENT);
    return 0;
}

ZTRACE__SMALL void ztrace__each_extent(ztrace__session *session, void (*apply)(void *, size_t)) {
    for (uint32_t i = 0; i < session->block_count; i += session->slots[i].extent_size)
        apply(session->slots[i].block, (size_t)session->slots[i].extent_size * ZTRACE__BLOCK_SIZE);
}

/* Afterwards the blocks are private memory, which a thread in mid-event may still write to. */
ZTRACE__COLD void ztrace__close_pool(ztrace__session *session, int keep_live) {
    ztrace__take_lock(&session->growth);
    ztrace__each_extent(session, ztrace__os_detach_file);
    if (session->live.path[0] && !keep_live)
        ztrace__remove_file(&session->live);
    ztrace__close_file(&session->live);
    session->live.path[0] = 0;
    ztrace__unlock(&session->growth);
}

ZTRACE__COLD void ztrace__release_session(ztrace__session *session) {
    if (session && ZTRACE__SUBTRACT(&session->users, 1U) == 1) {
        ztrace__each_extent(session, ztrace__os_release);
        ztrace__os_release(session, sizeof *session);
    }
}

#endif
