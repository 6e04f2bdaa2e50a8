/* Loads and unloads builds of tests/programs/parts/plugin.c. */
#include "programs/modes.h"

#include <dlfcn.h>
#include <signal.h>

static void *run_plugin(void *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    void (*entry)(long);
    EXPECT(plugin && (*(void **)&entry = dlsym(plugin, "plugin_run")));
    entry(BACKLOG);
    return plugin;
}

static void unload(void *plugin, const char *path) {
    dlclose(plugin);
    EXPECT(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

/* Prints where each was. */
MODE(in_turn) {
    work(BACKLOG);
    for (char **path = arguments; *path; path++) {
        void *plugin = run_plugin(*path);
        printf("%p\n", dlsym(plugin, "plugin_run"));
        unload(plugin, *path);
    }
}

MODE(together) {
    work(1);
    for (char **path = arguments; *path; path++)
        run_plugin(*path);
}

/* Main has loaded the first plugin, and a thread loads the second. */
MODE(main_exits) {
    work(1);
    run_plugin(arguments[0]);
    pthread_join(start_thread(run_plugin, arguments[1]), NULL);
    printf("buffered until exit");
    pthread_exit(NULL);
}

static void *use_and_unload(void *path) {
    unload(run_plugin(path), path);
    return NULL;
}

/* Whatever the tracer hooked into, it is called on afterwards: thread exit, fork, exit, a crash. */
MODE(outlives_the_tracer) {
    int descriptors = entries_in("/proc/self/fd");
    void (*handler)(int) = signal(SIGABRT, SIG_DFL);
    signal(SIGABRT, handler);
    for (int i = 0; i < 2; i++)
        pthread_join(start_thread(use_and_unload, arguments[0]), NULL);
    use_and_unload(arguments[0]);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    expect_success(child);
    EXPECT(signal(SIGABRT, SIG_DFL) == handler && entries_in("/proc/self/fd") == descriptors);
}
