/*
 * restless SCENARIO THREADS PLUGIN: every thread repeats the scenario, and checks its results,
 * until stdin ends. No thread is ever idle unless the scenario is.
 */
#include "../blame/planted.h"

#include <dlfcn.h>
#include <errno.h>
#include <immintrin.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>

static volatile sig_atomic_t is_ending;
static __thread long rounds;
static const char *plugin;

/* Its first five bytes hold four instructions, so threads are often between them. */
long work_short_steps(long value);
__asm__(".text; .p2align 4; .globl work_short_steps; .type work_short_steps, @function\n"
        "work_short_steps: .cfi_startproc; cld; cld; cld; pause; lea 1(%rdi), %rax; ret\n"
        ".cfi_endproc; .size work_short_steps, . - work_short_steps");

static void in_malloc(void)
{
    static __thread unsigned char *blocks[64];
    static __thread unsigned seed = 1;
    seed = seed * 1103515245 + 12345;
    unsigned char place = seed >> 16 & 63;
    CHECK(!blocks[place] || blocks[place][0] == place);
    free(blocks[place]);
    blocks[place] = malloc(1 + (seed >> 8) % 20000);
    blocks[place][0] = work_short_steps(place - 1);
}

static void in_dlopen(void)
{
    void *library = dlopen(plugin, RTLD_NOW);
    CHECK(library && !dlsym(library, "absent"));
    for (long i = 0; i < 20; i++)
        CHECK(work_short_steps(i) == i + 1);
    const char *error = dlerror();
    CHECK(error && strstr(error, "absent"));
    long (*add_one)(long) = dlsym(library, "work_in_plugin");
    CHECK(add_one(4) == 5 && !dlclose(library) && !dlerror());
}

static void in_fork(void)
{
    static __thread long round;
    int status, child = fork();
    if (child == 0) {
        free(malloc(100));
        if (round % 16 == 0)
            execl("/bin/sh", "sh", "-c", "exit 7", NULL);
        _exit((int)work_short_steps(6));
    }
    round = work_short_steps(round);
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

static __thread sigjmp_buf escape;

static void work_in_handler(int signal)
{
    for (long i = 0; i < 300; i++)
        CHECK(work_short_steps(i) == i + 1);
    if (signal == SIGUSR1)
        raise(SIGUSR2);
    else
        siglongjmp(escape, 1);
}

static void in_handlers(void)
{
    const struct sigaction action = {.sa_handler = work_in_handler};
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR2, &action, NULL));
    CHECK(sigsetjmp(escape, 1) || (raise(SIGUSR1), 0));
    in_malloc();
}

/*
 * What a borrowed thread must get back: vectors, the x87 stack, rounding, errno and its red zone.
 */
__attribute__((target("avx2"))) static void in_vectors(void)
{
    __m256i sums[12];
    long double fraction = 0.25L;
    errno = EDOM;
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    for (int i = 0; i < 12; i++)
        sums[i] = _mm256_set1_epi64x(i);
    for (int round = 0; round < 20000; round++, fraction += 1) {
#pragma GCC unroll 12
        for (int i = 0; i < 12; i++) {
            sums[i] = _mm256_add_epi64(sums[i], _mm256_set1_epi64x(1));
            __asm__("" : "+x"(sums[i]));
        }
    }
    for (int i = 0; i < 12; i++)
        CHECK(sums[i][0] == i + 20000 && sums[i][3] == i + 20000);
    CHECK(fraction == 20000.25L && errno == EDOM && _MM_GET_ROUNDING_MODE() == _MM_ROUND_UP);
    in_malloc();
}

/* Each of these would fail with EINTR, or end early, after a careless stop. */
static void in_waits(void)
{
    static __thread int poller, pair[2];
    const struct timespec nap = {.tv_nsec = 2000000};
    if (!poller) {
        poller = epoll_create1(0);
        CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
        setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 2000},
                   sizeof(struct timeval));
    }
    sigset_t none;
    sigemptyset(&none);
    long began = now_ns();
    CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, 2) == 0);
    CHECK(sigtimedwait(&none, NULL, &nap) < 0 && errno == EAGAIN);
    CHECK(!nanosleep(&nap, NULL) && !poll(NULL, 0, 2) && now_ns() - began >= 4 * nap.tv_nsec);
    CHECK(recv(pair[0], &(char){0}, 1, 0) < 0 && errno == EAGAIN);
    in_malloc();
}

enum { BLOCK = 1 << 20 };

static void *drain(void *end)
{
    static __thread char bytes[BLOCK];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, BLOCK}, .msg_iovlen = 1};
    for (int fd = (int)(long)end, turn = 0;; turn = !turn) {
        CHECK((turn ? recvmsg(fd, &message, MSG_WAITALL) : recv(fd, bytes, BLOCK, MSG_WAITALL)) ==
              BLOCK);
        for (int i = 0; i < BLOCK; i += 997)
            CHECK(bytes[i] == (char)(i / 997));
    }
}

