/* A DLL that records, with its host's tracer or its own. */
#include "ztrace.h"

__declspec(dllexport) void in_plugin(long zones) {
    ZONE("plugin", ZTRACE_STACK);
    while (zones--) {
        ZONE("plugin work");
        ZONE_END();
    }
    ZONE_END();
}
