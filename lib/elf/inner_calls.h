#pragma once

#include "elf/patch.h"

/*
 * An allocator's entry points call each other. Leads those calls past the patches, once all have
 * been planned, so that an allocation counts once. Returns false if some still meet a patch.
 */
bool mp_divert_inner_calls(struct mp_patcher *patcher);
