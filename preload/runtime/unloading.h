/* dlclose() takes code away while other threads run on, and may load other code in its place. */
#pragma once

#include "runtime/context.h"

/* Around the real dlclose(). */
void mp_begin_unloading(void);
void mp_end_unloading(void);

/* If so, what has been learnt about an address may no longer be true. */
static inline bool mp_is_unloading(void)
{
    return __atomic_load_n(&mp_image.unloading, __ATOMIC_SEQ_CST);
}

/*
 * For reading objects that the thread is not running in: holds up dlclose() until they are
 * unpinned. Returns false if one is under way. Call them after mp_step_aside().
 */
bool mp_pin_objects(void);
void mp_unpin_objects(void);
