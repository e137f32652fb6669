/*
 * Who allocates and holds memory, over any number of sections: see docs/heap.md. Add sections,
 * finish, read, and free. The symbolizer must outlive the result.
 */
#pragma once

#include "common/memory.h"
#include "dump/heap_records.h"
#include "model/stats.h"
#include "symbols/symbolizer.h"

/* Of a site, a line or everything. Blocks are fractions if they are estimates. */
struct mp_heap_figures {
    struct mp_dump_amount allocated, live; /* of all processes */
    struct mp_dump_amount peak;            /* of the one with the highest peak, at that moment */
    double held[MP_CHECKPOINTS];           /* bytes, of that process too */
    double held_last;                      /* and at its end */
    double temporary, freed_elsewhere, lifetimes[MP_LIFETIMES];
    uint64_t samples;
    double blocks_variance; /* of allocated.blocks */
    double sparsest;        /* the most blocks that one sample of its sizes can stand for, less 1 */
    double timed_blocks;    /* those that `time` is known for: see mp_heap_time() */
    struct mp_net time;
    bool shares_time; /* with other stacks through the same call site */
};

/* A site is a stack from the user's own code outwards. A line is all that start with one frame. */
struct mp_heap_place {
    struct mp_heap_figures figures;
    struct mp_heap_place *line; /* of a site; NULL for a line */
    size_t site_count;          /* of a line */
    size_t order;               /* of its first record */
    bool is_cut;                /* outer frames are missing */
    UT_hash_handle hh;
    size_t count;                          /* at least 1, and 1 for a line */
    const struct mp_named_frame *frames[]; /* innermost first; show their `label` */
};

typedef MP_VECTOR(struct mp_heap_place *) mp_heap_places;

struct mp_heap_process {
    uint64_t image, pid, earlier;
    int64_t rank; /* -1 outside a job */
    size_t order; /* of its section */
    char *command;
    enum mp_end end;
    bool is_measured, is_estimated;
    double elapsed_ns, allocated_bytes, peak_bytes, live_bytes;
};

/* The heap, or the mappings. */
struct mp_heap_account {
    bool is_measured; /* in some process; if not, the figures are unknown, and `notes` say why */
    bool is_estimated;
    double gap, lost_bytes;
    struct mp_heap_figures total;
    mp_heap_places sites, lines; /* once finished, the highest peak first */
    uint64_t peak_pid;
    double peak_at_ns; /* since the start of that process */
    struct mp_heap_place *site_table, *line_table;
};

/* Bytes. Those of the resident set are NAN if they are not known. */
struct mp_heap_moment {
    double at_ns, live, most, mapped, resident, anonymous;
};

struct mp_heap_note {
    const char *kind; /* docs/json.md lists them */
    char *text;       /* whole sentences */
    size_t processes;
};

struct mp_heap_options {
    bool lines_only; /* leaves out the sites, which cost most */
};

struct mp_heap {
    struct mp_heap_options options;
    struct mp_heap_account of[MP_MEMORY_KINDS];
    MP_VECTOR(struct mp_heap_process) processes; /* once finished, the highest peak first */
    MP_VECTOR(struct mp_heap_note) notes;

    /* Of the process with the highest peak of the heap. */
    MP_VECTOR(struct mp_heap_moment) curve;
    bool had_blocks; /* before it was recorded */
    bool has_checkpoints;
    double reset_ns, checkpoints_ns[MP_CHECKPOINTS];

    struct mp_stats allocating, freeing; /* the outermost calls; see mp_stats_net() */
    double unsampled_calls;              /* of a function, caller and size that has no sample */
    struct mp_symbolizer *symbolizer;
    struct mp_heap_frames *frames;
};

struct mp_heap *mp_heap_new(struct mp_symbolizer *symbolizer, struct mp_heap_options options);
void mp_heap_add(void *heap, const struct mp_section *section); /* an mp_section_visitor */
void mp_heap_finish(struct mp_heap *heap);
void mp_heap_free(struct mp_heap *heap); /* accepts NULL */

enum mp_heap_measure {
    MP_HEAP_PEAK,
    MP_HEAP_LIVE,
    MP_HEAP_ALLOCATED,
    MP_HEAP_ALLOCATIONS,
    MP_HEAP_TEMPORARY,
    MP_HEAP_TIME,
};
#define MP_HEAP_MEASURE_CHOICES "peak|live|allocated|allocations|temporary|time"

/* The greatest first. */
void mp_heap_sort(struct mp_heap *heap, enum mp_heap_measure measure);

/* figures.c. The first sums a section that has a heap, without naming anything. */
struct mp_heap_figures mp_heap_of_section(const struct mp_section *section,
                                          enum mp_memory_kind kind);
double mp_heap_value(const struct mp_heap_figures *figures, enum mp_heap_measure measure);
/* How far off that can be, in 95 runs of 100 or more. 0 if it is exact. */
double mp_heap_error(const struct mp_heap *heap, enum mp_memory_kind kind,
                     const struct mp_heap_figures *figures, enum mp_heap_measure measure);
/* The same for the share of its blocks that were temporary, or freed elsewhere. */
double mp_heap_share_error(const struct mp_heap *heap, enum mp_memory_kind kind,
                           const struct mp_heap_figures *figures);
/* In the calls that allocated, net of the probes. NAN if too few of them were timed. */
struct mp_net mp_heap_time(const struct mp_heap_figures *figures);
/* The median block's index in `lifetimes`; MP_LIFETIMES if it was never freed, -1 without any. */
int mp_heap_typical_lifetime(const struct mp_heap_figures *figures);

/* notes.c */
bool mp_heap_misses_frees(const struct mp_section *section); /* that has a heap */
bool mp_heap_is_measured(const struct mp_section *section, enum mp_memory_kind kind);
