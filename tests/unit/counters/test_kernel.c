/* The shared library on the real kernel, with software events whose counts are known. */
#include "../machine.h"
#include "checks.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Code and stacks that are touched for the first time fault too. */
#define expect_faults(count, pages)                                                   \
    do {                                                                              \
        uint64_t count_ = (count);                                                    \
        cr_expect(count_ >= (pages) && count_ < (pages) + 250, "%lu faults", count_); \
    } while (0)

TestSuite(kernel, .init = need_perf_events, .timeout = 60);

/* ASan would touch pages of its own for these. */
__attribute__((no_sanitize_address)) static void *touch_pages(void *count)
{
    size_t page = (size_t)getpagesize(), size = (size_t)count * page;
    volatile char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
    munmap((void *)memory, size);
    return NULL;
}

static void touch(size_t pages)
{
    touch_pages((void *)pages);
}

static void in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    cr_assert(!pthread_create(&thread, NULL, work, argument) && !pthread_join(thread, NULL));
}

static int status_of(pid_t child)
{
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return status;
}

Test(kernel, a_thread_counts_its_own_pages_through_stop_resume_reset_and_set)
{
    struct mp_counters *set = started(OPTS(.events = "task-clock,page-faults"));
    touch(1000);
    in_thread(touch_pages, (void *)5000);
    must(mp_counters_stop(set, &err));
    touch(3000);
    expect_faults(read_now(set, 1), 1000);
    must(mp_counters_resume(set, &err));
    touch(500);
    must(mp_counters_sample(set, &err));
    expect_faults(count_of(set, 1, 0, MP_SPAN_TOTAL).value, 1500);
    expect_faults(count_of(set, 1, 0, MP_SPAN_LAST).value, 500);
    must(mp_counters_set(set, 1, MP_ALL_CPUS, 70000, &err));
    touch(300);
    expect_faults(read_now(set, 1), 70300);
    must(mp_counters_reset(set, &err));
    expect_faults(read_now(set, 1) + 1, 1);
    mp_counters_close(set);
}

static uint64_t thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

Test(kernel, clocks_run_wherever_they_stand_in_a_set)
{
    const char *lists[] = {"task-clock,faults,cpu-clock", "faults,cpu-clock,task-clock"};
    for (int i = 0; i < 2; i++) {
        struct mp_counters *set = started(OPTS(.events = lists[i]));
        uint64_t before[3], after[3], ticks[2], start = thread_ns();
        must(mp_counters_read(set, before, &ticks[0], &err));
        while (thread_ns() - start < 20000000)
            touch(1);
        must(mp_counters_read(set, after, &ticks[1], &err));
        cr_expect_gt(ticks[1], ticks[0]);
        for (int event = 0; event < 3; event++)
            cr_expect_gt(after[event] - before[event], *mp_counters_unit(set, event) ? 10000000 : 0,
                         "%s: %d", lists[i], event);
        mp_counters_close(set);
    }
}

static void *read_from_elsewhere(void *set)
{
    uint64_t value;
    expect_failure(mp_counters_read(set, &value, NULL, &err), -EXDEV, "another");
    expect_failure(mp_counters_stop(set, &err), -EXDEV, "another");
    return NULL;
}

static void *open_and_leave(void *set)
{
    *(struct mp_counters **)set = started(OPTS(.events = "faults"));
    return NULL;
}

Test(kernel, a_threads_set_cannot_be_used_by_its_successor_or_a_child)
{
    struct mp_counters *set;
    in_thread(open_and_leave, &set);
    in_thread(read_from_elsewhere, set);
    mp_counters_close(set);

    set = started(OPTS(.events = "faults"));
    uint64_t value;
    pid_t child = fork();
    if (!child)
        _exit(mp_counters_read(set, &value, NULL, NULL) != -EXDEV ||
              mp_counters_stop(set, NULL) != -EXDEV);
    cr_expect_eq(status_of(child), 0);
    must(mp_counters_reset(set, &err));
    touch(400);
    expect_faults(read_now(set, 0), 400);
    mp_counters_close(set);
}

static void *touch_when_told(void *barrier)
{
    pthread_barrier_wait(barrier);
    return touch_pages((void *)1000);
}

Test(kernel, a_process_includes_old_threads_new_threads_and_children)
{
    pthread_t old;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    cr_assert(!pthread_create(&old, NULL, touch_when_told, &barrier));
    struct mp_counters *set =
        started(OPTS(.events = "faults,task-clock", .scope = MP_SCOPE_PROCESS));
    pthread_barrier_wait(&barrier);
    pthread_join(old, NULL);
    in_thread(touch_pages, (void *)2000);
    pid_t child = fork();
    if (!child)
        _exit(touch_pages((void *)4000) != NULL);
    status_of(child);
    expect_faults(read_now(set, 0), 7000);
    mp_counters_close(set);
}

