#include "diff/locks.h"

/* Each figure's share of a lock's false alarms. A lock has either waiting or slow acquisitions. */
static const double shares[MP_LOCK_MEASURES] = {
    [MP_LOCK_WAIT] = 0.5, [MP_LOCK_SLOW] = 0.5, [MP_LOCK_GAIN] = 0.25, [MP_LOCK_BUSY] = 0.25};

const char *mp_lock_measure_name(enum mp_lock_measure measure)
{
    static const char *const names[MP_LOCK_MEASURES] = {"lock-wait", "lock-gain", "lock-busy",
                                                        "lock-slow"};
    return names[measure];
}

struct mp_shown mp_show_lock_measure(enum mp_lock_measure measure, double value)
{
    return measure == MP_LOCK_BUSY && !isnan(value) ? mp_show_percent(value) : mp_show_ns(value);
}

static double least_notable(const struct mp_diff *diff, enum mp_lock_measure measure)
{
    return measure == MP_LOCK_BUSY ? MP_LEAST_NOTABLE_SHARE : mp_least_notable_ns(diff);
}

/*
 * A run that lacks a lock did not use it, if `absent_is_unused`. That says nothing of a figure that
 * the runs which have it cannot give.
 */
static mp_sample sample_of(const struct mp_runs *runs, const struct mp_lock_series *series,
                           const struct mp_lock_series *other, enum mp_lock_measure measure,
                           bool absent_is_unused)
{
    mp_sample sample = {0};
    if (series)
        MP_EACH (value, series->samples[measure])
            *MP_PUSH(sample) = *value;
    if (series ? sample.count : absent_is_unused && other && other->samples[measure].count)
        for (size_t i = series ? series->runs : 0; i < runs->count; i++)
            (void)MP_PUSH(sample);
    return sample;
}

static const char *mark_of(const struct mp_lock_series *series, enum mp_lock_measure measure,
                           double value)
{
    return series && measure == MP_LOCK_BUSY
               ? mp_busy_mark(value, series->busy_estimated, series->busy_at_most)
               : "";
}

static void add_row(struct mp_diff *diff, const struct mp_lock_series *before,
                    const struct mp_lock_series *after, bool absent_is_unused)
{
    struct mp_lock_row *row = MP_PUSH(diff->locks);
    *row = (struct mp_lock_row){.series = after ? after : before, .before = before, .after = after};
    for (enum mp_lock_measure measure = 0; measure < MP_LOCK_MEASURES; measure++) {
        mp_sample a = sample_of(diff->before, before, after, measure, absent_is_unused);
        mp_sample b = sample_of(diff->after, after, before, measure, absent_is_unused);
        struct mp_change change = mp_change_between(&a, &b, false);
        row->figures[measure].change = change;
        row->marks[measure] = (struct mp_marks){mark_of(before, measure, change.before),
                                                mark_of(after, measure, change.after)};
        row->is_tested |= fmax(change.before, change.after) >= least_notable(diff, measure);
        free(a.items);
        free(b.items);
    }
}

size_t mp_diff_add_locks(struct mp_diff *diff, bool measured_alike)
{
    const struct mp_lock_runs *before = &diff->before->locks, *after = &diff->after->locks;
    const char *doubt = before->doubt ? before->doubt : after->doubt;
    for (const struct mp_lock_series *each = before->series; each; each = each->hh.next)
        add_row(diff, each, mp_lock_series_find(after, each->key), measured_alike && !doubt);
    for (const struct mp_lock_series *each = after->series; each; each = each->hh.next)
        if (!mp_lock_series_find(before, each->key))
            add_row(diff, NULL, each, measured_alike && !doubt);
    size_t tested = 0;
    bool any_unmatched = false;
    MP_EACH (row, diff->locks) {
        tested += row->is_tested;
        any_unmatched |= row->is_tested && !(row->before && row->after);
    }
    if (doubt && any_unmatched)
        *MP_PUSH(diff->notes) = mp_sprintf(
            "A lock that one side lacks may have another name there, so it is not compared: %s",
            doubt);
    return tested;
}

static bool has_moved(const struct mp_diff *diff, const struct mp_lock_row *row,
                      enum mp_lock_measure measure, double threshold)
{
    const struct mp_change *change = &row->figures[measure].change;
    return fabs(change->relative) > threshold &&
           fabs(change->after - change->before) >= least_notable(diff, measure);
}

/* One figure must pass at its share of the level; the others then need only the usual one. */
static void judge(const struct mp_diff *diff, struct mp_lock_row *row, double threshold,
                  double level)
{
    bool changed = false;
    for (enum mp_lock_measure measure = 0; measure < MP_LOCK_MEASURES; measure++) {
        const struct mp_change *change = &row->figures[measure].change;
        bool moved = has_moved(diff, row, measure, threshold);
        changed |= moved && 2 * change->chance < level * shares[measure];
        /* A large figure with nothing to compare it with is worth a look too. */
        row->is_notable |=
            moved || (isnan(change->relative) &&
                      fmax(change->before, change->after) >= least_notable(diff, measure));
    }
    for (enum mp_lock_measure measure = 0; changed && measure < MP_LOCK_MEASURES; measure++)
        row->figures[measure].real = has_moved(diff, row, measure, threshold) &&
                                     2 * row->figures[measure].change.chance < MP_FALSE_ALARM_RATE;
}

void mp_diff_judge_locks(struct mp_diff *diff, double threshold, double level)
{
    MP_EACH (row, diff->locks)
        judge(diff, row, threshold, level);
}

bool mp_lock_has_changed(const struct mp_lock_row *row)
{
    for (enum mp_lock_measure measure = 0; measure < MP_LOCK_MEASURES; measure++)
        if (row->figures[measure].real)
            return true;
    return false;
}

static double moved(const struct mp_lock_row *row, enum mp_lock_measure measure)
{
    const struct mp_change *change = &row->figures[measure].change;
    return fabs(fmax(change->after, 0) - fmax(change->before, 0));
}

static int compare_rows(const void *left, const void *right)
{
    const struct mp_lock_row *a = left, *b = right;
    int order = MP_COMPARE(mp_lock_has_changed(b), mp_lock_has_changed(a));
    order = order ? order : MP_COMPARE(b->is_notable, a->is_notable);
    order = order ? order
                  : MP_COMPARE(fmax(moved(b, MP_LOCK_WAIT), moved(b, MP_LOCK_SLOW)),
                               fmax(moved(a, MP_LOCK_WAIT), moved(a, MP_LOCK_SLOW)));
    order = order ? order : MP_COMPARE(moved(b, MP_LOCK_BUSY), moved(a, MP_LOCK_BUSY));
    return order ? order : strcmp(a->series->key, b->series->key);
}

void mp_diff_sort_locks(struct mp_diff *diff)
{
    /* A rule may have found a change real. */
    MP_EACH (row, diff->locks)
        row->is_notable |= mp_lock_has_changed(row);
    MP_SORT(diff->locks, compare_rows);
}

const char *mp_lock_verdict(const struct mp_lock_row *row)
{
    bool worse = false, better = false;
    for (enum mp_lock_measure measure = 0; measure < MP_LOCK_MEASURES; measure++)
        if (row->figures[measure].real)
            *(row->figures[measure].change.relative > 0 ? &worse : &better) = true;
    if (worse || better)
        return !better ? "worse" : !worse ? "better" : "mixed";
    return mp_verdict_without_change(&row->figures[MP_LOCK_GAIN].change);
}
