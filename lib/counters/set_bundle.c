/* Puts each perf event in a bundle that the kernel can run as a whole. */
#include "set_builder.h"

#include "arch_counter.h"
#include "attach.h"
#include "host.h"
#include "pmu.h"

#include <stdlib.h>

enum { NO_LANE = -1 };

static int lane_of(struct mp_builder *builder, const struct mp_event *event, int part)
{
    if (builder->unbundled || event->pinned ||
        (event->source != MP_SOURCE_KERNEL && event->source != MP_SOURCE_CORE))
        return NO_LANE;
    if (event->source == MP_SOURCE_KERNEL)
        return 0;
    /* In a core's bundle a software event is read at the same instant, but also waits with it. */
    const struct mp_counters *set = builder->set;
    if (mp_pmu_core_kinds() < 2)
        return set->flags & MP_COUNTERS_MULTIPLEX || set->scope == MP_SCOPE_PROCESS_ON_CPUS;
    const struct mp_event_part *code = &event->parts[part];
    bool generic = code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE;
    uint32_t type = generic ? (uint32_t)(code->config[0] >> PERF_PMU_TYPE_SHIFT) : code->type;
    for (int kind = 0; kind < MP_CORE_KINDS; kind++)
        if (!builder->core_types[kind] || builder->core_types[kind] == type) {
            builder->core_types[kind] = type;
            return 1 + kind;
        }
    return NO_LANE;
}

static int make_room(struct mp_builder *builder)
{
    struct mp_counters *set = builder->set;
    if (set->counter_count < builder->capacity)
        return 0;
    size_t capacity = 2 * (size_t)builder->capacity + 8;
    struct mp_counter *counters = reallocarray(set->counters, capacity, sizeof *counters);
    if (counters)
        set->counters = counters;
    struct mp_bundle *bundles = reallocarray(set->bundles, capacity, sizeof *bundles);
    if (bundles)
        set->bundles = bundles;
    if (!counters || !bundles)
        return -ENOMEM;
    builder->capacity = (int)capacity;
    return 0;
}

/* The kernel accepts a bundle that needs the watchdog's counter too, and then never runs it. */
static bool leaves_room_for_watchdog(const struct perf_event_attr *member,
                                     const struct mp_place *place, int leader)
{
    struct perf_event_attr cycles = *member;
    bool generic = member->type == PERF_TYPE_HARDWARE || member->type == PERF_TYPE_HW_CACHE;
    uint64_t pmu = generic ? member->config >> PERF_PMU_TYPE_SHIFT : member->type;
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config =
        (mp_pmu_core_kinds() > 1 ? pmu << PERF_PMU_TYPE_SHIFT : 0) | PERF_COUNT_HW_CPU_CYCLES;
    cycles.config1 = cycles.config2 = 0;
    int fd = mp_perf_open(&cycles, place->tid, place->cpu, leader);
    if (fd >= 0)
        mp_perf_close(fd);
    return fd != -EINVAL;
}

/* Whether a bundle that the kernel has accepted `member` for can also run. */
static bool can_run(const struct mp_builder *builder, const struct perf_event_attr *member,
                    const struct mp_place *place, int lane, int leader)
{
    struct perf_event_attr twin = place->overlooked[lane];
    int fd = twin.size ? mp_perf_open(&twin, place->tid, place->cpu, leader) : -1;
    bool fits = fd != -EINVAL &&
                (!builder->spares_a_counter || leaves_room_for_watchdog(member, place, leader));
    if (fd >= 0)
        mp_perf_close(fd);
    return fits;
}

