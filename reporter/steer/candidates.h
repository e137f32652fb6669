/* The functions of one process, as patterns see them. */
#pragma once

#include "patterns/patterns.h"
#include "profile/view.h"

struct mp_candidate {
    struct mp_function *function;
    uint32_t probe;
    const char *name, *object;
};

bool mp_candidate_at(const struct mp_view *view, uint32_t probe, struct mp_candidate *candidate);

#define MP_EACH_CANDIDATE(view, each)                                                  \
    for (struct mp_candidate each = {0}; mp_candidate_at(view, (each).probe, &(each)); \
         (each).probe++)

/* Whether the pattern excludes or not. */
bool mp_candidate_matches(const struct mp_candidate *candidate, const struct mp_pattern *pattern);
