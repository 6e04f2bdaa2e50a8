#include "tool/read/workspace.h"

enum {
    BATCH_SPACE = 32 << 10
};

struct workspace *workspace_new(struct search *search, unsigned worker) {
    struct workspace *work = allocate(1, sizeof *work);
    work->search = search;
    work->worker = worker;
    /* Not zeroed: that would touch every page, if the allocator has used them before. */
    work->loader = reallocate(NULL, 1, sizeof *work->loader);
    work->loader->body = (struct buffer){0};
    work->loaded = reallocate(NULL, 1, sizeof *work->loaded);
    work->loaded->chunk = NULL;
    if (search->scan.paths)
        work->paths = allocate((size_t)1 << PATH_CACHE_BITS, sizeof *work->paths);
    return work;
}

void workspace_free(struct workspace *work) {
    if (!work)
        return;
    workspace_free(work->side);
    loader_free(work->loader);
    free(work->loaded);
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
