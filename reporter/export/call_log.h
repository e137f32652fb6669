/*
 * Single calls: all of them from a run's trace file, which is streamed, and the latest from the
 * dump's rings. Add the sections, choose the functions, then replay.
 */
#pragma once

#include "model/profile.h"
#include "trace/reader.h"

/* What a function's or a site's id stands for. */
struct mp_log_name {
    uint32_t id;
    char *identity;                     /* of a function */
    const struct mp_measured *function; /* NULL unless it was chosen */
    bool changes_holds;
    const struct mp_stack *site; /* lives as long as the symbolizer */
    char *text;                  /* for the consumer to keep its spelling in */
    UT_hash_handle hh;
};

struct mp_log_lock {
    uint64_t address;
    char *name;        /* NULL if locks of different names have lain there */
    bool holds_unseen; /* the thread that took it was not always seen to release it */
    UT_hash_handle hh;
};

struct mp_log_thread {
    uint64_t tid;
    char *name;
};

struct mp_log_image {
    uint64_t image, run, pid, hz, started_ns, reset, elapsed, dropped;
    struct mp_rates rates, lock_rates;
    int64_t rank;
    bool running;
    bool has_calls;   /* of a chosen function */
    bool lacks_holds; /* `ctl` added or removed a function that takes or releases locks */
    bool shows_holds; /* none of the calls that take or release a lock is left out */
    char *host, *program;
    struct mp_log_trace *trace; /* NULL if only its rings are left */
    struct mp_log_name *functions, *sites;
    struct mp_log_lock *locks;
    MP_VECTOR(struct mp_log_thread) threads;
    MP_VECTOR(struct mp_trace_call) recent;
    uint64_t shown_pid; /* unique over hosts and runs */
    UT_hash_handle hh;
};

struct mp_call_log {
    const struct mp_copies *copies;
    struct mp_symbolizer *symbolizer; /* NULL if sites and locks are not wanted */
    struct mp_log_image *images;
    struct mp_log_trace *traces;
    struct mp_log_pid *pids;
};

struct mp_logged_call {
    const struct mp_log_image *image;
    struct mp_log_name *function, *site; /* the site may be NULL */
    const struct mp_trace_call *call;
};

typedef void mp_call_visitor(void *context, const struct mp_logged_call *call);

void mp_call_log_add(void *log, const struct mp_section *section); /* an mp_section_visitor */
/* Keeps to the profile's functions. Returns how many processes called one and have no trace. */
size_t mp_call_log_choose(struct mp_call_log *log, const struct mp_profile *profile);
/* Visits each call once. Warns of calls that the traces lack, and exits if one is unreadable. */
void mp_call_log_replay(struct mp_call_log *log, mp_call_visitor *visit, void *context);
void mp_call_log_release(struct mp_call_log *log);
