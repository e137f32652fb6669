#include "model/builder.h"

#include "base/text.h"
#include "common/text.h"
#include "common/units.h"
#include "symbols/sites.h"

#include <float.h>
#include <inttypes.h>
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

/* The identity is the key unless given. */
struct label {
    const char *key, *identity;
    uint64_t number;
};

static struct mp_stats *stats_for(struct mp_profile *profile,
                                  const struct mp_dump_function *function, enum mp_by by,
                                  struct label label)
{
    struct mp_breakdown *breakdown = &profile->builder->counterparts[function->index]->by[by];
    struct mp_by_row *group = mp_group_of(breakdown, label.identity ? label.identity : label.key);
    if (!group->key) {
        group->key = mp_utf8_repair(label.key);
        group->number = label.number;
    }
    return &group->stats;
}

static char *thread_key(const struct mp_dump_thread *thread)
{
    if (!thread->earlier)
        return mp_sprintf("%" PRIu64 " %s", thread->tid, thread->name);
    if (!thread->tid)
        return mp_sprintf("(%" PRIu64 " finished thread%s)", thread->earlier,
                          thread->earlier == 1 ? "" : "s");
    return mp_sprintf("%" PRIu64 " %s (and %" PRIu64 " finished)", thread->tid, thread->name,
                      thread->earlier);
}

/* For the breakdowns in which a whole thread falls in one row. Free the label's strings. */
static struct label owner_label(const struct mp_section *section,
                                const struct mp_dump_thread *thread, enum mp_by by)
{
    const char *program = section->command.count ? mp_base_name(section->command.items[0]) : "";
    if (by == MP_BY_THREAD && thread) {
        char *key = thread_key(thread);
        /* The kernel gives an id out again. */
        return (struct label){key, mp_sprintf("%" PRIx64 " %s", section->image, key), thread->tid};
    }
    if (by == MP_BY_PROCESS)
        return (struct label){mp_sprintf("%" PRIu64 " %s", section->pid, program),
                              mp_sprintf("%" PRIx64, section->image), section->pid};
    if (by == MP_BY_HOST)
        return (struct label){.key = mp_strdup(*section->host ? section->host : "(unknown)")};
    return (struct label){.key = section->rank < 0 ? mp_strdup("(no rank)")
                                                   : mp_sprintf("%" PRId64, section->rank),
                          .number = (uint64_t)section->rank};
}

static void free_label(struct label label)
{
    free((char *)label.key);
    free((char *)label.identity);
}

static void add_by_owner(struct mp_profile *profile, const struct mp_section *section,
                         const struct mp_dump_thread *thread, enum mp_by by)
{
    struct label label = owner_label(section, thread, by);
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        mp_stats_add_row(stats_for(profile, row->function, by, label), section, row);
    for (const struct mp_dump_skipped *skipped = thread->skipped; skipped; skipped = skipped->next)
        mp_stats_add_skipped(stats_for(profile, skipped->function, by, label), skipped);
    free_label(label);
}

static void add_by_call(struct mp_profile *profile, const struct mp_section *section,
                        const struct mp_dump_thread *thread, enum mp_by by)
{
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next) {
        struct label label = {by == MP_BY_SIZE ? "(size not kept)" : "(other callers)", NULL,
                              by == MP_BY_SIZE ? UINT64_MAX : 0};
        struct mp_shown size;
        if (by == MP_BY_CALLER && row->site) {
            const struct mp_stack *stack =
                mp_symbolize_site(profile->options.symbolizer, section, row->site);
            struct mp_measured *function = profile->builder->counterparts[row->function->index];
            mp_group_of(&function->by[by], stack->identity)->stack = stack;
            label = (struct label){stack->key, stack->identity, 0};
        } else if (by == MP_BY_SIZE && row->size_class) {
            size = mp_show_size_class(row->size_class);
            label = (struct label){size.text, NULL, row->size_class};
        } else if (by == MP_BY_SIZE && !mp_role_has_size(row->function->role)) {
            continue;
        }
        struct mp_stats *stats = stats_for(profile, row->function, by, label);
        mp_stats_add_row(stats, section, row);
        mp_stats_share_skipped(stats, row);
    }
    /* With no sampled row to share them out to, these calls still have to add up. */
    struct label label = {"(not sampled)", NULL, by == MP_BY_SIZE ? UINT64_MAX : 0};
    for (const struct mp_dump_skipped *skipped = thread->skipped; skipped; skipped = skipped->next)
        if (!skipped->sampling->sampled &&
            (by == MP_BY_CALLER || mp_role_has_size(skipped->function->role)))
            mp_stats_add_skipped(stats_for(profile, skipped->function, by, label), skipped);
}

void mp_break_down_thread(struct mp_profile *profile, const struct mp_section *section,
                          const struct mp_dump_thread *thread)
{
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++) {
        if (!profile->options.by[by] || by == MP_BY_TIME)
            continue;
        if (by == MP_BY_CALLER || by == MP_BY_SIZE)
            add_by_call(profile, section, thread, by);
        else
            add_by_owner(profile, section, thread, by);
    }
}

void mp_break_down_interval(struct mp_profile *profile, const struct mp_section *section,
                            const struct mp_dump_interval *interval)
{
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++) {
        if (!profile->options.by[by] || by == MP_BY_TIME || !mp_by_works_in_window(by))
            continue;
        struct label label = owner_label(section, NULL, by);
        mp_stats_add_interval(stats_for(profile, interval->function, by, label), section, interval);
        free_label(label);
    }
}

static void add_group(struct mp_breakdown *breakdown, const struct mp_by_row *from,
                      struct label label)
{
    struct mp_by_row *group = mp_group_of(breakdown, label.identity);
    if (!group->key && label.key)
        group->key = mp_utf8_repair(label.key);
    group->number = label.number;
    group->stack = from->stack;
    mp_stats_merge(&group->stats, &from->stats);
}

void mp_breakdown_merge(struct mp_breakdown *to, const struct mp_breakdown *from)
{
    MP_EACH (group, from->groups)
        add_group(to, *group, (struct label){(*group)->key, (*group)->identity, (*group)->number});
}

void mp_breakdown_relabel(struct mp_breakdown *callers)
{
    struct mp_breakdown labelled = {0};
    MP_EACH (group, callers->groups) {
        const char *key = (*group)->stack ? (*group)->stack->key : (*group)->key;
        add_group(&labelled, *group, (struct label){key, key, 0});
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
