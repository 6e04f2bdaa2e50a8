#include "support/event_checks.h"

#include "support/test.h"

#include <stdlib.h>

char *lock_steps(const struct recording *got) {
    char *steps = calloc(got->event_count + 1, 1), *at = steps;
    for (const struct seen_event *event = got->events; event < got->events + got->event_count;
         event++)
        if (event->kind >= ZTRACE__LOCK_NAME && event->kind <= ZTRACE__LOCK_DESTROY)
            *at++ = (event->values[1] ? "NWORFD" : "nworfd")[event->kind - ZTRACE__LOCK_NAME];
    return steps;
}

void check_messages(const struct recording *got, char *lines) {
    size_t count = 0;
    for (char *line; (line = strsep(&lines, "\n")) && lines; count++)
        CHECK_TEXT(find_event(got, ZTRACE__MESSAGE, NULL, count)->text, line);
    CHECK(count && count == count_events(got, ZTRACE__MESSAGE, NULL));
}
