/* Where glibc differs by architecture. Here no wrapped function has an older namesake. */
#pragma once

#include <stdbool.h>

#define MP_VDSO_CLOCK_GETTIME "__kernel_clock_gettime"
#define MP_VDSO_CLOCK_GETRES "__kernel_clock_getres"

/* The word of a jmp_buf that holds the stack pointer, and how far left it is rotated. */
enum { MP_JMP_BUF_SP = 13, MP_JMP_BUF_ROTATION = 0 };

static inline bool mp_arch_spinlock_is_taken(int word)
{
    return word != 0;
}
