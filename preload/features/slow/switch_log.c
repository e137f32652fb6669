#include "features/slow/switch_log.h"

#include "base/sys.h"
#include "base/text.h"
#include "runtime/clock.h"
#include "runtime/context.h"
#include "runtime/helper.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    /* Logging every fault would make each a third slower. */
    FAULTS_PER_SAMPLE = 8,
    DATA_PAGES = 2,
    CLOCKS_AGREE_NS = 2000,
};

struct request {
    uint32_t tid;
    size_t size;
};

static long map_log(void *context)
{
    const struct request *request = context;
    struct perf_event_attr attr;
    mp_zero(&attr, sizeof attr);
    attr.size = sizeof attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.sample_period = FAULTS_PER_SAMPLE;
    attr.sample_type = PERF_SAMPLE_TIME;
    attr.context_switch = attr.sample_id_all = attr.write_backward = attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    long fd = mp_sys(SYS_perf_event_open, &attr, request->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    attr.exclude_kernel = attr.exclude_hv = 1;
    if (fd == -EACCES)
        fd = mp_sys(SYS_perf_event_open, &attr, request->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return fd;
    /* Read-only, so that the kernel overwrites the oldest records. */
    long page = mp_sys(SYS_mmap, NULL, request->size, PROT_READ, MAP_SHARED, fd, 0);
    mp_sys_close((int)fd);
    return page;
}

void mp_open_switch_log(struct mp_switch_log *log, uint32_t tid)
{
    /* A filter may answer perf_event_open() by killing the process. */
    if (mp_sys(SYS_prctl, PR_GET_SECCOMP))
        return;
    /* Claimed first: opening takes long enough for every thread to get here meanwhile. */
    if (mp_fetch_add(&mp_state->slow.switch_logs, 1) >= MP_MOST_SWITCH_LOGS) {
        mp_fetch_add(&mp_state->slow.switch_logs, -1);
        mp_pass_limit(MP_LIMIT_SWITCH_LOGS);
        return;
    }
    struct mp_aside aside;
    mp_step_aside(&aside);
    long page = mp_run_with_own_descriptors(
        map_log, &(struct request){tid, (1 + DATA_PAGES) * getauxval(AT_PAGESZ)});
    if (mp_sys_failed(page))
        mp_fetch_add(&mp_state->slow.switch_logs, -1);
    else
        *log = (struct mp_switch_log){(void *)page, mp_now()};
    mp_step_back(&aside);
}

void mp_close_switch_log(struct mp_switch_log *log)
{
    if (!log->page)
        return;
    mp_sys(SYS_munmap, log->page, log->page->data_offset + log->page->data_size);
    log->page = NULL;
    mp_fetch_add(&mp_state->slow.switch_logs, -1);
}

struct walk {
    uint64_t from_ns, to_ns, back_in_ns, samples;
    struct mp_evidence *evidence;
};

/* Records come newest first. */
static void add_record(struct walk *walk, uint64_t header, uint64_t ns)
{
    struct mp_evidence *evidence = walk->evidence;
    uint16_t misc = header >> 32;
    if ((uint32_t)header == PERF_RECORD_SAMPLE) {
        walk->samples += ns >= walk->from_ns && ns <= walk->to_ns;
    } else if (!(misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        walk->back_in_ns = ns;
    } else if (ns < walk->to_ns && walk->back_in_ns > walk->from_ns) {
        evidence->least_off_ns += MP_MIN(walk->back_in_ns, walk->to_ns) - MP_MAX(ns, walk->from_ns);
        evidence->switches++;
        *(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? &evidence->preempted : &evidence->blocked) =
            true;
    }
}

static bool walk_log(const volatile struct perf_event_mmap_page *page, struct walk *walk)
{
    const volatile uint64_t *words = (const void *)((uintptr_t)page + page->data_offset);
    uint64_t size = page->data_size, count = size / sizeof *words, at = page->data_head;
    /* The head counts down from 0. Each record is a header and a time. */
    for (; at; at += 2 * sizeof *words) {
        uint64_t header = words[at / sizeof *words % count];
        uint64_t ns = words[(at / sizeof *words + 1) % count];
        uint32_t type = (uint32_t)header;
        if (at - page->data_head >= size ||
            (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_SWITCH))
            return false;
        add_record(walk, header, ns);
        if (ns < walk->from_ns)
            break;
    }
    return true;
}

bool mp_read_switch_log(const struct mp_switch_log *log, uint64_t start, uint64_t end,
                        struct mp_evidence *evidence)
{
    if (!log->page || start < log->since)
        return false;
    uint64_t before, now_ns;
    int tries = 0;
    do {
        if (++tries > 4)
            return false;
        before = mp_now_ordered();
        now_ns = mp_monotonic_ns();
    } while (mp_ns_of_ticks(mp_now_ordered() - before) > CLOCKS_AGREE_NS);
    mp_zero(evidence, sizeof *evidence);
    struct walk walk = {now_ns - mp_ns_of_ticks(before - start),
                        now_ns - mp_ns_of_ticks(before - end), 0, 0, evidence};
    if (!walk_log(log->page, &walk))
        return false;
    evidence->most_off_ns = evidence->least_off_ns;
    evidence->least_faults = walk.samples ? (walk.samples - 1) * FAULTS_PER_SAMPLE + 1 : 0;
    evidence->most_faults = (walk.samples + 1) * FAULTS_PER_SAMPLE - 1;
    return true;
}
