/* Random traces under random filters: every kind of scan, and a cut, must agree with a plain model
 * that keeps everything in arrays. */
#include "support/load.h"
#include "support/script.h"
#include "support/test.h"
#include "tool/base/alloc.h"
#include "tool/base/buffer.h"
#include "tool/write/pack.h"

enum {
    THREADS = 2,
    NAMES = 4,
    EVENTS = 160 /* on each thread */
};

struct model_zone {
    int64_t start, end;
    uint32_t track, depth, flags, values;
    int parent;
    char name;
    bool marked; /* has the value k=1 */
};

struct model {
    ARRAY(struct model_zone) zones;
    ARRAY(struct model_instant {
        int64_t time;
        int zone;
    })
    instants;
    int64_t end;
    struct filter filter;
    struct time_range ranges[2];
};

static void add_event(struct model *model, struct buffer *script, uint32_t track, int64_t time,
                      int *open, uint64_t *seed) {
    array_reserve(&model->zones, model->zones.count + 1);
    struct model_zone *top = *open < 0 ? NULL : &model->zones.items[*open];
    uint64_t dice = next_random(seed) % 100, rare = *seed % 4 == 0;
    char name = (char)('a' + next_random(seed) % NAMES);
    buffer_printf(script, "t%u %lld ", track, (long long)(time - SCRIPT_START));
    if (!top || dice < (top->depth < 4 ? 48U : 36U)) {
        array_push(&model->zones, (struct model_zone){time, 0, track, top ? top->depth + 1 : 0,
                                                      ZONE_UNFINISHED, 0, *open, name, false});
        *open = (int)model->zones.count - 1;
        buffer_printf(script, "zone %c;", name);
    } else if (dice < 88) {
        top->end = time;
        top->flags = dice == 87 && rare ? ZONE_SKIPPED : 0;
        buffer_text(script, top->flags ? "end_skipped;" : "end;");
        *open = top->parent;
    } else if (dice < 90) {
        top->values++;
        top->marked |= dice == 88;
        buffer_printf(script, "value k %d;", dice == 88);
    } else if (dice == 90 && rare) {
        buffer_printf(script, "name - =%c;", top->name = name);
    } else {
        array_push(&model->instants, (struct model_instant){time, *open});
        buffer_text(script, "instant a;");
    }
}

static void make_trace(struct model *model, uint64_t *seed) {
    struct buffer script = {0};
    uint64_t chunk_events = 2 + next_random(seed) % 20;
    for (uint32_t track = 0; track < THREADS; track++) {
        int64_t time = SCRIPT_START;
        for (int i = 0, open = -1; i < EVENTS; i++) {
            add_event(model, &script, track, time += (int64_t)(next_random(seed) % 4), &open, seed);
            if (next_random(seed) % chunk_events == 0)
                buffer_printf(&script, "t%u chunk;", track);
        }
        model->end = ZTRACE__MAX(model->end, time);
    }
    for (size_t i = 0; i < model->zones.count; i++)
        if (model->zones.items[i].flags == ZONE_UNFINISHED)
            model->zones.items[i].end = model->end;
    write_script("t.ztrace", buffer_string(&script));
    buffer_free(&script);
}

static void make_filter(struct model *model, uint64_t *seed) {
    static const char *const names[] = {"A", "c"};
    static const struct condition condition = {"k", "1"};
    int64_t time = SCRIPT_START;
    for (size_t i = 0; i < 2; i++) {
        model->ranges[i].from = time += 1 + (int64_t)(next_random(seed) % 150);
        model->ranges[i].to = time += 1 + (int64_t)(next_random(seed) % 40);
    }
    model->filter = (struct filter){.ranges = model->ranges,
                                    .range_count = (size_t)next_random(seed) % 3,
                                    .names = names,
                                    .name_count = next_random(seed) % 4 ? 0 : 2,
                                    .conditions = &condition,
                                    .condition_count = next_random(seed) % 4 == 0,
                                    .longer_than = next_random(seed) % 4 ? 0 : 5};
}

static int64_t time_in_ranges(const struct model *model, int64_t start, int64_t end) {
    int64_t sum = model->filter.range_count ? 0 : end - start;
    for (size_t i = 0; i < model->filter.range_count; i++)
        sum += ZTRACE__MAX(
            ZTRACE__MIN(end, model->ranges[i].to) - ZTRACE__MAX(start, model->ranges[i].from), 0);
    return sum;
}

static bool meets_condition(const struct model *model, int index) {
    while (index >= 0 && !model->zones.items[index].marked)
        index = model->zones.items[index].parent;
    return index >= 0 || !model->filter.condition_count;
}

