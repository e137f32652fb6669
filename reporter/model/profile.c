#include "model/profile.h"

#include "elf/demangle.h"
#include "model/builder.h"
#include "model/imbalance.h"
#include "model/namesakes.h"

#include <math.h>

struct mp_profile *mp_profile_new(const struct mp_profile_options *options)
{
    struct mp_profile *profile = mp_allocate(1, sizeof *profile);
    profile->builder = mp_allocate(1, sizeof *profile->builder);
    if (options)
        profile->options = *options;
    return profile;
}

static struct mp_measured *function_for(struct mp_profile *profile,
                                        const struct mp_dump_function *from)
{
    struct mp_measured *function;
    HASH_FIND_STR(profile->builder->functions, from->identity, function);
    if (function)
        return function;
    char *identity = mp_strdup(from->identity);
    char *readable = mp_demangle(from->name);
    function = mp_allocate(1, sizeof *function);
    *function = (struct mp_measured){.name = mp_strdup(from->name),
                                     .readable = readable ? readable : mp_strdup(from->name),
                                     .object = mp_strdup(from->object),
                                     .folder = mp_strdup(from->folder),
                                     .source = mp_strdup(from->source),
                                     .binding = from->binding,
                                     .role = from->role,
                                     .identity = identity};
    HASH_ADD_KEYPTR(hh, profile->builder->functions, identity, strlen(identity), function);
    *MP_PUSH(profile->functions) = function;
    return function;
}

static void add_process(struct mp_profile *profile, const struct mp_section *section)
{
    struct mp_process *process = MP_PUSH(profile->processes);
    *process = (struct mp_process){
        .image = section->image,
        .run = section->run,
        .pid = section->pid,
        .parent = section->parent,
        .earlier = section->earlier,
        .started_ns = section->clock.started_ns,
        .sample = section->settings.sample,
        .rates = mp_section_rates(section),
        .trace_dropped = section->trace.dropped,
        .rank = section->rank,
        .host = mp_strdup(section->host),
        .clock = mp_strdup(section->clock.source),
        .end = section->end,
        .recording = section->settings.recording,
        .elapsed_ns = mp_section_ns(section, (double)section->clock.elapsed),
        .recorded_ns = mp_section_ns(section, (double)section->clock.recorded),
        .vacant_ns = mp_section_ns(section, (double)section->clock.vacant),
        .reset_ns = mp_section_ns(section, (double)section->clock.reset),
        .measuring_ns = section->clock.cost ? mp_section_measuring_ns(section) : NAN,
    };
    for (const struct mp_dump_remark *note = section->notes; note; note = note->next)
        process->attached |= !strcmp(note->subject, "attached");
    MP_EACH (word, section->command)
        *MP_PUSH(process->command) = mp_strdup(*word);
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        process->threads += (thread->tid != 0) + thread->earlier;
    profile->process_count += 1 + process->earlier;
    profile->elapsed_ns = fmax(profile->elapsed_ns, section->offset_ns + process->elapsed_ns);
    mp_recorded_add(&profile->builder->spans, section);
    mp_slowed_add(&profile->builder->slowed, section);
    profile->partial |= mp_section_is_partial(section);
}

/* The probe's cost is averaged over calls, so that it is that of the processes that matter. */
static void add_calibration(struct mp_profile_builder *builder, const struct mp_section *section)
{
    if (!section->clock.probe)
        return;
    double calls = 1;
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next)
        calls += (double)(function->calls - function->skipped);
    builder->probe_sum += calls * mp_section_ns(section, (double)section->clock.probe);
    builder->cost_sum += calls * mp_section_ns(section, (double)section->clock.cost);
    builder->calibrated_calls += calls;
}

static void add_thread(struct mp_profile *profile, const struct mp_section *section,
                       const struct mp_dump_thread *thread)
{
    struct mp_measured **counterparts = profile->builder->counterparts;
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next) {
        struct mp_measured *function = counterparts[row->function->index];
        mp_stats_add_row(&function->stats, section, row);
        mp_add_to_rank(function, section, row);
    }
    for (const struct mp_dump_skipped *skipped = thread->skipped; skipped;
         skipped = skipped->next) {
        struct mp_measured *function = counterparts[skipped->function->index];
        mp_stats_add_skipped(&function->stats, skipped);
        mp_add_to_rank(
            function, section,
            &(struct mp_dump_row){.sampling = skipped->sampling, .skipped = skipped->count});
        /* These found no room in the state. */
        if (!thread->tid && !thread->earlier)
            function->stats.untimed += skipped->count;
    }
    for (const struct mp_dump_open *open = thread->open; open; open = open->next)
        counterparts[open->function->index]->stats.in_flight += open->clocked;
    mp_break_down_thread(profile, section, thread);
}

void mp_profile_add(void *context, const struct mp_section *section)
{
    struct mp_profile *profile = context;
    struct mp_profile_builder *builder = profile->builder;
    add_process(profile, section);
    add_calibration(builder, section);
    mp_add_remarks(builder, section);

    builder->counterparts = mp_allocate(section->function_count, sizeof(struct mp_measured *));
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next) {
        builder->counterparts[function->index] = function_for(profile, function);
        mp_add_coverage(builder->counterparts[function->index], section, function);
    }
    if (profile->options.windowed || profile->options.by[MP_BY_TIME])
        mp_add_intervals(profile, section);
    if (!profile->options.windowed) {
        for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
            add_thread(profile, section, thread);
        mp_break_down_by_origin(profile, section);
        if (profile->options.with_paths)
            mp_add_paths(profile, section);
    }
    free(builder->counterparts);
}

