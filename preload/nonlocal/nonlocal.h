/*
 * Calls that are left without returning: by an exception, by the end of their thread, or by
 * longjmp. Each is timed up to that moment if it is certain which call it is. One that is not
 * recognised stays open, and is dropped untimed once a later call shows that it has gone.
 */
#pragma once

#include "runtime/context.h"

/* A personality routine that ends the call of its frame, and lets the unwinding go on. */
int mp_personality(int version, int actions, uint64_t class, void *exception, void *context);

/* In a wrapper: has exceptions and cancellation end its call as they unwind through it. */
#define MP_WATCH_UNWINDING() __asm__ volatile(".cfi_personality 0x1b, mp_personality")

/* Whether the innermost open call came from that return address. */
bool mp_top_call_is_from(uintptr_t caller);
/* Ends that call, together with any that jumped to it. */
void mp_leave_top_call(void);

/* Ends the calls that a longjmp to a frame with this stack pointer is about to leave. */
void mp_leave_calls_below(uintptr_t target);
