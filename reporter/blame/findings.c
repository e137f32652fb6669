#include "blame/findings.h"

#include "base/compiler.h"
#include "blame/lock_names.h"
#include "common/units.h"
#include "model/namesakes.h"
#include "symbols/shims.h"

#include <inttypes.h>
#include <math.h>

/* What it takes to stand out. docs/callers.md lists these. */
#define LEAST_NS 2e6
#define LEAST_WAIT_SHARE 0.05
#define LEAST_ALLOCATION_NS 10e6
#define LEAST_ALLOCATION_SHARE 0.1
#define LEAST_TIME_SLICE_NS 200e3
#define LEAST_TAIL_NS 20e3
#define TAIL_TO_MEDIAN 100
#define OUTLIER_TO_P99 100
enum { LEAST_CALLS = 1000, LEAST_CALLS_FOR_TAIL = 10000, MOST_LOCKS = 2, MOST_FILES_NAMED = 3 };

static char *shell_word(const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%=";
    if (*word && !word[strspn(word, harmless)])
        return mp_strdup(word);
    char *quoted = mp_allocate(strlen(word) + 1, sizeof "'\\''"), *end = stpcpy(quoted, "'");
    for (; *word; word++)
        end = stpcpy(end, *word == '\'' ? "'\\''" : (char[]){*word, 0});
    *end = '\'';
    return quoted;
}

static char *shell_words(char *const *paths, size_t count)
{
    if (count > MOST_FILES_NAMED)
        return mp_strdup(" FILE...");
    char *words = mp_strdup("");
    for (size_t i = 0; i < count; i++) {
        char *word = shell_word(paths[i]);
        char *longer = mp_sprintf("%s %s%s", words, word[0] == '-' && word[1] ? "./" : "", word);
        free(word);
        free(words);
        words = longer;
    }
    return words;
}

struct mp_findings *mp_findings_new(struct mp_symbolizer *symbolizer, char *const *paths,
                                    size_t count)
{
    struct mp_findings *findings = mp_allocate(1, sizeof *findings);
    *findings = (struct mp_findings){
        .stuck = mp_stuck_new(symbolizer),
        .locks = mp_locks_new(symbolizer, (struct mp_locks_options){.least_wait_ns = LEAST_NS}),
        .slow = mp_slow_new(symbolizer,
                            (struct mp_slow_options){
                                .least_ns = LEAST_NS, .most = 1, .brief = true, .own_fault = true}),
        .files = shell_words(paths, count)};
    if (mp_symbolizer_sysroot(symbolizer)) {
        char *sysroot = shell_word(mp_symbolizer_sysroot(symbolizer));
        mp_append(&findings->files, " --sysroot %s", sysroot);
        free(sysroot);
    }
    return findings;
}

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

static void add_slow_work(struct mp_findings *findings, const struct mp_section *section)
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

static void add_slow_allocations(struct mp_findings *findings, const struct mp_section *section)
{
    for (const struct mp_dump_slow *call = section->slow; call; call = call->next) {
        double ns = mp_section_ns(section, (double)call->duration);
        if (!mp_role_is_allocator(call->function->role) || ns < LEAST_TIME_SLICE_NS)
            continue;
        if (mp_slow_lacked_a_cpu(call))
            findings->allocators_queued_ns += ns;
        else if (!strcmp(call->cause, "blocked") || !strcmp(call->cause, "running") ||
                 !strcmp(call->cause, "faults"))
            findings->allocators_slow_ns += ns;
    }
}

void mp_findings_add(void *context, const struct mp_section *section)
{
    struct mp_findings *findings = context;
    mp_stuck_add(findings->stuck, section);
    mp_locks_add(findings->locks, section);
    add_slow_work(findings, section);
    add_slow_allocations(findings, section);
}

/* Takes over the text. */
static void add(struct mp_findings *findings, const char *kind, const char *command, char *text)
{
    *MP_PUSH(findings->list) =
        (struct mp_finding){kind, text, mp_sprintf("monitorprof %s%s", command, findings->files)};
}

static void find_deadlock(struct mp_findings *findings)
{
    if (!findings->stuck->deadlocks.count)
        return;
    const mp_cycle *cycle = &findings->stuck->deadlocks.items[0];
    const struct mp_flight *first = &cycle->items[0];
    add(findings, "deadlock", "top --once",
        cycle->count == 1
            ? mp_sprintf("Thread %" PRIu64
                         " is deadlocked: %s waits for %s, which it holds itself.",
                         first->tid, first->site->key, first->lock)
            : mp_sprintf("%zu threads of process %" PRIu64 " are deadlocked, over %s and %s%s.",
                         cycle->count, first->pid, first->lock, cycle->items[1].lock,
                         cycle->count > 2 ? " among others" : ""));
}

static bool is_long_wait(double wait_ns, double net_run_ns)
{
    return wait_ns >= LEAST_NS && wait_ns >= LEAST_WAIT_SHARE * net_run_ns;
}

