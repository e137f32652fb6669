#include "report/parts.h"

#include "base/compiler.h"
#include "common/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "model/namesakes.h"
#include "model/rates.h"

#include <inttypes.h>
#include <math.h>

enum { LISTED = 5, LONGEST_COMMAND = 76 };

static char *command_of(const struct mp_process *process)
{
    char *text = mp_strdup("");
    MP_EACH (word, process->command)
        if (strlen(text) <= LONGEST_COMMAND * 4UL)
            mp_append(&text, "%s%s", *text ? " " : "", *word);
    if (mp_text_width(text) > LONGEST_COMMAND) {
        text[mp_text_fit(text, LONGEST_COMMAND - 3)] = '\0';
        mp_append(&text, "...");
    }
    return text;
}

static void print_incomplete(FILE *out, const struct mp_profile *profile)
{
    static const char *const fates[] = {
        [MP_END_RUNNING] = "is still running; these are its calls so far",
        [MP_END_KILLED] = "was killed or crashed; its calls up to then are here",
        [MP_END_LOST] = "has left no data",
    };
    size_t count = 0;
    MP_EACH (process, profile->processes) {
        if (mp_process_is_complete(process) || count++ >= LISTED)
            continue;
        fputs(mp_style(out, MP_YELLOW), out);
        mp_print_wrapped(out, 2, "Incomplete: process %" PRIu64 " %s.", process->pid,
                         fates[process->end]);
        fputs(mp_style(out, MP_PLAIN), out);
    }
    if (count > LISTED)
        fprintf(out, "Incomplete: %s more processes.\n", mp_show_count(count - LISTED).text);
}

void mp_processes_text(FILE *out, const struct mp_profile *profile)
{
    const struct mp_process *first = profile->processes.items;
    if (!first)
        return;
    size_t threads = 0, count = profile->process_count;
    MP_EACH (process, profile->processes)
        threads += process->threads;
    char *command = command_of(first);
    if (*command) {
        fputs(mp_style(out, MP_BOLD), out);
        mp_print_safe(out, "%s", command);
        fprintf(out, "%s\n", mp_style(out, MP_PLAIN));
    }
    free(command);
    if (profile->elapsed_ns > 0) {
        if (count == 1)
            fprintf(out, "pid %" PRIu64, first->pid);
        else
            fprintf(out, "%s processes", mp_show_count(count).text);
        fprintf(out, ", %s thread%s, ", mp_show_count(threads).text, threads == 1 ? "" : "s");
        if (profile->partial)
            fprintf(out, "%s recorded of ", mp_show_ns(profile->recorded_ns).text);
        fprintf(out, "%s%s\n", mp_show_ns(profile->elapsed_ns).text,
                first->attached ? " since the attach" : "");
    }
    print_incomplete(out, profile);
    if (profile->elapsed_ns > 0 || !mp_process_is_complete(first))
        fputc('\n', out);
}

static char *show_total(const struct mp_profile *profile, unsigned flags)
{
    const char *about = "";
    MP_EACH (function, profile->functions)
        if ((*function)->stats.estimated)
            about = "~";
    if (flags & MP_NET_TIME && mp_net_is_unsure(mp_profile_net_total(profile)))
        about = "?";
    struct mp_bounds bounds = mp_profile_total_bounds(profile, flags);
    if (!isnan(mp_profile_total_ns(profile, flags)))
        return mp_sprintf("%s%s", about, mp_show_ns(bounds.least_ns).text);
    return mp_sprintf("%s%s to %s%s", about, mp_show_ns(bounds.least_ns).text, about,
                      mp_show_ns(bounds.most_ns).text);
}

static void print_total(FILE *out, const struct mp_profile *profile)
{
    double busy_ns = mp_profile_total_bounds(profile, MP_BUSY_TIME).most_ns;
    double idle_ns = mp_profile_total_bounds(profile, MP_IDLE_TIME).most_ns;
    if (!(busy_ns + idle_ns > 0))
        return;
    char *text = show_total(profile, MP_BUSY_TIME), *idle = show_total(profile, MP_IDLE_TIME);
    if (mp_profile_total_bounds(profile, MP_NET_TIME).most_ns < MP_NEARLY_ALL * busy_ns) {
        char *net = show_total(profile, MP_NET_TIME);
        mp_append(&text, " (%s net)", net);
        free(net);
    }
    if (idle_ns > 0)
        mp_append(&text, ", and %s idle", idle);
    bool known = !isnan(mp_profile_total_ns(profile, MP_BUSY_TIME) +
                        mp_profile_total_ns(profile, MP_IDLE_TIME));
    mp_print_wrapped(
        out, 2, "Time in these calls, over all threads, nested ones counted once: %s.%s", text,
        known ? "" : " The dump does not say how much of them lies inside each other.");
    free(text);
    free(idle);
}