static int join_bundle(struct mp_builder *builder, const struct perf_event_attr *attr, bool on_core,
                       const struct mp_place *place, int lane)
{
    struct mp_counters *set = builder->set;
    struct mp_bundle *bundle = &set->bundles[place->bundles[lane]];
    int leader = set->counters[bundle->leader].fd;
    int fd = mp_perf_open(attr, place->tid, place->cpu, leader);
    if (fd < 0)
        return fd;
    if (on_core && !can_run(builder, attr, place, lane, leader)) {
        mp_perf_close(fd);
        return -EINVAL;
    }
    int last = bundle->leader;
    while (set->counters[last].next >= 0)
        last = set->counters[last].next;
    set->counters[last].next = set->counter_count;
    bundle->size++;
    return fd;
}

static int lead_bundle(struct mp_counters *set, struct perf_event_attr attr,
                       const struct mp_event *event, const struct mp_place *place)
{
    attr.disabled = 1;
    attr.pinned = event->pinned;
    attr.exclusive = set->flags & MP_COUNTERS_EXCLUSIVE && event->source != MP_SOURCE_PACKAGE;
    attr.enable_on_exec = set->flags & MP_COUNTERS_ON_EXEC && place->tid >= 0;
    int fd = mp_perf_open(&attr, place->tid, place->cpu, -1);
    if (fd >= 0)
        set->bundles[set->bundle_count++] =
            (struct mp_bundle){set->counter_count, 1, attr.enable_on_exec};
    return fd;
}

int mp_open_counter(struct mp_builder *builder, const struct mp_set_event *entry, int part,
                    struct mp_place *place, int place_index)
{
    struct mp_counters *set = builder->set;
    const struct mp_event *event = &entry->event;
    if (make_room(builder))
        return -ENOMEM;
    struct perf_event_attr attr = mp_event_attr(event, part, entry->user_only);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                       (set->first_value ? PERF_FORMAT_GROUP : 0);
    attr.inherit = mp_set_follows_children(set) && place->tid >= 0;
    if (set->owner && mp_event_is_user_readable(event))
        attr.config1 |= MP_ARCH_COUNTER_USER_READ;

    int lane = lane_of(builder, event, part), fd = -1;
    bool on_core = event->source == MP_SOURCE_CORE;
    bool may_take_turns = set->flags & MP_COUNTERS_MULTIPLEX;
    bool joins = lane != NO_LANE && place->bundles[lane] >= 0 &&
                 !(entry->opens_braces && on_core && may_take_turns);
    if (joins)
        fd = join_bundle(builder, &attr, on_core, place, lane);
    bool leads = fd < 0;
    if (leads && (fd = lead_bundle(set, attr, event, place)) < 0)
        return fd;
    set->counters[set->counter_count++] = (struct mp_counter){
        .fd = fd, .column = place->column, .place = place_index, .next = -1, .timekeeper = -1};
    if (leads && joins && on_core && !may_take_turns)
        return -ENOSPC;
    if (leads && lane != NO_LANE) {
        place->bundles[lane] = set->bundle_count - 1;
        bool starts_itself = set->flags & MP_COUNTERS_ON_EXEC && place->tid >= 0;
        place->overlooked[lane] = attr;
        if (!MP_ARCH_OVERLOOKS_STOPPED_LEADER || !on_core || starts_itself)
            place->overlooked[lane].size = 0;
    }
    return 0;
}

void mp_close_counters_from(struct mp_builder *builder, int first)
{
    struct mp_counters *set = builder->set;
    while (set->counter_count > first)
        mp_perf_close(set->counters[--set->counter_count].fd);
    while (set->bundle_count && set->bundles[set->bundle_count - 1].leader >= first)
        set->bundle_count--;
    for (int i = 0; i < set->bundle_count; i++) {
        struct mp_counter *member = &set->counters[set->bundles[i].leader];
        for (set->bundles[i].size = 1; member->next >= 0 && member->next < first;
             set->bundles[i].size++)
            member = &set->counters[member->next];
        member->next = -1;
    }
    for (int i = 0; i < builder->place_count; i++)
        for (int lane = 0; lane < MP_LANES; lane++)
            if (builder->places[i].bundles[lane] >= set->bundle_count)
                builder->places[i].bundles[lane] = -1;
}
