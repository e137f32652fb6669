#include "features/events/events.h"

#include "base/sys.h"
#include "base/text.h"
#include "features/events/descriptors.h"
#include "runtime/planner.h"
#include "runtime/registry.h"
#include "runtime/sandbox.h"
#include "runtime/storage.h"

#include <sys/auxv.h>
#include <sys/prctl.h>

struct mp_event_plan mp_events;

static uint32_t listed;
static uint64_t probe_counts[MP_MAX_EVENTS], stub_counts[MP_MAX_EVENTS];

static enum mp_usage_field usage_field_of(const char *name)
{
    static const struct {
        const char *name;
        enum mp_usage_field field;
    } fields[] = {{"context-switches", MP_USAGE_SWITCHES}, {"cs", MP_USAGE_SWITCHES},
                  {"page-faults", MP_USAGE_FAULTS},        {"faults", MP_USAGE_FAULTS},
                  {"minor-faults", MP_USAGE_MINOR},        {"major-faults", MP_USAGE_MAJOR},
                  {"task-clock", MP_USAGE_CPU_TIME}};
    for (size_t i = 0; i < MP_COUNT(fields); i++)
        if (mp_equal_ignoring_case(name, fields[i].name))
            return fields[i].field;
    return MP_USAGE_NONE;
}

static enum mp_event_source source_of(const struct mp_thread_event *event)
{
    if (usage_field_of(event->name) && (event->error.code || event->user_only))
        return MP_FROM_USAGE;
    if (event->error.code)
        return MP_FROM_NOWHERE;
    return mp_try_user_read(event, mp_events.page_size) ? MP_FROM_REGISTER : MP_FROM_GROUP;
}

void mp_events_plan(const char *list, void (*complain)(const char *message))
{
    static struct mp_thread_event whole_list;
    static struct mp_planner_reply reply;
    mp_planner_release(&reply);
    mp_events.count = 0;
    const char *arguments[] = {NULL, "events", list, NULL};
    bool permitted = mp_survives(SYS_perf_event_open, 0, 0, -1);
    if (!permitted)
        mp_format(reply.failure, sizeof reply.failure,
                  "a seccomp filter forbids perf_event_open; in a systemd unit, add "
                  "SystemCallFilter=perf_event_open");
    /* The reply stays mapped, for new threads and forked children. */
    if (permitted && mp_planner_ask(arguments, &reply)) {
        mp_events.events = (const struct mp_thread_event *)reply.bytes;
        listed = MP_MIN(reply.size / sizeof *mp_events.events, (size_t)MP_MAX_EVENTS);
    } else {
        mp_format(whole_list.name, sizeof whole_list.name, "%s", list);
        mp_copy(whole_list.error.message, reply.failure, sizeof reply.failure);
        whole_list.error.code = -EIO;
        mp_events.events = &whole_list;
        listed = 1;
    }
    mp_events.page_size = getauxval(AT_PAGESZ);
    mp_events.seccomp_mode = mp_sys(SYS_prctl, PR_GET_SECCOMP);
    bool warned = false;
    for (uint32_t i = 0; i < listed; i++) {
        const struct mp_thread_event *event = &mp_events.events[i];
        mp_events.usage_fields[i] = usage_field_of(event->name);
        mp_events.sources[i] = source_of(event);
        if (mp_events.sources[i]) {
            mp_events.count = listed;
        } else if (event->error.code == -EINVAL && !warned) {
            char message[256];
            mp_format(message, sizeof message,
                      "MONITORPROF_EVENTS takes up to %d events, as for `perf stat -e`: %s",
                      MP_MAX_EVENTS, event->error.message);
            complain(message);
            warned = true;
        }
    }
}

void mp_events_start_image(void)
{
    struct mp_listed_event *counters =
        listed ? mp_allocate_shared(listed * sizeof *counters) : NULL;
    if (!counters)
        return;
    mp_release_all_event_descriptors();
    for (uint32_t i = 0; i < listed; i++) {
        const struct mp_thread_event *event = &mp_events.events[i];
        enum mp_event_source source = mp_events.sources[i];
        counters[i] = (struct mp_listed_event){
            probe_counts[i], stub_counts[i], mp_store_text(event->name),
            source ? 0 : mp_store_text(event->error.message), source == MP_FROM_REGISTER};
        if (event->user_only && source && source != MP_FROM_USAGE)
            mp_note("setting",
                    "%s is counted in user space only: kernel.perf_event_paranoid "
                    "permits no more",
                    event->name);
    }
    mp_state->events.listed = mp_ref_of(counters);
    mp_store_release(&mp_state->events.count, listed);
}

bool mp_events_calibrate(const struct mp_cell *cell, bool through_stub)
{
    const struct mp_cell_event *events = mp_at(cell->events);
    struct mp_listed_event *counters = mp_at(mp_state->events.listed);
    bool complete = true;
    for (uint32_t i = 0; cell->events && i < mp_state->events.count; i++) {
        bool counted = events[i].values.min <= events[i].values.max;
        uint64_t least = counted ? events[i].values.min : 0;
        complete &= counted || mp_events.sources[i] != MP_FROM_REGISTER;
        counters[i].stub_probe = stub_counts[i] = least;
        if (!through_stub)
            counters[i].probe = probe_counts[i] = least;
    }
    return complete;
}
