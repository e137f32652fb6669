/*
 * OpenMP's parallel regions and barriers. The barrier that ends a region makes no call that can be
 * bound, so the runtime is handed a thunk in place of the region's body, which is then timed on
 * each thread: from the fork to that thread's arrival. Assembly includes this too.
 */
#pragma once

#define MP_OMP_REGION_BITS 10
#define MP_OMP_REGIONS (1 << MP_OMP_REGION_BITS)
#define MP_OMP_REGION_SIZE 64
#define MP_OMP_THUNK_SIZE 16

#ifndef __ASSEMBLER__

#include "bind/stubs.h"

/* Tells the detour whether its function is for the two below. */
void mp_omp_connect(struct mp_detour *detour);

/* In place of mp_detour.probe, which a region's thunk lacks: it outlives every image. */
uint32_t mp_omp_probe(const struct mp_detour *detour);

/*
 * In place of mp_named_enter(). These calls are timed whatever the sampling, since threads are
 * compared by them. `arguments` are the stub's saved registers, of which a fork's body is replaced.
 */
bool mp_omp_enter(const struct mp_detour *detour, uint32_t probe, uintptr_t caller, uintptr_t slot,
                  const uint64_t *arguments, bool tail);

#endif
