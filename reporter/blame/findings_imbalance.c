/* Ranks and threads that the others wait for. */
#include "blame/finders.h"

#include "common/units.h"
#include "model/barriers.h"

enum { MOST_FINDINGS = 2 };

static void add_cause(char **text, const struct mp_barrier *barrier)
{
    if (!barrier->busy.function) {
        mp_append(text, " No measured function explains the delay; name more with -f.");
        return;
    }
    double ns = barrier->busy.ns, typical_ns = barrier->busy.typical_ns;
    mp_append(text, " %s spent %s in %s", barrier->stragglers > 1 ? "The slowest" : "It",
              mp_show_ns(ns).text, barrier->busy.function);
    if (typical_ns == 0)
        mp_append(text, ", where the others spend next to none.");
    else if (ns < 2 * typical_ns)
        mp_append(text, ", %.0f%% more than the usual %s.", 100 * (ns / typical_ns - 1),
                  mp_show_ns(typical_ns).text);
    else
        mp_append(text, ", against the usual %s.", mp_show_ns(typical_ns).text);
}

static char *describe(const struct mp_barrier *barrier)
{
    size_t others = barrier->arrivals.count - barrier->stragglers;
    const char *noun = mp_barrier_is_of_ranks(barrier) ? "rank" : "thread";
    char *who = mp_stragglers_label(barrier), *where = mp_barrier_label(barrier);
    char *text = others > 1 ? mp_sprintf("The other %s %ss", mp_show_count(others).text, noun)
                            : mp_sprintf("The other %s", noun);
    mp_append(&text, " waited for %s, %s%s%s, %s %s.", who, barrier->estimated ? "about " : "",
              mp_show_ns(barrier->caused_wait_ns / (double)others).text,
              others > 1 ? " on average" : "", barrier->kind == MP_BARRIER_OMP_REGION ? "at" : "in",
              where);
    add_cause(&text, barrier);
    mp_append(&text, " Sharing the work evenly could save %s of the program's own %s.",
              mp_show_ns(barrier->gain_ns).text, mp_show_ns(barrier->run_ns).text);
    free(who);
    free(where);
    return text;
}

void mp_find_imbalance(struct mp_findings *findings)
{
    const struct mp_barrier *job = mp_job_barrier(findings->barriers);
    /* The job's finding includes its collectives, and comes before those of any one rank. */
    bool has_job = job && job->stands_out;
    size_t found = has_job;
    if (has_job)
        mp_add_finding(findings, "imbalance", "locks", describe(job));
    MP_EACH (barrier, findings->barriers->list)
        if (barrier->stands_out && !(has_job && mp_barrier_is_of_ranks(barrier)) &&
            found++ < MOST_FINDINGS)
            mp_add_finding(findings, "imbalance", "locks", describe(barrier));
}
