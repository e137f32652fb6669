/* What the files that build a profile share. */
#pragma once

#include "model/measuring.h"
#include "model/profile.h"
#include "model/recorded.h"

struct mp_profile_builder {
    struct mp_measured *functions;
    /* The profile's function for each of the current section's, by index. */
    struct mp_measured **counterparts;

    struct mp_tally *notes, *unresolved, *uncounted, *selections;
    double probe_sum, cost_sum, calibrated_calls;
    mp_recorded_spans spans;
    mp_slowed_spans slowed;
};

/* breakdown.c */
/* Finds or adds a row. A new one has no key yet. */
struct mp_by_row *mp_group_of(struct mp_breakdown *breakdown, const char *identity);
/* Adds a thread's rows, or one interval, to the breakdowns that were asked for, except by time. */
void mp_break_down_thread(struct mp_profile *profile, const struct mp_section *section,
                          const struct mp_dump_thread *thread);
void mp_break_down_interval(struct mp_profile *profile, const struct mp_section *section,
                            const struct mp_dump_interval *interval);
void mp_breakdown_merge(struct mp_breakdown *to, const struct mp_breakdown *from);
/* Takes the keys that the stacks have now, and joins the rows that nothing tells apart. */
void mp_breakdown_relabel(struct mp_breakdown *callers);
/* Rounds the rows' estimated calls so that they still add up to the function's. */
void mp_breakdown_round(struct mp_breakdown *breakdown);
/* A NULL measure sorts by number. */
void mp_breakdown_sort(struct mp_breakdown *breakdown, const enum mp_measure *measure);
void mp_breakdown_free(struct mp_breakdown *breakdown);

/* by_origin.c. Also serves mp_profile.allocators. */
void mp_break_down_by_origin(struct mp_profile *profile, const struct mp_section *section);

/* paths.c */
void mp_add_paths(struct mp_profile *profile, const struct mp_section *section);
/* Gives the calls that have no site a path without frames. */
void mp_finish_paths(struct mp_profile *profile);

/* coverage.c */
void mp_add_coverage(struct mp_measured *function, const struct mp_section *section,
                     const struct mp_dump_function *from);
/*
 * Once the profile knows its recorded time. Drops the functions of which there is nothing to say.
 */
void mp_finish_coverage(struct mp_profile *profile);

/* timeline.c */
/* Serves MP_BY_TIME and the window. */
void mp_add_intervals(struct mp_profile *profile, const struct mp_section *section);
void mp_label_timelines(struct mp_profile *profile);

/* remarks.c */
void mp_add_remarks(struct mp_profile_builder *builder, const struct mp_section *section);
void mp_finish_remarks(struct mp_profile *profile);
void mp_remarks_free(mp_notices *remarks);
