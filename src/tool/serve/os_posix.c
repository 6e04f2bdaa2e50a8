#include "tool/serve/os_net.h"

#ifndef _WIN32

#include "tool/base/alloc.h"
#include "tool/symbols/os.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef __linux__
extern char **environ;
#endif

bool os_random(void *bytes, size_t size) {
    FILE *source = fopen("/dev/urandom", "rb");
    if (!source)
        return false;
    bool filled = fread(bytes, 1, size, source) == size;
    fclose(source);
    return filled;
}

void os_lower_thread_priority(void) {
#ifdef __linux__
    /* Linux keeps a nice value for each thread, and 0 means the caller. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
#endif
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

static const char *browser_commands(void) {
    if (is_set("BROWSER"))
        return getenv("BROWSER");
#ifdef __APPLE__
    return is_set("SSH_CONNECTION") ? "" : "open";
#else
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? "xdg-open" : "";
#endif
}

static bool start_apart(char *const *arguments) {
    /* POSIX lets posix_spawn succeed for a program that is not there. */
    if (strchr(*arguments, '/') ? access(*arguments, X_OK) != 0 : !os_has_program(*arguments))
        return false;
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (int stream = 0; stream < 3; stream++)
        posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_RDWR, 0);
    /* A group of its own, so that the Ctrl-C that ends us spares a browser that we started. */
    posix_spawnattr_t apart;
    posix_spawnattr_init(&apart);
    /* We ignore SIGPIPE, and exec would pass that on. */
    sigset_t usual;
    sigemptyset(&usual);
    sigaddset(&usual, SIGPIPE);
    posix_spawnattr_setsigdefault(&apart, &usual);
    posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    pid_t child;
    bool started = posix_spawnp(&child, arguments[0], &quiet, &apart, arguments, environ) == 0;
    posix_spawnattr_destroy(&apart);
    posix_spawn_file_actions_destroy(&quiet);
    return started;
}

/* A program, whose path may have spaces, or else words of which "%s" stands for the address. */
static bool start_command(char *command, char *address) {
    if (start_apart((char *[]){command, address, NULL}))
        return true;
    ARRAY(char *) words = {0};
    bool placed = false;
    for (char *rest, *word = strtok_r(command, " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        bool is_place = !strcmp(word, "%s") || !strcmp(word, "'%s'") || !strcmp(word, "\"%s\"");
        placed |= is_place;
        array_push(&words, is_place ? address : word);
    }
    array_push(&words, placed ? NULL : address);
    array_push(&words, NULL);
    bool started = words.count > 3 && start_apart(words.items);
    array_free(&words);
    return started;
}

/* As man(1) has it, $BROWSER is a list of commands to try, parted by colons. */
bool os_open_browser(const char *address) {
    char *commands = copy_text(browser_commands()), *rest;
    char *command = strtok_r(commands, ":", &rest);
    while (command && !start_command(command, (char *)address))
        command = strtok_r(NULL, ":", &rest);
    bool started = command != NULL;
    free(commands);
    return started;
}

#endif
