/*
 * One section of a dump, parsed: see docs/dump-format.md for what the fields mean. Ids have become
 * pointers, NULL where the dump has none. Lists keep the dump's order and are linked by `next`.
 * `index` numbers a list's members from 0, for arrays on the side. Strings are UTF-8 and never
 * NULL unless stated, but may hold control characters. Times are ticks: see mp_section_ns().
 */
#pragma once

#include "base/compiler.h"
#include "common/saturate.h"
#include "profile/roles.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct mp_dump_bucket {
    uint32_t index; /* in the layout of profile/buckets.h; the first of a coarse one */
    uint64_t count;
};

struct mp_dump_histogram {
    uint64_t count; /* 0 if the record is absent */
    uint64_t sum, min, max;
    bool coarse; /* each bucket spans MP_COARSE_WIDTH */
    size_t bucket_count;
    struct mp_dump_bucket *buckets;
};

struct mp_dump_counter {
    struct mp_dump_counter *next;
    size_t index;
    const char *name, *read;
    const char *reason; /* NULL if it was counted */
    uint64_t probe, stub_probe;
};

/* A `note` (kind and text) or an `unresolved` (pattern and reason). */
struct mp_dump_remark {
    struct mp_dump_remark *next;
    const char *subject, *text;
    const char *view; /* of a note: the command that shows it besides the report, or "" */
};

struct mp_dump_module {
    struct mp_dump_module *next;
    size_t index;
    uint64_t id;
    const char *path; /* the exact bytes, which need not be UTF-8 */
    const char *build_id;
    uint64_t bias, start, end;
    uint64_t size, modified_ns;
    bool removed;
};

/* A function's calls that were sampled at one rate, summed over the section. */
struct mp_dump_sampling {
    struct mp_dump_sampling *next;
    size_t index;    /* over all functions */
    uint64_t sample; /* 0 for contended calls and stalls, which are all timed */
    bool stalls;
    uint64_t sampled; /* the `count` of rows */
    uint64_t skipped; /* in rows and in `skipped` records */
    uint64_t unkeyed; /* in `skipped` records alone */
};

struct mp_dump_function {
    struct mp_dump_function *next;
    size_t index;
    uint64_t id;
    const char *name, *object, *folder, *source;
    const char *identity; /* those four, a line each: equal for one function in any section */
    enum mp_binding binding;
    enum mp_role role;
    bool steered;            /* by `ctl add` or `remove` */
    uint64_t unmeasured;     /* recorded ticks in which it was switched off */
    uint64_t calls, skipped; /* summed over the section */
    struct mp_dump_sampling *samplings;
};

struct mp_dump_frame {
    const struct mp_dump_module *module; /* NULL: generated code, and the address is absolute */
    uint64_t address;                    /* a return address, as linked */
};

/* Innermost first. */
struct mp_dump_stack {
    struct mp_dump_frame *items;
    size_t count;
};

struct mp_dump_site {
    struct mp_dump_site *next;
    size_t index;
    uint64_t id;
    struct mp_dump_stack stack;            /* as deep as the settings say */
    size_t depth;                          /* of its `items`: futex calls have more */
    const struct mp_dump_function *inside; /* the outermost idle function that it was seen in */
};

struct mp_dump_full_stack {
    struct mp_dump_full_stack *next;
    size_t index;
    struct mp_dump_stack stack;
    bool is_cut; /* it lacks outer frames */
};

/* The samples of a row, or of some blame, that had one stack; and what they stand for. */
struct mp_dump_origin {
    struct mp_dump_origin *next;
    const struct mp_dump_full_stack *stack;
    uint64_t samples;
    double calls, ticks;
};

struct mp_dump_blame {
    struct mp_dump_blame *next;
    const struct mp_dump_site *site, *waiter;
    uint64_t ticks, holds;
    bool shared;
    struct mp_dump_origin *origins;
};

