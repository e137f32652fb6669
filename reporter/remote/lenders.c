#include "remote/lenders.h"

#include "base/compiler.h"
#include "cli/clock.h"
#include "remote/objects.h"
#include "remote/places.h"
#include "remote/transfers.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_PAUSE_US = 60 };

static const double stop_patience_ns = 1e9;
static const char filtered[] = "under a seccomp filter, which may kill it for a call of ours; if "
                               "that only refuses calls, add --despite-seccomp";

struct lender {
    int tid, rank;
    struct mp_glimpse glimpse;
};

typedef MP_VECTOR(struct lender) lenders;

/* From least disturbed to most. */
enum rank { SLEEPS_ON, RUNNING, TIMEOUT_RESTARTS, WRITES, UNFIT };

static enum rank rank_of(const struct mp_glimpse *glimpse, enum mp_need need)
{
    const uint64_t *arguments = glimpse->arguments;
    if (glimpse->state != MP_GLIMPSE_BLOCKED)
        return glimpse->state == MP_GLIMPSE_RUNNING ? RUNNING : UNFIT;
    switch (glimpse->call) {
    case -1:
    case SYS_vfork:
        return UNFIT;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? SLEEPS_ON : TIMEOUT_RESTARTS;
    case SYS_rt_sigtimedwait:
        return arguments[2] ? TIMEOUT_RESTARTS : SLEEPS_ON;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
        return WRITES;
    case SYS_futex:
        return need == MP_NEED_STACK || mp_is_idle_call(SYS_futex, arguments[1], arguments[2])
                   ? SLEEPS_ON
                   : UNFIT;
    case SYS_clock_nanosleep:
    case SYS_nanosleep:
    case SYS_pause:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_select:
    case SYS_wait4:
        return SLEEPS_ON;
    default:
        return TIMEOUT_RESTARTS;
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct lender *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : a->tid - b->tid;
}

static bool was_refused(const lenders *refused, const struct lender *lender)
{
    MP_EACH (earlier, *refused)
        if (earlier->tid == lender->tid && mp_glimpses_agree(&earlier->glimpse, &lender->glimpse))
            return true;
    return false;
}

/* The leader comes late: while it is traced, signals that the process ignores wake its threads. */
static lenders list_lenders(const struct mp_target *target, enum mp_need need,
                            const lenders *refused)
{
    lenders list = {0};
    mp_pids threads = mp_threads_of(target->pid);
    MP_EACH (tid, threads) {
        struct lender lender = {*tid, 0, mp_glimpse_thread(target, *tid)};
        enum rank rank = rank_of(&lender.glimpse, need);
        lender.rank = 2 * (int)rank + (*tid == target->pid);
        if (rank != UNFIT && !was_refused(refused, &lender))
            *MP_PUSH(list) = lender;
    }
    free(threads.items);
    MP_SORT(list, by_rank);
    return list;
}

/* One that would do nothing if it arrived after all, or 0. A filter may forbid sending it. */
static int harmless_signal(const char *status)
{
    static const int ignored_by_default[] = {SIGURG, SIGWINCH};
    uint64_t handled = mp_status_number(status, "SigCgt", 16);
    for (size_t i = 0; i < MP_COUNT(ignored_by_default) && !mp_seccomp_filters(status); i++)
        if (!(handled >> (ignored_by_default[i] - 1) & 1))
            return ignored_by_default[i];
    return 0;
}

/* Returns NULL with the thread stopped, or why it has been let go again. */
static const char *try_thread(struct mp_loan *loan, int tid, enum mp_need need)
{
    struct mp_target *target = loan->target;
    char *status = mp_proc_file(target->pid, NULL, "task/%d/status", tid);
    bool is_trusted = mp_seccomp_filters(status) <= target->trusted_filters;
    loan->harmless_signal = harmless_signal(status);
    loan->own_tid = (int)mp_status_number(status, "NSpid", 10);
    free(status);
    if (!is_trusted)
        return filtered;
    if (!mp_seize(&loan->tracee, target, tid))
        return errno == ESRCH ? "ending" : "traced by another process, or ending";
    mp_interrupt(&loan->tracee);
    const char *hazard = mp_await_stop(&loan->tracee, mp_now_ns() + stop_patience_ns)
                             ? mp_find_hazard(target, &loan->tracee, need)
                             : "asleep in the kernel, or frozen";
    if (!hazard && !mp_lay_frame(target, &loan->tracee, &loan->frame))
        hazard = "where its state cannot be saved";
    if (hazard)
        mp_let_go_whole(target, &loan->tracee);
    else
        target->last_lender = tid;
    return hazard;
}

static const char *try_threads(struct mp_loan *loan, enum mp_need need, lenders *refused,
                               const char *hazard)
{
    lenders list = list_lenders(loan->target, need, refused);
    size_t untrusted = 0;
    MP_EACH (lender, list) {
        if (!(hazard = try_thread(loan, lender->tid, need)))
            break;
        untrusted += hazard == filtered;
        if (lender->glimpse.state == MP_GLIMPSE_BLOCKED)
            *MP_PUSH(*refused) = *lender;
    }
    /* No wait takes a filter away. */
    if (untrusted && untrusted == list.count && refused->count <= untrusted)
        mp_fail(loan->target, "it is %s", filtered);
    free(list.items);
    return hazard;
}

bool mp_borrow(struct mp_target *target, enum mp_need need, double deadline_ns,
               struct mp_loan *loan)
{
    const double second_look_ns = 20e6;
    loan->target = target;
    loan->is_aimed = loan->holds_others = false;
    mp_prepare_safe_points(target, need);
    struct mp_glimpse last = mp_glimpse_thread(target, target->last_lender);
    if (mp_now_ns() < deadline_ns && !target->failure && rank_of(&last, need) == SLEEPS_ON &&
        !try_thread(loan, target->last_lender, need))
        return true;
    /* A thread that has not moved is not stopped again at once: that may restart its timeout. */
    lenders refused = {0};
    const char *hazard = "waiting for a lock, or asleep in the kernel";
    for (double start_ns = mp_now_ns(), looked_ns = start_ns;
         mp_now_ns() < deadline_ns && !target->failure && mp_is_same_image(target) &&
         (hazard = try_threads(loan, need, &refused, hazard));) {
        usleep(random() % MOST_PAUSE_US);
        if (mp_now_ns() - looked_ns < MP_MAX(second_look_ns, looked_ns - start_ns))
            continue;
        looked_ns = mp_now_ns();
        refused.count = 0;
        mp_objects_read(target);
    }
    free(refused.items);
    if (hazard && !mp_is_same_image(target))
        return mp_fail(target, "it has ended, or executed another program");
    return !hazard ||
           mp_fail(target, "none of its threads came to a safe point; the last was %s", hazard);
}
