#include "features/slow/ring.h"

#include "base/sys.h"
#include "base/text.h"
#include "features/slow/evidence.h"
#include "features/slow/guarded_load.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/context.h"
#include "runtime/helper.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

enum {
    /* Each record is a header and a time. */
    RECORD_SIZE = 16,
    PART_OF_LOCKED_MEMORY = 4,
    MOST_PAGES = 4096,
    CLOCKS_AGREE_NS = 2000,
    /* NTP may bend CLOCK_MONOTONIC by one part in this many. */
    RATES_AGREE = 2000,
};

static uint32_t pages_of(const struct mp_ring *ring)
{
    return ring->has_switches ? 3 : 2;
}

struct request {
    struct mp_ring *rings;
    uint32_t count, tid;
    size_t page_size;
    uint64_t most_pages;
};

bool mp_is_under_filter(void)
{
    return mp_sys(SYS_prctl, PR_GET_SECCOMP);
}

static void describe_faults(struct perf_event_attr *attr)
{
    mp_zero(attr, sizeof *attr);
    attr->size = sizeof *attr;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_PAGE_FAULTS;
}

static long open_event(const struct perf_event_attr *attr, uint32_t tid)
{
    return mp_sys(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

long mp_open_idle_event(void)
{
    struct perf_event_attr attr;
    describe_faults(&attr);
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    return open_event(&attr, 0);
}

static long map_ring(const struct mp_ring *ring, const struct request *request)
{
    struct perf_event_attr attr;
    describe_faults(&attr);
    attr.sample_period = ring->period;
    attr.sample_type = PERF_SAMPLE_TIME;
    attr.context_switch = ring->has_switches;
    attr.sample_id_all = attr.write_backward = attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    long fd = open_event(&attr, request->tid);
    attr.exclude_kernel = attr.exclude_hv = 1;
    if (fd == -EACCES)
        fd = open_event(&attr, request->tid);
    if (fd < 0)
        return fd;
    /* Read-only, so that the kernel overwrites the oldest records. */
    long page =
        mp_sys(SYS_mmap, NULL, pages_of(ring) * request->page_size, PROT_READ, MAP_SHARED, fd, 0);
    mp_sys_close((int)fd);
    return mp_sys_failed(page) ? -ENOMEM : page;
}

/* Before the opening, which takes long enough for every thread to get here meanwhile. */
static bool claim_pages(uint32_t pages, uint64_t most)
{
    if (mp_fetch_add(&mp_state->slow.ring_pages, pages) + pages <= most)
        return true;
    mp_fetch_add(&mp_state->slow.ring_pages, -pages);
    return false;
}

/* Records have the host's time, and a time namespace may shift ours. */
static __attribute__((noinline)) bool clock_is_shifted(void)
{
    /* The first line is "monotonic SECONDS NANOSECONDS". */
    char text[64];
    mp_sys_read_file("/proc/self/timens_offsets", text, sizeof text);
    for (const char *at = text; *at && *at != '\n'; at++)
        if (*at >= '1' && *at <= '9')
            return true;
    return false;
}

static long map_rings(void *context)
{
    const struct request *request = context;
    if (clock_is_shifted())
        return -EOPNOTSUPP;
    for (struct mp_ring *ring = request->rings; ring < request->rings + request->count; ring++) {
        if (ring->page || !ring->period)
            continue;
        if (!claim_pages(pages_of(ring), request->most_pages))
            return -ENOMEM;
        long page = map_ring(ring, request);
        if (mp_sys_failed(page)) {
            mp_fetch_add(&mp_state->slow.ring_pages, -pages_of(ring));
            return page;
        }
        ring->since = mp_now();
        mp_store(&ring->page, (void *)page);
    }
    return 0;
}

/* Before Linux 4.17, a preemption is recorded as if the thread had blocked. */
static __attribute__((noinline)) bool kernel_tells_preemptions(void)
{
    struct utsname names;
    uint64_t major = 0, minor = 0;
    names.release[0] = '\0';
    mp_sys(SYS_uname, &names);
    const char *at = mp_parse_number(names.release, 10, &major);
    return at && *at && mp_parse_number(at + 1, 10, &minor) &&
           (major > 4 || (major == 4 && minor >= 17));
}

bool mp_open_rings(struct mp_ring *rings, uint32_t count, uint32_t tid)
{
    if (mp_is_under_filter() || !kernel_tells_preemptions())
        return false;
    mp_prepare_guarded_loads();
    struct rlimit limit = {0, 0};
    mp_sys(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    size_t page_size = getauxval(AT_PAGESZ);
    uint64_t most = MP_MIN(limit.rlim_cur / PART_OF_LOCKED_MEMORY / page_size, (rlim_t)MOST_PAGES);
    long error = mp_load(&mp_state->slow.ring_pages) + 2 > most
                     ? -ENOMEM
                     : mp_run_with_own_descriptors(
                           map_rings, &(struct request){rings, count, tid, page_size, most});
    /* Without a threshold, the readings serve nearly as well. */
    if (error == -ENOMEM && !rings->page && mp_load(&mp_state->slow.threshold_ns))
        mp_pass_limit(MP_LIMIT_SWITCH_LOGS);
    return !error || error == -ENOMEM || error == -EAGAIN || error == -EMFILE;
}

void mp_close_ring(struct mp_ring *ring)
{
    if (!ring->page)
        return;
    mp_sys(SYS_munmap, ring->page, ring->page->data_offset + ring->page->data_size);
    mp_store(&ring->page, NULL);
    mp_fetch_add(&mp_state->slow.ring_pages, -pages_of(ring));
}

uint64_t mp_ring_records(const struct mp_ring *ring)
{
    /* A child has no ring, and a signal handler may make one at any point. The stamp tells. */
    uint64_t stamp = mp_load_acquire(&mp_image.stamp);
    const volatile struct perf_event_mmap_page *page = mp_load(&ring->page);
    uint64_t head = stamp && page ? mp_guarded_load(&page->data_head, &mp_image.stamp, stamp) : 0;
    /* It counts down from 0. */
    return -head / RECORD_SIZE;
}

bool mp_stretch_of_ticks(uint64_t start, uint64_t end, struct mp_stretch *stretch)
{
    for (int tries = 0; tries < 4; tries++) {
        uint64_t before = mp_now_ordered(), now_ns = mp_monotonic_ns();
        uint64_t spread = mp_now_ordered() - before, now = before + spread / 2;
        uint64_t spread_ns = mp_ns_of_ticks(spread), ago_ns = mp_ns_of_ticks(now - start);
        *stretch = (struct mp_stretch){now_ns - ago_ns, now_ns - mp_ns_of_ticks(now - end),
                                       spread_ns / 2 + ago_ns / RATES_AGREE};
        /* The first try finds the caches cold. */
        if (tries && spread_ns <= CLOCKS_AGREE_NS)
            return true;
    }
    return false;
}

static void add_time_off(struct mp_ring_summary *summary, struct mp_stretch stretch,
                         uint64_t out_ns, uint64_t in_ns, bool preempted)
{
    if (out_ns + stretch.doubt_ns >= stretch.to_ns || in_ns <= stretch.from_ns + stretch.doubt_ns)
        return;
    summary->off_ns += MP_MIN(in_ns, stretch.to_ns) - MP_MAX(out_ns, stretch.from_ns);
    summary->switches++;
    *(preempted ? &summary->preempted : &summary->blocked) = true;
}

bool mp_sum_up_ring(const struct mp_ring *ring, struct mp_stretch stretch,
                    struct mp_ring_summary *summary)
{
    const volatile struct perf_event_mmap_page *page = ring->page;
    const volatile uint64_t *words = (const void *)((uintptr_t)page + page->data_offset);
    uint64_t size = page->data_size, count = size / sizeof *words, head = page->data_head;
    uint64_t at = head, back_in_ns = 0, oldest_ns = stretch.to_ns, samples = 0;
    mp_zero(summary, sizeof *summary);
    /* Newest first. A preemption adds records meanwhile, in place of the oldest. */
    for (; at; at += RECORD_SIZE) {
        uint64_t header = words[at / sizeof *words % count];
        uint64_t ns = words[(at / sizeof *words + 1) % count];
        if (at - page->data_head >= size) {
            summary->unseen_ns = mp_excess(oldest_ns, stretch.from_ns) + 1;
            break;
        }
        uint32_t type = (uint32_t)header;
        uint16_t misc = header >> 32;
        if (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_SWITCH)
            return false;
        if (ns + stretch.doubt_ns < stretch.from_ns) {
            summary->records_before = -at / RECORD_SIZE;
            break;
        }
        /* A fault is recorded as it begins, and no call starts in the middle of one. */
        if (type == PERF_RECORD_SAMPLE)
            samples += ns + MP_QUICKEST_FAULT_NS >= stretch.from_ns + stretch.doubt_ns &&
                       ns + stretch.doubt_ns < stretch.to_ns;
        else if (misc & PERF_RECORD_MISC_SWITCH_OUT)
            add_time_off(summary, stretch, ns, back_in_ns,
                         misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        else
            back_in_ns = ns;
        oldest_ns = MP_MIN(ns, oldest_ns);
    }
    summary->least_faults = mp_least_faults(ring, samples);
    return true;
}
