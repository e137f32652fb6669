/* Labels the functions and callers of many runs so that one thing has one label in them all. */
#pragma once

#include "model/profile.h"

typedef MP_VECTOR(struct mp_profile *) mp_profiles;

/*
 * Replaces the qualifiers in finished profiles, one a run. Only what stands side by side in a run
 * is told apart. `after` may be empty. Adds to `notes` where a match is in doubt.
 */
void mp_match_names(const mp_profiles *before, const mp_profiles *after, mp_strings *notes);

/*
 * Lines and offsets move with every edit, so a site goes by its functions alone: if `qualified`,
 * with what tells them from namesakes. The caller frees it.
 */
char *mp_lasting_site_name(const struct mp_stack *stack, bool qualified);
/* Offsets move, and so do the numbers that compilers give to static variables: "lock.3". */
char *mp_lasting_variable_name(const char *name);
