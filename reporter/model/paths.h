/* A function's calls by their full stacks, for flame graphs. All zeros is none. */
#pragma once

#include "common/memory.h"
#include "symbols/symbolizer.h"

struct mp_call_path {
    double calls;
    double total_ns, self_ns; /* net, or else as measured; 0 if no call was timed */
    bool estimated;           /* from samples */
    bool is_whole;            /* otherwise it lacks outer frames, and may be just a call site */
    UT_hash_handle hh;
    size_t count;                          /* 0 if not even the site is known */
    const struct mp_named_frame *frames[]; /* the symbolizer's, innermost first */
};

/* Those with equal labels are still apart if their addresses differ. */
struct mp_call_paths {
    MP_VECTOR(struct mp_call_path *) paths;
    struct mp_call_path *tables[2]; /* by `is_whole` */
};

void mp_paths_merge(struct mp_call_paths *to, const struct mp_call_paths *from);
void mp_paths_free(struct mp_call_paths *paths);
