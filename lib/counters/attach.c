#include "attach.h"

#include "arch_counter.h"
#include "host.h"
#include "pmu.h"
#include "thread_plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct perf_event_attr mp_event_attr(const struct mp_event *event, int part, bool user_only)
{
    bool chosen = mp_event_chooses_privilege(event);
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = event->parts[part].type,
        .config = event->parts[part].config[0],
        .config1 = event->parts[part].config[1],
        .config2 = event->parts[part].config[2],
        .exclude_user = chosen && !event->user,
        .exclude_kernel = chosen ? !event->kernel : user_only,
        .exclude_hv = chosen ? !event->hypervisor : user_only,
        .exclude_idle = event->not_idle,
        .exclude_host = event->guest_only && !event->host_only,
        .exclude_guest = event->host_only && !event->guest_only,
    };
}

struct perf_event_attr mp_dummy_attr(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

static int try_attr(const struct perf_event_attr *attr, int tid, int cpu)
{
    int fd = mp_perf_open(attr, tid, cpu, -1);
    if (fd < 0)
        return fd;
    mp_perf_close(fd);
    return 0;
}

int mp_whole_cpus_permitted(int cpu)
{
    struct perf_event_attr attr = mp_dummy_attr();
    return try_attr(&attr, -1, cpu);
}

int mp_event_refuse_silent(const char *name, const struct mp_event *event, struct mp_error *err)
{
    if (event->happens_in_kernel && mp_event_chooses_privilege(event) && !event->kernel)
        return mp_fail(err, -EOPNOTSUPP,
                       "cannot count '%s': it happens in the kernel, so user space alone would "
                       "always read 0; drop the modifier",
                       name);
    if (event->is_clock && mp_event_chooses_privilege(event) && !event->user)
        return mp_fail(err, -EOPNOTSUPP,
                       "cannot count '%s': a clock cannot leave user space out; drop the modifier",
                       name);
    if (event->source == MP_SOURCE_KERNEL && event->hypervisor && !event->user && !event->kernel)
        return mp_fail(err, -EOPNOTSUPP,
                       "cannot count '%s': the kernel does not see the hypervisor's, so it would "
                       "always read 0; drop the modifier",
                       name);
    return 0;
}

void mp_event_refuse_package(const char *name, struct mp_error *err)
{
    mp_explain(err, -EOPNOTSUPP,
               "cannot count '%s' for one thread: it counts a whole package; count CPUs, or use "
               "'monitorprof stat'",
               name);
}

bool mp_event_may_narrow(const struct mp_event *event, int failure)
{
    return (failure == -EACCES || failure == -EPERM) && !mp_event_chooses_privilege(event) &&
           !event->happens_in_kernel &&
           (event->source == MP_SOURCE_KERNEL || event->source == MP_SOURCE_CORE);
}

static int explain_denial(const char *name, const struct mp_event *event, int tid,
                          struct mp_error *err)
{
    long level = mp_system_number(2, "/proc/sys/kernel/perf_event_paranoid");
    bool needs_kernel =
        event->kernel || event->happens_in_kernel || event->source == MP_SOURCE_FREE;
    int needed = tid < 0 ? 0 : needs_kernel ? 1 : 2;
    static const char *const what[] = {"counting whole CPUs", "counting in the kernel",
                                       "counting at all"};
    /* Levels above 2 are Debian's and Ubuntu's own, and their check is older than CAP_PERFMON. */
    const char *capability = level > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON";
    if (level > needed)
        return mp_fail(
            err, -EACCES,
            "cannot count '%s': kernel.perf_event_paranoid is %ld, which forbids %s; run "
            "'sudo sysctl kernel.perf_event_paranoid=%d', or grant %s",
            name, level, what[needed], needed, capability);
    struct perf_event_attr dummy = mp_dummy_attr();
    if (tid > 0 && !try_attr(&dummy, 0, -1))
        return mp_fail(err, -EACCES,
                       "cannot count '%s': process %d is another user's, or privileged; run "
                       "as that user, or grant CAP_PERFMON",
                       name, tid);
    return mp_fail(err, -EACCES,
                   "cannot count '%s': a seccomp filter or security module forbids "
                   "perf_event_open; in a container, add CAP_PERFMON",
                   name);
}

static int explain_absence(const char *name, const struct mp_event *event, struct mp_error *err)
{
    if (event->source == MP_SOURCE_CORE && !mp_pmu_core_kinds())
        return mp_fail(err, -EOPNOTSUPP,
                       "cannot count '%s': this machine has no hardware PMU, as is usual in a "
                       "virtual machine; enable its virtual PMU, or use software events",
                       name);
    if (event->source != MP_SOURCE_CORE && event->source != MP_SOURCE_KERNEL &&
        mp_event_chooses_privilege(event))
        return mp_fail(err, -EOPNOTSUPP,
                       "cannot count '%s': its PMU cannot tell user space from the kernel; drop "
                       "the modifier",
                       name);
    return mp_fail(err, -EOPNOTSUPP,
                   "cannot count '%s': this %s does not have it; 'monitorprof list events' shows "
                   "what it has",
                   name, event->source == MP_SOURCE_KERNEL ? "kernel" : "processor");
}

int mp_event_explain(const char *name, const struct mp_event *event, int tid, int failure,
                     struct mp_error *err)
{
    switch (-failure) {
    case EACCES:
    case EPERM:
        /* More privilege would not bring a missing PMU. */
        if (event->source == MP_SOURCE_CORE && !mp_pmu_core_kinds())
            return explain_absence(name, event, err);
        return explain_denial(name, event, tid, err);
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case EINVAL:
    case EOPNOTSUPP:
        return explain_absence(name, event, err);
    case ENOSYS:
        return mp_fail(err, -EOPNOTSUPP,
                       "cannot count '%s': this kernel or sandbox has no perf_event_open", name);
    case ENOSPC:
        return mp_fail(err, -ENOSPC,
                       "cannot count '%s' at the same time as the events before it: the counters "
                       "are used up; ask for fewer, or let them take turns",
                       name);
    case EMFILE:
    case ENFILE:
        return mp_fail(err, -EMFILE,
                       "cannot count '%s': too many open files (one per event, thread and CPU); "
                       "raise 'ulimit -n'",
                       name);
    case EBUSY:
        return mp_fail(err, -EBUSY, "cannot count '%s': another program holds its PMU", name);
    default:
        return mp_fail(err, failure, "cannot count '%s': %s", name, strerror(-failure));
    }
}

static int try_on_thread(const struct mp_event *event, struct mp_thread_event *plan)
{
    plan->attr_count = 0;
    for (int part = 0; part < event->part_count; part++) {
        struct perf_event_attr attr = mp_event_attr(event, part, plan->user_only);
        if (plan->user_readable)
            attr.config1 |= MP_ARCH_COUNTER_USER_READ;
        int result = try_attr(&attr, 0, -1);
        if (result)
            return result;
        plan->attrs[plan->attr_count++] = attr;
    }
    return 0;
}

static void plan_event(const char *name, struct mp_thread_event *plan)
{
    struct mp_event event;
    *plan = (struct mp_thread_event){0};
    snprintf(plan->name, sizeof plan->name, "%.*s", (int)sizeof plan->name - 1, name);
    if (mp_event_parse(name, &event, &plan->error) ||
        mp_event_refuse_silent(name, &event, &plan->error))
        return;
    if (event.source == MP_SOURCE_PACKAGE || event.part_count > MP_CORE_KINDS) {
        mp_event_refuse_package(name, &plan->error);
        return;
    }
    plan->user_readable = mp_event_is_user_readable(&event);
    int result = try_on_thread(&event, plan);
    if (mp_event_may_narrow(&event, result)) {
        plan->user_only = true;
        result = try_on_thread(&event, plan);
    }
    plan->user_only = plan->user_only && !event.is_clock;
    if (result) {
        plan->attr_count = 0;
        mp_event_explain(name, &event, 0, result, &plan->error);
    }
}

bool mp_event_is_user_readable(const struct mp_event *event)
{
    /* Intel's top-down events, with event select 0, share one packed register. */
    const struct mp_event_part *part = &event->parts[0];
    bool packed = part->type != PERF_TYPE_HARDWARE && part->type != PERF_TYPE_HW_CACHE &&
                  (part->config[0] & 0x80ff) == 0x8000;
    return event->source == MP_SOURCE_CORE && !packed;
}

int mp_plan_thread_events(const char *list, struct mp_thread_event *events, size_t capacity,
                          struct mp_error *err)
{
    struct mp_listed_event *listed;
    int count = mp_event_list_split(list, &listed, err);
    if (count > 0 && (size_t)count > capacity)
        count = mp_fail(err, -E2BIG, "more than %zu events are listed", capacity);
    for (int i = 0; i < count; i++)
        plan_event(listed[i].name, &events[i]);
    free(listed);
    return count;
}
