#include "tool/read/clock.h"

#include "format/compiler.h"

/* A pair is off by some tens of nanoseconds; this far apart, that bends a line by millionths. */
#define PAIR_SPACING_NS 10000000

/* The longest line whose ticks a double holds exactly. */
#define LINE_LIMIT (1ULL << 52)

void clock_add_pair(struct clock *clock, uint64_t ticks, uint64_t ns) {
    if (ns && ns < MONOTONIC_LIMIT && ticks < TICKS_LIMIT)
        array_push(&clock->pairs, (struct clock_pair){ticks, ns});
}

static int compare_pairs(const void *left, const void *right) {
    const struct clock_pair *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->ticks, b->ticks);
}

/* Keeps the first and the latest, and between them those that are well apart. */
static void thin_pairs(struct clock *clock) {
    struct clock_pair *pairs = clock->pairs.items;
    size_t kept = 0;
    array_sort(&clock->pairs, compare_pairs);
    for (size_t i = 0; i < clock->pairs.count; i++) {
        if (kept && (pairs[i].ticks <= pairs[kept - 1].ticks || pairs[i].ns == pairs[kept - 1].ns))
            continue;
        if (kept > 1 && (pairs[kept - 1].ns - pairs[kept - 2].ns < PAIR_SPACING_NS))
            kept--;
        pairs[kept++] = pairs[i];
    }
    if (kept > 2 && pairs[kept - 1].ns - pairs[kept - 2].ns < PAIR_SPACING_NS) {
        pairs[kept - 2] = pairs[kept - 1];
        kept--;
    }
    clock->pairs.count = kept;
}

/* Ends the last line here, and begins a level one. */
static void draw_to(struct clock *clock, uint64_t ticks, int64_t ns) {
    ns += clock->shift;
    if (clock->lines.count) {
        struct clock_line *last = array_last(&clock->lines);
        if (ticks <= last->ticks)
            return;
        last->slope = (double)(ns - last->ns) / (double)(ticks - last->ticks);
    }
    array_push(&clock->lines, (struct clock_line){ticks, ns, 0});
}

/* How many ticks a line may go on beyond the pairs. */
static uint64_t reach_of(double slope, uint64_t room) {
    uint64_t reach = slope > 1 ? (uint64_t)((double)LINE_LIMIT / slope) : LINE_LIMIT;
    return ZTRACE__MIN(reach, room);
}

static void draw_to_first_pair(struct clock *clock) {
    struct clock_pair first = clock->pairs.items[0];
    uint64_t before = reach_of(clock->ns_per_tick, first.ticks);
    int64_t earliest = (int64_t)first.ns - whole_product((int64_t)before, clock->ns_per_tick);
    draw_to(clock, 0, earliest);
    draw_to(clock, first.ticks - before, earliest);
}

/* Takes away the lines beyond what is held. Returns the least time of a pair to go on to. */
static int64_t keep_held_lines(struct clock *clock) {
    const struct clock_line *line = clock_line_at(clock, clock->held);
    struct clock_line next = {clock->held, clock_line_time(line, clock->held), 0};
    clock->lines.count = (size_t)(line - clock->lines.items) + (line->ticks < clock->held);
    array_push(&clock->lines, next);
    return next.ns - clock->shift + PAIR_SPACING_NS;
}

static void draw_through_pairs(struct clock *clock) {
    struct clock_pair first = clock->pairs.items[0], last = *array_last(&clock->pairs);
    if (clock->pairs.count > 1)
        clock->ns_per_tick = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);
    int64_t least = clock->lines.count ? keep_held_lines(clock) : 0;
    if (!clock->lines.count)
        draw_to_first_pair(clock);
    for (size_t i = 0; i < clock->pairs.count; i++)
        if ((int64_t)clock->pairs.items[i].ns >= least)
            draw_to(clock, clock->pairs.items[i].ticks, (int64_t)clock->pairs.items[i].ns);
    struct clock_line end = *array_last(&clock->lines);
    uint64_t after = reach_of(clock->ns_per_tick, TICKS_LIMIT - end.ticks);
    draw_to(clock, end.ticks + after,
            end.ns - clock->shift + whole_product((int64_t)after, clock->ns_per_tick));
}

bool clock_fit(struct clock *clock, bool ticks_are_ns) {
    if (!clock->held || ticks_are_ns)
        clock->lines.count = 0;
    clock->ns_per_tick = 1;
    thin_pairs(clock);
    if (ticks_are_ns || !clock->pairs.count)
        for (uint64_t ticks = 0; ticks <= MONOTONIC_LIMIT; ticks += LINE_LIMIT)
            draw_to(clock, ticks, (int64_t)ticks);
    else
        draw_through_pairs(clock);
    draw_to(clock, TICKS_LIMIT + 1, array_last(&clock->lines)->ns - clock->shift);
    return ticks_are_ns || clock->pairs.count > 1;
}

void clock_hold(struct clock *clock, uint64_t ticks) {
    if (clock->pairs.count > 1 && ticks < TICKS_LIMIT &&
        clock_time(clock, ticks) - clock->shift < (int64_t)MONOTONIC_LIMIT)
        clock->held = ticks;
}

void clock_free(struct clock *clock) {
    array_free(&clock->pairs);
    array_free(&clock->lines);
}

const struct clock_line *clock_line_at(const struct clock *clock, uint64_t ticks) {
    size_t low = 0, high = clock->lines.count - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(clock->lines.items[middle].ticks <= ticks ? &low : &high) = middle;
    }
    return &clock->lines.items[low];
}

int64_t clock_time(const struct clock *clock, uint64_t ticks) {
    ticks = ZTRACE__MIN(ticks, TICKS_LIMIT);
    return clock_line_time(clock_line_at(clock, ticks), ticks);
}

int64_t clock_place(const struct clock *clock, uint64_t ns) {
    int64_t limit = (int64_t)MONOTONIC_LIMIT;
    return ZTRACE__MAX(ZTRACE__MIN((int64_t)ns, limit), -limit) + clock->shift;
}
