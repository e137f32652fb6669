/* Finding a lock's record by its address. Records move, and lookers take no lock. */
#pragma once

#include "runtime/context.h"

/* The latest record that was entered at the address, alive or not; or NULL. */
struct mp_lock *mp_indexed_lock(uint64_t address);

/*
 * Enters a record in place of a dead one at its address. Returns the record that is found there
 * from now on, which is a rival's if another thread was as quick; or NULL if there is no room.
 */
struct mp_lock *mp_index_lock(struct mp_lock *lock);

/* Before a record moves. */
void mp_unindex_lock(struct mp_lock *lock);
