#include "tool/read/arrange.h"

#include "tool/base/heap.h"
#include "tool/read/lanes.h"
#include "tool/read/notes.h"

enum {
    LOOSE_LIMIT = 1 << 16,
    CALIBRATION_SPAN_NS = 10000000 /* a shorter one says more about noise than about drift */
};

/* A track's zones whose times are on one clock. */
struct pile {
    ARRAY(struct placed_zone) loose;
    placed_block_list blocks;
    struct clock gpu_clock;
    struct placed_zone first; /* the first to be called */
};

static struct pile *pile_of(struct arranger *arranger, uint32_t track, bool on_gpu_clock) {
    uint64_t *pile = map_at(&arranger->piles, pair_key(track, on_gpu_clock));
    *pile = *pile ? *pile : (uintptr_t)allocate(1, sizeof(struct pile));
    return (struct pile *)(uintptr_t)*pile;
}

static int compare_starts(const void *left, const void *right) {
    return COMPARE(((const struct placed_zone *)left)->start,
                   ((const struct placed_zone *)right)->start);
}

/* Zones come as they end, and so most are near their place. */
static void sort_by_start(struct placed_zone *zones, size_t count) {
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        struct placed_zone zone = zones[i];
        size_t at = i;
        for (; at && zones[at - 1].start > zone.start; at--)
            zones[at] = zones[at - 1];
        zones[at] = zone;
        if ((moves += i - at) > 32 * count) {
            sort(zones, count, sizeof *zones, compare_starts);
            return;
        }
    }
}

static void pack_pile(struct arranger *arranger, struct pile *pile) {
    sort_by_start(pile->loose.items, pile->loose.count);
    for (size_t i = 0; i < pile->loose.count; i++)
        block_add(&arranger->packer, &pile->loose.items[i]);
    block_finish(&arranger->packer, &arranger->spill, &pile->blocks);
    arranger->loose -= pile->loose.count;
    array_free(&pile->loose);
}

static void pack_piles(struct arranger *arranger) {
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&arranger->piles, &position));)
        pack_pile(arranger, (struct pile *)(uintptr_t)entry->value);
}

void arranger_add(struct arranger *arranger, uint32_t track, const struct placed_zone *zone) {
    struct pile *pile = pile_of(arranger, track, zone->flags & PLACED_ON_GPU_CLOCK);
    if (!pile->first.order || zone->order < pile->first.order)
        pile->first = *zone;
    array_push(&pile->loose, *zone);
    if (++arranger->loose > LOOSE_LIMIT + 8 * arranger->piles.count)
        pack_piles(arranger);
    else if (pile->loose.count == PLACED_BLOCK_ZONES)
        pack_pile(arranger, pile);
}

void arranger_calibrate(struct arranger *arranger, uint32_t track, uint64_t gpu_ns, uint64_t time) {
    clock_add_pair(&pile_of(arranger, track, true)->gpu_clock, gpu_ns,
                   time - (uint64_t)arranger->run->clock.shift);
}

/* Without a calibration, the first zone is taken to have run as it was submitted. */
static void fit_gpu_clock(struct arranger *arranger, uint32_t track, struct pile *pile) {
    struct clock *clock = &pile->gpu_clock;
    clock->shift = arranger->run->clock.shift;
    if (!clock->pairs.count) {
        add_passing_note(arranger->trace, "%s: the clock of \"%s\" was never calibrated",
                         arranger->run->process.path, trace_track(arranger->trace, track)->name);
        arranger_calibrate(arranger, track, (uint64_t)pile->first.start,
                           (uint64_t)pile->first.called_at);
    }
    if (clock->pairs.count &&
        array_last(&clock->pairs)->ns - clock->pairs.items->ns < CALIBRATION_SPAN_NS)
        clock->pairs.count = 1;
    clock_fit(clock, false);
}

struct open_block {
    struct block_reader reader;
    struct placed_zone next;
};

struct track_merge {
    struct arranger *arranger;
    const struct clock *gpu_clock;
    min_heap waiting, open;         /* blocks, each at its next start; the values are pointers */
    ARRAY(struct placed_zone) ties; /* zones of one start */
    struct lanes lanes;
};

static bool read_zone(struct track_merge *merge, struct open_block *block) {
    struct placed_zone *zone = &block->next;
    if (!block_next(&block->reader, zone))
        return false;
    if (zone->flags & PLACED_ON_GPU_CLOCK) {
        zone->start = clock_time(merge->gpu_clock, (uint64_t)zone->start);
        zone->end = clock_time(merge->gpu_clock, (uint64_t)zone->end);
    }
    if ((zone->flags & (ZONE_UNFINISHED | PLACED_HAS_END)) == ZONE_UNFINISHED)
        zone->end = ZTRACE__MAX(zone->start, last_seen(merge->arranger->run));
    merge->arranger->backwards += zone->end < zone->start;
    zone->end = ZTRACE__MAX(zone->start, zone->end);
    zone->flags &= ZONE_UNFINISHED;
    return true;
}

