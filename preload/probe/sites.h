/* Addresses, tied to the module that held them at the time: dlclose lets an address be reused. */
#pragma once

#include "runtime/context.h"

#include <stddef.h>

/* NULL for an address in no object, or if there is no room. */
struct mp_module *mp_module_at(uintptr_t address);
/* The same among those that it has found before. Takes no system call. */
struct mp_module *mp_known_module_at(uintptr_t address);

/*
 * The site of these return addresses, innermost first. `key` is the address itself for one, and a
 * hash for more. Returns 0 if the table is full, or the first address is 0.
 */
mp_ref mp_site_of(uint64_t key, const uintptr_t *frames, uint32_t depth);

enum { MP_SHORT_STACK = 8, MP_STACK_IS_CUT = 1 };

/* The same for a full stack. The lowest bit of its key is MP_STACK_IS_CUT. */
mp_ref mp_stack_of(uint64_t key, const uintptr_t *frames, uint32_t depth);

/* Has what points into an object that has gone be looked up afresh. Needs the loader's lock. */
void mp_forget_unloaded_modules(void);
/* The same for every object but those that the caller vouches for. */
void mp_forget_modules_unless(bool (*stays)(const struct mp_module *module));
