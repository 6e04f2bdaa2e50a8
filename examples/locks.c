/* Two threads and one mutex.
 *
 *   ztrace report locks locks-*.ztrace */
#include "ztrace.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

static void *post_entries(void *unused) {
    for (int entry = 0; entry < 10; entry++) {
        ZTRACE_MUTEX_LOCK(&ledger);
        usleep(500);
        ZTRACE_MUTEX_UNLOCK(&ledger);
        usleep(100);
    }
    return unused;
}

int main(void) {
    pthread_t other;
    ZTRACE_LOCK_NAME(&ledger, "ledger");
    pthread_create(&other, NULL, post_entries, NULL);
    post_entries(NULL);
    return pthread_join(other, NULL);
}
