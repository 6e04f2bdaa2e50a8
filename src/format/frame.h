/* A stack is an array of 64-bit frames, innermost first. A frame is one of:
 *
 *   0                          the stack goes on, but could not be followed or was too deep
 *   below 2^40                 a site id: a frame of a script
 *   module << 40 | offset      code in a module: its link-time address in ELF, else from the start
 *   2^63 | address             code outside any module, such as a JIT's
 *
 * Addresses lie inside the instruction meant: a return address is stored less one. Naming the
 * module keeps a frame right after its library is unloaded and another takes the address. */
#ifndef ZTRACE__FRAME_H
#define ZTRACE__FRAME_H

#define ZTRACE__FRAME_CUT 0
#define ZTRACE__FRAME_MODULE_SHIFT 40
#define ZTRACE__FRAME_OFFSET_MASK ((1ULL << ZTRACE__FRAME_MODULE_SHIFT) - 1)
#define ZTRACE__FRAME_ABSOLUTE (1ULL << 63)

enum {
    ZTRACE__DEFAULT_FRAMES = 128,
    ZTRACE__MAX_FRAMES = 1024
};

#endif
