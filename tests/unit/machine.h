/* Reasons to skip, asked of the kernel. Were the product asked, its own faults would be skips. */
#pragma once

#include <criterion/criterion.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Counts user space on this thread. */
static inline int open_or_skip(struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    attr.exclude_kernel = attr.exclude_hv = 1;
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    if (fd < 0 && attr.type == PERF_TYPE_HARDWARE && errno == ENOENT)
        cr_skip_test("this machine has no PMU");
    if (fd < 0)
        cr_skip_test("the kernel refuses perf events: %s", strerror(errno));
    return fd;
}

static inline void need_perf_events(void)
{
    close(open_or_skip(
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS}));
}

static inline void need_pmu(void)
{
    close(open_or_skip((struct perf_event_attr){.type = PERF_TYPE_HARDWARE,
                                                .config = PERF_COUNT_HW_INSTRUCTIONS}));
}

static inline void need_user_reads(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS};
#ifdef __aarch64__
    attr.config1 = 2; /* "rdpmc" in the PMU's format */
#endif
    int fd = open_or_skip(attr);
    struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    cr_assert_neq(page, MAP_FAILED);
    bool permitted = page->cap_user_rdpmc && page->index;
    munmap(page, getpagesize());
    close(fd);
    if (!permitted)
        cr_skip_test("this kernel does not let a thread read its own counters");
}
