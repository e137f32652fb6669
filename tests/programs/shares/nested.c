/* Idle calls inside and around others. Each way is taken 12,000 times, and 30 of those wait. */
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

APART static void loop_once(int ms)
{
    poll(NULL, 0, ms);
    __asm__ volatile("");
}

APART static void nap(int ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms ? ms * 1000000L : -1}, NULL);
}

APART static void reap(int ms)
{
    if (ms && !fork()) {
        usleep(ms * 1000);
        _exit(0);
    }
    waitpid(-1, NULL, 0);
}

APART static void take_job(int ms)
{
    loop_once(ms);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    void (*way)(int) = argc < 2 ? take_job : !strcmp(argv[1], "nap") ? nap : reap;
    for (int i = 0; i < 12000; i++)
        way(i == 6000 ? 100 : i % 400 ? 0 : 2);
}
