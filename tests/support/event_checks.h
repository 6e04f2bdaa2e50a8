/* What the quick and the full tests of events share. */
#ifndef TESTS_SUPPORT_EVENT_CHECKS_H
#define TESTS_SUPPORT_EVENT_CHECKS_H

#include "support/load.h"

/* A letter for each event, a capital if it is shared: name, wait, obtain, release, fail, destroy.
 */
char *lock_steps(const struct recording *got);

/* The messages must be exactly these lines, which it spoils. */
void check_messages(const struct recording *got, char *lines);

#endif
