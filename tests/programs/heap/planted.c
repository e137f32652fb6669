/* A peak of 100 MB, a leak of 8 MB, temporaries, and blocks that another thread frees. */
#include "keep.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROWS = 100000, LEAKS = 80000, TEMPORARIES = 300000, PARCELS = 50000 };

static void *rows[ROWS], *parcels[PARCELS];

SITE void load_rows(void)
{
    for (int i = 0; i < ROWS; i++)
        rows[i] = kept(malloc(1000));
}

SITE void leak_some(void)
{
    for (int i = 0; i < LEAKS; i++)
        kept(malloc(100));
}

SITE void use_scratch(void)
{
    for (int i = 0; i < TEMPORARIES; i++)
        free(kept(malloc(200)));
}

SITE void send_parcels(void)
{
    for (int i = 0; i < PARCELS; i++)
        parcels[i] = kept(malloc(400));
}

static void *receive_parcels(void *unused)
{
    for (int i = 0; i < PARCELS; i++)
        free(parcels[i]);
    return unused;
}

int main(void)
{
    use_scratch();
    load_rows();
    usleep(110 * 1000);
    kept(malloc(1));
    for (int i = 0; i < ROWS; i++)
        free(rows[i]);
    leak_some();
    send_parcels();
    pthread_t receiver;
    return pthread_create(&receiver, NULL, receive_parcels, NULL) || pthread_join(receiver, NULL);
}
