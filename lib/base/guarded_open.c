/*
 * The kernel's own guards (fs.protected_symlinks and its kin) are often off, and cover only sticky
 * folders. Each step here starts from a descriptor, so nothing that was checked can be swapped.
 */
#include "base/guarded_open.h"

#include "base/sys.h"
#include "base/text.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>

enum { MOST_LINKS = 40, IS_LINK = INT_MIN, PATH_ONLY = O_PATH | O_DIRECTORY };

#define ANYONE UINT32_MAX

/* Mapped, since the stack may be a very small one. */
struct walk {
    int folder;
    unsigned links;
    char *rest; /* of the path. It ends where `path` does, and links' targets go before it. */
    struct stat status, folder_status, other_status;
    struct statfs device;
    char name[NAME_MAX + 1], target[PATH_MAX], path[2 * PATH_MAX];
};

bool mp_is_trusted_owner(uint32_t owner)
{
    return owner == 0 || owner == mp_sys(SYS_geteuid, 0);
}

bool mp_is_open_to_others(const struct stat *status)
{
    return status->st_mode & S_IWOTH ||
           (status->st_mode & S_IWGRP && status->st_gid != status->st_uid);
}

static int open_here(const struct walk *walk, int flags, int mode)
{
    return (int)mp_sys(SYS_openat, walk->folder, walk->name, flags | O_CLOEXEC | O_NOCTTY, mode);
}

/* Goes on from `folder`, or passes on the error that it is. */
static int enter(struct walk *walk, int folder)
{
    if (folder < 0)
        return folder;
    if (walk->folder >= 0)
        mp_sys_close(walk->folder);
    walk->folder = folder;
    return 0;
}

static int put_before_rest(struct walk *walk, const char *text, size_t length)
{
    if (!length)
        return -ENOENT;
    if (length >= PATH_MAX || length > (size_t)(walk->rest - walk->path))
        return -ENAMETOOLONG;
    walk->rest -= length;
    mp_copy(walk->rest, text, length);
    return *text == '/' ? enter(walk, mp_sys_open("/", PATH_ONLY, 0)) : 0;
}

/* A path that ends in a slash ends in ".". */
static int take_name(struct walk *walk)
{
    while (*walk->rest == '/')
        walk->rest++;
    int length = 0;
    while (walk->rest[length] && walk->rest[length] != '/')
        length++;
    bool fits = mp_format(walk->name, sizeof walk->name, "%.*s", length ? length : 1,
                          length ? walk->rest : ".");
    walk->rest += length;
    return fits ? 0 : -ENAMETOOLONG;
}

/* The links of /proc are the kernel's own, and their text need not be a path. */
static bool is_in_proc(struct walk *walk)
{
    return !mp_sys(SYS_fstatfs, walk->folder, &walk->device) &&
           walk->device.f_type == PROC_SUPER_MAGIC;
}

/* A user may lead us to a folder of their own, where they decide what there is anyway. */
static int enter_on_word_of(struct walk *walk, uint32_t user)
{
    int error = enter(walk, open_here(walk, PATH_ONLY, 0));
    if (!error)
        error = (int)mp_sys(SYS_fstat, walk->folder, &walk->status);
    return error || walk->status.st_uid == user ? error : -MP_EFOREIGN;
}

/* A rename or a hard link changes the first of these times. */
static bool is_where_it_was_made(const struct stat *link)
{
    return link->st_nlink == 1 && link->st_ctim.tv_sec == link->st_mtim.tv_sec &&
           link->st_ctim.tv_nsec == link->st_mtim.tv_nsec;
}

/*
 * Who gave the link its name. Anyone who can write to a folder can rename a link there, or move one
 * in, whoever owns it. Times are coarse, so root goes by them only where no such rename is allowed.
 */
static uint32_t author_of(const struct stat *link, const struct stat *folder)
{
    bool is_ours = mp_is_trusted_owner(folder->st_uid), is_open = mp_is_open_to_others(folder);
    if (!mp_is_trusted_owner(link->st_uid) || (is_ours && !is_open))
        return link->st_uid;
    if (is_where_it_was_made(link) &&
        ((is_ours && folder->st_mode & S_ISVTX) || mp_sys(SYS_geteuid, 0)))
        return link->st_uid;
    return is_open ? ANYONE : folder->st_uid;
}

/* In a user namespace, root's /dev/stdout and its kin have no known owner. */
static bool is_in_dev(struct walk *walk)
{
    struct stat *dev = &walk->other_status, *folder = &walk->folder_status;
    return !mp_sys(SYS_newfstatat, AT_FDCWD, "/dev", dev, 0) && dev->st_dev == folder->st_dev &&
           dev->st_ino == folder->st_ino && !mp_is_open_to_others(dev);
}

