/* The program of docs/tutorial.md. Four threads send requests to a second process, which puts them
 * in one table. A few are slow, and memory grows. The argument is the number of requests. */
#include "ztrace.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 4,
    REPLY_SIZE = 256
};

typedef struct {
    pthread_t thread;
    int socket;
    uint64_t first_id;
} Connection;

static uint64_t requests = 100000;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t table_size;

static void save_table(void) {
    ZONE_SCOPED();
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL); /* stands for a write to disk */
}

static void insert(void) {
    ZONE_SCOPED();
    ZTRACE_MUTEX_LOCK(&table_lock);
    if (++table_size == requests / 2)
        save_table();
    ZTRACE_MUTEX_UNLOCK(&table_lock);
}

static void reply(int socket, uint64_t id) {
    ZONE_SCOPED();
    char *text = calloc(1, REPLY_SIZE);
    if (!text)
        exit(1);
    ZTRACE_ALLOC(text, REPLY_SIZE);
    if (write(socket, text, 1) != 1)
        exit(1);
    if (id % 1000 == 0)
        return; /* NOLINT(clang-analyzer-unix.Malloc): the leak */
    ZTRACE_FREE(text);
    free(text);
}

static void *serve(void *argument) {
    const Connection *connection = argument;
    ztrace_thread_name("server");
    for (uint64_t id; read(connection->socket, &id, sizeof id) == sizeof id;) {
        ZONE_SCOPED("handle");
        ZTRACE_FLOW_END(id);
        insert();
        reply(connection->socket, id);
    }
    return NULL;
}

static void *ask(void *argument) {
    const Connection *connection = argument;
    ztrace_thread_name("client");
    for (uint64_t id = connection->first_id; id <= requests; id += THREADS) {
        ZONE_SCOPED("request");
        ZONE_VALUE("id", id);
        ZTRACE_FLOW(id);
        char answer;
        if (write(connection->socket, &id, sizeof id) != sizeof id)
            exit(1);
        if (read(connection->socket, &answer, 1) != 1)
            exit(1);
    }
    shutdown(connection->socket, SHUT_WR);
    return NULL;
}

static void run_threads(void *(*work)(void *), int sockets[THREADS][2], int end) {
    Connection connections[THREADS];
    for (int i = 0; i < THREADS; i++) {
        connections[i] = (Connection){.socket = sockets[i][end], .first_id = (uint64_t)i + 1};
        if (pthread_create(&connections[i].thread, NULL, work, &connections[i]))
            exit(1);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(connections[i].thread, NULL);
}

int main(int argc, char **argv) {
    if (argc > 1)
        requests = strtoull(argv[1], NULL, 10);
    int sockets[THREADS][2];
    for (int i = 0; i < THREADS; i++)
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets[i]))
            return 1;

    pid_t server = fork();
    if (server < 0)
        return 1;
    if (server == 0) {
        ZTRACE_LOCK_NAME(&table_lock, "table");
        run_threads(serve, sockets, 1);
        return 0;
    }
    run_threads(ask, sockets, 0);
    return waitpid(server, NULL, 0) != server;
}
