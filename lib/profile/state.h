/*
 * The live state of one process image: a shared mapping that the process writes, and that anyone
 * who writes a dump reads. docs/architecture.md defines its terms. The layout is private to a
 * release; only dumps are promised to last.
 *
 * - It holds offsets, never pointers. Records start zeroed, and none is freed or moved.
 * - A record is whole before an offset to it is stored, so a reader takes no lock, and a kill at
 *   any instruction leaves it readable. A reader still checks every offset: see view.h.
 * - Flags are bytes. The program may scribble on them, and a `bool` above 1 is undefined.
 * - A thread's frames, cells and ring have that thread as their one writer, with its signal
 *   handlers. Others may clear a cell's `match`, and `ctl` may mark frames, forget holds, and
 *   clear `ceiling` and `quick_below`.
 * - Calls that were sampled at different rates never share a cell or a timeline. Look-ups find
 *   the cell of rate 1, and the others are its *siblings*.
 * - A cell counts only while its `epoch` is the state's. Its owner clears it at its next use.
 * - Whoever switches a function off clears its cells' `match`: a detour's inline path relies on it.
 * - Times are ticks. The ring has real ones; cells and holds have the overhead taken off.
 */
#pragma once

#include "profile/catalog.h"
#include "profile/costs.h"
#include "profile/events.h"
#include "profile/heap.h"
#include "profile/histogram.h"
#include "profile/limits.h"
#include "profile/lock_rules.h"
#include "profile/locks.h"
#include "profile/order.h"
#include "profile/origins.h"
#include "profile/pool.h"
#include "profile/sampling.h"
#include "profile/slow.h"
#include "profile/trace.h"

#include <stdint.h>

#define MP_STATE_MAGIC UINT64_C(0xf1e0736574617473)

enum {
    MP_LARGEST_PAGE = 65536,
    MP_STATE_LIMIT = 1 << 30,
    MP_FUNCTIONS_PER_PAGE = 64,
    MP_MAX_FUNCTIONS = 32768,
    MP_MAX_DEPTH = 16,
    MP_FULL_DEPTH = 96,
    MP_RING_SLOTS = 256,
    MP_CACHE_BITS = 9,
    MP_THREAD_NAME_SIZE = 16,
    MP_SWITCHES_KEPT = 64,
    /* Intervals widen as the run goes on: 2^MP_INTERVAL_BITS to each doubling of its age. */
    MP_INTERVAL_BITS = 6,
    MP_INTERVALS_PER_PAGE = 1 << MP_INTERVAL_BITS,
    MP_INTERVAL_PAGES = 32,
};

/* One thread's calls of one function from inside itself. */
struct mp_recursion {
    uint64_t ticks; /* the sum of its cells' `recursive` */
    /* Of those, ticks that no call which has returned includes; and what that was at the reset. */
    uint64_t uncovered, uncovered_before;
    uint32_t epoch;
    mp_ref outermost; /* the frame of the outermost call, if that is still open */
};

/* One thread's calls that share a function, a site, and a size class or a lock. */
struct mp_cell {
    uint64_t match; /* `key`, or 0 to make the owner look again at what the key now means */
    uint64_t detail;
    uint64_t count;
    struct mp_gap gap;    /* of calls that have frames even if passed over */
    uint64_t quick_below; /* a shorter call is under `ceiling`, and has a dense bucket */
    uint64_t interval_end;
    /* For a named function without a role, once called: its probe, plus 1, and return stub. */
    uint32_t stub_probe, stub;
    mp_ref hold;           /* a histogram */
    mp_ref recursion_cell; /* for named functions: the thread's cell that has `recursion` */
    struct mp_histogram time;

