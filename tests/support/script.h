/* Writes a trace whose times are exact, from a script. Events are parted by semicolons:
 *
 *     THREAD TIME KIND [SITE] [VALUE...] [^FRAME...] [=TEXT]
 *     main 0 zone load@12#io; main 5 value size 100; main 40 end; pool 7 alloc - 4096 64
 *
 * TIME is in nanoseconds from the trace's start, and one before the thread's last counts as that;
 * so is a VALUE like +5. KIND is a name from format/kinds.h. SITE is a name, or - for none, then
 * perhaps @LINE, then perhaps #CATEGORY; it is in the function "work" of "app.c". In a TEXT, |
 * stands for a NUL. Threads and sites are numbered from 1 as they first appear, and a thread is
 * named up to any ~. The program is named after the file. Other lines shape the file itself:
 *
 *     THREAD is KIND TID [PARENT [POSITION]]    the fields of its stream (format/live.h)
 *     THREAD whole                              its chunks end only where it says so
 *     THREAD chunk                              ends a chunk
 *     THREAD lose                               ends a chunk, and leaves it out of the file
 *     entry TAG [NUMBER...] [=TEXT|TEXT...]     any entry; one for the process or the end is
 *                                               written in place of the usual one */
#ifndef TESTS_SUPPORT_SCRIPT_H
#define TESTS_SUPPORT_SCRIPT_H

enum {
    SCRIPT_START = 1000000000, /* on the monotonic clock */
    SCRIPT_ZONE_COST = 20
};

/* The run is numbered after the file's name up to its first dot. */
void write_script(const char *path, const char *script);

#endif
