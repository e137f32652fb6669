#include "attach/load.h"

#include "attach/reach.h"
#include "attach/steps.h"
#include "cli/clock.h"
#include "remote/lenders.h"
#include "remote/objects.h"
#include "remote/transfers.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In glibc's struct dl_action_result. */
enum { MESSAGE_OFFSET = 24, MESSAGE_SIZE = 200 };

static const double patience_ns = 10e9;

/* Thread-local variables are offsets from the thread pointer. */
struct libc {
    uint64_t dlopen, syscall, trylock, unlock;
    int64_t errno_place, dlerror_place;
    bool may_fork;
};

/* __errno_location() starts by loading that offset. */
static int64_t find_errno(const struct mp_target *target)
{
    static const char load[] = "\x48\x8b\x05";
    uint64_t function = mp_find_symbol(target, MP_OBJECT_LIBC, "__errno_location").address;
    char code[32];
    const char *found = mp_peek(target, function, code, sizeof code)
                            ? memmem(code, sizeof code / 2, load, strlen(load))
                            : NULL;
    int32_t distance;
    int64_t offset;
    if (!found)
        return 0;
    memcpy(&distance, found + strlen(load), sizeof distance);
    uint64_t next = function + (found - code) + strlen(load) + sizeof distance;
    return mp_peek(target, next + distance, &offset, sizeof offset) ? offset : 0;
}

/* A child that is forked in mid-load has a broken loader. Most processes never have a child. */
static bool may_fork_meanwhile(const struct mp_target *target)
{
    return mp_status_number(target->status, "Threads", 10) > 1 && mp_has_had_children(target->pid);
}

static struct libc find_libc(const struct mp_target *target)
{
    /* Before glibc 2.34. It leaves dlerror() alone. */
    struct mp_remote_symbol open = mp_find_symbol(target, MP_OBJECT_LIBC, "__libc_dlopen_mode");
    struct mp_remote_symbol error = mp_find_symbol(target, MP_OBJECT_LIBC, "errno");
    struct mp_remote_symbol result =
        mp_find_symbol(target, MP_OBJECT_LIBC, "__libc_dlerror_result");
    struct libc libc = {open.found ? open.address
                                   : mp_find_symbol(target, MP_OBJECT_LIBC, "dlopen").address,
                        mp_find_symbol(target, MP_OBJECT_LIBC, "syscall").address,
                        mp_find_symbol(target, MP_OBJECT_LIBC, "pthread_mutex_trylock").address,
                        mp_find_symbol(target, MP_OBJECT_LIBC, "pthread_mutex_unlock").address,
                        find_errno(target),
                        0,
                        may_fork_meanwhile(target)};
    if (result.found && error.found && libc.errno_place)
        libc.dlerror_place = libc.errno_place + (int64_t)(result.address - error.address);
    return libc;
}

static bool call_with_text(struct mp_loan *loan, uint64_t function, const uint64_t arguments[3],
                           const char *text)
{
    return mp_poke(loan->target, loan->frame.scratch, text, strlen(text) + 1) &&
           mp_call_remote(loan, function, arguments, 0);
}

/* dlopen() frees the last message, which the program may yet ask dlerror() for. */
static bool open_library(struct mp_loan *loan, const struct libc *libc, const char *path)
{
    struct mp_target *target = loan->target;
    uint64_t place = loan->tracee.registers.fs_base + libc->dlerror_place, kept = 0, result = 0,
             text;
    if (libc->dlerror_place && mp_peek(target, place, &kept, sizeof kept))
        mp_poke(target, place, &result, sizeof result);
    char *marked = mp_sprintf(MP_VISITOR_MARK "%s", path + 1), message[MESSAGE_SIZE] = "";
    loan->holds_others = libc->may_fork;
    bool called =
        call_with_text(loan, libc->dlopen,
                       (const uint64_t[]){loan->frame.scratch, RTLD_NOW | RTLD_GLOBAL, 0}, marked);
    loan->holds_others = false;
    free(marked);
    if (!called || !libc->dlerror_place)
        return called;
    mp_peek(target, place, &result, sizeof result);
    mp_poke(target, place, &kept, sizeof kept);
    if (result && mp_peek(target, result + MESSAGE_OFFSET, &text, sizeof text))
        mp_peek(target, text, message, sizeof message - 1);
    return !result || mp_fail(target, "it cannot load measure.so: %s%s", message,
                              strstr(message, "GLIBC_") ? "; use the portable build" : "");
}

