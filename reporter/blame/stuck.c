#include "blame/stuck.h"

#include "blame/lock_names.h"
#include "model/profile.h"

#include <inttypes.h>
#include <math.h>

struct hold {
    const struct mp_dump_held *held;
    struct node *owner;
};

/* A thread in the graph of who waits for whom. */
struct node {
    const struct mp_dump_thread *thread;
    const struct mp_dump_open *waiting; /* the lock call that it cannot leave, or NULL */
    enum { UNSEEN, ON_PATH, DONE } mark;
    const struct hold *followed; /* the edge last taken from it */
    struct node *previous;       /* on the path */
};

struct graph {
    struct mp_stuck *stuck;
    const struct mp_section *section;
    MP_VECTOR(struct node) nodes;
    MP_VECTOR(struct hold) holds; /* by address */
};

struct mp_stuck *mp_stuck_new(struct mp_symbolizer *symbolizer)
{
    struct mp_stuck *stuck = mp_allocate(1, sizeof *stuck);
    stuck->symbolizer = symbolizer;
    return stuck;
}

static bool has_time_limit(const struct mp_dump_function *function)
{
    return function->binding == MP_BINDING_PRELOAD &&
           (strstr(function->name, "_timed") || strstr(function->name, "_clock"));
}

/* A program's own lock function is still open after the mutex inside it has been taken. */
static bool has_got_its_lock(const struct mp_dump_thread *thread, const struct mp_dump_open *open)
{
    for (const struct mp_dump_held *held = thread->held; held; held = held->next)
        if (held->address == open->argument && held->clocked && held->since >= open->start)
            return true;
    return false;
}

static bool is_blocked(const struct mp_dump_thread *thread, const struct mp_dump_open *open)
{
    return open->contended && mp_role_waits_for_lock(open->function->role) &&
           !has_got_its_lock(thread, open);
}

static const struct mp_dump_open *endless_wait(const struct mp_section *section,
                                               const struct mp_dump_thread *thread)
{
    const struct mp_dump_open *innermost = NULL;
    for (const struct mp_dump_open *open = thread->open; open; open = open->next)
        if (is_blocked(thread, open))
            innermost = open;
    if (!innermost || has_time_limit(innermost->function))
        return NULL;
    bool is_still = section->end == MP_END_KILLED ||
                    mp_section_ns(section, mp_open_ticks(section, innermost)) >= MP_SETTLED_NS;
    return is_still ? innermost : NULL;
}

static int by_address(const void *left, const void *right)
{
    const struct hold *a = left, *b = right;
    return MP_COMPARE(a->held->address, b->held->address);
}

static void build_graph(struct graph *graph)
{
    for (const struct mp_dump_thread *thread = graph->section->threads; thread;
         thread = thread->next)
        *MP_PUSH(graph->nodes) =
            (struct node){.thread = thread, .waiting = endless_wait(graph->section, thread)};
    MP_EACH (node, graph->nodes)
        for (const struct mp_dump_held *held = node->thread->held; held; held = held->next)
            *MP_PUSH(graph->holds) = (struct hold){held, node};
    MP_SORT(graph->holds, by_address);
}

