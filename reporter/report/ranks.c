/* Imbalance between the ranks of a job. */
#include "report/parts.h"

#include "common/text.h"
#include "common/units.h"
#include "model/imbalance.h"
#include "model/namesakes.h"
#include "render/table.h"
#include "report/barriers.h"

#include <inttypes.h>

enum { NAMED_OUTLIERS = 3 };

static void add_outliers(struct mp_table *table, const struct mp_profile *profile,
                         const struct mp_imbalance *imbalance, const char *mark)
{
    char text[320] = "", *to = text;
    for (size_t i = 0; i < imbalance->outliers.count && i < NAMED_OUTLIERS; i++) {
        const struct mp_rank_share *share = &imbalance->outliers.items[i];
        to += sprintf(to, "%srank %" PRId64 " (%s%s%s)", i ? ", " : "", share->rank, mark,
                      mp_show_ns(share->total_ns).text,
                      mp_rank_is_straggler(profile, share->rank) ? ", comes last" : "");
    }
    if (imbalance->outliers.count > NAMED_OUTLIERS)
        sprintf(to, " and %zu more", imbalance->outliers.count - NAMED_OUTLIERS);
    mp_table_cell(table, "%s", text);
    mp_table_style(table, MP_YELLOW);
}

/* Without this, the rank with the least time in MPI reads as the fast one. */
static void print_stragglers(FILE *out, const struct mp_barrier *job)
{
    if (job && job->reason)
        mp_print_wrapped(out, 2, "Which rank the others wait for is not known: %s.", job->reason);
    if (!job || !job->stragglers)
        return;
    const struct mp_arrivals *last = job->arrivals.items;
    char *who = mp_stragglers_label(job);
    mp_print_wrapped(
        out, 2,
        "The others wait for %s. The least time in MPI's waits (%s%s, against the usual "
        "%s) means coming last, not being fast.",
        who, last->unseen_ns > 0 ? "at most " : "",
        mp_show_ns(last->wait_ns + last->unseen_ns).text,
        mp_show_ns(mp_typical_arrivals(job)->wait_ns).text);
    free(who);
}

void mp_ranks_text(FILE *out, const struct mp_profile *profile)
{
    struct mp_imbalances imbalances = mp_find_imbalances(profile);
    if (imbalances.count) {
        struct mp_table *table = mp_table_new();
        mp_table_column(table, "function", MP_LEFT | MP_SHRINKS);
        mp_table_column(table, "min", MP_OPTIONAL);
        mp_table_column(table, "median", MP_RIGHT);
        mp_table_column(table, "max", MP_RIGHT);
        mp_table_column(table, "max/mean", MP_RIGHT);
        mp_table_column(table, "outliers", MP_LEFT | MP_SHRINKS);
        MP_EACH (imbalance, imbalances) {
            mp_table_row(table, MP_PLAIN);
            char *label = mp_function_label(imbalance->function);
            mp_table_cell(table, "%s", label);
            free(label);
            const char *mark =
                imbalance->function->stats.estimated && !isnan(imbalance->min_ns) ? "~" : "";
            mp_table_cell(table, "%s%s", mark, mp_show_ns(imbalance->min_ns).text);
            mp_table_cell(table, "%s%s", mark, mp_show_ns(imbalance->median_ns).text);
            mp_table_cell(table, "%s%s", mark, mp_show_ns(imbalance->max_ns).text);
            mp_table_cell(table, "%s", mp_show_amount(imbalance->max_ns / imbalance->mean_ns).text);
            add_outliers(table, profile, imbalance, mark);
            if (imbalance->untimed_ranks)
                mp_table_line(table, MP_DIM, "  ranks left out: %s; " MP_WHY_RANKS_LACK_TOTALS,
                              mp_show_count(imbalance->untimed_ranks).text);
        }
        mp_print_heading(out, "Imbalance: total time per rank, over %s ranks",
                         mp_show_count(imbalances.ranks).text);
        mp_table_print(table, out);
        print_stragglers(out, mp_job_barrier(profile->barriers));
    }
    mp_imbalances_free(&imbalances);
}

void mp_ranks_json(json_object *document, const struct mp_profile *profile)
{
    struct mp_imbalances imbalances = mp_find_imbalances(profile);
    json_object *list = imbalances.count ? mp_json_array(document, "imbalance") : NULL;
    MP_EACH (imbalance, imbalances) {
        json_object *entry = mp_json_object(list, NULL);
        mp_json_string(entry, "function", imbalance->function->name);
        mp_json_string(entry, "object", imbalance->function->object);
        char *label = mp_function_label(imbalance->function);
        mp_json_string(entry, "label", label);
        free(label);
        mp_json_count(entry, "ranks", imbalances.ranks);
        if (imbalance->untimed_ranks) {
            mp_json_count(entry, "untimed_ranks", imbalance->untimed_ranks);
            mp_json_string(entry, "reason", MP_WHY_RANKS_LACK_TOTALS);
        }
        mp_json_bool(entry, "estimated", imbalance->function->stats.estimated);
        mp_json_number(entry, "min_ns", imbalance->min_ns);
        mp_json_number(entry, "median_ns", imbalance->median_ns);
        mp_json_number(entry, "mean_ns", imbalance->mean_ns);
        mp_json_number(entry, "max_ns", imbalance->max_ns);
        mp_json_number(entry, "max_rank",
                       imbalance->max_rank < 0 ? NAN : (double)imbalance->max_rank);
        json_object *outliers = mp_json_array(entry, "outliers");
        MP_EACH (share, imbalance->outliers) {
            json_object *outlier = mp_json_object(outliers, NULL);
            mp_json_count(outlier, "rank", share->rank);
            mp_json_count(outlier, "calls", share->calls);
            mp_json_number(outlier, "total_ns", share->total_ns);
            mp_json_bool(outlier, "last", mp_rank_is_straggler(profile, share->rank));
        }
    }
    mp_barriers_json(document, profile->barriers);
    mp_imbalances_free(&imbalances);
}
