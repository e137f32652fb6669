/* Adding to a thread's histograms. A signal handler may do the same at any point. */
#pragma once

#include "arch_local.h"
#include "runtime/context.h"

/* After a bucket's count has wrapped. */
MP_COLD void mp_histogram_carry(struct mp_histogram *histogram, uint32_t bucket);

/* For a bucket that exists, and a value between the minimum and maximum. Else returns false. */
bool mp_histogram_add_sparse(struct mp_histogram *histogram, uint64_t value);

/*
 * The same, inline for short calls. The next clock reading waits for this to finish, so what counts
 * is the chain of steps that depend on `value`: here there is one.
 */
MP_INLINE bool mp_histogram_add_inline(struct mp_histogram *histogram, uint64_t value)
{
    mp_ref dense = histogram->dense;
    if (mp_unlikely(value >= MP_DENSE_VALUES || !dense))
        return mp_histogram_add_sparse(histogram, value);
    uint32_t *counts = ((struct mp_dense *)mp_at(dense))->counts;
    mp_local_add(&histogram->sum, value);
    if (mp_unlikely(mp_local_increment32(&counts[value])))
        mp_histogram_carry(histogram, value);
    return true;
}

/* For any value. Returns false if there is no room. */
bool mp_histogram_add(struct mp_thread *thread, struct mp_histogram *histogram, uint64_t value);

/* Adds all of `other`. Nothing else may be adding to either. Returns false if there is no room. */
bool mp_histogram_merge(struct mp_thread *thread, struct mp_histogram *histogram,
                        const struct mp_histogram *other);

/* The histogram at `*place`, made if need be. */
struct mp_histogram *mp_histogram_at(struct mp_thread *thread, mp_ref *place);

void mp_histogram_clear(struct mp_histogram *histogram);

/* Atomically. */
void mp_raise_to(uint64_t *word, uint64_t value);
