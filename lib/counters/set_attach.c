/* Attaches a set to its threads and CPUs, and again if threads were started meanwhile. */
#include "set_builder.h"

#include "host.h"

#include <stdlib.h>
#include <string.h>

enum { ATTEMPTS = 4 };

static struct mp_folder list_threads(const struct mp_counters *set)
{
    if (!mp_set_follows_children(set) || set->flags & MP_COUNTERS_ON_EXEC)
        return (struct mp_folder){0};
    return set->pid ? mp_folder_read("/proc/%d/task", set->pid) : mp_folder_read("/proc/self/task");
}

static int lay_out_places(struct mp_builder *builder, struct mp_folder threads)
{
    const struct mp_counters *set = builder->set;
    int thread_count = threads.count ? threads.count : 1;
    builder->places = calloc((size_t)thread_count * (size_t)set->columns, sizeof(struct mp_place));
    if (!builder->places)
        return -ENOMEM;
    for (int thread = 0; thread < thread_count; thread++)
        for (int column = 0; column < set->columns; column++) {
            struct mp_place *place = &builder->places[builder->place_count++];
            place->tid = threads.count ? (int)strtol(threads.entries[thread]->d_name, NULL, 10)
                         : set->scope == MP_SCOPE_CPUS ? -1
                                                       : set->pid;
            place->cpu = set->cpus[column];
            place->column = column;
            memset(place->bundles, -1, sizeof place->bundles);
        }
    return 0;
}

/* A thread that started meanwhile may have inherited all of the events, some or none. */
static bool gained_threads(const struct mp_counters *set, struct mp_folder before)
{
    struct mp_folder after = list_threads(set);
    int found = 0;
    for (int i = 0; i < before.count && found < after.count; i++)
        found += !strcmp(before.entries[i]->d_name, after.entries[found]->d_name);
    bool gained = found < after.count;
    mp_folder_free(after);
    return gained;
}

static int attempt(struct mp_counters *set, bool last, struct mp_error *err)
{
    struct mp_builder builder = {.set = set, .unbundled = last};
    builder.spares_a_counter =
        set->flags & MP_COUNTERS_MULTIPLEX && mp_system_number(0, "/proc/sys/kernel/nmi_watchdog");
    struct mp_folder threads = list_threads(set);
    int result =
        lay_out_places(&builder, threads) ? mp_fail_memory(err) : mp_open_events(&builder, err);
    /* The kernel refuses to read a bundle of which a child has inherited only a part. */
    if (!result && !last && threads.count &&
        (gained_threads(set, threads) || mp_set_refresh(set, NULL)))
        result = -EAGAIN;
    mp_folder_free(threads);
    free(builder.places);
    if (result)
        mp_set_detach(set);
    return result;
}

int mp_set_attach(struct mp_counters *set, struct mp_error *err)
{
    int result = -EAGAIN;
    for (int left = ATTEMPTS; left-- && result == -EAGAIN;)
        result = attempt(set, !left, err);
    return result;
}

void mp_set_detach(struct mp_counters *set)
{
    while (set->counter_count)
        mp_perf_close(set->counters[--set->counter_count].fd);
    free(set->counters);
    free(set->bundles);
    set->counters = NULL;
    set->bundles = NULL;
    set->bundle_count = 0;
}