static char *describe_contention(const struct mp_tracked_lock *lock, const char *span)
{
    const struct mp_lock_use *use = &lock->all;
    char *waiting =
        mp_sprintf("Threads waited %s for %s in a %s of %s", mp_show_ns(mp_lock_wait_ns(use)).text,
                   lock->name, span, mp_show_ns(lock->recorded_ns).text);
    const struct mp_lock_site *holder = lock->holders.count ? lock->holders.items[0] : NULL;
    char *blame = holder && holder->caused_wait_ns > 0 && holder->stack->frames[0].address
                      ? mp_sprintf(" Holds from %s caused %s of that.", holder->stack->key,
                                   mp_show_ns(holder->caused_wait_ns).text)
                      : mp_strdup("");
    char *text;
    if (lock->gil)
        text = mp_sprintf("%s: only one of them can run Python code at a time.", waiting);
    else if (use->still_waiting)
        text = mp_sprintf("%s, and %" PRIu64 " had not got it by the end.%s", waiting,
                          use->still_waiting, blame);
    else
        text = mp_sprintf("%s; %s of %s%s acquisitions found it taken.%s", waiting,
                          mp_show_count(use->contended).text,
                          use->acquisitions_estimated ? "about " : "",
                          mp_show_count(mp_round_count(use->acquisitions)).text, blame);
    free(waiting);
    free(blame);
    return text;
}

/* Over all processes and less the measuring, for what was on for `measured_ns` of the run. */
static double total_net_ns(const struct mp_profile *profile, double measured_ns)
{
    double total_ns = 0;
    MP_EACH (process, profile->processes)
        total_ns += process->recorded_ns - process->vacant_ns - fmax(process->measuring_ns, 0);
    return measured_ns < profile->recorded_ns ? total_ns * measured_ns / profile->recorded_ns
                                              : total_ns;
}

static void find_contention(struct mp_findings *findings, const struct mp_profile *profile)
{
    const char *span = mp_span_word(profile->partial || findings->locks->partly_measured);
    double net_share = mp_profile_net_share(profile);
    size_t found = 0;
    size_t others = 0;
    double others_ns = 0, unmeasured_ns = profile->recorded_ns;
    MP_EACH (lock, findings->locks->locks) {
        double wait_ns = mp_lock_wait_ns(&(*lock)->all);
        if (is_long_wait(wait_ns, (*lock)->recorded_ns * net_share) && found++ < MOST_LOCKS) {
            add(findings, "contention", "locks", describe_contention(*lock, span));
        } else if (wait_ns > 0) {
            others++;
            others_ns += wait_ns;
            unmeasured_ns = fmin(unmeasured_ns, (*lock)->seen_in.unmeasured_ns);
        }
    }
    double measured_ns = profile->recorded_ns - unmeasured_ns;
    if (others > 1 && is_long_wait(others_ns, total_net_ns(profile, measured_ns)))
        add(findings, "contention", "locks --by site",
            mp_sprintf("Threads waited at least %s, spread over %zu%s locks, in a %s of %s.",
                       mp_show_ns(others_ns).text, others, found ? " more" : "", span,
                       mp_show_ns(measured_ns).text));
    MP_EACH (item, findings->locks->waits) {
        const struct mp_wait *wait = *item;
        if (is_long_wait(wait->time.sum, wait->recorded_ns * net_share) && found++ < MOST_LOCKS)
            add(findings, "contention", "locks",
                mp_sprintf("Threads slept %s%s on %s, a lock built on futex calls, in a %s of %s.",
                           wait->estimated ? "about " : "", mp_show_ns(wait->time.sum).text,
                           wait->on ? wait->on : wait->stack->key, span,
                           mp_show_ns(wait->recorded_ns).text));
    }
}

/* For a run that measuring has made noticeably longer. */
static char *net_run_words(const struct mp_profile *profile, double measured_ns)
{
    double share = mp_profile_net_share(profile);
    return share > 0.99 ? mp_strdup("")
                        : mp_sprintf(" (%s net)", mp_show_ns(measured_ns * share).text);
}

/* In calls long enough to have sat out another thread's turn, and that are no other's part. */
static double time_slices_ns(const struct mp_stats *stats)
{
    double ns = 0;
    MP_EACH (bin, stats->time.bins)
        ns += bin->value >= LEAST_TIME_SLICE_NS ? bin->value * bin->weight : 0;
    return ns * (double)mp_stats_direct_calls(stats) / (double)mp_stats_calls(stats);
}

