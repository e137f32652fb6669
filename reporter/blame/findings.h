/*
 * What stands out in a run, in plain words. Give it the sections that the profile gets, then
 * finish it with that profile. Names are looked up only for what stands out.
 */
#pragma once

#include "blame/locks.h"
#include "blame/slow.h"
#include "blame/stuck.h"
#include "model/profile.h"

struct mp_finding {
    const char *kind; /* docs/callers.md lists them */
    char *text;
    char *command; /* the one that digs further */
};

/* The longest waiting of some kind so far, and what to say of it. */
struct mp_hint {
    double ns;
    char *text;
};

enum mp_heap_hint_kind {
    MP_HINT_DEATH,
    MP_HINT_GROWTH,
    MP_HINT_PEAK,
    MP_HINT_TEMPORARIES,
    MP_HEAP_HINTS
};

/* Likewise for the heap, where the weight is bytes or blocks. */
struct mp_heap_hint {
    double weight;
    uint64_t pid;
    char *text;
};

struct mp_findings {
    struct mp_symbolizer *symbolizer;
    MP_VECTOR(struct mp_finding) list; /* the gravest first */
    struct mp_stuck *stuck;
    struct mp_locks *locks;
    struct mp_slow *slow;
    struct mp_barriers *barriers;
    mp_strings idlers; /* identities of the functions that were slow because they idled */
    /* The time in allocators' longest calls that waited for a CPU, and that had another cause. */
    double allocators_queued_ns, allocators_slow_ns;
    struct mp_hint asleep, own_lock;
    struct mp_heap_hint heap[MP_HEAP_HINTS];
    char *files; /* the inputs, as words for a shell */
};

/* The paths are for the suggested commands. The symbolizer must outlive the result. */
struct mp_findings *mp_findings_new(struct mp_symbolizer *symbolizer, char *const *paths,
                                    size_t count);
void mp_findings_add(void *findings, const struct mp_section *section); /* an mp_section_visitor */
void mp_findings_finish(struct mp_findings *findings, const struct mp_profile *profile);
void mp_findings_free(struct mp_findings *findings);
