/* The recorder's notes that a view other than the report must show too. */
#pragma once

#include "common/memory.h"
#include "dump/section.h"

/* Adds those of the section for `view` as sentences, unless they are there already. */
void mp_gather_limit_notes(mp_strings *notes, const struct mp_section *section, const char *view);
