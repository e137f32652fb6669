/*
 * The GOT binder: leads calls to a thunk by changing the slots that they go through. For a function
 * with no patch it changes the exported symbol too, so that the loader itself gives the thunk to
 * lazy slots, later objects and dlsym(), and all pointers to the function stay equal.
 */
#pragma once

#include "bind/loaded.h"

/*
 * Gives a function without a patch its thunk, and points its exports there. Returns NULL, or why it
 * cannot. Takes effect for slots that are already filled with mp_slots_rewrite().
 */
const char *mp_got_redirect(struct mp_loaded *object, const char *reply,
                            struct mp_plan_function *function);

/* The same where pointers must keep their values. Takes effect with mp_apply_redirects(). */
const char *mp_got_redirect_calls(struct mp_loaded *object, const char *reply,
                                  struct mp_plan_function *function);

/* The probe number of a function that has such a thunk, or MP_NO_PROBE. */
uint32_t mp_got_probe_of(uintptr_t function);

/* At the end of an image: thunks pass their calls straight on. */
void mp_got_switch_off(void);
/* Frees those that only slots led to, once no thread is in them. */
void mp_got_release(void);

/* The thunk for what a redirected IFUNC has resolved to. */
uintptr_t mp_got_thunk_for_resolved(const struct mp_plan_function *function, uintptr_t code);

/* The code that such a thunk leads to, or 0 for any other value. */
uintptr_t mp_got_code_behind(uintptr_t thunk);

/* Frees the thunks of an object that is gone. */
void mp_got_forget(const struct mp_loaded *object);
