/* What is known of a set of calls: a function's, or one row of its breakdown. Starts as zeros. */
#pragma once

#include "model/distribution.h"
#include "model/net.h"

struct mp_event_stats {
    char *name;
    struct mp_distribution values; /* per call; `sum` is the total */
    double probe;                  /* how much of that total empty calls would have counted */
    uint64_t missed;
};

enum mp_coverage { MP_ALL_RECORDED, MP_PART_RECORDED, MP_PART_MEASURED, MP_NONE_RECORDED };

/* Calls in processes where sampling picked none, and the sampled calls that price them. */
struct mp_picks {
    double unpicked, picked, picked_ns;
};

/* `ns` is the row's total, already scaled up for sampling. */
void mp_picks_add_row(struct mp_picks *picks, const struct mp_dump_row *row, double ns);
void mp_picks_merge(struct mp_picks *to, const struct mp_picks *from);
/* What the unpicked calls took, if the picked ones took `picked_ns`. 0 if none was picked. */
double mp_unpicked_ns(const struct mp_picks *picks, double picked_ns);

struct mp_stats {
    uint64_t calls;      /* known exactly */
    double shared_calls; /* further ones, shared out among rows by estimate */
    uint64_t contended;
    double failed;
    uint64_t stalls;             /* timed for their length, whatever the sampling */
    double forwarded;            /* calls that another allocator function made for its own caller */
    uint64_t untimed;            /* though sampling did not pass over them */
    uint64_t in_flight;          /* of those; known for a whole function only */
    uint64_t untimed_inner;      /* calls inside these whose time is still in `self_ns` */
    bool estimated;              /* sampling passed over some calls, so times are scaled up */
    bool self_estimated;         /* the same, or calls that may have been inside them */
    struct mp_distribution time; /* time.count calls were timed */
    double self_ns, recursive_ns;
    struct mp_probe_time total_probes, self_probes;
    double recursive_probes_ns;
    uint64_t calls_inside_idle; /* timed ones */
    double inside_idle_ns;      /* of the total: what may be part of another idle call's */
    enum mp_coverage coverage;  /* of the run; known for a whole function only */
    /* Likewise: whether `ctl` added or removed it, and the most that a process missed of it. */
    bool steered;
    double unmeasured_ns;
    struct mp_picks picks;
    double picked_self_ns, picked_probes_ns, picked_self_probes_ns;
    MP_VECTOR(struct mp_event_stats) events;
};

/* Adds a row's own calls. The function's `skipped` records are left to the two below. */
void mp_stats_add_row(struct mp_stats *stats, const struct mp_section *section,
                      const struct mp_dump_row *row);
/* For keys that such records have: function, thread, process. */
void mp_stats_add_skipped(struct mp_stats *stats, const struct mp_dump_skipped *skipped);
/* For keys that they lack, such as site and size: adds the row's estimated share of them. */
void mp_stats_share_skipped(struct mp_stats *stats, const struct mp_dump_row *row);
void mp_stats_add_interval(struct mp_stats *stats, const struct mp_section *section,
                           const struct mp_dump_interval *interval);
void mp_stats_merge(struct mp_stats *to, const struct mp_stats *from);
void mp_stats_free(struct mp_stats *stats);

uint64_t mp_stats_calls(const struct mp_stats *stats);
/* Less the forwarded ones, so that an allocation counts once. */
uint64_t mp_stats_direct_calls(const struct mp_stats *stats);
/* Whether stalls were timed, and no call that could stand for those that sampling passed over. */
bool mp_stats_has_only_stalls(const struct mp_stats *stats);
/* The same, or sampling passed over every call. */
bool mp_stats_lacks_sample(const struct mp_stats *stats);
/* Time inside the calls, recursion counted once. NAN if none was timed. */
double mp_stats_total_ns(const struct mp_stats *stats);
/* The same, less measured calls inside them. NAN also for statistics made from intervals. */
double mp_stats_self_ns(const struct mp_stats *stats);
/* For histograms: `time`, with the calls at a rate that timed none. The caller frees it. */
struct mp_distribution mp_stats_durations(const struct mp_stats *stats);
/* For an idle function: the share of its total that no other idle call includes. */
double mp_stats_outside_idle(const struct mp_stats *stats);
/* Why there are no times, or NULL if there are. */
const char *mp_stats_untimed_reason(const struct mp_stats *stats);
/* NULL if that counter was not read. */
const struct mp_event_stats *mp_stats_event(const struct mp_stats *stats, const char *name);

/* Those as measured come first, in the order of MP_MEASURE_CHOICES. */
enum mp_measure {
    MP_CALLS,
    MP_TOTAL,
    MP_SELF,
    MP_MINIMUM,
    MP_MEAN,
    MP_P50,
    MP_P90,
    MP_P99,
    MP_P999,
    MP_MAXIMUM,
    MP_NET_TOTAL,
    MP_NET_SELF,
    MP_MEASURE_COUNT
};
#define MP_MEASURE_CHOICES "calls|total|self|min|mean|p50|p90|p99|p99.9|max"

/* NAN if it is not known. */
double mp_stats_measure(const struct mp_stats *stats, enum mp_measure measure);
/*
 * A time from MP_TOTAL to MP_MAXIMUM, without the probes. Each call is taken to have had an equal
 * part of them.
 */
struct mp_net mp_stats_net(const struct mp_stats *stats, enum mp_measure measure);
/* The same before it is clipped at 0, to be added to others. */
struct mp_net mp_stats_signed_net(const struct mp_stats *stats, enum mp_measure measure);
/* The net time, or else the one measured: for where there must be a figure. */
double mp_stats_best_ns(const struct mp_stats *stats, enum mp_measure measure);
/* Why calls that were timed have no net times, or NULL. */
const char *mp_stats_gross_reason(const struct mp_stats *stats);
/* Its name in JSON and CSV: "calls", "total_ns", "p999_ns". */
const char *mp_measure_field(enum mp_measure measure);
/* Negative if `a` has more of it, total and self being net. What is not known goes last. */
int mp_stats_compare(const struct mp_stats *a, const struct mp_stats *b, enum mp_measure measure);
