/* What the unwinder needs to know of the CPU. Registers go by their DWARF numbers. */
#pragma once

#include <stdint.h>

enum { MP_ARCH_FP = 6, MP_ARCH_SP = 7, MP_ARCH_RA = 16, MP_ARCH_REGISTERS = 17 };

/* Where hand-written code that aligns the stack keeps its frame, in place of fp. */
enum { MP_ARCH_BASE = 3 };

/* The registers that a call preserves, as a mask. */
#define MP_ARCH_PRESERVED UINT64_C(0xf0c8)

/* Stores the preserved registers, and returns the address at which they have those values. */
static inline __attribute__((always_inline)) uint64_t mp_arch_save_registers(uint64_t *values)
{
    uint64_t pc;
    __asm__ volatile("movq %%rbx, 3*8(%1); movq %%rbp, 6*8(%1); movq %%rsp, 7*8(%1)\n"
                     "movq %%r12, 12*8(%1); movq %%r13, 13*8(%1)\n"
                     "movq %%r14, 14*8(%1); movq %%r15, 15*8(%1)\n"
                     "leaq 0(%%rip), %0"
                     : "=a"(pc)
                     : "r"(values)
                     : "memory");
    return pc;
}

static inline uint64_t mp_arch_strip_address(uint64_t address)
{
    return address;
}

/* glibc keeps it at the top of every stack but the first thread's. */
static inline uintptr_t mp_arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("movq %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* libc's return from a signal handler has unwind information, so no code needs recognising. */
#define MP_ARCH_SIGRETURN_CODE UINT64_C(0)
enum { MP_ARCH_SIGRETURN_REGISTERS = 0 };

/*
 * Which words of a struct _Unwind_Context are the frame's stack pointer and its instruction: in
 * LLVM's libunwind, in libunwind and in libgcc. Tried in this order, none is taken for another.
 */
#define MP_ARCH_UNWIND_CONTEXTS \
    {9, 18}, {2, 3},            \
    {                           \
        18, 19                  \
    }
