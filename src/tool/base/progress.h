/* A bar on stderr, shown only on a terminal and once work has lasted half a second. */
#ifndef TOOL_BASE_PROGRESS_H
#define TOOL_BASE_PROGRESS_H

/* Fits scan.progress, ignores `context`, and may be called from any thread. A fraction of 1
 * removes the bar. */
void progress_show(void *context, double fraction);

/* Removes the bar before other output. */
void progress_clear(void);

#endif
