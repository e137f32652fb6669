/* Where glibc differs by architecture. */
#pragma once

#include <stdbool.h>

/* Functions with an older namesake that behaves differently; preload/arch has the versions too. */
#define MP_FIRST_VERSION "GLIBC_2.2.5"
#define MP_COND_VERSION "GLIBC_2.3.2"
#define MP_SPAWN_VERSION "GLIBC_2.15"

#define MP_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"
#define MP_VDSO_CLOCK_GETRES "__vdso_clock_getres"

/* The word of a jmp_buf that holds the stack pointer, and how far left it is rotated. */
enum { MP_JMP_BUF_SP = 6, MP_JMP_BUF_ROTATION = 17 };

static inline bool mp_arch_spinlock_is_taken(int word)
{
    return word <= 0;
}
