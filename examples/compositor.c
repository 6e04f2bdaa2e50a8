/* A compositor and its client, in two processes. Each has a track for when it expects a frame and
 * one for when the frame really came, and a flow follows each buffer from one to the other.
 *
 *   ztrace view compositor-*.ztrace */
#include "ztrace.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    FRAMES = 10,
    PERIOD_NS = 4000000
};

struct timelines {
    ztrace_track_id predicted, actual;
};

static struct timelines make_timelines(const char *owner) {
    ztrace_track_id group = ztrace_track(owner), predicted = ztrace_track_in(group, "predicted");
    ztrace_thread_name(owner);
    return (struct timelines){predicted, ztrace_track_in(group, "actual")};
}

static void add_frame(ztrace_track_id track, uint64_t start, uint64_t end) {
    ZTRACE_TRACK_BEGIN(track, "frame", start);
    ZTRACE_TRACK_END(track, end);
}

static int client(int buffers) {
    struct timelines timelines = make_timelines("client");
    for (uint64_t buffer = 1; buffer <= FRAMES; buffer++) {
        uint64_t start = ztrace_now();
        add_frame(timelines.predicted, start, start + PERIOD_NS);
        ZONE("paint");
        usleep(buffer == 6 ? 9000 : 4000);
        ZTRACE_FLOW(buffer);
        ZONE_END();
        add_frame(timelines.actual, start, ztrace_now());
        if (write(buffers, &buffer, sizeof buffer) < 0)
            return 1;
    }
    return 0;
}

static void compositor(int buffers) {
    struct timelines timelines = make_timelines("compositor");
    for (uint64_t buffer; read(buffers, &buffer, sizeof buffer) > 0;) {
        uint64_t start = ztrace_now();
        add_frame(timelines.predicted, start, start + PERIOD_NS / 4);
        ZONE("compose");
        ZTRACE_FLOW_END(buffer);
        usleep(1000);
        ZONE_END();
        add_frame(timelines.actual, start, ztrace_now());
    }
}

int main(void) {
    int buffers[2], status = 1;
    pid_t child = pipe(buffers) == 0 ? fork() : -1;
    if (child <= 0)
        return child < 0 || client(buffers[1]);
    close(buffers[1]);
    compositor(buffers[0]);
    wait(&status);
    return status != 0;
}
