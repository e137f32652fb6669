#include "probe/features.h"

#include "probe/overhead.h"
#include "runtime/clock.h"

const struct mp_feature *const *mp_features;
const struct mp_meter *mp_meter;

uint64_t mp_run_timers(struct mp_frame *frame, uint64_t now)
{
    struct mp_thread *thread = mp_self.thread;
    uint64_t due = UINT64_MAX;
    MP_EACH_FEATURE (feature, timer) {
        uint64_t next = feature->timer(thread, frame, MP_MAX(now, thread->resumed));
        due = MP_MIN(due, next);
    }
    thread->timer_due = due;
    uint64_t end = mp_now();
    /* No calibration knows of this, and it comes before the call's own start. */
    uint64_t parts = mp_excess(end, MP_MAX(now, thread->resumed)) * MP_PARTS_PER_TICK;
    thread->books.probes += parts;
    frame->books.probes += parts;
    return end;
}
