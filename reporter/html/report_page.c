#include "html/report_page.h"

#include "base/compiler.h"
#include "blame/views.h"
#include "html/flames.h"
#include "html/heap_part.h"
#include "html/page.h"
#include "model/namesakes.h"
#include "model/rates.h"
#include "render/json_bins.h"
#include "report/report.h"
#include "symbols/owners.h"

#include <math.h>

/* These keep the page small enough to attach to a bug report. */
enum {
    MOST_ROWS = 200,
    MOST_LOCKS = 50,
    MOST_SITES = 50,
    SLOW_PER_FUNCTION = 10,
    MOST_TIMELINES = 40
};

struct mp_report_page *mp_report_page_new(struct mp_profile_options *options)
{
    options->by[MP_BY_TIME] = true;
    if (!options->windowed)
        options->by[MP_BY_CALLER] = options->by[MP_BY_ORIGIN] = options->by[MP_BY_SIZE] =
            options->by[MP_BY_THREAD] = options->with_paths = true;
    struct mp_report_page *page = mp_allocate(1, sizeof *page);
    page->locks = mp_locks_new(options->symbolizer, (struct mp_locks_options){0});
    page->slow =
        mp_slow_new(options->symbolizer, (struct mp_slow_options){.most = SLOW_PER_FUNCTION});
    page->heap = mp_heap_new(options->symbolizer, (struct mp_heap_options){0});
    return page;
}

static int slowest_first(const void *a, const void *b)
{
    return MP_COMPARE((*(const struct mp_dump_slow *const *)b)->duration,
                      (*(const struct mp_dump_slow *const *)a)->duration);
}

/* What the fastest of the section's slow calls to fit on the page took, or 0 if all of them fit. */
static double least_shown_ns(const struct mp_section *section)
{
    MP_VECTOR(const struct mp_dump_slow *) calls = {0};
    for (const struct mp_dump_slow *call = section->slow; call; call = call->next)
        if (!mp_role_is_idle(call->function->role))
            *MP_PUSH(calls) = call;
    MP_SORT(calls, slowest_first);
    size_t shown = 0, *of_function = mp_allocate(section->function_count, sizeof *of_function);
    uint64_t ticks = 0;
    MP_EACH (call, calls)
        if (of_function[(*call)->function->index]++ < SLOW_PER_FUNCTION && ++shown == MOST_ROWS)
            ticks = (*call)->duration;
    free(of_function);
    free(calls.items);
    return mp_section_ns(section, (double)ticks);
}

void mp_report_page_add(struct mp_report_page *page, const struct mp_section *section)
{
    mp_locks_add(page->locks, section);
    /* Naming the stacks of all the others would take more memory than the rest of the page. */
    page->slow->options.least_ns = fmax(page->slow->options.least_ns, least_shown_ns(section));
    mp_slow_add(page->slow, section);
    mp_heap_add(page->heap, section);
}

void mp_report_page_finish(struct mp_report_page *page)
{
    mp_locks_finish(page->locks);
    mp_slow_finish(page->slow);
    mp_heap_finish(page->heap);
}

static json_object *add_row(json_object *rows, const char *key, const struct mp_stats *stats)
{
    json_object *row = mp_json_object(rows, NULL);
    mp_json_string(row, "key", key);
    mp_json_stats(row, stats);
    return row;
}

static void add_breakdown(json_object *rows, const struct mp_breakdown *breakdown)
{
    size_t shown = MP_MIN(breakdown->groups.count, MOST_ROWS);
    for (size_t i = 0; i < shown; i++)
        add_row(rows, breakdown->groups.items[i]->key, &breakdown->groups.items[i]->stats);
    if (shown == breakdown->groups.count)
        return;
    struct mp_stats rest = {0};
    for (size_t i = shown; i < breakdown->groups.count; i++)
        mp_stats_merge(&rest, &breakdown->groups.items[i]->stats);
    char *key = mp_sprintf("(%zu more)", breakdown->groups.count - shown);
    add_row(rows, key, &rest);
    free(key);
    mp_stats_free(&rest);
}

static void add_timeline(json_object *slots, const struct mp_breakdown *timeline)
{
    MP_EACH (group, timeline->groups) {
        json_object *slot = mp_json_object(slots, NULL);
        mp_json_count(slot, "slot", (*group)->number);
        mp_json_count(slot, "calls", mp_stats_calls(&(*group)->stats));
        mp_json_number(slot, "p50_ns", mp_stats_measure(&(*group)->stats, MP_P50));
        mp_json_number(slot, "p99_ns", mp_stats_measure(&(*group)->stats, MP_P99));
        mp_json_number(slot, "max_ns", mp_stats_measure(&(*group)->stats, MP_MAXIMUM));
        mp_json_bins(slot, "bins", &(*group)->stats, MP_COARSE_BINS);
    }
}

