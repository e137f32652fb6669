#include "remote/target.h"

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

bool mp_is_copy_of(const struct mp_target *target, uint64_t start, const char *path)
{
    char ours[TELLING_BYTES], theirs[TELLING_BYTES];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, ours, sizeof ours);
    close(fd);
    return size > 0 && mp_peek(target, start, theirs, size) && !memcmp(ours, theirs, size);
}

/* Devices differ between an overlay and what is under it, so the first bytes decide. */
static bool is_mapped(const struct mp_target *target, const char *path)
{
    struct stat file;
    if (stat(path, &file) || !S_ISREG(file.st_mode))
        return false;
    MP_EACH (mapping, target->mappings)
        if (!mapping->offset && mapping->inode == file.st_ino &&
            mp_is_copy_of(target, mapping->start, path))
            return true;
    return false;
}

char *mp_path_to_mapped(const struct mp_target *target, const char *path)
{
    if (*path == '/' && is_mapped(target, path))
        return mp_strdup(path);
    char *theirs = mp_sprintf("/proc/%d/%s%s", target->pid, *path == '/' ? "root" : "cwd/", path);
    if (is_mapped(target, theirs))
        return theirs;
    free(theirs);
    return NULL;
}
