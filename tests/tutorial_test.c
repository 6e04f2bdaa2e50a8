/* Runs the commands of docs/tutorial.md, with fewer requests. */
#include "support/test.h"

TEST(tutorial_commands_find_the_convoy_and_the_leak) {
    run_ok("printf '%%s\\n' '#!/bin/sh' 'exec $RUN \"$BUILD/examples/server\" 2000' > server && "
           "chmod +x server && "
           "sed -n '/^    \\$ cc /d; s/^    \\$ //p' \"$ROOT/docs/tutorial.md\" > commands");
    const char *out = run_ok("set -e; . ./commands").out;
    CHECK_HAS(out, "request: 2,000 requests");
    const char *leak = strstr(out, "\nNever freed");
    CHECK_HAS(leak, "512 B       2  server.c:");
    CHECK_HAS(strstr(out, "step by step"), "save_table");
    CHECK_HAS(leak, "table");
}
