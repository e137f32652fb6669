/* The C half of the stubs: runs on every call of a function found by name. */
#include "arch_relocations.h"
#include "base/hash.h"
#include "bind/bind.h"
#include "bind/callers.h"
#include "bind/mpi_sizes.h"
#include "bind/named.h"
#include "bind/omp_regions.h"
#include "bind/stubs.h"
#include "features/heap/by_name.h"
#include "features/locks/lock_rules.h"
#include "features/slow/streams.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/settings.h"

#ifdef __x86_64__
#include "bind/x86_64/passing.h"
#endif

enum { INDEX_BITS = 16, CALIBRATION_STUB = MP_RETURN_STUBS - 1 };

_Static_assert(2 * MP_RETURN_STUBS <= 1 << INDEX_BITS, "the index must keep empty places");

/* Set in a site whose stub must not be used. */
#define LEFT_ALONE (UINT64_C(1) << 63)

/* Stubs are handed out in order from 1, so that few of their pages are ever touched. */
static uint32_t stubs_used;
static uint16_t stub_index[1 << INDEX_BITS];

/* Returns 0 if none is left. */
static MP_COLD uint16_t claim_stub(uintptr_t site, uint32_t probe)
{
    static bool noted, noted_generated;
    if (mp_settings.no_return_stubs)
        return 0;
    if (!mp_arch_can_unwind_stubs()) {
        if (!mp_load(&noted) && !mp_exchange(&noted, true))
            mp_note("limit", "named functions are counted and not timed: with this kernel's "
                             "pointer authentication, exceptions could not pass through them");
        return 0;
    }
    if (probe == MP_PROBE_CALIBRATION) {
        mp_store(&mp_return_sites[CALIBRATION_STUB], site);
        return CALIBRATION_STUB;
    }
    uint32_t stub = mp_load(&stubs_used) < CALIBRATION_STUB ? mp_fetch_add(&stubs_used, 1) + 1
                                                            : CALIBRATION_STUB;
    if (stub < CALIBRATION_STUB) {
        bool generated = mp_is_generated_code(site);
        if (generated && !mp_exchange(&noted_generated, true))
            mp_note("untimed", "calls that generated (JIT) code makes to functions found by name "
                               "are counted and not timed");
        mp_store(&mp_return_sites[stub], generated ? site | LEFT_ALONE : site);
        return stub;
    }
    if (!mp_load(&noted) && !mp_exchange(&noted, true))
        mp_note("limit",
                "named functions were called from more than %d places; calls from the "
                "others are counted and not timed",
                CALIBRATION_STUB - 1);
    return 0;
}

MP_INLINE uint16_t first_place_of(uintptr_t site)
{
    return mp_hash_word(site, INDEX_BITS);
}

MP_INLINE uintptr_t stub_address(uint16_t stub)
{
    return (uintptr_t)mp_return_stubs + (uintptr_t)stub * MP_RETURN_STUB_SIZE;
}

/* Returns 0 if calls from there cannot have one. */
static uint16_t stub_for(uintptr_t site, uint32_t probe)
{
    uint16_t claimed = 0;
    for (uint16_t at = first_place_of(site);; at++) {
        uint16_t stub = mp_load_acquire(&stub_index[at]);
        if (!stub) {
            if (!claimed && !(claimed = claim_stub(site, probe)))
                return 0;
            if (mp_compare_exchange(&stub_index[at], &stub, claimed))
                stub = claimed;
        }
        uintptr_t found = mp_load(&mp_return_sites[stub]);
        if ((found & ~LEFT_ALONE) == site)
            return found == site ? stub : 0;
    }
}

static uint64_t key_of(const struct mp_function *function, const uint64_t *arguments)
{
    unsigned first = function->argument - 1U, second = function->factor - 1U;
    uint64_t key = first < MP_MOST_ARGUMENTS ? arguments[first] : 0;
    if (mp_unlikely(second < MP_MOST_ARGUMENTS) &&
        __builtin_mul_overflow(key, arguments[second], &key))
        return UINT64_MAX;
    return key;
}

/* Spares the site's next calls the look-up of their stub. */
static void offer_to_stubs(struct mp_cell *cell, uintptr_t caller, uint16_t stub)
{
    if (cell->key != caller || mp_state->depth > 1)
        return;
    cell->stub = stub * MP_RETURN_STUB_SIZE;
    mp_compiler_barrier();
    cell->stub_probe = mp_detail_probe(cell->detail) + 1;
}

/* For a call that has just been given a frame. */
static struct mp_entered with_frame(const struct mp_detour *detour, uintptr_t caller,
                                    uintptr_t slot, uint16_t stub, bool tail)
{
    struct mp_entered entered = {tail ? 0 : stub_address(stub), NULL};
    if (!mp_thread_is_registered())
        return entered;
    struct mp_frame *top = mp_at(mp_self.thread->top);
    /* A signal handler may have left another on top. */
    if (top->slot != slot)
        return entered;
    if (!detour->has_role)
        offer_to_stubs(mp_at(top->cell), caller, stub);
    if (mp_wants_late_start(top) && !mp_clock_is_monotonic)
        entered.start = &top->start;
    return entered;
}

