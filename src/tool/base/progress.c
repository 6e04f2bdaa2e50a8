#include "tool/base/progress.h"

#include "tool/base/os.h"

#include <pthread.h>

enum {
    BAR_WIDTH = 30,
    FIRST_DELAY = 500000000,
    REDRAW_DELAY = 100000000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t next_draw;
static bool visible;

static void draw(double fraction) {
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < fraction * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\rReading [%s] %2.0f%%\033[K", bar, fraction * 100);
    visible = true;
}

void progress_show(void *context, double fraction) {
    (void)context;
    if (fraction >= 1) {
        progress_clear();
        return;
    }
    int64_t now = os_now();
    pthread_mutex_lock(&lock);
    if (!next_draw)
        next_draw = os_terminal_width(stderr) ? now + FIRST_DELAY : INT64_MAX;
    if (now >= next_draw) {
        next_draw = now + REDRAW_DELAY;
        draw(fraction);
    }
    pthread_mutex_unlock(&lock);
}

void progress_clear(void) {
    pthread_mutex_lock(&lock);
    if (visible)
        fputs("\r\033[K", stderr);
    visible = false;
    pthread_mutex_unlock(&lock);
}
