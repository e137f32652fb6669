/*
 * How the probe reaches what is built on it. A feature fills in the hooks that it needs, and the
 * lifecycle enables it. No hook is on the inline path. Any may run in a signal handler, and those
 * of calls and cells may be interrupted by one.
 */
#pragma once

#include "probe/cells.h"
#include "profile/events.h"

struct mp_ended_call {
    uint32_t probe;
    const uint64_t *result; /* as a register, whatever its type; NULL if the call did not return */
};

struct mp_feature {
    /* Keeps calls off the inline path, so that each of them comes to `after_call`. */
    bool sees_every_call;

    /* Before an image whose memory has served another: in a forked child, or on a later visit. */
    void (*forget)(void);
    /* An image has its state, and no thread records into it yet. */
    void (*start)(void);
    /*
     * In place of `start`, in a forked child that goes on with a sibling's state. That one's
     * threads may have ended anywhere, and what it had outside the state is not here.
     * `thread_reuse` follows.
     */
    void (*take_over)(void);

    /* The section is about to be written. If that was for an exec that fails, calls go on. */
    void (*thread_stop)(struct mp_thread *thread);
    /* On a thread that is ending, though it may make more calls. */
    void (*thread_exit)(struct mp_thread *thread);
    /* A new thread is taking over the state of one that has gone. */
    void (*thread_reuse)(struct mp_thread *thread);
    /* After a detach: gives back what it has for the thread outside the state. */
    void (*thread_release)(struct mp_thread *thread);
    void (*module_unloaded)(const struct mp_module *module);

    /* Before the first call that starts after mp_thread.timer_due. Returns when it is due next. */
    uint64_t (*timer)(struct mp_thread *thread, struct mp_frame *frame, uint64_t now);
    /* After each call on the general path. Returns whether it took time worth discounting. */
    bool (*after_call)(struct mp_thread *thread, const struct mp_ended_call *call);
    /*
     * After a call that was longer than its cell's ceiling, and some others. `duration` is what its
     * histogram got. Returns up to what duration the function's calls are of no interest.
     */
    uint64_t (*long_call)(struct mp_thread *thread, const struct mp_record *call,
                          uint64_t duration);
    /* A call is closed without a time, since nobody saw it end. */
    void (*drop_call)(struct mp_frame *frame);
    /* The `ticks` up to `now` were the recorder's own. */
    void (*discount)(struct mp_thread *thread, uint64_t ticks, uint64_t now);

    /*
     * The cell for a detail that only the feature can key. Otherwise NULL, with that key cleared.
     */
    struct mp_cell *(*find_cell)(struct mp_thread *thread, const struct mp_origin *origin,
                                 uint64_t *detail);
    void (*clear_cell)(struct mp_cell *cell);
    /* Adds its part of `cell` to `sum`, which is `owner`'s. Returns false if there is no room. */
    bool (*merge_cell)(struct mp_thread *owner, struct mp_cell *sum, const struct mp_cell *cell);
};

/* Ends with NULL, and hooks run in its order. The lifecycle sets it before the first image. */
extern MP_HIDDEN const struct mp_feature *const *mp_features;

/* Runs a statement for each enabled `feature` that has the hook. */
#define MP_EACH_FEATURE(feature, hook)                                                             \
    for (const struct mp_feature *const *at_ = mp_features, *(feature); ((feature) = *at_); at_++) \
        if ((feature)->hook)

/*
 * Reads something besides the clock around each timed call, which keeps calls off the inline path.
 */
struct mp_meter {
    size_t frame_size; /* of its own, behind each frame */
    /* As the recorder begins work for a call inside another, which must not be charged with it. */
    void (*pause)(struct mp_thread *thread, struct mp_event_reading *before);
    /* As the last thing before a call. `paused` is when `before` was read, or 0 if it was not. */
    void (*enter)(struct mp_thread *thread, struct mp_frame *frame, uint64_t paused,
                  const struct mp_event_reading *before);
    /* As the first thing after it. Returns whether `resume` must follow the recorder's work. */
    bool (*leave)(struct mp_thread *thread, struct mp_frame *frame,
                  struct mp_event_reading *resume_at);
    void (*resume)(struct mp_thread *thread, const struct mp_event_reading *resume_at);
};

/* A feature's `start` may set it. */
extern MP_HIDDEN const struct mp_meter *mp_meter;

/* For the top frame, if it starts after mp_thread.timer_due. Returns when it really starts. */
MP_COLD uint64_t mp_run_timers(struct mp_frame *frame, uint64_t now);
