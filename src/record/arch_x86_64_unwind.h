/* x86-64 for the unwinder (System V ABI, and Linux's signal frames). */
#ifndef ZTRACE__ARCH_X86_64_UNWIND_H
#define ZTRACE__ARCH_X86_64_UNWIND_H
#ifdef __x86_64__

enum {
    ZTRACE__FP = 6,
    ZTRACE__SP = 7,
    ZTRACE__RETURN_COLUMN = 16,
    ZTRACE__REGISTERS = 17,
    ZTRACE__RETURN_SLOT = 1,
    ZTRACE__CODE_ALIGNMENT = 1,
    ZTRACE__SIGNAL_CONTEXT = 0,
    ZTRACE__CONTEXT_PC = 168,
    ZTRACE__TRAMPOLINE_BYTES = 9
};

#define ZTRACE__PRESERVED_REGISTERS 0xf0c8U /* rbx, rbp, rsp, r12 to r15 */

ZTRACE__FN size_t ztrace__context_offset(unsigned number) {
    static const uint8_t order[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    return 40 + 8 * (size_t)order[number];
}

/* mov $15, %rax; syscall */
ZTRACE__FN int ztrace__is_trampoline(const uint8_t *code) {
    return memcmp(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", ZTRACE__TRAMPOLINE_BYTES) == 0;
}

ZTRACE__INLINE uintptr_t ztrace__plain_address(uintptr_t address) {
    return address;
}

/* The two loads that each frame waits for. A plain sum of two registers is the quickest address
 * there is, and compilers would compute these in other ways. */
ZTRACE__INLINE uintptr_t ztrace__load_size(uintptr_t sizes, uintptr_t pc, uintptr_t *return_slot) {
    uintptr_t size;
    __asm__ volatile("{movzwl (%1,%2), %k0|movzx %k0, word ptr [%1+%2]}"
                     : "=r"(size)
                     : "r"(sizes), "r"(pc));
    *return_slot = 8;
    return size;
}

ZTRACE__INLINE uintptr_t ztrace__load_return(uintptr_t base, uintptr_t offset) {
    uintptr_t pc;
    __asm__ volatile("{movq (%1,%2), %0|mov %0, [%1+%2]}" : "=r"(pc) : "r"(base), "r"(offset));
    return pc;
}

ZTRACE__INLINE uintptr_t ztrace__capture_registers(uintptr_t *value) {
    uintptr_t pc;
    __asm__ volatile("{movq %%rbx, 24(%1)|mov [%1+24], rbx}\n\t"
                     "{movq %%rbp, 48(%1)|mov [%1+48], rbp}\n\t"
                     "{movq %%rsp, 56(%1)|mov [%1+56], rsp}\n\t"
                     "{movq %%r12, 96(%1)|mov [%1+96], r12}\n\t"
                     "{movq %%r13, 104(%1)|mov [%1+104], r13}\n\t"
                     "{movq %%r14, 112(%1)|mov [%1+112], r14}\n\t"
                     "{movq %%r15, 120(%1)|mov [%1+120], r15}\n\t"
                     "{leaq 0(%%rip), %0|lea %0, [rip]}"
                     : "=r"(pc)
                     : "r"(value)
                     : "memory");
    return pc;
}

#endif
#endif
