/* Where the recorder finds its process's and its thread's state. */
#pragma once

#include "arch_syscall.h"
#include "arch_vectors.h"
#include "base/compiler.h"
#include "profile/view.h"

#include <stdbool.h>

enum { MP_UNREGISTERED = 1 };

/* Stamps leave the low half of their word free, for the gate. */
#define MP_STAMP_STEP (UINT64_C(1) << 32)
#define MP_GATE_CLOSED UINT64_MAX

/* Gathers small variables that every forked child writes, so that it copies one page for all. */
#define MP_SET_AT_FORK __attribute__((section(".data")))

/* Reads as zeros after any kind of fork, so a child never records into its parent's state. */
struct mp_image {
    _Alignas(MP_ARCH_LARGEST_PAGE) uint64_t stamp; /* unique to the image; 0 until it has started */
    uint64_t inline_stamp; /* the same, if the inline path serves the settings */
    _Alignas(MP_LINE) uint32_t start_lock, growth_lock, registry_lock, finish_lock, descriptor_lock;
    uint32_t shell_lock, shells; /* calls of system() and popen() under way */
    uint32_t thread_lock, mappings_lock;
    uint32_t unloading, pins; /* see unloading.h */
    bool finished;
};

/* Thread-local data comes out of each thread's stack, so there is little of it. */
struct mp_self {
    /* Of the image that `thread` is in, or MP_UNREGISTERED. Never 0, which a wiped image has. */
    uint64_t stamp;
    struct mp_thread *thread;
    uint64_t signals;      /* the program's mask, while it is busy */
    uint64_t gate;         /* see probe/gate.h */
    uintptr_t passing;     /* the struct mp_passing of a wrapper's call that is under way, or 0 */
    uint64_t until_sample; /* bytes that it may allocate before the heap looks at a call */
    struct mp_once_call *once; /* see wrap/once.c */
    bool busy; /* measure.so's own calls, which are not the program's, are under way */
};

extern MP_HIDDEN struct mp_image mp_image;
extern MP_HIDDEN __thread struct mp_self mp_self;
/* Until the process has started, a blank one in which nothing is switched off. */
extern MP_HIDDEN struct mp_state *mp_state;
extern MP_HIDDEN struct mp_state mp_blank_state;

MP_INLINE void *mp_at(mp_ref ref)
{
    return (char *)mp_state + ref;
}

MP_INLINE mp_ref mp_ref_of(const void *record)
{
    return record ? (mp_ref)((const char *)record - (const char *)mp_state) : 0;
}

static inline const char *mp_text_at(mp_ref ref)
{
    return ref ? mp_at(ref) : "";
}

/* For walking lists. The process's own offsets need no bound. */
static inline struct mp_view mp_own_view(void)
{
    return mp_view_of(mp_state, MP_STATE_LIMIT);
}

MP_INLINE bool mp_thread_is_registered(void)
{
    return mp_self.stamp == mp_image.stamp;
}

/*
 * Starts the image if need be. False if nothing is being recorded, or the call is measure.so's.
 * The lifecycle defines it: a call can come before any constructor, or in a child of clone().
 */
bool mp_image_is_recording(void);

static inline void mp_pass_limit(enum mp_limit limit)
{
    if (!(mp_load(&mp_state->limits_passed) >> limit & 1))
        __atomic_fetch_or(&mp_state->limits_passed, 1U << limit, __ATOMIC_RELAXED);
}

/*
 * Between these, signals are blocked, vector registers are safe and calls to measured functions are
 * not recorded: measure.so may then use libc or take one of its own locks. They nest.
 */
struct mp_aside {
    struct mp_vectors vectors;
    uint64_t stamp;
    volatile uint64_t mark; /* see MP_ASIDE_MARK */
    bool was_busy;
};

void mp_step_aside(struct mp_aside *aside);
void mp_step_back(struct mp_aside *aside);

/* For rare events, with signals blocked. */
void mp_lock_word(uint32_t *word);
void mp_unlock_word(uint32_t *word);
