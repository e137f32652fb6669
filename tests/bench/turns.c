/*
 * turns STEPS CALLS ROUND_TRIPS: for each line that it reads, allocates CALLS times with that much
 * work in between, and prints the nanoseconds taken. It stays on one CPU.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void start_echo(void)
{
    char byte;
    if (pipe(there) || pipe(back))
        exit(1);
    if (fork())
        return;
    close(there[1]);
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        continue;
    _exit(0);
}

static void stay_on_first_cpu(void)
{
    cpu_set_t cpus;
    int first = 0;
    sched_getaffinity(0, sizeof cpus, &cpus);
    while (!CPU_ISSET(first, &cpus))
        first++;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long steps = strtol(argv[1], NULL, 10), calls = strtol(argv[2], NULL, 10);
    long round_trips = strtol(argv[3], NULL, 10);
    stay_on_first_cpu();
    if (round_trips)
        start_echo();
    while (getchar() != EOF) {
        long began = now_ns();
        for (long call = 0; call < calls; call++) {
            char byte = 0;
            free(malloc(32));
            for (unsigned long step = 0, value = 1; step < (unsigned long)steps; step++) {
                value *= value;
                __asm__ volatile("" : "+r"(value));
            }
            if (round_trips && (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1))
                return 1;
        }
        printf("%ld\n", now_ns() - began);
        fflush(stdout);
    }
    return 0;
}
