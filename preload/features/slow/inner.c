#include "features/slow/inner.h"

#include "base/text.h"
#include "probe/overhead.h"
#include "profile/ring.h"

static unsigned magnitude(uint64_t duration)
{
    return 63 - __builtin_clzll(duration | 1);
}

/* The record's start is left real. */
static bool read_inner(const struct mp_thread *thread, uint64_t position,
                       const struct mp_record *outer, struct mp_record *record)
{
    if (!mp_ring_read(thread, position, record) || record->start <= outer->start ||
        record->start + record->duration > outer->start + outer->duration)
        return false;
    record->duration = mp_excess(record->duration, mp_overhead_at(thread, position).inside);
    return true;
}

/* A signal handler can cut into the books on overhead, so the call is also made to fit. */
static void append(struct mp_slow_call *call, struct mp_record record, uint64_t overhead_earlier)
{
    record.duration = MP_MIN(record.duration, call->duration);
    uint64_t offset = mp_excess(record.start - call->start, overhead_earlier);
    record.start = call->start + MP_MIN(offset, call->duration - record.duration);
    call->inner[call->inner_count++] = record;
}

void mp_copy_inner_calls(const struct mp_thread *thread, const struct mp_record *outer,
                         struct mp_slow_call *call)
{
    uint8_t counts[64];
    struct mp_record record;
    mp_zero(counts, sizeof counts);
    uint64_t head = thread->ring_head, first = head, found = 0, overhead_later = 0;
    for (; first > thread->ring_base && head - first < MP_RING_SLOTS; first--) {
        if (read_inner(thread, first - 1, outer, &record)) {
            counts[magnitude(record.duration)]++;
            found++;
        } else if (record.start < outer->start) {
            break;
        }
        overhead_later += mp_overhead_at(thread, first - 1).before;
    }
    unsigned cut = 63, room = MP_SLOW_INNER;
    for (; cut && counts[cut] <= room; cut--)
        room -= counts[cut];
    call->inner_count = 0;
    for (; first < head && call->inner_count < MP_SLOW_INNER; first++) {
        struct mp_overhead overhead = mp_overhead_at(thread, first);
        overhead_later -= overhead.before;
        if (!read_inner(thread, first, outer, &record) || magnitude(record.duration) < cut ||
            (magnitude(record.duration) == cut && !room))
            continue;
        room -= magnitude(record.duration) == cut;
        append(call, record,
               mp_excess(outer->duration - call->duration, overhead_later + overhead.inside));
    }
    call->inner_truncated = found > call->inner_count;
}
