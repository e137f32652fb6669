/* What a lock is called, and which locks are not what they seem. */
#pragma once

#include "symbols/sites.h"

/* What a name calls a lock of that kind. */
const char *mp_lock_noun(const char *kind);

/* The variable that it lies in, as "pool+0x40", or the name that its rules give; or NULL. */
const char *mp_lock_symbol(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                           const struct mp_dump_lock *lock);

/* Its symbol, or else "mutex initialised in pool_new (pool.c:12)". The caller frees it. */
char *mp_lock_name(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                   const struct mp_dump_lock *lock);

/* The same for all locks of one origin: without the offset, or by where they were initialised. */
char *mp_lock_family(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                     const struct mp_dump_lock *lock);

#define MP_GIL_NAME "Python GIL"

/* Whether this wait is how CPython queues for its global interpreter lock. */
bool mp_is_gil_wait(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                    const struct mp_dump_function *function, const struct mp_dump_lock *lock,
                    const struct mp_dump_site *site);

/* The mutex that guards the GIL with this condition variable, or NULL if it was not recorded. */
const struct mp_dump_lock *mp_gil_mutex(struct mp_symbolizer *symbolizer,
                                        const struct mp_section *section,
                                        const struct mp_dump_lock *condition);

/* Whether a program is known to hold this mutex so that its threads without work sleep. */
bool mp_parks_idlers(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                     const struct mp_dump_lock *lock);

/* Whether a call of this function takes or releases a lock, as a condition wait does too. */
bool mp_changes_holds(enum mp_role role, const char *name);

/* Whether its name, or its family's, tells where it came from rather than what it is called. */
bool mp_lock_goes_by_origin(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                            const struct mp_dump_lock *lock, bool as_family);
