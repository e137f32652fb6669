/*
 * The kernel maps its clocks' data just below the vDSO, in a layout that it does not promise. So
 * the page is recognised by what it holds, and a thread that sees the word stand still for longer
 * than a tick or two stops relying on it.
 */
#include "runtime/pulse.h"

#include "arch_glibc.h"
#include "base/sys.h"
#include "loader/dynamic.h"
#include "runtime/sandbox.h"
#include "unwind/memory.h"

#include <linux/capability.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum { PAGES_SEARCHED = 8, TRIES = 3, LONGEST_TICK_NS = 10 * 1000 * 1000 };

/* The inode of /proc/self/ns/time outside any time namespace. */
#define FIRST_TIME_NAMESPACE 0xeffffffaU

typedef int clock_function(clockid_t, struct timespec *);

static const uint32_t no_pulse;
const uint32_t *mp_pulse = &no_pulse;

static bool holds_coarse_time(uintptr_t page, clock_function *get_time)
{
    const uint64_t *words = (const uint64_t *)page;
    for (int tries = 0; tries < TRIES; tries++) {
        struct timespec now, later;
        if (get_time(CLOCK_REALTIME_COARSE, &now))
            return false;
        for (size_t i = 1; i < MP_PAGE / sizeof *words; i++)
            if (mp_load(&words[i]) == (uint64_t)now.tv_nsec &&
                mp_load(&words[i - 1]) == (uint64_t)now.tv_sec)
                return &words[i - 1] != (const void *)&now;
        if (get_time(CLOCK_REALTIME_COARSE, &later) || later.tv_nsec == now.tv_nsec)
            break;
    }
    return false;
}

/* In a time namespace the data has another page, which goes away if the process leaves it. */
static bool may_lose_page(void)
{
    struct stat namespace = {0};
    if (mp_sys(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/time", &namespace, 0) ||
        namespace.st_ino == FIRST_TIME_NAMESPACE)
        return false;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return !mp_survives(SYS_capget, 0, 0, 0) || mp_sys(SYS_capget, &header, sets) ||
           sets[0].permitted >> CAP_SYS_ADMIN & 1;
}

static const uint32_t *search(clock_function *get_time)
{
    uintptr_t page = getauxval(AT_SYSINFO_EHDR), step = getauxval(AT_PAGESZ);
    for (int i = 0; page && i < PAGES_SEARCHED; i++) {
        page -= step;
        if (!mp_page_is_readable(page) || !holds_coarse_time(page, get_time))
            continue;
        if (may_lose_page())
            break;
        const uint32_t *count = (const uint32_t *)page;
        while (!mp_load(count))
            count++;
        return count;
    }
    return &no_pulse;
}

uint32_t mp_find_pulse(void)
{
    static clock_function *get_time;
    static uint32_t tick_ns;
    if (!get_time) {
        get_time = mp_vdso_function(MP_VDSO_CLOCK_GETTIME);
        clock_function *get_resolution = mp_vdso_function(MP_VDSO_CLOCK_GETRES);
        struct timespec tick;
        bool known = get_resolution && !get_resolution(CLOCK_REALTIME_COARSE, &tick);
        tick_ns = known ? tick.tv_nsec : LONGEST_TICK_NS;
    }
    /* A forked child has its parent's, unless it was born into a time namespace. */
    bool is_kept = mp_pulse != &no_pulse &&
                   holds_coarse_time((uintptr_t)mp_pulse & -(uintptr_t)MP_PAGE, get_time);
    if (get_time && !is_kept)
        mp_store(&mp_pulse, search(get_time));
    return mp_pulse == &no_pulse ? 0 : tick_ns;
}
