#include "model/paths.h"

#include "model/builder.h"
#include "model/origins.h"
#include "symbols/sites.h"

static void add_path(struct mp_call_paths *paths, const struct mp_named_frame *const *frames,
                     const struct mp_call_path *more)
{
    size_t size = more->count * sizeof(void *);
    struct mp_call_path *path;
    HASH_FIND(hh, paths->tables[more->is_whole], frames, size, path);
    if (!path) {
        path = mp_allocate(1, sizeof *path + size);
        path->count = more->count;
        path->is_whole = more->is_whole;
        memcpy(path->frames, frames, size);
        HASH_ADD_KEYPTR(hh, paths->tables[more->is_whole], path->frames, size, path);
        *MP_PUSH(paths->paths) = path;
    }
    path->calls += more->calls;
    path->total_ns += more->total_ns;
    path->self_ns += more->self_ns;
    path->estimated |= more->estimated;
}

struct job {
    struct mp_profile *profile;
    const struct mp_section *section;
    mp_named_frames frames;
};

static void add_bundle(void *context, const struct mp_bundle *bundle)
{
    struct job *job = context;
    const struct mp_stats *stats = &bundle->stats;
    struct mp_call_paths *paths =
        &job->profile->builder->counterparts[bundle->function->index]->paths;
    /* fmax() turns NAN into 0. */
    double total_ns = fmax(mp_stats_best_ns(stats, MP_TOTAL), 0);
    double self_ns = fmax(mp_stats_best_ns(stats, MP_SELF), 0);
    MP_EACH (share, bundle->shares) {
        mp_symbolize_frames(job->profile->options.symbolizer, job->section,
                            share->stack ? share->stack : &(struct mp_dump_stack){0}, &job->frames);
        add_path(paths, job->frames.items,
                 &(struct mp_call_path){.calls = ((double)stats->calls + stats->shared_calls) *
                                                 share->calls,
                                        .total_ns = total_ns * share->time,
                                        .self_ns = self_ns * share->time,
                                        .estimated = stats->estimated || !bundle->is_counted,
                                        .is_whole = share->is_whole,
                                        .count = share->stack ? job->frames.count : 0});
    }
}

void mp_add_paths(struct mp_profile *profile, const struct mp_section *section)
{
    struct job job = {.profile = profile, .section = section};
    mp_visit_bundles(profile->options.symbolizer, section, MP_TO_START, add_bundle, &job);
    free(job.frames.items);
}

static void add_unplaced(struct mp_measured *function)
{
    struct mp_call_path rest = {.calls = (double)mp_stats_calls(&function->stats)};
    MP_EACH (path, function->paths.paths)
        rest.calls -= (*path)->calls;
    if (rest.calls >= 0.5)
        add_path(&function->paths, rest.frames, &rest);
}

void mp_finish_paths(struct mp_profile *profile)
{
    MP_EACH (function, profile->functions)
        add_unplaced(*function);
}

void mp_paths_merge(struct mp_call_paths *to, const struct mp_call_paths *from)
{
    MP_EACH (path, from->paths)
        add_path(to, (*path)->frames, *path);
}

void mp_paths_free(struct mp_call_paths *paths)
{
    MP_FREE_TABLE(paths->tables[0]);
    MP_FREE_TABLE(paths->tables[1]);
    free(paths->paths.items);
}
