#include "html/flames.h"

#include <math.h>

enum { MOST_FRAMES = 4000 };
#define FIRST_LEAST_SHARE 0.0001

struct flame {
    const char *name;
    size_t depth;
    bool is_tip;
    double widths[MP_FLAME_WIDTHS];
};

struct graph {
    MP_VECTOR(struct flame) flames; /* the root first */
    double least_share;
};

/* From the outside. NULL past the last. */
static const char *name_at(const struct mp_flame_stack *stack, size_t depth)
{
    if (stack->is_cut && !depth--)
        return "(outer frames missing)";
    return depth < stack->count    ? stack->frames[stack->count - 1 - depth]->label
           : depth == stack->count ? stack->tip
                                   : NULL;
}

static int compare_names(const char *a, const char *b)
{
    return a == b ? 0 : a && b ? strcmp(a, b) : a ? 1 : -1;
}

static int compare_stacks(const void *a, const void *b)
{
    for (size_t depth = 0;; depth++) {
        const char *name = name_at(a, depth);
        int order = compare_names(name, name_at(b, depth));
        if (order || !name)
            return order;
    }
}

static bool is_wide_enough(const struct graph *graph, const struct flame *flame)
{
    for (size_t i = 0; i < MP_FLAME_WIDTHS; i++)
        if (flame->widths[i] > graph->least_share * graph->flames.items->widths[i])
            return true;
    return false;
}

static void widen(struct flame *flame, const struct mp_flame_stack *stack)
{
    for (size_t i = 0; i < MP_FLAME_WIDTHS; i++)
        flame->widths[i] += stack->widths[i];
    flame->is_tip |= stack->tip && flame->depth && !name_at(stack, flame->depth);
}

/* The stacks are sorted, and agree in their first `depth` names. False if there is no more room. */
static bool add_callees(struct graph *graph, const struct mp_flame_stack *first,
                        const struct mp_flame_stack *end, size_t depth)
{
    for (const struct mp_flame_stack *next = first; first < end; first = next) {
        struct flame flame = {.name = name_at(first, depth), .depth = depth + 1};
        for (; next < end && !compare_names(flame.name, name_at(next, depth)); next++)
            widen(&flame, next);
        if (!flame.name || !is_wide_enough(graph, &flame))
            continue;
        *MP_PUSH(graph->flames) = flame;
        if (graph->flames.count > MOST_FRAMES || !add_callees(graph, first, next, depth + 1))
            return false;
    }
    return true;
}

void mp_json_flames(json_object *parent, const char *key, mp_flame_stacks stacks)
{
    MP_SORT(stacks, compare_stacks);
    struct graph graph = {0};
    MP_PUSH(graph.flames)->name = "all";
    MP_EACH (stack, stacks)
        widen(graph.flames.items, stack);
    while (stacks.count && !add_callees(&graph, stacks.items, stacks.items + stacks.count, 0)) {
        graph.flames.count = 1;
        graph.least_share = fmax(2 * graph.least_share, FIRST_LEAST_SHARE);
    }
    json_object *object = mp_json_object(parent, key), *frames = mp_json_array(object, "frames");
    mp_json_number(object, "least_share", graph.least_share);
    MP_EACH (flame, graph.flames) {
        json_object *frame = mp_json_array(frames, NULL);
        mp_json_count(frame, NULL, flame->depth);
        mp_json_string(frame, NULL, flame->name);
        mp_json_count(frame, NULL, flame->is_tip);
        for (size_t i = 0; i < MP_FLAME_WIDTHS; i++)
            mp_json_number(frame, NULL, round(flame->widths[i]));
    }
    free(graph.flames.items);
    free(stacks.items);
}
