/* Zones of custom, GPU and span tracks, packed into blocks of a spill at about a dozen bytes each.
 */
#ifndef TOOL_READ_PLACED_BLOCKS_H
#define TOOL_READ_PLACED_BLOCKS_H

#include "format/bytes.h"
#include "tool/base/alloc.h"
#include "tool/read/spill.h"

enum {
    PLACED_BLOCK_ZONES = 2048,
    PLACED_FIELDS = 11
};

/* Beside zone_flags. All but the first are gone once the zones are arranged. */
enum {
    PLACED_INSIDE = 8, /* the zone in the lane before its own */
    PLACED_NO_START = 16,
    PLACED_ON_GPU_CLOCK = 32,
    PLACED_HAS_END = 64 /* though it is unfinished */
};

struct placed_zone {
    int64_t start, end;
    int64_t called_at;
    uint64_t id;
    uint64_t order; /* among the calls */
    uint32_t site, stack, lane;
    uint32_t caller, caller_site;
    uint16_t flags;
};

/* Its zones are in order of start. */
struct placed_block {
    uint64_t at;
    size_t size;
    int64_t start, reach; /* the first start and the latest end */
};

typedef ARRAY(struct placed_block) placed_block_list;

/* Each of these two is all zero at first. */
struct block_packer {
    struct buffer bytes;
    size_t count;
    int64_t start, reach;
    uint64_t fields[PLACED_FIELDS];
};

struct block_reader {
    struct buffer bytes;
    ztrace__in in;
    uint64_t fields[PLACED_FIELDS];
};

void block_add(struct block_packer *packer, const struct placed_zone *zone);

/* Lists the block unless it is empty, and leaves the packer ready for another. */
void block_finish(struct block_packer *packer, struct spill *spill, placed_block_list *blocks);

void block_open(struct block_reader *reader, const struct spill *spill,
                const struct placed_block *block);

/* False after the last. */
bool block_next(struct block_reader *reader, struct placed_zone *zone);

#endif
