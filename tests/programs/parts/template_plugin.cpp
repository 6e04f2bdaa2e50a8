// A plugin that shares a template with others like it, whose sites are numbered differently.
#include "ztrace.h"

template <class Count> __attribute__((noinline)) void repeat(Count count) {
    while (count--) {
        ZONE_SCOPED("template");
    }
}

namespace {
struct last_word {
    ~last_word() {
        ZONE_SCOPED("static destructor");
    }
} at_unload;
} // namespace

extern "C" void plugin_run(long zones) {
#ifdef IS_two
    ZONE_SCOPED(NAME);
#endif
    repeat(zones);
}
