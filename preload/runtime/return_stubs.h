/*
 * A function found by name returns to the stub of its call site. Whoever reads return addresses
 * must see through them. The stubs themselves are in bind/, whose assembly includes this too.
 */
#pragma once

/* Return stubs: one for each place from which measured functions are called. */
#define MP_RETURN_STUBS 32768
#ifdef __aarch64__
#define MP_RETURN_STUB_SIZE 32
#else
#define MP_RETURN_STUB_SIZE 16
#endif

/*
 * The low bits of a stub's mode. If it is split, the word is its second half's instruction pointer.
 */
#define MP_STUB_EXACT 1
#define MP_STUB_SPLIT 2

#ifndef __ASSEMBLER__

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Stub k calls the function, then mp_detour_leave(), then returns to mp_return_sites[k]. */
MP_HIDDEN extern const char mp_return_stubs[];
MP_HIDDEN extern uintptr_t mp_return_sites[MP_RETURN_STUBS], mp_stub_modes[MP_RETURN_STUBS];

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
