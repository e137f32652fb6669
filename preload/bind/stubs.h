/* What each architecture's stubs provide and call. Assembly includes this too. */
#pragma once

/* Return stubs: one for each place from which measured functions are called. */
#define MP_RETURN_STUBS 32768
#ifdef __aarch64__
#define MP_RETURN_STUB_SIZE 32
#else
#define MP_RETURN_STUB_SIZE 16
#endif

/* The low bits of a stub's mode. If it is split, the word is its second half's instruction pointer.
 */
#define MP_STUB_EXACT 1
#define MP_STUB_SPLIT 2

/* Thunks for functions that are reached through relocations alone. */
#define MP_SLOT_THUNKS 1024
#define MP_SLOT_THUNK_SIZE 32
/* Where in each lies an IFUNC resolver, which calls mp_gate_resolve() with the thunk's gate. */
#define MP_SLOT_THUNK_RESOLVER 16

#define MP_GATE_SIZE 24
#define MP_GATE_RESUME 8

#ifndef __ASSEMBLER__

#include "base/compiler.h"
#include "elf/plan_format.h"

#include <stddef.h>

_Static_assert(sizeof(struct mp_gate) == MP_GATE_SIZE &&
                   offsetof(struct mp_gate, resume) == MP_GATE_RESUME,
               "the stubs rely on this layout");

/*
 * Where every thunk leads. It saves whatever C code may change, calls mp_gate_enter(), and resumes
 * the function: directly, or through the return stub that it was given.
 */
MP_HIDDEN extern const char mp_gate_entry[];

/* Stub k calls the function, then mp_gate_leave(), then returns to mp_return_sites[k]. */
MP_HIDDEN extern const char mp_return_stubs[];
MP_HIDDEN extern uintptr_t mp_return_sites[MP_RETURN_STUBS], mp_stub_modes[MP_RETURN_STUBS];

/* The stub that an unwinder's frame with this instruction pointer stands for, or 0. */
uint32_t mp_stub_of_frame(uintptr_t pc);
/* For an unwinder that is searching for a handler, and about to step out of the stub's frame. */
void mp_fit_stub_to_unwinder(uint32_t stub, bool is_libgcc);
/* For a call that an unwinder has left: the word below `sp` gets the real address for a stub's. */
void mp_restore_return_address(uintptr_t sp);

/* A function of one instruction. In a patched function, the jump back takes its share. */
MP_HIDDEN extern const char mp_bare_return[];

/* Thunk k passes on mp_slot_gates[k]. */
MP_HIDDEN extern const char mp_slot_thunks[];
MP_HIDDEN extern struct mp_gate mp_slot_gates[MP_SLOT_THUNKS];

/*
 * `return_address` is where that lies, and `frame` identifies the call to mp_gate_leave(). Returns
 * a return stub, or 0.
 */
MP_HIDDEN uintptr_t mp_gate_enter(const struct mp_gate *gate, uintptr_t *return_address,
                                  const uint64_t arguments[MP_MOST_ARGUMENTS], uintptr_t frame);
MP_HIDDEN void mp_gate_leave(uintptr_t frame, uint64_t result);

/* The first two arguments are those that the loader gives a resolver. */
MP_HIDDEN uintptr_t mp_gate_resolve(uintptr_t first, uintptr_t second, struct mp_gate *gate);

MP_INLINE bool mp_is_return_stub(uintptr_t address)
{
    return address - (uintptr_t)mp_return_stubs < MP_RETURN_STUBS * MP_RETURN_STUB_SIZE;
}

/* Where a call really returns to. A measured function that ends in a jump hands its stub on. */
MP_INLINE uintptr_t mp_real_caller(uintptr_t address)
{
    return mp_unlikely(mp_is_return_stub(address))
               ? mp_return_sites[(address - (uintptr_t)mp_return_stubs) / MP_RETURN_STUB_SIZE]
               : address;
}

#endif
