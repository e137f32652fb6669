/* One of its threads executes it again every few milliseconds. Each life answers stdin's bytes. */
#include "../blame/planted.h"

#include <poll.h>

PLANTED void *work(void *unused)
{
    for (;;)
        sleep_ms(1);
    return unused;
}

static void *live_again(void *self)
{
    char byte;
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, (int)(now_ns() / 1000 % 60)) > 0) {
        if (read(STDIN_FILENO, &byte, 1) < 1)
            _exit(0);
        CHECK(write(STDOUT_FILENO, &byte, 1) == 1);
    }
    execl(self, self, "again", NULL);
    abort();
}

int main(int argc, char **argv)
{
    CHECK(argc > 1 || write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (int i = 0; i < 32; i++)
        start(work, NULL);
    start(live_again, argv[0]);
    work(NULL);
}
