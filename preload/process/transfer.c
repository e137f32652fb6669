#include "process/transfer.h"

#include "base/sys.h"

#include <sys/socket.h>
#include <sys/uio.h>
#include <ucontext.h>

/* A thread may stay here for long, so visitors must be able to tell this code from the probe. */
#define APART __attribute__((section("mp_transfer"), flatten))

#ifdef __x86_64__
struct transfer {
    long number, fd, flags;
    const struct iovec *parts;
    size_t part_count;
};

MP_INLINE long call(long number, long fd, const void *bytes, size_t size, long flags)
{
    return mp_arch_syscall(number, fd, (long)bytes, (long)size, flags, 0, 0);
}

/* A datagram is whole, however short. */
MP_INLINE bool is_stream(long fd)
{
    int type = 0;
    socklen_t size = sizeof type;
    mp_arch_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, (long)&type, (long)&size, 0);
    return type == SOCK_STREAM;
}

MP_INLINE long move(const struct transfer *transfer, char *bytes, size_t size)
{
    if (transfer->number == SYS_recvfrom || transfer->number == SYS_recvmsg)
        return is_stream(transfer->fd)
                   ? call(SYS_recvfrom, transfer->fd, bytes, size, transfer->flags)
                   : 0;
    bool is_write = transfer->number == SYS_write || transfer->number == SYS_writev;
    return call(is_write ? SYS_write : SYS_sendto, transfer->fd, bytes, size, transfer->flags);
}

/* A signal, an error or the end stops this, as it would have stopped the program's call. */
MP_INLINE size_t move_rest(const struct transfer *transfer, size_t moved)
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

APART void mp_finish_transfer(void *context)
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
    } else if (transfer.number == SYS_sendmsg || transfer.number == SYS_recvmsg) {
        const struct msghdr *message = whole.iov_base;
        transfer = (struct transfer){transfer.number, transfer.fd, (int)registers[REG_RDX],
                                     message->msg_iov, message->msg_iovlen};
    }
    registers[REG_RAX] = (greg_t)move_rest(&transfer, registers[REG_RAX]);
}
#else
/* No visitor comes here. */
APART void mp_finish_transfer(void *context)
{
    (void)context;
}
#endif
