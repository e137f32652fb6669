/*
 * Exports for the ways that an image ends without exit(), or starts another program. libc calls its
 * own internally, so each needs a wrapper. Most may run in a vfork child, on its parent's memory.
 */
#include "process/exec.h"

#include "arch_glibc.h"
#include "base/sys.h"
#include "base/text.h"
#include "process/environment.h"
#include "process/lifecycle.h"
#include "wrap/late.h"

#include <alloca.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

/* A macro, since the copy lives in the caller's stack frame. */
#define WITH_RUN(environment)                                                                      \
    __extension__({                                                                                \
        size_t size_ = mp_child_environment_size(environment);                                     \
        size_ ? mp_child_environment(environment, alloca(size_ * sizeof(char *))) : (environment); \
    })

MP_EXPORT void _exit(int status)
{
    mp_finish_image(MP_ENDING_EXIT);
    MP_NEXT(_exit)(status);
    __builtin_unreachable();
}

MP_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* Its parent ends inside libc, and its child starts an image of its own. */
MP_EXPORT int daemon(int keep_folder, int keep_descriptors)
{
    long parent = mp_sys(SYS_getpid, 0);
    bool finished = mp_finish_image(MP_ENDING_EXIT);
    int result = MP_NEXT(daemon)(keep_folder, keep_descriptors);
    if (finished && mp_sys(SYS_getpid, 0) == parent)
        mp_resume_image();
    return result;
}

static int failed(int result, bool finished)
{
    if (finished)
        mp_resume_image();
    return result;
}

/* Shells try each folder of PATH in turn; those tries need not each write a section. */
static bool finish_if_runnable(const char *path)
{
    long access = mp_sys(SYS_faccessat, AT_FDCWD, path, F_OK);
    return access != -ENOENT && access != -ENOTDIR && mp_finish_image(MP_ENDING_EXEC);
}

MP_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    bool finished = finish_if_runnable(path);
    return failed(MP_NEXT(execve)(path, arguments, WITH_RUN(environment)), finished);
}

MP_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    bool finished = mp_find(file, "/") ? finish_if_runnable(file) : mp_finish_image(MP_ENDING_EXEC);
    return failed(MP_NEXT(execvpe)(file, arguments, WITH_RUN(environment)), finished);
}

MP_EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    bool finished = mp_finish_image(MP_ENDING_EXEC);
    return failed(MP_NEXT(fexecve)(fd, arguments, WITH_RUN(environment)), finished);
}

MP_EXPORT int execveat(int folder, const char *path, char *const arguments[],
                       char *const environment[], int flags)
{
    bool finished = mp_finish_image(MP_ENDING_EXEC);
    return failed(MP_NEXT(execveat)(folder, path, arguments, WITH_RUN(environment), flags),
                  finished);
}

long mp_exec_syscall(long number, long a, long b, long c, long d, long e)
{
    long (*next)(long, ...) = mp_next_for(MP_PROBE_syscall, 0);
    bool finished = number == SYS_execve ? finish_if_runnable((const char *)a)
                                         : mp_finish_image(MP_ENDING_EXEC);
    long *environment = number == SYS_execve ? &c : &d;
    *environment = (long)WITH_RUN((char *const *)*environment);
    return failed((int)next(number, a, b, c, d, e), finished);
}

MP_EXPORT int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

MP_EXPORT int execvp(const char *file, char *const arguments[])
{
    return execvpe(file, arguments, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool lists_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    while (va_arg(counting, char *))
        count++;
    va_end(counting);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(path, arguments, lists_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, exec, lists_environment)                            \
    MP_EXPORT int name(const char *path, const char *first, ...)            \
    {                                                                       \
        va_list rest;                                                       \
        va_start(rest, first);                                              \
        int result = exec_list(exec, path, first, rest, lists_environment); \
        va_end(rest);                                                       \
        return result;                                                      \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

#define SPAWN(name, symbol)                                                                  \
    MP_EXPORT __typeof__(posix_spawn) wrap_##name __asm__(symbol);                           \
    int wrap_##name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const arguments[],            \
                    char *const environment[])                                               \
    {                                                                                        \
        __typeof__(posix_spawn) *next = mp_next_for(MP_PROBE_##name, 0);                     \
        return next(pid, path, actions, attributes, arguments, WITH_RUN(environment));       \
    }

/* These differ only in what they store: a descriptor in place of a pid. */
SPAWN(pidfd_spawn, "pidfd_spawn")
SPAWN(pidfd_spawnp, "pidfd_spawnp")

#ifdef MP_FIRST_VERSION
SPAWN(posix_spawn, "mp_new_posix_spawn")
SPAWN(posix_spawnp, "mp_new_posix_spawnp")
SPAWN(old_posix_spawn, "mp_old_posix_spawn")
SPAWN(old_posix_spawnp, "mp_old_posix_spawnp")
MP_TWO_VERSIONS(posix_spawn, MP_SPAWN_VERSION);
MP_TWO_VERSIONS(posix_spawnp, MP_SPAWN_VERSION);
#else
SPAWN(posix_spawn, "posix_spawn")
SPAWN(posix_spawnp, "posix_spawnp")
#endif
