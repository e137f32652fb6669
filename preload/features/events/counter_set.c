#include "features/events/counter_set.h"

#include "base/sys.h"
#include "base/text.h"
#include "counters/user_read.h"
#include "features/events/descriptors.h"
#include "runtime/helper.h"

#include <sys/mman.h>

/* Events in a group run at the same times, but one that needs every counter may never run. */
enum { REGISTER_GROUP = 4 };

static int open_event(const struct perf_event_attr *planned, uint32_t tid, int leader)
{
    struct perf_event_attr attr;
    mp_copy(&attr, planned, sizeof attr);
    attr.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    /* A member that joins a running group would not count before the next context switch. */
    attr.disabled = leader < 0;
    return (int)mp_sys(SYS_perf_event_open, &attr, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

/* The mapping keeps the event open without a descriptor. */
static int map_event(int fd, size_t page_size, const struct perf_event_mmap_page **page)
{
    long address = fd < 0 ? fd : mp_sys(SYS_mmap, NULL, page_size, PROT_READ, MAP_SHARED, fd, 0);
    *page = mp_sys_failed(address) ? NULL : (const void *)address;
    return *page ? 0 : (int)address;
}

static void enable_and_close(int leader)
{
    if (leader < 0)
        return;
    mp_sys(SYS_ioctl, leader, PERF_EVENT_IOC_ENABLE, 0);
    mp_sys_close(leader);
}

static void unmap_events(struct mp_counter_set *set, const struct mp_event_plan *plan)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        for (size_t kind = 0; kind < MP_CORE_KINDS; kind++) {
            const void *page = set->pages[i][kind];
            set->pages[i][kind] = NULL;
            if (page)
                mp_sys(SYS_munmap, page, plan->page_size);
        }
    }
}

struct opening {
    struct mp_counter_set *set;
    const struct mp_event_plan *plan;
    uint32_t tid;
};

static long open_registers(void *context)
{
    const struct opening *opening = context;
    const struct mp_event_plan *plan = opening->plan;
    int error = 0;
    unmap_events(opening->set, plan);
    for (size_t kind = 0; kind < MP_CORE_KINDS; kind++) {
        int leader = -1, members = 0;
        for (uint32_t i = 0; i < plan->count; i++) {
            if (plan->sources[i] != MP_FROM_REGISTER || kind >= plan->events[i].attr_count)
                continue;
            const struct perf_event_attr *attr = &plan->events[i].attrs[kind];
            int fd = leader >= 0 && members++ < REGISTER_GROUP
                         ? open_event(attr, opening->tid, leader)
                         : -1;
            if (fd < 0) {
                enable_and_close(leader);
                fd = leader = open_event(attr, opening->tid, -1);
                members = 1;
            }
            int failure = map_event(fd, plan->page_size, &opening->set->pages[i][kind]);
            error = error ? error : failure;
            if (fd != leader)
                mp_sys_close(fd);
        }
        enable_and_close(leader);
    }
    return error;
}

static int open_group(struct mp_counter_set *set, const struct mp_event_plan *plan)
{
    int error = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        if (plan->sources[i] != MP_FROM_GROUP)
            continue;
        int fd = open_event(&plan->events[i].attrs[0], 0, set->fd);
        bool leads = set->fd < 0;
        if (leads && fd >= 0)
            fd = mp_keep_event_descriptor(fd, &set->id);
        int failure = map_event(fd, plan->page_size, &set->pages[i][0]);
        error = error ? error : failure;
        if (leads && !failure)
            set->fd = fd;
        else if (leads && fd >= 0)
            mp_release_event_descriptor(fd, set->id);
        else if (fd >= 0)
            mp_sys_close(fd);
    }
    if (set->fd >= 0)
        mp_sys(SYS_ioctl, set->fd, PERF_EVENT_IOC_ENABLE, 0);
    return error;
}

int mp_counter_set_open(struct mp_counter_set *set, const struct mp_event_plan *plan, uint32_t tid)
{
    bool registers = false;
    for (uint32_t i = 0; i < plan->count; i++)
        registers |= plan->sources[i] == MP_FROM_REGISTER;
    set->fd = -1;
    set->opened++;
    int first = registers ? (int)mp_run_with_own_descriptors(open_registers,
                                                             &(struct opening){set, plan, tid})
                          : 0;
    int second = open_group(set, plan);
    return first ? first : second;
}

