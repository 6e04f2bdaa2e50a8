/* Writes a trace whose times are exact, from a script. Events are parted by semicolons:
 *
 *     THREAD TIME KIND [SITE] [VALUE...] [=TEXT]
 *     main 0 zone load@12#io; main 5 value size 100; main 40 end; pool 7 alloc - 4096 64
 *
 * TIME is in nanoseconds from the trace's start, and one before the thread's last counts as that.
 * KIND is a name from format/kinds.h. SITE is a name, or - for none, then perhaps @LINE, then
 * perhaps #CATEGORY; it is in the function "work" of "app.c". The program is named after the file.
 */
#ifndef TESTS_SUPPORT_SCRIPT_H
#define TESTS_SUPPORT_SCRIPT_H

enum {
    SCRIPT_START = 1000000000, /* on the monotonic clock */
    SCRIPT_ZONE_COST = 20
};

void write_script(const char *path, const char *script);

#endif
