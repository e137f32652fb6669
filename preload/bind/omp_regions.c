#include "bind/omp_regions.h"

#include "base/hash.h"
#include "loader/object.h"
#include "probe/probe.h"
#include "profile/openmp.h"
#include "runtime/registry.h"

/* In mp_detour.omp_entry. */
enum { BODY = MP_OMP_BARRIER + 1 };
enum { MOST_TRIES = 64 };

/* Never given to another: a thread may still be on its way to the thunk after a detach. */
struct region {
    _Alignas(MP_OMP_REGION_SIZE) struct mp_detour detour;
    uintptr_t site; /* of the fork */
    uint64_t stamp; /* of the image that `probe` is a number in */
    uint64_t forked_at;
    uint32_t probe;
};

_Static_assert(sizeof(struct region) == MP_OMP_REGION_SIZE, "the thunks rely on this size");

/* Thunk k passes on the detour of region k. */
MP_HIDDEN extern const char mp_omp_thunks[];
MP_HIDDEN struct region mp_omp_regions[MP_OMP_REGIONS];

void mp_omp_connect(struct mp_detour *detour)
{
    const char *name = mp_text_at(mp_function_of(detour->probe)->name);
    detour->omp_entry = detour->has_role ? MP_OMP_OTHER : mp_omp_entry_of(name);
    /* That keeps its calls off the stubs' own paths. */
    detour->has_role |= detour->omp_entry != MP_OMP_OTHER;
}

uint32_t mp_omp_probe(const struct mp_detour *detour)
{
    if (detour->omp_entry != BODY)
        return mp_load(&detour->probe);
    const struct region *region = (const struct region *)detour;
    return mp_load_acquire(&region->stamp) == mp_image.stamp ? mp_load(&region->probe)
                                                             : MP_NO_PROBE;
}

/* NULL if there is no room. Threads that race may each claim one, which does no harm. */
static struct region *region_for(uint64_t body, uintptr_t site)
{
    uint32_t first = mp_hash_word(body + site * 9, MP_OMP_REGION_BITS);
    for (uint32_t i = 0; i < MOST_TRIES; i++) {
        struct region *region = &mp_omp_regions[(first + i) % MP_OMP_REGIONS];
        uint64_t found = mp_load(&region->detour.resume);
        if (!found && mp_compare_exchange(&region->detour.resume, &found, body)) {
            region->detour.self = (uintptr_t)region;
            region->detour.probe = MP_NO_PROBE;
            region->detour.omp_entry = BODY;
            mp_store_release(&region->site, site);
            return region;
        }
        if (found == body && mp_load_acquire(&region->site) == site)
            return region;
    }
    return NULL;
}

static MP_COLD void list_body(struct region *region, uint32_t fork_probe)
{
    const struct mp_function *fork = mp_function_of(fork_probe);
    char name[64];
    mp_format(name, sizeof name, "%s" MP_OMP_BODY_SUFFIX, mp_text_at(fork->name));
    struct mp_function_name full = {name, mp_text_at(fork->object), mp_text_at(fork->folder), ""};
    mp_store(&region->probe, mp_register_function(&full, fork->binding, MP_ROLE_PLAIN));
    mp_store_release(&region->stamp, mp_image.stamp);
}

static MP_COLD void note_no_room(void)
{
    static uint64_t noted_in;
    if (mp_is_yet_to_note(&noted_in))
        mp_note("limit",
                "there is room for about %d OpenMP parallel regions; the barriers at the ends of "
                "further ones were not measured",
                MP_OMP_REGIONS);
}

static void replace_body(uint64_t *body, uintptr_t site, const struct mp_frame *fork)
{
    /* One fork may forward to another. */
    if (!*body || mp_is_own_code(*body))
        return;
    struct region *region = region_for(*body, site);
    if (!region) {
        note_no_room();
        return;
    }
    if (mp_unlikely(mp_load_acquire(&region->stamp) != mp_image.stamp))
        list_body(region, mp_probe_of_frame(fork));
    mp_store(&region->forked_at, fork->start);
    *body = (uintptr_t)mp_omp_thunks + (uintptr_t)(region - mp_omp_regions) * MP_OMP_THUNK_SIZE;
}

static struct mp_frame *enter(uint32_t probe, uintptr_t site, uintptr_t slot, uint64_t argument,
                              bool tail)
{
    return mp_enter_general(mp_detail(probe, 0), site, slot, argument,
                            MP_ENTER_NAMED | MP_ENTER_ALWAYS_TIMED | (tail ? MP_ENTER_TAIL : 0));
}

static bool enter_body(const struct region *region, uint32_t probe, uintptr_t slot, bool tail)
{
    struct mp_frame *frame = enter(probe, region->site, slot, region->detour.resume, tail);
    if (!frame)
        return false;
    /* By its own start, a thread that was slow to wake would seem to have arrived early. */
    uint64_t forked_at = mp_load(&region->forked_at);
    frame->start = MP_MIN(frame->start, forked_at);
    return true;
}

/* A body that ends in a jump returns into the runtime, at places that differ among its threads. */
static uintptr_t site_of_jump(uintptr_t caller, uintptr_t slot)
{
    const struct mp_frame *top = mp_thread_is_registered() ? mp_at(mp_self.thread->top) : NULL;
    uintptr_t site = top && top->slot == slot ? mp_caller_of(mp_at(top->cell)) : 0;
    return site ? site : caller;
}

bool mp_omp_enter(const struct mp_detour *detour, uint32_t probe, uintptr_t caller, uintptr_t slot,
                  const uint64_t *arguments, bool tail)
{
    if (detour->omp_entry == BODY)
        return enter_body((const struct region *)detour, probe, slot, tail);
    uintptr_t site = tail ? site_of_jump(caller, slot) : caller;
    struct mp_frame *frame = enter(probe, site, slot, 0, tail);
    if (frame && mp_omp_is_fork(detour->omp_entry))
        replace_body((uint64_t *)&arguments[detour->omp_entry == MP_OMP_GNU_FORK ? 0 : 2], site,
                     frame);
    return frame;
}
