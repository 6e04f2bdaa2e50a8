/* The registers that unwinding follows, by their DWARF numbers. Each arch_*_unwind.h gives:
 *
 *   ZTRACE__REGISTERS, ZTRACE__SP, ZTRACE__FP, ZTRACE__RETURN_COLUMN, ZTRACE__CODE_ALIGNMENT
 *   ZTRACE__RETURN_SLOT      where every frame keeps its return address, in words below the CFA;
 *                            0 if that varies
 *   ZTRACE__SIGNAL_CONTEXT   from the stack pointer at the signal trampoline to the ucontext
 *   ZTRACE__CONTEXT_PC, ztrace__context_offset    where a ucontext keeps each register
 *   ztrace__load_size, ztrace__load_return        the loads that follow a cached rule
 *   ztrace__is_trampoline, ztrace__plain_address, ztrace__capture_registers
 */
#ifndef ZTRACE__UNWIND_REGISTERS_H
#define ZTRACE__UNWIND_REGISTERS_H

#include "record/arch_aarch64_unwind.h"
#include "record/arch_x86_64_unwind.h"

typedef struct ztrace__registers {
    uintptr_t pc;
    uint32_t known; /* a bit for each of `value` */
    uint32_t exact; /* pc is where the thread was stopped, not a return address */
    uintptr_t value[ZTRACE__REGISTERS];
} ztrace__registers;

#define ZTRACE__ALL_REGISTERS ((uint32_t)((1ULL << ZTRACE__REGISTERS) - 1))
#define ZTRACE__REGISTER_BIT(number) (1U << (number))
#define ZTRACE__SP_AND_FP (ZTRACE__REGISTER_BIT(ZTRACE__SP) | ZTRACE__REGISTER_BIT(ZTRACE__FP))

/* Those of the function that this is inlined into, which must not return while they are in use. */
ZTRACE__INLINE void ztrace__registers_here(ztrace__registers *registers) {
    memset(registers->value, 0, sizeof registers->value);
    registers->pc = ztrace__capture_registers(registers->value);
    registers->known = ZTRACE__PRESERVED_REGISTERS;
    registers->exact = 0;
}

#endif
