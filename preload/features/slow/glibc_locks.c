/*
 * An arena's word cannot serve as evidence: its address is private, and the release clears it
 * before the call returns. So the other reasons for which an allocator sleeps are ruled out.
 */
#include "features/slow/glibc_locks.h"

#include "features/slow/streams.h"
#include "profile/ring.h"

bool mp_may_wait_in_glibc(const struct mp_function *function)
{
    return function->stream_use > MP_STREAM_NONE ||
           (mp_role_is_allocator(function->role) && mp_is_of_glibc(function));
}

/* Such a call, or a signal handler that made it, may be what slept. */
static bool has_inner_call(const struct mp_thread *thread, const struct mp_record *call)
{
    struct mp_record earlier;
    return thread->ring_head >= thread->ring_base + 2 &&
           mp_ring_read(thread, thread->ring_head - 2, &earlier) && earlier.start >= call->start;
}

bool mp_may_have_waited_in_glibc(const struct mp_thread *thread, const struct mp_function *function)
{
    if (!mp_role_is_allocator(function->role))
        return mp_found_stream_taken(thread, function);
    return mp_load(&mp_state->thread_count) > 1 && mp_is_of_glibc(function);
}

/* Giving memory back takes the address space's lock, and leaves no fault to show for it. */
static bool may_unmap(uint32_t probe)
{
    return probe != MP_PROBE_malloc && probe != MP_PROBE_calloc;
}

enum mp_glibc_lock mp_glibc_lock_of(const struct mp_thread *thread, const struct mp_record *call,
                                    const struct mp_evidence *evidence)
{
    uint32_t probe = mp_detail_probe(((const struct mp_cell *)mp_at(call->cell))->detail);
    const struct mp_function *function = mp_function_of(probe);
    if (!mp_may_have_waited_in_glibc(thread, function) || evidence->most_major_faults ||
        has_inner_call(thread, call))
        return MP_GLIBC_NONE;
    if (!mp_role_is_allocator(function->role))
        return mp_slept_on_stream(thread, function, call, evidence->most_blocks) ? MP_GLIBC_STREAM
                                                                                 : MP_GLIBC_NONE;
    /* glibc writes a header into whatever it has just mapped, which faults. */
    return evidence->most_faults || may_unmap(probe) ? MP_GLIBC_ARENA_OR_MAP : MP_GLIBC_ARENA;
}

void mp_count_glibc_wait(const struct mp_cause *cause)
{
    if (cause->waited_for == MP_GLIBC_NONE)
        return;
    mp_fetch_add(&mp_state->slow.glibc_waits[cause->waited_for].calls, 1);
    mp_fetch_add(&mp_state->slow.glibc_waits[cause->waited_for].off_cpu, cause->off_cpu);
}
