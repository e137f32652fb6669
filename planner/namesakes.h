#pragma once

#include "elf/plan.h"

/*
 * For each function of the plan, the text in the reply that tells it from others of its name: its
 * source file, its address or both. It is "" for most. The caller frees the array.
 */
uint32_t *mp_write_sources(const struct mp_plan *plan);