    uint64_t ceiling; /* a longer call takes the general path */
    uint64_t key;     /* the return address, or a hash of several */
    uint64_t failed, recursive;
    /* Ticks of measured calls inside these and `gap.skipped`. Under sampling, a signed estimate. */
    uint64_t inner;
    /* In parts: the probes of all calls inside these, and the probes' share of two sums above. */
    uint64_t probes, inner_probes, recursive_probes;
    uint64_t priced;      /* calls whose own probes `probes` has too, at the costs of their time */
    uint64_t hold_probes; /* the probes' share of its holds */
    int64_t forwarded;    /* above 0 if most of these were made by an allocator, for its caller */
    uint64_t untimed_inner; /* calls directly inside these whose time `inner` lacks */
    uint64_t recent_max, flushed_sum;
    uint32_t interval, epoch;
    uint32_t sample;
    uint8_t forwards;    /* its function does no more than call another of the catalog */
    uint8_t was_sampled; /* counted in mp_thread.sampled_count */
    mp_ref site, lock;
    mp_ref events; /* struct mp_cell_event for each counter */
    mp_ref next, next_in_chain, next_of_lock;
    mp_ref first_sibling, next_sibling; /* the first has rate 1, and the `pace` of all */
    struct mp_pace pace;
    struct mp_origins_of_cell origins;
    struct mp_recursion recursion;
};

/* The key of a cell that only says how many calls of a wrapper were passed over at its rate. */
enum { MP_KEY_OF_SKIPPED = 2 };

/* mp_cell.detail is a size class or a lock's address, under the probe number and a flag. */
#define MP_DETAIL_VALUE_MASK ((UINT64_C(1) << 48) - 1)
#define MP_DETAIL_CONTENDED (UINT64_C(1) << 63)

static inline uint64_t mp_detail(uint32_t probe, uint64_t value)
{
    return (uint64_t)probe << 48 | (value & MP_DETAIL_VALUE_MASK);
}

static inline uint32_t mp_detail_probe(uint64_t detail)
{
    return (detail >> 48) & (MP_MAX_FUNCTIONS - 1);
}

/* In mp_lock.address and mp_held.address: a user's lock may start with a mutex, and is another. */
#define MP_USER_LOCK (MP_DETAIL_VALUE_MASK + 1)

enum mp_frame_flag {
    MP_FRAME_GENERAL = 1,      /* must end on the general path, for no other reason given here */
    MP_FRAME_SKIPPED = 2,      /* passed over by sampling */
    MP_FRAME_RECURSIVE = 4,    /* inside another call of its function */
    MP_FRAME_WAITING = 8,      /* registered as a waiter on its lock */
    MP_FRAME_OVERHEAD = 16,    /* `overhead` is set */
    MP_FRAME_ENCLOSES = 32,    /* the outermost call of a recursion */
    MP_FRAME_CROSSED = 64,     /* by `ctl stop` or `reset`, which has set `paused_before` */
    MP_FRAME_CARRIED = 128,    /* counted again after a reset */
    MP_FRAME_FORWARDS = 256,   /* as mp_cell.forwards: the next call may join it */
    MP_FRAME_JOINED = 512,     /* has its parent's start, and stays open to get its end */
    MP_FRAME_UNCLOCKED = 1024, /* passed over, with `pulse` and `since` in place of a start */
    MP_FRAME_BARE =
        2048, /* unclocked, and without those two, its `books` or marks of recursion yet */
    MP_FRAME_SAMPLED = 4096, /* entered while its thread was sampling: has `weight` and `pace` */
    MP_FRAME_TAIL = 8192,    /* has its parent's slot, and ends with it */
    MP_FRAME_TAKES_LOCK = 16384, /* a user's, whose hold is to begin as the call ends */
    MP_FRAME_ALLOCATES = 32768,  /* by name, and the heap is to learn its result */
    MP_FRAME_TALLIED = 65536,    /* its stack was sampled, and its duration is wanted too */
    MP_FRAME_PASSED = MP_FRAME_SKIPPED | MP_FRAME_UNCLOCKED | MP_FRAME_BARE,
};