static void *do_nothing(void *nothing)
{
    return nothing;
}

static void *churn(void *stop)
{
    for (pthread_t thread; !__atomic_load_n((int *)stop, __ATOMIC_RELAXED);)
        if (!pthread_create(&thread, NULL, do_nothing, NULL))
            pthread_join(thread, NULL);
    return NULL;
}

Test(kernel, a_process_can_be_counted_while_its_threads_come_and_go)
{
    int stop = 0;
    pthread_t thread;
    cr_assert(!pthread_create(&thread, NULL, churn, &stop));
    for (int round = 0; round < 20; round++) {
        struct mp_counters *set =
            started(OPTS(.events = "faults,task-clock,minor-faults", .scope = MP_SCOPE_PROCESS));
        touch(100);
        for (int i = 0; i < 50; i++)
            cr_assert_geq(read_now(set, 0), 100);
        mp_counters_close(set);
    }
    __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}

Test(kernel, each_cpu_shows_the_pages_touched_on_it)
{
    cpu_set_t allowed;
    cr_assert(!sched_getaffinity(0, sizeof allowed, &allowed));
    if (CPU_COUNT(&allowed) < 2)
        cr_skip_test("this needs two CPUs");
    int cpus[2];
    cr_assert_eq(mp_thread_cpus(cpus, 2, &err), CPU_COUNT(&allowed));
    struct mp_counters *set = started(
        OPTS(.events = "faults", .scope = MP_SCOPE_PROCESS_ON_CPUS, .cpus = cpus, .cpu_count = 2));
    for (size_t i = 0; i < 2; i++) {
        must(mp_thread_pin(&cpus[i], 1, &err));
        touch(1000 + 2000 * i);
    }
    must(mp_counters_stop(set, &err));
    expect_faults(count_of(set, 0, 0, 0).value, 1000);
    expect_faults(count_of(set, 0, 1, 0).value, 3000);
    cr_expect_not(count_of(set, 0, MP_ALL_CPUS, 0).flags & MP_COUNT_SCALED);
    mp_counters_close(set);
}

Test(kernel, switching_stops_one_set_and_resumes_the_other)
{
    struct mp_counters *first = started(OPTS(.events = "faults")), *second;
    must(mp_counters_open(OPTS(.events = "minor-faults"), &second, &err));
    touch(1000);
    must(mp_counters_switch(first, second, &err));
    touch(2000);
    expect_faults(read_now(first, 0), 1000);
    expect_faults(read_now(second, 0), 2000);
    mp_counters_close(first);
    mp_counters_close(second);
}

Test(kernel, options_from_another_release_are_checked)
{
    struct {
        struct mp_counters_opts opts;
        uint64_t later;
    } newer = {{.size = sizeof newer, .events = "faults"}, 0};
    struct mp_counters *set = started(&newer.opts);
    mp_counters_close(set);
    newer.later = 1;
    expect_failure(mp_counters_open(&newer.opts, &set, &err), -EINVAL, "does not know");
    newer.opts.size = 0;
    expect_failure(mp_counters_open(&newer.opts, &set, &err), -EINVAL, "size");
    expect_failure(mp_counters_open(OPTS(.events = "faults", .pid = INT32_MAX), &set, &err), -ESRCH,
                   "no process");
}

Test(kernel, the_facility_is_held_until_its_holder_dies)
{
    char path[] = "/tmp/monitorprof-lock-XXXXXX", ready;
    int pipe_ends[2];
    cr_assert(!close(mkstemp(path)) && !unlink(path) && !pipe(pipe_ends));
    setenv("MONITORPROF_LOCK_FILE", path, 1);
    must(mp_facility_event_start("faults", MP_PRIVILEGE_USER, &err));
    pid_t holder = fork();
    if (!holder) {
        ready = !mp_facility_acquire(NULL) && !mp_facility_event_active(NULL);
        _exit(write(pipe_ends[1], &ready, 1) != 1 || sleep(60));
    }
    cr_expect(read(pipe_ends[0], &ready, 1) == 1 && ready);
    expect_failure(mp_facility_acquire(&err), -EBUSY, "holds the counter facility");
    expect_failure(mp_facility_event_reset(NULL, &err), -EBUSY, "holds the counter facility");
    touch(1000);
    static uint64_t counts[8192];
    uint64_t sum = 0;
    cr_expect_geq(mp_facility_event_read("faults", counts, NULL, 8192, &err), 0);
    for (int cpu = 0; cpu < mp_cpus_limit(); cpu++)
        sum += counts[cpu];
    cr_expect_geq(sum, 1000);

    kill(holder, SIGKILL);
    status_of(holder);
    must(mp_facility_acquire(&err));
    must(mp_facility_event_terminate(NULL, &err));
    must(mp_facility_release(&err));
    expect_failure(mp_facility_release(&err), -EINVAL, "does not hold");
    unlink(path);
}