static void add_details(const void *profile, json_object *entry, size_t index)
{
    const struct mp_measured *function =
        ((const struct mp_profile *)profile)->functions.items[index];
    char *label = mp_function_label(function);
    mp_json_string(entry, "label", label);
    free(label);
    mp_json_bool(entry, "idle", mp_role_is_idle(function->role));
    mp_json_bins(entry, "bins", &function->stats, MP_FINE_BINS);
    if (index < MOST_TIMELINES)
        add_timeline(mp_json_array(entry, "timeline"), &function->by[MP_BY_TIME]);
    json_object *breakdowns = mp_json_object(entry, "breakdowns");
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
        if (by != MP_BY_TIME && function->by[by].groups.count)
            add_breakdown(mp_json_array(breakdowns, mp_by_name(by)), &function->by[by]);
}

/* Its widths are time, calls and idle time. */
static void add_flames(json_object *document, const struct mp_profile *profile)
{
    mp_flame_stacks stacks = {0};
    mp_strings labels = {0};
    bool is_estimated = false;
    MP_EACH (function, profile->functions) {
        const char *label = *MP_PUSH(labels) = mp_function_label(*function);
        bool is_idle = mp_role_is_idle((*function)->role);
        MP_EACH (each, (*function)->paths.paths) {
            const struct mp_call_path *path = *each;
            size_t origin = mp_origin_among(path->frames, path->count);
            is_estimated |= path->estimated;
            *MP_PUSH(stacks) = (struct mp_flame_stack){
                .frames = path->frames + origin,
                .count = path->count - origin,
                .tip = label,
                .is_cut = !path->is_whole,
                .widths = {is_idle ? 0 : path->self_ns, path->calls, is_idle ? path->self_ns : 0}};
        }
    }
    mp_json_flames(document, "flames", stacks);
    mp_json_bool(document, "flames_estimated", is_estimated);
    mp_strings_free(&labels);
}

static json_object *locks_part(const struct mp_locks *locks)
{
    struct mp_tracked_lock shortened[MOST_LOCKS], *list[MOST_LOCKS];
    struct mp_locks worst = *locks;
    worst.locks.items = list;
    worst.locks.count = MP_MIN(worst.locks.count, MOST_LOCKS);
    worst.waits.count = MP_MIN(worst.waits.count, MOST_LOCKS);
    for (size_t i = 0; i < worst.locks.count; i++) {
        struct mp_tracked_lock *lock = list[i] = &shortened[i];
        *lock = *locks->locks.items[i];
        lock->waiters.count = MP_MIN(lock->waiters.count, MOST_SITES);
        lock->holders.count = MP_MIN(lock->holders.count, MOST_SITES);
    }
    json_object *part = mp_locks_json(&worst);
    mp_json_count(part, "count", locks->locks.count);
    char *verdict = mp_which_fix_pays(locks, 0);
    mp_json_string(part, "verdict", verdict);
    free(verdict);
    return part;
}

static json_object *slow_part(const struct mp_slow *slow)
{
    struct mp_slow worst = *slow;
    worst.calls.count = MP_MIN(worst.calls.count, MOST_ROWS);
    json_object *part = mp_slow_json(&worst), *list = json_object_object_get(part, "calls");
    for (size_t i = 0; i < worst.calls.count; i++) {
        json_object *call = json_object_array_get_idx(list, i);
        char *reason = mp_slow_reason(&worst.calls.items[i]);
        mp_json_string(call, "reason", reason);
        free(reason);
    }
    return part;
}

/* Frees them. */
static void add_sentences(json_object *list, mp_strings sentences)
{
    MP_EACH (sentence, sentences)
        mp_json_string(list, NULL, *sentence);
    mp_strings_free(&sentences);
}

void mp_report_page_print(struct mp_report_page *page, const struct mp_profile *profile,
                          const struct mp_findings *findings, FILE *out)
{
    /* The report's own breakdowns have no bound on their size. */
    struct mp_profile summary = *profile;
    memset(summary.options.by, 0, sizeof summary.options.by);
    json_object *document = mp_report_json(
        &summary, &(struct mp_report_options){.extend = add_details, .context = profile});
    mp_json_number(document, "slot_ns", profile->slot_ns);
    mp_json_number(document, "stall_ns", mp_profile_rates(profile).stall_ns);
    mp_findings_json(document, findings);
    add_flames(document, profile);
    add_sentences(mp_json_array(document, "measuring"), mp_measuring_sentences(profile));
    add_sentences(mp_json_array(document, "caveats"), mp_caveats(profile));
    json_object *warnings = mp_json_array(document, "warnings");
    const char *warning;
    for (size_t i = 0; (warning = mp_symbolizer_warning(profile->options.symbolizer, i)); i++)
        mp_json_string(warnings, NULL, warning);
    if (json_object_object_add(document, "locks", locks_part(page->locks)) ||
        json_object_object_add(document, "slow", slow_part(page->slow)) ||
        json_object_object_add(document, "heap", mp_heap_for_page(page->heap)))
        mp_out_of_memory();
    mp_page_print(out, "report", document);
    mp_locks_free(page->locks);
    mp_slow_free(page->slow);
    mp_heap_free(page->heap);
    free(page);
}
