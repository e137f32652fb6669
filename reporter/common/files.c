#include "common/files.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

/* openat2() would do this, but only from Linux 5.6 on, and without telling where it arrived. */
char *mp_real_path(const char *root, const char *path)
{
    if (!root)
        return realpath(path, NULL);
    char *real = mp_strdup(""), *pending = mp_strdup(path), *rest = pending;
    int links = 0;
    for (char *name; links <= MOST_LINKS && (name = strsep(&rest, "/"));) {
        if (!strcmp(name, "..") && *real)
            *strrchr(real, '/') = '\0';
        if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
            continue;
        char target[PATH_MAX], *outside = mp_sprintf("%s%s/%s", root, real, name);
        ssize_t length = readlink(outside, target, sizeof target);
        free(outside);
        if (length <= 0) {
            mp_append(&real, "/%s", name);
            continue;
        }
        links++;
        if (*target == '/')
            *real = '\0';
        rest = mp_sprintf("%.*s/%s", (int)length, target, rest ? rest : "");
        free(pending);
        pending = rest;
    }
    free(pending);
    if (links <= MOST_LINKS)
        return real;
    free(real);
    return NULL;
}

/* What /proc has is "regular" and empty, and reading some of it waits or takes data away. */
static int check_regular(int fd)
{
    struct stat status;
    if (fd < 0)
        return -errno;
    if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size)
        return fd;
    close(fd);
    return -ENODEV;
}

static int open_regular(const char *path)
{
    enum { READING = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };
    int handle = check_regular(open(path, O_PATH | O_CLOEXEC));
    if (handle < 0)
        return handle;
    /* Through the handle, the file cannot be swapped meanwhile. Without /proc, the name must do. */
    char same_file[32];
    snprintf(same_file, sizeof same_file, "/proc/self/fd/%d", handle);
    int fd = check_regular(open(access(same_file, F_OK) ? path : same_file, READING));
    close(handle);
    return fd;
}

int mp_open_regular(const char *root, const char *path)
{
    if (!root)
        return open_regular(path);
    char *real = mp_real_path(root, path);
    if (!real)
        return -ELOOP;
    char *outside = mp_sprintf("%s%s", root, real);
    int fd = open_regular(outside);
    free(outside);
    free(real);
    return fd;
}
