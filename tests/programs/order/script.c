/*
 * Takes and releases locks as its input says, a step at a time, so that nothing can deadlock.
 * A step is a word: a letter, and for most a number. `m` and `rw` are arrays of locks.
 *
 *   L T D U   lock, try, lock with a deadline, unlock m[n]     I   destroy m[n] and make it anew
 *   R W Q V   read, write, try to write, unlock rw[n]          C   wait on a condition with m[n]
 *   E F G     enter, try, leave the program's own lock n       P O lock, unlock spinlock n
 *   X Y       lock, unlock C11 mutex n                         A   make m[n] recursive
 *   H         another thread unlocks m[n]                      |   a new thread goes on
 *   .         print "ready"
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

#define OPAQUE __attribute__((noinline, used))

enum { COUNT = 512 };

pthread_mutex_t m[COUNT];
pthread_rwlock_t rw[COUNT];
pthread_spinlock_t spin[2];
mtx_t c11[2];
long own[COUNT];

OPAQUE void own_enter(long *lock)
{
    while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
        continue;
}

OPAQUE int own_try(long *lock)
{
    return __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE) != 0;
}

OPAQUE void own_leave(long *lock)
{
    __atomic_exchange_n(lock, 0, __ATOMIC_RELEASE);
    __asm__ volatile("nop; nop; nop; nop");
}

static void *unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
    return NULL;
}

static void *in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    void *result;
    if (pthread_create(&thread, NULL, function, argument) || pthread_join(thread, &result))
        abort();
    return result;
}

static int make_recursive(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    return pthread_mutex_init(mutex, &attributes);
}

static int step(char letter, long n)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    static const struct timespec past;
    /* clang-format off */
    switch (letter) {
    case 'L': return pthread_mutex_lock(&m[n]);
    case 'T': return pthread_mutex_trylock(&m[n]);
    case 'D': return pthread_mutex_timedlock(&m[n], &past);
    case 'U': return pthread_mutex_unlock(&m[n]);
    case 'I': return pthread_mutex_destroy(&m[n]) || pthread_mutex_init(&m[n], NULL);
    case 'A': return make_recursive(&m[n]);
    case 'C': return !pthread_cond_timedwait(&never, &m[n], &past);
    case 'H': return in_thread(unlock, &m[n]) != NULL;
    case 'R': return pthread_rwlock_rdlock(&rw[n]);
    case 'W': return pthread_rwlock_wrlock(&rw[n]);
    case 'Q': return pthread_rwlock_trywrlock(&rw[n]);
    case 'V': return pthread_rwlock_unlock(&rw[n]);
    case 'P': return pthread_spin_lock(&spin[n]);
    case 'O': return pthread_spin_unlock(&spin[n]);
    case 'X': return mtx_lock(&c11[n]);
    case 'Y': return mtx_unlock(&c11[n]);
    case 'E': own_enter(&own[n]); return 0;
    case 'F': return own_try(&own[n]);
    case 'G': own_leave(&own[n]); return 0;
    case '.': return puts("ready") < 0 || fflush(stdout);
    default: return 1;
    }
    /* clang-format on */
}

/* Returns NULL at the end of the input. */
static void *follow(void *more)
{
    for (char word[16]; scanf("%15s", word) == 1;) {
        if (*word == '|')
            return more;
        if (step(*word, strtol(word + 1, NULL, 10)))
            abort();
    }
    return NULL;
}

int main(void)
{
    for (int i = 0; i < 2; i++)
        if (pthread_spin_init(&spin[i], 0) || mtx_init(&c11[i], mtx_plain))
            abort();
    while (in_thread(follow, m))
        continue;
    return 0;
}
