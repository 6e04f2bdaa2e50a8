/* The words for kinds, levels and odd numbers that dump, the exports and the viewer all use. */
#include "format/options.h"
#include "tool/read/scan.h"

const char *event_kind_name(unsigned kind) {
#define KIND_NAME(number, constant, name, traits) [number] = (name),
    static const char *const names[ZTRACE__KIND_LIMIT] = {ZTRACE__KINDS(KIND_NAME)};
#undef KIND_NAME
    return names[kind];
}

const char *level_name(uint64_t options) {
    static const char *const names[] = {"info", "debug", "warning", "error"};
    return names[(options & ZTRACE__LEVEL_MASK) / ZTRACE_DEBUG];
}

const char *odd_number(double real) {
    return real > 0 ? "Infinity" : real < 0 ? "-Infinity" : "NaN";
}
