/* Work that takes the same time however crowded the machine is. */
#pragma once

#include <unistd.h>

enum { STEPS = 8, STEP_US = 60000 };

__attribute__((noinline)) int solve(int microseconds)
{
    int result = usleep(microseconds);
    __asm__ volatile("" : "+r"(result));
    return result;
}

/* `slow` takes 35% longer. If it is -1 nobody does, and if it is -2 each of four does in turn. */
static inline int solve_step(int step, int member, int slow)
{
    return solve(member == (slow == -2 ? step % 4 : slow) ? STEP_US * 135 / 100 : STEP_US);
}
