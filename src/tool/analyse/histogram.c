#include "tool/analyse/histogram.h"

#include <math.h>

static uint64_t *slot_of(const struct histogram *histogram, uint32_t bucket) {
    uint32_t index = bucket & histogram->mask;
    while (histogram->slots[index] && histogram->slots[index] % HISTOGRAM_ONE != bucket)
        index = (index + 1) & histogram->mask;
    return &histogram->slots[index];
}

static void grow(struct histogram *histogram) {
    struct histogram old = *histogram;
    histogram->mask = old.slots ? old.mask * 2 + 1 : 3;
    histogram->slots = allocate(histogram->mask + 1, sizeof *histogram->slots);
    for (uint32_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i])
            *slot_of(histogram, old.slots[i] % HISTOGRAM_ONE) = old.slots[i];
    free(old.slots);
}

/* A commoner bucket takes over its own slot, where the quick path finds it. The one that gives way
 * moves further along the same run of used slots, so probing still finds it. */
static void count_in(struct histogram *histogram, uint32_t bucket, uint64_t count) {
    if (!histogram->slots || histogram->used > histogram->mask / 4 * 3 + 1)
        grow(histogram);
    uint64_t *slot = slot_of(histogram, bucket), *own = &histogram->slots[bucket & histogram->mask];
    histogram->used += !*slot;
    uint64_t updated = (*slot | bucket) + count * HISTOGRAM_ONE;
    *slot = ZTRACE__MIN(updated, slot == own ? updated : *own);
    *own = ZTRACE__MAX(updated, *own);
}

/* The values of one that has no slots. */
static void count_ends(struct histogram *into, const struct histogram *from) {
    if (from->count)
        count_in(into, histogram_bucket(from->min), 1);
    if (from->count > 1)
        count_in(into, histogram_bucket(from->max), from->count - 1);
}

static bool needs_slots(const struct histogram *a, const struct histogram *b) {
    return a->slots || b->slots ||
           (a->count && a->count + b->count > 2 &&
            ZTRACE__MIN(a->min, b->min) != ZTRACE__MAX(a->max, b->max));
}

void histogram_add_all(struct histogram *into, const struct histogram *from) {
    if (!from->count)
        return;
    if (!into->slots && needs_slots(into, from))
        count_ends(into, into);
    if (!from->slots && needs_slots(into, from))
        count_ends(into, from);
    for (uint32_t i = 0; from->slots && i <= from->mask; i++)
        if (from->slots[i])
            count_in(into, from->slots[i] % HISTOGRAM_ONE, from->slots[i] / HISTOGRAM_ONE);
    into->min = into->count ? ZTRACE__MIN(into->min, from->min) : from->min;
    into->max = ZTRACE__MAX(into->max, from->max);
    into->sum = add_clamped(into->sum, from->sum);
    into->count += from->count;
}

void histogram_add_slowly(struct histogram *histogram, int64_t value) {
    histogram_add_all(histogram,
                      &(struct histogram){.count = 1, .sum = value, .min = value, .max = value});
}

void histogram_merge(struct histogram *into, struct histogram *from) {
    if (into->count) {
        histogram_add_all(into, from);
    } else {
        *into = *from;
        from->slots = NULL;
    }
    histogram_free(from);
}

void histogram_free(struct histogram *histogram) {
    free(histogram->slots);
    *histogram = (struct histogram){0};
}

static struct bin bin_of(const struct histogram *histogram, uint64_t slot) {
    uint32_t index = (uint32_t)(slot % HISTOGRAM_ONE) - 1;
    uint32_t shift = ZTRACE__MAX(index >> HISTOGRAM_PRECISION, 1) - 1;
    int64_t low = (int64_t)(index - (shift << HISTOGRAM_PRECISION)) << shift;
    int64_t high = low + (((int64_t)1 << shift) - 1);
    return (struct bin){ZTRACE__MAX(low, histogram->min), ZTRACE__MIN(high, histogram->max),
                        slot / HISTOGRAM_ONE};
}

/* The bins in use, in order; on the stack, as a table may have a million histograms. */
struct bins {
    size_t count;
    uint16_t slots[HISTOGRAM_ONE];
};

/* A bit for each bucket sorts them. */
static void list_slots(const struct histogram *histogram, struct bins *bins) {
    uint64_t used[HISTOGRAM_ONE / 64] = {0};
    for (uint32_t i = 0; i <= histogram->mask; i++) {
        uint64_t bucket = histogram->slots[i] % HISTOGRAM_ONE;
        used[bucket / 64] |= (uint64_t)(bucket != 0) << bucket % 64;
    }
    for (uint32_t word = 0; word < ZTRACE__COUNT(used); word++)
        for (uint64_t bits = used[word]; bits; bits &= bits - 1)
            bins->slots[bins->count++] =
                (uint16_t)(slot_of(histogram, word * 64 + (uint32_t)__builtin_ctzll(bits)) -
                           histogram->slots);
}

