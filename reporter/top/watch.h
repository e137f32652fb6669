/* A dump and its live processes, read again and again. */
#pragma once

#include "blame/findings.h"
#include "render/json.h"
#include "top/recent.h"
#include "top/recent_heap.h"
#include "top/recent_locks.h"

/* In the order of MP_SORT_CHOICES. */
enum mp_top_sort {
    MP_TOP_TIME,
    MP_TOP_RATE,
    MP_TOP_P50,
    MP_TOP_P99,
    MP_TOP_MAX,
    MP_TOP_CALLS,
    MP_TOP_NAME,
    MP_TOP_SORTS
};
#define MP_SORT_CHOICES "time|rate|p50|p99|max|calls|name"

/* Set `path` and `symbolizer` in an otherwise zeroed one. */
struct mp_watch {
    char *path;
    struct mp_symbolizer *symbolizer;
    /* Of the latest snapshot. */
    struct mp_profile *profile;
    struct mp_findings *findings;
    struct mp_recent recent;
    struct mp_recent_locks recent_locks;
    struct mp_recent_heap recent_heap;
    size_t running; /* processes */
    mp_strings warnings;
    char *error;
};

/* Takes a snapshot. Returns 0, or -1 with `error` set, and then only release is allowed. */
int mp_watch_refresh(struct mp_watch *watch);
void mp_watch_release(struct mp_watch *watch);

/* `columns` is the width to fit function names to; 0 leaves them whole. */
void mp_watch_text(FILE *out, const struct mp_watch *watch, enum mp_top_sort sort, size_t columns);
/* The report's document, with calls in flight, deadlocks, locks, heap and each function's "recent".
 */
json_object *mp_watch_json(const struct mp_watch *watch);

/*
 * Shows the watch full-screen until the user quits, and returns 0; or -1, with `error` set, if the
 * terminal is unusable or a snapshot fails.
 */
int mp_watch_on_screen(struct mp_watch *watch, enum mp_top_sort sort, double interval_ns);
