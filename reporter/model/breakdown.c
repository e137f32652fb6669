#include "model/builder.h"

#include "common/text.h"
#include "symbols/sites.h"

#include <float.h>
#include <math.h>

struct mp_by_row *mp_group_of(struct mp_breakdown *breakdown, const char *identity)
{
    struct mp_by_row *group;
    HASH_FIND_STR(breakdown->table, identity, group);
    if (!group) {
        group = mp_allocate(1, sizeof *group);
        group->identity = mp_strdup(identity);
        HASH_ADD_KEYPTR(hh, breakdown->table, group->identity, strlen(identity), group);
        *MP_PUSH(breakdown->groups) = group;
    }
    return group;
}

static struct mp_stats *stats_for(struct mp_profile *profile,
                                  const struct mp_dump_function *function, enum mp_by by,
                                  struct mp_label label)
{
    struct mp_breakdown *breakdown = &profile->builder->counterparts[function->index]->by[by];
    struct mp_by_row *group = mp_group_of(breakdown, label.identity ? label.identity : label.key);
    if (!group->key) {
        group->key = mp_utf8_repair(label.key);
        group->number = label.number;
    }
    group->stack = label.stack;
    return &group->stats;
}

static void free_label(struct mp_label label)
{
    if (!label.is_owned)
        return;
    free((char *)label.key);
    free((char *)label.identity);
}

static void add_whole_thread(struct mp_profile *profile, const struct mp_section *section,
                             const struct mp_dump_thread *thread, enum mp_by by)
{
    struct mp_label label = mp_by_kinds[by].label_thread(section, thread);
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        mp_stats_add_row(stats_for(profile, row->function, by, label), section, row);
    for (const struct mp_dump_skipped *skipped = thread->skipped; skipped; skipped = skipped->next)
        mp_stats_add_skipped(stats_for(profile, skipped->function, by, label), skipped);
    free_label(label);
}

static bool applies(const struct mp_by_kind *kind, const struct mp_dump_function *function)
{
    return !kind->applies_to || kind->applies_to(function->role);
}

static void add_each_row(struct mp_profile *profile, const struct mp_section *section,
                         const struct mp_dump_thread *thread, enum mp_by by)
{
    const struct mp_by_kind *kind = &mp_by_kinds[by];
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next) {
        if (!applies(kind, row->function))
            continue;
        struct mp_label label = kind->label_row(&profile->options, section, row);
        struct mp_stats *stats = stats_for(profile, row->function, by, label);
        mp_stats_add_row(stats, section, row);
        mp_stats_share_skipped(stats, row);
        free_label(label);
    }
}

/* With no sampled row to share them out to, these calls still have to add up. */
static void add_unsampled(struct mp_profile *profile, const struct mp_dump_thread *thread,
                          enum mp_by by)
{
    const struct mp_by_kind *kind = &mp_by_kinds[by];
    struct mp_label label = {.key = "(not sampled)",
                             .number = kind->has_own_order ? MP_NO_NUMBER : 0};
    for (const struct mp_dump_skipped *skipped = thread->skipped; skipped; skipped = skipped->next)
        if (!skipped->sampling->sampled && applies(kind, skipped->function))
            mp_stats_add_skipped(stats_for(profile, skipped->function, by, label), skipped);
}

void mp_break_down_thread(struct mp_profile *profile, const struct mp_section *section,
                          const struct mp_dump_thread *thread)
{
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++) {
        if (profile->options.by[by] && mp_by_kinds[by].label_row)
            add_each_row(profile, section, thread, by);
        if (profile->options.by[by] && (mp_by_kinds[by].label_row || by == MP_BY_ORIGIN))
            add_unsampled(profile, thread, by);
        if (profile->options.by[by] && mp_by_kinds[by].label_thread)
            add_whole_thread(profile, section, thread, by);
    }
}

void mp_break_down_interval(struct mp_profile *profile, const struct mp_section *section,
                            const struct mp_dump_interval *interval)
{
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++) {
        const struct mp_by_kind *kind = &mp_by_kinds[by];
        if (!profile->options.by[by] || !kind->label_thread || !kind->works_in_window)
            continue;
        struct mp_label label = kind->label_thread(section, NULL);
        mp_stats_add_interval(stats_for(profile, interval->function, by, label), section, interval);
        free_label(label);
    }
}

void mp_by_row_add(struct mp_by_row *to, const struct mp_by_row *from)
{
    mp_stats_merge(&to->stats, &from->stats);
    to->samples += from->samples;
    to->is_split |= from->is_split;
    if (to->is_split) {
        to->stats.time.bins.count = 0;
        to->stats.time.min = to->stats.time.max = NAN;
    }
}

static void add_group(struct mp_breakdown *breakdown, const struct mp_by_row *from,
                      struct mp_label label)
{
    struct mp_by_row *group = mp_group_of(breakdown, label.identity);
    if (!group->key && label.key)
        group->key = mp_utf8_repair(label.key);
    group->number = label.number;
    group->stack = from->stack;
    mp_by_row_add(group, from);
}

void mp_breakdown_merge(struct mp_breakdown *to, const struct mp_breakdown *from)
{
    MP_EACH (group, from->groups)
        add_group(to, *group,
                  (struct mp_label){.key = (*group)->key,
                                    .identity = (*group)->identity,
                                    .number = (*group)->number});
}

void mp_breakdown_relabel(struct mp_breakdown *callers)
{
    struct mp_breakdown labelled = {0};
    MP_EACH (group, callers->groups) {
        const char *key = (*group)->stack ? (*group)->stack->key : (*group)->key;
        add_group(&labelled, *group, (struct mp_label){.key = key, .identity = key});
    }
    mp_breakdown_free(callers);
    *callers = labelled;
}

void mp_breakdown_round(struct mp_breakdown *breakdown)
{
    double so_far = 0;
    MP_EACH (group, breakdown->groups) {
        double *shared = &(*group)->stats.shared_calls, given = round(so_far);
        if (*shared <= 0)
            continue;
        so_far += *shared;
        /* Never quite 0, which would pass the row off as exact. */
        *shared = fmax(round(so_far) - given, DBL_MIN);
    }
}

static int compare_groups(const void *a, const void *b, void *measure)
{
    const struct mp_by_row *left = *(struct mp_by_row *const *)a;
    const struct mp_by_row *right = *(struct mp_by_row *const *)b;
    int order =
        measure ? mp_stats_compare(&left->stats, &right->stats, *(enum mp_measure *)measure) : 0;
    order = order ? order : MP_COMPARE(left->number, right->number);
    return order ? order : strcmp(left->key, right->key);
}

void mp_breakdown_sort(struct mp_breakdown *breakdown, const enum mp_measure *measure)
{
    if (breakdown->groups.count)
        qsort_r(breakdown->groups.items, breakdown->groups.count, sizeof(struct mp_by_row *),
                compare_groups, (void *)measure);
}

void mp_breakdown_free(struct mp_breakdown *breakdown)
{
    HASH_CLEAR(hh, breakdown->table);
    MP_EACH (group, breakdown->groups) {
        mp_stats_free(&(*group)->stats);
        free((*group)->key);
        free((*group)->identity);
        free(*group);
    }
    free(breakdown->groups.items);
    *breakdown = (struct mp_breakdown){0};
}
