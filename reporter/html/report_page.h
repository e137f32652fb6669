/* The report as a page: its JSON, with that of locks, slow calls and heap, and what charts need. */
#pragma once

#include "blame/findings.h"
#include "heap/heap.h"

#include <stdio.h>

struct mp_report_page {
    struct mp_locks *locks;
    struct mp_slow *slow;
    struct mp_heap *heap;
};

/*
 * Adds the breakdowns that the page shows to the options of the profile that is about to be made.
 */
struct mp_report_page *mp_report_page_new(struct mp_profile_options *options);
void mp_report_page_add(struct mp_report_page *page, const struct mp_section *section);
void mp_report_page_finish(struct mp_report_page *page);
/* Prints the page and frees it. */
void mp_report_page_print(struct mp_report_page *page, const struct mp_profile *profile,
                          const struct mp_findings *findings, FILE *out);
