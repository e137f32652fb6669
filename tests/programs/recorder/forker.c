/*
 * Reads lines of `COUNT KIND`, and forks that many children of that kind, one after the other. It
 * answers each with the number of calls of valloc() so far, which its descendants count themselves.
 */
#include "scenario.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS = 10, TRIPLES = 2000, NOBODY = 65534, AT_ONCE = 8 };

static long *made;
static char **plugins;
static int serial, until_end[2], ready[2];
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused)
{
    for (int i = 0; i < CALLS; i++) {
        mark(1);
        __atomic_fetch_add(made, 1, __ATOMIC_SEQ_CST);
    }
    return unused;
}

static void *wait_at_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

static pthread_t block_a_thread(void)
{
    pthread_t thread;
    pthread_mutex_lock(&gate);
    CHECK(!pthread_create(&thread, NULL, wait_at_gate, NULL));
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_SEQ_CST) != 2)
        usleep(100);
    return thread;
}

static void run_threads(int count)
{
    pthread_t thread;
    while (count--)
        CHECK(!pthread_create(&thread, NULL, work, NULL) && !pthread_join(thread, NULL));
}

static void use_new_lock(void)
{
    static pthread_mutex_t lock;
    pthread_mutex_init(&lock, NULL);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    pthread_mutex_destroy(&lock);
}

/* Each takes the other's address. */
static void use_plugin(void)
{
    void *plugin = dlopen(plugins[serial % 2], RTLD_NOW);
    void (*function)(void) = plugin ? (void (*)(void))dlsym(plugin, "plugin_work") : NULL;
    CHECK(function);
    function();
}

__attribute__((noipa)) long triple(long value)
{
    __asm__ volatile(".rept 16; nop; .endr");
    return 3 * value;
}

static __attribute__((noipa)) void from_left(void)
{
    for (long i = 0; i < TRIPLES; i++)
        CHECK(triple(i) == 3 * i);
}

static __attribute__((noipa)) void from_right(void)
{
    for (long i = 0; i < TRIPLES; i++)
        CHECK(triple(-i) == -3 * i);
}

static void forbid_fchmod(void)
{
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fchmod, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void fork_children(int count, const char *kind);

static __attribute__((noipa)) void be_child(const char *kind)
{
    work(NULL);
    if (!strcmp(kind, "killed"))
        raise(SIGKILL);
    if (!strcmp(kind, "execs"))
        execle("/bin/true", "true", NULL, (char *[]){NULL});
    if (!strcmp(kind, "fails_to_exec")) {
        CHECK(execl("/dev/null", "null", NULL) == -1);
        work(NULL);
    }
    if (!strcmp(kind, "threads") || !strcmp(kind, "many_threads"))
        run_threads(*kind == 't' ? 2 : 200);
    if (!strcmp(kind, "leaves_a_waiter"))
        block_a_thread();
    if (!strcmp(kind, "contends")) {
        pthread_t thread = block_a_thread();
        usleep(20 * 1000);
        pthread_mutex_unlock(&gate);
        pthread_join(thread, NULL);
    }
    if (!strcmp(kind, "makes_a_lock"))
        use_new_lock();
    if (!strcmp(kind, "opens"))
        use_plugin();
    for (int turn = 0; turn < 2 && !strcmp(kind, "alternates"); turn++)
        ((serial + turn) % 2 ? from_left : from_right)();
    if (!strcmp(kind, "forks"))
        fork_children(4, "plain");
    if (!strcmp(kind, "confines_itself"))
        forbid_fchmod();
    if (!strcmp(kind, "drops")) {
        CHECK(!setuid(NOBODY));
        work(NULL);
    }
    if (!strcmp(kind, "stays")) {
        close(until_end[1]);
        CHECK(write(ready[1], "", 1) == 1 && read(until_end[0], &(char){0}, 1) == 0);
        work(NULL);
    }
    _exit(0);
}

static pid_t fork_child(const char *kind)
{
    serial++;
    pid_t child = strcmp(kind, "isolated")
                      ? fork()
                      : (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
    CHECK(child >= 0);
    if (!child)
        be_child(kind);
    return child;
}

static void fork_children(int count, const char *kind)
{
    while (count--) {
        int status = 0;
        pid_t child = fork_child(kind);
        if (!strcmp(kind, "stays"))
            CHECK(read(ready[0], &(char){0}, 1) == 1);
        else
            CHECK(waitpid(child, &status, 0) == child);
        CHECK(status == (strcmp(kind, "killed") ? 0 : SIGKILL));
    }
}

/* With `kills`, one of each batch is killed wherever it happens to be. */
static void fork_batches(int count, const char *kind, int kills)
{
    while (count--) {
        pid_t children[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            children[i] = fork_child(kind);
        if (kills) {
            usleep(count * 37 % 400);
            kill(children[AT_ONCE - 1 - count % 3], SIGKILL);
        }
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(waitpid(children[i], NULL, 0) == children[i]);
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    plugins = argv + 1;
    made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(made != MAP_FAILED && !pipe(until_end) && !pipe(ready));
    for (char line[64], *kind; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        int count = (int)strtol(line, &kind, 10);
        if (!strcmp(++kind, "drop"))
            CHECK(!setuid(NOBODY));
        else if (!strcmp(kind, "batches") || !strcmp(kind, "batches_with_kills"))
            fork_batches(count, "plain", strcmp(kind, "batches"));
        else if (!strcmp(kind, "isolated_batches"))
            fork_batches(count, "isolated", 0);
        else
            fork_children(count, kind);
        printf("%ld\n", *made);
        CHECK(!fflush(stdout));
    }
    return 0;
}