struct mp_dump_lock {
    struct mp_dump_lock *next;
    size_t index;
    uint64_t id, address;
    const struct mp_dump_module *module;
    const struct mp_dump_site *site;
    const char *kind;
    const char *name; /* or NULL */
    uint64_t shared, earlier, unreleased;
    uint64_t stalled, inner, gain, gain_of_all, handover, releases, signals;
    bool initialised, partial, dead, only_waits, serves_lock, woken_by_waiters;
    bool has_stalled, has_gain;
    struct mp_dump_blame *blames;
};

struct mp_dump_event {
    struct mp_dump_event *next;
    const struct mp_dump_counter *counter;
    uint64_t missed;
    struct mp_dump_histogram values;
};

/* The probes' ticks within a row's `time`, `recursive`, `self` and `hold`. */
struct mp_dump_probes {
    double total, recursive, self, hold;
};

struct mp_dump_row {
    struct mp_dump_row *next;
    const struct mp_dump_function *function; /* never NULL, here and below */
    const struct mp_dump_sampling *sampling; /* likewise */
    const struct mp_dump_thread *thread;     /* likewise */
    const struct mp_dump_site *site;
    const struct mp_dump_lock *lock;
    unsigned size_class; /* 0: none */
    bool contended, forwarded;
    uint64_t count, skipped, failed, self, recursive, untimed_inner;
    struct mp_dump_probes probes; /* see mp_dump_row_probes() */
    struct mp_dump_histogram time, hold;
    struct mp_dump_event *events;
    struct mp_dump_origin *origins;
};

struct mp_dump_skipped {
    struct mp_dump_skipped *next;
    const struct mp_dump_function *function;
    const struct mp_dump_sampling *sampling;
    uint64_t count;
};

/* A finished call, from `recent` or `inner`. */
struct mp_dump_call {
    struct mp_dump_call *next;
    const struct mp_dump_function *function;
    const struct mp_dump_site *site;
    uint64_t start, duration, argument;
};

struct mp_dump_open {
    struct mp_dump_open *next;
    const struct mp_dump_function *function;
    const struct mp_dump_site *site;
    const struct mp_dump_lock *lock;
    bool clocked; /* whether `start` is known */
    bool contended;
    uint64_t start, argument;
};

struct mp_dump_held {
    struct mp_dump_held *next;
    const struct mp_dump_lock *lock;
    const struct mp_dump_site *site;
    bool clocked, shared;
    uint64_t address, since, caller;
};

struct mp_dump_thread {
    struct mp_dump_thread *next;
    uint64_t tid, earlier, probes;
    double probed;    /* the calls that its rows count, skipped or not */
    bool has_skipped; /* sampling passed over some of its calls */
    const char *name;
    struct mp_dump_skipped *skipped;
    struct mp_dump_row *rows;
    struct mp_dump_call *recent;
    struct mp_dump_open *open;
    struct mp_dump_held *held;
};

struct mp_dump_interval {
    struct mp_dump_interval *next;
    const struct mp_dump_function *function;
    const struct mp_dump_sampling *sampling;
    bool contended;
    uint64_t start, width;
    struct mp_dump_histogram time;
};

struct mp_dump_slow {
    struct mp_dump_slow *next;
    const struct mp_dump_function *function;
    const struct mp_dump_lock *lock;
    const char *cause, *waited_for;
    uint64_t pid, tid, start, duration, argument, switches, faults, off_cpu;
    uint64_t slack, most_faults, queued;
    bool throttled, stack_truncated, inner_truncated;
    struct mp_dump_stack stack;
    struct mp_dump_call *inner;
};

struct mp_dump_glibc_wait {
    struct mp_dump_glibc_wait *next;
    const char *lock;
    uint64_t calls, off_cpu;
};

/* A stretch in which a process was recording. */
struct mp_dump_span {
    struct mp_dump_span *earlier;
    uint64_t from, to;
};

/* MP_END_LOST: only a `live` line is left of the process, so it has `image`, `pid` and no data. */
enum mp_end { MP_END_EXIT, MP_END_EXEC, MP_END_DETACH, MP_END_RUNNING, MP_END_KILLED, MP_END_LOST };

