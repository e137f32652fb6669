#include "remote/target.h"

#include "common/files.h"
#include "remote/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The ELF header, the segments and mostly the build id. */
enum { TELLING_BYTES = 1024, LOCK_PAUSE_US = 2000, LOCK_TRIES = 30 * 1000 };

bool mp_target_open(struct mp_target *target, int pid, const char *measure)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    *target = (struct mp_target){
        .pid = pid, .measure = measure, .memory = open(path, O_RDWR | O_CLOEXEC)};
    if (target->memory < 0)
        return mp_fail(target, "its memory cannot be opened: %s", strerror(errno));
    for (int tries = 0; flock(target->memory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; tries++) {
        if (tries == LOCK_TRIES)
            return mp_fail(target, "another monitorprof has been at work on it for a minute");
        usleep(LOCK_PAUSE_US);
    }
    mp_target_refresh(target);
    return true;
}

void mp_target_close(struct mp_target *target)
{
    mp_objects_free(target->objects);
    mp_mappings_free(&target->mappings);
    free(target->own_code.items);
    free(target->plain_functions.items);
    free(target->status);
    free(target->failure);
    if (target->memory >= 0)
        close(target->memory);
}

void mp_target_refresh(struct mp_target *target)
{
    free(target->status);
    target->status = mp_proc_file(target->pid, NULL, "status");
    mp_mappings_free(&target->mappings);
    target->mappings = mp_mappings_of(target->pid);
}

bool mp_fail(struct mp_target *target, const char *format, ...)
{
    if (!target->failure)
        target->failure = MP_FORMATTED(format);
    return false;
}

bool mp_peek(const struct mp_target *target, uint64_t address, void *bytes, size_t size)
{
    return pread(target->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool mp_poke(const struct mp_target *target, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(target->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/* While the memory exists, reading what is not mapped is an error and not its end. */
bool mp_is_same_image(const struct mp_target *target)
{
    char byte;
    return pread(target->memory, &byte, 1, 0) != 0;
}

bool mp_is_in_own_code(const struct mp_target *target, uint64_t address)
{
    MP_EACH (range, target->own_code)
        if (mp_range_holds(*range, address))
            return !mp_range_holds(target->transfer_code, address);
    return false;
}

static bool starts_alike(const struct mp_target *target, uint64_t start, int fd)
{
    char ours[TELLING_BYTES], theirs[TELLING_BYTES];
    ssize_t size = pread(fd, ours, sizeof ours, 0);
    return size > 0 && mp_peek(target, start, theirs, size) && !memcmp(ours, theirs, size);
}

bool mp_is_copy_of(const struct mp_target *target, uint64_t start, const char *path)
{
    int fd = mp_open_regular(NULL, path);
    if (fd < 0)
        return false;
    bool is_copy = starts_alike(target, start, fd);
    close(fd);
    return is_copy;
}

/* Devices differ between an overlay and what is under it, so the first bytes decide. */
static int open_if_mapped(const struct mp_target *target, const char *path)
{
    int fd = mp_open_regular(NULL, path);
    struct stat file;
    if (fd < 0)
        return -1;
    if (!fstat(fd, &file))
        MP_EACH (mapping, target->mappings)
            if (!mapping->offset && mapping->inode == file.st_ino &&
                starts_alike(target, mapping->start, fd))
                return fd;
    close(fd);
    return -1;
}

int mp_open_mapped(const struct mp_target *target, const char *path, char **ours)
{
    int fd = *path == '/' ? open_if_mapped(target, path) : -1;
    *ours = fd >= 0
                ? mp_strdup(path)
                : mp_sprintf("/proc/%d/%s%s", target->pid, *path == '/' ? "root" : "cwd/", path);
    return fd >= 0 ? fd : open_if_mapped(target, *ours);
}
