/* Noticing that the memory of a lock is freed: a std::mutex ends with no call of its own. */
#pragma once

#include "features/frees/watched.h"
#include "probe/features.h"

/* By whether it is an operator delete: must a function call mp_before_free()? */
extern MP_HIDDEN uint8_t mp_frees_are_watched[2];

/*
 * Has the lock at this address, without MP_USER_LOCK, ended when its block is freed or reallocated.
 * It may lie anywhere, but only one on the heap makes frees cost more. False if there is no room.
 */
bool mp_watch_for_free(uintptr_t address);

/* Visits the watched addresses in a block that is about to be given back. */
void mp_before_free(void *block, mp_address_visitor *visit);

/* False if the program has an allocator whose frees do not come here. It takes a while. */
bool mp_frees_are_seen(void);

extern const struct mp_feature mp_frees_feature;
