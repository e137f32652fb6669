#pragma once

#include "model/copies.h"

/* Joins copies and labels callers. For a profile that has all its sections and is not finished. */
void mp_settle_names(struct mp_profile *profile, struct mp_copies *copies);

/* Sets each function's `qualifier`, and adds to `readable` what its object does not tell. */
void mp_tell_namesakes_apart(struct mp_profile *profile);

/* The name with its whole qualifier, for where no object is shown. The caller frees it. */
char *mp_function_label(const struct mp_measured *function);

/* What tells a symbol from others that read the same, for the caller to free. */
char *mp_symbol_instance(const char *symbol);
