/*
 * Who allocates and holds memory: see docs/heap.md. A sampled block counts for all those that it
 * stands for, so every figure here is an estimate unless each block is followed.
 */
#pragma once

#include "base/compiler.h"
#include "base/text.h"
#include "profile/limits.h"
#include "profile/ref.h"

#include <stdbool.h>

enum mp_heap_mode { MP_HEAP_OFF, MP_HEAP_SAMPLED, MP_HEAP_EXACT };

static inline const char *mp_heap_mode_name(unsigned mode)
{
    static const char *const names[] = {"off", "sampled", "exact"};
    return names[MP_MIN(mode, (unsigned)MP_HEAP_EXACT)];
}

/* Mappings are counted apart from the heap. */
enum mp_memory_kind { MP_OF_HEAP, MP_OF_MAPPINGS, MP_MEMORY_KINDS };

enum {
    MP_PARTS_PER_BLOCK = 256,
    MP_VARIANCE_UNIT = 4096, /* square bytes, or square ticks */
    MP_LIFETIMES = 8,        /* under 1 us, under 10 us, and so on; the last from 1 s up */
    MP_CHECKPOINTS = 12,
    MP_POINTS_PER_PAGE = 64,
    MP_POINT_PAGES = 16,
};

struct mp_amount {
    uint64_t bytes, blocks, variance; /* the last is that of `bytes` */
};

static inline struct mp_amount mp_load_amount(const struct mp_amount *amount)
{
    return (struct mp_amount){mp_load(&amount->bytes), mp_load(&amount->blocks),
                              mp_load(&amount->variance)};
}

/* They only ever rise. */
struct mp_heap_counts {
    uint64_t samples;
    struct mp_amount allocated;
    uint64_t ticks, ticks_variance; /* of the calls that allocated, net of the probes */
    uint64_t temporary, freed_elsewhere, lifetimes[MP_LIFETIMES];
};

/*
 * The blocks of one stack, function and size class. Nobody visits all sites at a new peak or a
 * checkpoint: each saves what it held then before its next change.
 */
struct mp_heap_site {
    mp_ref next, next_of_stack, stack;
    struct mp_heap_key {
        uint16_t probe;
        uint8_t size_class, kind;
    } key;
    uint64_t peak, checkpoint; /* the latest that it has saved for */
    struct mp_amount live, at_peak;
    struct mp_heap_counts counts;
    uint64_t held[MP_CHECKPOINTS]; /* a ring, by checkpoint */
    /* `ctl` cannot clear the counts, since the process may be adding to them without a lock. */
    struct mp_heap_counts at_reset;
    struct mp_amount left; /* by the state's earlier tenants */
};

struct mp_ledger {
    /* These two come first and change as one, or a peak could be raised after the blocks that made
     * it have gone. */
    _Alignas(16) uint64_t live;
    uint64_t peak;
    uint64_t peak_at;
    uint64_t most; /* since the latest point */
};

struct mp_heap_point {
    uint64_t at; /* written last */
    uint64_t live, most, mapped;
    uint64_t resident, anonymous; /* without the recorder's own; 0 if they cannot be read */
};

struct mp_heap_of_image {
    uint8_t mode;         /* enum mp_heap_mode */
    uint8_t is_inherited; /* by a forked child, which knows nothing of its parent's blocks */
    uint8_t coarsest;     /* the logarithm of the longest mean gap that was drawn */
    uint8_t has_roles;    /* some blocks are from the user's own functions */
    mp_ref sites, without_stack;
    uint32_t site_count, point_count;
    uint32_t level; /* of the mean gap: see features/heap/rate.c */
    uint64_t paid_until, point_due, reading_due;
    uint64_t unseen_frees;     /* samples whose address was handed out again */
    uint64_t lost_bytes;       /* allocated, and not followed for lack of room */
    struct mp_heap_point last; /* as the image ended */
    mp_ref point_pages[MP_POINT_PAGES];
    _Alignas(MP_LINE) struct mp_ledger ledgers[MP_MEMORY_KINDS];
};

struct mp_heap_of_thread {
    uint64_t latest;   /* the address of its latest sample */
    uint64_t gap_then; /* while mp_self.until_sample is still this, it has not allocated since */
    uint8_t shift;     /* the logarithm of the mean that its gap was drawn with; 0 for none */
    uint8_t is_drawn;
    mp_ref recent_stacks; /* means something only inside the process */
};

/* Whether a call's block is to be a sample. */
struct mp_heap_pick {
    uint64_t is_picked : 8, shift : 8;
    uint64_t began : 48; /* in net time */
};

/* What a call by name must remember until it returns. */
struct mp_heap_of_frame {
    uint64_t place;         /* its hidden block, where it stores its result, or its old mapping */
    uint64_t extent, began; /* the length of that mapping; and when the call began */
    struct mp_heap_pick pick;
};

/* A limit on stacks or sites, which is higher if every block is followed. */
static inline uint32_t mp_heap_limit(const struct mp_heap_of_image *heap, uint32_t usual)
{
    return heap->mode == MP_HEAP_EXACT ? usual * MP_EXACT_FACTOR : usual;
}

/* Checkpoints lie at 1, 1.25, 1.5 and 1.75 times each power of two. This is the latest by `age`. */
static inline uint64_t mp_checkpoint_of(uint64_t age)
{
    unsigned power = 63 - __builtin_clzll(MP_MAX(age, UINT64_C(1) << 8));
    return UINT64_C(4) * power + (age >> (power - 2) & 3);
}

static inline uint64_t mp_age_of_checkpoint(uint64_t checkpoint)
{
    return (4 + checkpoint % 4) << (checkpoint / 4 - 2);
}

/* libc also exports its functions with leading underscores. */
static inline bool mp_is_libc_name(const char *name, const char *plain)
{
    while (*name == '_')
        name++;
    return mp_equal(name, plain);
}

static inline bool mp_maps_memory(const char *name)
{
    return mp_is_libc_name(name, "mmap") || mp_is_libc_name(name, "mmap64");
}