/* A call in flight. A thread's frames form a chain that grows as deep as its calls do. */
struct mp_frame {
    uint64_t slot;  /* its place on the stack; 0 once closed */
    uint64_t start; /* 0 unless the clock is running */
    uint64_t argument;
    mp_ref cell;
    uint32_t flags;
    mp_ref up, down;
    uint64_t pulse, since; /* the thread's `pulse` and `read_at` at entry */
    uint32_t depth;
    mp_ref contention;      /* while MP_FRAME_WAITING */
    struct mp_books books;  /* the thread's, at entry */
    uint32_t weight;        /* how many of its parent's inner calls it stands for */
    mp_ref pace;            /* 0 if it was not left to sampling */
    uint64_t overhead;      /* ticks that the recorder spent inside the call */
    uint64_t uncovered;     /* mp_recursion.uncovered when it became part of a recursion */
    uint64_t paused_before; /* ticks that the image had not recorded when the call began */
    uint32_t shared_queue;  /* while MP_FRAME_WAITING, or for a user's lock: its number, or 0 */
    uint8_t is_among_users; /* of the user's lock that it waits for */
    struct mp_heap_of_frame heap; /* while MP_FRAME_ALLOCATES */
    struct mp_origins_of_frame origins;
};

struct mp_thread {
    /* The lines of the inline path, and of calls that are passed over. */
    struct mp_books books;
    uint64_t pulse;     /* the kernel's, at `read_at` */
    uint64_t read_at;   /* its latest reading of the clock, under sampling */
    uint64_t ring_head; /* calls ever put in the ring */
    uint64_t timer_due; /* a call that starts later runs the features' timers first */
    mp_ref top;         /* the innermost open frame, or `root` */
    /* A table of named functions' cells, by hash: its offset in words, and its size less one. */
    uint32_t sampled_cells, sampled_mask;
    uint32_t sampled_count;
    uint32_t tid;      /* 0 for the shared row */
    uint32_t finished; /* the kernel no longer knows it */
    uint32_t changes;  /* the state's, when the thread last looked */

    /* Unused memory: its end in the high half, its start in the low. */
    uint64_t spare;
    uint64_t earlier;   /* finished threads whose numbers these include */
    uint64_t ring_base; /* where this thread's own records start */
    uint64_t id;        /* its pthread_t */
    char name[MP_THREAD_NAME_SIZE];
    mp_ref next, cells;
    uint32_t cell_count, dense_count; /* against their limits */
    uint64_t resumed;                 /* when the last stretch of overhead ended */
    uint64_t overhead;                /* all such stretches */
    uint64_t left_start, left_slot; /* of the latest call that ended with its frames still there */
    uint64_t guessed_start, slack;  /* of the latest stall that sampling had passed over */
    /* These three mean something only inside the process. */
    mp_ref overhead_log;
    mp_ref next_in_chain; /* of running threads with a like id, or of spare states */
    uint64_t stack_bounds[3];
    struct mp_books books_at_reset;
    uint64_t overhead_at_reset;
    uint64_t calibrated_at; /* what measuring had taken when the thread last calibrated */
    struct mp_sampling_of_thread sampling;
    struct mp_slow_of_thread slow;
    struct mp_trace_of_thread trace;
    struct mp_events_of_thread events;
    struct mp_order_of_thread order;
    struct mp_heap_of_thread heap;
    struct mp_origins_of_thread origins;
    struct mp_locks_of_thread locks;
    _Alignas(MP_LINE) struct mp_frame root;
    /* Its cells by hash: the last one used in each slot, and all of them. */
    mp_ref cache[1 << MP_CACHE_BITS], chains[1 << MP_CACHE_BITS];
    _Alignas(MP_LINE) struct mp_record ring[MP_RING_SLOTS]; /* so that no record spans two lines */
};

static inline uint64_t mp_skipped_since_reset(const struct mp_thread *thread, uint32_t probe)
{
    uint64_t before = __atomic_load_n(&thread->sampling.skipped_at_reset[probe], __ATOMIC_ACQUIRE);
    uint64_t now = __atomic_load_n(&thread->sampling.gaps[probe].skipped, __ATOMIC_RELAXED);
    return now > before ? now - before : 0;
}

/* Ticks that measuring has taken on the thread since the reset. */
static inline uint64_t mp_measuring_ticks(const struct mp_thread *thread)
{
    uint64_t probes_before = thread->books_at_reset.probes, before = thread->overhead_at_reset;
    return mp_ticks_of_parts(thread->books.probes - probes_before) + (thread->overhead - before);
}

static inline struct mp_held mp_older_hold_now(const struct mp_thread *thread, struct mp_held held)
{
    held.since += held.since ? thread->overhead : 0;
    return held;
}

