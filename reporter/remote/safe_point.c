#include "remote/safe_point.h"

#include "base/compiler.h"
#include "remote/objects.h"
#include "remote/places.h"
#include "remote/signal_frame.h"
#include "remote/transfers.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef PTRACE_GET_RSEQ_CONFIGURATION
#define PTRACE_GET_RSEQ_CONFIGURATION 0x420f
#endif

enum { NEEDED_STACK = MP_LARGEST_SIGNAL_FRAME + 27 * 1024, LOCK_IS_FOUGHT_FOR = 2 };

/* Functions of libc that take none of the locks that dlopen() needs. */
static const char *const plain_names[] = {"accept",        "accept4",
                                          "clock_gettime", "clock_nanosleep",
                                          "epoll_pwait",   "epoll_wait",
                                          "fdatasync",     "fsync",
                                          "getpid",        "kill",
                                          "nanosleep",     "pause",
                                          "poll",          "ppoll",
                                          "pread64",       "pselect",
                                          "pthread_kill",  "pthread_sigmask",
                                          "pwrite64",      "raise",
                                          "read",          "readv",
                                          "recv",          "recvfrom",
                                          "recvmsg",       "sched_yield",
                                          "select",        "send",
                                          "sendmsg",       "sendto",
                                          "sigprocmask",   "sigsuspend",
                                          "sleep",         "usleep",
                                          "wait4",         "waitpid",
                                          "write",         "writev"};

void mp_prepare_safe_points(struct mp_target *target, enum mp_need need)
{
    if (need != MP_NEED_LIBC)
        return;
    mp_look_for_allocators(target);
    for (size_t i = target->plain_functions.count; i < MP_COUNT(plain_names); i++) {
        struct mp_remote_symbol symbol = mp_find_symbol(target, MP_OBJECT_LIBC, plain_names[i]);
        *MP_PUSH(target->plain_functions) =
            (struct mp_range){symbol.address, symbol.address + symbol.size};
    }
}

bool mp_is_idle_call(long number, uint64_t second, uint64_t third)
{
    int operation = (int)second & FUTEX_CMD_MASK;
    /* fork() is made again, with all its locks, if a signal or a stop comes first. */
    if (number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork)
        return false;
    return number != SYS_futex || operation == FUTEX_WAIT_BITSET ||
           (operation == FUTEX_WAIT && (uint32_t)third != LOCK_IS_FOUGHT_FOR);
}

/* The kernel restarts such a sequence when it is interrupted, unless we have gone elsewhere. */
static bool is_in_restartable_sequence(const struct mp_target *target,
                                       const struct mp_tracee *tracee)
{
    struct {
        uint64_t area;
        uint32_t rest[4];
    } configuration = {0};
    struct {
        uint64_t head, start, size;
    } sequence;
    uint64_t current = 0;
    ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tracee->tid, sizeof configuration, &configuration);
    return configuration.area &&
           mp_peek(target, configuration.area + sizeof(uint64_t), &current, sizeof current) &&
           current && mp_peek(target, current, &sequence, sizeof sequence) &&
           tracee->registers.rip - sequence.start < sequence.size;
}

/* Steps try the loader's lock themselves, but wait for the next: that of its list of objects. */
static bool loader_is_busy(const struct mp_target *target, enum mp_need need)
{
    pthread_mutex_t locks[2];
    return !mp_peek(target, target->loader_lock, locks, sizeof locks) || locks[1].__data.__lock ||
           (need == MP_NEED_LIBC && locks[0].__data.__lock);
}

struct walk {
    const struct mp_target *target;
    const struct mp_tracee *tracee;
    enum mp_need need;
    struct mp_remote_stack stack;
};

static bool is_in_libc(const struct walk *walk, size_t index)
{
    return index < walk->stack.count &&
           mp_kind_at(walk->target, walk->stack.frames[index].pc) == MP_OBJECT_LIBC;
}

