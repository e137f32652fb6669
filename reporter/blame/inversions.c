#include "blame/inversions.h"

#include "blame/lock_names.h"
#include "dump/order_records.h"
#include "profile/order.h"
#include "symbols/shims.h"

struct naming {
    struct mp_symbolizer *symbolizer;
    const struct mp_section *section;
};

static char *explain(const char *doubt)
{
    static const char *const reasons[MP_DOUBT_COUNT] = {
        [MP_DOUBT_STACK] = "a lock is on a stack and was not initialised by a call, so another may "
                           "have taken its place",
        [MP_DOUBT_FREES] = "a lock was not initialised by a call and not all frees were seen, so "
                           "another may have taken its place",
        [MP_DOUBT_DEPTH] = "a thread held more locks than are followed, and one of those may guard "
                           "both orders",
        [MP_DOUBT_HANDOVER] = "a lock was not always seen to be released by the thread that took "
                              "it, so it may not have been held",
        [MP_DOUBT_UNSEEN_HOLD] = "a thread later released a lock that it was not seen to take, "
                                 "which may guard both orders",
    };
    for (unsigned i = MP_DOUBT_NONE + 1; i < MP_DOUBT_COUNT; i++)
        if (!strcmp(doubt, mp_doubt_name(i)))
            return mp_strdup(reasons[i]);
    return *doubt ? mp_sprintf("the recorder's reason is '%s'", doubt) : NULL;
}

static const struct mp_stack *stack_at(struct naming naming, const struct mp_dump_site *site)
{
    return mp_symbolize_site(naming.symbolizer, naming.section, site);
}

static const char *function_at(struct naming naming, const struct mp_dump_site *site)
{
    const struct mp_stack *stack = stack_at(naming, site);
    return stack->frames[stack->caller].lasting_label;
}

/* As the recorder has it, a variable is itself, and another lock is told by where it is taken. */
static char *identity_of_edge(struct naming naming, const struct mp_dump_edge *edge, bool lasting)
{
    const char *symbol = mp_lock_symbol(naming.symbolizer, naming.section, &edge->lock);
    if (symbol)
        return mp_strdup(symbol);
    if (lasting)
        return mp_sprintf("%s %s", edge->lock.kind, function_at(naming, edge->held_at));
    return mp_sprintf("%s %s %s %s", edge->lock.kind, stack_at(naming, edge->lock.site)->identity,
                      stack_at(naming, edge->held_at)->identity,
                      stack_at(naming, edge->taken_at)->identity);
}

static int compare_rotations(const mp_strings *words, size_t a, size_t b)
{
    int order = 0;
    for (size_t i = 0; i < words->count && !order; i++)
        order = strcmp(words->items[(a + i) % words->count], words->items[(b + i) % words->count]);
    return order;
}

/* The same, whichever edge closed the cycle. */
static char *identity_of(struct naming naming, const struct mp_dump_inversion *inversion,
                         bool lasting)
{
    mp_strings words = {0};
    for (const struct mp_dump_edge *edge = inversion->edges; edge; edge = edge->next)
        *MP_PUSH(words) = identity_of_edge(naming, edge, lasting);
    size_t first = 0;
    for (size_t i = 1; i < words.count; i++)
        first = compare_rotations(&words, i, first) < 0 ? i : first;
    char *identity = mp_strdup("");
    for (size_t i = 0; i < words.count; i++)
        mp_append(&identity, "%s\n", words.items[(first + i) % words.count]);
    mp_strings_free(&words);
    return identity;
}

static struct mp_acquisition acquisition_at(struct naming naming, const struct mp_dump_site *site,
                                            bool shared)
{
    const struct mp_stack *stack = stack_at(naming, site);
    return (struct mp_acquisition){mp_strdup(stack->frames[stack->caller].name),
                                   mp_strdup(stack->key), shared};
}

static char *name_of_thread(const struct mp_section *section, uint64_t tid)
{
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        if (tid && thread->tid == tid)
            return mp_strdup(thread->name);
    return NULL;
}

static void clear_edges(struct mp_lock_cycle *cycle)
{
    MP_EACH (edge, cycle->edges) {
        char *owned[] = {edge->lock,      edge->kind,         edge->thread,    edge->held.caller,
                         edge->held.site, edge->taken.caller, edge->taken.site};
        for (size_t i = 0; i < MP_COUNT(owned); i++)
            free(owned[i]);
    }
    cycle->edges.count = 0;
    free(cycle->doubt);
    free(cycle->advice);
}

static char *advice_on(struct naming naming, const struct mp_dump_inversion *inversion)
{
    for (const struct mp_dump_edge *edge = inversion->edges; edge; edge = edge->next) {
        const struct mp_stack *stack = stack_at(naming, edge->taken_at);
        if (stack->frames[stack->caller].shim)
            return mp_depth_advice(stack->key, naming.section->settings.depth);
    }
    return NULL;
}

static void describe(struct mp_lock_cycle *cycle, struct naming naming,
                     const struct mp_dump_inversion *inversion)
{
    clear_edges(cycle);
    cycle->doubt = explain(inversion->doubt);
    cycle->advice = advice_on(naming, inversion);
    cycle->pid = naming.section->earlier ? 0 : naming.section->pid;
    for (const struct mp_dump_edge *edge = inversion->edges; edge; edge = edge->next)
        *MP_PUSH(cycle->edges) = (struct mp_order_edge){
            .lock = mp_lock_name(naming.symbolizer, naming.section, &edge->lock),
            .kind = mp_strdup(edge->lock.kind),
            .thread = name_of_thread(naming.section, edge->tid),
            .address = edge->lock.address,
            .tid = edge->tid,
            .held = acquisition_at(naming, edge->held_at, edge->held_shared),
            .taken = acquisition_at(naming, edge->taken_at, edge->taken_shared)};
}

static void add_cycle(struct mp_inversions *inversions, struct naming naming,
                      const struct mp_dump_inversion *inversion)
{
    char *identity = identity_of(naming, inversion, false);
    struct mp_lock_cycle *cycle;
    HASH_FIND_STR(inversions->cycles, identity, cycle);
    if (cycle) {
        free(identity);
    } else {
        cycle = mp_allocate(1, sizeof *cycle);
        cycle->identity = identity;
        cycle->lasting_identity = identity_of(naming, inversion, true);
        HASH_ADD_KEYPTR(hh, inversions->cycles, identity, strlen(identity), cycle);
    }
    if (!cycle->processes || (cycle->doubt && !*inversion->doubt))
        describe(cycle, naming, inversion);
    cycle->processes += !cycle->processes || cycle->image != naming.section->image;
    cycle->image = naming.section->image;
}

void mp_inversions_add(struct mp_inversions *inversions, struct mp_symbolizer *symbolizer,
                       const struct mp_section *section)
{
    if (section->end == MP_END_LOST || !symbolizer)
        return;
    if (!section->order) {
        inversions->unchecked++;
        return;
    }
    inversions->checked++;
    inversions->is_partial |= section->order->is_partial;
    for (const struct mp_dump_inversion *each = section->order->inversions; each; each = each->next)
        if (each->length >= 2 && each->length <= MP_LONGEST_CYCLE)
            add_cycle(inversions, (struct naming){symbolizer, section}, each);
}

void mp_inversions_free(struct mp_inversions *inversions)
{
    for (struct mp_lock_cycle *cycle = inversions->cycles; cycle; cycle = cycle->hh.next) {
        clear_edges(cycle);
        free(cycle->edges.items);
        free(cycle->identity);
        free(cycle->lasting_identity);
    }
    MP_FREE_TABLE(inversions->cycles);
}
