/*
 * The file is sparse and as large as it will ever be, so growing needs no descriptor and no
 * permission: the mapping is lengthened in place, and its new pages are reserved before use.
 */
#include "runtime/storage.h"

#include "arch_local.h"
#include "base/guarded_open.h"
#include "base/sys.h"
#include "base/text.h"

#include <sys/file.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

enum { SMALLEST_PAGE = 4096, FIRST_SIZE = 32 * 1024, STEP = 16 * 1024, CHUNK = 4096 };
/* A large state grows by this part of itself. */
enum { STEPS_PER_SIZE = 256 };
/* Most of what lies beyond is old intervals, which nobody touches again. */
enum { MOST_MAPPED_AHEAD = 1024 * 1024 };

MP_SET_AT_FORK static size_t capacity, mapped;
MP_SET_AT_FORK static size_t inherited_size, abandoned_size;
MP_SET_AT_FORK static void *abandoned;
MP_SET_AT_FORK static uint64_t device, inode;
static bool maps_whole;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* Touching a page that the device has no room for raises SIGBUS. A system call gets an error. */
static int reserve(char *start, size_t size)
{
    long result = mp_sys(SYS_madvise, start, size, MADV_POPULATE_WRITE);
    if (result == -EINVAL) {
        /* Before Linux 5.14. With signals blocked, this writes the same mask every time. */
        result = 0;
        for (char *page = start; page < start + size && !result; page += SMALLEST_PAGE) {
            result = mp_sys(SYS_rt_sigprocmask, SIG_BLOCK, NULL, page, sizeof(uint64_t));
            if (!result)
                *(uint64_t *)page = 0;
        }
    }
    return result == -EFAULT ? -ENOSPC : (int)result;
}

/* Far below where the kernel is placing mappings, so that there is room to grow. */
static char *lonely_address(void)
{
    uintptr_t here = (uintptr_t)&mp_image;
    char *address = (char *)((here - here / 128) & ~(uintptr_t)(MP_LARGEST_PAGE - 1));
    return address == (char *)mp_state || address == abandoned ? address - MP_STATE_LIMIT : address;
}

static void remember_file(const struct stat *file)
{
    device = file->st_dev;
    inode = file->st_ino;
}

bool mp_storage_is_in(const struct stat *file)
{
    return file->st_dev == device && file->st_ino == inode;
}

static int create_file(const char *path)
{
    int fd = mp_open_guarded(path, O_RDWR | O_CREAT | O_EXCL, 0600, MP_REGULAR_FILE);
    if (fd < 0)
        return fd;
    struct stat file = {0};
    mp_sys(SYS_fstat, fd, &file);
    remember_file(&file);
    /* Held for as long as the mapping lasts: this is how others tell that the process lives. */
    long error = mp_sys(SYS_flock, fd, LOCK_EX);
    if (!error)
        error = capacity < mapped ? -EFBIG : mp_sys(SYS_ftruncate, fd, capacity);
    if (!error)
        return fd;
    mp_sys(SYS_unlinkat, AT_FDCWD, path, 0);
    mp_sys_close(fd);
    return (int)error;
}

