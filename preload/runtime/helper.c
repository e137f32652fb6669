/*
 * A descriptor that we open takes the number that another thread is about to be given, and that
 * thread may close it and open its own file in its place. So among threads the job gets a thread
 * of its own, with a descriptor table of its own.
 */
#include "runtime/helper.h"

#include "arch_thread.h"
#include "arch_unwind.h"
#include "base/compiler.h"
#include "base/sys.h"
#include "runtime/sandbox.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* A traced thread lingers until its tracer has looked at it, so the wait for one is bounded. */
enum { UNSHARE = 2, MOST_YIELDS = 1000, LOOK_EVERY_NS = 20 * 1000 * 1000 };

enum {
    /* In all, exactly pthread_create()'s flags, which sandboxes and emulators know. */
    AS_THREAD = CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM,
};

/* 0 if it is not known. */
static uint64_t count_threads(void)
{
    struct stat tasks = {0};
    return mp_sys(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) ? 0 : tasks.st_nlink - 2;
}

bool mp_is_single_threaded(void)
{
    return count_threads() == 1;
}

static void do_job(void *argument)
{
    struct mp_task *task = argument;
    task->result = task->job(task->context);
}

static void do_job_with_own_descriptors(void *argument)
{
    struct mp_task *task = argument;
    /* The first gives an empty table; before Linux 5.9 it takes a copy of the program's. */
    task->result = mp_sys(SYS_close_range, 0, ~0U, UNSHARE);
    if (task->result)
        task->result = mp_sys(SYS_unshare, CLONE_FILES);
    if (!task->result)
        do_job(task);
}

static long start_task(long flags, void (*body)(void *), struct mp_task *task, char *stack,
                       uint32_t *tid)
{
    if (mp_sys_is_forbidden(SYS_clone, (const long[]){flags, (long)stack, (long)tid, 0, 0, 0}) ||
        mp_sys_is_forbidden(SYS_exit, (const long[]){0, 0, 0, 0, 0, 0}))
        return -EPERM;
    return mp_arch_start_thread(flags | CLONE_VM | CLONE_FILES | CLONE_SETTLS |
                                    CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
                                stack + MP_TASK_STACK, tid, mp_arch_thread_pointer(), body, task);
}

/* Returns the id of the task, once it has finished with its stack. */
static __attribute__((noinline)) long run_task(long flags, void (*body)(void *),
                                               struct mp_task *task)
{
    _Alignas(16) char stack[MP_TASK_STACK];
    uint32_t tid = 0;
    long started = start_task(flags, body, task, stack, &tid);
    const struct timespec pause = {.tv_nsec = LOOK_EVERY_NS};
    while (started > 0 && mp_load_acquire(&tid)) {
        long error = mp_sys(SYS_futex, &tid, FUTEX_WAIT, started, task->meanwhile ? &pause : NULL);
        if (error == -ETIMEDOUT && task->meanwhile)
            task->meanwhile();
    }
    return started;
}

/* `threads` is how many there were before. */
static long run_thread(void (*body)(void *), struct mp_task *task, uint64_t threads)
{
    long tid = run_task(AS_THREAD, body, task);
    /* It lingers a little, and unshare() and setns() would fail for a second thread. */
    long pid = mp_sys(SYS_getpid, 0);
    for (int i = 0; tid > 0 && threads <= 1 && i < MOST_YIELDS && !mp_sys(SYS_tgkill, pid, tid, 0);
         i++)
        mp_sys(SYS_sched_yield, 0);
    return tid < 0 ? tid : task->result;
}

bool mp_prepare_own_descriptors(void)
{
    return mp_survives(SYS_close_range, 0, ~0U, UNSHARE);
}

bool mp_own_descriptors_need_trial(void)
{
    return mp_needs_trial(SYS_close_range);
}

long mp_run_with_own_descriptors(long (*job)(void *), void *context)
{
    uint64_t threads = count_threads();
    if (threads == 1) {
        long result = job(context);
        if (result != -EMFILE)
            return result;
    }
    if (!mp_prepare_own_descriptors())
        return -EPERM;
    return run_thread(do_job_with_own_descriptors, &(struct mp_task){job, context, 0, NULL},
                      threads);
}

bool mp_start_among_threads(struct mp_helper *helper, long (*job)(void *), void *context)
{
    uint32_t idle = 0;
    if (count_threads() < 2 || !mp_prepare_own_descriptors() ||
        !mp_compare_exchange(&helper->is_running, &idle, 1))
        return false;
    helper->task = (struct mp_task){.job = job, .context = context};
    if (start_task(AS_THREAD, do_job_with_own_descriptors, &helper->task, helper->stack,
                   &helper->is_running) > 0)
        return true;
    mp_store_release(&helper->is_running, 0);
    return false;
}

long mp_run_on_thread(long (*job)(void *), void *context, void (*meanwhile)(void))
{
    return run_thread(do_job, &(struct mp_task){job, context, 0, meanwhile}, count_threads());
}

long mp_run_with_own_limits(long (*job)(void *), void *context)
{
    struct mp_task task = {job, context, 0, NULL};
    if (mp_sys_is_forbidden(SYS_wait4, (const long[]){0, 0, __WALL, 0, 0, 0}))
        return -EPERM;
    /* With no exit signal, wait() does not see it. */
    long child = run_task(0, do_job, &task);
    while (child > 0 && mp_sys(SYS_wait4, child, NULL, __WALL, NULL) == -EINTR) {
    }
    return child < 0 ? child : task.result;
}
