#include "tool/analyse/lock_tally.h"

enum {
    LOCKS_AT_ONCE = 1024,
    /* A row's key is the numbers that it starts with. */
    SITE_KEY_SIZE = offsetof(struct lock_site, place) + sizeof(struct lock_place),
    BLAME_KEY_SIZE = offsetof(struct lock_blame, waiter) + sizeof(struct lock_place)
};

struct lock_site *tally_site(struct lock_tally *tally, uint32_t lock, struct lock_place place) {
    const uint32_t key[SITE_KEY_SIZE / 4] = {lock, place.site, place.stack, place.zone_site};
    uint32_t index = intern(&tally->site_keys, key, sizeof key);
    if (index == tally->open.sites.count)
        array_push(&tally->open.sites, (struct lock_site){.lock = lock, .place = place});
    return &tally->open.sites.items[index];
}

struct lock_blame *tally_blame(struct lock_tally *tally, const struct lock_blame *parties) {
    uint32_t index = intern(&tally->blame_keys, parties, BLAME_KEY_SIZE);
    if (index == tally->open.blames.count)
        array_push(&tally->open.blames, *parties);
    return &tally->open.blames.items[index];
}

static void figures_add(struct lock_figures *into, const struct lock_figures *from) {
    into->obtained += from->obtained;
    into->contended += from->contended;
    into->failed += from->failed;
    histogram_add_all(&into->wait, &from->wait);
    histogram_add_all(&into->hold, &from->hold);
}

static void figures_free(struct lock_figures *figures) {
    histogram_free(&figures->wait);
    histogram_free(&figures->hold);
}

static int compare_figures(const struct lock_figures *a, const struct lock_figures *b) {
    return a->wait.sum != b->wait.sum ? COMPARE(b->wait.sum, a->wait.sum)
                                      : COMPARE(b->hold.sum, a->hold.sum);
}

/* No two rows of a table are equal, so its top is the same however often it is cut. */
static int compare_keys(const void *first, const void *second, size_t size) {
    const uint32_t *a = first, *b = second;
    for (size_t i = 0; i < size / sizeof *a; i++)
        if (a[i] != b[i])
            return COMPARE(a[i], b[i]);
    return 0;
}

static int compare_totals(const void *first, const void *second) {
    const struct lock_total *a = first, *b = second;
    int order = compare_figures(&a->figures, &b->figures);
    return order ? order : COMPARE(a->lock, b->lock);
}

static int compare_sites(const void *first, const void *second) {
    const struct lock_site *a = first, *b = second;
    int order = compare_figures(&a->figures, &b->figures);
    return order ? order : compare_keys(a, b, SITE_KEY_SIZE);
}

static int compare_blames(const void *first, const void *second) {
    const struct lock_blame *a = first, *b = second;
    return a->time != b->time ? COMPARE(b->time, a->time) : compare_keys(a, b, BLAME_KEY_SIZE);
}

static int by_id(const void *a, const void *b) {
    return COMPARE(((const struct lock *)a)->id, ((const struct lock *)b)->id);
}

static void drop_rows(struct locks *locks, size_t rows) {
    while (locks->totals.count > rows)
        figures_free(&locks->totals.items[--locks->totals.count].figures);
    while (locks->sites.count > rows)
        figures_free(&locks->sites.items[--locks->sites.count].figures);
    locks->blames.count = ZTRACE__MIN(locks->blames.count, rows);
    locks->stuck.count = ZTRACE__MIN(locks->stuck.count, rows);
}

static void keep_top_rows(struct locks *locks, size_t rows) {
    array_sort_first(&locks->totals, rows, compare_totals);
    array_sort_first(&locks->sites, rows, compare_sites);
    array_sort_first(&locks->blames, rows, compare_blames);
    array_sort_first(&locks->stuck, rows, lock_waits_by_start);
    lock_waits_keep_longest(&locks->longest_waits, rows);
    drop_rows(locks, rows);
}

static struct map locks_in_rows(const struct locks *locks) {
    struct map ids = {0};
    for (size_t i = 0; i < locks->totals.count; i++)
        map_at(&ids, locks->totals.items[i].lock);
    for (size_t i = 0; i < locks->sites.count; i++)
        map_at(&ids, locks->sites.items[i].lock);
    for (size_t i = 0; i < locks->blames.count; i++)
        map_at(&ids, locks->blames.items[i].lock);
    for (size_t i = 0; i < locks->longest_waits.count; i++)
        map_at(&ids, locks->longest_waits.items[i].lock);
    for (size_t i = 0; i < locks->stuck.count; i++)
        map_at(&ids, locks->stuck.items[i].lock);
    return ids;
}