void mp_counter_set_close(struct mp_counter_set *set, const struct mp_event_plan *plan)
{
    if (set->opened && set->fd >= 0)
        mp_release_event_descriptor(set->fd, set->id);
    set->fd = -1;
    unmap_events(set, plan);
}

bool mp_try_user_read(const struct mp_thread_event *event, size_t page_size)
{
    bool readable = false;
    for (unsigned kind = 0; event->user_readable && kind < event->attr_count; kind++) {
        const struct perf_event_mmap_page *page;
        struct mp_user_reading reading;
        int fd = open_event(&event->attrs[kind], 0, -1);
        map_event(fd, page_size, &page);
        enable_and_close(fd);
        if (!page)
            continue;
        readable |= mp_user_read(page, &reading);
        mp_sys(SYS_munmap, page, page_size);
    }
    return readable;
}

enum { BY_USAGE = MP_CORE_KINDS };

/* A stretch ends when the event leaves its counter, changes its source or is opened again. */
static uint64_t stretch_of(const struct mp_counter_set *set, uint64_t missed_ns, unsigned source)
{
    return (set->opened << 54 ^ missed_ns << 2 ^ source) & (MP_NOT_RUNNING >> 1);
}

static void read_registers(const struct mp_counter_set *set, const struct mp_event_plan *plan,
                           struct mp_event_reading *readings)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        if (plan->sources[i] != MP_FROM_REGISTER)
            continue;
        readings[i].stretch = MP_NOT_RUNNING;
        for (unsigned kind = 0; kind < plan->events[i].attr_count; kind++) {
            struct mp_user_reading reading;
            if (set->pages[i][kind] && mp_user_read(set->pages[i][kind], &reading))
                readings[i] = (struct mp_event_reading){reading.count,
                                                        stretch_of(set, reading.missed_ns, kind)};
        }
    }
}

static uint64_t usage_count(const struct rusage *usage, enum mp_usage_field field)
{
    if (field == MP_USAGE_SWITCHES)
        return usage->ru_nvcsw + usage->ru_nivcsw;
    return (field == MP_USAGE_MAJOR ? 0 : usage->ru_minflt) +
           (field == MP_USAGE_MINOR ? 0 : usage->ru_majflt);
}

static bool read_by_system_call(struct mp_counter_set *set, const struct mp_event_plan *plan,
                                struct mp_event_reading *readings)
{
    struct {
        uint64_t count, enabled, running, values[MP_MAX_EVENTS];
    } group;
    struct rusage usage;
    group.count = group.enabled = 0;
    bool intact = set->fd < 0 || mp_is_event_descriptor(set->fd, set->id);
    if (set->fd >= 0 && intact)
        mp_sys(SYS_read, set->fd, &group, sizeof group);
    /* Its time stands still once the program has switched its events off with prctl(). */
    if (group.enabled == set->enabled_ns)
        group.count = 0;
    set->enabled_ns = group.enabled;
    long usage_error = 1;
    for (uint32_t i = 0, member = 0; i < plan->count; i++) {
        if (plan->sources[i] == MP_FROM_REGISTER)
            continue;
        readings[i].stretch = MP_NOT_RUNNING;
        if (set->pages[i][0] && member < group.count) {
            readings[i] = (struct mp_event_reading){
                group.values[member++], stretch_of(set, group.enabled - group.running, 0)};
        } else if (plan->usage_fields[i] == MP_USAGE_CPU_TIME) {
            readings[i] =
                (struct mp_event_reading){mp_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID), BY_USAGE};
        } else if (plan->usage_fields[i]) {
            if (usage_error > 0) {
                mp_zero(&usage, sizeof usage);
                usage_error = mp_sys(SYS_getrusage, RUSAGE_THREAD, &usage);
            }
            if (!usage_error)
                readings[i] =
                    (struct mp_event_reading){usage_count(&usage, plan->usage_fields[i]), BY_USAGE};
        }
    }
    return intact;
}

bool mp_counter_set_read(struct mp_counter_set *set, const struct mp_event_plan *plan, bool start,
                         struct mp_event_reading *readings)
{
    if (!start)
        read_registers(set, plan, readings);
    bool intact = read_by_system_call(set, plan, readings);
    if (start)
        read_registers(set, plan, readings);
    return intact;
}
