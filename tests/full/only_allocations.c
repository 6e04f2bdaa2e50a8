/* Records nothing but a pool's blocks, and then prints how many threads it has. */
#include "ztrace.h"

#include <stdlib.h>

int main(void) {
    for (uintptr_t address = 16; address < 16 * 100000; address += 16) {
        ZTRACE_ALLOC(address, 16);
        ZTRACE_FREE(address);
    }
    return system("ls /proc/$PPID/task | wc -l");
}
