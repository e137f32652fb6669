/* Many sections merged into per-function statistics: what reports, diffs and exports show. */
#pragma once

#include "model/by.h"
#include "model/paths.h"
#include "model/stats.h"

struct mp_barriers;
struct mp_symbolizer;

struct mp_profile_options {
    bool by[MP_BY_COUNT];             /* the breakdowns to build: any number in one pass */
    struct mp_symbolizer *symbolizer; /* needed for MP_BY_CALLER, MP_BY_ORIGIN and these two */
    bool with_paths, with_allocators;
    /*
     * Narrows to a stretch of each run; a `to_ns` of 0 is its end. The statistics then come from
     * intervals, which know no threads, callers, sizes, self time or events.
     */
    bool windowed;
    double from_ns, to_ns;
};

/* One row of a breakdown. */
struct mp_by_row {
    char *key;       /* to show; callers of different runs match by it */
    uint64_t number; /* the tid, pid, size class, rank, or slot of the timeline; else 0 */
    const struct mp_stack *stack; /* of a caller or origin, while the symbolizer lasts; else NULL */
    struct mp_stats stats;
    uint64_t samples; /* of an origin: the stacks that led to it */
    bool is_split;    /* it shares a call site with other origins, and so has no percentiles */
    char *identity;
    UT_hash_handle hh;
};

/* Adds one row's numbers to another's. */
void mp_by_row_add(struct mp_by_row *to, const struct mp_by_row *from);

struct mp_breakdown {
    /* By time, size and rank: in rising order. Otherwise the most time first. */
    MP_VECTOR(struct mp_by_row *) groups;
    struct mp_by_row *table;
};

struct mp_rank_share {
    int64_t rank;
    uint64_t calls, timed;
    double total_ns;
    struct mp_picks picks;
};

struct mp_measured {
    char *name, *readable, *object, *folder, *source;
    char *qualifier; /* what tells it from others of its name in the profile, or NULL */
    enum mp_binding binding;
    enum mp_role role;
    struct mp_stats stats;
    struct mp_breakdown by[MP_BY_COUNT];
    struct mp_call_paths paths; /* `with_paths` */
    double measured_ns; /* the part of the profile's `recorded_ns` in which it was switched on */
    double gone_ns;     /* when the last process that has it ended; infinite while one runs */
    MP_VECTOR(struct mp_rank_share) ranks; /* see model/imbalance.h */
    char *identity;
    UT_hash_handle hh;
};

struct mp_process {
    uint64_t image, run, pid, parent, started_ns, sample, trace_dropped;
    struct mp_rates rates; /* which differ from `sample` after `ctl set`, and under auto */
    int64_t rank;          /* -1 outside a job */
    char *host, *clock;
    mp_strings command;
    enum mp_end end;
    bool recording;
    bool attached;           /* so its times count from the attach, or from a fork after it */
    bool ended_before_reset; /* of its run, so its calls have not been forgotten */
    size_t threads;
    size_t earlier; /* finished processes that share its row */
    double elapsed_ns, recorded_ns, vacant_ns, reset_ns;
    double measuring_ns; /* see model/measuring.h; NAN if unknown */
};

/* A note (kind and text), an unresolved pattern, or a counter that failed (and the reason). */
struct mp_notice {
    char *subject, *text;
    size_t processes;
};
typedef MP_VECTOR(struct mp_notice) mp_notices;

struct mp_profile {
    struct mp_profile_options options;
    MP_VECTOR(struct mp_process) processes;    /* the earliest first */
    MP_VECTOR(struct mp_measured *) functions; /* the most time first, but idle ones last */
    size_t process_count;                      /* with those that share a row */
    mp_notices notes, unresolved, uncounted;
    double probe_ns, cost_ns; /* what an empty call reads as, and what it costs; NAN if unknown */
    double elapsed_ns;        /* of the longest run */
    double recorded_ns;       /* the same, less what was paused or reset: what shares are of */
    bool partial;             /* some of it was */
    double measuring_ns;      /* how much of `recorded_ns` is due to measuring; NAN if unknown */
    bool steered;             /* `ctl` added or removed functions */
    double filtered_ns;       /* self time of the functions that filters took away */
    double filtered_net_ns;   /* the same, net */
    bool filtered_idle;       /* some of it was idle */
    /* Slot n of MP_BY_TIME starts n * slot_ns into the run. Slots without calls are left out. */
    double slot_ns;
    /* With a window: the stretch that its intervals really cover, and the widest of them. */
    double covered_from_ns, covered_to_ns, widest_interval_ns;
    const struct mp_barriers *barriers; /* lent by the findings of the same sections, or NULL */
    /* `with_allocators`: all their calls by origin, in the processes that allocate much. */
    struct mp_breakdown allocators;
    struct mp_profile_builder *builder;
};

/* NULL options give no breakdowns. Add sections, finish, read, and free. */
struct mp_profile *mp_profile_new(const struct mp_profile_options *options);
/* An mp_section_visitor. Call it from a visitor of your own to gather more in the same pass. */
void mp_profile_add(void *profile, const struct mp_section *section);
void mp_profile_finish(struct mp_profile *profile);
void mp_profile_free(struct mp_profile *profile);

/*
 * For a finished profile: the greatest first, or by name if `measure` is NULL. Idle ones stay last.
 */
void mp_profile_sort(struct mp_profile *profile, const enum mp_measure *measure);
void mp_profile_filter(struct mp_profile *profile,
                       bool (*keep)(const void *context, const struct mp_measured *function),
                       const void *context);

struct mp_bounds {
    double least_ns, most_ns;
};

enum mp_total_flags { MP_BUSY_TIME = 0, MP_IDLE_TIME = 1, MP_NET_TIME = 2 };

/* Time in the functions, nested calls counted once: that inside idle calls, or the rest. */
struct mp_bounds mp_profile_total_bounds(const struct mp_profile *profile, unsigned flags);
/* NAN if a filter has left only the bounds known, in a window, or if sampling timed no call. */
double mp_profile_total_ns(const struct mp_profile *profile, unsigned flags);
/* The same for MP_NET_TIME, with its uncertainty. */
struct mp_net mp_profile_net_total(const struct mp_profile *profile);

/* Calls a second in a row of MP_BY_TIME. */
double mp_slot_rate(const struct mp_profile *profile, const struct mp_by_row *slot);

/* The share of the recorded time that is the program's own. */
static inline double mp_profile_net_share(const struct mp_profile *profile)
{
    return profile->measuring_ns > 0 ? 1 - profile->measuring_ns / profile->recorded_ns : 1;
}

static inline bool mp_role_is_idle(enum mp_role role)
{
    return role == MP_ROLE_WAIT || role == MP_ROLE_SLEEP;
}

static inline bool mp_is_partly_measured(const struct mp_measured *function)
{
    return function->stats.unmeasured_ns > 0;
}

static inline bool mp_process_is_complete(const struct mp_process *process)
{
    return process->end < MP_END_RUNNING;
}
