/* What the tests of sampling share. */
#ifndef TESTS_SUPPORT_SAMPLING_H
#define TESTS_SUPPORT_SAMPLING_H

#include "support/test.h"

#define SAMPLED "\"$BUILD/tests/programs/sampled\""
#define PLAIN "\"$BUILD/tests/programs/sampled-plain\""

enum {
    MS = 1000000
};

/* Skips the test where the kernel refuses to sample. */
void need_sampling(void);

/* From the first `"key":"value"` on. Fails the test if there is none. */
const char *row_with(const char *json, const char *key, const char *value);

/* The milliseconds of samples in the function and what it calls; `input` is traces and filters. */
double sampled_ms(const char *input, const char *function);

/* How many lines the text has, but for the note that a crowded machine can add to any trace. */
size_t count_notes(const char *text);

/* Runs a command whose program is in the mode "await-kill", and kills that once its samples can be
 * read from `input`. Returns the command's status. */
int kill_once_sampled(const char *command, const char *input);

/* A busy machine's timers are late and its clocks run on, so the bounds are wide; but a half or a
 * double is outside them. */
#define CHECK_ABOUT(actual, ms) CHECK_BETWEEN(actual, (ms)*0.6, (ms)*1.4 + 1)

#endif
