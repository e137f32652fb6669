/* Starts children in the less usual ways, and is disturbed while it waits for a shell. */
#include "../recorder/scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

/* As Rust's and systemd's do, which use them where they exist. */
extern __typeof__(posix_spawn) pidfd_spawn __attribute__((weak));
extern __typeof__(posix_spawn) pidfd_spawnp __attribute__((weak));
static void *const volatile spawners[] = {pidfd_spawnp};

/* NAME...: whether each way of looking for a function finds it. */
static void looks_for(char **names)
{
    printf("%d %d", pidfd_spawn != NULL, spawners[0] != NULL);
    for (; *names; names++) {
        bool found = dlsym(RTLD_DEFAULT, *names);
        printf(" %d%d", found, dlerror() != NULL);
    }
}

static void expand(const char *command)
{
    char words[256];
    wordexp_t expansion;
    snprintf(words, sizeof words, "x$(%s)", command);
    CHECK(!wordexp(words, &expansion, 0));
    wordfree(&expansion);
}

/* HOW PROGRAM ARGUMENT ARGUMENT: 10 calls here, and then the program, in another folder. */
static void starts(char **arguments)
{
    const char *how = *arguments++;
    char command[200];
    snprintf(command, sizeof command, "%s %s %s", arguments[0], arguments[1], arguments[2]);
    int pidfd;
    mark(10);
    CHECK(!chdir("/"));
    if (!strcmp(how, "wordexp"))
        return expand(command);
    if (!strcmp(how, "SYS_execve"))
        syscall(SYS_execve, arguments[0], arguments, environ);
    if (!strcmp(how, "SYS_execveat"))
        syscall(SYS_execveat, AT_FDCWD, arguments[0], arguments, environ, 0);
    __typeof__(posix_spawn) *spawn = dlsym(RTLD_DEFAULT, how);
    if (!strcmp(how, "pidfd_spawn"))
        spawn = pidfd_spawn;
    CHECK(!spawn(&pidfd, arguments[0], NULL, NULL, arguments, environ) && wait(NULL) > 0);
}

/* The shell says that it has started, and waits to be told to end. */
#define SHELL "echo >&8; read line <&7"
enum { STARTED = 9, RELEASE = 6 };

static const char *waiter_uses;
static sigjmp_buf escape;
static char **environment_at_start;

static void *wait_for_shell(void *unused)
{
    if (sigsetjmp(escape, 1))
        return unused;
    if (!strcmp(waiter_uses, "wordexp"))
        expand(SHELL);
    else
        CHECK(system(SHELL) == 0);
    return unused;
}

static pthread_t start_waiter(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, wait_for_shell, NULL));
    CHECK(read(STARTED, &(char){0}, 1) == 1);
    return thread;
}

static void release_shell(void)
{
    CHECK(write(RELEASE, "\n", 1) == 1);
}

static void print_environment(void)
{
    printf("%s array:", environ == environment_at_start ? "same" : "another");
    for (char **entry = environ; entry && *entry; entry++)
        if (strstr(*entry, "TEST_") == *entry || strstr(*entry, "MONITORPROF_RUN=") == *entry)
            printf(" %s", *entry);
    puts("");
    fflush(stdout);
}

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void exit_thread(int number)
{
    (void)number;
    pthread_exit(NULL);
}

static char **put_aside;

static void disturb(const char *how, pthread_t waiter)
{
    static char *replacement[] = {"TEST_ONLY=1", NULL};
    if (!strcmp(how, "cancel")) {
        pthread_cancel(waiter);
    } else if (!strcmp(how, "longjmp") || !strcmp(how, "pthread_exit")) {
        signal(SIGUSR1, *how == 'l' ? jump_out : exit_thread);
        pthread_kill(waiter, SIGUSR1);
    } else if (!strcmp(how, "fork")) {
        pid_t child = fork();
        if (!child)
            print_environment(), _exit(0);
        waitpid(child, NULL, 0);
    } else if (!strcmp(how, "popen")) {
        CHECK(pclose(popen("exit 0", "r")) == 0);
    } else if (!strcmp(how, "add")) {
        setenv("TEST_ADDED", "1", 1);
    } else if (!strcmp(how, "change")) {
        setenv("TEST_A", "changed", 1);
    } else if (!strcmp(how, "remove")) {
        unsetenv("TEST_A");
    } else if (!strcmp(how, "clear")) {
        clearenv();
    } else {
        CHECK(!strcmp(how, "replace") || !strcmp(how, "swap"));
        put_aside = *how == 's' ? environ : NULL;
        environ = replacement;
    }
}

/* system|wordexp HOW...: prints the environment once the shell's caller has gone. */
static void disturbs(char **arguments)
{
    int started[2], release[2];
    CHECK(!pipe(started) && dup2(started[0], STARTED) > 0 && dup2(started[1], 8) > 0);
    close(started[0]), close(started[1]);
    CHECK(!pipe(release) && dup2(release[0], 7) > 0);
    CHECK(dup2(release[1], RELEASE) > 0);
    environment_at_start = environ;
    waiter_uses = *arguments++;
    pthread_t waiter = start_waiter();
    for (; *arguments; arguments++)
        disturb(*arguments, waiter);
    release_shell();
    pthread_join(waiter, NULL);
    if (put_aside)
        environment_at_start = environ = put_aside;
    print_environment();
    /* And later calls still lend, and take back. */
    CHECK(system("test -z \"$LD_PRELOAD\" || test -n \"$MONITORPROF_RUN\"") == 0);
    print_environment();
}

SCENARIOS(SCENARIO(looks_for), SCENARIO(starts), SCENARIO(disturbs))
