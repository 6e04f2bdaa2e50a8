/* Messages, instants, facts about the program, and a parameter that `ztrace control` can change.
 *
 *   ztrace dump messages-*.ztrace */
#include "ztrace.h"

int main(void) {
    ZTRACE_APP_INFO("version", "1.4");
    ztrace_parameter_id attempts = ztrace_parameter("attempts", 3, 1, 10);

    ZTRACE_MESSAGE("connecting to %s", "the database");
    for (int attempt = 1; attempt <= ztrace_parameter_value(attempts); attempt++) {
        ZTRACE_INSTANT("retry");
        ZTRACE_LOG(ZTRACE_WARNING, "attempt %d failed; waiting %.1f s", attempt, 0.5 * attempt);
    }
    ZTRACE_LOG(ZTRACE_ERROR | ZTRACE_STACK, "giving up");
    return 0;
}
