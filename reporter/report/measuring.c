/* What measuring did to the run and to its figures: the probe's time, and sampling. */
#include "report/parts.h"

#include "common/units.h"
#include "model/rates.h"

#define MOST_QUIET_SHARE 0.1
/* From this rate on, timing the few calls costs less than counting the others. */
enum { SPARSE_RATE = 64 };

static bool has_net_times(const struct mp_profile *profile)
{
    MP_EACH (function, profile->functions)
        if (!isnan(mp_stats_net(&(*function)->stats, MP_TOTAL).ns))
            return true;
    return false;
}

static bool lacks_nested_probes(const struct mp_profile *profile)
{
    MP_EACH (function, profile->functions)
        if ((*function)->stats.total_probes.unknown_ns > 0)
            return true;
    return false;
}

static char *probe_sentence(const struct mp_profile *profile, struct mp_rates rates)
{
    if (isnan(profile->probe_ns))
        return mp_strdup("Times include the probe, whose cost the input does not give.");
    /* The releases that saw no stalls timed a call at the same cost either way. */
    bool is_dearer = (rates.most > 1 || rates.automatic) && isfinite(rates.stall_ns);
    return mp_sprintf("Times include the probe%s: an empty call reads as %s. Measuring adds %s to "
                      "each timed call%s.",
                      has_net_times(profile) ? ", except net and self" : "",
                      mp_show_ns(profile->probe_ns).text, mp_show_ns(profile->cost_ns).text,
                      is_dearer ? " under sampling, and less without it" : "");
}

static bool has_estimated_callees(const struct mp_profile *profile)
{
    MP_EACH (function, profile->functions) {
        const struct mp_stats *stats = &(*function)->stats;
        if (stats->self_estimated &&
            mp_stats_self_ns(stats) < MP_NEARLY_ALL * mp_stats_total_ns(stats))
            return true;
    }
    return false;
}

const char *mp_why_some_lack_net(const struct mp_profile *profile)
{
    if (!has_net_times(profile))
        return NULL;
    MP_EACH (function, profile->functions)
        if (mp_stats_gross_reason(&(*function)->stats))
            return mp_stats_gross_reason(&(*function)->stats);
    MP_EACH (function, profile->functions)
        MP_EACH (slot, (*function)->by[MP_BY_TIME].groups)
            if (mp_stats_gross_reason(&(*slot)->stats))
                return mp_stats_gross_reason(&(*slot)->stats);
    return NULL;
}

mp_strings mp_measuring_sentences(const struct mp_profile *profile)
{
    mp_strings sentences = {0};
    struct mp_rates rates = mp_profile_rates(profile);
    if (!isnan(profile->probe_ns) || profile->functions.count)
        *MP_PUSH(sentences) = probe_sentence(profile, rates);
    if (lacks_nested_probes(profile))
        *MP_PUSH(sentences) =
            mp_strdup("An earlier release recorded this: net and self lose only each call's own "
                      "probe, and those of the calls inside it count as uncertainty.");
    if (rates.most > 1)
        *MP_PUSH(sentences) = mp_sampling_sentences(rates);
    else if (rates.automatic)
        *MP_PUSH(sentences) = mp_strdup("Automatic sampling timed every call.");
    if (has_estimated_callees(profile))
        *MP_PUSH(sentences) = mp_strdup(
            "A rare long call that sampling passed over can count as its caller's self time.");
    return sentences;
}

/* Inputs may have been sampled differently, so the process that lost the most time decides. */
static bool would_auto_help(const struct mp_profile *profile)
{
    const struct mp_process *worst = NULL;
    MP_EACH (process, profile->processes)
        if (process->measuring_ns > (worst ? worst->measuring_ns : 0))
            worst = process;
    return !worst || (!worst->rates.automatic && worst->rates.least < SPARSE_RATE);
}

char *mp_overhead_advice(const struct mp_profile *profile)
{
    if (!(profile->measuring_ns > MOST_QUIET_SHARE * profile->recorded_ns))
        return NULL;
    return mp_sprintf("Measuring took about %.0f%% of the %s. %s",
                      100 * profile->measuring_ns / profile->recorded_ns,
                      mp_span_word(profile->partial),
                      !would_auto_help(profile)
                          ? "Counting calls this dense is what costs: measure fewer functions."
                          : "MONITORPROF_SAMPLE=auto times fewer calls where they are dense, and "
                            "still counts them all.");
}
