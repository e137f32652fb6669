/*
 * Calls of work_* with planted causes, among dense calls of malloc. Each has a number as its
 * argument, under which the program prints what getrusage() and the clocks say of it.
 */
#include "../blame/planted.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { PAGE = 4096, US = 1000, MS = 1000 * 1000, MOST_CALLS = 4096 };

static struct truth {
    long wall, cpu, blocks, preemptions, faults;
} truths[MOST_CALLS];
static long calls;

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* The counts enclose the times. */
static void observe(long number, void (*body)(long), long amount)
{
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    long wall = now_ns(), cpu = cpu_ns();
    body(amount);
    cpu = cpu_ns() - cpu;
    wall = now_ns() - wall;
    getrusage(RUSAGE_THREAD, &after);
    truths[number] = (struct truth){
        wall, cpu, after.ru_nvcsw - before.ru_nvcsw, after.ru_nivcsw - before.ru_nivcsw,
        after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt};
}

static void spin(long ns)
{
    for (long end = now_ns() + ns; now_ns() < end;)
        continue;
}

static void allocate_for(long ns)
{
    for (long end = now_ns() + ns; now_ns() < end;)
        free(malloc(32));
}

static void nap(long ns)
{
    nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
}

static void touch(long pages)
{
    char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * PAGE, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++)
        memory[page * PAGE] = 1;
    munmap(memory, pages * PAGE);
}

/* Many readings of the thread's usage fall inside it. */
static void nap_then_allocate(long ns)
{
    nap(3 * ns);
    allocate_for(ns);
}

static void compute(long ns)
{
    for (long end = cpu_ns() + ns; cpu_ns() < end;)
        spin(100 * US);
}

#define WORK(name, body)                        \
    PLANTED void name(long number, long amount) \
    {                                           \
        observe(number, body, amount);          \
        NO_TAIL_CALL();                         \
    }

WORK(work_spin, spin)
WORK(work_nap, nap)
WORK(work_touch, touch)
WORK(work_nested, nap_then_allocate)
WORK(work_compute, compute)

static void print_truths(void)
{
    for (long i = 1; i <= calls; i++)
        printf("%ld %ld %ld %ld %ld %ld\n", i, truths[i].wall, truths[i].cpu, truths[i].blocks,
               truths[i].preemptions, truths[i].faults);
}

static void *mix(void *unused)
{
    unsigned seed = 1;
    memset(truths, 0, sizeof truths);
    for (int i = 0; i < 300; i++) {
        /* Switches and faults just before a call must not be put down to it. */
        allocate_for(rand_r(&seed) % (400 * US));
        if (rand_r(&seed) % 4 == 0)
            nap(rand_r(&seed) % (300 * US));
        if (rand_r(&seed) % 4 == 0)
            touch(1 + rand_r(&seed) % 40);
        long ns = 20 * US << rand_r(&seed) % 7;
        if (i % 3 == 0)
            work_spin(++calls, ns);
        else if (i % 3 == 1)
            work_nap(++calls, ns);
        else
            work_touch(++calls, ns / US);
    }
    work_nested(++calls, 20 * MS);
    return unused;
}

static void mixed(void)
{
    mix(NULL);
    print_truths();
}

static void in_thread(void *(*body)(void *))
{
    pthread_join(start(body, NULL), NULL);
    print_truths();
}

static void mixed_in_thread(void)
{
    in_thread(mix);
}

/* A child that takes the one CPU which this process may use from now on. */
static void start_rival(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(!sched_setaffinity(0, sizeof one, &one));
    pid_t parent = getpid();
    if (fork())
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent)
        spin(MS);
    _exit(0);
}

static void outranked(void)
{
    start_rival();
    CHECK(!setpriority(PRIO_PROCESS, 0, MIN(getpriority(PRIO_PROCESS, 0) + 8, 19)));
    for (int i = 0; i < 8; i++)
        work_compute(++calls, 8 * MS);
    print_truths();
}

/* A thread of this policy does not get the CPU by waking up. */
static void woken_behind_rival(void)
{
    start_rival();
    CHECK(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}));
    for (int i = 0; i < 12; i++)
        work_nap(++calls, 200 * US);
    print_truths();
}

static void *compute_often(void *unused)
{
    for (int i = 0; i < 50; i++)
        work_compute(++calls, 3 * MS);
    return unused;
}

static void hungry(void)
{
    compute_often(NULL);
    print_truths();
}

static void hungry_in_thread(void)
{
    in_thread(compute_often);
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void left_alone(void)
{
    int descriptors = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task");
    for (int i = 1; i <= 20; i++) {
        work_nap(++calls, i * MS / 2);
        CHECK(count_entries("/proc/self/fd") == descriptors);
        CHECK(count_entries("/proc/self/task") == threads);
        CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    }
}

PLANTED void work_maybe_nap(long ms)
{
    if (ms)
        sleep_ms(ms);
    NO_TAIL_CALL();
}

static void rare_naps(void)
{
    for (long i = 1; i <= 4000000; i++)
        work_maybe_nap(i % 1000000 ? 0 : 100);
}

static void steady(void)
{
    long began = now_ns();
    allocate_for(500 * MS);
    printf("%ld\n", now_ns() - began);
}

static void mixed_on_request(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
    mixed();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"mixed", mixed},
                                                {"mixed_in_thread", mixed_in_thread},
                                                {"mixed_on_request", mixed_on_request},
                                                {"outranked", outranked},
                                                {"woken_behind_rival", woken_behind_rival},
                                                {"hungry", hungry},
                                                {"hungry_in_thread", hungry_in_thread},
                                                {"left_alone", left_alone},
                                                {"rare_naps", rare_naps},
                                                {"steady", steady},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
