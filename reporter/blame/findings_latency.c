/* Calls that took far longer than their function's usual ones, and not because they idled. */
#include "blame/finders.h"

#include "common/units.h"
#include "model/namesakes.h"

#define LEAST_TAIL_NS 20e3
#define TAIL_TO_MEDIAN 100
#define OUTLIER_TO_P99 100
enum { LEAST_TIMED_FOR_P99 = 100, LEAST_CALLS_FOR_TAIL = 10000 };

static uint64_t overlap(const struct mp_dump_slow *call, uint64_t start, uint64_t duration)
{
    uint64_t from = MP_MAX(call->start, start),
             to = MP_MIN(call->start + call->duration, start + duration);
    return to > from ? to - from : 0;
}

typedef MP_VECTOR(const struct mp_dump_slow *) slow_calls;

/* Whether most of a call was spent in idle calls: ones that it made, or the one that made it. */
static bool is_mostly_idle(const struct mp_dump_slow *call, const slow_calls *idle)
{
    uint64_t ticks = 0, reached = 0;
    /* They come in order of their ends, and may enclose each other. */
    for (const struct mp_dump_call *inner = call->inner; inner; inner = inner->next) {
        if (!mp_role_is_idle(inner->function->role))
            continue;
        uint64_t from = MP_MAX(inner->start, reached);
        reached = MP_MAX(reached, inner->start + inner->duration);
        ticks = MP_MAX(ticks + (reached - from), inner->duration);
    }
    MP_EACH (other, *idle)
        if ((*other)->tid == call->tid)
            ticks = MP_MAX(ticks, overlap(call, (*other)->start, (*other)->duration));
    return ticks > call->duration / 2;
}

static bool is_idler(const struct mp_findings *findings, const char *identity)
{
    MP_EACH (idler, findings->idlers)
        if (!strcmp(mp_joined_identity(findings->slow->copies, *idler),
                    mp_joined_identity(findings->slow->copies, identity)))
            return true;
    return false;
}

void mp_gather_slow_work(struct mp_findings *findings, const struct mp_section *section)
{
    slow_calls idle = {0};
    size_t count = 0;
    for (const struct mp_dump_slow *call = section->slow; call; call = call->next, count++)
        if (mp_role_is_idle(call->function->role))
            *MP_PUSH(idle) = call;
    struct mp_section work = *section;
    struct mp_dump_slow *copies = mp_allocate(count + 1, sizeof *copies), *copy = copies;
    struct mp_dump_slow **tail = &work.slow;
    for (const struct mp_dump_slow *call = section->slow; call; call = call->next) {
        if (mp_role_is_idle(call->function->role) ||
            mp_section_ns(section, (double)call->duration) < LEAST_TAIL_NS)
            continue;
        if (!is_mostly_idle(call, &idle)) {
            *copy = *call;
            *tail = copy++;
            tail = &(*tail)->next;
        } else if (!is_idler(findings, call->function->identity)) {
            *MP_PUSH(findings->idlers) = mp_strdup(call->function->identity);
        }
    }
    *tail = NULL;
    mp_slow_add(findings->slow, &work);
    free(copies);
    free(idle.items);
}

/* A lock's tail is its contention, which has a finding of its own. */
static bool should_be_even(const struct mp_measured *function)
{
    return !mp_role_is_idle(function->role) && !mp_role_takes_lock(function->role) &&
           function->role != MP_ROLE_UNLOCK && function->role != MP_ROLE_WAKE;
}

void mp_find_tail(struct mp_findings *findings, const struct mp_profile *profile)
{
    MP_EACH (item, profile->functions) {
        const struct mp_measured *function = *item;
        const struct mp_stats *stats = &function->stats;
        double median = mp_stats_measure(stats, MP_P50), tail = mp_stats_measure(stats, MP_P999);
        if (!should_be_even(function) || stats->time.count < LEAST_CALLS_FOR_TAIL ||
            isnan(median) || tail < LEAST_TAIL_NS || tail < TAIL_TO_MEDIAN * median ||
            is_idler(findings, function->identity))
            continue;
        bool has_size = mp_role_has_size(function->role);
        char *label = mp_function_label(function);
        mp_add_finding(
            findings, "tail", has_size ? "report --by size" : "report --by caller",
            mp_sprintf("%s has a long tail: its median is %s, but one call in 1,000 takes %s or "
                       "more.",
                       label, mp_show_ns(median).text, mp_show_ns(tail).text));
        free(label);
        return;
    }
}

static int by_identity(const void *left, const void *right)
{
    return strcmp((*(const struct mp_measured *const *)left)->identity,
                  (*(const struct mp_measured *const *)right)->identity);
}

/* Stalls are seen at any rate of sampling, so it may have timed few of the other calls. */
static bool has_usual_time(const struct mp_stats *stats)
{
    return stats->time.count >= MP_FINDING_LEAST_CALLS ||
           (stats->estimated && mp_stats_calls(stats) >= MP_FINDING_LEAST_CALLS &&
            stats->time.count >= stats->stalls + LEAST_TIMED_FOR_P99);
}

void mp_find_outlier(struct mp_findings *findings, const struct mp_profile *profile)
{
    MP_VECTOR(const struct mp_measured *) even = {0};
    MP_EACH (function, profile->functions)
        if (should_be_even(*function) && has_usual_time(&(*function)->stats))
            *MP_PUSH(even) = *function;
    if (!even.count)
        return;
    MP_SORT(even, by_identity);
    MP_EACH (call, findings->slow->calls) {
        const struct mp_measured *wanted = &(struct mp_measured){.identity = call->identity};
        const struct mp_measured **function =
            bsearch(&wanted, even.items, even.count, sizeof(struct mp_measured *), by_identity);
        if (!function)
            continue;
        double usual = mp_stats_measure(&(*function)->stats, MP_P99);
        double least_ns = call->duration_ns - call->slack_ns;
        if (isnan(usual) || least_ns < fmax(OUTLIER_TO_P99 * usual, MP_FINDING_LEAST_NS))
            continue;
        char *reason = mp_slow_reason(call);
        mp_add_finding(
            findings, "outlier", "slow",
            mp_sprintf("One call of %s, from %s, took %s%s where 99%% take %s or less: %s.",
                       call->readable, call->stack->frames[call->stack->caller].label,
                       call->slack_ns > 0 ? "up to " : "", mp_show_ns(call->duration_ns).text,
                       mp_show_ns(usual).text, reason));
        free(reason);
        break;
    }
    free(even.items);
}