/* Frees them. */
static void print_sentences(FILE *out, mp_strings sentences)
{
    MP_EACH (sentence, sentences)
        mp_print_wrapped(out, 2, "%s", *sentence);
    mp_strings_free(&sentences);
}

static void print_objects(FILE *out, const struct mp_profile *profile)
{
    const char *object = mp_only_object(profile);
    if (object && *object)
        mp_print_wrapped(out, 2, "Measured in %s.", object);
}

static bool is_uncalled(const struct mp_stats *stats)
{
    return !mp_stats_calls(stats) && stats->coverage != MP_PART_MEASURED;
}

static bool is_uncalled_while_measured(const struct mp_stats *stats)
{
    return !mp_stats_calls(stats) && stats->coverage == MP_PART_MEASURED;
}

/* Calls that could not be timed have a sentence of their own. */
static bool was_passed_over(const struct mp_stats *stats)
{
    return mp_stats_calls(stats) && !stats->time.count && !stats->untimed;
}

/* NULL if there are none. */
static char *list_functions(const struct mp_profile *profile,
                            bool (*is_listed)(const struct mp_stats *stats))
{
    char *list = NULL;
    size_t count = 0;
    MP_EACH (function, profile->functions) {
        if (!is_listed(&(*function)->stats) || count++ >= LISTED)
            continue;
        char *label = mp_function_label(*function);
        mp_append(&list, "%s%s", list ? ", " : "", label);
        free(label);
    }
    if (count > LISTED)
        mp_append(&list, " and %s more", mp_show_count(count - LISTED).text);
    return list;
}

/* In a function that has a sample, so that no other sentence covers it. */
static bool has_row_without_sample(const struct mp_profile *profile)
{
    MP_EACH (function, profile->functions)
        for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
            MP_EACH (row, (*function)->by[by].groups)
                if (mp_stats_lacks_sample(&(*row)->stats) &&
                    !mp_stats_lacks_sample(&(*function)->stats))
                    return true;
    return false;
}

static void print_untimed(FILE *out, const struct mp_profile *profile)
{
    char *passed_over = list_functions(profile, was_passed_over);
    char *uncalled = list_functions(profile, is_uncalled);
    char *unseen = list_functions(profile, is_uncalled_while_measured);
    if (passed_over)
        mp_print_wrapped(out, 2, "No times for %s: no call was picked for timing.", passed_over);
    char *stalled = list_functions(profile, mp_stats_has_only_stalls);
    if (stalled)
        mp_print_wrapped(out, 2, "Only the stalls of %s were timed: totals lack the other calls.",
                         stalled);
    free(stalled);
    if (has_row_without_sample(profile))
        mp_print_wrapped(out, 2,
                         "Sampling picked no call of a row that has no histogram. Its total, if "
                         "any, is that of its stalls alone.");
    if (profile->partial && !(profile->recorded_ns > 0))
        mp_print_wrapped(out, 2, "Nothing was recorded: what was called is not known.");
    else if (uncalled)
        mp_print_wrapped(out, 2, "%s: %s.",
                         profile->options.windowed ? "No timed calls in this stretch"
                         : profile->partial        ? "Not called while recording"
                                                   : "Never called",
                         uncalled);
    if (unseen)
        mp_print_wrapped(
            out, 2, "%s while measured: %s.",
            profile->options.windowed ? "No timed calls in this stretch" : "Not called", unseen);
    free(unseen);
    free(passed_over);
    free(uncalled);
}

