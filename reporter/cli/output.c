#include "cli/output.h"

#include "base/guarded_open.h"
#include "base/text.h"
#include "cli/messages.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

/* `draft` is a name in `folder`, which stays open so that it cannot be swapped for a link. */
static char *target, *draft;
static int folder;

static void discard_draft(void)
{
    if (draft)
        unlinkat(folder, draft, 0);
}

static int open_or_die(const char *path, int flags)
{
    int fd = mp_open_guarded(path, flags, 0666, MP_ANY_FILE);
    if (fd < 0)
        mp_die("cannot write %s: %s", target,
               fd == -MP_EFOREIGN ? mp_error_text(fd) : strerror(-fd));
    return fd;
}

static FILE *stream_or_die(int fd)
{
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        mp_die("cannot write %s: %s", target, strerror(errno));
    return out;
}

static FILE *open_draft(void)
{
    const char *name = mp_base_name(target);
    char *place = mp_sprintf("%.*s.", (int)(name - target), target);
    folder = open_or_die(place, O_PATH | O_DIRECTORY);
    free(place);
    uint32_t tag = 0;
    if (getrandom(&tag, sizeof tag, 0) < 0)
        mp_die("cannot write %s: %s", target, strerror(errno));
    char *unused_name = mp_sprintf("%s.draft-%06" PRIx32, name, tag >> 8);
    FILE *out =
        stream_or_die(openat(folder, unused_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    draft = unused_name;
    atexit(discard_draft);
    return out;
}

FILE *mp_output_open_in_place(const char *path)
{
    target = mp_strdup(path);
    int fd = open_or_die(path, O_WRONLY | O_CREAT);
    /* EINVAL is from a device or a pipe. */
    return stream_or_die(ftruncate(fd, 0) && errno != EINVAL ? -1 : fd);
}

FILE *mp_output_open(const char *path)
{
    if (!path || !strcmp(path, "-"))
        return stdout;
    struct stat status;
    bool exists = !lstat(path, &status);
    /* A device, a pipe or a link such as /dev/stdout must not be replaced. */
    if (exists && !S_ISREG(status.st_mode))
        return mp_output_open_in_place(path);
    target = mp_strdup(path);
    if (exists)
        close(open_or_die(path, O_WRONLY | O_CREAT));
    FILE *out = open_draft();
    if (exists)
        fchmod(fileno(out), status.st_mode & 0777);
    return out;
}

void mp_output_close(FILE *out)
{
    if (out == stdout)
        return;
    bool failed = ferror(out);
    if (fclose(out) || failed || (draft && renameat(folder, draft, folder, mp_base_name(target))))
        mp_die("cannot write %s: %s", target, strerror(errno));
    if (draft)
        close(folder);
    free(draft);
    free(target);
    draft = target = NULL;
}