static bool passes(const struct model *model, int index) {
    const struct model_zone *zone = &model->zones.items[index];
    return time_in_ranges(model, zone->start, ZTRACE__MAX(zone->end, zone->start + 1)) &&
           (!model->filter.name_count || zone->name == 'a' || zone->name == 'c') &&
           (!model->filter.longer_than || zone->end - zone->start > model->filter.longer_than) &&
           meets_condition(model, index);
}

static bool is_recursive(const struct model *model, const struct model_zone *zone) {
    for (int outer = zone->parent; outer >= 0; outer = model->zones.items[outer].parent)
        if (model->zones.items[outer].name == zone->name && !model->zones.items[outer].flags &&
            meets_condition(model, outer))
            return true;
    return false;
}

static int64_t self_time(const struct model *model, int index) {
    const struct model_zone *zones = model->zones.items;
    int64_t self = time_in_ranges(model, zones[index].start, zones[index].end);
    for (size_t i = (size_t)index; i < model->zones.count && zones[i].start <= zones[index].end;
         i++)
        self -= zones[i].parent == index ? time_in_ranges(model, zones[i].start, zones[i].end) : 0;
    return self;
}

/* A sum of hashes, as zones of no length may come in either order. */
static uint64_t hash_zone(uint32_t track, int64_t start, int64_t end, char name, uint32_t flags) {
    uint64_t seed = (uint64_t)start * 1000003 + (uint64_t)end * 1009 + (uint64_t)name * 8 + flags;
    seed = seed * THREADS + track;
    return next_random(&seed);
}

struct totals {
    uint64_t zones, details, values, instants;
};

static uint64_t hash_details(uint64_t zone, uint32_t depth, int64_t self, bool recursive) {
    uint64_t seed = zone + depth * 100003ULL + (uint64_t)self * 2 + recursive;
    return next_random(&seed);
}

static struct totals expected_totals(const struct model *model) {
    struct totals totals = {0};
    for (int i = 0; i < (int)model->zones.count; i++) {
        const struct model_zone *zone = &model->zones.items[i];
        uint64_t hash = hash_zone(zone->track, zone->start, zone->end, zone->name, zone->flags);
        if (!passes(model, i))
            continue;
        totals.zones += hash;
        totals.details +=
            hash_details(hash, zone->depth, self_time(model, i), is_recursive(model, zone));
        totals.values += zone->values;
    }
    for (size_t i = 0; i < model->instants.count; i++) {
        struct model_instant instant = model->instants.items[i];
        totals.instants += time_in_ranges(model, instant.time, instant.time + 1) &&
                           meets_condition(model, instant.zone);
    }
    return totals;
}

static struct totals loaded_totals(const struct recording *got) {
    struct totals totals = {.instants = count_events(got, ZTRACE__INSTANT, NULL)};
    for (const struct seen_zone *zone = got->zones; zone < got->zones + got->zone_count; zone++) {
        uint64_t hash = hash_zone((uint32_t)zone->track_name[1] - '0', zone->start, zone->end,
                                  *zone->name, zone->flags & ZONE_INCOMPLETE);
        totals.zones += hash;
        totals.details += hash_details(hash, zone->depth, zone->self, zone->flags & ZONE_RECURSIVE);
        totals.values += zone->annotation_count;
    }
    for (size_t i = 1; i < got->event_count; i++)
        CHECK(got->events[i - 1].time <= got->events[i].time);
    return totals;
}

static void check_one(uint64_t *seed) {
    struct model model = {0};
    make_trace(&model, seed);
    make_filter(&model, seed);
    struct recording got = load_filtered("t.ztrace", &model.filter);
    struct totals expected = expected_totals(&model), seen = loaded_totals(&got);
    CHECK(memcmp(&expected, &seen, sizeof seen) == 0);

    /* A cut is made from scan_steps, so this checks that too. */
    FILE *file = fopen("cut.ztrace", "wb");
    const char *problem =
        pack_trace(got.trace, &(struct pack_options){model.filter, .without_symbols = true}, file);
    CHECK(fclose(file) == 0 && (!problem || !expected.zones));
    struct recording cut = load("cut.ztrace");
    seen = loaded_totals(&cut);
    seen.details = expected.details;
    CHECK(memcmp(&expected, &seen, sizeof seen) == 0);
    CHECK(remove("t.ztrace") == 0 && remove("cut.ztrace") == 0);
    unload(&cut);
    unload(&got);
    array_free(&model.zones);
    array_free(&model.instants);
}

TEST(read_scans_and_cuts_agree_with_a_model) {
    const char *rounds = getenv("ROUNDS");
    uint64_t seed = 1;
    for (long round = rounds ? strtol(rounds, NULL, 10) : 400; round > 0; round--)
        check_one(&seed);
}
