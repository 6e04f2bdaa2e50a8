/* Single waits for locks, each with what the thread that caused it was doing. */
#ifndef TOOL_COMMANDS_SHOW_LOCK_WAITS_H
#define TOOL_COMMANDS_SHOW_LOCK_WAITS_H

#include "tool/analyse/locks.h"
#include "tool/base/json.h"

/* As the member `key` if there is `json`; else as a table under `title`, unless there are none. */
void show_lock_waits(struct trace *trace, const struct locks *locks, const lock_wait_list *waits,
                     struct json *json, const char *key, const char *title);

#endif
