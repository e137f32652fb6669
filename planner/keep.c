#include "keep.h"

#include "base/sys.h"
#include "base/text.h"
#include "inputs.h"
#include "plans/cache.h"
#include "plans/entry.h"
#include "remarks.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ENTRIES = 1024, MOST_BYTES = 64 << 20, SHARE_OF_FREE_SPACE = 16 };

static int folder = -1;

/* The program's seccomp filters hold here too, and the reply must not be lost for the cache. */
static bool survives_keeping(void)
{
    if (mp_sys(SYS_prctl, PR_GET_SECCOMP) <= 0)
        return true;
    int status = -1;
    /* With no exit signal, since SIGCHLD may be ignored. */
    long child = mp_sys(SYS_clone, 0);
    if (!child) {
        mp_sys(SYS_prctl, PR_SET_DUMPABLE, 0);
        mp_sys(SYS_umask, 0);
        mp_sys(SYS_mkdirat, -1);
        mp_sys(SYS_renameat, -1, NULL, -1);
        mp_sys(SYS_fstatfs, -1);
        _exit(0);
    }
    return child > 0 && waitpid((pid_t)child, &status, __WALL) > 0 && !status;
}

static bool is_full(const struct statfs *device)
{
    return (device->f_blocks && !device->f_bavail) || (device->f_files && !device->f_ffree);
}

/* Returns the folder, or a negative errno if it could take no plan at all. */
static int open_for_keeping(const char *parent)
{
    struct statfs device;
    int fd = mp_open_cache(parent, true);
    if (fd < 0 || fstatfs(fd, &device))
        return fd;
    int error = device.f_flags & ST_RDONLY ? -EROFS : is_full(&device) ? -ENOSPC : 0;
    if (error)
        close(fd);
    return error ? error : fd;
}

void mp_prepare_to_keep(const char *const *arguments)
{
    const char *parent = getenv(MP_CACHE_VARIABLE);
    if (!parent || !survives_keeping())
        return;
    /* The program's could deny even the owner. */
    umask(S_IRWXG | S_IRWXO);
    folder = open_for_keeping(parent);
    if (folder >= 0)
        mp_watch_inputs(arguments[0]);
    else if (strcmp(parent, MP_DEFAULT_CACHE_DIR) != 0)
        mp_remark_on_cache(parent, mp_error_text(folder));
}

/* Returns the entry for the caller to free(), or NULL. The reply is read back from stdout. */
static char *assemble(const char *const *arguments, size_t *size)
{
    size_t inputs_size, key_size = 0;
    const char *inputs = mp_settled_inputs(&inputs_size);
    off_t reply_size = fflush(stdout) || ferror(stdout) ? -1 : lseek(STDOUT_FILENO, 0, SEEK_CUR);
    for (size_t i = 0; arguments[i]; i++)
        key_size += strlen(mp_key_part(arguments, i)) + 1;
    *size = mp_entry_padded(reply_size) + inputs_size + mp_entry_padded(key_size) +
            sizeof(struct mp_entry_trailer);
    char *entry = inputs && reply_size > 0 && *size <= MP_LARGEST_ENTRY ? calloc(*size, 1) : NULL;
    if (!entry || pread(STDOUT_FILENO, entry, reply_size, 0) != reply_size) {
        free(entry);
        return NULL;
    }
    char *key = mempcpy(entry + mp_entry_padded(reply_size), inputs, inputs_size);
    for (size_t i = 0; arguments[i]; i++)
        key = stpcpy(key, mp_key_part(arguments, i)) + 1;
    struct mp_entry_trailer *trailer = (struct mp_entry_trailer *)(entry + *size) - 1;
    *trailer = (struct mp_entry_trailer){.magic = MP_ENTRY_MAGIC,
                                         .reply_size = reply_size,
                                         .inputs_size = inputs_size,
                                         .key_size = key_size};
    trailer->checksum = mp_entry_checksum(entry, *size - sizeof trailer->checksum);
    return entry;
}

struct kept {
    char name[MP_ENTRY_NAME_SIZE];
    time_t used; /* to a day, where reads are recorded as usual (relatime) */
    size_t size;
};

static int latest_first(const void *left, const void *right)
{
    const struct kept *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

/* With the drafts that killed planners have left. Returns how many there are. */
static size_t list_entries(struct kept *entries, size_t room)
{
    /* Closing it would close `folder`. */
    DIR *listing = fdopendir(folder);
    size_t count = 0;
    for (const struct dirent *next; listing && count < room && (next = readdir(listing));) {
        struct stat file;
        struct kept *kept = &entries[count];
        if (!strstr(next->d_name, MP_ENTRY_ENDING) ||
            !mp_format(kept->name, sizeof kept->name, "%s", next->d_name) ||
            fstatat(folder, kept->name, &file, AT_SYMLINK_NOFOLLOW))
            continue;
        kept->used = MP_MAX(file.st_atime, file.st_mtime);
        kept->size = file.st_size;
        count++;
    }
    return count;
}

/* Removes those that were used longest ago, until one more of `size` bytes is within the limits. */
static void make_room(size_t size)
{
    static struct kept entries[4 * MOST_ENTRIES];
    size_t count = list_entries(entries, MP_COUNT(entries));
    qsort(entries, count, sizeof *entries, latest_first);
    for (size_t i = 0; i < count; i++) {
        size += entries[i].size;
        if (i + 1 >= MOST_ENTRIES || size > MOST_BYTES)
            unlinkat(folder, entries[i].name, 0);
    }
}

/* The program may need the rest. */
static bool has_space_to_spare(size_t size)
{
    struct statfs device;
    return !fstatfs(folder, &device) &&
           (!device.f_blocks || size <= device.f_bavail * device.f_bsize / SHARE_OF_FREE_SPACE);
}

/* Readers see the old entry or the new one. What a crash leaves of it fails the checksum. */
static void publish(const char *name, const char *entry, size_t size)
{
    char draft[MP_ENTRY_NAME_SIZE];
    mp_format(draft, sizeof draft, "%s-%lx", name, mp_sys_clock_ns(CLOCK_REALTIME));
    int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return;
    bool is_written = write(fd, entry, size) == (ssize_t)size;
    if (close(fd) || !is_written || mp_sys(SYS_renameat, folder, draft, folder, name))
        unlinkat(folder, draft, 0);
}

void mp_keep_reply(const char *const *arguments)
{
    size_t size;
    char name[MP_ENTRY_NAME_SIZE], *entry = folder < 0 ? NULL : assemble(arguments, &size);
    if (entry && size <= mp_sys_limit(RLIMIT_FSIZE) && has_space_to_spare(size)) {
        mp_name_entry(arguments, name);
        make_room(size);
        publish(name, entry, size);
    }
    free(entry);
}
