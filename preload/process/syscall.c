/* The export of syscall(), by which a program may wait, confine itself or end its image. */
#include "process/confine.h"
#include "process/exec.h"
#include "wrap/waits.h"
#include "wrap/wrapper.h"

#include <sys/syscall.h>

/* Ends in a jump, so that a clone or vfork made this way finds the stack as it would have. */
MP_EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e,
                            long f) __asm__("syscall");
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_futex) {
        long result = mp_futex_syscall(a, b, c, d, e, f, MP_CALLER());
        /*
         * A jump would write over `f`, which is the caller's own data if it passed no such thing.
         */
        mp_compiler_barrier();
        return result;
    }
    if (number == SYS_seccomp || number == SYS_prctl)
        return mp_confining_syscall(number, a, b, c, d, e);
    if (number == SYS_execve || number == SYS_execveat)
        return mp_exec_syscall(number, a, b, c, d, e);
    return ((mp_syscall_function *)mp_next_for(MP_PROBE_syscall, MP_CALLER()))(number, a, b, c, d,
                                                                               e, f);
}