/* A link that the process has swapped in must not lead us to write another file. */
static int open_memfd(const struct mp_target *target, int theirs)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", target->pid, theirs);
    int place = open(path, O_PATH | O_CLOEXEC), fd = -1;
    if (place < 0)
        return -1;
    struct stat file;
    snprintf(path, sizeof path, "/proc/self/fd/%d", place);
    if (!fstat(place, &file) && S_ISREG(file.st_mode) && !file.st_nlink && !file.st_size &&
        file.st_uid == mp_status_number(target->status, "Uid", 10))
        fd = open(path, O_WRONLY | O_CLOEXEC);
    close(place);
    return fd;
}

static bool fill(const struct mp_target *target, int fd, const char *path)
{
    int from = open(path, O_RDONLY | O_CLOEXEC), to = open_memfd(target, fd);
    ssize_t sent = from >= 0 && to >= 0 ? 1 : -1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, INT_MAX);
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
    return !sent;
}

static bool open_through_memory(struct mp_loan *loan, const struct libc *libc, const char *path)
{
    struct mp_target *target = loan->target;
    if (!call_with_text(loan, libc->syscall,
                        (const uint64_t[]){SYS_memfd_create, loan->frame.scratch, MFD_CLOEXEC},
                        "monitorprof-measure"))
        return false;
    int fd = (int)loan->last_call_result;
    if (fd < 0)
        return mp_fail(target,
                       "measure.so is out of its reach, and it cannot make a memfd for it: %s",
                       strerror(-fd));
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    bool opened = fill(target, fd, path) ? open_library(loan, libc, name)
                                         : mp_fail(target, "measure.so cannot be copied into it");
    return mp_call_remote(loan, libc->syscall, (const uint64_t[]){SYS_close, fd, 0}, 0) && opened;
}

/* dlopen() must not wait for it: its holder's constructors may want a lock that the thread has. */
static bool borrow_with_loader_lock(struct mp_target *target, const struct libc *libc,
                                    struct mp_loan *loan)
{
    for (double deadline_ns = mp_now_ns() + patience_ns;
         mp_borrow(target, MP_NEED_LIBC, deadline_ns, loan); mp_give_back(loan)) {
        pthread_mutex_t lock;
        if (mp_end_calls_with(loan, libc->unlock, target->loader_lock) &&
            mp_call_remote(loan, libc->trylock, (const uint64_t[]){target->loader_lock, 0, 0}, 0) &&
            mp_peek(target, target->loader_lock, &lock, sizeof lock) &&
            lock.__data.__owner == loan->own_tid)
            return true;
    }
    return false;
}

static bool load(struct mp_target *target, const char *path, struct mp_loan *loan)
{
    struct libc libc = find_libc(target);
    bool is_in_reach = mp_is_in_reach(target, path);
    if (!libc.dlopen || !libc.syscall || !libc.trylock || !libc.unlock || !libc.errno_place)
        return mp_fail(target, "its C library is not a glibc that is known");
    if (!borrow_with_loader_lock(target, &libc, loan))
        return false;
    uint64_t errno_place = loan->tracee.registers.fs_base + libc.errno_place;
    int error = 0;
    mp_peek(target, errno_place, &error, sizeof error);
    bool opened =
        is_in_reach ? open_library(loan, &libc, path) : open_through_memory(loan, &libc, path);
    mp_end_calls_with(loan, 0, 0);
    if (loan->is_aimed &&
        mp_call_remote(loan, libc.unlock, (const uint64_t[]){target->loader_lock, 0, 0}, 0))
        mp_poke(target, errno_place, &error, sizeof error);
    /* Only measure.so can finish a write that the stop has cut short. */
    if (opened && mp_was_cut_short(target, &loan->tracee) && mp_objects_read(target))
        mp_find_mailbox(target, &(struct mp_mailbox){0});
    mp_give_back(loan);
    return opened && mp_objects_read(target);
}

bool mp_load_measure(struct mp_target *target)
{
    static struct mp_loan loan;
    return mp_range_of_measure(target).end || load(target, target->measure, &loan);
}
