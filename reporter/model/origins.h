/* Shares a section's calls out among the full stacks that were sampled at their sites. */
#pragma once

#include "model/stats.h"
#include "symbols/symbolizer.h"

struct mp_share {
    const struct mp_dump_stack
        *stack;         /* the site's own if nothing more is known; NULL if not that */
    bool is_whole;      /* it reaches the start of its thread */
    double calls, time; /* each from 0 to 1 */
    uint64_t samples;
};

/* The calls of one function with one site and size class, on all threads. */
struct mp_bundle {
    const struct mp_dump_function *function;
    struct mp_stats stats;
    MP_VECTOR(struct mp_share) shares; /* which add up to 1 */
    bool is_counted;                   /* each call's stack is known, so no count is an estimate */
};

enum mp_share_depth {
    MP_TO_ORIGIN, /* a site in the user's own code is not looked behind */
    MP_TO_START,
};

typedef void mp_bundle_visitor(void *context, const struct mp_bundle *bundle);

void mp_visit_bundles(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                      enum mp_share_depth depth, mp_bundle_visitor *visit, void *context);
