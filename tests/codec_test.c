/* The codec alone: random streams go through the encoder and the decoder unchanged. */
#include "format/decode.h"
#include "format/encode.h"
#include "support/test.h"

enum {
    BLOCKS = 40
};

static ztrace__encoder encoder;
static ztrace__decoder decoder;
static ztrace__decoded decoded;
static uint64_t blocks[BLOCKS][ZTRACE__BLOCK_WORDS];
static size_t used[BLOCKS];

static uint64_t random_value(uint64_t *seed, unsigned style, uint64_t index) {
    uint64_t bits = next_random(seed);
    switch (style % 7) {
    case 0:
        return bits >> next_random(seed) % 64;
    case 1:
        return index * 48;
    case 2:
        return 0x7f0000000000U + bits % 40 * 4096;
    case 3:
        return bits % 16 ? 26 * (bits >> 8 & 1) : bits % 5000;
    case 4:
        return index % 11 + (bits % 50 == 0);
    case 5:
        return 1ULL << ZTRACE__LOW_BIT(bits | 1U << 30); /* makes the deepest Huffman tree */
    default:
        return UINT64_MAX;
    }
}

TEST(codec_packs_noise_of_every_width) {
    uint64_t seed = 1, values[1000], back[1000];
    for (unsigned width = 16; width <= 64; width++) {
        for (size_t i = 0; i < 1000; i++)
            values[i] = i ? next_random(&seed) >> (64 - width) : UINT64_MAX;
        ztrace__out out = ztrace__out_to(encoder.chunk, sizeof encoder.chunk);
        ztrace__put_numbers(&out, values, 1000);
        CHECK_EQ(encoder.chunk[0], ZTRACE__AS_PACKED);
        size_t size = (size_t)(out.at - encoder.chunk);
        ztrace__in cut = ztrace__in_from(encoder.chunk, size - 1),
                   in = ztrace__in_from(encoder.chunk, size);
        ztrace__get_numbers(&cut, back, 1000);
        ztrace__get_numbers(&in, back, 1000);
        CHECK(cut.failed && !in.failed && in.at == in.end);
        CHECK(memcmp(values, back, sizeof values) == 0);
    }
}

TEST(codec_columns_round_trip) {
    static uint64_t values[ZTRACE__COLUMN_LIMIT], spoiled[ZTRACE__COLUMN_LIMIT];
    uint64_t seed = 1;
    for (unsigned round = 0; round < 280; round++) {
        size_t count =
            round < 14 ? ZTRACE__COLUMN_LIMIT : (size_t)next_random(&seed) % (2U << round % 12);
        for (size_t i = 0; i < count; i++)
            spoiled[i] = values[i] = random_value(&seed, round, i);
        ztrace__out out = ztrace__out_to(encoder.chunk, sizeof encoder.chunk);
        if (round / 7 % 2)
            ztrace__put_time_column(&out, &encoder.scratch, spoiled, count);
        else
            ztrace__put_value_column(&out, &encoder.scratch, spoiled, count, round % 2);
        ztrace__in in = ztrace__in_from(encoder.chunk, (size_t)(out.at - encoder.chunk));
        ztrace__get_column(&in, &decoder.lists, decoder.columns, count);
        CHECK(!out.failed && !in.failed && in.at == in.end);
        CHECK(memcmp(values, decoder.columns, count * sizeof *values) == 0);
    }
}

static uint64_t *put_random_payload(uint64_t *at, uint64_t code, uint64_t *seed, unsigned style) {
    for (unsigned i = 0; i < ZTRACE__CODE_VALUES(code); i++, at++)
        *at = random_value(seed, style + i, (uint64_t)(at - blocks[0]));
    if (code & ZTRACE__WITH_TEXT) {
        uint64_t size = *at++ = next_random(seed) % 200;
        for (unsigned i = 0; i < ZTRACE__TEXT_WORDS(size); i++)
            *at++ = random_value(seed, style, i);
    }
    if (code & ZTRACE__WITH_STACK) {
        uint64_t count = *at++ = next_random(seed) % 30;
        for (; count; count--)
            *at++ = count > 2 ? count << 40 | count : random_value(seed, style, count);
    }
    return at;
}

static void fill_blocks(uint64_t seed, unsigned style) {
    uint64_t base = 1ULL << 50, depth = 0;
    for (size_t block = 0; block < BLOCKS; block++, base += ZTRACE__TIME_WINDOW) {
        uint64_t *at = blocks[block], ticks = 0;
        *at++ = ZTRACE__CODE(ZTRACE__TIME, 0, 2);
        *at++ = base;
        *at++ = base / 3;
        while (at < blocks[block] + ZTRACE__BLOCK_WORDS - 128) {
            uint64_t bits = next_random(&seed),
                     code = bits % 2 && depth ? 0 : 1 + (bits >> 8) % (1U << style * 3 % 22);
            if (code && (bits >> 40) % 8 < style % 9)
                code = ZTRACE__CODE(bits >> 44 & 1 ? ZTRACE__ZONE : 9 + (bits >> 48) % 30, code,
                                    (bits >> 56) % 4) |
                       (bits & (ZTRACE__WITH_TEXT | ZTRACE__WITH_STACK));
            depth += code ? ZTRACE__CODE_KIND(code) == ZTRACE__ZONE : UINT64_MAX;
            ticks += random_value(&seed, style, 1) % 100000;
            *at++ = ticks << ZTRACE__TIME_SHIFT | code;
            at = put_random_payload(at, code, &seed, style);
        }
        used[block] = (size_t)(at - blocks[block]);
    }
}

