#include "profile/dump_file.h"

#include "base/sys.h"
#include "base/text.h"
#include "profile/run_key.h"
#include "profile/section.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 160, LOCK_PAUSE_NS = 500 * 1000, LOCK_TRIES = 20 * 1000 };

int mp_write_quietly(int fd, const char *text, size_t length)
{
    uint64_t mask = mp_sys_block_signals();
    long result = 0;
    for (; length; text += result, length -= result) {
        result = mp_sys(SYS_write, fd, text, length);
        if (result <= 0)
            break;
    }
    if (result == -EPIPE || result == -EFBIG) {
        uint64_t raised = 1UL << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
        mp_sys(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
    mp_sys_restore_signals(mask);
    return length == 0 ? 0 : result < 0 ? (int)result : -EIO;
}

/*
 * Gives up after ten seconds: a stopped process that holds the lock must not hang this one. On a
 * borrowed thread, nanosleep() would make the kernel forget the sleep that it was taken from.
 */
static int lock(int fd)
{
    long error;
    for (int tries = 1;
         (error = mp_sys(SYS_flock, fd, LOCK_EX | LOCK_NB)) == -EWOULDBLOCK && tries < LOCK_TRIES;
         tries++)
        mp_sys(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
    return (int)error;
}

static uint64_t number_in_head(int fd, const char *label, unsigned base)
{
    char head[HEAD_SIZE];
    long length = mp_sys(SYS_pread64, fd, head, sizeof head - 1, 0);
    head[MP_MAX(length, 0)] = '\0';
    const char *found = mp_after(head, "monitorprof ") ? mp_find(head, label) : NULL;
    uint64_t number = 0;
    return found && mp_parse_number(found + mp_length(label), base, &number) ? number : 0;
}

uint64_t mp_dump_run_of(int fd)
{
    return number_in_head(fd, "\nrun id=0x", 16);
}

int mp_dump_open(const char *path, bool create, enum mp_file_kinds kinds, struct mp_dump_file *file)
{
    /* Without O_NONBLOCK, a FIFO that nobody reads would hang the program. */
    int fd =
        mp_open_guarded(path, O_RDWR | O_APPEND | O_NONBLOCK | (create ? O_CREAT : 0), 0666, kinds);
    if (fd < 0)
        return fd;
    /* Any other error is from a file system or a sandbox without locks. */
    int error = lock(fd);
    if (error == -EWOULDBLOCK) {
        mp_sys_close(fd);
        return -ENOLCK;
    }
    struct stat status = {0};
    mp_sys(SYS_fstat, fd, &status);
    *file = (struct mp_dump_file){.fd = fd,
                                  .regular = S_ISREG(status.st_mode),
                                  .locked = !error,
                                  .is_ours = mp_is_trusted_owner(status.st_uid) &&
                                             !mp_is_open_to_others(&status),
                                  .id = mp_file_id_of(&status),
                                  .size = status.st_size};
    if (file->regular && file->size) {
        file->run = mp_dump_run_of(fd);
        file->started_s = number_in_head(fd, " started=", 10);
    }
    return 0;
}

uint64_t mp_dump_first_image(const struct mp_dump_file *file)
{
    return file->run ? number_in_head(file->fd, "\nlive image=0x", 16) : 0;
}

bool mp_dump_announces(const struct mp_dump_file *file, uint64_t image, uint64_t offset)
{
    char line[40], text[1024];
    mp_format(line, sizeof line, "\nlive image=0x%lx ", image);
    for (offset -= offset > 0;; offset += sizeof text - sizeof line) {
        long length = mp_sys(SYS_pread64, file->fd, text, sizeof text - 1, offset);
        if (length <= 0)
            return false;
        text[length] = '\0';
        if (mp_find(text, line))
            return true;
    }
}

void mp_dump_close(struct mp_dump_file *file)
{
    /* Closing would not unlock it if another thread has forked meanwhile. */
    mp_sys(SYS_flock, file->fd, LOCK_UN);
    mp_sys_close(file->fd);
}

static int add(void *context, const char *text, size_t length)
{
    const struct mp_dump_file *file = context;
    if (!file->regular)
        mp_sys(SYS_fcntl, file->fd, F_SETFL, O_APPEND);
    return mp_write_quietly(file->fd, text, length);
}

static int commit(struct mp_dump_file *file, int error)
{
    /* Without the lock, what lies beyond `size` may be another process's. */
    if (file->regular && error && file->locked)
        mp_sys(SYS_ftruncate, file->fd, file->size);
    else if (file->regular)
        file->size = mp_sys(SYS_lseek, file->fd, 0, SEEK_END);
    return error;
}

int mp_dump_begin(struct mp_dump_file *file, uint64_t run, uint64_t started_s)
{
    char head[HEAD_SIZE];
    mp_format(head, sizeof head, "monitorprof dump %d\nrun id=0x%lx started=%lu\n", MP_DUMP_VERSION,
              run, started_s);
    file->run = run;
    if (!file->regular || !file->size)
        return commit(file, add(file, head, mp_length(head)));
    /* Overwrite, then cut: ext4 answers truncation to nothing by flushing the file on close. */
    mp_sys(SYS_fcntl, file->fd, F_SETFL, 0);
    int error = add(file, head, mp_length(head));
    mp_sys(SYS_fcntl, file->fd, F_SETFL, O_APPEND);
    file->size = error ? 0 : mp_length(head);
    long cut = mp_sys(SYS_ftruncate, file->fd, file->size);
    return error ? error : (int)cut;
}

/* A writer that was killed may have left half a line. */
static bool ends_a_line(const struct mp_dump_file *file)
{
    char last = '\n';
    if (file->regular && file->size)
        mp_sys(SYS_pread64, file->fd, &last, 1, file->size - 1);
    return last == '\n';
}

int mp_dump_announce(struct mp_dump_file *file, struct mp_state *state, const char *state_path)
{
    state->dump = file->id;
    state->announced_at = file->size;
    char line[256];
    mp_format(line, sizeof line, "%slive image=0x%lx pid=%u key=0x%lx state=\"",
              ends_a_line(file) ? "" : "\n", state->image, state->pid, mp_run_key(state->secret));
    size_t length = mp_length(line);
    int error = 0;
    for (; *state_path && !error; state_path++) {
        mp_escape(*state_path, line + length);
        length += mp_length(line + length);
        if (length + 8 > sizeof line) {
            error = add(file, line, length);
            length = 0;
        }
    }
    line[length++] = '"';
    line[length++] = '\n';
    return commit(file, error ? error : add(file, line, length));
}

int mp_dump_append(struct mp_dump_file *file, struct mp_view view)
{
    return commit(file, mp_write_section(view, false, (struct mp_sink){add, file}));
}

int mp_dump_append_text(struct mp_dump_file *file, const char *section)
{
    return commit(file, add(file, section, mp_length(section)));
}
