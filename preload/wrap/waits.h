#pragma once

#include <stdint.h>

typedef long mp_syscall_function(long, long, long, long, long, long, long);

/* syscall(SYS_futex, ...), on which Rust, Abseil and C++20 build their locks. */
long mp_futex_syscall(long a, long b, long c, long d, long e, long f, uintptr_t caller);
