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
    struct mp_shown most = mp_show_count(rates.most);
    if (rates.least == rates.most)
        return mp_sprintf("One call in %s was timed", most.text);
    if (rates.automatic)
        return mp_sprintf(
            "Automatic sampling timed fewer calls where they were dense, down to one in %s",
            most.text);
    return mp_sprintf("The share of calls that were timed varied, from %s%s to one in %s",
                      rates.least > 1 ? "one in " : "all",
                      rates.least > 1 ? mp_show_count(rates.least).text : "", most.text);
}

char *mp_sampling_sentences(struct mp_rates rates)
{
    char *text = mp_rates_clause(rates);
    mp_append(&text, ". ~ marks an estimate. ");
    if (isfinite(rates.stall_ns))
        mp_append(
            &text,
            "Every call of %s or more was seen; below that, percentiles and maxima are those "
            "of the sample. Just after the machine was idle, a call that never slept may have "
            "needed twice that.",
            mp_show_ns(rates.stall_ns).text);
    else
        mp_append(&text, "Percentiles and maxima are those of the sample.");
    return text;
}
