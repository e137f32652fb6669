/*
 * system(), popen() and wordexp() take no environment but the process's own, so they are lent one
 * that names the run. The program gets its own back: it may have allocated that, and go on to free
 * it.
 */
#include "process/shell.h"

#include "base/sys.h"
#include "base/text.h"
#include "process/environment.h"
#include "runtime/context.h"
#include "wrap/late.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wordexp.h>

/* Unlike the handlers of pthread_cleanup_push(), glibc runs these for a longjmp too. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*handler)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int runs_handler);

/* Never unmapped, since another thread may be in getenv(). */
static char **lent;
static size_t room;
/* While there is a loan: the program's array, and the entries in it that ours stand in for. */
MP_SET_AT_FORK static char **own;
static char *displaced[MP_MOST_ADDED_VARIABLES];

/* This thread's share of mp_image.shells. */
static __thread uint8_t own_shells;

static bool make_room(size_t count)
{
    if (count <= room)
        return true;
    long memory = mp_sys(SYS_mmap, NULL, 2 * count * sizeof *lent, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mp_sys_failed(memory))
        return false;
    lent = (char **)memory;
    room = 2 * count;
    return true;
}

/* Copies without our entries. Writes only what differs, since `to` may be read-only. */
static void copy_back(char *const *from, char **to)
{
    for (;; from++) {
        int added = mp_added_variable(*from);
        char *entry = added < 0 ? *from : displaced[added];
        if (*from && !entry)
            continue;
        if (*to != entry)
            mp_store(to, entry);
        if (!*to++)
            return;
    }
}

/*
 * Meanwhile, setenv() and unsetenv() have either changed the lent array in place, which never
 * lengthens it, or moved the environment to a new one.
 */
static void end_loan(void)
{
    char **present = environ;
    if (own && present == lent) {
        copy_back(lent, own);
        mp_compare_exchange(&environ, &present, own);
    }
    if (own && present && present != lent)
        copy_back(present, present);
    /* A thread that has put it aside will bring it back. */
    if (own && present != lent)
        copy_back(lent, lent);
    own = NULL;
}

static void lend(void)
{
    mp_image.shells++;
    own_shells++;
    if (!mp_child_environment_size(environ))
        return;
    end_loan();
    char **present = environ;
    size_t count = mp_child_environment_size(present);
    if (!count || !make_room(count))
        return;
    mp_find_displaced(present, displaced);
    own = present;
    mp_compare_exchange(&environ, &present, mp_child_environment(present, lent));
}

static void take_back(void)
{
    own_shells--;
    /* It is 0 in the child of a signal handler that called _Fork(). */
    if (mp_image.shells && !--mp_image.shells)
        end_loan();
}

/* Before glibc 2.31, this child may be the one that is to become the shell. */
void mp_shells_forked(void)
{
    mp_image.shells = own_shells;
    if (!own_shells)
        end_loan();
}

static void under_lock(void *step)
{
    uint64_t signals = mp_sys_block_signals();
    mp_lock_word(&mp_image.shell_lock);
    ((void (*)(void))step)();
    mp_unlock_word(&mp_image.shell_lock);
    mp_sys_restore_signals(signals);
}

/* Most processes have inherited the variable. */
static bool needs_loan(void)
{
    char **present = environ;
    return mp_child_environment_size(present) || mp_has_added_variable(present);
}

/* With signals blocked, so that no handler can jump out between the two steps. */
static void begin_call(struct _pthread_cleanup_buffer *cleanup)
{
    uint64_t signals = mp_sys_block_signals();
    under_lock(lend);
    _pthread_cleanup_push(cleanup, under_lock, take_back);
    mp_sys_restore_signals(signals);
}

static void end_call(struct _pthread_cleanup_buffer *cleanup)
{
    uint64_t signals = mp_sys_block_signals();
    _pthread_cleanup_pop(cleanup, true);
    mp_sys_restore_signals(signals);
}

#define RETURN_WITH_LOAN(wanted, call)      \
    if (!(wanted) || !needs_loan())         \
        return call;                        \
    struct _pthread_cleanup_buffer cleanup; \
    begin_call(&cleanup);                   \
    __typeof__(call) result = call;         \
    end_call(&cleanup);                     \
    return result

MP_EXPORT int system(const char *command)
{
    RETURN_WITH_LOAN(true, MP_NEXT(system)(command));
}

MP_EXPORT FILE *popen(const char *command, const char *mode)
{
    RETURN_WITH_LOAN(true, MP_NEXT(popen)(command, mode));
}

MP_EXPORT int wordexp(const char *words, wordexp_t *expansion, int flags)
{
    bool may_run_command = !(flags & WRDE_NOCMD) && (mp_find(words, "$(") || mp_find(words, "`"));
    RETURN_WITH_LOAN(may_run_command, MP_NEXT(wordexp)(words, expansion, flags));
}
