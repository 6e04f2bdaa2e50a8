/* Sends a command to a running program through its live file (format/live.h). */
#ifndef TOOL_CONTROL_MAILBOX_H
#define TOOL_CONTROL_MAILBOX_H

#include "tool/read/trace.h"

/* Returns the reply in new memory. Exits with a message if the program refuses or does not answer.
 */
char *mailbox_send(const struct process *process, const char *command);

#endif
