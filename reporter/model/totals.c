/* The time in all of a profile's functions, with nested calls counted once. */
#include "model/profile.h"

#include <math.h>

/* Bounds that are closer than this are one figure to three digits. */
#define CLOSE 1e-3

struct sums {
    double self, total, longest, outside_idle;
};

static void add(struct sums *sums, const struct mp_stats *stats, bool net)
{
    double total = net ? mp_stats_net(stats, MP_TOTAL).ns : mp_stats_total_ns(stats);
    sums->self += net ? mp_stats_signed_net(stats, MP_SELF).ns : mp_stats_self_ns(stats);
    sums->total += total;
    sums->longest = fmax(sums->longest, total);
    sums->outside_idle += total * mp_stats_outside_idle(stats);
}

static bool is_all_passed_over(const struct mp_profile *profile)
{
    bool timed = false, passed_over = false;
    MP_EACH (function, profile->functions) {
        timed |= (*function)->stats.time.count > 0;
        passed_over |= (*function)->stats.estimated;
    }
    return passed_over && !timed;
}

/*
 * Self times add up to the whole. A function that a filter took away may have run inside those that
 * are left or beside them, and the dump does not say which.
 */
struct mp_bounds mp_profile_total_bounds(const struct mp_profile *profile, unsigned flags)
{
    bool idle = flags & MP_IDLE_TIME, net = flags & MP_NET_TIME;
    if (is_all_passed_over(profile))
        return (struct mp_bounds){NAN, NAN};
    struct sums all = {0}, idling = {0};
    MP_EACH (function, profile->functions) {
        if (!(*function)->stats.time.count)
            continue;
        add(&all, &(*function)->stats, net);
        if (mp_role_is_idle((*function)->role))
            add(&idling, &(*function)->stats, net);
        else if (!idle && profile->options.windowed)
            return (struct mp_bounds){NAN, NAN};
    }
    if (profile->options.windowed)
        return (struct mp_bounds){idle ? idling.self : 0, idle ? idling.self : 0};

    double filtered_ns = net ? profile->filtered_net_ns : profile->filtered_ns;
    if (isnan(all.self + filtered_ns))
        return (struct mp_bounds){NAN, NAN};
    all.self = fmax(all.self, 0);
    idling.self = fmax(idling.self, 0);
    double whole = all.self + fmax(filtered_ns, 0);
    struct mp_bounds both = {fmax(all.self, fmin(all.longest, whole)),
                             fmax(all.self, fmin(all.total, whole))};
    double least = fmin(fmax(idling.self, fmax(idling.outside_idle, idling.longest)), both.most_ns);
    struct mp_bounds waits = {
        least, profile->filtered_idle ? fmax(least, fmin(idling.total, both.most_ns)) : least};
    if (idle)
        return waits;
    double most =
        fmin(both.most_ns - waits.least_ns, fmax(all.total - idling.total, all.self - idling.self));
    return (struct mp_bounds){fmin(fmax(both.least_ns - waits.most_ns, 0), most), most};
}

double mp_profile_total_ns(const struct mp_profile *profile, unsigned flags)
{
    struct mp_bounds bounds = mp_profile_total_bounds(profile, flags);
    return bounds.least_ns >= (1 - CLOSE) * bounds.most_ns ? bounds.least_ns : NAN;
}

struct mp_net mp_profile_net_total(const struct mp_profile *profile)
{
    double ns = mp_profile_total_ns(profile, MP_NET_TIME), error_ns = isnan(ns) ? NAN : 0;
    MP_EACH (function, profile->functions)
        if ((*function)->stats.time.count && !mp_role_is_idle((*function)->role))
            error_ns += mp_stats_net(&(*function)->stats, MP_SELF).error_ns;
    return (struct mp_net){ns, error_ns};
}
