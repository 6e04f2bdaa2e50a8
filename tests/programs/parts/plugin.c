/* A plugin whose zones are named NAME. */
#include "ztrace.h"

__attribute__((visibility("default"))) void plugin_run(long zones) {
    while (zones--) {
        ZONE(NAME);
        ZONE_END();
    }
}

__attribute__((destructor)) static void unloading(void) {
    ZONE(NAME " unloads");
    ZONE_END();
}
