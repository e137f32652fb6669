/* The user's lines behind a lock's wrapper. */
#pragma once

#include "common/memory.h"
#include "dump/section.h"
#include "symbols/symbolizer.h"

/* A site's stack; but if that starts in a wrapper, the line of its origin, where that is known. */
const struct mp_stack *mp_place_of_site(struct mp_symbolizer *symbolizer,
                                        const struct mp_section *section,
                                        const struct mp_dump_site *site);

struct mp_lock_origin {
    const struct mp_stack *line;
    double ns;
};

/* Where some waiting was sampled. All zeros is none. */
struct mp_lock_origins {
    MP_VECTOR(struct mp_lock_origin) lines; /* the most first, once sorted */
    double ns;                              /* with that of unknown origin */
};

/* Does nothing for a site that reaches the user's own code. */
void mp_add_lock_origins(struct mp_lock_origins *origins, struct mp_symbolizer *symbolizer,
                         const struct mp_section *section, const struct mp_dump_site *site,
                         const struct mp_dump_origin *samples);
void mp_sort_lock_origins(struct mp_lock_origins *origins);

/* A line's part of `ns`, which is all the waiting that was sampled from. */
static inline double mp_lock_origin_ns(const struct mp_lock_origins *origins,
                                       const struct mp_lock_origin *line, double ns)
{
    return ns * line->ns / origins->ns;
}
