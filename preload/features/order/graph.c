#include "features/order/graph.h"

#include "base/hash.h"
#include "base/text.h"
#include "runtime/context.h"

_Static_assert(MP_MOST_NODES < UINT16_MAX && MP_MOST_NESTINGS < UINT16_MAX, "indices are short");
_Static_assert(MP_MOST_OUTER < 1 << MP_END_BITS, "an end's place must fit");

bool mp_witness_is_sound(const struct mp_witness *witness)
{
    const struct mp_thread *thread = mp_at(witness->thread);
    return mp_load(&thread->order.unseen_holds) == witness->unseen_holds;
}

/* The link that leads to its node, or else the 0 at the end of its chain. */
static uint16_t *link_to_node(struct mp_graph *graph, uint64_t address)
{
    uint16_t *link = &graph->node_chains[mp_hash_word(address, MP_GRAPH_BITS)];
    while (*link && graph->nodes[*link].address != address)
        link = &graph->nodes[*link].next;
    return link;
}

/* 0 if there is no room. */
static uint16_t node_for(struct mp_graph *graph, uint64_t address)
{
    uint16_t *link = link_to_node(graph, address), index = graph->unused_nodes;
    if (*link || (!index && graph->node_count == MP_MOST_NODES))
        return *link;
    if (index)
        graph->unused_nodes = graph->nodes[index].next;
    else
        index = ++graph->node_count;
    graph->lives += graph->lives == UINT32_MAX ? 2 : 1;
    graph->nodes[index] = (struct mp_node){.address = address, .life = graph->lives};
    return *link = index;
}

static uint32_t *list_for(struct mp_graph *graph, uint32_t end)
{
    struct mp_node *node = &graph->nodes[mp_end_at(graph, end)->node];
    return end % (1 << MP_END_BITS) ? &node->held : &node->taken;
}

static void attach(struct mp_graph *graph, uint32_t index)
{
    struct mp_end *end = mp_end_at(graph, index);
    uint32_t *first = list_for(graph, index);
    end->previous = 0;
    end->next = *first;
    if (*first)
        mp_end_at(graph, *first)->previous = index;
    *first = index;
}

static void detach(struct mp_graph *graph, uint32_t index)
{
    struct mp_end *end = mp_end_at(graph, index);
    *(end->previous ? &mp_end_at(graph, end->previous)->next : list_for(graph, index)) = end->next;
    if (end->next)
        mp_end_at(graph, end->next)->previous = end->previous;
    end->node = 0;
}

static bool is_gone(const struct mp_end *end)
{
    return !end->node;
}

/* Of its living locks, in any order of the outer ones. */
static uint32_t hash_of(const struct mp_arc *arc)
{
    uint32_t hash = 0;
    for (uint32_t i = 0; i < arc->count; i++) {
        uint64_t word = (uint64_t)arc->ends[i].life << 2 | arc->ends[i].shared << 1 | !i;
        uint64_t mixed = mp_hash_word(word, 32);
        hash += is_gone(&arc->ends[i]) ? 0 : mp_hash_word(mixed * mixed, 32);
    }
    return hash;
}

static bool has_outer(const struct mp_arc *arc, const struct mp_end *end)
{
    for (uint32_t i = 1; i < arc->count; i++)
        if (arc->ends[i].life == end->life && arc->ends[i].shared == end->shared)
            return true;
    return false;
}

static bool has_living_outers_of(const struct mp_arc *arc, const struct mp_arc *other)
{
    for (uint32_t i = 1; i < other->count; i++)
        if (!is_gone(&other->ends[i]) && !has_outer(arc, &other->ends[i]))
            return false;
    return true;
}

static uint16_t *chain_for(struct mp_graph *graph, const struct mp_arc *arc)
{
    return &graph->arc_chains[mp_hash_word(arc->hash, MP_GRAPH_BITS)];
}

/* The filed arc with the same living locks, or NULL. */
static struct mp_arc *twin_of(struct mp_graph *graph, const struct mp_arc *arc)
{
    for (uint16_t index = *chain_for(graph, arc); index; index = graph->arcs[index].next) {
        struct mp_arc *other = &graph->arcs[index];
        if (other->hash == arc->hash && other->ends[0].node == arc->ends[0].node &&
            other->ends[0].shared == arc->ends[0].shared && has_living_outers_of(other, arc) &&
            has_living_outers_of(arc, other))
            return other;
    }
    return NULL;
}

static void file(struct mp_graph *graph, struct mp_arc *arc)
{
    uint16_t *chain = chain_for(graph, arc);
    arc->next = *chain;
    *chain = arc - graph->arcs;
}

static void unfile(struct mp_graph *graph, const struct mp_arc *arc)
{
    uint16_t *link = chain_for(graph, arc);
    while (&graph->arcs[*link] != arc)
        link = &graph->arcs[*link].next;
    *link = arc->next;
}

