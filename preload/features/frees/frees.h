/* Noticing that the memory of a lock is freed: a std::mutex ends with no call of its own. */
#pragma once

#include "features/frees/watched.h"
#include "probe/features.h"

/* Which blocks are searched for locks, beside those that start near one. It only rises. */
enum mp_free_search {
    MP_SEARCH_NONE,      /* not even those: no lock on the heap is watched */
    MP_SEARCH_NEAR,      /* no others: all such locks were initialised by a call */
    MP_SEARCH_BY_HEADER, /* the large ones, which glibc's header tells for one load */
    MP_SEARCH_ALL,
};

enum { MP_POINTER_TAG_SHIFT = 56 };

/* By whether the function is an operator delete. */
extern MP_HIDDEN uint8_t mp_free_search[2];

/* Must a function call mp_before_free()? */
MP_INLINE bool mp_free_may_end_locks(const void *block, bool is_delete)
{
    uint8_t search = mp_load(&mp_free_search[is_delete]);
    if (mp_likely(search == MP_SEARCH_NONE) || !block)
        return false;
    if (mp_unlikely(search == MP_SEARCH_ALL || (uintptr_t)block >> MP_POINTER_TAG_SHIFT ||
                    mp_may_be_near_watched((uintptr_t)block)))
        return true;
    return search == MP_SEARCH_BY_HEADER && ((const size_t *)block)[-1] > MP_NEAR;
}

/*
 * Has the lock at this address, without MP_USER_LOCK, ended when its block is freed or reallocated.
 * It may lie anywhere, but only one on the heap makes frees cost more. False if there is no room.
 */
bool mp_watch_for_free(uintptr_t address);

/*
 * The same for one that was initialised by a call, and as a rule is destroyed by one. Its free may
 * be missed if it lies more than MP_NEAR bytes into the block.
 */
bool mp_watch_initialised_for_free(uintptr_t address);

/* Visits the watched addresses in a block that is about to be given back. */
void mp_before_free(void *block, mp_address_visitor *visit);

/* False if the program has an allocator whose frees do not come here. It takes a while. */
bool mp_frees_are_seen(void);

extern const struct mp_feature mp_frees_feature;
