/* Shares a scan among the cores. Each worker takes a track and walks its chunks in order. One that
 * finds no track left loads chunks ahead for the others, so a single busy track uses two cores. */
#include "tool/base/os.h"
#include "tool/read/chunks.h"
#include "tool/read/merge.h"
#include "tool/read/notes.h"
#include "tool/read/replay.h"
#include "tool/read/walk.h"

enum {
    WORKER_LIMIT = 16,
    SLOTS = 4,               /* chunks of one track in memory at once */
    EVENTS_PER_THREAD = 8192 /* fewer are read sooner than a thread starts */
};

struct job {
    uint32_t track;
    uint64_t weight;
};

struct worker {
    struct crew *crew;
    unsigned index;
    pthread_t thread;
    struct workspace *work;
    const struct plan *plan; /* NULL between tracks */
    size_t claimed, walked;  /* chunks of the plan */
    size_t loading;          /* by others */
    struct slot {
        struct loaded *loaded;
        bool ready;
    } slots[SLOTS];
};

/* The search's lock guards the counts and the slots' states. */
struct crew {
    struct search *search;
    pthread_cond_t changed;
    ARRAY(struct job) jobs;
    size_t next_job, jobs_done;
    double done, total; /* weight */
    unsigned count;
    struct worker workers[WORKER_LIMIT];
};

unsigned scan_workers(void) {
    static _Atomic unsigned count;
    if (!count)
        count = ZTRACE__MIN(os_core_count(), (unsigned)WORKER_LIMIT);
    return count;
}

static void report_progress(struct search *search, double fraction) {
    if (fraction < 1 && search->scan.stop && search->scan.stop(search->scan.stop_argument))
        search->stopped = true;
    if (search->scan.progress)
        search->scan.progress(search->scan.context, fraction);
}

/* With the lock held, which it lets go of while it works. Returns whether there was work. */
static bool load_ahead(struct worker *loader, struct worker *owner) {
    struct crew *crew = loader->crew;
    const struct plan *plan = owner->plan;
    if (!plan || owner->claimed == plan->chunks.count || owner->claimed == owner->walked + SLOTS)
        return false;
    size_t index = owner->claimed++;
    struct slot *slot = &owner->slots[index % SLOTS];
    owner->loading++;
    pthread_mutex_unlock(&crew->search->lock);
    if (!slot->loaded)
        slot->loaded = loaded_new();
    load_planned(plan, index, loader->work->loader, slot->loaded);
    pthread_mutex_lock(&crew->search->lock);
    owner->loading--;
    slot->ready = true;
    pthread_cond_broadcast(&crew->changed);
    return true;
}

/* A chunk that nobody has loaded ahead goes to the workspace, which is warm in the cache. */
static const struct loaded *await_chunk(struct worker *worker) {
    struct crew *crew = worker->crew;
    struct workspace *work = worker->work;
    struct slot *slot = &worker->slots[worker->walked % SLOTS];
    pthread_mutex_lock(&crew->search->lock);
    bool unclaimed = worker->claimed == worker->walked;
    worker->claimed += unclaimed;
    while (!unclaimed && !slot->ready)
        if (!load_ahead(worker, worker))
            pthread_cond_wait(&crew->changed, &crew->search->lock);
    pthread_mutex_unlock(&crew->search->lock);
    if (unclaimed)
        load_planned(worker->plan, worker->walked, work->loader, work->loaded);
    return unclaimed ? work->loaded : slot->loaded;
}

static void finish_chunk(struct worker *worker, double weight) {
    struct crew *crew = worker->crew;
    pthread_mutex_lock(&crew->search->lock);
    worker->slots[worker->walked++ % SLOTS].ready = false;
    crew->done += weight;
    report_progress(crew->search, ZTRACE__MIN(crew->done / crew->total, 0.999));
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->search->lock);
}

static void share_plan(struct worker *worker, const struct plan *plan) {
    struct crew *crew = worker->crew;
    pthread_mutex_lock(&crew->search->lock);
    worker->plan = plan;
    while (worker->loading)
        pthread_cond_wait(&crew->changed, &crew->search->lock);
    worker->claimed = worker->walked = 0;
    for (size_t i = 0; i < SLOTS; i++)
        worker->slots[i].ready = false;
    if (plan && plan->chunks.count > 1)
        pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->search->lock);
}

static void walk_track(struct worker *worker, const struct run *run, const struct stream *stream,
                       uint64_t weight) {
    struct search *search = worker->crew->search;
    struct walker walker;
    walker_start(&walker, worker->work, run, stream);
    share_plan(worker, &walker.plan);
    while (walker.next < walker.plan.chunks.count && !search->stopped) {
        walk_chunk(&walker, await_chunk(worker));
        finish_chunk(worker, (double)weight / (double)walker.plan.chunks.count);
    }
    share_plan(worker, NULL);
    if (!search->stopped)
        walker_finish(&walker);
    walker_free(&walker);
}

static const struct stream *stream_of_track(const struct trace *trace, uint32_t track) {
    uint32_t number = track_record(trace, track)->stream;
    return number ? &run_of_track(trace, track)->streams.items[number - 1] : NULL;
}

static void do_job(struct worker *worker, struct job job) {
    const struct search *search = worker->crew->search;
    const struct stream *stream = stream_of_track(search->trace, job.track);
    worker->work->track = job.track;
    if (search->stopped)
        return;
    if (stream)
        walk_track(worker, run_of_track(search->trace, job.track), stream, job.weight);
    else
        replay_placed_zones(worker->work, job.track);
    flush_batch(worker->work);
}

