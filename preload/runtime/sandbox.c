#include "runtime/sandbox.h"

#include "base/sys.h"
#include "base/text.h"
#include "runtime/filter.h"

#include <elf.h>
#include <linux/audit.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MOST_FILTERS = 256, MOST_INSTRUCTIONS = 2 * BPF_MAXINSNS, CALL_NUMBERS = 512 };
enum outcome { UNTRIED, SURVIVED, DIED };

extern MP_HIDDEN const Elf64_Ehdr __ehdr_start;

/* A filter binds one thread and its descendants; here each binds the whole process. */
static struct sock_filter instructions[MOST_INSTRUCTIONS];
static const struct sock_filter *filters[MOST_FILTERS];
static uint32_t instructions_used, filter_count;
static bool forbids_all, started_filtered;
static uint8_t outcomes[CALL_NUMBERS];

void mp_sandbox_start(void)
{
    started_filtered = mp_sys(SYS_prctl, PR_GET_SECCOMP) > 0;
}

static bool filters_forbid(long number, const long arguments[6])
{
    if (mp_load(&forbids_all))
        return true;
    uint32_t count = mp_load(&filter_count);
    struct seccomp_data call;
    call.nr = (int)number;
    call.arch = __ehdr_start.e_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
    call.instruction_pointer = (uintptr_t)__builtin_return_address(0);
    mp_copy(call.args, arguments, sizeof call.args);
    for (uint32_t i = 0; i < MP_MIN(count, (uint32_t)MOST_FILTERS); i++) {
        const struct sock_filter *code = mp_load_acquire(&filters[i]);
        uint32_t action = code ? mp_run_filter(code, &call) & ~SECCOMP_RET_DATA : SECCOMP_RET_KILL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return true;
    }
    return false;
}

void mp_sandbox_add(const struct sock_fprog *filter)
{
    mp_store(&mp_sys_forbids, filters_forbid);
    uint32_t index = mp_fetch_add(&filter_count, 1);
    uint32_t first = filter ? mp_fetch_add(&instructions_used, filter->len) : 0;
    if (!filter || index >= MOST_FILTERS || first + filter->len > MOST_INSTRUCTIONS) {
        mp_store(&forbids_all, true);
        return;
    }
    mp_copy(&instructions[first], filter->filter, filter->len * sizeof *instructions);
    mp_store_release(&filters[index], &instructions[first]);
}

bool mp_is_sandboxed(void)
{
    return mp_load(&filter_count);
}

/* After unshare(), the first child is a namespace's init, and none can follow once it has ended. */
static bool child_may_be_init(void)
{
    static const char path[] = "/proc/thread-self/ns/pid_for_children";
    struct stat link = {0};
    if (mp_sys(SYS_newfstatat, AT_FDCWD, path, &link, AT_SYMLINK_NOFOLLOW))
        return false;
    /* Before that child, the link leads nowhere in some kernels. */
    if (mp_sys(SYS_newfstatat, AT_FDCWD, path, &link, 0))
        return true;
    uint64_t for_children = link.st_ino;
    mp_sys(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid", &link, 0);
    return link.st_ino != for_children;
}

/* A child with no exit signal is not seen by wait(). */
static enum outcome try_in_child(long number, long a, long b, long c)
{
    if (child_may_be_init())
        return UNTRIED;
    const uint64_t default_action[4] = {(uintptr_t)SIG_DFL};
    int status = -1;
    long child = mp_sys(SYS_clone, 0);
    if (child == 0) {
        mp_sys(SYS_prctl, PR_SET_DUMPABLE, 0);
        mp_sys(SYS_rt_sigaction, SIGSYS, default_action, NULL, sizeof(uint64_t));
        mp_arch_syscall(number, a, b, c, 0, 0, 0);
        mp_arch_syscall(SYS_exit_group, 0, 0, 0, 0, 0, 0);
    }
    while (child > 0 && mp_sys(SYS_wait4, child, &status, __WALL, NULL) == -EINTR) {
    }
    return status == -1 ? UNTRIED : status ? DIED : SURVIVED;
}

bool mp_needs_trial(long number)
{
    return started_filtered && mp_load(&outcomes[number]) == UNTRIED;
}

bool mp_survives(long number, long a, long b, long c)
{
    if (mp_needs_trial(number))
        mp_store(&outcomes[number], try_in_child(number, a, b, c));
    return !started_filtered || mp_load(&outcomes[number]) == SURVIVED;
}