/* With the probes, any loop of quick calls would qualify. */
static void find_allocation(struct mp_findings *findings, const struct mp_profile *profile)
{
    double net_ns = 0, doubt_ns = 0, longest_ns = 0, measured_ns = 0;
    double gross_ns = 0, sliced_ns = 0;
    uint64_t calls = 0;
    bool estimated = false;
    MP_EACH (item, profile->functions) {
        const struct mp_stats *stats = &(*item)->stats;
        struct mp_net self = mp_stats_signed_net(stats, MP_SELF);
        if (!mp_role_is_allocator((*item)->role) || isnan(self.ns))
            continue;
        calls += mp_stats_direct_calls(stats);
        net_ns += self.ns;
        gross_ns += mp_stats_self_ns(stats);
        sliced_ns += time_slices_ns(stats);
        doubt_ns += stats->self_probes.unknown_ns + sqrt(stats->self_probes.variance);
        longest_ns += mp_stats_direct_calls(stats) ? stats->time.max : 0;
        estimated |= stats->estimated;
        measured_ns = fmax(measured_ns, (*item)->measured_ns);
    }
    double table_ns = net_ns;
    /* On a crowded machine a thread loses its CPU in the probes too, and they keep their share. */
    if (findings->allocators_queued_ns > findings->allocators_slow_ns && sliced_ns < gross_ns) {
        net_ns = (net_ns - sliced_ns) * gross_ns / (gross_ns - sliced_ns);
        longest_ns = 0;
    }
    /* One stalled call is an outlier, not a habit. */
    double steady_ns = net_ns - doubt_ns - longest_ns;
    if (steady_ns < LEAST_ALLOCATION_NS ||
        steady_ns < LEAST_ALLOCATION_SHARE * total_net_ns(profile, measured_ns))
        return;
    char *net_run = net_run_words(profile, measured_ns);
    char *left_out =
        table_ns - net_ns > 0.01 * table_ns
            ? mp_sprintf(" or its share of the waiting for a CPU (%s of their net time)",
                         mp_show_ns(table_ns - net_ns).text)
            : mp_strdup("");
    add(findings, "allocation", "report --by caller",
        mp_sprintf("%s calls to allocate and free took %s%s, not counting the probe%s, in a %s "
                   "of %s%s.",
                   mp_show_count(calls).text, estimated || *left_out ? "about " : "",
                   mp_show_ns(net_ns).text, left_out,
                   mp_span_word(profile->partial || measured_ns < profile->recorded_ns),
                   mp_show_ns(measured_ns).text, net_run));
    free(left_out);
    free(net_run);
}

/* A lock's tail is its contention, which has a finding of its own. */
static bool should_be_even(const struct mp_measured *function)
{
    return !mp_role_is_idle(function->role) && !mp_role_takes_lock(function->role) &&
           function->role != MP_ROLE_UNLOCK && function->role != MP_ROLE_WAKE;
}

static void find_tail(struct mp_findings *findings, const struct mp_profile *profile)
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
        add(findings, "tail", has_size ? "report --by size" : "report --by caller",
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

static void find_outlier(struct mp_findings *findings, const struct mp_profile *profile)
{
    MP_VECTOR(const struct mp_measured *) even = {0};
    MP_EACH (function, profile->functions)
        if (should_be_even(*function) && (*function)->stats.time.count >= LEAST_CALLS)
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
        if (isnan(usual) || call->duration_ns < OUTLIER_TO_P99 * usual)
            continue;
        char *reason = mp_slow_reason(call);
        add(findings, "outlier", "slow",
            mp_sprintf("One call of %s, from %s, took %s where 99%% take %s or less: %s.",
                       call->readable, call->stack->frames[call->stack->caller].label,
                       mp_show_ns(call->duration_ns).text, mp_show_ns(usual).text, reason));
        free(reason);
        break;
    }
    free(even.items);
}

static const struct mp_by_row *dominant_caller(const struct mp_measured *function)
{
    uint64_t calls = mp_stats_calls(&function->stats);
    MP_EACH (group, function->by[MP_BY_CALLER].groups)
        if (calls >= LEAST_CALLS && mp_stats_calls(&(*group)->stats) >= MP_WRAPPER_SHARE * calls)
            return *group;
    return NULL;
}

static void find_wrapper(struct mp_findings *findings, const struct mp_profile *profile)
{
    MP_EACH (function, profile->functions) {
        const struct mp_by_row *group = dominant_caller(*function);
        if (!group || !group->stack || !mp_ends_in_wrapper(group->stack))
            continue;
        char *advice = mp_depth_advice("It", findings->locks->depth);
        double share = (double)mp_stats_calls(&group->stats) / mp_stats_calls(&(*function)->stats);
        char *label = mp_function_label(*function);
        add(findings, "wrapper", "report --by caller",
            mp_sprintf("%s of the calls of %s come from %s. %s", mp_show_percent(share).text, label,
                       group->key, advice));
        free(label);
        free(advice);
        return;
    }
}

void mp_findings_finish(struct mp_findings *findings, const struct mp_profile *profile)
{
    mp_stuck_finish(findings->stuck);
    mp_locks_finish(findings->locks);
    mp_slow_finish(findings->slow);
    find_deadlock(findings);
    /* The rest describe whole runs, and would contradict a report of part of one. */
    if (profile->options.windowed)
        return;
    if (!findings->stuck->deadlocks.count)
        find_contention(findings, profile);
    find_allocation(findings, profile);
    find_outlier(findings, profile);
    find_tail(findings, profile);
    find_wrapper(findings, profile);
}

void mp_findings_free(struct mp_findings *findings)
{
    MP_EACH (finding, findings->list) {
        free(finding->text);
        free(finding->command);
    }
    free(findings->list.items);
    mp_stuck_free(findings->stuck);
    mp_locks_free(findings->locks);
    mp_slow_free(findings->slow);
    mp_strings_free(&findings->idlers);
    free(findings->files);
    free(findings);
}