/* Returns the address or a negative errno. `mapped` bytes are mapped and `size` are reserved. */
static long map_state(const char *path, size_t size)
{
    int fd = path ? create_file(path) : -1;
    if (path && fd < 0)
        return fd;
    long base =
        mp_sys(SYS_mmap, maps_whole ? NULL : lonely_address(), mapped, PROT_READ | PROT_WRITE,
               path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    if (path)
        mp_sys_close(fd);
    int error = mp_sys_failed(base) ? (int)base : reserve((char *)base, size);
    if (error && !mp_sys_failed(base))
        mp_sys(SYS_munmap, base, mapped);
    if (error && path)
        mp_sys(SYS_unlinkat, AT_FDCWD, path, 0);
    return error ? error : base;
}

int mp_storage_create(const char *path, struct mp_state **state)
{
    uint64_t limit = path ? mp_sys_limit(RLIMIT_FSIZE) : UINT64_MAX;
    capacity = MP_MIN(limit, (uint64_t)MP_STATE_LIMIT) / MP_LARGEST_PAGE * MP_LARGEST_PAGE;
    /* A file too small for a process's worth of rows is worse than none. */
    if (capacity < (size_t)MP_STATE_LIMIT / 64)
        return -EFBIG;
    mapped = maps_whole ? capacity : MP_LARGEST_PAGE;
    long base = map_state(path, FIRST_SIZE);
    if (mp_sys_failed(base))
        return (int)base;
    *state = (struct mp_state *)base;
    (*state)->used = round_up(sizeof **state, MP_LINE);
    (*state)->reserved = FIRST_SIZE;
    return 0;
}

int mp_storage_take_over(int fd, const struct stat *file, struct mp_state **state)
{
    uint32_t reserved = 0;
    mp_sys(SYS_pread64, fd, &reserved, sizeof reserved, offsetof(struct mp_state, reserved));
    if (reserved < FIRST_SIZE || reserved > file->st_size || file->st_size > MP_STATE_LIMIT)
        return -EINVAL;
    capacity = file->st_size;
    mapped = maps_whole ? capacity : round_up(reserved, MP_LARGEST_PAGE);
    long base = mp_sys(SYS_mmap, maps_whole ? NULL : lonely_address(), mapped,
                       PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mp_sys_failed(base))
        return (int)base;
    /* On tmpfs these pages are then writable too, at a fraction of the cost of a fault for each. */
    mp_sys(SYS_madvise, base, MP_MIN(reserved, (uint32_t)MOST_MAPPED_AHEAD), MADV_POPULATE_READ);
    remember_file(file);
    *state = (struct mp_state *)base;
    return 0;
}

void mp_storage_give_back(struct mp_state *state)
{
    mp_sys(SYS_munmap, state, mapped);
}

void mp_storage_map_whole(void)
{
    maps_whole = true;
}

void mp_storage_forked(void)
{
    inherited_size = mapped;
    if (abandoned)
        mp_sys(SYS_munmap, abandoned, abandoned_size);
    abandoned = NULL;
}

size_t mp_storage_inherited_size(void)
{
    return inherited_size;
}

void mp_storage_abandon(struct mp_state *inherited)
{
    /*
     * If a signal handler forked, the probe that it interrupted has yet to finish with the old
     * addresses. So they stay writable until the next fork, but lead nowhere.
     */
    mp_sys(SYS_mmap, inherited, inherited_size, PROT_READ | PROT_WRITE,
           MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    abandoned = inherited;
    abandoned_size = inherited_size;
}

void mp_storage_release(void)
{
    struct mp_state *state = mp_state;
    mp_blank_state.paused = 1;
    mp_store_release(&mp_state, &mp_blank_state);
    if (state == &mp_blank_state)
        return;
    /* A wrapper that finds itself switched off may just have loaded the old address. */
    mp_storage_forked();
    mp_storage_abandon(state);
}

int mp_storage_refile(const char *path)
{
    if (mp_sys_limit(RLIMIT_FSIZE) < capacity)
        return -EFBIG;
    long copy = map_state(path, mp_state->reserved);
    if (mp_sys_failed(copy))
        return (int)copy;
    mp_copy((void *)copy, mp_state, mp_state->reserved);
    long moved = mp_sys(SYS_mremap, copy, mapped, mapped, MREMAP_MAYMOVE | MREMAP_FIXED, mp_state);
    if (!mp_sys_failed(moved))
        return 0;
    mp_sys(SYS_munmap, copy, mapped);
    mp_sys(SYS_unlinkat, AT_FDCWD, path, 0);
    return (int)moved;
}

bool mp_storage_make_private(void)
{
    /* The parent may have grown it since the fork. */
    size_t size = MP_MIN((size_t)mp_load(&mp_state->reserved), mapped);
    long copy = map_state(NULL, size);
    if (mp_sys_failed(copy))
        return false;
    mp_copy((void *)copy, mp_state, size);
    ((struct mp_state *)copy)->reserved = size;
    if (!mp_sys_failed(
            mp_sys(SYS_mremap, copy, mapped, mapped, MREMAP_MAYMOVE | MREMAP_FIXED, mp_state)))
        return true;
    mp_sys(SYS_munmap, copy, mapped);
    return false;
}

static bool lengthen(size_t size)
{
    if (size <= mapped)
        return true;
    size = round_up(size, MP_LARGEST_PAGE);
    if (mp_sys_failed(mp_sys(SYS_mremap, mp_state, mapped, size, 0)))
        return false;
    mapped = size;
    return true;
}

static MP_COLD bool grow_to(size_t needed)
{
    if (mp_load(&mp_state->out_of_room))
        return false;
    uint64_t signals = mp_sys_block_signals();
    mp_lock_word(&mp_image.growth_lock);
    size_t reserved = mp_state->reserved, size = round_up(needed, STEP);
    size = MP_MAX(size, MP_MIN(round_up(reserved + reserved / STEPS_PER_SIZE, STEP), capacity));
    bool grown = needed <= reserved;
    if (!grown && size <= capacity && lengthen(size) &&
        !reserve(mp_at(reserved), size - reserved)) {
        mp_store_release(&mp_state->reserved, size);
        grown = true;
    }
    if (!grown)
        mp_store(&mp_state->out_of_room, 1);
    mp_unlock_word(&mp_image.growth_lock);
    mp_sys_restore_signals(signals);
    return grown;
}

void *mp_allocate_shared(size_t size)
{
    size = round_up(size, MP_LINE);
    uint32_t used = mp_load(&mp_state->used);
    do {
        if (used + size > mp_load_acquire(&mp_state->reserved) && !grow_to(used + size))
            return NULL;
    } while (!mp_compare_exchange(&mp_state->used, &used, used + size));
    return mp_at(used);
}

void *mp_map_once(void **place, size_t size)
{
    void *memory = mp_load_acquire(place);
    if (mp_likely(memory))
        return memory;
    long fresh = mp_sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mp_sys_failed(fresh))
        return NULL;
    /* Such tables are sparse. */
    mp_sys(SYS_madvise, fresh, size, MADV_NOHUGEPAGE);
    if (mp_compare_exchange(place, &memory, (void *)fresh))
        return (void *)fresh;
    mp_sys(SYS_munmap, fresh, size);
    return memory;
}

void mp_storage_grow_ahead(size_t size)
{
    grow_to(mp_load(&mp_state->used) + size);
}

void *mp_allocate_own(struct mp_thread *thread, size_t size)
{
    size = round_up(size, MP_LINE);
    uint64_t spare = mp_local_fetch_add(&thread->spare, size);
    if ((uint32_t)spare + size <= spare >> 32)
        return mp_at((uint32_t)spare);
    char *chunk = mp_allocate_shared(MP_MAX(size, (size_t)CHUNK));
    uint64_t start = mp_ref_of(chunk);
    mp_store(&thread->spare, chunk ? (start + CHUNK) << 32 | (start + size) : 0);
    return chunk;
}

mp_ref mp_store_text(const char *text)
{
    size_t length = mp_length(text);
    char *copy = mp_allocate_shared(length + 1);
    if (copy)
        mp_copy(copy, text, length);
    return mp_ref_of(copy);
}

void *mp_ensure(mp_ref *place, size_t size, struct mp_thread *owner)
{
    mp_ref ref = mp_load_acquire(place);
    if (ref)
        return mp_at(ref);
    void *fresh = owner ? mp_allocate_own(owner, size) : mp_allocate_shared(size);
    return !fresh || mp_compare_exchange(place, &ref, mp_ref_of(fresh)) ? fresh : mp_at(ref);
}

void mp_push(mp_ref *head, const void *record, mp_ref *link)
{
    mp_ref first = mp_load_acquire(head);
    do
        *link = first;
    while (!mp_compare_exchange(head, &first, mp_ref_of(record)));
}

uint32_t mp_listed_count(const mp_ref *head)
{
    mp_ref first = mp_load_acquire(head);
    return first ? ((const struct mp_listed *)mp_at(first))->id : 0;
}

void mp_push_listed(mp_ref *head, void *record)
{
    struct mp_listed *listed = record;
    mp_ref first = mp_load_acquire(head);
    do {
        listed->next = first;
        listed->id = mp_listed_count(&first) + 1;
    } while (!mp_compare_exchange(head, &first, mp_ref_of(record)));
}

bool mp_storage_is_tight(void)
{
    return mp_load(&mp_state->used) > capacity / 4;
}