static void drop_locks_without_rows(struct locks *locks) {
    struct map wanted = locks_in_rows(locks);
    size_t kept = 0;
    for (size_t i = 0; i < locks->locks.count; i++)
        if (map_find(&wanted, locks->locks.items[i].id))
            locks->locks.items[kept++] = locks->locks.items[i];
        else
            free(locks->locks.items[i].name);
    locks->locks.count = kept;
    map_free(&wanted);
}

/* `ended` gives a lock's index + 1 among the open locks, which is that of its total too. */
static void move_sites(struct lock_tally *tally, const struct map *ended) {
    struct locks *open = &tally->open, *result = &tally->result;
    size_t kept = 0;
    interner_free(&tally->site_keys);
    for (size_t i = 0; i < open->sites.count; i++) {
        struct lock_site *site = &open->sites.items[i];
        size_t number = (size_t)map_get(ended, site->lock);
        if (!number) {
            intern(&tally->site_keys, site, SITE_KEY_SIZE);
            open->sites.items[kept++] = *site;
        } else if (open->locks.items[number - 1].selected) {
            figures_add(&open->totals.items[number - 1].figures, &site->figures);
            if (site->figures.contended)
                array_push(&result->longest_waits, site->longest_wait);
            array_push(&result->sites, *site);
            result->site_count++;
        } else {
            figures_free(&site->figures);
        }
    }
    open->sites.count = kept;
}

static void move_blames(struct lock_tally *tally, const struct map *ended) {
    struct locks *open = &tally->open;
    size_t kept = 0;
    interner_free(&tally->blame_keys);
    for (size_t i = 0; i < open->blames.count; i++) {
        const struct lock_blame *blame = &open->blames.items[i];
        size_t number = (size_t)map_get(ended, blame->lock);
        if (!number) {
            intern(&tally->blame_keys, blame, BLAME_KEY_SIZE);
            open->blames.items[kept++] = *blame;
        } else if (open->locks.items[number - 1].selected) {
            array_push(&tally->result.blames, *blame);
            tally->result.blame_count++;
        }
    }
    open->blames.count = kept;
}

/* A wait is found to be stuck only as its lock ends. */
static void move_stuck(struct lock_tally *tally, const struct map *ended) {
    struct locks *open = &tally->open;
    for (size_t i = 0; i < open->stuck.count; i++)
        if (open->locks.items[map_get(ended, open->stuck.items[i].lock) - 1].selected) {
            array_push(&tally->result.stuck, open->stuck.items[i]);
            tally->result.stuck_count++;
        }
    open->stuck.count = 0;
}

static void move_totals(struct lock_tally *tally) {
    struct locks *open = &tally->open;
    for (size_t i = 0; i < open->locks.count; i++) {
        struct lock_total total = {open->locks.items[i].id, open->totals.items[i].figures};
        const struct lock_figures *figures = &total.figures;
        array_push(&tally->result.locks, open->locks.items[i]);
        if (figures->obtained || figures->failed || figures->wait.count || figures->hold.count) {
            array_push(&tally->result.totals, total);
            tally->result.total_count++;
        }
    }
    open->locks.count = open->totals.count = 0;
}

static void move_ended_locks(struct lock_tally *tally) {
    struct map ended = {0};
    for (size_t i = 0; i < tally->open.locks.count; i++)
        *map_at(&ended, tally->open.locks.items[i].id) = i + 1;
    array_extend(&tally->open.totals, tally->open.locks.count);
    move_sites(tally, &ended);
    move_blames(tally, &ended);
    move_stuck(tally, &ended);
    move_totals(tally);
    map_free(&ended);
}

static size_t row_count(const struct locks *locks) {
    return locks->sites.count + locks->blames.count + locks->stuck.count;
}

/* Moving looks at every row, so the more there are, the less often it is done. */
void tally_end_lock(struct lock_tally *tally, struct lock lock) {
    lock.selected = filter_has_name(tally->filter, lock.name);
    array_push(&tally->open.locks, lock);
    if (tally->open.locks.count < LOCKS_AT_ONCE + tally->patience)
        return;
    move_ended_locks(tally);
    tally->patience = row_count(&tally->open) / 2;
    if (tally->rows == SIZE_MAX)
        return;
    keep_top_rows(&tally->result, tally->rows);
    if (!tally->keeps_every_lock)
        drop_locks_without_rows(&tally->result);
    tally->patience += row_count(&tally->result) / 2;
}

struct locks tally_finish(struct lock_tally *tally) {
    move_ended_locks(tally);
    locks_free(&tally->open);
    keep_top_rows(&tally->result, tally->rows);
    array_sort(&tally->result.locks, by_id);
    return tally->result;
}

void locks_free(struct locks *locks) {
    drop_rows(locks, 0);
    for (size_t i = 0; i < locks->locks.count; i++)
        free(locks->locks.items[i].name);
    array_free(&locks->locks);
    array_free(&locks->totals);
    array_free(&locks->sites);
    array_free(&locks->blames);
    array_free(&locks->longest_waits);
    array_free(&locks->stuck);
}
