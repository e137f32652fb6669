#include "probe/features.h"

#include "runtime/clock.h"

const struct mp_feature *const *mp_features;
const struct mp_meter *mp_meter;

uint64_t mp_run_timers(struct mp_frame *frame, uint64_t now)
{
    struct mp_thread *thread = mp_self.thread;
    uint64_t due = UINT64_MAX;
    MP_EACH_FEATURE (feature, timer) {
        uint64_t next = feature->timer(thread, frame, now);
        due = MP_MIN(due, next);
    }
    thread->timer_due = due;
    return mp_now();
}
