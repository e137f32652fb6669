#include "features/locks/sharing.h"

#include "base/guarded_open.h"
#include "base/hash.h"
#include "base/sys.h"
#include "features/locks/blame.h"
#include "features/locks/glibc_locks.h"
#include "features/locks/mappings.h"
#include "runtime/helper.h"
#include "runtime/sandbox.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/mman.h>

enum {
    QUEUE_BITS = 13,
    FILE_SIZE = sizeof(struct mp_shared_queue) << QUEUE_BITS,
    MOST_TRIES = 4,
    /* Another mapping may have taken the place of the one that was looked up. */
    MAPPINGS_LAST_NS = 1000 * 1000 * 1000,
};

enum file_state { UNTRIED, MAPPED, UNUSABLE };

bool (*mp_name_shared_queues)(char *path);
bool mp_has_shared_mutexes;
struct mp_shared_queue *mp_shared_queues;

static uint8_t file_state;
static char path[PATH_MAX];

uint64_t mp_identity_if_shared(uint64_t key, enum mp_lock_kind kind)
{
    uintptr_t address = key & MP_DETAIL_VALUE_MASK;
    return mp_may_be_shared((const void *)address, kind)
               ? mp_shared_identity(address, mp_ticks_of_ns(MAPPINGS_LAST_NS))
               : 0;
}

void mp_share_lock(struct mp_lock *lock, uint64_t key, uint64_t identity)
{
    lock->shared = identity;
    /* Waiters elsewhere cannot say so here. A mutex shows them in its word. */
    if (identity && lock->kind == MP_KIND_MUTEX)
        mp_store(&mp_has_shared_mutexes, true);
    else if (identity && !(key & MP_USER_LOCK))
        mp_fetch_add(mp_waiters_for(key), 1);
}

static bool is_ours_alone(const struct stat *file)
{
    return file->st_uid == mp_sys(SYS_geteuid, 0) && !(file->st_mode & (S_IRWXG | S_IRWXO)) &&
           file->st_nlink == 1;
}

/* The mapping keeps the file locked, in forked children too. */
static long map_file(int fd)
{
    struct stat file = {0};
    mp_sys(SYS_fstat, fd, &file);
    if (file.st_nlink && !is_ours_alone(&file))
        return -MP_EFOREIGN;
    long error = mp_sys(SYS_flock, fd, LOCK_SH);
    /* Its last user may have removed it meanwhile. */
    if (error || mp_sys(SYS_fstat, fd, &file) || !file.st_nlink)
        return error ? error : -EAGAIN;
    /* Without room on the device, touching a page would raise SIGBUS. */
    if ((error = mp_sys(SYS_fallocate, fd, 0, 0, FILE_SIZE)))
        return error;
    long address = mp_sys(SYS_mmap, mp_shared_queues, FILE_SIZE, PROT_READ | PROT_WRITE,
                          MAP_SHARED | (mp_shared_queues ? MAP_FIXED : 0), fd, 0);
    if (mp_sys_failed(address))
        return address;
    mp_shared_queues = (struct mp_shared_queue *)address;
    return 0;
}

static long open_file(void *unused)
{
    (void)unused;
    long error = -EAGAIN;
    for (int i = 0; i < MOST_TRIES && error == -EAGAIN; i++) {
        int fd = mp_open_guarded(path, O_RDWR | O_CREAT, 0600, MP_REGULAR_FILE);
        error = fd < 0 ? fd : map_file(fd);
        if (fd >= 0)
            mp_sys_close(fd);
    }
    return error;
}

static MP_COLD void try_file(void)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_lock_word(&mp_image.registry_lock);
    if (file_state == UNTRIED && mp_load(&mp_image.stamp) && !mp_load(&mp_image.finished)) {
        bool is_mapped = mp_sys_limit(RLIMIT_FSIZE) >= FILE_SIZE &&
                         mp_survives(SYS_fallocate, -1, 0, 0) && mp_name_shared_queues(path) &&
                         !mp_run_with_own_descriptors(open_file, NULL);
        mp_store_release(&file_state, is_mapped ? MAPPED : UNUSABLE);
    }
    mp_unlock_word(&mp_image.registry_lock);
    mp_step_back(&aside);
}

MP_INLINE struct mp_shared_queue *place_of(uint64_t identity)
{
    if (mp_unlikely(mp_load_acquire(&file_state) == UNTRIED))
        try_file();
    if (mp_likely(mp_load_acquire(&file_state) == MAPPED))
        return &mp_shared_queues[mp_hash_word(identity, QUEUE_BITS)];
    if (mp_load(&file_state) == UNUSABLE)
        mp_pass_limit(MP_LIMIT_SHARED_LOCKS);
    return NULL;
}

static uint32_t tag_of(uint64_t identity)
{
    return (uint32_t)(identity ^ identity >> 32);
}

struct mp_shared_queue *mp_join_shared_queue(uint64_t identity, uint32_t one, uint32_t *others)
{
    struct mp_shared_queue *place = place_of(identity);
    if (!place)
        return NULL;
    uint64_t tag = tag_of(identity), word = mp_load(&place->users.word);
    do {
        if ((word >> 32 != tag && (uint32_t)word) || mp_count_users(word, one) == UINT16_MAX)
            return NULL;
    } while (!mp_compare_exchange(&place->users.word, &word, tag << 32 | ((uint32_t)word + one)));
    *others = (uint32_t)word;
    if (word >> 32 != tag) {
        mp_store(&place->users.owner, 0);
        mp_store(&place->queue.blamed, mp_all_waiting(mp_load(&place->queue.waiting), 0));
    }
    return place;
}

struct mp_shared_queue *mp_find_shared_queue(uint64_t identity)
{
    struct mp_shared_queue *place = place_of(identity);
    return place && mp_load(&place->users.word) >> 32 == tag_of(identity) ? place : NULL;
}

void mp_remove_unused_queues(int folder, const char *name)
{
    int fd = (int)mp_sys(SYS_openat, folder, name,
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return;
    struct stat file = {0};
    if (!mp_sys(SYS_fstat, fd, &file) && is_ours_alone(&file) &&
        !mp_sys(SYS_flock, fd, LOCK_EX | LOCK_NB) && !mp_sys(SYS_fstat, fd, &file) && file.st_nlink)
        mp_sys(SYS_unlinkat, folder, name, 0);
    mp_sys_close(fd);
}

static long remove_if_unused(void *unused)
{
    (void)unused;
    mp_remove_unused_queues(AT_FDCWD, path);
    return 0;
}

void mp_release_shared_queues(void)
{
    if (mp_load(&file_state) == UNTRIED)
        return;
    mp_lock_word(&mp_image.registry_lock);
    if (mp_exchange(&file_state, UNTRIED) == MAPPED) {
        mp_sys(SYS_mmap, mp_shared_queues, FILE_SIZE, PROT_READ | PROT_WRITE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        mp_run_with_own_descriptors(remove_if_unused, NULL);
    }
    mp_unlock_word(&mp_image.registry_lock);
}
