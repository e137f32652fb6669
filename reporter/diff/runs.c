#include "diff/runs.h"

#include "base/compiler.h"
#include "cli/messages.h"
#include "diff/matching.h"
#include "model/coverage.h"
#include "model/inputs.h"
#include "model/namesakes.h"
#include "model/rates.h"
#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <math.h>

/* Of the calls to an allocator: how many may have no time, and its total still be given. */
#define MOST_UNPRICED_SHARE 0.1

/* A file, a run id or a rank, and a position that goes with it. */
struct mark {
    size_t position;
    UT_hash_handle hh;
    char key[];
};

struct sorter {
    struct mp_runs *runs;
    const struct mp_profile_options *options;
    mp_profiles profiles;   /* one a run */
    MP_VECTOR(size_t) jobs; /* those of the profiles that have ranks */
    struct mark *marks;
};

#define UNSET SIZE_MAX

__attribute__((format(printf, 2, 3))) static size_t *mark(struct sorter *sorter, const char *format,
                                                          ...)
{
    char *key = MP_FORMATTED(format);
    struct mark *found;
    HASH_FIND_STR(sorter->marks, key, found);
    if (!found) {
        found = mp_allocate(1, sizeof *found + strlen(key) + 1);
        found->position = UNSET;
        memcpy(found->key, key, strlen(key));
        HASH_ADD_STR(sorter->marks, key, found);
    }
    free(key);
    return &found->position;
}

static size_t new_run(struct sorter *sorter)
{
    *MP_PUSH(sorter->profiles) = mp_profile_new(sorter->options);
    return sorter->profiles.count - 1;
}

/* Ranks start runs of their own, so the job is the first that this rank has not been in. */
static size_t job_for(struct sorter *sorter, int64_t rank, size_t known)
{
    size_t *latest = mark(sorter, "rank %" PRId64, rank);
    if (known != UNSET) {
        *latest = *latest == UNSET ? known : MP_MAX(*latest, known);
        return known;
    }
    MP_EACH (job, sorter->jobs)
        if (*latest == UNSET || *job > *latest)
            return *latest = *job;
    return *latest = *MP_PUSH(sorter->jobs) = new_run(sorter);
}

static void add_section(void *context, const struct mp_section *section)
{
    struct sorter *sorter = context;
    size_t *of_file = mark(sorter, "file %s", section->source);
    size_t *of_id = section->run ? mark(sorter, "run %" PRIx64, section->run) : of_file;
    size_t run = *of_file != UNSET ? *of_file : *of_id;
    if (section->end == MP_END_LOST && run == UNSET) {
        sorter->runs->incomplete++;
        return;
    }
    if (section->rank >= 0)
        run = job_for(sorter, section->rank, run);
    *of_file = *of_id = run = run == UNSET ? new_run(sorter) : run;
    mp_profile_add(sorter->profiles.items[run], section);
    mp_heap_runs_add(&sorter->runs->heap, run, section);
    if (sorter->runs->locks.symbolizer) {
        mp_inversions_add(&sorter->runs->inversions, sorter->options->symbolizer, section);
        mp_lock_runs_add(&sorter->runs->locks, run, section);
        mp_barrier_runs_add(&sorter->runs->barriers, sorter->runs->locks.symbolizer, run, section);
    }
    if (!sorter->runs->patterns)
        sorter->runs->patterns = mp_strdup(section->settings.functions);
}

struct mp_series *mp_series_find(struct mp_series *table, const char *key)
{
    struct mp_series *series;
    HASH_FIND_STR(table, key, series);
    return series;
}

static struct mp_series *series_for(struct mp_series **table, const char *key, const char *name,
                                    const char *readable)
{
    struct mp_series *series = mp_series_find(*table, key);
    if (!series) {
        series = mp_allocate(1, sizeof *series);
        series->key = mp_strdup(key);
        series->name = mp_strdup(name);
        series->readable = mp_strdup(readable);
        series->listed_if_called = true;
        HASH_ADD_KEYPTR(hh, *table, series->key, strlen(key), series);
    }
    return series;
}

static struct mp_series *series_of(struct mp_runs *runs, const struct mp_measured *function)
{
    char *key = function->qualifier ? mp_sprintf("%s (%s)", function->name, function->qualifier)
                                    : mp_strdup(function->name);
    char *readable = mp_function_label(function);
    struct mp_series *series = series_for(&runs->functions, key, function->name, readable);
    free(readable);
    free(key);
    return series;
}

