/* Stretches that a program marks itself, through libmonitorprof. */
#include "base/text.h"
#include "loader/object.h"
#include "probe/probe.h"
#include "probe/recursion.h"
#include "runtime/registry.h"
#include "runtime/settings.h"

#include <errno.h>

MP_EXPORT int monitorprof_recorder_region(const char *name);
MP_EXPORT int monitorprof_recorder_begin(int region, void *caller);
MP_EXPORT int monitorprof_recorder_end(int region);

/* Stands for every region while nothing is being recorded. */
enum { UNRECORDED = MP_PROBE_CALIBRATION };

/* Not in the state: a forked child that is not recorded still has its parent's regions. */
static uint8_t given[MP_MAX_FUNCTIONS / 8];

int monitorprof_recorder_region(const char *name)
{
    /* The program keeps a region's number for longer than a visit lasts. */
    if (!mp_image_is_recording() || mp_settings.attached)
        return UNRECORDED;
    struct mp_function_name full_name = {name, mp_base_name(mp_program_path()), "", ""};
    uint32_t probe = mp_register_function(&full_name, MP_BINDING_REGION, MP_ROLE_REGION);
    if (probe == MP_NO_PROBE)
        return -ENOSPC;
    if (mp_role_of(probe) == MP_ROLE_REGION)
        __atomic_fetch_or(&given[probe / 8], 1 << probe % 8, __ATOMIC_RELAXED);
    return (int)probe;
}

static bool is_region(int region)
{
    return region == UNRECORDED ||
           ((uint32_t)region < MP_MAX_FUNCTIONS && mp_load(&given[region / 8]) >> region % 8 & 1);
}

int monitorprof_recorder_begin(int region, void *caller)
{
    if (!is_region(region))
        return -EINVAL;
    if (region == UNRECORDED || mp_settings.attached || mp_is_off(region))
        return 0;
    struct mp_frame *frame =
        mp_enter((struct mp_call){mp_detail(region, 0), (uintptr_t)caller, MP_SLOT(), 0}, 0);
    if (!frame)
        return 0;
    /* It outlives this function's stack frame, and lasts at most as long as its parent. */
    frame->slot = ((const struct mp_frame *)mp_at(frame->up))->slot - 1;
    mp_mark_recursion(frame, mp_at(frame->cell));
    return 0;
}

int monitorprof_recorder_end(int region)
{
    uint64_t end = mp_now_ordered();
    if (!is_region(region))
        return -EINVAL;
    if (!mp_thread_is_registered())
        return 0;
    /* None is open if it began while paused, or before a fork. */
    for (struct mp_frame *frame = mp_at(mp_self.thread->top); frame->up; frame = mp_at(frame->up)) {
        if (mp_probe_of_frame(frame) == (uint32_t)region) {
            mp_leave_general(frame, frame->slot, end, 0, MP_COST_WRAPPER);
            break;
        }
    }
    return 0;
}
