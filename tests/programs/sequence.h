/* An order of zone names that does not repeat, so that a reader can tell where one is missing. */
#ifndef TESTS_PROGRAMS_SEQUENCE_H
#define TESTS_PROGRAMS_SEQUENCE_H

#include <stdint.h>

enum {
    SEQUENCE_NAMES = 16, /* "a" to "p" */
    SEQUENCE_THREADS = 3,
    SEQUENCE_STRIDE = 16 /* between the threads' counts in their file */
};

static inline unsigned sequence_at(uint64_t index) {
    return (unsigned)(index * index * 0x9e3779b97f4a7c15U >> 60);
}

#endif
