#include "features/slow/warmth.h"

#include "base/sys.h"
#include "features/slow/elapsed.h"
#include "features/slow/ring.h"
#include "runtime/clock.h"
#include "runtime/helper.h"
#include "runtime/settings.h"

enum {
    WARM_FOR_MS = 800,
    /* With no other way, a process of this age takes the stall. */
    STALL_FROM_MS = 10 * 1000,
    /* Each is tried again when the process is this many times as old. */
    STALL_AGAIN_FACTOR = 8,
    HELP_AGAIN_FACTOR = 2,
};

static struct {
    uint64_t stalled_ms, helped_ms; /* the image's age at the last of each */
    uint64_t warmed;                /* the tick at which the helper closed its event */
} last;
static struct mp_helper helper;

static bool is_warm(uint64_t now)
{
    uint64_t warmed = mp_load(&last.warmed);
    return mp_load(&mp_state->slow.ring_pages) ||
           (warmed && mp_ms_between(warmed, now) < WARM_FOR_MS);
}

/* A detach must not leave a helper behind. */
static bool may_ask_helper(uint64_t age_ms)
{
    return !mp_settings.attached && age_ms > HELP_AGAIN_FACTOR * mp_load(&last.helped_ms);
}

static bool may_stall(uint64_t age_ms)
{
    return age_ms >= STALL_FROM_MS && age_ms >= STALL_AGAIN_FACTOR * mp_load(&last.stalled_ms);
}

bool mp_may_find_warmth(uint64_t now)
{
    uint64_t age_ms = mp_ms_between(mp_state->start_tick, now);
    return is_warm(now) || mp_load(&mp_settings.perf_holder) || mp_load(&helper.is_running) ||
           may_ask_helper(age_ms) || may_stall(age_ms);
}

static long take_stall(void *unused)
{
    (void)unused;
    long fd = mp_open_idle_event();
    /* Where it was refused, the next is refused as quickly. */
    mp_store(&last.warmed, mp_now());
    if (fd >= 0)
        mp_sys_close((int)fd);
    return 0;
}

/* That is `record` or `attach`, which the process may outlive. */
static bool has_holder(void)
{
    int holder = mp_load(&mp_settings.perf_holder);
    if (holder && mp_sys(SYS_tgkill, holder, holder, 0) != -ESRCH)
        return true;
    mp_store(&mp_settings.perf_holder, 0);
    return false;
}

enum mp_warmth mp_seek_warmth(uint64_t now)
{
    /* Under a filter no ring is opened, which mp_open_rings() then reports. */
    if (is_warm(now) || mp_is_under_filter() || has_holder())
        return MP_MAY_OPEN;
    if (mp_load(&helper.is_running))
        return MP_WARMING;
    uint64_t age_ms = mp_ms_between(mp_state->start_tick, now);
    if (may_ask_helper(age_ms)) {
        bool started = mp_start_among_threads(&helper, take_stall, NULL);
        mp_store(&last.helped_ms, age_ms);
        if (started || mp_load(&helper.is_running))
            return MP_WARMING;
    }
    if (!may_stall(age_ms))
        return MP_COLD_STILL;
    mp_store(&last.stalled_ms, age_ms);
    return MP_MAY_OPEN;
}

void mp_forget_warmth(void)
{
    /* Most children need not copy this page. */
    if (helper.is_running || last.helped_ms || last.stalled_ms)
        helper.is_running = last.helped_ms = last.stalled_ms = 0;
}
