#include "probe/features.h"

#include "runtime/clock.h"

enum { MOST_FEATURES = 8 };

const struct mp_feature *mp_features[MOST_FEATURES + 1];
const struct mp_meter *mp_meter;

void mp_enable_feature(const struct mp_feature *feature)
{
    static size_t count;
    mp_features[count++] = feature;
}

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
