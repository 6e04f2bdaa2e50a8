/* A zone is two bytes with a bit for each field that differs from the zone before, and then those
 * differences. */
#include "tool/read/placed_blocks.h"

enum {
    LONGEST_ZONE = 2 + 10 * PLACED_FIELDS
};

void block_add(struct block_packer *packer, const struct placed_zone *zone) {
    uint64_t start = (uint64_t)zone->start;
    const uint64_t fields[PLACED_FIELDS] = {start,
                                            (uint64_t)zone->end - start,
                                            start - (uint64_t)zone->called_at,
                                            zone->id,
                                            zone->order,
                                            zone->site,
                                            zone->stack,
                                            zone->lane,
                                            zone->caller,
                                            zone->caller_site,
                                            zone->flags};
    uint8_t *bytes = (uint8_t *)buffer_reserve(&packer->bytes, LONGEST_ZONE);
    ztrace__out out = ztrace__out_to(bytes + 2, LONGEST_ZONE - 2);
    unsigned changed = 0;
    for (unsigned i = 0; i < PLACED_FIELDS; i++)
        changed |= (unsigned)(fields[i] != packer->fields[i]) << i;
    bytes[0] = (uint8_t)changed;
    bytes[1] = (uint8_t)(changed >> 8);
    for (; changed; changed &= changed - 1) {
        unsigned i = ZTRACE__LOW_BIT(changed);
        ztrace__put_number(&out, ztrace__zigzag(fields[i] - packer->fields[i]));
        packer->fields[i] = fields[i];
    }
    packer->bytes.size += (size_t)(out.at - bytes);
    packer->start = packer->count ? packer->start : zone->start;
    packer->reach = packer->count++ ? ZTRACE__MAX(packer->reach, zone->end) : zone->end;
}

void block_finish(struct block_packer *packer, struct spill *spill, placed_block_list *blocks) {
    struct buffer bytes = packer->bytes;
    if (packer->count)
        array_push(blocks, (struct placed_block){spill_add(spill, bytes.data, bytes.size),
                                                 bytes.size, packer->start, packer->reach});
    bytes.size = 0;
    *packer = (struct block_packer){.bytes = bytes};
}

void block_open(struct block_reader *reader, const struct spill *spill,
                const struct placed_block *block) {
    spill_read(spill, block->at, block->size, &reader->bytes);
    reader->in = ztrace__in_from(reader->bytes.data, reader->bytes.size);
    memset(reader->fields, 0, sizeof reader->fields);
}

bool block_next(struct block_reader *reader, struct placed_zone *zone) {
    uint64_t *fields = reader->fields;
    ztrace__in *in = &reader->in;
    if (in->at == in->end)
        return false;
    uint64_t changed = ztrace__load_short(in->at, 2);
    for (in->at += 2; changed; changed &= changed - 1)
        fields[ZTRACE__LOW_BIT(changed)] += ztrace__unzigzag(ztrace__get_number(in));
    *zone = (struct placed_zone){(int64_t)fields[0],
                                 (int64_t)(fields[0] + fields[1]),
                                 (int64_t)(fields[0] - fields[2]),
                                 fields[3],
                                 fields[4],
                                 (uint32_t)fields[5],
                                 (uint32_t)fields[6],
                                 (uint32_t)fields[7],
                                 (uint32_t)fields[8],
                                 (uint32_t)fields[9],
                                 (uint16_t)fields[10]};
    return true;
}
