/* What each architecture's stubs provide and call. Assembly includes this too. */
#pragma once

#include "runtime/return_stubs.h"

/* Thunks for functions that are reached through relocations alone. */
#define MP_SLOT_THUNKS 1024
#define MP_SLOT_THUNK_SIZE 32
/* Where in each lies an IFUNC resolver, which calls mp_detour_resolve() with the thunk's detour. */
#define MP_SLOT_THUNK_RESOLVER 16

#define MP_DETOUR_SIZE 24
#define MP_DETOUR_RESUME 8

#ifndef __ASSEMBLER__

#include "base/compiler.h"
#include "elf/plan_format.h"

#include <stddef.h>

_Static_assert(sizeof(struct mp_detour) == MP_DETOUR_SIZE &&
                   offsetof(struct mp_detour, resume) == MP_DETOUR_RESUME,
               "the stubs rely on this layout");

/*
 * Where every thunk leads. It saves whatever C code may change, calls mp_detour_enter(), and
 * resumes the function: directly, or through the return stub that it was given.
 */
MP_HIDDEN extern const char mp_detour_entry[];

/* A function of one instruction. In a patched function, the jump back takes its share. */
MP_HIDDEN extern const char mp_bare_return[];

/* Thunk k passes on mp_slot_detours[k]. One more follows them, for the calibration. */
MP_HIDDEN extern const char mp_slot_thunks[];
MP_HIDDEN extern struct mp_detour mp_slot_detours[MP_SLOT_THUNKS + 1];

/*
 * The code of the general path is cold for a sampled call, and would add some 10 ns that no
 * calibration sees. So a stub may read the clock itself, as its last step and as its first.
 */
struct mp_entered {
    uintptr_t stub;  /* a return stub, or 0 */
    uint64_t *start; /* where that reading may go, or NULL */
};

/* `return_address` is where that lies, and `frame` identifies the call to mp_detour_leave(). */
MP_HIDDEN struct mp_entered mp_detour_enter(const struct mp_detour *detour,
                                            uintptr_t *return_address,
                                            const uint64_t arguments[MP_MOST_ARGUMENTS],
                                            uintptr_t frame);
/* `end` is the stub's reading, or 0. */
MP_HIDDEN void mp_detour_leave(uintptr_t frame, uint64_t result, uint64_t end);

/* The first two arguments are those that the loader gives a resolver. */
MP_HIDDEN uintptr_t mp_detour_resolve(uintptr_t first, uintptr_t second, struct mp_detour *detour);

#endif