static bool is_idle(const struct walk *walk)
{
    const struct user_regs_struct *call = &walk->tracee->registers;
    return (mp_will_restart(call) && mp_is_idle_call((long)call->orig_rax, call->rsi, call->rdx)) ||
           mp_was_cut_short(walk->target, walk->tracee);
}

/* The frames from `first` to before `end` are in libc, and those on either side are not. */
static const char *judge_libc(const struct walk *walk, size_t first, size_t end)
{
    const struct mp_remote_frame *frames = walk->stack.frames;
    if (frames[first].is_interrupted) {
        /* A handler returns to one frame in libc, and may have interrupted other code. */
        bool is_restorer = first && end == first + 1 && frames[first].pc == walk->target->restorer;
        bool is_plain = walk->need == MP_NEED_STACK || is_restorer || (!first && is_idle(walk));
        MP_EACH (function, walk->target->plain_functions)
            is_plain |= mp_range_holds(*function, frames[end - 1].pc);
        return is_plain ? NULL : "inside libc, where it may hold the allocator's locks";
    }
    /* What starts a thread has two frames; what starts the program is called by _start. */
    size_t behind = walk->stack.count - end;
    bool is_start = behind == 1 || (!behind && end - first > 1);
    return is_start ? NULL : "in a coroutine, or a function that libc has called";
}

/* Wrappers and return stubs stand between frames that belong together. */
static void leave_out_stubs(struct walk *walk)
{
    size_t kept = 0;
    for (size_t i = 0; i < walk->stack.count; i++) {
        struct mp_remote_frame frame = walk->stack.frames[i];
        if (frame.is_interrupted || !mp_is_in_own_code(walk->target, frame.pc))
            walk->stack.frames[kept++] = frame;
    }
    walk->stack.count = kept;
}

static const char *judge_frames(struct walk *walk)
{
    const struct mp_target *target = walk->target;
    mp_unwind_remote(target, walk->tracee->tid, &walk->stack);
    leave_out_stubs(walk);
    if (!walk->stack.count)
        return "where its stack cannot be read";
    /* A program that is its own allocator is only known to be outside of it while it waits. */
    uint64_t program = target->mappings.items[0].start;
    bool spares_program = walk->need == MP_NEED_LIBC && is_in_libc(walk, 0) && is_idle(walk);
    for (size_t at = 0, end; at < walk->stack.count; at = end) {
        const struct mp_remote_frame *frame = &walk->stack.frames[at];
        const char *hazard = NULL;
        for (end = at + 1; is_in_libc(walk, at) && is_in_libc(walk, end) &&
                           !walk->stack.frames[end].is_interrupted;)
            end++;
        if (frame->is_interrupted && mp_is_in_own_code(target, frame->pc))
            hazard = "inside measure.so";
        else if (mp_kind_at(target, frame->pc) == MP_OBJECT_LOADER)
            hazard = "inside the dynamic loader";
        else if (is_in_libc(walk, at))
            hazard = judge_libc(walk, at, end);
        else if (walk->need == MP_NEED_LIBC && mp_is_in_allocator(target, frame->pc) &&
                 !(spares_program && mp_is_in_same_object(target, frame->pc, program)))
            hazard = "in code that has an allocator of its own, and not waiting";
        if (hazard)
            return hazard;
    }
    return NULL;
}

const char *mp_find_hazard(const struct mp_target *target, const struct mp_tracee *tracee,
                           enum mp_need need)
{
    static struct walk walk;
    if (mp_is_in_own_code(target, tracee->registers.rip))
        return "inside measure.so";
    if (loader_is_busy(target, need))
        return "in a process whose loader was busy";
    if (mp_stack_room(target, tracee) < NEEDED_STACK)
        return "on a small stack, or one that is not its own";
    if (is_in_restartable_sequence(target, tracee))
        return "in a restartable sequence";
    walk.target = target;
    walk.tracee = tracee;
    walk.need = need;
    return judge_frames(&walk);
}
