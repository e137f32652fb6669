/* What the steps of attaching a set share. */
#pragma once

#include "set.h"
#include "thread_plan.h"

/* A place has a bundle in the making for the kernel's events, and one for each kind of core. */
enum { MP_LANES = 1 + MP_CORE_KINDS };

struct mp_place {
    int tid, cpu, column;
    int bundles[MP_LANES]; /* or -1 */
    /* Each bundle's leader, if the kernel overlooks it; else one of size 0. */
    struct perf_event_attr overlooked[MP_LANES];
};

struct mp_builder {
    struct mp_counters *set;
    struct mp_place *places;
    int place_count, capacity;
    bool unbundled;
    bool spares_a_counter; /* for the NMI watchdog */
    uint32_t core_types[MP_CORE_KINDS];
};

static inline bool mp_set_follows_children(const struct mp_counters *set)
{
    return set->scope == MP_SCOPE_PROCESS || set->scope == MP_SCOPE_PROCESS_ON_CPUS;
}

/* Opens one part of an event in one place, in a bundle if it can. Returns 0 or a negative errno. */
int mp_open_counter(struct mp_builder *builder, const struct mp_set_event *entry, int part,
                    struct mp_place *place, int place_index);
void mp_close_counters_from(struct mp_builder *builder, int first);

/* Opens every event that has no status yet in every place, and then the set's own. */
int mp_open_events(struct mp_builder *builder, struct mp_error *err);