static void list_bins(const struct histogram *histogram, struct bins *bins) {
    bins->count = 0;
    if (histogram->slots)
        list_slots(histogram, bins);
    else if (histogram->count)
        bins->count = histogram_bucket(histogram->min) == histogram_bucket(histogram->max) ? 1 : 2;
}

static struct bin bin_at(const struct histogram *histogram, const struct bins *bins, size_t index) {
    if (histogram->slots)
        return bin_of(histogram, histogram->slots[bins->slots[index]]);
    if (bins->count == 1)
        return (struct bin){histogram->min, histogram->max, histogram->count};
    int64_t value = index ? histogram->max : histogram->min;
    return (struct bin){value, value, 1};
}

bin_list histogram_bins(const struct histogram *histogram) {
    struct bins bins;
    bin_list list = {0};
    list_bins(histogram, &bins);
    for (size_t i = 0; i < bins.count; i++)
        array_push(&list, bin_at(histogram, &bins, i));
    return list;
}

static int64_t middle_of(struct bin bin) {
    return bin.low + (bin.high - bin.low) / 2;
}

static int64_t percentile(const struct histogram *histogram, const struct bins *bins,
                          double fraction) {
    /* 0.99 * 100 must not round up to the 100th. */
    double rank = ceil(fraction * (double)histogram->count * (1 - 1e-14)), seen = 0;
    if (rank <= 1)
        return histogram->min;
    for (size_t i = 0; i < bins->count && rank < (double)histogram->count; i++) {
        struct bin bin = bin_at(histogram, bins, i);
        seen += (double)bin.count;
        if (seen >= rank)
            return middle_of(bin);
    }
    return histogram->max;
}

int64_t histogram_percentile(const struct histogram *histogram, double fraction) {
    struct bins bins;
    list_bins(histogram, &bins);
    return percentile(histogram, &bins, fraction);
}

struct percentiles histogram_percentiles(const struct histogram *histogram) {
    struct bins bins;
    list_bins(histogram, &bins);
    return (struct percentiles){
        percentile(histogram, &bins, 0.5), percentile(histogram, &bins, 0.9),
        percentile(histogram, &bins, 0.99), percentile(histogram, &bins, 0.999)};
}

static double deviation(const struct histogram *histogram, const struct bins *bins) {
    double squares = 0, mean = (double)histogram->sum / (double)histogram->count;
    for (size_t i = 0; i < bins->count; i++) {
        struct bin bin = bin_at(histogram, bins, i);
        double distance = (double)middle_of(bin) - mean;
        squares += distance * distance * (double)bin.count;
    }
    return histogram->count > 1 ? sqrt(squares / (double)(histogram->count - 1)) : 0;
}

struct spread histogram_spread(const struct histogram *histogram) {
    struct bins bins;
    double reach = 1 / sqrt((double)histogram->count);
    list_bins(histogram, &bins);
    /* The ranks within sqrt(count) of the middle span four standard errors of the median. */
    int64_t band =
        percentile(histogram, &bins, 0.5 + reach) - percentile(histogram, &bins, 0.5 - reach);
    return (struct spread){percentile(histogram, &bins, 0.5), percentile(histogram, &bins, 0.99),
                           deviation(histogram, &bins) * reach, (double)band / 4};
}

/* Edges fall on those of buckets, so every count is exact. */
static bin_list empty_chart(const struct histogram *histogram, size_t limit) {
    bin_list chart = {0};
    double first = (double)ZTRACE__MAX(histogram->min, 1), ratio = (double)histogram->max / first;
    int64_t low = histogram->min;
    for (size_t i = 1; i < limit; i++) {
        double edge = first * pow(ratio, (double)i / (double)limit);
        if (edge >= (double)histogram->max)
            break;
        int64_t high = bin_of(histogram, histogram_bucket((int64_t)edge)).high;
        if (high >= low && high < histogram->max) {
            array_push(&chart, (struct bin){low, high, 0});
            low = high + 1;
        }
    }
    array_push(&chart, (struct bin){low, histogram->max, 0});
    return chart;
}

bin_list histogram_chart(const struct histogram *histogram, size_t limit) {
    bin_list bins = histogram_bins(histogram);
    if (!bins.count)
        return bins;
    bin_list chart = empty_chart(histogram, limit);
    for (size_t i = 0, bar = 0; i < bins.count; i++) {
        while (bar + 1 < chart.count && bins.items[i].low > chart.items[bar].high)
            bar++;
        chart.items[bar].count += bins.items[i].count;
    }
    array_free(&bins);
    return chart;
}
