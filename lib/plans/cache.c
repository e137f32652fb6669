#include "plans/cache.h"

#include "base/guarded_open.h"
#include "base/sys.h"
#include "base/text.h"
#include "plans/entry.h"

#include <sys/mman.h>

const char *mp_cache_parent(const char *value)
{
    if (value && mp_equal_ignoring_case(value, "off"))
        return NULL;
    /* A relative path would leave folders wherever a program of the run starts. */
    return value && *value == '/' ? value : MP_DEFAULT_CACHE_DIR;
}

/* Whether no other user can rename what we keep in it. */
static bool is_safe_parent(int fd)
{
    struct stat folder = {0};
    return !mp_sys(SYS_fstat, fd, &folder) && mp_is_trusted_owner(folder.st_uid) &&
           (!mp_is_open_to_others(&folder) || folder.st_mode & S_ISVTX);
}

/* In a user namespace, strangers' files may seem to have our id; but then they would not open. */
static bool is_private(int fd, long user, struct stat *status)
{
    return !mp_sys(SYS_fstat, fd, status) && status->st_uid == user &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

static int open_own_folder(int parent, bool create)
{
    char name[32];
    long user = mp_sys(SYS_geteuid, 0);
    mp_format(name, sizeof name, "monitorprof-plans-%ld", user);
    long error = create ? mp_sys(SYS_mkdirat, parent, name, S_IRWXU) : 0;
    if (error && error != -EEXIST)
        return (int)error;
    int fd = (int)mp_sys(SYS_openat, parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return fd == -ENOTDIR || fd == -ELOOP ? -MP_EFOREIGN : fd;
    if (is_private(fd, user, &(struct stat){0}))
        return fd;
    mp_sys_close(fd);
    return -MP_EFOREIGN;
}

int mp_open_cache(const char *parent, bool create)
{
    int above = mp_open_guarded(parent, O_PATH | O_DIRECTORY, 0, MP_ANY_FILE);
    if (above < 0)
        return above;
    int folder = is_safe_parent(above) ? open_own_folder(above, create) : -MP_EFOREIGN;
    mp_sys_close(above);
    return folder;
}

/* A copy, since a mapped file could change after it has been checked, or be cut short. */
static struct mp_cached_plan read_entry(int fd)
{
    struct stat file = {0};
    if (!is_private(fd, mp_sys(SYS_geteuid, 0), &file) || !S_ISREG(file.st_mode) ||
        file.st_size > MP_LARGEST_ENTRY)
        return (struct mp_cached_plan){0};
    long bytes = mp_sys(SYS_mmap, 0, file.st_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (mp_sys_failed(bytes))
        return (struct mp_cached_plan){0};
    if (mp_sys(SYS_read, fd, bytes, file.st_size) == file.st_size)
        return (struct mp_cached_plan){.bytes = (char *)bytes, .mapped_size = file.st_size};
    mp_sys(SYS_munmap, bytes, file.st_size);
    return (struct mp_cached_plan){0};
}

static int open_entry(const char *parent, const char *const *arguments)
{
    int folder = mp_open_cache(parent, false);
    if (folder < 0)
        return folder;
    char name[MP_ENTRY_NAME_SIZE];
    mp_name_entry(arguments, name);
    int fd = (int)mp_sys(SYS_openat, folder, name,
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    mp_sys_close(folder);
    return fd;
}

struct mp_cached_plan mp_fetch_plan(const char *parent, const char *const *arguments)
{
    int fd = open_entry(parent, arguments);
    if (fd < 0)
        return (struct mp_cached_plan){0};
    struct mp_cached_plan plan = read_entry(fd);
    mp_sys_close(fd);
    if (!plan.bytes || (plan.reply_size = mp_reuse_entry(plan.bytes, plan.mapped_size, arguments)))
        return plan;
    mp_sys(SYS_munmap, plan.bytes, plan.mapped_size);
    return (struct mp_cached_plan){0};
}