/* A stop cuts these short. */
static void in_transfers(void)
{
    static __thread int pair[2];
    static __thread char *bytes;
    if (!bytes) {
        bytes = malloc(BLOCK);
        for (int i = 0; i < BLOCK; i++)
            bytes[i] = (char)(i / 997);
        CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
        start(drain, (void *)(long)pair[1]);
    }
    struct iovec parts[] = {{bytes, BLOCK / 2}, {bytes + BLOCK / 2, BLOCK / 2}};
    CHECK(write(pair[0], bytes, BLOCK) == BLOCK && send(pair[0], bytes, BLOCK, 0) == BLOCK);
    CHECK(writev(pair[0], parts, 2) == BLOCK);
    CHECK(sendmsg(pair[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) == BLOCK);
    in_malloc();
}

/* These are whole, although they are shorter than what is asked for. */
static void in_datagrams(void)
{
    static __thread int pair[2];
    static __thread long sent, received;
    long numbers[8];
    CHECK(pair[0] || !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
    for (; sent < received + 4; sent++)
        CHECK(send(pair[0], &sent, sizeof sent, 0) == sizeof sent);
    CHECK(recv(pair[1], numbers, sizeof numbers, MSG_WAITALL) == sizeof *numbers);
    CHECK(*numbers == received++);
    in_malloc();
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* A signal comes during each wait, and only the wait's own mask blocks it. */
static void in_masked_waits(void)
{
    static __thread timer_t timer;
    static __thread int has_timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = (int)syscall(SYS_gettid);
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL));
    CHECK(has_timer || (has_timer = !timer_create(CLOCK_MONOTONIC, &event, &timer)));
    sigset_t all;
    sigfillset(&all);
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 500000}, NULL));
    CHECK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 3000000}, &all) == 0);
    in_malloc();
}

/* A child that was forked during our dlopen() would find its loader half changed. */
static void in_loading_children(void)
{
    int status, child = fork();
    if (child == 0) {
        alarm(20);
        _exit(!dlopen(plugin, RTLD_NOW));
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    in_malloc();
}

static void count_up(void)
{
    for (long i = 0; i < 2000; i++)
        CHECK(work_short_steps(i) == i + 1);
}

/* The coroutine's stack lies within the thread's, with live data below it. */
static void in_coroutines(void)
{
    struct {
        volatile char below[48 * 1024];
        char stack[16 * 1024];
    } room;
    ucontext_t home, coroutine;
    for (size_t i = 0; i < sizeof room.below; i += 64)
        room.below[i] = 1;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = room.stack, .ss_size = sizeof room.stack};
    coroutine.uc_link = &home;
    makecontext(&coroutine, count_up, 0);
    swapcontext(&home, &coroutine);
    for (size_t i = 0; i < sizeof room.below; i += 64)
        CHECK(room.below[i] == 1);
    in_malloc();
}

static void *take_turns(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    static long inside;
    for (int i = 0; i < 50; i++) {
        CHECK(!pthread_mutex_lock(&mutex));
        while (inside)
            CHECK(!pthread_cond_wait(&changed, &mutex));
        inside = work_short_steps(inside);
        CHECK(!pthread_mutex_unlock(&mutex));
        free(malloc(10));
        CHECK(!pthread_mutex_lock(&mutex) && inside-- == 1);
        CHECK(!pthread_cond_broadcast(&changed) && !pthread_mutex_unlock(&mutex));
    }
    return unused;
}

static void in_new_threads(void)
{
    pthread_t first = start(take_turns, NULL), second = start(take_turns, NULL);
    CHECK(!pthread_join(first, NULL) && !pthread_join(second, NULL));
}

static void *repeat(void *scenario)
{
    /*
     * Not by a signal, which would interrupt its waits; and seldom, since poll() is a safe point.
     */
    for (long asked = now_ns(); !is_ending;) {
        ((const struct scenario *)scenario)->run();
        if (work_short_steps(rounds++) % 64)
            continue;
        if (now_ns() - asked > 20 * 1000000L) {
            is_ending |= poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0);
            asked = now_ns();
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"malloc", in_malloc},
                                                {"dlopen", in_dlopen},
                                                {"fork", in_fork},
                                                {"handlers", in_handlers},
                                                {"vectors", in_vectors},
                                                {"waits", in_waits},
                                                {"transfers", in_transfers},
                                                {"coroutines", in_coroutines},
                                                {"threads", in_new_threads},
                                                {"datagrams", in_datagrams},
                                                {"masks", in_masked_waits},
                                                {"loading", in_loading_children},
                                                {NULL, NULL}};
    const struct scenario *scenario = scenarios;
    while (argc == 4 && scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    CHECK(argc == 4 && scenario->name);
    plugin = argv[3];
    pthread_t others[64];
    long count = strtol(argv[2], NULL, 10) - 1;
    for (long i = 0; i < count; i++)
        others[i] = start(repeat, (void *)scenario);
    puts("ready");
    fflush(stdout);
    repeat((void *)scenario);
    for (long i = 0; i < count; i++)
        pthread_join(others[i], NULL);
}
