/* AArch64 for the unwinder (AAPCS64, and Linux's signal frames). */
#ifndef ZTRACE__ARCH_AARCH64_UNWIND_H
#define ZTRACE__ARCH_AARCH64_UNWIND_H
#ifdef __aarch64__

enum {
    ZTRACE__FP = 29,
    ZTRACE__RETURN_COLUMN = 30,
    ZTRACE__SP = 31,
    ZTRACE__REGISTERS = 32,
    ZTRACE__RETURN_SLOT = 0,
    ZTRACE__CODE_ALIGNMENT = 4,
    ZTRACE__SIGNAL_CONTEXT = 128,
    ZTRACE__CONTEXT_PC = 440,
    ZTRACE__TRAMPOLINE_BYTES = 8
};

#define ZTRACE__PRESERVED_REGISTERS 0xfff80000U /* x19 to x30, sp */

ZTRACE__FN size_t ztrace__context_offset(unsigned number) {
    return 184 + 8 * (size_t)number;
}

/* mov x8, #139; svc #0 */
ZTRACE__FN int ztrace__is_trampoline(const uint8_t *code) {
    return memcmp(code, "\x68\x11\x80\xd2\x01\x00\x00\xd4", ZTRACE__TRAMPOLINE_BYTES) == 0;
}

/* Removes a pointer authentication code. XPACLRI does nothing on a CPU that has none. */
ZTRACE__INLINE uintptr_t ztrace__plain_address(uintptr_t address) {
    __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
    return address;
}

ZTRACE__INLINE uintptr_t ztrace__load_size(uintptr_t sizes, uintptr_t pc, uintptr_t *return_slot) {
    const uint16_t *both = (const uint16_t *)(sizes + pc);
    *return_slot = both[1];
    return both[0];
}

ZTRACE__UNCHECKED ZTRACE__INLINE uintptr_t ztrace__load_return(uintptr_t base, uintptr_t offset) {
    return ztrace__plain_address(*(const ztrace__any_word *)(base + offset));
}

ZTRACE__INLINE uintptr_t ztrace__capture_registers(uintptr_t *value) {
    uintptr_t pc;
    __asm__ volatile("stp x19, x20, [%1, #152]\n\t"
                     "stp x21, x22, [%1, #168]\n\t"
                     "stp x23, x24, [%1, #184]\n\t"
                     "stp x25, x26, [%1, #200]\n\t"
                     "stp x27, x28, [%1, #216]\n\t"
                     "stp x29, x30, [%1, #232]\n\t"
                     "mov %0, sp\n\t"
                     "str %0, [%1, #248]\n\t"
                     "adr %0, ."
                     : "=&r"(pc)
                     : "r"(value)
                     : "memory");
    return pc;
}

#endif
#endif
