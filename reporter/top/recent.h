/* What happened between two snapshots: the difference of their histograms, bucket by bucket. */
#pragma once

#include "model/stats.h"

struct mp_recent_function {
    char *identity;
    struct mp_stats stats; /* without self time and events */
    UT_hash_handle hh;
};

struct mp_recent {
    double window_ns;                     /* between the last two snapshots; 0 after only one */
    struct mp_recent_function *functions; /* a table */
    uint64_t taken_ns;
    struct mp_recent_image *images;
};

/* Start from all zeros. For each snapshot: begin, add its sections, and read. */
void mp_recent_begin(struct mp_recent *recent, uint64_t now_ns);
void mp_recent_add(struct mp_recent *recent, const struct mp_section *section);
void mp_recent_release(struct mp_recent *recent);

/* Never NULL: a function that was not called has no calls. */
const struct mp_recent_function *mp_recent_of(const struct mp_recent *recent, const char *identity);
