/* The calling thread's stack, without measure.so's frames. */
#pragma once

#include "probe/cells.h"
#include "unwind/unwind.h"

extern MP_HIDDEN struct mp_unwinder mp_unwinder;

/* Once a process, on its first thread unless it is attached to. */
void mp_stacks_start(void);

struct mp_stack_bounds *mp_own_stack(struct mp_thread *thread);

/* Whether this is a signal stack with too little left for unwinding. It takes a system call. */
bool mp_is_short_of_stack(void);

/* Whether this runs in a signal handler that may have interrupted a probe. */
bool mp_is_handler_over_probe(void);

/* Whether this is a signal stack, and `place` lies on another. It takes a system call. */
bool mp_is_on_signal_stack_without(uintptr_t place);

bool mp_is_on_own_stack(struct mp_thread *thread, uintptr_t place);

/* Whether unwinding from here comes to a function that has this stack pointer. */
bool mp_is_enclosing_frame(struct mp_thread *thread, uintptr_t sp);

/* Stores return addresses from here on, and returns how many. */
size_t mp_innermost_callers(uintptr_t *addresses, size_t capacity);

/* For the present call's return address: the first one outside measure.so, or 0. */
uintptr_t mp_program_caller(uintptr_t caller);

/* The cell for up to `depth` return addresses. `origin` has the first. */
struct mp_cell *mp_find_deep_cell(struct mp_thread *thread, struct mp_origin origin,
                                  uint64_t detail, size_t depth);

/* The site for as many. */
mp_ref mp_site_of_caller(uintptr_t caller, size_t depth);

/* `trail` may be NULL. */
mp_ref mp_full_stack_from(struct mp_thread *thread, const struct mp_registers *registers,
                          uintptr_t caller, struct mp_trail *trail);

/* The full stack of the call from `caller` that is beginning or ending. 0 if there is no room. */
MP_INLINE mp_ref mp_full_stack(struct mp_thread *thread, uintptr_t caller)
{
    struct mp_registers registers;
    mp_registers_here(&registers);
    return mp_full_stack_from(thread, &registers, caller, NULL);
}

/* The same, cut after `most` frames. 0 also if it cannot be unwound. */
mp_ref mp_stack_up_to(size_t most);

/* The innermost frames of one, as a stack of their own. */
mp_ref mp_short_stack(mp_ref full);

static inline mp_ref mp_deep_site_of_caller(uintptr_t caller)
{
    return mp_site_of_caller(caller, mp_state->depth);
}

/* Only its callers tell a lock's futex from any other, and beside a system call they cost little.
 */
static inline size_t mp_depth_of_futex_calls(void)
{
    return MP_MAX(mp_state->depth, 10U);
}
