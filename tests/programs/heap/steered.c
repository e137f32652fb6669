/*
 * Obeys a word a line. "early" and "late" each allocate 1,000 blocks from a function of that name;
 * "free-early" and "free-late" give them back. "fork" has a child free the early ones and allocate
 * late ones, and "forks" does that 400 times.
 */
#include "keep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCKS = 1000, CHILDREN = 400 };

static void *earlier[BLOCKS], *later[BLOCKS];

SITE void early(void)
{
    for (int i = 0; i < BLOCKS; i++)
        earlier[i] = kept(malloc(3000));
}

SITE void late(void)
{
    for (int i = 0; i < BLOCKS; i++)
        later[i] = kept(malloc(2000));
}

static void free_all(void **blocks)
{
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

static void run_children(int count)
{
    for (int i = 0; i < count; i++) {
        if (!fork()) {
            free_all(earlier);
            late();
            _exit(0);
        }
        wait(NULL);
    }
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (char word[32]; scanf("%31s", word) == 1; puts("done")) {
        if (!strcmp(word, "early"))
            early();
        else if (!strcmp(word, "late"))
            late();
        else if (!strncmp(word, "fork", 4))
            run_children(word[4] ? CHILDREN : 1);
        else
            free_all(strcmp(word, "free-early") ? later : earlier);
    }
}
