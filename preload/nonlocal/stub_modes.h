/* Chooses how an unwinder sees a return stub: bind/stub_frames.h says why they differ. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The stub that an unwinder's frame with this instruction pointer stands for, or 0. */
uint32_t mp_stub_of_frame(uintptr_t pc);
/* For an unwinder that is searching for a handler, and about to step out of the stub's frame. */
void mp_fit_stub_to_unwinder(uint32_t stub, bool is_libgcc);
/* For a call that an unwinder has left: the word below `sp` gets the real address for a stub's. */
void mp_restore_return_address(uintptr_t sp);
