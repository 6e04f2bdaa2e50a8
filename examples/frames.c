/* A game's loop: frames, a second series of them, a picture of each, and plots.
 *
 *   ztrace report frames frames-*.ztrace */
#include "ztrace.h"

#include <string.h>
#include <unistd.h>

static unsigned char screen[36][64][4];

static void draw(unsigned frame) {
    ZONE();
    memset(screen, 0, sizeof screen);
    for (int row = 12; row < 24; row++)
        memset(screen[row][frame], 255, 12 * sizeof screen[0][0]);
    usleep(frame == 20 ? 9000 : 1000);
    ZONE_END();
}

int main(void) {
    ZTRACE_FRAME();
    for (unsigned frame = 0; frame < 30; frame++) {
        ZTRACE_FRAME_BEGIN("physics");
        usleep(500);
        ZTRACE_FRAME_END("physics");
        draw(frame);
        ZTRACE_PLOT("textures", 65536 << (frame > 20), ZTRACE_BYTES | ZTRACE_STEP);
        ZTRACE_PLOT("battery", 100 - 0.1 * frame, ZTRACE_PERCENT);
        ZTRACE_FRAME_IMAGE(screen, 64, 36, 0, 0);
        ZTRACE_FRAME();
    }
    return 0;
}
