/* kinds KIND threads|fork|exec: one duel over a lock of that kind. Prints the wait. */
#include "duel.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>

static int futex_flags;

PLANTED void futex_lock(atomic_int *word)
{
    int is_free = 0;
    if (!atomic_compare_exchange_strong(word, &is_free, 1))
        while (atomic_exchange(word, 2))
            syscall(SYS_futex, word, FUTEX_WAIT | futex_flags, 2, NULL);
}

PLANTED void futex_unlock(atomic_int *word)
{
    if (atomic_exchange(word, 0) == 2)
        syscall(SYS_futex, word, FUTEX_WAKE | futex_flags, 1);
    NO_TAIL_CALL();
}

PLANTED int latch_try(atomic_int *word)
{
    return atomic_exchange(word, 1);
}

PLANTED void latch_take(atomic_int *word)
{
    while (latch_try(word))
        usleep(100);
}

PLANTED void latch_give(atomic_int *word)
{
    *word = 0;
    usleep(0);
}

/* A lock of the program's own, whose mutex is not its first member. */
static struct gate {
    long entries;
    pthread_mutex_t mutex;
} gate;

PLANTED void gate_enter(struct gate *which)
{
    pthread_mutex_lock(&which->mutex);
    which->entries++;
}

PLANTED void gate_leave(struct gate *which)
{
    pthread_mutex_unlock(&which->mutex);
}

#define LOCK ((void *)arena->lock)
DUEL(mutex, pthread_mutex_lock(LOCK), pthread_mutex_lock(LOCK), pthread_mutex_unlock(LOCK))
DUEL(rwlock, pthread_rwlock_rdlock(LOCK), pthread_rwlock_wrlock(LOCK), pthread_rwlock_unlock(LOCK))
DUEL(spinlock, pthread_spin_lock(LOCK), pthread_spin_lock(LOCK), pthread_spin_unlock(LOCK))
DUEL(semaphore, sem_wait(LOCK), sem_wait(LOCK), sem_post(LOCK))
DUEL(futex, futex_lock(LOCK), futex_lock(LOCK), futex_unlock(LOCK))
DUEL(user, latch_take(LOCK), latch_take(LOCK), latch_give(LOCK))
DUEL(inlined, latch_take(LOCK), latch_take(LOCK), *(atomic_int *)LOCK = 0)
DUEL(gate, gate_enter(&gate), gate_enter(&gate), gate_leave(&gate))

PLANTED static void set_up(const char *kind, struct arena *arena, int shared)
{
    pthread_mutexattr_t mutex;
    pthread_rwlockattr_t rwlock;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, shared);
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, shared);
    if (!strcmp(kind, "mutex"))
        pthread_mutex_init(LOCK, &mutex);
    else if (!strcmp(kind, "rwlock"))
        pthread_rwlock_init(LOCK, &rwlock);
    else if (!strcmp(kind, "spinlock"))
        pthread_spin_init(LOCK, shared);
    else if (!strcmp(kind, "semaphore"))
        sem_init(LOCK, shared, 1);
    NO_TAIL_CALL();
}

#define KIND(name)                          \
    {                                       \
#name, guilty_##name, victim_##name \
    }
static const struct kind {
    const char *name;
    void *(*guilty)(void *), *(*victim)(void *);
} kinds[] = {KIND(mutex), KIND(rwlock), KIND(spinlock), KIND(semaphore),
             KIND(futex), KIND(user),   KIND(inlined),  KIND(gate)};

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const struct kind *kind = kinds;
    while (strcmp(kind->name, argv[1]) != 0)
        kind++;
    if (!strcmp(argv[2], "threads")) {
        struct arena *arena = aligned_alloc(64, sizeof *arena);
        *arena = (struct arena){0};
        futex_flags = FUTEX_PRIVATE_FLAG;
        set_up(kind->name, arena, 0);
        pthread_t victim = start(kind->victim, arena);
        kind->guilty(arena);
        CHECK(!pthread_join(victim, NULL));
        printf("%ld\n", arena->waited_ns);
        return 0;
    }
    int fd = strcmp(argv[2], "fork") ? open("arena", O_RDWR | O_CREAT, 0600) : -1;
    CHECK(fd < 0 || ftruncate(fd, sizeof(struct arena)) == 0);
    struct arena *arena = shared_arena(fd);
    if (!strcmp(argv[2], "victim"))
        return kind->victim(arena) != NULL;
    set_up(kind->name, arena, 1);
    if (!fork())
        return fd < 0 ? kind->victim(arena) != NULL
                      : execl(argv[0], argv[0], argv[1], "victim", NULL);
    if (!fork())
        return kind->guilty(arena) != NULL;
    reap();
    printf("%ld\n", arena->waited_ns);
    return 0;
}