/*
 * Modules, sites and locks start alike. Each list is newest first, and ids count up from 1 along
 * it, so a reader knows from the head which of them it has seen.
 */
struct mp_listed {
    mp_ref next;
    uint32_t id;
};

struct mp_module {
    mp_ref next;
    uint32_t id;
    mp_ref path;
    uint32_t loaded;
    uint64_t bias, start, end;
    uint32_t build_id_size;
    uint8_t build_id[32];
    uint32_t name_hash; /* of the loader's name for it */
    /* Without a build id, these tell its file from another at that path. */
    uint32_t removed;
    uint64_t size, modified_ns;
};

struct mp_address {
    uint64_t address; /* absolute */
    mp_ref module;
};

/* Also a full stack, of up to MP_FULL_DEPTH frames. Those have a list and ids of their own. */
struct mp_site {
    mp_ref next;
    uint32_t id;
    uint64_t key;
    mp_ref next_in_chain;
    uint32_t depth;
    uint32_t inside;            /* 1 + the outermost idle function that it was seen in, or 0 */
    mp_ref heap_sites, tallies; /* of a full stack */
    uint8_t is_cut;             /* likewise: it lacks outer frames */
    struct mp_locks_of_site locks;
    struct mp_address frames[];
};

struct mp_interval {
    uint64_t sum, max;
    mp_ref octaves[MP_OCTAVES]; /* each uint64_t[MP_COARSE_PER_OCTAVE] */
};

struct mp_timeline {
    mp_ref next; /* for another rate */
    uint32_t sample;
    mp_ref pages[MP_INTERVAL_PAGES]; /* each mp_ref[MP_INTERVALS_PER_PAGE] */
};

enum mp_idleness { MP_IDLENESS_UNKNOWN, MP_IDLE, MP_NOT_IDLE };

/* What `ctl` has last been told to do with a function. */
enum mp_steered { MP_AS_STARTED, MP_ADDED, MP_REMOVED };

/* Why switching on a wrapper is not enough to measure its function. */
enum mp_obstacle {
    MP_NO_OBSTACLE,
    MP_SHADOWED, /* calls go to a definition that comes before it */
    MP_RULED_OUT /* by a sanitizer, or because measure.so was merely linked */
};

/* The one descriptor of a function, however it was bound. Its index is its probe number. */
struct mp_function {
    uint8_t off;    /* its switch: calls go straight on */
    uint8_t listed; /* in dumps, even once removed; 0 if never measured for its own sake */
    uint8_t role;   /* enum mp_role, which says what keeps its cells apart */
    /* Which arguments, from 1, multiply to its size or lock. A wrapper knows them by its type. */
    uint8_t argument, factor;
    uint8_t lock_kind;   /* enum mp_lock_kind, for a role that has a lock */
    uint8_t may_recurse; /* then every call has a frame, even if sampling passes over it */
    uint8_t binding;     /* enum mp_binding */
    uint8_t idle;        /* enum mp_idleness */
    uint8_t is_added;    /* bound for a `ctl add` that has yet to switch it on */
    uint8_t steered;     /* enum mp_steered */
    uint8_t obstacle;    /* enum mp_obstacle */
    uint8_t stream_use;  /* enum mp_stream_use */
    uint8_t heap_use;    /* enum mp_heap_use */
    uint16_t next_by_name;
    uint32_t sample;                     /* one call in so many is timed; 0 for the image's rate */
    mp_ref name, object, folder, source; /* each may be 0; the catalog names a wrapper's */
    mp_ref rules;                        /* struct mp_lock_rules, or 0 */
    mp_ref timelines[2];                 /* uncontended, contended */
    mp_ref slow[2];                      /* without and with a threshold: see slow.h */
    uint64_t measured; /* a word of recorded.h, whose age is the time recorded since the reset */
    uint64_t calls_without_cell; /* for lack of room */
};

/* A note, or an unresolved pattern. */
struct mp_remark {
    mp_ref next, subject;
    mp_ref text; /* 0 if taken back */
};