static size_t first_hold_from(const struct graph *graph, uint64_t address)
{
    size_t low = 0, high = graph->holds.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (graph->holds.items[middle].held->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A lock that another thread released stays on its taker's list, but has since been taken again. */
static bool is_superseded(const struct graph *graph, const struct hold *hold)
{
    const struct mp_dump_held *held = hold->held;
    for (size_t i = first_hold_from(graph, held->address);
         !held->shared && i < graph->holds.count &&
         graph->holds.items[i].held->address == held->address;
         i++) {
        const struct hold *other = &graph->holds.items[i];
        if (other->owner != hold->owner && other->held->lock == held->lock &&
            (!held->clocked || !other->held->clocked || other->held->since > held->since))
            return true;
    }
    return false;
}

/* The first hold after `last` (NULL: the first of all) that keeps this call from its lock. */
static const struct hold *next_obstacle(const struct graph *graph, const struct mp_dump_open *open,
                                        const struct hold *last)
{
    size_t i =
        last ? (size_t)(last - graph->holds.items) + 1 : first_hold_from(graph, open->argument);
    for (; i < graph->holds.count && graph->holds.items[i].held->address == open->argument; i++) {
        const struct mp_dump_held *held = graph->holds.items[i].held;
        bool is_earlier_life = held->lock && open->lock && held->lock != open->lock &&
                               !strcmp(held->lock->kind, open->lock->kind);
        if (!is_earlier_life && !is_superseded(graph, &graph->holds.items[i]) &&
            !(held->shared && mp_role_is_reader(open->function->role)))
            return &graph->holds.items[i];
    }
    return NULL;
}

/* Locks of one origin deadlock with each other, so a name by origin needs the address too. */
static char *name_of_lock(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                          const struct mp_dump_open *open)
{
    if (!open->lock)
        return mp_role_takes_lock(open->function->role)
                   ? mp_sprintf("lock at 0x%" PRIx64, open->argument)
                   : NULL;
    if (mp_is_gil_wait(symbolizer, section, open->function, open->lock, open->site))
        return mp_strdup(MP_GIL_NAME);
    char *name = mp_lock_name(symbolizer, section, open->lock);
    if (mp_lock_symbol(symbolizer, section, open->lock) || !open->lock->site)
        return name;
    char *longer = mp_sprintf("0x%" PRIx64 " [%s]", open->argument, name);
    free(name);
    return longer;
}

/* A hold that sampling passed over has no site, only an address. */
static const struct mp_stack *site_of_hold(const struct graph *graph,
                                           const struct mp_dump_held *held)
{
    const struct mp_section *section = graph->section;
    struct mp_dump_frame frame = {0};
    size_t candidates = 0;
    for (const struct mp_dump_module *module = section->modules; module; module = module->next)
        if (held->caller > module->start && held->caller <= module->end) {
            frame = (struct mp_dump_frame){module, held->caller - module->bias};
            candidates++;
        }
    if (held->site || candidates != 1)
        return mp_symbolize_site(graph->stuck->symbolizer, section, held->site);
    return mp_symbolize_stack(graph->stuck->symbolizer, section,
                              &(struct mp_dump_stack){&frame, 1});
}

static struct mp_flight describe(const struct graph *graph, const struct mp_dump_thread *thread,
                                 const struct mp_dump_open *open, const struct hold *obstacle)
{
    struct mp_symbolizer *symbolizer = graph->stuck->symbolizer;
    const struct mp_section *section = graph->section;
    struct mp_flight flight = {
        .pid = section->pid,
        .tid = thread->tid,
        .thread = mp_strdup(thread->name),
        .function = mp_strdup(open->function->name),
        .readable = mp_function_readable(open->function),
        .site = mp_symbolize_site(symbolizer, section, open->site),
        .lock = name_of_lock(symbolizer, section, open),
        .elapsed_ns = open->clocked ? mp_section_ns(section, mp_open_ticks(section, open)) : NAN,
        .at_least = section->end == MP_END_KILLED,
        .idle = mp_role_is_idle(open->function->role)};
    if (obstacle) {
        flight.holder = obstacle->owner->thread->tid;
        flight.holder_site = site_of_hold(graph, obstacle->held);
    }
    return flight;
}

static void add_cycle(const struct graph *graph, const struct node *first)
{
    mp_cycle *cycle = MP_PUSH(graph->stuck->deadlocks);
    const struct node *node = first;
    do {
        *MP_PUSH(*cycle) = describe(graph, node->thread, node->waiting, node->followed);
        node = node->followed->owner;
    } while (node != first);
}

/* Depth first, since a writer waits for every reader. Stops at the first cycle that it reaches. */
static void search_from(const struct graph *graph, struct node *node)
{
    node->mark = ON_PATH;
    while (node) {
        node->followed = next_obstacle(graph, node->waiting, node->followed);
        struct node *next = node->followed ? node->followed->owner : NULL;
        if (!next) {
            node->mark = DONE;
            node = node->previous;
        } else if (next->mark == ON_PATH) {
            add_cycle(graph, next);
            for (; node; node = node->previous)
                node->mark = DONE;
        } else if (next->mark == UNSEEN && next->waiting) {
            next->mark = ON_PATH;
            next->previous = node;
            node = next;
        }
    }
}

static void add_in_flight(const struct graph *graph, const struct mp_dump_thread *thread)
{
    for (const struct mp_dump_open *open = thread->open; open; open = open->next) {
        const struct hold *obstacle =
            is_blocked(thread, open) ? next_obstacle(graph, open, NULL) : NULL;
        *MP_PUSH(graph->stuck->in_flight) = describe(graph, thread, open, obstacle);
    }
}

void mp_stuck_add(void *stuck, const struct mp_section *section)
{
    struct graph graph = {.stuck = stuck, .section = section};
    build_graph(&graph);
    MP_EACH (node, graph.nodes) {
        if (node->waiting && node->mark == UNSEEN)
            search_from(&graph, node);
        if (section->end != MP_END_EXIT && section->end != MP_END_EXEC)
            add_in_flight(&graph, node->thread);
    }
    free(graph.nodes.items);
    free(graph.holds.items);
}

static int oldest_first(const void *left, const void *right)
{
    const struct mp_flight *a = left, *b = right;
    int order = MP_COMPARE(a->idle, b->idle);
    order = order ? order : MP_COMPARE(fmax(b->elapsed_ns, -1), fmax(a->elapsed_ns, -1));
    return order ? order : MP_COMPARE(a->tid, b->tid);
}

void mp_stuck_finish(struct mp_stuck *stuck)
{
    MP_SORT(stuck->in_flight, oldest_first);
}

static void release_flight(struct mp_flight *flight)
{
    free(flight->thread);
    free(flight->function);
    free(flight->readable);
    free(flight->lock);
}

void mp_stuck_free(struct mp_stuck *stuck)
{
    MP_EACH (flight, stuck->in_flight)
        release_flight(flight);
    MP_EACH (cycle, stuck->deadlocks) {
        MP_EACH (flight, *cycle)
            release_flight(flight);
        free(cycle->items);
    }
    free(stuck->in_flight.items);
    free(stuck->deadlocks.items);
    free(stuck);
}
