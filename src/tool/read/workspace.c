#include "tool/read/workspace.h"

enum {
    BATCH_SPACE = 32 << 10,
    FIRST_PATH_BITS = 14,
    LAST_PATH_BITS = 19
};

static size_t path_capacity(const struct workspace *work) {
    return (size_t)1 << (64 - work->path_shift);
}

static void clear_paths(struct workspace *work, unsigned bits) {
    if (work->path_shift != 64 - bits) {
        work->path_shift = 64 - bits;
        work->paths = reallocate(work->paths, path_capacity(work), sizeof *work->paths);
    }
    memset(work->paths, 0, path_capacity(work) * sizeof *work->paths);
    work->path_count = 0;
}

uint32_t find_path(struct workspace *work, uint64_t step) {
    if (work->path_count > path_capacity(work) / 2)
        clear_paths(work, ZTRACE__MIN(65 - work->path_shift, (unsigned)LAST_PATH_BITS));
    size_t slot = path_slot(work, step);
    while (work->paths[slot].step && work->paths[slot].step != step)
        slot = (slot + 1) & (path_capacity(work) - 1);
    if (!work->paths[slot].step) {
        uint32_t path = path_to(work->search->trace, (uint32_t)(step >> 32), (uint32_t)step);
        work->paths[slot] = (struct cached_path){step, path};
        work->path_count++;
    }
    return work->paths[slot].path;
}

struct workspace *workspace_new(struct search *search, unsigned worker) {
    struct workspace *work = allocate(1, sizeof *work);
    work->search = search;
    work->worker = worker;
    work->loader = loader_new();
    work->loaded = loaded_new();
    if (search->scan.paths)
        clear_paths(work, FIRST_PATH_BITS);
    return work;
}

void workspace_free(struct workspace *work) {
    if (!work)
        return;
    workspace_free(work->side);
    loader_free(work->loader);
    loaded_free(work->loaded);
    free(work->paths);
    array_free(&work->site_states);
    buffer_free(&work->space);
    free(work);
}

void update_site_states(struct workspace *work) {
    size_t site = work->site_states.count, count = trace_site_count(work->search->trace);
    array_extend(&work->site_states, count);
    for (; work->search->scan.filter.name_count && site < count; site++)
        if (!search_takes_name(work->search, (uint32_t)site))
            work->site_states.items[site] = SITE_HIDDEN;
}

void flush_batch(struct workspace *work) {
    struct search *search = work->search;
    void *context = search->scan.context;
    if (work->count && !atomic_load_explicit(&search->stopped, memory_order_relaxed) &&
        !(search->mode == SEARCH_ZONES
              ? search->visit_zones(context, work->worker, work->track, work->zones, work->count)
              : search->visit_steps(context, work->worker, work->track, work->steps, work->count)))
        search->stopped = true;
    work->count = work->space.size = 0;
}

void *batch_space(struct workspace *work, size_t size) {
    if (work->space.capacity - work->space.size <= size) {
        flush_batch(work);
        buffer_reserve(&work->space, ZTRACE__MAX(size, (size_t)BATCH_SPACE));
    }
    work->space.size += size;
    return work->space.data + work->space.size - size;
}
