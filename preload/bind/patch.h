/* The patch binder: carries out the planner's changes to an object's code. */
#pragma once

#include "bind/loaded.h"

/*
 * Patches what it can of the object's plan, after mp_step_aside(). Clears the
 * `thunk` of the other functions, and returns why they were left. In code that `is_running`, the
 * edits are only entered in the journal, as pending.
 */
const char *mp_patch_object(struct mp_loaded *object, char *reply, bool is_running);

/* Undoes the journal's edits of code, after those of slots. No other thread may be running. */
void mp_restore_code(void);