static void add_parts(struct mp_series *series, const struct mp_breakdown *breakdown)
{
    MP_EACH (group, breakdown->groups) {
        char *name = (*group)->stack ? mp_lasting_site_name((*group)->stack, true)
                                     : mp_strdup((*group)->key);
        struct mp_series *part = series_for(&series->parts, name, name, name);
        part->size_class = (*group)->number;
        mp_stats_merge(&part->run, &(*group)->stats);
        free(name);
    }
}

static void end_run(struct mp_series *series)
{
    bool unpicked = mp_stats_lacks_sample(&series->run);
    series->unpicked_runs += unpicked;
    for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++) {
        double value = mp_stats_measure(&series->run, measure);
        if (unpicked && measure != MP_CALLS && mp_measure_is_sum(measure))
            continue;
        if (mp_stats_calls(&series->run) && isfinite(value))
            *MP_PUSH(series->samples[measure]) = value;
    }
    for (enum mp_measure measure = MP_MINIMUM; measure <= MP_MAXIMUM; measure++) {
        double value = mp_stats_net(&series->run, measure).ns;
        if (isfinite(value))
            *MP_PUSH(series->net_samples[measure]) = value;
    }
    if (mp_stats_calls(&series->run))
        *MP_PUSH(series->direct_calls) = (double)mp_stats_direct_calls(&series->run);
    mp_stats_merge(&series->pooled, &series->run);
    mp_stats_free(&series->run);
}

static void note_allocator(struct mp_runs *runs, const struct mp_measured *function)
{
    if (strcmp(function->name, "malloc") != 0)
        return;
    MP_EACH (object, runs->allocators)
        if (!strcmp(*object, function->object))
            return;
    *MP_PUSH(runs->allocators) = mp_strdup(function->object);
}

static void add_allocator_totals(struct mp_runs *runs, const struct mp_profile *profile)
{
    double *allocations = MP_PUSH(runs->allocations), *frees = MP_PUSH(runs->frees);
    double ns = 0, error_ns = 0, unpriced_calls = 0;
    MP_EACH (function, profile->functions) {
        const struct mp_stats *stats = &(*function)->stats;
        if (!mp_role_is_allocator((*function)->role))
            continue;
        *((*function)->role == MP_ROLE_ALLOC ? allocations : frees) +=
            (double)mp_stats_direct_calls(stats);
        struct mp_net self = mp_stats_signed_net(stats, MP_SELF);
        ns += isnan(self.ns) ? 0 : self.ns;
        error_ns += fmax(self.error_ns, 0);
        if (isnan(self.ns) || mp_stats_lacks_sample(stats))
            unpriced_calls += (double)mp_stats_direct_calls(stats);
    }
    if (unpriced_calls > MOST_UNPRICED_SHARE * (*allocations + *frees))
        return;
    *MP_PUSH(runs->allocator_ns) = fmax(ns, 0);
    *MP_PUSH(runs->allocator_error_ns) = error_ns;
}

static void add_run(struct mp_runs *runs, const struct mp_profile *profile)
{
    MP_EACH (process, profile->processes)
        runs->incomplete += !mp_process_is_complete(process);
    runs->steered |= profile->steered;
    mp_rates_add(&runs->rates, mp_profile_rates(profile));
    add_allocator_totals(runs, profile);
    if (!runs->partly_measured.count)
        runs->partly_measured = mp_coverage_sentences(profile);
    MP_EACH (each, profile->functions) {
        const struct mp_measured *function = *each;
        struct mp_series *series = series_of(runs, function);
        if (!series->object)
            series->object = mp_strdup(function->object);
        series->role = function->role;
        series->listed_if_called =
            function->binding == MP_BINDING_PRELOAD || function->binding == MP_BINDING_REGION;
        mp_stats_merge(&series->run, &function->stats);
        add_parts(series, &function->by[MP_BY_CALLER]);
        add_parts(series, &function->by[MP_BY_SIZE]);
        note_allocator(runs, function);
    }
    for (struct mp_series *series = runs->functions; series; series = series->hh.next) {
        end_run(series);
        for (struct mp_series *part = series->parts; part; part = part->hh.next)
            end_run(part);
    }
}

