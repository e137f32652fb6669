/* Lets the children of a parent that forks often share live states: see profile/pool.h. */
#pragma once

#include "runtime/context.h"

#include <sys/stat.h>

/*
 * A tenant that has given up its user's rights can still write to the mapping, so nothing in there
 * proves that the next may trust it. Changing the file's mode does. Other releases go by it too.
 */
enum { MP_OCCUPIED_MODE = S_IRUSR | S_IWUSR, MP_VACANT_MODE = S_IRWXU };

/* In the parent. Opens its pool once it has forked often enough. */
void mp_pool_before_fork(void);

/*
 * In a forked child: makes a state that a sibling has left mp_state. If that returns false, the
 * child makes a new one, and offers it to the pool with mp_pool_add_own_state().
 */
bool mp_pool_take_over(struct mp_state *parent);
void mp_pool_add_own_state(struct mp_state *parent);

/*
 * At the end of an image. Returns true if its state stays for a sibling. Otherwise it has added
 * the vacant states of the image's own pool to the dump, and the image's section is due.
 */
bool mp_pool_leave(void);

/* After an exec that failed. Returns false unless the image has the same state file as before. */
bool mp_pool_resume(void);
