/* Built with -finstrument-functions. */
#include <setjmp.h>

static jmp_buf back;

static void leaf(void) {}

static void jumper(void) {
    longjmp(back, 1);
}

static void catcher(void) {
    if (!setjmp(back))
        jumper();
}

static void branch(void) {
    leaf();
    leaf();
}

int main(void) {
    branch();
    catcher();
    leaf();
    return 0;
}