static bool help_another(struct worker *worker) {
    struct crew *crew = worker->crew;
    for (unsigned i = 1; i < crew->count; i++)
        if (load_ahead(worker, &crew->workers[(worker->index + i) % crew->count]))
            return true;
    return false;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    bool takes_jobs = !crew->search->scan.in_order || !worker->index;
    worker->work = workspace_new(crew->search, worker->index);
    pthread_mutex_lock(&crew->search->lock);
    while (crew->jobs_done < crew->jobs.count) {
        if (takes_jobs && crew->next_job < crew->jobs.count) {
            struct job job = crew->jobs.items[crew->next_job++];
            pthread_mutex_unlock(&crew->search->lock);
            do_job(worker, job);
            pthread_mutex_lock(&crew->search->lock);
            crew->jobs_done++;
        } else if (!help_another(worker)) {
            pthread_cond_wait(&crew->changed, &crew->search->lock);
        }
    }
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->search->lock);
    return NULL;
}

static int compare_jobs(const void *left, const void *right) {
    const struct job *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->track, b->track);
}

/* The longest first, so that no core is left alone with one at the end. */
static void list_jobs(struct crew *crew) {
    const struct search *search = crew->search;
    for (uint32_t track = 0; track < trace_track_count(search->trace); track++) {
        const struct stream *stream = stream_of_track(search->trace, track);
        struct job job = {track, 1 + track_record(search->trace, track)->placed_count};
        if (!search_takes_track(search, track))
            continue;
        for (size_t i = 0; stream && i < stream->chunk_count; i++)
            job.weight += stream->chunks[i].count;
        crew->total += (double)job.weight;
        array_push(&crew->jobs, job);
    }
    if (!search->scan.in_order)
        array_sort(&crew->jobs, compare_jobs);
}

static void finish_search(struct search *search) {
    note_faults(search->trace, &search->faults);
    report_progress(search, 1);
    search_free(search);
}

static void run_crew(struct search *search) {
    struct crew crew = {.search = search};
    unsigned started = 1;
    pthread_cond_init(&crew.changed, NULL);
    list_jobs(&crew);
    crew.count = crew.total < EVENTS_PER_THREAD ? 1 : scan_workers();
    for (unsigned i = 0; i < crew.count; i++)
        crew.workers[i] = (struct worker){.crew = &crew, .index = i};
    while (started < crew.count &&
           pthread_create(&crew.workers[started].thread, NULL, work, &crew.workers[started]) == 0)
        started++;
    work(&crew.workers[0]);
    for (unsigned i = 0; i < started; i++) {
        if (i)
            pthread_join(crew.workers[i].thread, NULL);
        workspace_free(crew.workers[i].work);
        for (size_t slot = 0; slot < SLOTS; slot++)
            loaded_free(crew.workers[i].slots[slot].loaded);
    }
    array_free(&crew.jobs);
    pthread_cond_destroy(&crew.changed);
    finish_search(search);
}

void scan_zones(struct trace *trace, const struct scan *scan, scan_zones_fn *visit) {
    struct search search;
    search_start(&search, trace, scan, SEARCH_ZONES);
    search.visit_zones = visit;
    run_crew(&search);
}

void scan_steps(struct trace *trace, const struct scan *scan, scan_steps_fn *visit) {
    struct search search;
    search_start(&search, trace, scan, SEARCH_STEPS);
    search.visit_steps = visit;
    run_crew(&search);
}

static void merge_tracks(struct search *search, scan_events_fn *visit) {
    struct trace *trace = search->trace;
    struct workspace *work = workspace_new(search, 0);
    struct merger *merger = merger_new(work);
    double span = (double)(trace->end - trace->start) + 1;
    uint16_t count = 0;
    for (uint32_t track = 0; track < trace_track_count(trace); track++)
        if (search_takes_track(search, track) && stream_of_track(trace, track))
            merger_add(merger, run_of_track(trace, track), stream_of_track(trace, track));
    for (const struct event *event; !search->stopped && (event = merger_next(merger)) &&
                                    (!visit || visit(search->scan.context, event));)
        if (!++count)
            report_progress(search, (double)(event->time - trace->start) / span);
    merger_free(merger);
    workspace_free(work);
    finish_search(search);
}

void scan_events(struct trace *trace, const struct scan *scan, scan_events_fn *visit) {
    struct search search;
    search_start(&search, trace, scan, SEARCH_EVENTS);
    merge_tracks(&search, visit);
}

void trace_check(struct trace *trace) {
    struct scan scan = {.kinds = KIND_BIT(ZTRACE__END_SKIPPED) | KIND_BIT(ZTRACE__END_STRAY)};
    struct search search;
    struct buffer body = {0};
    for (size_t i = 0; i < trace->runs.count; i++) {
        const chunk_list *chunks = &trace->runs.items[i]->chunks;
        for (size_t k = 0; k < chunks->count; k++) {
            const struct chunk *chunk = &chunks->items[k];
            if (!read_body(chunk->input, chunk->body_at, chunk->body_size, chunk->body_sum, &body))
                note_damaged_chunk(trace, chunk);
        }
    }
    buffer_free(&body);
    search_start(&search, trace, &scan, SEARCH_EVENTS);
    search.wants_open_zones = true;
    merge_tracks(&search, NULL);
}
