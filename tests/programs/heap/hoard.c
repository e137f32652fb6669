/*
 * hoard BLOCKS ROUNDS [cramped]: holds that many blocks at once, in each round. They come from an
 * allocator that only hands out numbers, so that it goes on when the address space is full.
 */
#include "keep.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { SIZE = 64, SPARE_KIB = 3000 };

static uintptr_t next_address = 1 << 20;

__attribute__((noipa)) void *take(size_t size)
{
    return (void *)(next_address += size);
}

__attribute__((noipa)) void give(void *block)
{
    kept(block);
}

static long kib_of(const char *format)
{
    long kib = 0;
    char line[128];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status) && sscanf(line, format, &kib) != 1)
        continue;
    if (status)
        fclose(status);
    return kib;
}

SITE void hoard(long blocks)
{
    for (long i = 0; i < blocks; i++)
        kept(take(SIZE));
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    long blocks = strtol(arguments[1], NULL, 10), rounds = strtol(arguments[2], NULL, 10);
    if (count > 3)
        setrlimit(RLIMIT_AS,
                  &(struct rlimit){(kib_of("VmSize: %ld") + SPARE_KIB) * 1024, RLIM_INFINITY});
    for (long round = 0; round < rounds; round++) {
        uintptr_t first = next_address + SIZE;
        hoard(blocks);
        for (uintptr_t at = first; at <= next_address; at += SIZE)
            give((void *)at);
        printf("%ld\n", kib_of("RssAnon: %ld"));
    }
}
