// Exceptions through every place that a scoped zone can stand. Built twice into one program, once
// with the implementation and main, so that both files have the inline function and the template.
#include "ztrace.h"

inline void shared(bool throws) {
    ZONE_SCOPED();
    if (throws)
        throw 1;
}

template <class Number> struct box {
    explicit box(bool throws) {
        ZONE_SCOPED();
        shared(throws);
    }
    ~box() {
        ZONE_SCOPED();
    }
};

void in_other_file();

#ifdef ZTRACE_IMPLEMENTATION
static void unscoped() {
    ZONE("unscoped");
    shared(true);
    ZONE_END();
}

template <class Body> static void attempt(Body body) {
    ZONE_SCOPED();
    try {
        body();
    } catch (int) {
        ZONE_SCOPED("caught", ZTRACE_STACK);
    }
}

int main() {
    attempt([] {
        ZONE_SCOPED("lambda");
        box<int> whole(false);
        box<double> broken(true);
    });
    attempt(in_other_file);
    attempt([] {
        ZONE_SCOPED("guard");
        unscoped();
    });
}
#else
void in_other_file() {
    box<int> broken(true);
}
#endif