struct reading {
    size_t block, word;
    uint64_t base;
    uint64_t stacks[ZTRACE__COLUMN_LIMIT]; /* their hashes */
};

static uint64_t next_record(struct reading *reading, ztrace__record *record) {
    if (reading->word == used[reading->block]) {
        reading->block++;
        reading->word = 0;
    }
    const uint64_t *words = blocks[reading->block],
                   *at = words + (reading->word ? reading->word : 3);
    reading->word = (size_t)(ztrace__get_record(at, words + used[reading->block], record) - words);
    return words[1] + (*at >> ZTRACE__TIME_SHIFT);
}

static void read_head(ztrace__in head, struct reading *reading, ztrace__entry *summary) {
    for (ztrace__entry entry; ztrace__get_entry(&head, &entry);) {
        uint64_t frames[ZTRACE__MAX_FRAMES];
        ztrace__in in = ztrace__in_from(entry.texts[0].data, entry.texts[0].size);
        for (size_t i = 0, count = 0; entry.tag == ZTRACE__STACKS_ENTRY && i < entry.numbers[2];
             i++) {
            count = ztrace__get_stack(&in, frames, count);
            reading->stacks[entry.numbers[1] + i] = ztrace__hash(0, frames, count * 8);
        }
        if (entry.tag == ZTRACE__EVENTS_ENTRY)
            *summary = entry;
    }
    CHECK(!head.failed);
}

static void check_chunk(struct reading *reading) {
    ztrace__chunk_frame frame;
    ztrace__entry summary = {0};
    const uint8_t *head = encoder.chunk + ZTRACE__CHUNK_FRAME_SIZE;
    CHECK(ztrace__get_chunk_frame(encoder.chunk, &frame) &&
          frame.head_sum == ztrace__head_sum(&frame, head));
    read_head(ztrace__in_from(head, frame.head_size), reading, &summary);
    CHECK(ztrace__decode(&decoder, head + frame.head_size, frame.body_size,
                         summary.numbers[ZTRACE__EVENTS_COUNT], 0, &decoded));
    uint64_t ticks = summary.numbers[ZTRACE__EVENTS_START], zones = 0;
    const uint64_t *value = decoded.values, *text = decoded.texts, *stack = decoded.stacks;
    for (size_t i = 0; i < decoded.count; i++) {
        ztrace__record record;
        uint64_t code = decoded.codes[i];
        code = code < ZTRACE__SITE_LIMIT ? code : decoded.shapes[code - ZTRACE__SITE_LIMIT].code;
        ticks += decoded.steps[i];
        zones += code && ZTRACE__CODE_KIND(code) == ZTRACE__ZONE;
        CHECK(ticks == next_record(reading, &record) && code == record.code);
        CHECK(memcmp(value, record.values, ZTRACE__CODE_VALUES(code) * 8) == 0);
        value += ZTRACE__CODE_VALUES(code);
        if (code & ZTRACE__WITH_TEXT) {
            ztrace__text got = decoded.distinct[*text++];
            CHECK(got.size == record.text.size &&
                  memcmp(got.data, record.text.data, got.size) == 0);
        }
        if (code & ZTRACE__WITH_STACK)
            CHECK(reading->stacks[*stack++] ==
                  ztrace__hash(0, record.frames, record.frame_count * 8));
    }
    CHECK_EQ(summary.numbers[ZTRACE__EVENTS_ZONES], zones);
}

TEST(codec_streams_round_trip_however_they_are_split) {
    static struct reading reading;
    static ztrace__progress progress;
    for (unsigned style = 0; style < 18; style++) {
        ztrace__block_header stream = {.stream = 1};
        uint64_t seed = style, position = 0;
        fill_blocks(seed, style);
        memset(&progress, 0, sizeof progress);
        reading.block = reading.word = 0;
        ztrace__reset_dictionary(&encoder.dictionary, 1);
        for (size_t block = 0; block < BLOCKS;) {
            ztrace__begin_chunk(&encoder, &progress);
            size_t whole = next_random(&seed) % ZTRACE__CHUNK_BLOCKS;
            for (; whole && block < BLOCKS; whole--, position += used[block++])
                ztrace__add_block(&encoder, blocks[block], used[block], position);
            if (block < BLOCKS) {
                ztrace__record record;
                const uint64_t *words = blocks[block],
                               *part = ztrace__get_record(words + 3, words + used[block], &record);
                ztrace__add_block(&encoder, words, (size_t)(part - words), position);
            }
            ztrace__end_chunk(&encoder, 7, &stream);
            check_chunk(&reading);
        }
        CHECK(reading.block == BLOCKS - 1 && reading.word == used[BLOCKS - 1]);
    }
}
