/* Telling the futex calls of a lock from those of anything else, by their stacks. */
#pragma once

#include "symbols/sites.h"

enum mp_futex_use {
    MP_FUTEX_UNKNOWN,
    MP_FUTEX_LOCK,    /* the word is the lock */
    MP_FUTEX_PARKING, /* the thread waits for a lock on a word of its own */
    MP_FUTEX_IDLE,
};

enum mp_futex_use mp_futex_use_of(struct mp_symbolizer *symbolizer,
                                  const struct mp_section *section,
                                  const struct mp_dump_site *waiter);

/* A wait's or a wake's site, from the first frame outside the lock's own code. */
const struct mp_stack *mp_caller_of_futex_lock(struct mp_symbolizer *symbolizer,
                                               const struct mp_section *section,
                                               const struct mp_dump_site *site);
