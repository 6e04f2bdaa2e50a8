/* Counts of durations, from which percentiles come within 1%. There are 64 buckets to each power
 * of two, and only those in use take memory. All zero is empty. */
#ifndef TOOL_ANALYSE_HISTOGRAM_H
#define TOOL_ANALYSE_HISTOGRAM_H

#include "format/compiler.h"
#include "tool/base/alloc.h"
#include "tool/base/units.h"

enum {
    HISTOGRAM_PRECISION = 6,
    HISTOGRAM_ONE = 1 << 12 /* a slot is its count times this, plus its bucket */
};

struct histogram {
    uint64_t *slots; /* a hash table by bucket; NULL while the values are equal, or only two */
    uint32_t mask, used;
    uint64_t count;
    int64_t sum, min, max; /* exact */
};

struct percentiles {
    int64_t p50, p90, p99, p999;
};

/* So many values lay from low to high, both included. */
struct bin {
    int64_t low, high;
    uint64_t count;
};

typedef ARRAY(struct bin) bin_list;

/* From 1, so that a free slot fits no bucket. */
static inline uint32_t histogram_bucket(int64_t value) {
    uint64_t bits = (uint64_t)value;
    int shift = 63 - __builtin_clzll(bits | 1 << HISTOGRAM_PRECISION) - HISTOGRAM_PRECISION;
    return (uint32_t)(shift << HISTOGRAM_PRECISION) + (uint32_t)(bits >> shift) + 1;
}

void histogram_add_slowly(struct histogram *histogram, int64_t value);

/* The value is not negative. Only a bucket that is new or away from its own slot takes a call. */
static inline void histogram_add(struct histogram *histogram, int64_t value) {
    uint32_t bucket = histogram_bucket(value);
    uint64_t *slots = histogram->slots;
    if (ZTRACE__UNLIKELY(!slots || slots[bucket & histogram->mask] % HISTOGRAM_ONE != bucket ||
                         value < histogram->min || value > histogram->max)) {
        histogram_add_slowly(histogram, value);
        return;
    }
    slots[bucket & histogram->mask] += HISTOGRAM_ONE;
    histogram->count++;
    histogram->sum = add_clamped(histogram->sum, value);
}

/* Always inlined: gcc takes a function that only prefetches for one that does nothing. */
ZTRACE__INLINE void histogram_prefetch(const struct histogram *histogram, int64_t value) {
    if (histogram->slots)
        __builtin_prefetch(&histogram->slots[histogram_bucket(value) & histogram->mask], 1);
}

void histogram_add_all(struct histogram *into, const struct histogram *from);

/* The same, but quicker, and it leaves `from` empty. */
void histogram_merge(struct histogram *into, struct histogram *from);
void histogram_free(struct histogram *histogram);

static inline int64_t histogram_mean(const struct histogram *histogram) {
    return histogram->count ? histogram->sum / (int64_t)histogram->count : 0;
}

/* The smallest value that so large a fraction of the values do not exceed; 0 if there are none. */
int64_t histogram_percentile(const struct histogram *histogram, double fraction);
struct percentiles histogram_percentiles(const struct histogram *histogram);

struct spread {
    int64_t p50, p99;
    double mean_error, median_error; /* standard errors */
};

/* It must not be empty. */
struct spread histogram_spread(const struct histogram *histogram);

/* The buckets in use, in order. */
bin_list histogram_bins(const struct histogram *histogram);

/* At most `limit` bins from min to max, even on a logarithmic scale, empty ones too: for charts. */
bin_list histogram_chart(const struct histogram *histogram, size_t limit);

#endif
