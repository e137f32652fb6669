/* Opens a set's events: a perf event for each part of each, in each place that has it. */
#include "set_builder.h"

#include "attach.h"
#include "pmu.h"

#include <string.h>

/* The column that shows a unit which the kernel reads from `cpu`, or -1. */
static int column_for_unit(const struct mp_counters *set, const char *pmu, int cpu)
{
    for (int column = 0; column < set->columns; column++)
        if (set->cpus[column] == cpu || set->cpus[column] == MP_ALL_CPUS)
            return column;
    bool per_core = strstr(pmu, "_core");
    for (int column = 0; column < set->columns && !per_core; column++)
        if (mp_cpu_package(set->cpus[column]) == mp_cpu_package(cpu))
            return column;
    return -1;
}

static int open_units(struct mp_builder *builder, const struct mp_set_event *entry, int part,
                      const struct mp_cpu_mask *cpus)
{
    int result = 0;
    for (int cpu = 0; cpu < MP_MOST_CPUS && !result; cpu++) {
        if (!mp_cpu_mask_has(cpus, cpu))
            continue;
        struct mp_place place = {.tid = -1, .cpu = cpu};
        place.column = column_for_unit(builder->set, entry->event.parts[part].pmu, cpu);
        if (place.column >= 0)
            result = mp_open_counter(builder, entry, part, &place, -1);
    }
    return result;
}

static int open_part(struct mp_builder *builder, const struct mp_set_event *entry, int part)
{
    struct mp_counters *set = builder->set;
    struct mp_cpu_mask cpus;
    bool confined = mp_pmu_cpus(&entry->event.parts[part], &cpus);
    if (entry->event.source == MP_SOURCE_PACKAGE)
        return confined ? open_units(builder, entry, part, &cpus) : -ENODEV;
    int ended = 0;
    for (int i = 0; i < builder->place_count; i++) {
        struct mp_place *place = &builder->places[i];
        if (confined && place->cpu >= 0 && !mp_cpu_mask_has(&cpus, place->cpu))
            continue;
        int result = mp_open_counter(builder, entry, part, place, i);
        if (result && result != -ESRCH)
            return result;
        if (!result)
            set->counters[set->counter_count - 1].shares_time = part && place->cpu < 0;
        ended += result == -ESRCH;
    }
    return ended == builder->place_count ? -ESRCH : 0;
}

static int open_event(struct mp_builder *builder, struct mp_set_event *entry)
{
    int result = 0;
    entry->first = builder->set->counter_count;
    for (int part = 0; part < entry->event.part_count && !result; part++)
        result = open_part(builder, entry, part);
    if (result)
        mp_close_counters_from(builder, entry->first);
    entry->count = builder->set->counter_count - entry->first;
    return result ? result : entry->count ? 0 : -ENODEV;
}

static void note_traits(const struct mp_counters *set, struct mp_set_event *entry)
{
    const struct mp_event *event = &entry->event;
    bool on_core = event->source == MP_SOURCE_CORE, per_cpu = set->cpus[0] != MP_ALL_CPUS;
    bool on_cpus = set->scope == MP_SCOPE_PROCESS_ON_CPUS;
    entry->flags = entry->user_only && !event->is_clock ? MP_COUNT_USER_ONLY : 0;
    if (event->source == MP_SOURCE_PACKAGE)
        entry->flags |= MP_COUNT_WHOLE_PACKAGE;
    if (on_core && event->part_count < mp_pmu_core_kinds())
        entry->flags |= MP_COUNT_ONE_CORE_KIND;
    entry->always_runs = (on_cpus && !on_core && event->source != MP_SOURCE_PACKAGE) ||
                         (entry->flags & MP_COUNT_ONE_CORE_KIND && !per_cpu);
    entry->loosely_timed = on_core && (on_cpus || (event->part_count > 1 && !per_cpu));
}

static int open_listed_events(struct mp_builder *builder, struct mp_error *err)
{
    struct mp_counters *set = builder->set;
    for (struct mp_set_event *entry = set->events; entry < set->events + set->size; entry++) {
        if (entry->status.code)
            continue;
        int result = open_event(builder, entry);
        if (mp_event_may_narrow(&entry->event, result)) {
            entry->user_only = true;
            result = open_event(builder, entry);
        }
        note_traits(set, entry);
        if (result == -ESRCH)
            return mp_fail(err, -ESRCH, "there is no process %d", set->pid);
        if (!result)
            continue;
        bool whole_cpu = set->scope == MP_SCOPE_CPUS || entry->event.source == MP_SOURCE_PACKAGE;
        mp_event_explain(entry->name, &entry->event, whole_cpu ? -1 : set->pid, result,
                         &entry->status);
        if (!(set->flags & MP_COUNTERS_PARTIAL))
            return mp_fail_as(err, &entry->status);
    }
    return 0;
}

/* A software event of the set's own, in no other's bundle. */
static struct mp_set_event hidden_event(uint64_t code)
{
    return (struct mp_set_event){
        .event = {.source = MP_SOURCE_FREE,
                  .user = true,
                  .part_count = 1,
                  .parts = {{.type = PERF_TYPE_SOFTWARE, .config = {code}}}}};
}

/* The kernel silently drops the events of a privileged program. Any other faults its code in. */
static void open_witness(struct mp_builder *builder)
{
    struct mp_counters *set = builder->set;
    struct mp_set_event faults = hidden_event(PERF_COUNT_SW_PAGE_FAULTS);
    if (set->flags & MP_COUNTERS_ON_EXEC && set->scope != MP_SCOPE_CPUS &&
        !mp_open_counter(builder, &faults, 0, &(struct mp_place){.tid = set->pid, .cpu = -1}, -1))
        set->witness = set->counter_count - 1;
}

/*
 * A thread's event on one CPU stays "enabled" while the thread runs on others. How long it should
 * have been on a counter is the running time of a software event in the same place.
 */
static int open_timekeepers(struct mp_builder *builder, struct mp_error *err)
{
    struct mp_counters *set = builder->set;
    struct mp_set_event keeper = hidden_event(PERF_COUNT_SW_DUMMY);
    for (const struct mp_set_event *entry = set->events; entry < set->events + set->size; entry++) {
        if (set->scope != MP_SCOPE_PROCESS_ON_CPUS || !entry->loosely_timed || !entry->count)
            continue;
        int result = keeper.count ? 0 : open_event(builder, &keeper);
        if (result)
            return mp_event_explain(entry->name, &entry->event, set->pid, result, err);
        for (int i = entry->first; i < entry->first + entry->count; i++)
            for (int k = keeper.first; k < keeper.first + keeper.count; k++)
                if (set->counters[k].place == set->counters[i].place)
                    set->counters[i].timekeeper = k;
    }
    return 0;
}

int mp_open_events(struct mp_builder *builder, struct mp_error *err)
{
    int result = open_listed_events(builder, err);
    if (!result)
        result = open_timekeepers(builder, err);
    if (!result)
        open_witness(builder);
    return result;
}
