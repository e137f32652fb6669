/* Tells the recorder that the program has given up system calls, or the processor's counter. */
#include "process/confine.h"

#include "base/sys.h"
#include "runtime/registry.h"
#include "runtime/sandbox.h"
#include "runtime/storage.h"
#include "wrap/late.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

enum { ROOM_AHEAD = 256 * 1024 };
enum confinement { NONE, FILTER, NO_CLOCK };

/* Strict mode takes the counter away too. */
static enum confinement confinement_of(long number, int operation, long mode)
{
    if (number == SYS_seccomp && operation == SECCOMP_SET_MODE_FILTER)
        return FILTER;
    if (number == SYS_seccomp)
        return operation == SECCOMP_SET_MODE_STRICT ? NO_CLOCK : NONE;
    if (operation == PR_SET_SECCOMP)
        return (int)mode == SECCOMP_MODE_FILTER ? FILTER : NO_CLOCK;
    return operation == PR_SET_TSC && (int)mode == PR_TSC_SIGSEGV ? NO_CLOCK : NONE;
}

/* What a vfork() child gives up is no concern of the parent whose memory it has. */
static enum confinement prepare(long number, int operation, long mode)
{
    enum confinement kind = confinement_of(number, operation, mode);
    if (kind == NONE || !mp_image_is_recording())
        return NONE;
    long pid = mp_sys(SYS_getpid, 0);
    if (pid >= 0 && pid != mp_state->pid)
        return NONE;
    if (!mp_is_sandboxed())
        mp_storage_grow_ahead(ROOM_AHEAD);
    return kind;
}

static void confined(enum confinement kind, long filter)
{
    if (kind == FILTER) {
        mp_sandbox_add((const struct sock_fprog *)filter);
        mp_note("limit", "the program installed a seccomp filter; whatever needs a system call "
                         "that it forbids is left out, such as causes of slow calls");
    } else if (kind == NO_CLOCK) {
        mp_sandbox_add(NULL);
        mp_switch_off_functions();
        mp_note("limit", "recording stopped when the program forbade itself the clock "
                         "(strict seccomp or PR_SET_TSC); later calls are missing");
    }
}

long mp_confining_syscall(long number, long a, long b, long c, long d, long e)
{
    long (*next)(long, ...) = mp_next_for(MP_PROBE_syscall, 0);
    enum confinement kind = prepare(number, (int)a, b);
    long result = next(number, a, b, c, d, e);
    if (result >= 0)
        confined(kind, c);
    return result;
}

MP_EXPORT int wrap_prctl(int operation, long b, long c, long d, long e) __asm__("prctl");
int wrap_prctl(int operation, long b, long c, long d, long e)
{
    enum confinement kind = prepare(SYS_prctl, operation, b);
    int result = MP_NEXT(prctl)(operation, b, c, d, e);
    if (result == 0)
        confined(kind, c);
    return result;
}