/* A run without a call made none and spent no time; it has no percentiles. */
static void add_idle_runs(struct mp_series *table, size_t runs)
{
    for (struct mp_series *series = table; series; series = series->hh.next) {
        for (size_t i = series->samples[MP_CALLS].count; i < runs; i++) {
            (void)MP_PUSH(series->samples[MP_CALLS]);
            (void)MP_PUSH(series->samples[MP_TOTAL]);
            (void)MP_PUSH(series->samples[MP_SELF]);
            (void)MP_PUSH(series->direct_calls);
            if (series->pooled.total_probes.uncalibrated)
                continue;
            (void)MP_PUSH(series->samples[MP_NET_TOTAL]);
            (void)MP_PUSH(series->samples[MP_NET_SELF]);
        }
        add_idle_runs(series->parts, runs);
    }
}

static struct mp_runs *read_runs(char *path, const struct mp_profile_options *options,
                                 bool with_locks, mp_profiles *profiles)
{
    struct mp_runs *runs = mp_allocate(1, sizeof *runs);
    runs->heap.symbolizer = options->symbolizer;
    if (with_locks)
        runs->locks.symbolizer = mp_symbolizer_new(mp_symbolizer_sysroot(options->symbolizer));
    struct sorter sorter = {.runs = runs, .options = options};
    mp_visit_or_die(&path, 1, add_section, &sorter);
    if (!sorter.profiles.count)
        mp_die("%s holds no process that recorded anything", path);
    runs->path = mp_strdup(path);
    runs->count = sorter.profiles.count;
    MP_EACH (profile, sorter.profiles)
        mp_profile_finish(*profile);
    mp_heap_runs_finish(&runs->heap);
    *profiles = sorter.profiles;
    free(sorter.jobs.items);
    MP_FREE_TABLE(sorter.marks);
    return runs;
}

/* Frees the profiles. */
static void line_up(struct mp_runs *runs, mp_profiles profiles)
{
    mp_sample probes = {0};
    MP_EACH (profile, profiles) {
        add_run(runs, *profile);
        if (isfinite((*profile)->probe_ns))
            *MP_PUSH(probes) = (*profile)->probe_ns;
        mp_profile_free(*profile);
    }
    add_idle_runs(runs->functions, runs->count);
    runs->probe_ns = mp_sample_median(&probes);
    free(probes.items);
    free(profiles.items);
}

struct mp_runs *mp_runs_load_or_die(char *path, const struct mp_profile_options *options)
{
    mp_profiles profiles;
    struct mp_runs *runs = read_runs(path, options, false, &profiles);
    mp_match_names(&profiles, &(mp_profiles){0}, &runs->notes);
    line_up(runs, profiles);
    return runs;
}

void mp_sides_load_or_die(char *const paths[2], const struct mp_profile_options *options,
                          struct mp_runs *sides[2])
{
    mp_profiles before, after;
    sides[0] = read_runs(paths[0], options, true, &before);
    sides[1] = read_runs(paths[1], options, true, &after);
    mp_match_names(&before, &after, &sides[1]->notes);
    mp_symbolizer_relabel(options->symbolizer);
    line_up(sides[0], before);
    line_up(sides[1], after);
    mp_heap_runs_line_up(&sides[0]->heap, &sides[1]->heap);
    mp_lock_runs_line_up(&sides[0]->locks, &sides[1]->locks);
    mp_barrier_runs_line_up(&sides[0]->barriers);
    mp_barrier_runs_line_up(&sides[1]->barriers);
}

static void free_series(struct mp_series *table)
{
    for (struct mp_series *series = table; series; series = series->hh.next) {
        free_series(series->parts);
        for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++)
            free(series->samples[measure].items);
        for (enum mp_measure measure = 0; measure <= MP_MAXIMUM; measure++)
            free(series->net_samples[measure].items);
        free(series->direct_calls.items);
        mp_stats_free(&series->pooled);
        free(series->key);
        free(series->name);
        free(series->readable);
        free(series->object);
    }
    MP_FREE_TABLE(table);
}

void mp_runs_free(struct mp_runs *runs)
{
    if (!runs)
        return;
    free_series(runs->functions);
    mp_strings_free(&runs->allocators);
    mp_strings_free(&runs->notes);
    mp_strings_free(&runs->partly_measured);
    free(runs->allocations.items);
    free(runs->frees.items);
    free(runs->allocator_ns.items);
    free(runs->allocator_error_ns.items);
    mp_inversions_free(&runs->inversions);
    mp_barrier_runs_release(&runs->barriers);
    mp_heap_runs_release(&runs->heap);
    mp_lock_runs_release(&runs->locks);
    free(runs->patterns);
    free(runs->path);
    free(runs);
}
