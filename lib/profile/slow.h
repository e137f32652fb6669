/* The slowest calls of a function, in the live state. */
#pragma once

#include "profile/buckets.h"
#include "profile/ref.h"

#include <stdbool.h>

enum { MP_SLOW_FRAMES = 100, MP_SLOW_INNER = 32 };

/* X(constant, name in dumps) */
#define MP_CAUSES(X)              \
    X(UNKNOWN, "unknown")         \
    X(RUNNING, "running")         \
    X(BLOCKED, "blocked")         \
    X(PREEMPTED, "preempted")     \
    X(SWITCHED, "switched")       \
    X(FAULTS, "faults")           \
    X(QUEUED, "queued")           \
    X(INTERRUPTED, "interrupted") \
    X(OFF_CPU, "off_cpu")         \
    X(PARTLY_OFF, "partly_off")   \
    X(ON_CPU, "on_cpu")

#define MP_AS_CAUSE(constant, name) MP_CAUSE_##constant,
enum mp_cause_kind { MP_CAUSES(MP_AS_CAUSE) MP_CAUSE_COUNT };

/* Whether the thread may have been switched out for half of such a call. */
static inline bool mp_cause_is_switch(uint32_t kind)
{
    return kind == MP_CAUSE_BLOCKED || kind == MP_CAUSE_PREEMPTED || kind == MP_CAUSE_SWITCHED ||
           kind == MP_CAUSE_OFF_CPU;
}

/* glibc's own locks: X(constant, name in dumps) */
#define MP_GLIBC_LOCKS(X)                     \
    X(NONE, "")                               \
    X(ARENA, "arena")                         \
    X(ARENA_OR_MAP, "arena_or_address_space") \
    X(STREAM, "stream")

#define MP_AS_GLIBC_LOCK(constant, name) MP_GLIBC_##constant,
enum mp_glibc_lock { MP_GLIBC_LOCKS(MP_AS_GLIBC_LOCK) MP_GLIBC_LOCK_COUNT };

/* But for `most_faults`, the numbers are what is certain to have fallen within the call. */
struct mp_cause {
    uint32_t kind, switches;
    uint64_t faults, most_faults;
    uint64_t off_cpu, queued; /* the second is the part in which it was ready to run */
    uint8_t throttled;        /* by its cgroup's quota */
    uint8_t waited_for;       /* enum mp_glibc_lock, which is inferred */
};

struct mp_slow_call {
    uint64_t start, duration, argument;
    uint64_t slack; /* how much later than `start` it may have begun */
    struct mp_cause cause;
    mp_ref cell;
    uint32_t pid, tid, inner_count, depth;
    uint8_t inner_truncated, stack_truncated;
    struct mp_record inner[MP_SLOW_INNER];
    mp_ref modules[MP_SLOW_FRAMES];
    uintptr_t stack[MP_SLOW_FRAMES + 1]; /* one more shows that there are more */
};

struct mp_slow_of_thread {
    uint32_t watched_calls;
    mp_ref work, watch, waits; /* these mean something only inside the process */
    /* The stream that its latest fread or fwrite found taken, or 0, and its `ring_head` then. */
    uint64_t taken_stream, taken_at;
};

enum {
    MP_TURN_NS = 20 * 1000 * 1000, /* what a preemption is taken to cost a thread */
    MP_LEAST_UNEXPLAINED_NS = 250 * 1000 * 1000,
};

struct mp_unexplained {
    uint64_t first, others; /* ticks that those threads slept outside measured calls, at least */
    /* Of the whole process, read at its end if those are long enough. `cpu` is 0 until then. */
    uint64_t cpu, preemptions;
    uint32_t had_children;
};

struct mp_slow_of_image {
    uint64_t threshold_ns; /* MONITORPROF_SLOW or `ctl set slow`, or 0 */
    uint64_t unwinding_paid_at, waits_paid_at;
    uint64_t sweep_due; /* of the threads' logs of switches */
    uint32_t records, ring_pages;
    uint32_t throttled;         /* its cgroup has been, for long enough to say so */
    uint32_t threshold_changed; /* since the reset */
    struct {
        uint64_t calls, off_cpu;
    } glibc_waits[MP_GLIBC_LOCK_COUNT];
    struct mp_unexplained unexplained;
};

/*
 * A function has this many slots. A thread fills in a record of its own and swaps it for the one in
 * a slot, so nobody waits and no slot ever shows half a record. A slot holds the record's rank
 * above its offset; rank 0 is free.
 */
static inline uint32_t mp_slow_capacity(bool has_threshold)
{
    return has_threshold ? 1000 : 8;
}

enum { MP_RANK_BITS = 26 };

static inline uint32_t mp_slow_rank(uint64_t duration)
{
    return mp_log_linear_index(duration, MP_RANK_BITS);
}

static inline uint64_t mp_slow_slot(uint32_t rank, mp_ref record)
{
    return (uint64_t)rank << 32 | record;
}

static inline uint32_t mp_slot_rank(uint64_t slot)
{
    return slot >> 32;
}
