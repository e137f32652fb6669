#include "process/transfer.h"

#include "base/sys.h"

#include <sys/socket.h>
#include <sys/uio.h>
#include <ucontext.h>

#ifdef __x86_64__
struct transfer {
    long number, fd, flags;
    const struct iovec *parts;
    size_t part_count;
};

static long move(const struct transfer *transfer, char *bytes, size_t size)
{
    if (transfer->number == SYS_recvfrom)
        return mp_sys(SYS_recvfrom, transfer->fd, bytes, size, transfer->flags);
    if (transfer->number == SYS_write || transfer->number == SYS_writev)
        return mp_sys(SYS_write, transfer->fd, bytes, size);
    return mp_sys(SYS_sendto, transfer->fd, bytes, size, transfer->flags);
}

/* A signal of the program's own, an error or the end stops this where it would have stopped that.
 */
static size_t move_rest(const struct transfer *transfer, size_t moved)
{
    size_t start = 0;
    for (size_t i = 0; i < transfer->part_count; start += transfer->parts[i++].iov_len) {
        size_t end = start + transfer->parts[i].iov_len;
        if (moved >= end)
            continue;
        long result =
            move(transfer, (char *)transfer->parts[i].iov_base + moved - start, end - moved);
        moved += MP_MAX(result, 0);
        if (moved < end)
            break;
    }
    return moved;
}

void mp_finish_transfer(void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    struct iovec whole = {(void *)registers[REG_RSI], registers[REG_RDX]};
    /* The frame has no place for the call's number, so it comes as that of the trap. */
    struct transfer transfer = {registers[REG_TRAPNO], registers[REG_RDI], 0, &whole, 1};
    if (transfer.number == SYS_sendto || transfer.number == SYS_recvfrom) {
        transfer.flags = (int)registers[REG_R10];
    } else if (transfer.number == SYS_writev) {
        transfer.parts = whole.iov_base;
        transfer.part_count = (int)whole.iov_len;
    } else if (transfer.number == SYS_sendmsg) {
        const struct msghdr *message = whole.iov_base;
        transfer = (struct transfer){transfer.number, transfer.fd, (int)registers[REG_RDX],
                                     message->msg_iov, message->msg_iovlen};
    }
    registers[REG_RAX] = (greg_t)move_rest(&transfer, registers[REG_RAX]);
}
#else
/* No visitor comes here. */
void mp_finish_transfer(void *context)
{
    (void)context;
}
#endif
