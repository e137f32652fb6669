/*
 * In each round a second thread makes one call, which the first keeps asleep:
 * glibc_locks [alike] MODE
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* More rounds than a function keeps slow calls, and blocks that no thread's cache takes. */
enum { ROUNDS = 24, ASLEEP_US = 20000, BLOCK = 4000, OVER_A_PIPE = 128 * 1024 };

static const char *mode;
static atomic_int waiter, allowed, begun, ended;
static int round_number, ends[2];
static FILE *stream;
static char bytes[OVER_A_PIPE];

static int is(const char *name)
{
    return !strcmp(mode, name);
}

static void await(atomic_int *count, int least)
{
    while (*count < least)
        sched_yield();
}

static int waiter_sleeps(void)
{
    char text[256];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", (int)waiter);
    int fd = open(text, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = 0;
    return strstr(text, ") S ") != NULL;
}

static void put_waiter_to_sleep(void)
{
    allowed = round_number;
    await(&begun, round_number);
    while (!waiter_sleeps())
        usleep(100);
}

/* malloc_stats() prints with the arena locked. */
static ssize_t print_slowly(void *cookie, const char *text, size_t size)
{
    (void)cookie, (void)text;
    if (allowed < round_number) {
        put_waiter_to_sleep();
        usleep(ASLEEP_US);
    }
    return (ssize_t)size;
}

static void *make_calls(void *unused)
{
    waiter = (int)syscall(SYS_gettid);
    int frees = is("free");
    for (int i = 1; i <= ROUNDS; i++) {
        void *block = malloc(BLOCK);
        if (!frees)
            free(block);
        ended = i;
        await(&allowed, i);
        begun = i;
        if (frees)
            free(block);
        else if (is("malloc"))
            free(malloc(BLOCK));
        else if (is("fread") ? !fread(bytes, 1, 8, stream)
                             : !fwrite(bytes, 1, is("fwrite") ? 8 : sizeof bytes, stream))
            abort();
    }
    ended = ROUNDS + 1;
    return unused;
}

/* Whether measure.so's table of streams' owners has one place for both, and can tell them apart. */
static int hash_alike(pthread_t one, pthread_t other)
{
    uint64_t differing = (one * 0x9e3779b97f4a7c15U) ^ (other * 0x9e3779b97f4a7c15U);
    return differing >> 57 == 0 && differing >> 47 != 0;
}

static void *make_calls_if_alike(void *first)
{
    return hash_alike(pthread_self(), (pthread_t)first) ? make_calls(NULL) : NULL;
}

/* Threads that are not joined keep their stacks, so each has a new id. */
static pthread_t start_alike_waiter(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)256 * 1024);
    pthread_t thread;
    do {
        if (pthread_create(&thread, &small, make_calls_if_alike, (void *)pthread_self()))
            abort();
    } while (!hash_alike(thread, pthread_self()));
    return thread;
}

static void drain_late(void)
{
    usleep(ASLEEP_US);
    static char sink[OVER_A_PIPE];
    for (ssize_t left = OVER_A_PIPE; left > 0;)
        left -= read(ends[0], sink, (size_t)left);
}

int main(int argc, char **argv)
{
    mode = argv[argc - 1];
    int is_piped = is("pipe") || is("lock_then_pipe");
    mallopt(M_ARENA_MAX, 1);
    if (pipe(ends))
        return 1;
    stream = is_piped ? fdopen(ends[1], "w") : fopen("/dev/zero", is("fread") ? "r" : "w");
    (void)setvbuf(stream, NULL, is_piped ? _IONBF : _IOFBF, 0);
    /* glibc does not touch the stream for these. */
    FILE *volatile wild = (FILE *)8;
    if (fwrite(bytes, 0, 1, wild) || fread(bytes, 1, 0, wild))
        return 1;
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = print_slowly});
    (void)setvbuf(stderr, NULL, _IONBF, 0);
    pthread_t thread;
    if (argc > 2)
        thread = start_alike_waiter();
    else
        pthread_create(&thread, NULL, make_calls, NULL);
    for (round_number = 1; round_number <= ROUNDS; round_number++) {
        await(&ended, round_number);
        if (is("malloc") || is("free")) {
            malloc_stats();
            continue;
        }
        if (!is("pipe"))
            flockfile(stream);
        put_waiter_to_sleep();
        if (!is_piped)
            usleep(ASLEEP_US);
        if (!is("pipe"))
            funlockfile(stream);
        if (is_piped)
            drain_late();
    }
    return pthread_join(thread, NULL);
}
