#include "profile/live.h"

#include "base/sys.h"
#include "base/text.h"
#include "profile/dump_file.h"
#include "profile/run_key.h"
#include "profile/section.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* What a running process may add while it is being read. */
enum { ROOM_TO_GROW = 32 << 20 };

/*
 * The process holds this lock through its mapping, so it goes exactly when the process does. If it
 * has gone, no other can take the state over until the file is closed.
 */
static bool is_in_use(int fd)
{
    return mp_sys(SYS_flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
}

static bool is_private(const struct stat *file, bool whoever_owns_it)
{
    return S_ISREG(file->st_mode) && !(file->st_mode & (S_IRWXG | S_IRWXO)) &&
           file->st_nlink <= 1 && (whoever_owns_it || file->st_uid == mp_sys(SYS_geteuid, 0));
}

/* It is checked before, since opening a device has effects, and after, for a swap. */
static int open_private(int folder, const char *name, int flags, bool whoever_owns_it,
                        struct stat *status)
{
    long fd = mp_sys(SYS_newfstatat, folder, name, status, AT_SYMLINK_NOFOLLOW);
    if (!fd)
        fd = is_private(status, whoever_owns_it)
                 ? mp_sys(SYS_openat, folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                 : -EACCES;
    if (fd < 0 || (!mp_sys(SYS_fstat, fd, status) && is_private(status, whoever_owns_it)))
        return (int)fd;
    mp_sys_close((int)fd);
    return -EACCES;
}

static bool is_running(int folder, const char *name, bool whoever_owns_it)
{
    struct stat status = {0};
    int fd = open_private(folder, name, O_RDONLY, whoever_owns_it, &status);
    if (fd < 0)
        return false;
    bool running = is_in_use(fd);
    mp_sys_close(fd);
    return running;
}

bool mp_live_is_running(int folder, const char *name)
{
    return is_running(folder, name, false);
}

/* What is checked before a state is mapped. The whole would not fit a small stack. */
struct heading {
    uint64_t magic, layout, image, secret[2];
    struct mp_file_id dump;
    uint32_t reserved;
};

static bool read_heading(int fd, struct heading *heading)
{
    char bytes[offsetof(struct mp_state, announced_at)];
    if (mp_sys(SYS_pread64, fd, bytes, sizeof bytes, 0) != sizeof bytes)
        return false;
#define TAKE(field)                                                                          \
    _Static_assert(offsetof(struct mp_state, field) < sizeof bytes, "it has not been read"); \
    mp_copy(&heading->field, bytes + offsetof(struct mp_state, field), sizeof heading->field)
    TAKE(magic);
    TAKE(layout);
    TAKE(image);
    TAKE(secret);
    TAKE(dump);
    TAKE(reserved);
#undef TAKE
    return true;
}

static bool knows_secret(const struct heading *state, const struct mp_live_claim *claim)
{
    uint64_t key = mp_run_key(state->secret);
    for (size_t i = 0; i < claim->key_count; i++)
        if (claim->keys[i] == key)
            return true;
    return false;
}

static int check_claim(const struct mp_live_claim *claim, const struct heading *state,
                       uint32_t owner)
{
    const struct stat *dump = &claim->dump;
    if (owner != dump->st_uid && !knows_secret(state, claim))
        return -ENOKEY;
    bool speaks_for_owner =
        (dump->st_uid == owner || mp_is_trusted_owner(dump->st_uid)) && !mp_is_open_to_others(dump);
    return speaks_for_owner || mp_file_ids_equal(state->dump, mp_file_id_of(dump)) ? 0
                                                                                   : -MP_EFOREIGN;
}

/* A page of zeros follows, so that a text whose end is overwritten meanwhile still has one. */
static int map_state(bool writable, struct mp_live *live)
{
    long base = mp_sys(SYS_mmap, NULL, live->size + MP_LARGEST_PAGE, PROT_READ,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mp_sys_failed(base))
        return (int)base;
    live->base = (char *)base;
    base = mp_sys(SYS_mmap, base, live->size, PROT_READ | (writable ? PROT_WRITE : 0),
                  MAP_SHARED | MAP_FIXED, live->fd, 0);
    return mp_sys_failed(base) ? (int)base : 0;
}

static int check_heading(uint64_t image, const struct mp_live_claim *claim,
                         const struct stat *status, struct mp_live *live)
{
    live->running = is_in_use(live->fd);
    struct heading heading;
    if (!read_heading(live->fd, &heading) || heading.magic != MP_STATE_MAGIC ||
        heading.layout != MP_STATE_LAYOUT || heading.image != image)
        return -EINVAL;
    live->size = MP_MIN((size_t)heading.reserved + (live->running ? ROOM_TO_GROW : 0),
                        MP_MIN((size_t)status->st_size, (size_t)MP_STATE_LIMIT));
    if (live->size < sizeof(struct mp_state))
        return -EINVAL;
    return claim ? check_claim(claim, &heading, status->st_uid) : 0;
}

static bool is_kept(const struct mp_live *live, bool whoever_owns_it)
{
    struct mp_view view = mp_view_of(live->base, live->size);
    if (live->running || view.state->pool.tenancy != MP_VACANT)
        return false;
    char keeper[NAME_MAX + 1];
    mp_format(keeper, sizeof keeper, "%s", mp_view_text(&view, view.state->pool.keeper));
    return is_running(live->folder, mp_base_name(keeper), whoever_owns_it);
}

int mp_live_open(int folder, const char *name, uint64_t image, const struct mp_live_claim *claim,
                 bool writable, struct mp_live *live)
{
    struct stat status = {0};
    bool whoever_owns_it = claim && mp_sys(SYS_geteuid, 0) == 0;
    int fd = open_private(folder, name, writable ? O_RDWR : O_RDONLY, whoever_owns_it, &status);
    *live = (struct mp_live){.fd = fd, .folder = folder};
    mp_format(live->name, sizeof live->name, "%s", name);
    int error = fd < 0 ? fd : check_heading(image, claim, &status, live);
    if (!error)
        error = map_state(writable, live);
    if (error)
        mp_live_close(live);
    else
        live->is_kept = is_kept(live, whoever_owns_it);
    return error;
}

void mp_live_close(struct mp_live *live)
{
    if (live->base)
        mp_sys(SYS_munmap, live->base, live->size + MP_LARGEST_PAGE);
    if (live->fd >= 0)
        mp_sys_close(live->fd);
    *live = (struct mp_live){.fd = -1};
}

uint32_t mp_live_pid(const struct mp_live *live)
{
    return ((const struct mp_state *)live->base)->pid;
}

int mp_live_write(const struct mp_live *live, struct mp_sink sink)
{
    return mp_write_section(mp_view_of(live->base, live->size), live->running, sink);
}