MP_INLINE struct mp_entered enter_probe(const struct mp_detour *detour, uint32_t probe,
                                        uintptr_t *return_address, const uint64_t *arguments,
                                        uint64_t argument, uintptr_t frame)
{
    const struct mp_entered left_alone = {0};
    /* A pause does not hold up the calibration. */
    bool is_off = mp_is_off(probe) && probe != MP_PROBE_CALIBRATION;
    if (mp_self.busy || (is_off && !detour->count_only))
        return left_alone;
    if (mp_unlikely(detour->mpi_signature))
        argument = mp_mpi_size(detour, arguments);
    /* A measured function that jumped here has a stub already, which serves both. */
    bool tail = mp_is_return_stub(*return_address);
    uintptr_t caller = mp_real_caller(*return_address);
    uint16_t stub = detour->count_only ? 0
                    : tail             ? (*return_address - stub_address(0)) / MP_RETURN_STUB_SIZE
                                       : stub_for(caller, probe);
    if (mp_unlikely(detour->omp_entry) && stub)
        return mp_omp_enter(detour, probe, caller, frame, arguments, tail) && !tail
                   ? (struct mp_entered){stub_address(stub), NULL}
                   : left_alone;
    if (mp_likely(stub)) {
        const FILE *taken = detour->has_role ? mp_taken_stream(probe, argument, arguments) : NULL;
        if (!mp_named_enter(detour->has_role ? mp_probe_for_mode(probe, arguments) : probe, caller,
                            frame, argument, tail))
            return left_alone;
        if (mp_unlikely(taken))
            mp_note_taken_stream(taken);
        return with_frame(detour, caller, frame, stub, tail);
    }
    if (detour->is_loader_hook) {
        mp_bind_objects_changed();
    } else {
        *return_address = caller;
        mp_named_count(probe, caller, argument);
    }
    return left_alone;
}

/* For a call whose result the heap wants. */
static __attribute__((noinline)) struct mp_entered
enter_for_heap(const struct mp_detour *detour, uintptr_t *return_address,
               const struct mp_named_call *call, const struct mp_heap_of_frame *kept)
{
    struct mp_entered entered = enter_probe(detour, call->probe, return_address, call->arguments,
                                            call->argument, call->slot);
    mp_await_heap_call(call, kept);
    return entered;
}

static __attribute__((noinline)) struct mp_entered enter_general(const struct mp_detour *detour,
                                                                 uintptr_t *return_address,
                                                                 const uint64_t *arguments,
                                                                 uintptr_t frame)
{
    /* It has outlived the image that bound it. */
    uint32_t probe =
        mp_unlikely(detour->omp_entry) ? mp_omp_probe(detour) : mp_load(&detour->probe);
    if (probe == MP_NO_PROBE)
        return (struct mp_entered){0};
    uint64_t argument = 0;
    if (detour->has_role) {
        argument = key_of(mp_function_of(probe), arguments);
        struct mp_named_call call = {probe, argument, arguments, frame};
        struct mp_heap_of_frame kept;
        if (mp_unlikely(mp_begin_heap_call(&call, &kept)))
            return enter_for_heap(detour, return_address, &call, &kept);
    }
    return enter_probe(detour, probe, return_address, arguments, argument, frame);
}

static MP_COLD struct mp_entered start_after_timers(struct mp_frame *frame, uint64_t now,
                                                    uintptr_t stub)
{
    frame->start = mp_run_timers(frame, now);
    return (struct mp_entered){stub, NULL};
}

/* It calls nothing but by a jump, so that it need save no more registers than its stub has. */
struct mp_entered mp_detour_enter(const struct mp_detour *detour, uintptr_t *return_address,
                                  const uint64_t arguments[MP_MOST_ARGUMENTS], uintptr_t slot)
{
    if (mp_unlikely(mp_self.stamp != mp_image.inline_stamp) ||
        mp_unlikely(mp_load(&mp_state->paused)))
        return enter_general(detour, return_address, arguments, slot);
    struct mp_thread *thread = mp_self.thread;
    struct mp_call call = {(uint64_t)detour->probe << 48, *return_address, slot, 0};
    struct mp_cell *cell = mp_cached_cell(thread, call.caller, call.detail);
    const struct mp_frame *top = mp_at(thread->top);
    if (mp_unlikely(!cell) || mp_unlikely(!cell->stub) || mp_unlikely(top->slot <= slot) ||
        mp_unlikely(!top->down))
        return enter_general(detour, return_address, arguments, slot);
    uintptr_t stub = (uintptr_t)mp_return_stubs + cell->stub;
    struct mp_frame *frame = mp_push_frame(thread, top->down, cell, call, 0);
    uint64_t now = mp_arch_ticks();
    /* Only now, since the reading would wait for these loads. */
    mp_local_add(&cell->count, 1);
    mp_mark_recursion(frame, cell);
    if (mp_unlikely(now >= thread->timer_due))
        return start_after_timers(frame, now, stub);
    frame->start = now;
    return (struct mp_entered){stub, NULL};
}

void mp_detour_leave(uintptr_t slot, uint64_t result, uint64_t end)
{
    mp_named_leave(slot, end, result);
}
