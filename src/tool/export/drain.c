#include "tool/export/drain.h"

#include "tool/base/alloc.h"
#include "tool/base/message.h"

#include <errno.h>
#include <pthread.h>

struct drain {
    FILE *file;
    pthread_t thread;
    pthread_mutex_t lock; /* held during a write */
    pthread_cond_t changed;
    struct buffer pending;
    bool finished;
    int error;
};

static void *write_pending(void *argument) {
    struct drain *drain = argument;
    struct buffer *pending = &drain->pending;
    pthread_mutex_lock(&drain->lock);
    while (pending->size || !drain->finished) {
        if (!pending->size) {
            pthread_cond_wait(&drain->changed, &drain->lock);
            continue;
        }
        if (!drain->error && fwrite(pending->data, 1, pending->size, drain->file) != pending->size)
            drain->error = errno ? errno : EIO;
        pending->size = 0;
        pthread_cond_signal(&drain->changed);
    }
    pthread_mutex_unlock(&drain->lock);
    return NULL;
}

struct drain *drain_start(FILE *file) {
    struct drain *drain = allocate(1, sizeof *drain);
    drain->file = file;
    pthread_mutex_init(&drain->lock, NULL);
    pthread_cond_init(&drain->changed, NULL);
    int error = pthread_create(&drain->thread, NULL, write_pending, drain);
    if (error)
        fatal("cannot start a thread: %s", strerror(error));
    return drain;
}

bool drain_take(struct drain *drain, struct buffer *buffer) {
    pthread_mutex_lock(&drain->lock);
    while (drain->pending.size)
        pthread_cond_wait(&drain->changed, &drain->lock);
    struct buffer empty = drain->pending;
    drain->pending = *buffer;
    *buffer = empty;
    bool works = !drain->error;
    pthread_mutex_unlock(&drain->lock);
    pthread_cond_signal(&drain->changed);
    return works;
}

void drain_finish(struct drain *drain) {
    pthread_mutex_lock(&drain->lock);
    drain->finished = true;
    pthread_cond_signal(&drain->changed);
    pthread_mutex_unlock(&drain->lock);
    pthread_join(drain->thread, NULL);
    pthread_mutex_destroy(&drain->lock);
    pthread_cond_destroy(&drain->changed);
    buffer_free(&drain->pending);
    int error = drain->error;
    free(drain);
    errno = error;
}
