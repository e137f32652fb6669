/*
 * Binding in a process that is already running, where no interposition takes place and a pointer
 * to a function may be anywhere. Slots are led to a wrapper or thunk by the name that they import.
 * All of this needs the loader's lock.
 */
#pragma once

#include "bind/loaded.h"

/* Before any export is withdrawn. */
void mp_find_wrappers(void);

void mp_redirect_to_wrappers(void);

/* For slots that are only called through. `name` lasts as long as `function`. False if full. */
bool mp_redirect_calls(const char *name, uintptr_t function, uintptr_t thunk);

/* Changes the slots of each object that has not been through this since a redirect was added. */
void mp_apply_redirects(void);

/* For all objects: the loader may just have been filling a lazy slot the first time. */
void mp_apply_redirects_again(void);

/* Whether an object has a pointer to this allocator that was left as it is, and needs a patch. */
bool mp_is_reached_by_pointer(uint32_t probe);

/* Those that lead into an object which is gone, or with NULL all. */
void mp_forget_redirects(const struct mp_object *object);
