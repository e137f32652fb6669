#pragma once

#include "arch_scalable.h"

#define MP_ARCH_LARGEST_PAGE 65536

/* The stack that it takes to keep vector registers across a system call. */
#define MP_ARCH_SYSCALL_STACK (sizeof(struct mp_scalable) + 128)

static inline long mp_plain_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static __attribute__((noinline, unused)) long mp_sparing_syscall(long number, long a, long b,
                                                                 long c, long d, long e, long f)
{
    struct mp_scalable area;
    bool saved = mp_save_scalable(&area);
    long result = mp_plain_syscall(number, a, b, c, d, e, f);
    if (saved)
        mp_restore_scalable(&area);
    return result;
}

static inline long mp_arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return __builtin_expect(mp_keeps_scalable, false) ? mp_sparing_syscall(number, a, b, c, d, e, f)
                                                      : mp_plain_syscall(number, a, b, c, d, e, f);
}
