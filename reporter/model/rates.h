/* How calls were sampled, and words for it. */
#pragma once

#include "model/profile.h"

struct mp_rates mp_profile_rates(const struct mp_profile *profile);

/* "One call in 100 was timed", with no full stop. The caller frees these. */
char *mp_rates_clause(struct mp_rates rates);
/* That clause, and what it means for the figures of calls. */
char *mp_sampling_sentences(struct mp_rates rates);

/* Whether a call that sampling passed over can have been longer than the longest one timed. */
static inline bool mp_max_is_of_sample(struct mp_rates rates, bool estimated, double max_ns)
{
    return estimated && max_ns < rates.stall_ns;
}