enum mp_ending { MP_ENDING_NONE, MP_ENDING_EXIT, MP_ENDING_EXEC, MP_ENDING_DETACH };

struct mp_file_id {
    uint64_t device, inode, owner;
};

struct mp_state {
    uint64_t magic, layout;
    /* Every call reads this line. Only `ctl` changes it. */
    uint32_t epoch, paused;
    uint32_t changes;                    /* of settings and switches; odd while one is under way */
    struct mp_cost costs[MP_COST_KINDS]; /* and these, now and then, the calibration */

    _Alignas(MP_LINE) uint32_t used;
    uint32_t reserved, out_of_room;
    uint64_t image, run;
    uint64_t secret[2];     /* the run's: see run_key.h */
    struct mp_file_id dump; /* that has its `live` line... */
    uint64_t announced_at;  /* ...at this offset or later */
    uint32_t pid, parent;
    int32_t rank; /* -1 outside a job */
    uint32_t ending;
    mp_ref host, dump_path, selection;
    mp_ref command; /* NUL-separated */
    uint32_t command_size;
    uint32_t sample, depth;
    uint32_t kernel_tick_ns;       /* set once a thread has begun to sample */
    uint32_t has_sampled_function; /* one whose own `sample` is above 1 */

    uint32_t monotonic; /* ticks are nanoseconds of CLOCK_MONOTONIC */
    uint32_t interval_shift;
    uint64_t hz, started_ns;
    uint64_t start_tick, reset_tick, end_tick;
    uint64_t recorded; /* see recorded.h */
    uint64_t recorded_at_reset;

    mp_ref threads, modules, sites, stacks, notes, unresolved;
    mp_ref program; /* its module */
    /*
     * Finished threads that share a row. There are two copies of it among the threads, with a tid
     * of 0. The low half is the one to read; the high half, a thread that it already includes.
     */
    uint64_t shared_row;
    mp_ref site_chains, stack_chains;
    uint32_t stack_frames; /* in all `stacks` */
    uint32_t tally_count;
    mp_ref stand_in; /* a thread for the calibration, whose calls would crowd a real one's ring */
    uint32_t thread_count, function_count, timeline_size;
    uint32_t limits_passed; /* a bit for each enum mp_limit */
    uint32_t unmeasured_children;
    uint32_t has_unloaded;    /* a module */
    uint32_t is_attached;     /* by `attach`, in this process or the one that forked it */
    uint32_t is_private;      /* in no file, so that no other process sees it */
    uint32_t is_switched_off; /* for good: measuring would now harm the program */
    uint32_t crossed;         /* a call was in flight at the last reset, or at a stop since */
    uint32_t switch_count;
    uint64_t switches[MP_SWITCHES_KEPT]; /* a ring: each an age, above a bit that is 1 for a stop */
    struct mp_locks_of_image locks;
    struct mp_order_of_image order;
    struct mp_heap_of_image heap;
    struct mp_slow_of_image slow;
    struct mp_trace_of_image trace;
    struct mp_events_of_image events;
    struct mp_pool_of_image pool;
    mp_ref function_pages[MP_MAX_FUNCTIONS / MP_FUNCTIONS_PER_PAGE];
    /* The first pages, which wrappers reach without a look-up. */
    _Alignas(MP_LINE) struct mp_function first_functions[2 * MP_FUNCTIONS_PER_PAGE];
};

static inline uint32_t mp_sample_of(const struct mp_state *state,
                                    const struct mp_function *function)
{
    uint32_t own = __atomic_load_n(&function->sample, __ATOMIC_RELAXED);
    return own ? own : __atomic_load_n(&state->sample, __ATOMIC_RELAXED);
}

static inline uint64_t mp_stall_ticks(const struct mp_state *state)
{
    return mp_stall_ns(state->kernel_tick_ns) * (state->hz / 1000) / 1000000;
}

/* Tells this layout from others. Raise the first number when a change keeps all the sizes. */
#define MP_STATE_LAYOUT                                                                   \
    (UINT64_C(1) << 56 | sizeof(struct mp_state) << 40 | sizeof(struct mp_thread) << 20 | \
     sizeof(struct mp_cell) << 8 | sizeof(struct mp_function))
