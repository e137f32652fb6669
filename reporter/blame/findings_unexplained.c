/* Much waiting that the chosen functions cannot explain, and what to choose. */
#include "blame/finders.h"

#include "base/text.h"
#include "common/units.h"
#include "profile/slow.h"

#include <ctype.h>
#include <inttypes.h>

#define LEAST_RUN_NS 1e9
#define LEAST_ASLEEP_SHARE 0.5
#define MOST_BUSY_SHARE 0.5
#define LEAST_WAIT_SHARE 0.25

static void keep_longer(struct mp_hint *hint, double ns, char *text)
{
    free(hint->text);
    *hint = (struct mp_hint){ns, text};
}

static void gather_sleep(struct mp_hint *hint, const struct mp_section *section, double run_ns)
{
    const char *chosen = section->settings.functions;
    bool has_io = strcasestr(chosen, "@io"), has_sleep = false;
    /* After a function's name, it is a role. */
    for (const char *at = chosen; (at = strcasestr(at, "@sleep")); at++)
        has_sleep |= at == chosen || at[-1] == ',' || at[-1] == ' ';
    /* The first thread is the one that waits for other threads, and for children. */
    bool oversees =
        section->unexplained.had_children || (section->threads && section->threads->next);
    double ns = mp_section_ns(section, (double)section->unexplained.others +
                                           (oversees ? 0 : (double)section->unexplained.first));
    double busy_ns = mp_section_ns(section, (double)section->unexplained.cpu) +
                     (double)section->unexplained.preemptions * MP_TURN_NS;
    if ((has_io && has_sleep) || ns < LEAST_ASLEEP_SHARE * run_ns ||
        busy_ns > MOST_BUSY_SHARE * run_ns || ns <= hint->ns)
        return;
    keep_longer(hint, ns,
                mp_sprintf("Threads of process %" PRIu64 " spent at least %s neither on a CPU nor "
                           "in a measured call, in a run of %s. Add %s%s%s: "
                           "MONITORPROF_FUNCTIONS=%s%s%s.",
                           section->pid, mp_show_ns(ns).text, mp_show_ns(run_ns).text,
                           has_io ? "" : "@io", has_io || has_sleep ? "" : " and ",
                           has_sleep ? "" : "@sleep", *chosen ? chosen : "@alloc,@lock",
                           has_io ? "" : ",@io", has_sleep ? "" : ",@sleep"));
}

/* As a word of snake_case or CamelCase, so that "block" and "unlock" have no "lock". */
static bool has_word(const char *name, size_t length, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = name; at + size <= name + length; at++)
        if (!strncasecmp(at, word, size) && !islower((unsigned char)at[size]) &&
            (at == name || !isalpha((unsigned char)at[-1]) ||
             (isupper((unsigned char)at[0]) && islower((unsigned char)at[1]))))
            return true;
    return false;
}

static bool suggests_lock(const char *name)
{
    /* CPython's queues and joins wait there too, and its locks are told from them by their use. */
    if (mp_after(name, "PyThread_"))
        return false;
    /* Parameters and template arguments name locks that it merely uses. */
    size_t length = strcspn(name, "(<");
    static const char *const waits[] = {"cond", "condition", "condvar", "event", "signal"};
    static const char *const locks[] = {"lock", "rwlock", "rdlock", "wrlock", "mutex", "acquire"};
    for (size_t i = 0; i < MP_COUNT(waits); i++)
        if (has_word(name, length, waits[i]))
            return false;
    for (size_t i = 0; i < MP_COUNT(locks); i++)
        if (has_word(name, length, locks[i]))
            return true;
    return false;
}

static void consider_site(struct mp_findings *findings, const struct mp_section *section,
                          const struct mp_dump_site *site, double ns, double run_ns)
{
    const struct mp_stack *stack = mp_symbolize_site(findings->locks->symbolizer, section, site);
    /* An inlined function cannot be given a role. */
    const struct mp_named_frame *frame = &stack->frames[stack->caller];
    while (frame->inlined && frame + 1 < stack->frames + stack->count)
        frame++;
    if (!frame->has_name || frame->shim || !suggests_lock(frame->name))
        return;
    int length = (int)strcspn(frame->name, "(");
    keep_longer(&findings->own_lock, ns,
                mp_sprintf("Threads waited %s%s in %.*s in a run of %s, which counts as idle time. "
                           "If that takes a lock, give it and its release roles: "
                           "MONITORPROF_FUNCTIONS='@alloc,@lock,%.*s@lock,RELEASE@unlock'.",
                           section->lock_rates.most > 1 ? "about " : "", mp_show_ns(ns).text,
                           length, frame->name, mp_show_ns(run_ns).text, length, frame->name));
}

static void gather_own_lock(struct mp_findings *findings, const struct mp_section *section,
                            double run_ns)
{
    double *waited_ns = mp_allocate(section->site_count + 1, sizeof *waited_ns);
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
            if (row->function->role == MP_ROLE_WAIT && row->site &&
                !(row->lock && row->lock->serves_lock))
                waited_ns[row->site->index] +=
                    mp_section_ns(section, (double)row->time.sum) * mp_dump_weight(row->sampling);
    for (const struct mp_dump_site *site = section->sites; site; site = site->next) {
        double ns = waited_ns[site->index];
        if (ns >= LEAST_WAIT_SHARE * run_ns && ns > findings->own_lock.ns)
            consider_site(findings, section, site, ns, run_ns);
    }
    free(waited_ns);
}

void mp_gather_unexplained(struct mp_findings *findings, const struct mp_section *section)
{
    if (section->end == MP_END_LOST)
        return;
    double run_ns = mp_section_ns(section, (double)section->clock.recorded);
    if (run_ns < LEAST_RUN_NS)
        return;
    gather_own_lock(findings, section, run_ns);
    /* The sums go on through pauses, and over the processes that share a section. */
    if (!mp_section_is_partial(section) && !section->earlier)
        gather_sleep(&findings->asleep, section, run_ns);
}

void mp_find_unexplained(struct mp_findings *findings, const struct mp_profile *profile)
{
    const struct mp_locks *locks = findings->locks;
    /* A known program's set is the better advice, and a narrow choice was made on purpose. */
    if (locks->missing_sets || locks->locks_left_out)
        return;
    /* With that much waiting for locks, this one may well be among them already. */
    if (findings->own_lock.text && locks->wait_ns < findings->own_lock.ns / 2)
        mp_add_finding(findings, "unmeasured", "locks", mp_strdup(findings->own_lock.text));
    else if (findings->asleep.text && !findings->list.count &&
             findings->asleep.ns >= LEAST_ASLEEP_SHARE * profile->recorded_ns)
        mp_add_finding(findings, "unmeasured", "report", mp_strdup(findings->asleep.text));
}
