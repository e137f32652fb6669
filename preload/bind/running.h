/*
 * Binds functions in a process that is running, in the steps of visit/mailbox.h, and undoes that.
 * Call these after mp_step_aside(), with the loader's lock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * For the patterns that the setting ends with, in the mailbox's text, which this may lengthen.
 * Returns the planner's arguments, or NULL if it is not needed.
 */
const char *mp_running_ask(char *patterns, size_t *size);
char *mp_running_make_room(size_t size);
void mp_running_carry_out(void);
/*
 * Sets `is_added` for the functions whose code has been changed, and lists the rest as unresolved.
 */
void mp_running_settle(void);

/* For those that were opened since and never came to be bound. This one needs no lock. */
void mp_note_unseen_objects(void);

/* Restores the slots. No object is bound after this. */
void mp_unbind(void);
/* Frees the thunks, but for those at the `pinned` addresses. */
void mp_release_bindings(const uint64_t *pinned, size_t count);
