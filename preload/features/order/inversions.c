#include "features/order/inversions.h"

#include "base/hash.h"
#include "base/text.h"
#include "features/frees/frees.h"
#include "features/locks/lock_table.h"
#include "features/order/doubts.h"
#include "probe/sites.h"
#include "runtime/storage.h"

/* Uncertain ones must leave room for the others. */
enum { MOST_BEFORE_UNCERTAIN = MP_MOST_INVERSIONS / 2, HANDOVER_BITS = 9 };

/* By hash. One that is pushed out comes back at its next handover. */
static uint64_t handed_over[1 << HANDOVER_BITS];
MP_SET_AT_FORK static bool has_handovers;

bool mp_is_handed_over(uint64_t address)
{
    return mp_load(&has_handovers) &&
           mp_load(&handed_over[mp_hash_word(address, HANDOVER_BITS)]) == address;
}

void mp_note_handover(uint64_t address)
{
    if (mp_is_handed_over(address))
        return;
    mp_store(&has_handovers, true);
    mp_store(&handed_over[mp_hash_word(address, HANDOVER_BITS)], address);
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_inversion, inversion, mp_state->order.inversions)
        for (uint32_t i = 0; i < inversion->length; i++)
            if (inversion->edges[i].address == address)
                mp_store(&inversion->doubt, MP_DOUBT_HANDOVER);
}

void mp_forget_handovers(void)
{
    if (!has_handovers)
        return;
    has_handovers = false;
    mp_zero(handed_over, sizeof handed_over);
}

/* A variable is itself. Other locks come and go, and are told by their origins and sites. */
static uint64_t key_of_edge(struct mp_graph *graph, uint32_t end)
{
    const struct mp_end *ends[] = {mp_end_at(graph, end), &mp_arc_of(graph, end)->ends[0]};
    uint64_t key = 0;
    for (size_t i = 0; i < MP_COUNT(ends); i++) {
        uint64_t address = graph->nodes[ends[i]->node].address;
        const struct mp_lock *lock = mp_find_lock(address);
        if (mp_known_module_at(address & MP_DETAIL_VALUE_MASK))
            key = mp_mix(key, address);
        else
            key = mp_mix(key, (uint64_t)(lock ? lock->site : 0) << 32 | ends[i]->site);
    }
    return key;
}

static bool is_sure(const struct mp_inversion *inversion)
{
    for (uint32_t i = 0; i < inversion->length; i++)
        if (!mp_witness_is_sound(&inversion->edges[i].witness))
            return false;
    return !mp_load(&inversion->doubt);
}

static bool is_reported(struct mp_graph *graph, uint32_t end, bool as_sure)
{
    if (!mp_load(&mp_state->order.inversions))
        return false;
    uint64_t key = key_of_edge(graph, end);
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_inversion, inversion, mp_state->order.inversions)
        for (uint32_t i = 0; i < inversion->length; i++)
            if (inversion->edges[i].key == key && (!as_sure || is_sure(inversion)))
                return true;
    return false;
}

bool mp_is_worth_a_search(struct mp_graph *graph, uint32_t end)
{
    bool is_full = mp_listed_count(&mp_state->order.inversions) >= MP_MOST_INVERSIONS &&
                   mp_load(&mp_state->limits_passed) >> MP_LIMIT_INVERSIONS & 1;
    return !is_full && !is_reported(graph, end, true);
}

static struct mp_edge edge_from(struct mp_graph *graph, uint32_t end)
{
    const struct mp_arc *arc = mp_arc_of(graph, end);
    const struct mp_end *held = mp_end_at(graph, end);
    const struct mp_node *node = &graph->nodes[held->node];
    const struct mp_lock *lock = mp_find_lock(node->address);
    mp_ref module = mp_ref_of(mp_module_at(node->address & MP_DETAIL_VALUE_MASK));
    return (struct mp_edge){.address = node->address,
                            .key = key_of_edge(graph, end),
                            .module = module,
                            .origin = lock ? lock->site : held->site,
                            .held_at = held->site,
                            .taken_at = arc->ends[0].site,
                            .witness = arc->witness,
                            .kind = node->kind,
                            .initialised = lock && lock->initialised,
                            .held_shared = held->shared,
                            .taken_shared = arc->ends[0].shared};
}

static enum mp_doubt doubt_of_cycle(struct mp_graph *graph, uint32_t length)
{
    enum mp_doubt doubt = MP_DOUBT_NONE;
    for (uint32_t i = 0; i < length; i++)
        if (mp_arc_of(graph, graph->path[i])->is_partial)
            return MP_DOUBT_DEPTH;
    for (uint32_t i = 0; i < length && !doubt; i++)
        doubt = mp_doubt_of_lock(graph->nodes[mp_end_at(graph, graph->path[i])->node].address);
    return doubt;
}

void mp_report_inversion(struct mp_graph *graph, uint32_t length)
{
    enum mp_doubt doubt = doubt_of_cycle(graph, length);
    if (doubt && is_reported(graph, graph->path[0], false))
        return;
    uint32_t most = doubt ? MOST_BEFORE_UNCERTAIN : MP_MOST_INVERSIONS;
    struct mp_inversion *inversion =
        mp_listed_count(&mp_state->order.inversions) < most
            ? mp_allocate_shared(sizeof *inversion + length * sizeof *inversion->edges)
            : NULL;
    if (!inversion) {
        mp_pass_limit(MP_LIMIT_INVERSIONS);
        return;
    }
    inversion->length = length;
    inversion->doubt = doubt;
    /* The edge that closed the cycle comes last. */
    for (uint32_t i = 0; i < length; i++)
        inversion->edges[i] = edge_from(graph, graph->path[(i + 1) % length]);
    mp_push_listed(&mp_state->order.inversions, inversion);
}
