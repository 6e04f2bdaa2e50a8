#include "tool/export/sorter.h"

#include "format/compiler.h"

#include <string.h>

enum {
    RUN_RECORDS = 1 << 16,
    READ_AHEAD = 1 << 17, /* records, shared by the runs */
    LEAST_READ_AHEAD = 32,
    MOST_READ_AHEAD = 2048,
    FEW_RECORDS = 16
};

static bool comes_before(const struct sorted *a, const struct sorted *b) {
    if (a->key != b->key)
        return a->key < b->key;
    return a->time != b->time ? a->time < b->time : a->value < b->value;
}

static void sort_few(struct sorted *records, size_t count) {
    for (size_t i = 1; i < count; i++) {
        struct sorted record = records[i];
        size_t place = i;
        for (; place && comes_before(&record, &records[place - 1]); place--)
            records[place] = records[place - 1];
        records[place] = record;
    }
}

/* Moves only where the halves overlap, as records tend to come nearly in order. */
static void merge_halves(struct sorted *records, size_t half, size_t count, struct sorted *spare) {
    size_t first = half, left = 0, right = half;
    while (first && comes_before(&records[half], &records[first - 1]))
        first--;
    memcpy(spare, records + first, (half - first) * sizeof *spare);
    for (struct sorted *out = records + first; left < half - first; out++)
        *out = right < count && comes_before(&records[right], &spare[left]) ? records[right++]
                                                                            : spare[left++];
}

static void sort_records(struct sorted *records, size_t count, struct sorted *spare) {
    if (count <= FEW_RECORDS) {
        sort_few(records, count);
        return;
    }
    sort_records(records, count / 2, spare);
    sort_records(records + count / 2, count - count / 2, spare);
    merge_halves(records, count / 2, count, spare);
}

static void finish_run(struct sorter *sorter) {
    size_t size = sorter->loose.count * sizeof(struct sorted);
    if (!size)
        return;
    array_reserve(&sorter->spare, sorter->loose.count / 2);
    sort_records(sorter->loose.items, sorter->loose.count, sorter->spare.items);
    uint64_t at = spill_add(&sorter->spill, sorter->loose.items, size);
    array_push(&sorter->runs, (struct sorted_run){.at = at, .end = at + size});
    sorter->loose.count = 0;
}

void sorter_add(struct sorter *sorter, struct sorted record) {
    array_push(&sorter->loose, record);
    if (sorter->loose.count == RUN_RECORDS)
        finish_run(sorter);
}

static void read_block(const struct sorter *sorter, struct sorted_run *run) {
    size_t count = ZTRACE__MAX(READ_AHEAD / sorter->runs.count, (size_t)LEAST_READ_AHEAD);
    size_t size = ZTRACE__MIN(count, (size_t)MOST_READ_AHEAD) * sizeof(struct sorted);
    size = (size_t)ZTRACE__MIN(size, run->end - run->at);
    spill_read(&sorter->spill, run->at, size, &run->block);
    run->at += size;
    run->next = (const void *)run->block.data;
}

static void sift_down(struct sorter *sorter, size_t index) {
    struct sorted_run *runs = sorter->runs.items;
    for (size_t child; (child = 2 * index + 1) < sorter->runs.count; index = child) {
        child +=
            child + 1 < sorter->runs.count && comes_before(runs[child + 1].next, runs[child].next);
        if (!comes_before(runs[child].next, runs[index].next))
            return;
        struct sorted_run parent = runs[index];
        runs[index] = runs[child];
        runs[child] = parent;
    }
}

static void start_reading(struct sorter *sorter) {
    sorter->is_read = true;
    finish_run(sorter);
    array_free(&sorter->loose);
    array_free(&sorter->spare);
    for (size_t i = sorter->runs.count; i--;) {
        read_block(sorter, &sorter->runs.items[i]);
        sift_down(sorter, i);
    }
}

static void refill_first_run(struct sorter *sorter) {
    struct sorted_run *run = sorter->runs.items;
    if (run->at < run->end) {
        read_block(sorter, run);
        return;
    }
    buffer_free(&run->block);
    *run = sorter->runs.items[--sorter->runs.count];
}

bool sorter_next(struct sorter *sorter, struct sorted *record) {
    if (!sorter->is_read)
        start_reading(sorter);
    if (!sorter->runs.count)
        return false;
    struct sorted_run *run = sorter->runs.items;
    *record = *run->next++;
    if ((const char *)run->next == run->block.data + run->block.size)
        refill_first_run(sorter);
    sift_down(sorter, 0);
    return true;
}

void sorter_free(struct sorter *sorter) {
    for (size_t i = 0; i < sorter->runs.count; i++)
        buffer_free(&sorter->runs.items[i].block);
    array_free(&sorter->runs);
    array_free(&sorter->loose);
    array_free(&sorter->spare);
    spill_free(&sorter->spill);
}
