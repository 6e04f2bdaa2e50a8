/* Zones that say what they worked on. Try ZTRACE_CATEGORIES=-detail, or ZTRACE_MIN_DURATION=1ms.
 *
 *   ztrace dump annotations-*.ztrace */
#include "ztrace.h"

#include <string.h>
#include <unistd.h>

static void load(const char *path, unsigned kilobytes) {
    ZONE("load");
    ZONE_TEXT(path);
    ZONE_VALUE("kB", kilobytes);
    if (kilobytes > 100)
        ZONE_COLOR(0xcc3333);

    ZONE_IN("detail", "open");
    ZONE_TEXTF("%s, for reading", path);
    ZONE_END();

    ZONE_DYNAMIC(strrchr(path, '.') + 1);
    usleep(10 * kilobytes);
    ZONE_END();

    ZONE_IF(kilobytes > 100, "shrink");
    ZONE_END();
    ZONE_END();
}

int main(void) {
    load("map.png", 300);
    load("settings.json", 2);
    return 0;
}
