/* Does what each line of stdin says, and answers it. In between it makes no measured call. */
#include "../blame/planted.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t gate;
static pthread_t helper;
static char *self;
static int channel[2];

#ifdef WITH_POINTERS
static void (**kept_free)(void *);
#endif

PLANTED long work(long value)
{
    __asm__ volatile("nop; nop; nop; nop; nop; nop");
    return value + 1;
}

PLANTED long other_work(long value)
{
    __asm__ volatile("nop; nop; nop; nop; nop; nop");
    return value + 2;
}

PLANTED long work_at_gate(void)
{
    CHECK(!sem_wait(&gate));
    NO_TAIL_CALL();
    return 42;
}

static long calls(long count)
{
    for (long i = 0; i < count; i++) {
        free(malloc(1000));
        CHECK(work(i) == i + 1 && other_work(i) == i + 2 && strlen(self));
    }
    return count;
}

static void *wait_at_gate(void *unused)
{
    (void)unused;
    return (void *)work_at_gate();
}

void *take_mutex(void *unused)
{
    CHECK(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
    return unused;
}

static void *idle(void *unused)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 1000 * 1000);
    abort();
    return unused;
}

static long join(void)
{
    void *result;
    CHECK(!pthread_join(helper, &result));
    return (long)result;
}

static long in_child(const char *way, char *count)
{
    char *arguments[] = {self, count, NULL}, line[4200];
    int status = -1, child = 0;
    snprintf(line, sizeof line, "%s %s", self, count);
    if (!strcmp(way, "system"))
        return system(line);
    if (!strcmp(way, "spawn"))
        CHECK(!posix_spawn(&child, self, NULL, NULL, arguments, environ));
    else if (!(child = fork()) && !strcmp(way, "exec"))
        execv(self, arguments);
    if (!child)
        exit(!calls(strtol(count, NULL, 10)));
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

/* It goes on with the dialogue, while this process waits for it. */
static long hand_to_child(void)
{
    int status, child = fork();
    if (child)
        exit(waitpid(child, &status, 0) != child || status);
    return getpid();
}

static long call_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    CHECK(library);
    long (*add_one)(long) = dlsym(library, "work_in_plugin");
    long sum = 0;
    for (int i = 0; i < 100; i++)
        sum = add_one(sum);
    return sum;
}

static long confine(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow});
}

static void *idle_confined(void *unused)
{
    CHECK(!confine() && !sem_post(&gate));
    return idle(unused);
}

static void *open_plugin(void *path)
{
    return (void *)call_plugin(path);
}

enum { FLOOD = 1 << 20 };

static void *flood(void *unused)
{
    static char bytes[FLOOD];
    (void)unused;
    return (void *)write(channel[1], bytes, FLOOD);
}

static long drain(void)
{
    char bytes[4096];
    for (long left = FLOOD; left > 0;)
        left -= read(channel[0], bytes, sizeof bytes);
    return join();
}

static void *converse(void *unused);

static long start_helper(const char *task, char *rest)
{
    static const struct {
        const char *name;
        void *(*body)(void *);
    } tasks[] = {{"contend", take_mutex},     {"wait", wait_at_gate}, {"idle", idle},
                 {"confined", idle_confined}, {"open", open_plugin},  {"flood", flood},
                 {"retire", converse}};
    size_t i = 0;
    while (i < sizeof tasks / sizeof *tasks && strcmp(tasks[i].name, task) != 0)
        i++;
    if (i == sizeof tasks / sizeof *tasks)
        return in_child(task, rest);
    CHECK(tasks[i].body != flood || !pipe(channel));
    helper = start(tasks[i].body, *rest ? strdup(rest) : NULL);
    if (tasks[i].body == idle_confined)
        return sem_wait(&gate);
    if (tasks[i].body == converse)
        pthread_exit(NULL);
    return 0;
}

static long obey(const char *word, char *rest)
{
    long number = strtol(rest, NULL, 10);
    if (!strcmp(word, "calls"))
        return calls(number);
    if (!strcmp(word, "lock"))
        return pthread_mutex_lock(&mutex);
    if (!strcmp(word, "unlock"))
        return pthread_mutex_unlock(&mutex);
    if (!strcmp(word, "drain"))
        return drain();
    if (!strcmp(word, "again"))
        return execl(self, self, NULL);
    if (!strcmp(word, "preload"))
        return setenv("LD_PRELOAD", rest, 1);
    if (!strcmp(word, "post"))
        return sem_post(&gate);
    if (!strcmp(word, "join"))
        return join();
    if (!strcmp(word, "plugin"))
        return call_plugin(rest);
    if (!strcmp(word, "child"))
        return hand_to_child();
    if (!strcmp(word, "confine"))
        return confine();
    if (!strcmp(word, "undumpable"))
        return prctl(PR_SET_DUMPABLE, 0);
    if (!strcmp(word, "defined"))
        return dlsym(RTLD_DEFAULT, rest) != NULL;
    if (!strcmp(word, "variable"))
        return getenv(rest) != NULL;
#ifdef WITH_POINTERS
    if (!strcmp(word, "pointers")) {
        for (long i = 0; i < number; i++)
            (*kept_free)(NULL);
        return *kept_free == free;
    }
#endif
    return start_helper(word, rest);
}

static void *converse(void *unused)
{
    (void)unused;
    puts("ready");
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        char *rest = line + strcspn(line, " \n");
        *rest++ = '\0';
        rest[strcspn(rest, "\n")] = '\0';
        printf("%ld\n", obey(line, rest));
    }
    exit(0);
}

int main(int argc, char **argv)
{
    self = argv[0];
    if (argc > 1)
        return !calls(strtol(argv[1], NULL, 10));
#ifdef WITH_POINTERS
    *(kept_free = malloc(sizeof *kept_free)) = free;
#endif
    sem_init(&gate, 0, 0);
    setlinebuf(stdout);
    converse(NULL);
}
