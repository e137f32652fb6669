/* Slow calls with known causes, and known paths to them. The tests measure the work_* functions. */
#include "../blame/planted.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#define CALLS(name, call)   \
    PLANTED void name(void) \
    {                       \
        call;               \
        NO_TAIL_CALL();     \
    }

enum { PAGES = 4000, PAGE = 4096 };

PLANTED void work_spin(long ns)
{
    for (long end = now_ns() + ns; now_ns() < end;)
        continue;
}

CALLS(work_sleep, sleep_ms(30))

PLANTED void work_fault(void)
{
    char *memory =
        mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * PAGE, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < PAGES; page++)
        memory[page * PAGE] = 1;
}

static void causes(void)
{
    work_fault();
    for (int i = 0; i < 8; i++)
        work_spin(1000000);
    /* Last: just after the start has waited for the planner, it could only be shown `off_cpu`. */
    work_sleep();
}

PLANTED void work_nap(int us)
{
    if (us)
        usleep(us);
    NO_TAIL_CALL();
}

/* Short sleeps in a busy thread: its usage over a longer stretch says nothing about them. */
static void naps(void)
{
    for (long end = now_ns() + 400000000; now_ns() < end;)
        continue;
    for (int i = 0; i < 40; i++) {
        work_nap(0);
        for (long end = now_ns() + 1500000; now_ns() < end;)
            continue;
        work_nap(100);
    }
}

static void naps_in_sandbox(void)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
                                   BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
                                   BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
    naps();
}

static void ever_slower(void)
{
    for (long i = 0; i < 3000; i++)
        work_spin(5000 + i * 10);
    work_spin(30000000);
}

PLANTED void work_outer(void)
{
    for (int i = 0; i < 100; i++) {
        free(malloc(10));
        if (i == 20)
            work_spin(1000000);
    }
    NO_TAIL_CALL();
}

CALLS(middle, work_outer())
CALLS(nested, middle())

PLANTED int descend(int depth, void (*bottom)(void))
{
    volatile int below = depth ? descend(depth - 1, bottom) : (bottom(), 0);
    return below + 1;
}

CALLS(brief_spin, work_spin(2000))
CALLS(work_around, descend(90, brief_spin))

/* Keeping the inner calls takes longer than they do. */
static void costly_captures(void)
{
    for (int i = 0; i < 400; i++)
        work_around();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int holding;

static void *hold_for_a_while(void *unused)
{
    pthread_mutex_lock(&lock);
    holding = 1;
    sleep_ms(100);
    pthread_mutex_unlock(&lock);
    return unused;
}

CALLS(take, pthread_mutex_lock(&lock))
CALLS(begin_transaction, take())

static void pause_for_test(void)
{
    CHECK(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &(char){0}, 1) == 1);
}

PLANTED void overwrite_stack(void)
{
    char junk[4096];
    explicit_bzero(junk, sizeof junk);
}

static void waits_for_lock(void)
{
    pthread_t holder = start(hold_for_a_while, NULL);
    while (!holding)
        continue;
    begin_transaction();
    overwrite_stack();
    free(malloc(1));
    pause_for_test();
    pthread_mutex_unlock(&lock);
    pause_for_test();
    pthread_join(holder, NULL);
}

static void before_and_after(void)
{
    work_spin(50000000);
    pause_for_test();
    work_spin(100000);
    NO_TAIL_CALL();
}

static void handler(int signal)
{
    work_spin(signal * 100000L);
    NO_TAIL_CALL();
}

CALLS(interrupted, raise(SIGUSR1))

static void *on_small_stacks(void *unused)
{
    /* What the kernel needs for the signal, and little more. */
    size_t size = sysconf(_SC_MINSIGSTKSZ) + 2048;
    char *other =
        mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(other, PAGE, PROT_NONE);
    work_spin(100000);
    CHECK(!sigaltstack(&(stack_t){.ss_sp = other + PAGE, .ss_size = size}, NULL));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    interrupted();
    return unused;
}

static void small_stacks(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    CHECK(!pthread_create(&thread, &attributes, on_small_stacks, NULL));
    pthread_join(thread, NULL);
}

static void in_handler(void)
{
    signal(SIGUSR1, handler);
    interrupted();
    NO_TAIL_CALL();
}

static void on_timer(int signal)
{
    work_spin(signal * 100L);
    holding++;
}

CALLS(work_nothing, __asm__ volatile("nop; nop; nop; nop; nop; nop; nop; nop"))

/* Most signals arrive somewhere in the profiler's stubs and probe. */
static void interrupted_anywhere(void)
{
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    while (holding < 300)
        work_nothing();
    signal(SIGALRM, SIG_IGN);
    NO_TAIL_CALL();
}

static sigjmp_buf escape;
static volatile int escapes;

static void jump_out(int signal)
{
    work_spin(signal);
    escapes++;
    siglongjmp(escape, 1);
}

static void jumps(void)
{
    signal(SIGALRM, jump_out);
    if (!sigsetjmp(escape, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (escapes < 1000)
        work_spin(escapes);
    signal(SIGALRM, SIG_IGN);
    work_sleep();
    NO_TAIL_CALL();
}

#ifdef __x86_64__
static volatile int steps_left;

static void on_step(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    const greg_t trap_flag = 0x100;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= trap_flag;
    if (!steps_left--)
        siglongjmp(escape, 1);
}

static volatile int round_number;

CALLS(work_trap, kill(getpid(), round_number == 3 ? SIGTRAP : 0))

/*
 * Each child leaves one of eight calls an instruction later than the one before. The last one gets
 * past the call, or dies of a step where the probe has blocked signals.
 */
static void jump_at_each_step(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    prctl(PR_SET_DUMPABLE, 0);
    for (int status = 0; !status; steps_left++, wait(&status)) {
        if (fork())
            continue;
        for (; round_number < 8; round_number++) {
            if (sigsetjmp(escape, 1))
                continue;
            work_trap();
            if (round_number == 3)
                syscall(SYS_exit_group, 1);
        }
        exit(0);
    }
}
#endif

CALLS(shim, free(malloc(100)))
CALLS(left, shim())
CALLS(right, shim())
CALLS(work_left, left())

static void two_paths(void)
{
    for (int i = 0; i < 3000; i++) {
        left();
        if (i % 3 == 0)
            right();
        if (i % 10 == 0)
            work_left();
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"causes", causes},
                                                {"naps", naps},
                                                {"naps_in_sandbox", naps_in_sandbox},
                                                {"ever_slower", ever_slower},
                                                {"nested", nested},
                                                {"costly_captures", costly_captures},
                                                {"waits_for_lock", waits_for_lock},
                                                {"before_and_after", before_and_after},
                                                {"small_stacks", small_stacks},
                                                {"in_handler", in_handler},
                                                {"interrupted_anywhere", interrupted_anywhere},
                                                {"jumps", jumps},
#ifdef __x86_64__
                                                {"jump_at_each_step", jump_at_each_step},
#endif
                                                {"two_paths", two_paths},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
