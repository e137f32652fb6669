/* What the unwinder needs to know of the CPU. Registers go by their DWARF numbers. */
#pragma once

#include <stdint.h>

enum { MP_ARCH_FP = 29, MP_ARCH_RA = 30, MP_ARCH_SP = 31, MP_ARCH_REGISTERS = 32 };

/* Where hand-written code that aligns the stack keeps its frame, in place of fp. */
enum { MP_ARCH_BASE = 19 };

/* The registers that a call preserves, and the link register, as a mask. */
#define MP_ARCH_PRESERVED UINT64_C(0xfff80000)

/* Stores the preserved registers, and returns the address at which they have those values. */
static inline __attribute__((always_inline)) uint64_t mp_arch_save_registers(uint64_t *values)
{
    register uint64_t pc __asm__("x16");
    __asm__ volatile("stp x19, x20, [%1, 19*8]; stp x21, x22, [%1, 21*8]\n"
                     "stp x23, x24, [%1, 23*8]; stp x25, x26, [%1, 25*8]\n"
                     "stp x27, x28, [%1, 27*8]; stp x29, x30, [%1, 29*8]\n"
                     "mov %0, sp; str %0, [%1, 31*8]; adr %0, ."
                     : "=&r"(pc)
                     : "r"(values)
                     : "memory");
    return pc;
}

/* Takes off the pointer authentication code. The hint is xpaclri, or nothing on older cores. */
static inline uint64_t mp_arch_strip_address(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

/* glibc keeps it at the top of every stack but the first thread's. */
static inline uintptr_t mp_arch_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/*
 * The kernel's return from a signal handler has no usable unwind information. It is known by its
 * code, `mov x8, 139; svc 0`. The interrupted x0 to x30, sp and pc then lie this far above sp.
 */
#define MP_ARCH_SIGRETURN_CODE UINT64_C(0xd4000001d2801168)
enum { MP_ARCH_SIGRETURN_REGISTERS = 128 + 176 + 8 };

/*
 * Which words of a struct _Unwind_Context are the frame's stack pointer and its instruction: in
 * LLVM's libunwind, in libunwind and in libgcc. Tried in this order, none is taken for another.
 */
#define MP_ARCH_UNWIND_CONTEXTS \
    {33, 34}, {2, 3},           \
    {                           \
        98, 99                  \
    }
