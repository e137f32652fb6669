#pragma once

/* syscall(SYS_prctl, ...) or syscall(SYS_seccomp, ...), by which a program may confine itself. */
long mp_confining_syscall(long number, long a, long b, long c, long d, long e);
