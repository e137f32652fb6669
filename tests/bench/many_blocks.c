/* many_blocks BLOCKS ROUNDS: holds that many at once in each round, and prints its peak in KiB. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 40 };

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    long blocks = strtol(arguments[1], NULL, 10), rounds = strtol(arguments[2], NULL, 10);
    for (long round = 0; round < rounds; round++) {
        void **last = NULL;
        for (long i = 0; i < blocks; i++) {
            void **block = malloc(SIZE);
            *block = last;
            last = block;
        }
        while (last) {
            void **earlier = *last;
            free(last);
            last = earlier;
        }
    }
    /* getrusage() would include what the process had before its exec. */
    char line[128];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "VmHWM:", strlen("VmHWM:")))
            printf("%ld\n", strtol(line + strlen("VmHWM:"), NULL, 10));
    return !status || fclose(status);
}
