/*
 * Objects of one name in several folders are one object, as on two hosts, unless some are known to
 * differ: they are in one run, or have build ids, and have no build id in common.
 */
#pragma once

#include "model/profile.h"

struct mp_copies;

struct mp_copies *mp_copies_new(void);
void mp_copies_add(struct mp_copies *copies, const struct mp_section *section);
void mp_copies_free(struct mp_copies *copies);

/* Gives the copies of a function one row. For a profile that is about to be finished. */
void mp_join_copies(struct mp_profile *profile, struct mp_copies *copies);

/* After that: the identity in the profile of a dump's function. */
const char *mp_joined_identity(const struct mp_copies *copies, const char *identity);
