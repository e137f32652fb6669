/* The `slow`, `inner`, `glibc_wait` and `unexplained` records of a section. */
#include "profile/section.h"

#include "base/text.h"
#include "profile/parts.h"

#define AS_NAME(constant, name) name,

static const char *const glibc_locks[] = {MP_GLIBC_LOCKS(AS_NAME)};

static void write_call(struct mp_writer *writer, const struct mp_slow_call *call)
{
    static const char *const causes[] = {MP_CAUSES(AS_NAME)};
    const struct mp_cell *cell = MP_VIEW(&writer->view, struct mp_cell, call->cell);
    if (!cell || !mp_section_defines(writer, mp_detail_probe(cell->detail)))
        return;
    mp_put_line(writer, "slow");
    mp_put(writer, " function=%u tid=%u start=%lu duration=%lu", mp_detail_probe(cell->detail),
           call->tid, mp_since_start(writer, call->start), call->duration);
    mp_put(writer, call->argument >> 32 ? " argument=0x%lx" : " argument=%lu", call->argument);
    mp_put_number(writer, "pid", call->pid == writer->view.state->pid ? 0 : call->pid);
    mp_put_number(writer, "slack", call->slack);
    mp_put_number(writer, "lock", mp_lock_id(writer, cell->lock));
    mp_put(writer, " cause=%s", causes[call->cause.kind % MP_CAUSE_COUNT]);
    if (call->cause.waited_for && call->cause.waited_for < MP_GLIBC_LOCK_COUNT)
        mp_put(writer, " waited_for=%s", glibc_locks[call->cause.waited_for]);
    mp_put_number(writer, "switches", call->cause.switches);
    mp_put_number(writer, "faults", call->cause.faults);
    mp_put_number(writer, "most_faults", call->cause.most_faults);
    mp_put_number(writer, "off_cpu", call->cause.off_cpu);
    mp_put_number(writer, "queued", call->cause.queued);
    mp_put_number(writer, "throttled", call->cause.throttled);
    mp_put_number(writer, "stack_truncated", call->stack_truncated);
    mp_put_number(writer, "inner_truncated", call->inner_truncated);
    for (uint32_t i = 0; i < MP_MIN(call->depth, (uint32_t)MP_SLOW_FRAMES); i++)
        mp_write_address(writer, &(struct mp_address){call->stack[i], call->modules[i]});
    bool first = true;
    for (uint32_t i = 0; i < MP_MIN(call->inner_count, (uint32_t)MP_SLOW_INNER); i++)
        if (mp_write_record(writer, "inner", first, &call->inner[i]))
            first = false;
}

/* A record that has left its slot is being filled in anew. */
static bool copy_call(struct mp_writer *writer, const uint64_t *place)
{
    for (int tries = 0; tries < 4; tries++) {
        uint64_t slot = mp_load_acquire(place);
        const struct mp_slow_call *call =
            MP_VIEW_AT(&writer->view, struct mp_slow_call, (mp_ref)slot);
        if (!mp_slot_rank(slot) || !call)
            return false;
        mp_copy(&writer->slow_call, call, sizeof *call);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (mp_load(place) == slot)
            return true;
    }
    return false;
}

static uint64_t *slots_of(struct mp_view *view, const struct mp_function *function,
                          bool has_threshold)
{
    return mp_view_step(view, mp_load_acquire(&function->slow[has_threshold]),
                        mp_slow_capacity(has_threshold) * sizeof(uint64_t));
}

static void write_calls(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    const struct mp_function *function;
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++) {
        for (size_t kind = 0; kind < MP_COUNT(function->slow); kind++) {
            const uint64_t *slots = slots_of(view, function, kind);
            for (uint32_t i = 0; slots && i < mp_slow_capacity(kind); i++)
                if (copy_call(writer, &slots[i]))
                    write_call(writer, &writer->slow_call);
        }
    }
}

static void write_sums(struct mp_writer *writer)
{
    const struct mp_slow_of_image *slow = &writer->view.state->slow;
    for (size_t lock = MP_GLIBC_NONE + 1; lock < MP_GLIBC_LOCK_COUNT; lock++) {
        if (!slow->glibc_waits[lock].calls)
            continue;
        mp_put_line(writer, "glibc_wait");
        mp_put(writer, " for=%s calls=%lu off_cpu=%lu", glibc_locks[lock],
               slow->glibc_waits[lock].calls, slow->glibc_waits[lock].off_cpu);
    }
    if (!slow->unexplained.cpu)
        return;
    mp_put_line(writer, "unexplained");
    mp_put_number(writer, "first", slow->unexplained.first);
    mp_put_number(writer, "others", slow->unexplained.others);
    mp_put_number(writer, "cpu", slow->unexplained.cpu);
    mp_put_number(writer, "preemptions", slow->unexplained.preemptions);
    mp_put_number(writer, "had_children", slow->unexplained.had_children);
}

static void write_rest(struct mp_writer *writer)
{
    write_calls(writer);
    write_sums(writer);
}

static void write_note(struct mp_writer *writer, const char *kind, const char *text)
{
    mp_put_line(writer, "note");
    mp_put(writer, " kind=%s view=slow", kind);
    mp_put_text(writer, "text", text);
}

static void write_heading(struct mp_writer *writer)
{
    if (writer->view.state->slow.threshold_changed)
        write_note(writer, "setting",
                   "'ctl set' changed what counts as a slow call; each call was kept or not by the "
                   "setting of its time");
    if (writer->view.state->slow.throttled)
        write_note(
            writer, "throttled",
            "its cgroup used up its CPU quota and was throttled, which can stall any call; see "
            "cpu.max or cpu.cfs_quota_us");
}

static void write_limits(struct mp_writer *writer)
{
    uint32_t capacity = mp_slow_capacity(true);
    mp_write_limit(
        writer, MP_LIMIT_SLOW_PER_FUNCTION, "slow",
        "a function had more than %u calls slower than MONITORPROF_SLOW; only its slowest %u are "
        "kept",
        capacity, capacity);
    mp_write_limit(
        writer, MP_LIMIT_SLOW_CALLS, "slow",
        "there is room for %d slow calls in a process, and it is used up: some are missing",
        MP_MOST_SLOW_CALLS);
    mp_write_limit(
        writer, MP_LIMIT_SWITCH_LOGS, "slow",
        "logs of context switches may take a quarter of the limit on locked memory (ulimit -l), "
        "and some threads got none; in those, more slow calls have no known cause");
}

/* The records stay in their slots, to be used again. */
static void reset(struct mp_view *view)
{
    const struct mp_function *function;
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++) {
        for (size_t kind = 0; kind < MP_COUNT(function->slow); kind++) {
            uint64_t *slots = slots_of(view, function, kind);
            for (uint32_t i = 0; slots && i < mp_slow_capacity(kind); i++)
                __atomic_fetch_and(&slots[i], mp_slow_slot(0, UINT32_MAX), __ATOMIC_ACQ_REL);
        }
    }
    for (size_t lock = 0; lock < MP_GLIBC_LOCK_COUNT; lock++) {
        mp_store(&view->state->slow.glibc_waits[lock].calls, 0);
        mp_store(&view->state->slow.glibc_waits[lock].off_cpu, 0);
    }
    mp_store(&view->state->slow.unexplained.first, 0);
    mp_store(&view->state->slow.unexplained.others, 0);
    mp_store(&view->state->slow.threshold_changed, 0);
}

const struct mp_part mp_slow_part = {
    .write_heading = write_heading,
    .write_limits = write_limits,
    .write_rest = write_rest,
    .reset = reset,
};
