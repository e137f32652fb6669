/* A slow call in which the recorder has much to do. Its sleeps show where each part belongs. */
#include "bounds.h"

static volatile int sink;

MEASURED void tiny(void)
{
    sink++;
}

MEASURED void busy(void)
{
    for (int i = 0; i < 20000; i++)
        tiny();
    sink++;
}

MEASURED void nap(void)
{
    usleep(2000);
    sink++;
}

MEASURED void whole(void)
{
    busy();
    nap();
    for (int i = 0; i < 200; i++)
        tiny();
    nap();
    sink++;
}

int main(void)
{
    whole();
}
