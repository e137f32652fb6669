#include "features/order/cycles.h"

#include "features/order/inversions.h"
#include "runtime/context.h"

/* Guards can make the paths that fail exponentially many. */
enum { MOST_STEPS = 50000 };

struct search {
    struct mp_graph *graph;
    const struct mp_arc *arc;
    struct mp_node *outer, *inner;
    uint32_t reached; /* nodes in the frontier */
    uint32_t steps_left;
    bool was_too_short; /* a longer limit would have gone on */
};

static struct mp_node *inner_of(struct mp_graph *graph, const struct mp_arc *arc)
{
    return &graph->nodes[arc->ends[0].node];
}

static void reach(struct search *search, struct mp_node *node, uint32_t distance)
{
    struct mp_graph *graph = search->graph;
    if (node->visit == graph->visits)
        return;
    node->visit = graph->visits;
    node->distance = distance;
    graph->frontier[search->reached++] = node - graph->nodes;
}

static void start_at(struct search *search, struct mp_node *node)
{
    search->graph->visits++;
    search->reached = 0;
    reach(search, node, 0);
}

/*
 * Lifts the inner lock and what follows it above the outer one, which spares most later arcs any
 * search. Returns true if the outer one follows it, and they have to share a level.
 */
static bool restore_levels(struct search *search)
{
    struct mp_graph *graph = search->graph;
    uint64_t level = search->outer->level;
    if (search->inner->level > level)
        return false;
    start_at(search, search->inner);
    for (uint32_t i = 0; i < search->reached; i++) {
        for (uint32_t end = graph->nodes[graph->frontier[i]].held; end;
             end = mp_end_at(graph, end)->next) {
            struct mp_node *next = inner_of(graph, mp_arc_of(graph, end));
            /* All that follows is high enough, so a tangle need not be walked again. */
            if (next == search->outer && search->inner->level == level)
                return true;
            if (next->level <= level)
                reach(search, next, 0);
        }
    }
    bool is_cycle = search->outer->visit == graph->visits;
    for (uint32_t i = 0; i < search->reached; i++)
        graph->nodes[graph->frontier[i]].level = level + !is_cycle;
    return is_cycle;
}

static bool excludes(const struct mp_end *a, const struct mp_end *b)
{
    return !(a->shared && b->shared);
}

/* Whether two threads could be in these two at once: no lock that both hold keeps them apart. */
static bool can_overlap(const struct mp_arc *a, const struct mp_arc *b)
{
    for (uint32_t i = 1; i < a->count; i++)
        for (uint32_t j = 1; j < b->count; j++)
            if (a->ends[i].life && a->ends[i].life == b->ends[j].life &&
                excludes(&a->ends[i], &b->ends[j]))
                return false;
    return true;
}

/* Gives each lock the fewest arcs that can lead from it to the outer one. */
static void measure_distances(struct search *search)
{
    struct mp_graph *graph = search->graph;
    start_at(search, search->outer);
    for (uint32_t i = 0; i < search->reached; i++) {
        const struct mp_node *node = &graph->nodes[graph->frontier[i]];
        for (uint32_t end = node->taken; end; end = mp_end_at(graph, end)->next) {
            const struct mp_arc *arc = mp_arc_of(graph, end);
            if (!can_overlap(arc, search->arc) || !mp_witness_is_sound(&arc->witness))
                continue;
            for (uint32_t place = 1; place < arc->count; place++) {
                struct mp_node *before = &graph->nodes[arc->ends[place].node];
                if (arc->ends[place].node && before->level == node->level &&
                    !mp_is_handed_over(before->address))
                    reach(search, before, node->distance + 1);
            }
        }
    }
}

/* Whether the path's last end, at `depth`, can follow the others in a cycle of `length` locks. */
static bool fits(struct search *search, uint32_t depth, uint32_t length)
{
    struct mp_graph *graph = search->graph;
    const uint32_t *path = graph->path;
    const struct mp_arc *arc = mp_arc_of(graph, path[depth]);
    const struct mp_node *next = inner_of(graph, arc);
    if (next->visit != graph->visits || next->is_on_path || !mp_witness_is_sound(&arc->witness) ||
        !excludes(&mp_arc_of(graph, path[depth - 1])->ends[0], mp_end_at(graph, path[depth])) ||
        (next == search->outer && !excludes(&arc->ends[0], mp_end_at(graph, path[0]))))
        return false;
    for (uint32_t i = 0; i < depth; i++)
        if (!can_overlap(arc, mp_arc_of(graph, path[i])))
            return false;
    bool is_near = depth + 1 + next->distance <= length;
    search->was_too_short |= !is_near;
    return is_near;
}

/* Depth first, with the path for a stack. Returns the length of the cycle that it has, or 0. */
static uint32_t find_path(struct search *search, uint32_t most)
{
    struct mp_graph *graph = search->graph;
    uint32_t *path = graph->path, depth = 1, length = 0;
    search->inner->is_on_path = true;
    path[1] = search->inner->held;
    while (depth && !length && search->steps_left) {
        search->steps_left--;
        if (!path[depth]) {
            inner_of(graph, mp_arc_of(graph, path[--depth]))->is_on_path = false;
            path[depth] = depth ? mp_end_at(graph, path[depth])->next : path[0];
        } else if (!fits(search, depth, most)) {
            path[depth] = mp_end_at(graph, path[depth])->next;
        } else {
            struct mp_node *next = inner_of(graph, mp_arc_of(graph, path[depth]));
            if (next == search->outer) {
                length = depth + 1;
            } else {
                next->is_on_path = true;
                path[++depth] = next->held;
            }
        }
    }
    while (depth--)
        inner_of(graph, mp_arc_of(graph, path[depth]))->is_on_path = false;
    return length;
}

static void find_cycle(struct search *search)
{
    measure_distances(search);
    if (search->inner->visit != search->graph->visits)
        return;
    for (uint32_t most = search->inner->distance + 1; most <= MP_LONGEST_CYCLE; most++) {
        search->was_too_short = false;
        uint32_t length = find_path(search, most);
        if (length)
            mp_report_inversion(search->graph, length);
        if (length || (search->steps_left && !search->was_too_short))
            return;
    }
    mp_pass_limit(MP_LIMIT_CYCLE_SEARCH);
}

void mp_find_cycles(struct mp_graph *graph, const struct mp_arc *arc)
{
    for (uint32_t place = arc->count; --place;) {
        if (!arc->ends[place].node)
            continue;
        struct search search = {.graph = graph,
                                .arc = arc,
                                .outer = &graph->nodes[arc->ends[place].node],
                                .inner = inner_of(graph, arc),
                                .steps_left = MOST_STEPS};
        graph->path[0] = mp_end_of(graph, arc, place);
        if (restore_levels(&search) && !mp_is_handed_over(search.outer->address) &&
            mp_is_worth_a_search(graph, graph->path[0]))
            find_cycle(&search);
    }
}