static int follow_link(struct walk *walk, bool is_folder)
{
    int link = ++walk->links > MOST_LINKS ? -ELOOP : open_here(walk, O_PATH | O_NOFOLLOW, 0);
    if (link < 0)
        return link;
    long length = mp_sys(SYS_fstat, link, &walk->status);
    if (!length)
        length = S_ISLNK(walk->status.st_mode)
                     ? mp_sys(SYS_readlinkat, link, "", walk->target, sizeof walk->target)
                     : -ENOTDIR;
    mp_sys_close(link);
    int error = (int)(length < 0 ? length : mp_sys(SYS_fstat, walk->folder, &walk->folder_status));
    if (error)
        return error;
    uint32_t author = author_of(&walk->status, &walk->folder_status);
    if (mp_is_trusted_owner(author) || is_in_dev(walk))
        return put_before_rest(walk, walk->target, length);
    return is_folder ? enter_on_word_of(walk, author) : -MP_EFOREIGN;
}

static int enter_folder(struct walk *walk)
{
    int folder = open_here(walk, PATH_ONLY | O_NOFOLLOW, 0);
    if (folder != -ENOTDIR)
        return enter(walk, folder);
    return is_in_proc(walk) ? enter(walk, open_here(walk, PATH_ONLY, 0)) : follow_link(walk, true);
}

/* Judges the file that `walk->status` describes. */
static int check_file(struct walk *walk, int flags, enum mp_file_kinds kinds)
{
    const struct stat *file = &walk->status, *folder = &walk->folder_status;
    if (kinds == MP_REGULAR_FILE && !S_ISREG(file->st_mode))
        return -EMEDIUMTYPE;
    bool is_foreign = !mp_is_trusted_owner(file->st_uid);
    /* Its owner could keep us waiting for ever. */
    if (S_ISFIFO(file->st_mode) && is_foreign)
        return -MP_EFOREIGN;
    if (!S_ISREG(file->st_mode) || !(flags & O_CREAT) || (!is_foreign && file->st_nlink <= 1))
        return 0;
    int error = (int)mp_sys(SYS_newfstatat, walk->folder, ".", folder, 0);
    bool is_planted = is_foreign && file->st_uid != folder->st_uid && folder->st_mode & S_IWOTH;
    /* A hard link has no owner of its own: anyone who can write to the folder may have made it. */
    bool may_be_linked = file->st_nlink > 1 &&
                         (!mp_is_trusted_owner(folder->st_uid) || mp_is_open_to_others(folder));
    return !error && (is_planted || may_be_linked) ? -MP_EFOREIGN : error;
}

/* It is checked before, since opening a FIFO or a device has effects, and after, for a swap. */
static int open_file(struct walk *walk, int flags, int mode, enum mp_file_kinds kinds)
{
    bool is_there = !(flags & O_EXCL) && !mp_sys(SYS_newfstatat, walk->folder, walk->name,
                                                 &walk->status, AT_SYMLINK_NOFOLLOW);
    if (is_there && S_ISLNK(walk->status.st_mode))
        return is_in_proc(walk) ? open_here(walk, flags, mode) : IS_LINK;
    int error = is_there ? check_file(walk, flags, kinds) : 0;
    int fd = error ? error : open_here(walk, flags | O_NOFOLLOW, mode);
    if (fd < 0)
        return fd;
    error = (int)mp_sys(SYS_fstat, fd, &walk->status);
    error = error ? error : check_file(walk, flags, kinds);
    if (error)
        mp_sys_close(fd);
    return error ? error : fd;
}

static int open_rest(struct walk *walk, int flags, int mode, enum mp_file_kinds kinds)
{
    int result = 0;
    while (!result && !(result = take_name(walk))) {
        if (*walk->rest)
            result = enter_folder(walk);
        else if ((result = open_file(walk, flags, mode, kinds)) == IS_LINK)
            result = follow_link(walk, false);
        else
            break;
    }
    return result;
}

int mp_open_guarded(const char *path, int flags, int mode, enum mp_file_kinds kinds)
{
    long memory = mp_sys(SYS_mmap, NULL, sizeof(struct walk), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mp_sys_failed(memory))
        return (int)memory;
    struct walk *walk = (struct walk *)memory;
    walk->folder = -1;
    walk->rest = &walk->path[sizeof walk->path - 1];
    if (flags & O_DIRECTORY)
        *--walk->rest = '/';
    int result = put_before_rest(walk, path, mp_length(path));
    if (!result && walk->folder < 0)
        result = enter(walk, mp_sys_open(".", PATH_ONLY, 0));
    if (!result)
        result = open_rest(walk, flags, mode, kinds);
    if (walk->folder >= 0)
        mp_sys_close(walk->folder);
    mp_sys(SYS_munmap, walk, sizeof *walk);
    return result;
}
