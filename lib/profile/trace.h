/* With MONITORPROF_TRACE=all: a thread's calls on their way from its ring to the trace file. */
#pragma once

#include "profile/ref.h"
#include "trace/block.h"

enum { MP_BACKLOG_SIZE = 32 * 1024 - 256 };

struct mp_backlog {
    /* One store publishes both: the ring position drained so far, over the size of its calls. */
    uint64_t progress;
    uint32_t flushes, count;
    struct mp_trace_history history;
    struct mp_trace_heading heading;
    uint8_t calls[MP_BACKLOG_SIZE];
};

static inline uint64_t mp_backlog_progress(uint64_t drained, uint32_t size)
{
    return drained << 16 | size;
}

static inline uint64_t mp_backlog_drained(uint64_t progress)
{
    return progress >> 16;
}

static inline uint32_t mp_backlog_size(uint64_t progress)
{
    return progress & 0xffff;
}

struct mp_trace_of_thread {
    uint64_t drained; /* the ring position that the trace has reached */
    uint32_t drain_lock;
    mp_ref backlog;
};

struct mp_trace_of_image {
    uint64_t dropped;
    mp_ref path; /* 0 without a trace */
    int32_t error;
    uint32_t wanted;
};
