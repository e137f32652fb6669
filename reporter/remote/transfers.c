#include "remote/transfers.h"

#include "cli/clock.h"
#include "remote/places.h"
#include "remote/signal_frame.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static uint64_t size_of_parts(const struct mp_target *target, uint64_t parts, size_t count)
{
    static struct iovec copy[UIO_MAXIOV];
    uint64_t size = 0;
    if (count > UIO_MAXIOV || !mp_peek(target, parts, copy, count * sizeof *copy))
        return 0;
    while (count--)
        size += copy[count].iov_len;
    return size;
}

static bool waits_for_all(uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL;
}

/* 0 for a call that may return less. */
static uint64_t size_asked_for(const struct mp_target *target, const struct user_regs_struct *call)
{
    struct msghdr message;
    switch (call->orig_rax) {
    case SYS_write:
        return call->rdx;
    case SYS_writev:
        return size_of_parts(target, call->rsi, (unsigned)call->rdx);
    case SYS_sendto:
        return call->r10 & MSG_DONTWAIT ? 0 : call->rdx;
    case SYS_recvfrom:
        return waits_for_all(call->r10) ? call->rdx : 0;
    case SYS_recvmsg:
        /* With room for descriptors, it ends where some arrive. */
        return !waits_for_all(call->rdx) || !mp_peek(target, call->rsi, &message, sizeof message) ||
                       message.msg_control
                   ? 0
                   : size_of_parts(target, (uintptr_t)message.msg_iov, message.msg_iovlen);
    case SYS_sendmsg:
        return call->rdx & MSG_DONTWAIT || !mp_peek(target, call->rsi, &message, sizeof message)
                   ? 0
                   : size_of_parts(target, (uintptr_t)message.msg_iov, message.msg_iovlen);
    default:
        return 0;
    }
}

bool mp_was_cut_short(const struct mp_target *target, const struct mp_tracee *tracee)
{
    const struct user_regs_struct *call = &tracee->registers;
    if ((long)call->rax <= 0 || call->rax >= size_asked_for(target, call))
        return false;
    char path[64], *facts = mp_proc_file(target->pid, NULL, "fdinfo/%d", (int)call->rdi);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", target->pid, (int)call->rdi);
    struct stat file;
    bool waits = facts && !(mp_status_number(facts, "flags", 8) & O_NONBLOCK) &&
                 !stat(path, &file) && !S_ISREG(file.st_mode);
    free(facts);
    return waits;
}

/* A signal that the program handles would have cut it short anyway, as for a timeout. */
static bool may_go_on(const struct mp_target *target, int tid)
{
    char *status = mp_proc_file(target->pid, NULL, "task/%d/status", tid);
    uint64_t pending =
        mp_status_number(status, "SigPnd", 16) | mp_status_number(status, "ShdPnd", 16);
    bool may = !(pending & mp_status_number(status, "SigCgt", 16) &
                 ~mp_status_number(status, "SigBlk", 16)) &&
               mp_seccomp_filters(status) <= target->trusted_filters;
    free(status);
    return may;
}

void mp_let_go_whole(const struct mp_target *target, struct mp_tracee *tracee)
{
    static struct mp_signal_frame frame;
    if (mp_await_stop(tracee, mp_now_ns() + MP_LAST_WAIT_NS) && target->finish_transfer &&
        mp_was_cut_short(target, tracee) && may_go_on(target, tracee->tid) &&
        mp_stack_room(target, tracee) > MP_LARGEST_SIGNAL_FRAME &&
        mp_lay_frame(target, tracee, &frame))
        mp_aim_at(tracee, &frame, target->finish_transfer,
                  (const uint64_t[]){frame.address + sizeof(uint64_t), 0, 0});
    mp_let_go(tracee);
}
