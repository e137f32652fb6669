/* The functions that measure.so's exports stand in front of. */
#pragma once

#include "base/compiler.h"
#include "profile/catalog.h"

#include <stdbool.h>
#include <stdint.h>

/* Exported to learn of something, and never measured: of locks and the threads that use them, */
#define MP_LOCK_HOOKS(X)      \
    X(call_once)              \
    X(mtx_destroy)            \
    X(mtx_init)               \
    X(pthread_create)         \
    X(pthread_join)           \
    X(pthread_mutex_destroy)  \
    X(pthread_mutex_init)     \
    X(pthread_once)           \
    X(pthread_rwlock_destroy) \
    X(pthread_rwlock_init)    \
    X(pthread_spin_destroy)   \
    X(pthread_spin_init)      \
    X(sem_destroy)            \
    X(thrd_create)            \
    X(thrd_join)

/* what else concerns the measuring of calls, */
#define MP_CALL_HOOKS(X)  \
    X(__cxa_finalize)     \
    X(__longjmp_chk)      \
    X(_dl_find_object)    \
    X(_longjmp)           \
    X(dlclose)            \
    X(longjmp)            \
    X(pthread_setname_np) \
    X(siglongjmp)

/* and the end of the image, its children and its sandbox. */
#define MP_PROCESS_HOOKS(X) \
    X(_exit)                \
    X(daemon)               \
    X(execve)               \
    X(execveat)             \
    X(execvpe)              \
    X(fexecve)              \
    X(pidfd_spawn)          \
    X(pidfd_spawnp)         \
    X(popen)                \
    X(posix_spawn)          \
    X(posix_spawnp)         \
    X(prctl)                \
    X(syscall)              \
    X(system)               \
    X(wordexp)

#define MP_HOOKS(X) MP_LOCK_HOOKS(X) MP_CALL_HOOKS(X) MP_PROCESS_HOOKS(X)

/* Those that have an older version, on architectures with MP_FIRST_VERSION. */
#define MP_OLD_VERSIONS(X)    \
    X(posix_spawn)            \
    X(posix_spawnp)           \
    X(pthread_cond_broadcast) \
    X(pthread_cond_signal)    \
    X(pthread_cond_timedwait) \
    X(pthread_cond_wait)

#define MP_AS_HOOK(symbol) MP_PROBE_##symbol,
#define MP_AS_OLD(symbol) MP_PROBE_old_##symbol,
enum {
    MP_LAST_OF_CATALOG = MP_CATALOG_SIZE - 1,
    MP_LOCK_HOOKS(MP_AS_HOOK) MP_FIRST_CALL_HOOK,
    MP_LAST_LOCK_HOOK = MP_FIRST_CALL_HOOK - 1,
    MP_CALL_HOOKS(MP_AS_HOOK) MP_FIRST_PROCESS_HOOK,
    MP_LAST_CALL_HOOK = MP_FIRST_PROCESS_HOOK - 1,
    MP_PROCESS_HOOKS(MP_AS_HOOK) MP_FIRST_OLD,
    MP_BEFORE_OLD = MP_FIRST_OLD - 1,
    MP_OLD_VERSIONS(MP_AS_OLD) MP_NEXT_COUNT
};

/* NULL for a function that was not there at the start, such as operator new in a C program. */
extern MP_HIDDEN void *mp_next[MP_NEXT_COUNT];

/* False if `attach` opened measure.so, or libmonitorprof did, for regions alone. */
bool mp_is_preloaded(void);
bool mp_was_opened_by_visitor(void);

void mp_find_next_functions(void);

/*
 * The first definition after a preloaded measure.so's among all objects, without the loader's help.
 */
void *mp_first_after_us(const char *name);

/* Whether it is a function of a later glibc than the program's. */
bool mp_glibc_lacks(uint32_t index);

/* The function at `entry` has been patched: wrappers reach it at `resume` from now on. */
void mp_next_replace(uintptr_t entry, uintptr_t resume);

/* Undoes that for all of them, before the patches go. */
void mp_next_restore(void);

/* Where the function of a catalog's wrapper starts, patched or not; 0 if it was not there. */
uintptr_t mp_next_entry(uint32_t probe);

/* The name that a slot of mp_next is looked up by. */
const char *mp_next_symbol(uint32_t index);
/* And the version, or NULL for the default. */
const char *mp_next_version(uint32_t index);

/* Exports mp_new_SYMBOL as the default version of `symbol`, and mp_old_SYMBOL as the first. */
#define MP_TWO_VERSIONS(symbol, version)                            \
    __asm__(".symver mp_new_" #symbol "," #symbol "@@" version "\n" \
            ".symver mp_old_" #symbol "," #symbol "@" MP_FIRST_VERSION)
