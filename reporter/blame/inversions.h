/* Cycles in the order in which locks were taken, over all processes. See docs/lock-order.md. */
#pragma once

#include "common/memory.h"
#include "render/json.h"
#include "symbols/sites.h"

struct mp_acquisition {
    char *caller, *site;
    bool shared;
};

/* A thread held `lock`, and took that of the next edge, or of the first. */
struct mp_order_edge {
    char *lock, *kind, *thread;
    uint64_t address, tid;
    struct mp_acquisition held, taken;
};

struct mp_lock_cycle {
    MP_VECTOR(struct mp_order_edge) edges; /* at least two, as seen in the first process */
    char *doubt;                           /* why it may be no inversion; NULL if it is one */
    char *advice;                          /* if a wrapper hides the callers; else NULL */
    uint64_t pid, image, processes;
    char *identity;
    char *lasting_identity; /* without lines and addresses, which a rebuild changes */
    UT_hash_handle hh;
};

/* All zeros is an empty one. It needs neither the sections nor the symbolizer to last. */
struct mp_inversions {
    struct mp_lock_cycle *cycles; /* a table, in the order of finding */
    uint64_t checked, unchecked;  /* sections */
    bool is_partial;              /* a limit was passed */
};

#define MP_EACH_CYCLE(cycle, inversions)                                      \
    for (const struct mp_lock_cycle *(cycle) = (inversions)->cycles; (cycle); \
         (cycle) = (cycle)->hh.next)

void mp_inversions_add(struct mp_inversions *inversions, struct mp_symbolizer *symbolizer,
                       const struct mp_section *section);
void mp_inversions_free(struct mp_inversions *inversions);

/* Prints nothing if there are none. `most` limits those of each kind; 0 shows all. */
void mp_inversions_text(FILE *out, const struct mp_inversions *inversions, size_t most);
/* A line for `top`, if there is a sure one. */
void mp_inversions_brief(FILE *out, const struct mp_inversions *inversions);
/* Adds "inversions" and "uncertain_inversions". */
void mp_inversions_json(json_object *document, const struct mp_inversions *inversions);
void mp_cycle_json(json_object *list, const struct mp_lock_cycle *cycle);
/* Says so if the order was not checked everywhere. */
void mp_inversions_caveat(mp_strings *caveats, const struct mp_inversions *inversions);

/* The caller frees these. The finding is NULL without a sure inversion. */
char *mp_cycle_sentence(const struct mp_lock_cycle *cycle);
char *mp_inversions_finding(const struct mp_inversions *inversions);
