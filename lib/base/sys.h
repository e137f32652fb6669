/*
 * System calls without libc: they leave errno alone, are no cancellation points and cannot land
 * in a function that is being measured. Each returns the kernel's result, a negative errno on
 * failure.
 */
#pragma once

#include "arch_syscall.h"
#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

/* Once it is set, it is asked before each call. Weak, so that all users of this header share it. */
MP_HIDDEN __attribute__((weak)) bool (*mp_sys_forbids)(long number, const long arguments[6]);

static inline bool mp_sys_is_forbidden(long number, const long arguments[6])
{
    __typeof__(mp_sys_forbids) forbids = mp_load(&mp_sys_forbids);
    return forbids && forbids(number, arguments);
}

static inline long mp_sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (mp_sys_is_forbidden(number, (const long[]){a, b, c, d, e, f}))
        return -EPERM;
    return mp_arch_syscall(number, a, b, c, d, e, f);
}

#define MP_SYS_PADDED(number, a, b, c, d, e, f, ...) \
    mp_sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* mp_sys(SYS_close, fd) */
#define mp_sys(...) MP_SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline bool mp_sys_failed(long result)
{
    return (unsigned long)result >= -4095UL;
}

static inline int mp_sys_open(const char *path, int flags, int mode)
{
    return (int)mp_sys(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode);
}

static inline void mp_sys_close(int fd)
{
    mp_sys(SYS_close, fd);
}

/* Reads the start of a file as a string. Returns its length. */
static inline long mp_sys_read_file(const char *path, char *text, size_t size)
{
    int fd = mp_sys_open(path, O_RDONLY | O_NONBLOCK, 0);
    long length = fd < 0 ? fd : mp_sys(SYS_read, fd, text, size - 1);
    if (fd >= 0)
        mp_sys_close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

static inline uint64_t mp_sys_clock_ns(clockid_t clock)
{
    struct timespec now = {0, 0};
    mp_sys(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t mp_sys_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    mp_sys(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

/* No real mask, since SIGKILL cannot be blocked. */
#define MP_MASK_UNCHANGED UINT64_MAX

/* Returns the mask to hand to mp_sys_restore_signals(). */
static inline uint64_t mp_sys_block_signals(void)
{
    /* A blocked SIGSYS or SIGSEGV would kill a sandboxed program that handles its own. */
    uint64_t all = ~(1UL << (SIGSYS - 1) | 1UL << (SIGSEGV - 1) | 1UL << (SIGBUS - 1));
    uint64_t before = MP_MASK_UNCHANGED;
    const long restoring[6] = {SIG_SETMASK, (long)&before, 0, sizeof all, 0, 0};
    if (!mp_sys_is_forbidden(SYS_rt_sigprocmask, restoring))
        mp_sys(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    return before;
}

static inline void mp_sys_restore_signals(uint64_t mask)
{
    /* Whatever filter has been installed since: signals must not stay blocked. */
    if (mask != MP_MASK_UNCHANGED)
        mp_arch_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0, 0);
}
