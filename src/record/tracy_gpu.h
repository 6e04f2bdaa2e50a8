/* Tracy's entry points for GPUs. A context is a track. Any thread may record to a track, so the
 * serial forms are the same as the others. */
#ifndef ZTRACE__TRACY_GPU_H
#define ZTRACE__TRACY_GPU_H

#include "record/tracy_zones.h"

typedef struct ztrace__tracy_gpu_context {
    int64_t ticks;
    float period; /* nanoseconds a tick */
    uint8_t context, flags, type;
} ztrace__tracy_gpu_context;

typedef struct ztrace__tracy_gpu_name {
    uint8_t context;
    const char *name;
    uint16_t size;
} ztrace__tracy_gpu_name;

typedef struct ztrace__tracy_gpu_begin {
    uint64_t place;
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_begin;

typedef struct ztrace__tracy_gpu_deep_begin {
    uint64_t place;
    int32_t depth;
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_deep_begin;

typedef struct ztrace__tracy_gpu_end {
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_end;

typedef struct ztrace__tracy_gpu_time {
    int64_t ticks;
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_time;

typedef struct ztrace__tracy_gpu_calibration {
    int64_t ticks, cpu_delta;
    uint8_t context;
} ztrace__tracy_gpu_calibration;

typedef struct ztrace__tracy_gpu_sync {
    int64_t ticks;
    uint8_t context;
} ztrace__tracy_gpu_sync;

static struct {
    ztrace_track_id track;
    double period;
    uint64_t first_ticks, first_ns;
} ztrace__tracy_gpus[UINT8_MAX + 1];

/* Counted from the context's beginning, so that a double holds it exactly. */
ZTRACE__FN uint64_t ztrace__tracy_gpu_ns(uint8_t context, int64_t ticks) {
    const double most = 4e18;
    double ns = (double)(int64_t)((uint64_t)ticks - ztrace__tracy_gpus[context].first_ticks) *
                ztrace__tracy_gpus[context].period;
    return ztrace__tracy_gpus[context].first_ns +
           (uint64_t)(ns > -most && ns < most ? (int64_t)ns : 0);
}

ZTRACE__FN void ztrace__tracy_calibrate(uint8_t context, int64_t ticks) {
    ztrace_gpu_calibrate(ztrace__tracy_gpus[context].track, ztrace__tracy_gpu_ns(context, ticks),
                         ztrace_now());
}

ZTRACE__FN void ztrace__tracy_new_gpu(ztrace__tracy_gpu_context gpu) {
    char name[16];
    ztrace__out out = ztrace__out_to(name, sizeof name);
    ztrace__put_signed(&out, "GPU ", gpu.context);
    ztrace__tracy_gpus[gpu.context].track = ztrace_gpu_n(name, ztrace__written(&out, name).size);
    ztrace__tracy_gpus[gpu.context].period = gpu.period;
    ztrace__tracy_gpus[gpu.context].first_ticks = (uint64_t)gpu.ticks;
    ztrace__tracy_gpus[gpu.context].first_ns = ztrace_now();
    ztrace__tracy_calibrate(gpu.context, gpu.ticks);
}

/* A track's last definition counts. */
ZTRACE__FN void ztrace__tracy_name_gpu(ztrace__tracy_gpu_name gpu) {
    ztrace__entry track;
    ztrace__new_entry(&track, ZTRACE__TRACK_ENTRY);
    track.numbers[0] = ztrace__tracy_gpus[gpu.context].track;
    track.numbers[1] = 1;
    track.texts[0] = ztrace__sized(gpu.name, gpu.size);
    if (track.numbers[0])
        ztrace__define(&track);
}

#define ZTRACE__TRACY_GPU(name, type, statement)                       \
    ZTRACE__TRACY(void ___tracy_emit_gpu_##name(type data)) {          \
        statement;                                                     \
    }                                                                  \
    ZTRACE__TRACY(void ___tracy_emit_gpu_##name##_serial(type data)) { \
        statement;                                                     \
    }
#define ZTRACE__TRACY_TRACK ztrace__tracy_gpus[data.context].track
#define ZTRACE__TRACY_PLACE ((const ztrace__tracy_place *)(uintptr_t)data.place)
#define ZTRACE__TRACY_GPU_BEGIN(name, type, site)                                           \
    ZTRACE__TRACY_GPU(name, type,                                                           \
                      ztrace__record_plain(ZTRACE__GPU_BEGIN, site, 2, ZTRACE__TRACY_TRACK, \
                                           data.query, ZTRACE__CALLER()))

/* clang-format off */
ZTRACE__TRACY_GPU(new_context, ztrace__tracy_gpu_context, ztrace__tracy_new_gpu(data))
ZTRACE__TRACY_GPU(context_name, ztrace__tracy_gpu_name, ztrace__tracy_name_gpu(data))
ZTRACE__TRACY_GPU(calibration, ztrace__tracy_gpu_calibration, ztrace__tracy_calibrate(data.context, data.ticks))
ZTRACE__TRACY_GPU(time_sync, ztrace__tracy_gpu_sync, ztrace__tracy_calibrate(data.context, data.ticks))
ZTRACE__TRACY_GPU_BEGIN(zone_begin, ztrace__tracy_gpu_begin, ztrace__tracy_site_at(ZTRACE__TRACY_PLACE, 0))
ZTRACE__TRACY_GPU_BEGIN(zone_begin_callstack, ztrace__tracy_gpu_deep_begin, ztrace__tracy_site_at(ZTRACE__TRACY_PLACE, data.depth))
ZTRACE__TRACY_GPU_BEGIN(zone_begin_alloc, ztrace__tracy_gpu_begin, (uint32_t)data.place)
ZTRACE__TRACY_GPU_BEGIN(zone_begin_alloc_callstack, ztrace__tracy_gpu_deep_begin, ztrace__tracy_deepened(data.place, data.depth))
ZTRACE__TRACY_GPU(zone_end, ztrace__tracy_gpu_end, ztrace_gpu_end(ZTRACE__TRACY_TRACK, data.query))
ZTRACE__TRACY_GPU(time, ztrace__tracy_gpu_time, ztrace_gpu_time(ZTRACE__TRACY_TRACK, data.query, ztrace__tracy_gpu_ns(data.context, data.ticks)))
/* clang-format on */

#endif
