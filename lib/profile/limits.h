/* The sizes of the recorder's tables. Passing one sets a bit, of which the dump makes a note. */
#pragma once

enum {
    /* Of a thread. Rows of locks that have been contended may go on to twice their limit. */
    MP_MOST_SITE_ROWS = 4096,
    MP_MOST_LOCK_ROWS = 1024,
    MP_MOST_NESTED = 32768,
    MP_MOST_HELD = 65536,
    /* Of a process. */
    MP_MOST_SITES = 16384,
    MP_MOST_MODULES = 4096,
    MP_MOST_LOCKS = 16384,
    MP_MOST_INITIALISED = 8192,
    MP_MOST_SLOW_CALLS = 16384,
    MP_MOST_INTERVALS = 100 * 1000, /* some 40 MiB */
    MP_MOST_TALLIES = 64 * 1024,    /* of sampled stacks: 4 MiB */
    /* These two are so many times larger if each block is followed. */
    MP_MOST_STACK_FRAMES = 512 * 1024, /* 8 MiB */
    MP_MOST_HEAP_SITES = 24 * 1024,
    MP_EXACT_FACTOR = 8,
    MP_MOST_MAPPINGS = 65536,
};

enum mp_limit {
    MP_LIMIT_SITE_ROWS,
    MP_LIMIT_LOCK_ROWS,
    MP_LIMIT_NESTED,
    MP_LIMIT_HELD,
    MP_LIMIT_SITES,
    MP_LIMIT_MODULES,
    MP_LIMIT_LOCKS,
    MP_LIMIT_INITIALISED,
    MP_LIMIT_HOLDERS,
    MP_LIMIT_SLOW_CALLS,
    MP_LIMIT_SLOW_PER_FUNCTION,
    MP_LIMIT_INTERVALS,
    MP_LIMIT_SWITCH_LOGS,
    MP_LIMIT_SIGNAL_STACK,
    MP_LIMIT_TIGHT_STATE,
    MP_LIMIT_SHARED_LOCKS,
    MP_LIMIT_NESTINGS,
    MP_LIMIT_OUTER,
    MP_LIMIT_ORDER_QUEUE,
    MP_LIMIT_CYCLE_SEARCH,
    MP_LIMIT_INVERSIONS,
    MP_LIMIT_STACKS,
    MP_LIMIT_TALLIES,
    MP_LIMIT_HEAP_SITES,
    MP_LIMIT_BLOCKS,
    MP_LIMIT_MAPPINGS,
    MP_LIMIT_UNSEEN_BLOCKS,
};
