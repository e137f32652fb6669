/* The holds that have no place in mp_thread.locks.held, which keeps the latest. */
#pragma once

#include "runtime/context.h"

/* Past the limit it is forgotten, with a note. */
void mp_store_older_hold(struct mp_thread *thread, struct mp_held held);

/* Removes the latest hold of the lock with that mp_lock_key(). False if there is none. */
bool mp_take_older_hold(struct mp_thread *thread, uintptr_t address, struct mp_held *held);

/* These two cover the latest holds as well. */
bool mp_holds_lock(const struct mp_thread *thread, uintptr_t address);
bool mp_holds_any_lock(const struct mp_thread *thread);
