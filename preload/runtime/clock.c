#include "runtime/clock.h"

#include "arch_glibc.h"
#include "base/sys.h"
#include "base/text.h"
#include "loader/dynamic.h"
#include "runtime/context.h"

enum { NS_PER_S = 1000000000, FIRST_INTERVALS_PER_S = 30 };

bool mp_clock_is_monotonic;

static int (*vdso_clock_gettime)(clockid_t, struct timespec *);

static struct reading {
    uint64_t tick, ns;
} first;
static uint64_t next_refinement;

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now;
    if (!vdso_clock_gettime || vdso_clock_gettime(clock, &now))
        return mp_sys_clock_ns(clock);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t mp_monotonic_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

/* The tightest of a few tries, since any one may be interrupted. */
static struct reading read_both_clocks(void)
{
    struct reading best = {0};
    uint64_t best_spread = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t before = mp_arch_ticks_ordered();
        uint64_t ns = read_ns(CLOCK_MONOTONIC_RAW);
        uint64_t spread = mp_arch_ticks_ordered() - before;
        if (spread < best_spread) {
            best_spread = spread;
            best = (struct reading){before + spread / 2, ns};
        }
    }
    return best;
}

/* The kernel stops offering the counter once it has seen it drift or differ between processors. */
static bool counter_is_stable(void)
{
    char sources[256];
    if (mp_sys_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                         sources, sizeof sources) <= 0)
        return mp_arch_clock_is_invariant();
    const char *found = mp_find(sources, MP_ARCH_CLOCKSOURCE " ");
    return (found && (found == sources || found[-1] == ' ')) ||
           mp_find(sources, " " MP_ARCH_CLOCKSOURCE " ");
}

const char *mp_clock_choose(bool want_monotonic)
{
    vdso_clock_gettime = mp_vdso_function(MP_VDSO_CLOCK_GETTIME);
    mp_clock_is_monotonic = true;
    if (want_monotonic)
        return "MONITORPROF_CLOCK asks for it";
    if (!mp_arch_clock_is_readable() || !counter_is_stable())
        return "this machine has no stable " MP_ARCH_CLOCK_NAME;
    mp_clock_is_monotonic = false;
    first = read_both_clocks();
    return NULL;
}

void mp_clock_start_image(void)
{
    uint64_t rough_hz = mp_clock_is_monotonic ? NS_PER_S : mp_arch_clock_rough_hz();
    mp_state->monotonic = mp_clock_is_monotonic;
    mp_state->interval_shift = 63 - __builtin_clzll(rough_hz / FIRST_INTERVALS_PER_S);
    mp_state->hz = rough_hz;
    mp_state->started_ns = read_ns(CLOCK_REALTIME);
    mp_state->start_tick = mp_now();
}

void mp_clock_measure_rate(void)
{
    if (mp_clock_is_monotonic)
        return;
    struct reading now = read_both_clocks();
    if (now.ns <= first.ns || now.tick <= first.tick)
        return;
    uint64_t ticks = now.tick - first.tick;
    mp_store(&mp_state->hz, (uint64_t)((unsigned __int128)ticks * NS_PER_S / (now.ns - first.ns)));
    mp_store(&next_refinement, now.tick + ticks);
}

void mp_clock_refine_rate(uint64_t now)
{
    if (now >= mp_load(&next_refinement))
        mp_clock_measure_rate();
}

uint64_t mp_ticks_of_ns(uint64_t ns)
{
    return (uint64_t)((unsigned __int128)ns * mp_load(&mp_state->hz) / NS_PER_S);
}

uint64_t mp_ns_of_ticks(uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * NS_PER_S / mp_load(&mp_state->hz));
}
