#pragma once

/* syscall(), for SYS_execve and SYS_execveat. */
long mp_exec_syscall(long number, long a, long b, long c, long d, long e);
