/* Asks each way of waiting for work 2,000 times without waiting, and once waits 30 ms in it. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

static void wait_every_way(int poller, int ms)
{
    struct epoll_event event;
    struct timespec time = {.tv_nsec = ms * 1000000L};
    epoll_wait(poller, &event, 1, ms);
    epoll_pwait(poller, &event, 1, ms, NULL);
    poll(NULL, 0, ms);
    ppoll(NULL, 0, &time, NULL);
    select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = ms * 1000L});
    pselect(0, NULL, NULL, NULL, &time, NULL);
    accept(-1, NULL, NULL);
    accept4(-1, NULL, NULL, 0);
}

/* The program's own function of such a name is work. */
__attribute__((noinline)) static void own_function(void) __asm__("sigwaitinfo");
static void own_function(void)
{
    getppid();
}

int main(void)
{
    int poller = epoll_create1(0);
    for (int i = 0; i < 2000; i++)
        wait_every_way(poller, 0);
    wait_every_way(poller, 30);
    own_function();
}
