/* A recording's stacks as text. */
#ifndef TESTS_SUPPORT_FRAMES_H
#define TESTS_SUPPORT_FRAMES_H

#include "support/load.h"

/* The innermost frames, at most so many: "function file:line; ...", each file without its folder.
 */
char *frames_of(const struct recording *got, uint32_t stack, size_t most);

#endif
