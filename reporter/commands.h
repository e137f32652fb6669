/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

#include "common/status.h"

/* X(name, summary) */
#define MP_COMMANDS(X)                                             \
    X(record, "run a command under measure.so")                    \
    X(attach, "record a process that is running")                  \
    X(report, "calls, time and percentiles per function")          \
    X(locks, "which locks were waited for, and who held them")     \
    X(heap, "which lines allocate memory, and which hold it")      \
    X(slow, "the slowest calls, with their stacks")                \
    X(top, "watch a running program; find deadlocks")              \
    X(ctl, "start, stop, reset or snapshot a running program")     \
    X(diff, "compare two runs, and fail on a regression")          \
    X(compare, "run a command under several allocators")           \
    X(export, "write pprof, Chrome trace, folded stacks and more") \
    X(merge, "join dumps into one")                                \
    X(symbols, "what could be measured in a program")              \
    X(stat, "count hardware and software events for a command")    \
    X(list, "function sets, events and groups")                    \
    X(doctor, "check this machine, or why a program cannot be profiled")

#define MP_DECLARE_COMMAND(name, summary) int mp_command_##name(int argc, char **argv);
MP_COMMANDS(MP_DECLARE_COMMAND)