static int compare_processes(const void *a, const void *b)
{
    const struct mp_process *left = a, *right = b;
    /* A lost process has no known start, and goes last. */
    int order = MP_COMPARE(left->started_ns - 1, right->started_ns - 1);
    order = order ? order : MP_COMPARE(left->pid, right->pid);
    return order ? order : MP_COMPARE(left->image, right->image);
}

static int compare_functions(const void *a, const void *b, void *measure)
{
    const struct mp_measured *left = *(struct mp_measured *const *)a;
    const struct mp_measured *right = *(struct mp_measured *const *)b;
    int order = MP_COMPARE(mp_role_is_idle(left->role), mp_role_is_idle(right->role));
    if (!order && measure)
        order = mp_stats_compare(&left->stats, &right->stats, *(enum mp_measure *)measure);
    order = order ? order : strcmp(left->readable, right->readable);
    return order ? order : strcmp(left->identity, right->identity);
}

void mp_profile_sort(struct mp_profile *profile, const enum mp_measure *measure)
{
    if (profile->functions.count)
        qsort_r(profile->functions.items, profile->functions.count, sizeof(struct mp_measured *),
                compare_functions, (void *)measure);
    MP_EACH (function, profile->functions)
        for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
            mp_breakdown_sort(&(*function)->by[by], mp_by_kinds[by].has_own_order ? NULL : measure);
}

/* A function that only ran inside idle calls, such as libc's own futex wait, is idle too. */
static void spread_idleness(struct mp_profile *profile)
{
    double idle_ns = 0;
    MP_EACH (function, profile->functions)
        if (mp_role_is_idle((*function)->role) && (*function)->stats.time.count)
            idle_ns +=
                mp_stats_total_ns(&(*function)->stats) * mp_stats_outside_idle(&(*function)->stats);
    MP_EACH (function, profile->functions) {
        const struct mp_stats *stats = &(*function)->stats;
        /* With more time than they have, it shares a site with calls from elsewhere. */
        if ((*function)->role == MP_ROLE_PLAIN && stats->calls_inside_idle &&
            stats->calls_inside_idle == stats->time.count && mp_stats_total_ns(stats) <= idle_ns)
            (*function)->role = MP_ROLE_SLEEP;
    }
}

static void mark_ended_before_reset(struct mp_profile *profile)
{
    const struct mp_process *last = NULL;
    MP_EACH (process, profile->processes)
        if (process->reset_ns > 0 && (!last || (double)process->started_ns + process->reset_ns >
                                                   (double)last->started_ns + last->reset_ns))
            last = process;
    MP_EACH (process, profile->processes)
        process->ended_before_reset = last && process->run == last->run &&
                                      process->end != MP_END_RUNNING &&
                                      process->end != MP_END_LOST &&
                                      (double)process->started_ns + process->elapsed_ns <
                                          (double)last->started_ns + last->reset_ns;
}

void mp_profile_finish(struct mp_profile *profile)
{
    struct mp_profile_builder *builder = profile->builder;
    if (!builder)
        return;
    profile->probe_ns =
        builder->probe_sum > 0 ? builder->probe_sum / builder->calibrated_calls : NAN;
    profile->cost_ns = builder->cost_sum > 0 ? builder->cost_sum / builder->calibrated_calls : NAN;
    profile->recorded_ns = profile->partial ? mp_recorded_ns(&builder->spans) : profile->elapsed_ns;
    profile->measuring_ns = isnan(profile->cost_ns)
                                ? NAN
                                : fmin(mp_measuring_ns(&builder->slowed), profile->recorded_ns);
    free(builder->spans.items);
    free(builder->slowed.items);
    spread_idleness(profile);
    HASH_CLEAR(hh, builder->functions);
    mark_ended_before_reset(profile);
    mp_finish_coverage(profile);
    mp_finish_remarks(profile);
    mp_label_timelines(profile);
    mp_tell_namesakes_apart(profile);
    MP_EACH (function, profile->functions)
        for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
            mp_breakdown_round(&(*function)->by[by]);
    if (profile->options.with_paths)
        mp_finish_paths(profile);
    MP_SORT(profile->processes, compare_processes);
    mp_profile_sort(profile, &(enum mp_measure){MP_TOTAL});
    free(builder);
    profile->builder = NULL;
}

static void free_function(struct mp_measured *function)
{
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
        mp_breakdown_free(&function->by[by]);
    mp_paths_free(&function->paths);
    mp_stats_free(&function->stats);
    free(function->ranks.items);
    free(function->name);
    free(function->readable);
    free(function->object);
    free(function->folder);
    free(function->source);
    free(function->qualifier);
    free(function->identity);
    free(function);
}

void mp_profile_filter(struct mp_profile *profile,
                       bool (*keep)(const void *context, const struct mp_measured *function),
                       const void *context)
{
    size_t kept = 0;
    MP_EACH (function, profile->functions) {
        if (keep(context, *function)) {
            profile->functions.items[kept++] = *function;
            continue;
        }
        if ((*function)->stats.time.count) {
            profile->filtered_ns += mp_stats_self_ns(&(*function)->stats);
            profile->filtered_net_ns += mp_stats_signed_net(&(*function)->stats, MP_SELF).ns;
            profile->filtered_idle |= mp_role_is_idle((*function)->role);
        }
        free_function(*function);
    }
    profile->functions.count = kept;
}

void mp_profile_free(struct mp_profile *profile)
{
    mp_profile_finish(profile);
    MP_EACH (function, profile->functions)
        free_function(*function);
    MP_EACH (process, profile->processes) {
        free(process->host);
        free(process->clock);
        mp_strings_free(&process->command);
    }
    mp_breakdown_free(&profile->allocators);
    free(profile->functions.items);
    free(profile->processes.items);
    mp_remarks_free(&profile->notes);
    mp_remarks_free(&profile->unresolved);
    mp_remarks_free(&profile->uncounted);
    free(profile);
}
