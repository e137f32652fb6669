/* Choosing functions with the patterns of MONITORPROF_FUNCTIONS. */
#pragma once

#include "model/profile.h"

/* Returns them with those of any @FILE spelt out. Exits with status 2 if one is malformed. */
const char *mp_check_patterns(const char *option, const char *patterns);
/* Patterns that only leave functions out start from all of them. */
bool mp_patterns_choose(const char *patterns, const struct mp_measured *function);
