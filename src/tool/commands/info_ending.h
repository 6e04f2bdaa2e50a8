/* What programs were doing where their traces end, unless they exited cleanly; and the triggers
 * that fired. */
#ifndef TOOL_COMMANDS_INFO_ENDING_H
#define TOOL_COMMANDS_INFO_ENDING_H

#include "tool/base/json.h"
#include "tool/read/trace.h"

/* As the members "open_zones" and "last_events" if there is `json`, else as tables. */
void show_ending(struct trace *trace, struct json *json);

#endif