static void print_settings(FILE *out, const struct mp_profile *profile)
{
    uint64_t dropped = 0, earlier = 0;
    double reset_ns = 0;
    bool paused = false, attached = false;
    MP_EACH (process, profile->processes) {
        dropped += process->trace_dropped;
        if (process->reset_ns > reset_ns) {
            reset_ns = process->reset_ns;
            attached = process->attached;
        }
        earlier += process->ended_before_reset ? 1 + process->earlier : 0;
        paused |= !process->recording;
    }
    if (reset_ns > 0)
        mp_print_wrapped(out, 2, "Counts start at a reset, %s after %s.", mp_show_ns(reset_ns).text,
                         attached ? "the attach" : "the process did");
    if (earlier)
        mp_print_wrapped(out, 2,
                         "They still include the processes that had ended by then (%s); --from and "
                         "--pid leave those out.",
                         mp_show_count(earlier).text);
    if (paused)
        mp_print_wrapped(out, 2,
                         "Recording was paused at this point; 'monitorprof ctl FILE start' starts "
                         "it in a running program.");
    if (dropped)
        mp_print_wrapped(out, 2,
                         "The trace lacks %s calls, which it had to drop. They are counted here.",
                         mp_show_count(dropped).text);
}

static void print_precision(FILE *out, const struct mp_profile *profile)
{
    if (profile->widest_interval_ns > 0)
        mp_print_wrapped(out, 2, "Covers %s to %s of the run, in whole intervals of up to %s.",
                         mp_show_ns(profile->covered_from_ns).text,
                         mp_show_ns(profile->covered_to_ns).text,
                         mp_show_ns(profile->widest_interval_ns).text);
    else if (profile->options.windowed)
        mp_print_wrapped(out, 2,
                         "No interval with calls has its middle in that stretch. The run took %s; "
                         "--by time shows its intervals.",
                         mp_show_ns(profile->elapsed_ns).text);
    if (profile->widest_interval_ns > 0 || profile->slot_ns > 0)
        mp_print_wrapped(
            out, 2, "Percentiles over time are within 7%%, or 8 ticks for the shortest calls.");
}

static void print_origins(FILE *out, const struct mp_profile *profile)
{
    uint64_t samples = 0;
    bool any_estimated = false, any_split = false, any_unknown = false;
    MP_EACH (function, profile->functions)
        MP_EACH (row, (*function)->by[MP_BY_ORIGIN].groups) {
            samples += (*row)->samples;
            any_estimated |= (*row)->samples && (*row)->stats.estimated;
            any_split |= (*row)->is_split;
            any_unknown |= !strcmp((*row)->key, MP_UNKNOWN_ORIGIN);
        }
    if (any_estimated)
        mp_print_wrapped(out, 2, "Origins with ~ are estimated from sampled stacks (%s).%s",
                         mp_show_count(samples).text,
                         any_split ? " Lines that share a call site have no percentiles." : "");
    if (any_unknown)
        mp_print_wrapped(out, 2,
                         MP_UNKNOWN_ORIGIN " has calls from libraries and wrappers with too few "
                                           "sampled stacks; --by caller names their sites.");
    if (any_estimated || any_unknown)
        mp_print_wrapped(out, 2, "For exact origins, record with MONITORPROF_DEPTH=16.");
}

void mp_remarks_text(FILE *out, const struct mp_profile *profile, bool any_unsure)
{
    fputc('\n', out);
    print_total(out, profile);
    print_objects(out, profile);
    print_sentences(out, mp_measuring_sentences(profile));
    if (mp_why_some_lack_net(profile))
        mp_print_wrapped(out, 2, "Some rows have no net times: %s.", mp_why_some_lack_net(profile));
    if (any_unsure)
        mp_print_wrapped(out, 2, MP_UNSURE_LEGEND "%s",
                         mp_profile_rates(profile).most > 1
                             ? " Under sampling, the true one may be much larger."
                             : "");
    print_settings(out, profile);
    print_precision(out, profile);
    print_origins(out, profile);
    print_untimed(out, profile);
    mp_untimed_text(out, profile);
    fputs(mp_style(out, MP_YELLOW), out);
    MP_EACH (counter, profile->uncounted)
        mp_print_wrapped(out, 2, "Not counted: %s: %s", counter->subject, counter->text);
    print_sentences(out, mp_caveats(profile));
    char *advice = mp_overhead_advice(profile);
    if (advice)
        mp_print_wrapped(out, 2, "%s", advice);
    free(advice);
    fputs(mp_style(out, MP_PLAIN), out);
}
