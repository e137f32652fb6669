/* The rules in brackets after a lock's role, as in take@lock(shared=2, ok=true). */
#pragma once

#include "patterns/glob.h"
#include "profile/lock_rules.h"
#include "profile/roles.h"

/* `text` is without the brackets. Returns what is wrong with it, or NULL. */
const char *mp_parse_lock_rules(struct mp_span text, enum mp_role role,
                                struct mp_lock_rules *rules);
