/* signalled_host PLUGIN: opens it after a line of input. Handles SIGUSR1 and blocks SIGUSR2. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile int handled;

__attribute__((noipa)) static void handle(int number)
{
    handled += number != 0;
    if (write(STDOUT_FILENO, "handled\n", 8) < 0)
        _exit(1);
}

int main(int argc, char **argv)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, handle);
    signal(SIGHUP, SIG_IGN);
    puts("ready");
    fflush(stdout);
    getchar();
    int result = ((int (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "work"))();
    sigpending(&blocked);
    printf("%d pending=%d\n", result, sigismember(&blocked, SIGUSR2));
    return 0;
}
