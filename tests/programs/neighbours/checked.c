/* For sanitizers and valgrind: a clean scenario, and one for each kind of bug. Also valid C++. */
#include "../recorder/scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __cplusplus
#define ALLOCATE(type) new type
#define RELEASE(block) delete block
#else
#define ALLOCATE(type) (type *)malloc(sizeof(type))
#define RELEASE(block) free(block)
#endif
#define APART __attribute__((noinline))

enum { THREADS = 3, ROUNDS = 50 };

struct account {
    pthread_mutex_t lock;
    int balance;
};

static struct account *volatile account;
static volatile int unguarded;

APART static void open_account(void)
{
    account = ALLOCATE(struct account);
    pthread_mutex_init(&account->lock, NULL);
}

APART static void close_account(void)
{
    pthread_mutex_destroy(&account->lock);
    RELEASE(account);
    unguarded = 0;
}

APART static void deposit(void)
{
    pthread_mutex_lock(&account->lock);
    account->balance++;
    pthread_mutex_unlock(&account->lock);
}

static void in_threads(void *(*body)(void *), void *argument)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, body, argument));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *work(void *touch_plugin)
{
    for (int i = 0; i < ROUNDS; i++)
        deposit();
    ((void (*)(void))touch_plugin)();
    CHECK(system("exit 0") == 0);
    return NULL;
}

APART static void leave_abruptly(void)
{
    static jmp_buf back;
    if (!setjmp(back))
        longjmp(back, 1);
#ifdef __cplusplus
    try {
        throw 1;
    } catch (int) {
    }
#endif
}

/* PLUGIN COMMAND: threads, locks, dlopen, thread-local data, a fork, and children. */
static void clean(char **arguments)
{
    open_account();
    account->balance = 0;
    void *plugin = dlopen(arguments[0], RTLD_NOW);
    CHECK(plugin);
    void *touch_plugin = dlsym(plugin, "touch");
    ((void (*)(void))touch_plugin)();
    in_threads(work, touch_plugin);
    leave_abruptly();
    printf("%d\n", account->balance);
    fflush(stdout);
    close_account();
    int status = -1;
    if (fork() == 0) {
        mark(1);
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(chdir("/") == 0 && system(arguments[1]) == 0);
}

static void uses_after_free(char **arguments)
{
    (void)arguments;
    open_account();
    close_account();
    unguarded = account->balance; /* NOLINT(clang-analyzer-unix.Malloc): the bug to be found */
}

/* In threads, whose stacks and registers go with them. */
static void *lose_account(void *unused)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    open_account();
    deposit();
    account = NULL;
    pthread_mutex_unlock(&turn);
    return unused;
}

static void leaks(char **arguments)
{
    (void)arguments;
    in_threads(lose_account, NULL);
}

APART static void bump(void)
{
    unguarded++;
}

static void *bump_and_linger(void *unused)
{
    bump();
    usleep(100 * 1000);
    return unused;
}

static void races(char **arguments)
{
    (void)arguments;
    in_threads(bump_and_linger, NULL);
}

static void destroys_held_lock(char **arguments)
{
    (void)arguments;
    open_account();
    pthread_mutex_lock(&account->lock);
    close_account();
}

static void reads_uninitialised(char **arguments)
{
    (void)arguments;
    open_account();
    if (account->balance == 12345)
        puts("lucky");
    close_account();
}

static void overflows(char **arguments)
{
    (void)arguments;
    unguarded = 0x7fffffff;
    bump();
}

SCENARIOS(SCENARIO(clean), SCENARIO(uses_after_free), SCENARIO(leaks), SCENARIO(races),
          SCENARIO(destroys_held_lock), SCENARIO(reads_uninitialised), SCENARIO(overflows))