/* The rates at which calls were sampled. All zeros is none yet. */
struct mp_rates {
    uint64_t least, most;
    bool automatic;  /* some were set by the recorder itself */
    double stall_ns; /* every call this long was timed; infinite if any length could be missed */
};

static inline void mp_rates_add(struct mp_rates *rates, struct mp_rates more)
{
    if (more.least && (!rates->least || more.least < rates->least))
        rates->least = more.least;
    rates->most = MP_MAX(rates->most, more.most);
    rates->automatic |= more.automatic;
    rates->stall_ns = fmax(rates->stall_ns, more.stall_ns);
}

struct mp_section {
    const char *source; /* the path of the dump */
    const char *text;   /* the section as written, if the reader was asked to keep it; else NULL */
    double offset_ns;   /* from the start of the run's first process to this one's tick 0 */

    uint64_t image, run, pid, parent;
    uint64_t earlier; /* finished processes whose numbers it also carries */
    bool pooled;      /* another process may yet go on with it */
    const char *host;
    int64_t rank; /* -1 outside a job */
    enum mp_end end;
    struct {
        const char **items;
        size_t count;
    } command;
    struct {
        const char *source;
        uint64_t hz, started_ns, elapsed, recorded, probe, cost, reset;
        uint64_t vacant; /* the part of `recorded` that lies between its processes */
        bool net;        /* rows and threads say what the probes took; earlier releases' do not */
        struct mp_dump_span *last_span;
        uint64_t spans_from, in_spans; /* where the first one starts, and their sum */
    } clock;
    struct {
        const char *functions;
        uint64_t sample, stall, depth, slow_ns;
        bool automatic, trace_all, recording;
    } settings;
    struct {
        const char *path; /* the exact bytes; NULL without a trace */
        uint64_t dropped;
    } trace;

    struct mp_rates rates;      /* of its calls: see mp_section_rates() */
    struct mp_rates lock_rates; /* of those that take, give up or wait on a lock */
    struct mp_dump_counter *counters;
    struct mp_dump_remark *notes, *unresolved;
    struct mp_dump_module *modules;
    struct mp_dump_function *functions;
    struct mp_dump_site *sites;
    struct mp_dump_full_stack *full_stacks;
    struct mp_dump_lock *locks;
    struct mp_dump_heap *heap;   /* see heap_records.h; NULL in an earlier release's dump */
    struct mp_dump_order *order; /* see order_records.h; NULL if it was not checked */
    struct mp_dump_thread *threads;
    struct mp_dump_interval *intervals;
    struct mp_dump_slow *slow;
    struct mp_dump_glibc_wait *glibc_waits;
    struct {
        uint64_t first, others, cpu, preemptions;
        bool had_children;
    } unexplained;
    size_t counter_count, module_count, function_count, sampling_count, site_count, lock_count;
    size_t full_stack_count;
    bool marks_idle_sites; /* earlier releases did not */
    bool has_barrier;      /* its rings are then always read: they tell one team from the next */
};

/* The section, and all that it points to, lasts only until the visitor returns. */
typedef void mp_section_visitor(void *context, const struct mp_section *section);

static inline double mp_section_ns(const struct mp_section *section, double ticks)
{
    return ticks * 1e9 / (double)section->clock.hz;
}

static inline uint64_t mp_section_unix_ns(const struct mp_section *section, uint64_t tick)
{
    uint64_t started_ns = section->clock.started_ns;
    uint64_t since_ns = mp_saturate(mp_section_ns(section, (double)tick));
    return started_ns + MP_MIN(since_ns, UINT64_MAX - started_ns);
}

static inline struct mp_rates mp_one_rate(const struct mp_section *section, uint64_t sample)
{
    uint64_t stall = section->settings.stall;
    double stall_ns = stall ? mp_section_ns(section, (double)stall) : INFINITY;
    return (struct mp_rates){sample, sample, section->settings.automatic,
                             sample > 1 ? stall_ns : 0};
}

