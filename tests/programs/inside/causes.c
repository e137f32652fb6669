/*
 * Calls of work_* with planted causes, among dense calls of malloc. Each has a number as its
 * argument, under which the program prints what getrusage() and the clocks say of it.
 */
#include "../blame/planted.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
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

static int count_rings(void)
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "[perf_event]") != NULL;
    fclose(maps);
    return count;
}

/* Repeats `step` until the process has rings, or has none. */
static void await_rings(bool wanted, void (*step)(long))
{
    for (long end = now_ns() + 50000L * MS; (count_rings() > 0) != wanted; step(20 * MS))
        CHECK(now_ns() < end);
}

/* A trace shows three stretches, between calls of getppid(). Prints how long they took. */
static void steady(void)
{
    allocate_for(2000L * MS);
    long began = now_ns();
    for (int i = 0; i < 3; i++) {
        getppid();
        allocate_for(1000L * MS);
    }
    getppid();
    printf("%ld\n", now_ns() - began);
}

static void steady_once_logged(void)
{
    await_rings(true, allocate_for);
    steady();
}

static void print_age_when_logged(void)
{
    long began = now_ns();
    await_rings(true, allocate_for);
    printf("%ld\n", now_ns() - began);
}

static void mixed_once_logged(void)
{
    await_rings(true, allocate_for);
    allocate_for(500 * MS);
    mixed();
}

/* The kernel takes these faults for the thread, and no ring records them. */
static void populate(long pages)
{
    munmap(mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
           pages * PAGE);
}

static void read_into_new_pages(long pages)
{
    int zero = open("/dev/zero", O_RDONLY);
    char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(read(zero, memory, pages * PAGE) > 0);
    munmap(memory, pages * PAGE);
    close(zero);
}

WORK(work_populate, populate)
WORK(work_read, read_into_new_pages)

static void faults_once_logged(void)
{
    memset(truths, 0, sizeof truths);
    await_rings(true, allocate_for);
    for (int i = 0; i < 8; i++) {
        allocate_for(30 * MS);
        touch(10);
        work_populate(++calls, 40);
        touch(10);
        work_read(++calls, 40);
        work_spin(++calls, 30 * US);
    }
    /* More than a ring holds. */
    work_touch(++calls, 5000);
    print_truths();
}

static void switch_for(long ns)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (long end = now_ns() + ns; now_ns() < end;)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 20 * US}, NULL);
}

static void switch_amid_calls(long ns)
{
    for (long end = now_ns() + ns; now_ns() < end; free(malloc(32)))
        switch_for(10 * US);
}

/* Prints how often it switched in a second at the least, and the rings that it ended with. */
static void restless(void)
{
    long least = LONG_MAX;
    for (int i = 0; i < 20; i++) {
        struct rusage before, after;
        long began = now_ns();
        getrusage(RUSAGE_THREAD, &before);
        switch_amid_calls(50 * MS);
        getrusage(RUSAGE_THREAD, &after);
        least = MIN(least, (after.ru_nvcsw - before.ru_nvcsw) * 1000 * MS / (now_ns() - began));
    }
    printf("%ld %d\n", least, count_rings());
}

static void restless_for_a_while(void)
{
    await_rings(true, allocate_for);
    await_rings(false, switch_amid_calls);
    await_rings(true, allocate_for);
}

static int stage;

static void *stop_calling(void *unused)
{
    await_rings(true, allocate_for);
    __atomic_store_n(&stage, 1, __ATOMIC_RELEASE);
    while (__atomic_load_n(&stage, __ATOMIC_ACQUIRE) == 1)
        switch_for(MS);
    return unused;
}

/* Makes too few calls for a log of its own. */
static void rest(long ns)
{
    for (int i = 0; i < 25; i++)
        nap(ns);
}

static void idle_thread(void)
{
    pthread_t thread = start(stop_calling, NULL);
    while (!__atomic_load_n(&stage, __ATOMIC_ACQUIRE))
        nap(MS);
    await_rings(false, rest);
    __atomic_store_n(&stage, 2, __ATOMIC_RELEASE);
    pthread_join(thread, NULL);
}

static void *end_once_logged(void *unused)
{
    await_rings(true, allocate_for);
    pid_t child = fork();
    if (!child) {
        free(malloc(32));
        _exit(count_rings());
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && !status);
    return unused;
}

static void ended_thread(void)
{
    pthread_join(start(end_once_logged, NULL), NULL);
    CHECK(!count_rings());
}

static void allocate_at_length(void *unused)
{
    (void)unused;
    allocate_for(1000L * MS);
}

static void *end_slowly(void *key)
{
    free(malloc(32));
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

static void slowly_ended_thread(void)
{
    pthread_key_t key;
    CHECK(!pthread_key_create(&key, allocate_at_length));
    pthread_join(start(end_slowly, &key), NULL);
    CHECK(!count_rings());
}

static pid_t (*make_child)(void);
static char *ring;
static size_t ring_size;
static volatile sig_atomic_t looks, is_child;

static pid_t fork_bare(void)
{
    return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

/* Stands for the handler of a signal that arrives just as the ring is to be read. */
static void fork_at_look(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    if (is_child)
        _exit(1);
    mprotect(ring, ring_size, PROT_READ);
    looks++;
    if (sigismember(&((ucontext_t *)context)->uc_sigmask, SIGALRM))
        return;
    int status;
    pid_t child = make_child();
    is_child = !child;
    CHECK(!child || (waitpid(child, &status, 0) == child && !status));
}

/* The ring of switches is the larger one. */
static void find_ring(void)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    for (ring_size = 0; fgets(line, sizeof line, maps);) {
        char *rest;
        uintptr_t from = strtoul(line, &rest, 16), to = strtoul(rest + 1, NULL, 16);
        if (strstr(line, "[perf_event]") && to - from > ring_size) {
            ring = (char *)from;
            ring_size = to - from;
        }
    }
    fclose(maps);
}

static void fork_at_looks(pid_t (*how)(void))
{
    make_child = how;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = fork_at_look, .sa_flags = SA_SIGINFO},
              NULL);
    for (long end = now_ns() + 50000L * MS; looks < 40;) {
        CHECK(now_ns() < end);
        await_rings(true, allocate_for);
        find_ring();
        mprotect(ring, ring_size, PROT_NONE);
        allocate_for(20 * MS);
        if (is_child)
            _exit(0);
        mprotect(ring, ring_size, PROT_READ);
    }
}

static void fork_over_log(void)
{
    fork_at_looks(fork);
}

static void clone_over_log(void)
{
    fork_at_looks(fork_bare);
}

/* The child comes to have more CPU time than this thread, and fewer faults. */
static void *call_in_vfork_child(void *unused)
{
    touch(50);
    work_spin(++calls, 20 * US);
    long number = ++calls;
    /* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
    if (!vfork()) {
        work_compute(number, 30 * MS);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
    work_nap(++calls, 5 * MS);
    return unused;
}

static void vfork_in_thread(void)
{
    in_thread(call_in_vfork_child);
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
                                                {"steady_once_logged", steady_once_logged},
                                                {"print_age_when_logged", print_age_when_logged},
                                                {"mixed_once_logged", mixed_once_logged},
                                                {"faults_once_logged", faults_once_logged},
                                                {"restless", restless},
                                                {"restless_for_a_while", restless_for_a_while},
                                                {"idle_thread", idle_thread},
                                                {"ended_thread", ended_thread},
                                                {"slowly_ended_thread", slowly_ended_thread},
                                                {"fork_over_log", fork_over_log},
                                                {"clone_over_log", clone_over_log},
                                                {"vfork_in_thread", vfork_in_thread},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