/* For one that is not filed. */
static void discard(struct mp_graph *graph, struct mp_arc *arc)
{
    for (uint32_t i = 0; i < arc->count; i++)
        if (!is_gone(&arc->ends[i]))
            detach(graph, mp_end_of(graph, arc, i));
    arc->next = graph->unused_arcs;
    graph->unused_arcs = arc - graph->arcs;
}

/* Lets `kept` stand for both, with the ended guards that both had. Returns whether it changed. */
static bool absorb(struct mp_arc *kept, const struct mp_arc *other)
{
    if (!mp_witness_is_sound(&other->witness))
        return false;
    bool changed = !mp_witness_is_sound(&kept->witness) || (kept->is_partial && !other->is_partial);
    for (uint32_t i = 1; i < kept->count; i++) {
        struct mp_end *end = &kept->ends[i];
        if (is_gone(end) && end->life && !has_outer(other, end)) {
            end->life = 0;
            changed = true;
        }
    }
    if (!changed)
        return false;
    kept->witness = other->witness;
    kept->is_partial = other->is_partial;
    for (uint32_t i = 0; i < kept->count; i++)
        for (uint32_t j = 0; j < other->count; j++)
            if (kept->ends[i].life == other->ends[j].life)
                kept->ends[i].site = other->ends[j].site;
    return true;
}

static struct mp_arc *new_arc(struct mp_graph *graph)
{
    uint16_t index = graph->unused_arcs;
    if (!index)
        return graph->arc_count < MP_MOST_NESTINGS ? &graph->arcs[++graph->arc_count] : NULL;
    graph->unused_arcs = graph->arcs[index].next;
    return &graph->arcs[index];
}

static void copy_arc(struct mp_arc *to, const struct mp_arc *from)
{
    to->hash = from->hash;
    to->count = from->count;
    to->is_partial = from->is_partial;
    to->witness = from->witness;
    for (uint32_t i = 0; i < from->count; i++)
        to->ends[i] = from->ends[i];
}

const struct mp_arc *mp_graph_add(struct mp_graph *graph, const struct mp_nesting *nesting)
{
    /* No index leads here. */
    struct mp_arc *draft = &graph->arcs[0];
    draft->count = nesting->count;
    draft->is_partial = nesting->is_partial;
    draft->witness = nesting->witness;
    for (uint32_t i = 0; i < nesting->count; i++) {
        const struct mp_taken *lock = &nesting->locks[i];
        uint16_t node = node_for(graph, lock->address);
        if (!node) {
            mp_pass_limit(MP_LIMIT_NESTINGS);
            return NULL;
        }
        draft->ends[i] = (struct mp_end){.life = graph->nodes[node].life,
                                         .site = lock->site,
                                         .node = node,
                                         .shared = lock->shared};
    }
    graph->nodes[draft->ends[0].node].kind = nesting->kind;
    draft->hash = hash_of(draft);
    struct mp_arc *arc = twin_of(graph, draft);
    if (arc)
        return absorb(arc, draft) ? arc : NULL;
    if (!(arc = new_arc(graph))) {
        mp_pass_limit(MP_LIMIT_NESTINGS);
        return NULL;
    }
    copy_arc(arc, draft);
    for (uint32_t i = 0; i < arc->count; i++)
        attach(graph, mp_end_of(graph, arc, i));
    file(graph, arc);
    return arc;
}

/* The arc still orders its other locks, unless another says the same. */
static void remove_outer(struct mp_graph *graph, uint32_t end)
{
    struct mp_arc *arc = mp_arc_of(graph, end);
    unfile(graph, arc);
    detach(graph, end);
    bool has_outers = false;
    for (uint32_t i = 1; i < arc->count; i++)
        has_outers |= !is_gone(&arc->ends[i]);
    arc->hash = hash_of(arc);
    struct mp_arc *twin = has_outers ? twin_of(graph, arc) : NULL;
    if (twin)
        absorb(twin, arc);
    if (twin || !has_outers)
        discard(graph, arc);
    else
        file(graph, arc);
}

void mp_graph_remove_lock(struct mp_graph *graph, uint64_t address)
{
    uint16_t *link = link_to_node(graph, address), index = *link;
    if (!index)
        return;
    struct mp_node *node = &graph->nodes[index];
    while (node->taken) {
        struct mp_arc *arc = mp_arc_of(graph, node->taken);
        unfile(graph, arc);
        discard(graph, arc);
    }
    while (node->held)
        remove_outer(graph, node->held);
    *link = node->next;
    node->next = graph->unused_nodes;
    graph->unused_nodes = index;
}

void mp_graph_clear(struct mp_graph *graph)
{
    graph->node_count = graph->arc_count = graph->unused_nodes = graph->unused_arcs = 0;
    mp_zero(graph->node_chains, sizeof graph->node_chains);
    mp_zero(graph->arc_chains, sizeof graph->arc_chains);
}