static inline struct mp_rates mp_section_rates(const struct mp_section *section)
{
    return section->rates.most ? section->rates : mp_one_rate(section, section->settings.sample);
}

/* Whether it was paused or reset, so that it covers less than the life of its process. */
static inline bool mp_section_is_partial(const struct mp_section *section)
{
    return section->clock.recorded < section->clock.elapsed;
}

/* An exec that fails takes the image up again, and so does a sibling. */
static inline bool mp_section_is_final(const struct mp_section *section)
{
    return section->end != MP_END_RUNNING && section->end != MP_END_EXEC && !section->pooled;
}

/*
 * What was recorded before the first span, or without any: its amount is known, but not where in
 * this stretch it lies. If there was no pause, it fills the stretch.
 */
static inline uint64_t mp_unplaced_ticks(const struct mp_section *section,
                                         struct mp_dump_span *stretch)
{
    uint64_t from = section->clock.reset;
    uint64_t to = section->clock.last_span ? section->clock.spans_from : section->clock.elapsed;
    *stretch = (struct mp_dump_span){.from = from, .to = MP_MAX(from, to)};
    uint64_t rest =
        section->clock.recorded - MP_MIN(section->clock.recorded, section->clock.in_spans);
    return MP_MIN(rest, stretch->to - from);
}

/* How much of a call in flight lies in the recording. */
static inline uint64_t mp_open_recorded_ticks(const struct mp_section *section,
                                              const struct mp_dump_open *open)
{
    if (!open->clocked)
        return 0;
    struct mp_dump_span first;
    uint64_t ticks = mp_unplaced_ticks(section, &first);
    if (open->start >= first.to)
        ticks = 0;
    else if (open->start > first.from)
        ticks -= mp_saturate((double)ticks / (double)(first.to - first.from) *
                             (double)(open->start - first.from));
    for (const struct mp_dump_span *span = section->clock.last_span; span && span->to > open->start;
         span = span->earlier)
        ticks += span->to - MP_MAX(span->from, open->start);
    return ticks;
}

/* Recursion aside, whether a row's calls were made inside an idle call. */
static inline bool mp_dump_row_is_inside_idle(const struct mp_dump_row *row)
{
    return row->site && row->site->inside && row->site->inside != row->function;
}

/* How many calls each timed call of a row or an interval stands for: 1 without sampling. */
static inline double mp_dump_weight(const struct mp_dump_sampling *sampling)
{
    return sampling->sampled ? 1 + (double)sampling->skipped / (double)sampling->sampled : 1;
}

/* A row's calls, with its share of the `unkeyed` ones: exact if there are none. */
static inline double mp_dump_row_calls(const struct mp_dump_row *row)
{
    double calls = (double)row->count + (double)row->skipped;
    if (!row->sampling->sampled)
        return calls;
    return calls + (double)row->sampling->unkeyed * row->count / (double)row->sampling->sampled;
}

/* Of an earlier release's row, only the calls' own probes are known. */
static inline struct mp_dump_probes mp_dump_row_probes(const struct mp_section *section,
                                                       const struct mp_dump_row *row)
{
    if (section->clock.net)
        return row->probes;
    double own = (double)section->clock.probe * (double)row->time.count;
    double recursive = row->time.sum ? fmin((double)row->recursive / (double)row->time.sum, 1) : 0;
    return (struct mp_dump_probes){.total = own, .recursive = own * recursive, .self = own};
}

static inline bool mp_slow_lacked_a_cpu(const struct mp_dump_slow *call)
{
    return !strcmp(call->cause, "preempted") || !strcmp(call->cause, "queued") ||
           !strcmp(call->cause, "interrupted");
}

static inline const char *mp_end_name(enum mp_end end)
{
    static const char *const names[] = {"exit", "exec", "detach", "running", "killed", "lost"};
    return names[end];
}
