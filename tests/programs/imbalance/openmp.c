/* openmp SHAPE SLOW: four OpenMP threads meet after each step. Prints the slow one's id. */
#include "solve.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int omp_get_thread_num(void);

static int slow, slow_tid;

static int work(int step)
{
    if (omp_get_thread_num() == slow)
        slow_tid = gettid();
    return solve_step(step, omp_get_thread_num(), slow);
}

/* Clang passes each shared variable as an argument, so some of these go on the stack. */
static int region(int step)
{
    int a = 0, b = 0, c = 0, d = 0, e = 1, f = 2, g = 3;
#pragma omp parallel num_threads(4)
    {
        int *own[] = {&a, &b, &c, &d};
        *own[omp_get_thread_num()] = work(step) + e + f + g;
    }
    return a + b + c + d != 24;
}

static int barrier(void)
{
#pragma omp parallel num_threads(4)
    for (int step = 0; step < STEPS; step++) {
        work(step);
#pragma omp barrier
    }
    return 0;
}

static int loop(void)
{
#pragma omp parallel num_threads(4)
    for (int step = 0; step < STEPS; step++) {
#pragma omp for schedule(static)
        for (int i = 0; i < 4; i++)
            work(step);
    }
    return 0;
}

/* GCC ends this body with a jump. */
static int jump(void)
{
#pragma omp parallel num_threads(4)
    {
        work(0);
#pragma omp barrier
    }
    return 0;
}

static int reduction(int step)
{
    int sum = 0;
#pragma omp parallel for num_threads(4) reduction(+ : sum)
    for (int i = 0; i < 4; i++)
        sum += work(step) + i;
    return sum != 6;
}

/* One thread makes the tasks, and the others run them inside the barrier. */
static int tasks(void)
{
#pragma omp parallel num_threads(4)
#pragma omp single
    for (int i = 0; i < 2; i++) {
#pragma omp task
        solve(STEP_US);
        solve(STEP_US);
    }
    return 0;
}

static int forever(void)
{
    int failures = region(0);
    printf("%d\n", slow_tid);
    fflush(stdout);
    while (!failures)
        failures = region(0);
    exit(1);
}

static int run(const char *shape, int step)
{
    if (!strcmp(shape, "region"))
        return region(step);
    if (!strcmp(shape, "jump"))
        return jump();
    if (!strcmp(shape, "reduction"))
        return reduction(step);
    if (!strcmp(shape, "forever"))
        return forever();
    if (step)
        return 0;
    return !strcmp(shape, "barrier") ? barrier() : !strcmp(shape, "loop") ? loop() : tasks();
}

int main(int argc, char **argv)
{
    int failures = argc != 3;
    slow = (int)strtol(argv[2], NULL, 10);
    for (int step = 0; step < STEPS; step++)
        failures += run(argv[1], step);
    printf("%d\n", slow_tid);
    return failures;
}
