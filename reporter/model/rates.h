/* How calls were sampled, and words for it. */
#pragma once

#include "model/profile.h"

struct mp_rates mp_profile_rates(const struct mp_profile *profile);

/* "One call in 100 was timed", with no full stop. The caller frees these. */
char *mp_rates_clause(struct mp_rates rates);
/* "Every call of 5.00 ms or more was seen.", or NULL if there is no such length. */
char *mp_stalls_sentence(struct mp_rates rates);