/* Opens the blocks whose time has come. Returns the one with the earliest zone, or NULL. */
static struct open_block *first_block(struct track_merge *merge) {
    while (merge->waiting.count &&
           (!merge->open.count || merge->waiting.items->key <= merge->open.items->key)) {
        struct open_block *block = allocate(1, sizeof *block);
        block_open(&block->reader, &merge->arranger->spill,
                   (const struct placed_block *)(uintptr_t)heap_pop(&merge->waiting).value);
        read_zone(merge, block);
        heap_push(&merge->open, block->next.start, (uintptr_t)block);
    }
    return merge->open.count ? (struct open_block *)(uintptr_t)merge->open.items->value : NULL;
}

static void advance(struct track_merge *merge, struct open_block *first) {
    if (read_zone(merge, first)) {
        heap_replace_least(&merge->open, first->next.start, (uintptr_t)first);
        return;
    }
    heap_pop(&merge->open);
    buffer_free(&first->reader.bytes);
    free(first);
}

static int compare_ties(const void *left, const void *right) {
    const struct placed_zone *a = left, *b = right;
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->order, b->order);
}

static void keep_ties(struct track_merge *merge, struct track_record *record) {
    struct arranger *arranger = merge->arranger;
    array_sort(&merge->ties, compare_ties);
    for (size_t i = 0; i < merge->ties.count; i++) {
        struct placed_zone *zone = &merge->ties.items[i];
        zone->order = 0;
        lanes_place(&merge->lanes, zone);
        block_add(&arranger->packer, zone);
        if (arranger->packer.count == PLACED_BLOCK_ZONES)
            block_finish(&arranger->packer, &arranger->trace->placed, &record->placed);
    }
    record->placed_count += merge->ties.count;
    merge->ties.count = 0;
}

static void add_blocks(struct track_merge *merge, uint32_t track, bool on_gpu_clock) {
    struct pile *pile = pile_of(merge->arranger, track, on_gpu_clock);
    if (on_gpu_clock && pile->blocks.count) {
        fit_gpu_clock(merge->arranger, track, pile);
        merge->gpu_clock = &pile->gpu_clock;
    }
    for (size_t i = 0; i < pile->blocks.count; i++) {
        const struct placed_block *block = &pile->blocks.items[i];
        heap_push(&merge->waiting,
                  on_gpu_clock ? clock_time(&pile->gpu_clock, (uint64_t)block->start)
                               : block->start,
                  (uintptr_t)block);
    }
}

static void measure_track(struct arranger *arranger, struct track_record *record) {
    struct process *process = &arranger->run->process;
    struct track *track = &record->track;
    track->start = track->end = record->placed.items->start;
    for (size_t i = 0; i < record->placed.count; i++)
        track->end = ZTRACE__MAX(track->end, record->placed.items[i].reach);
    process->start = ZTRACE__MIN(process->start, track->start);
    process->end = ZTRACE__MAX(process->end, track->end);
    process->zones += record->placed_count;
    arranger->trace->kinds |= KIND_BIT(ZTRACE__ZONE);
}

static void arrange_track(struct arranger *arranger, uint32_t track) {
    struct track_record *record = track_record(arranger->trace, track);
    struct track_merge merge = {arranger, .lanes.are_spans = record->track.kind == TRACK_SPANS};
    record->placed_count = record->placed.count = 0;
    add_blocks(&merge, track, false);
    add_blocks(&merge, track, true);
    for (struct open_block *block; (block = first_block(&merge)); advance(&merge, block)) {
        if (merge.ties.count && merge.ties.items->start != block->next.start)
            keep_ties(&merge, record);
        array_push(&merge.ties, block->next);
    }
    keep_ties(&merge, record);
    block_finish(&arranger->packer, &arranger->trace->placed, &record->placed);
    record->track.overlapping = merge.lanes.are_spans || merge.lanes.overlapping;
    if (record->placed.count)
        measure_track(arranger, record);
    array_free(&merge.waiting);
    array_free(&merge.open);
    array_free(&merge.ties);
    lanes_free(&merge.lanes);
}

void arranger_finish(struct arranger *arranger) {
    const struct run *run = arranger->run;
    size_t position = 0;
    pack_piles(arranger);
    for (size_t i = 0; i < run->custom_tracks.count; i++)
        arrange_track(arranger, run->custom_tracks.items[i].track);
    if (run->span_track != TRACE_NONE)
        arrange_track(arranger, run->span_track);
    for (const struct map_entry *entry; (entry = map_next(&arranger->piles, &position));) {
        struct pile *pile = (struct pile *)(uintptr_t)entry->value;
        array_free(&pile->blocks);
        clock_free(&pile->gpu_clock);
        free(pile);
    }
    map_free(&arranger->piles);
    buffer_free(&arranger->packer.bytes);
    spill_free(&arranger->spill);
}
