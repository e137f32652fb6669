#include "model/rates.h"

#include "common/memory.h"
#include "common/units.h"

#include <math.h>

struct mp_rates mp_profile_rates(const struct mp_profile *profile)
{
    struct mp_rates rates = {0};
    MP_EACH (process, profile->processes)
        if (process->end != MP_END_LOST)
            mp_rates_add(&rates, process->rates);
    return rates;
}

char *mp_rates_clause(struct mp_rates rates)
{
    if (rates.automatic && rates.least < rates.most)
        return mp_sprintf("Sampling set itself: where calls were densest, one in %s was timed",
                          mp_show_count(rates.most).text);
    return mp_sprintf("One call in %s was timed", mp_show_range(rates.least, rates.most).text);
}

char *mp_stalls_sentence(struct mp_rates rates)
{
    if (rates.most <= 1 || !isfinite(rates.stall_ns))
        return NULL;
    return mp_sprintf("Every call of %s or more was seen.", mp_show_ns(rates.stall_ns).text);
}
