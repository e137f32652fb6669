#include "features/order/queue.h"

#include "base/sys.h"
#include "features/order/cycles.h"
#include "runtime/context.h"

#include <time.h>

enum { NESTINGS_ADMITTED = MP_QUEUE_SLOTS / 4, FLUSH_TRIES = 50, FLUSH_PAUSE_NS = 200 * 1000 };

/* One who fills a slot and one who leaves the graph must not both miss the other's store. */
#define load_in_order(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define exchange_in_order(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)

static uint64_t position_of(uint64_t cursor)
{
    return cursor >> MP_QUEUE_BITS;
}

static uint64_t after(uint64_t cursor)
{
    return (position_of(cursor) + 1) << MP_QUEUE_BITS | (cursor + 1) % MP_QUEUE_SLOTS;
}

static int64_t length_between(uint64_t head, uint64_t tail)
{
    return (int64_t)(position_of(tail) - position_of(head));
}

static bool try_enter(struct mp_order_queue *queue)
{
    return !load_in_order(&queue->in_use) && !exchange_in_order(&queue->in_use, 1);
}

static bool is_head_filled(struct mp_order_queue *queue)
{
    uint64_t head = mp_load(&queue->head);
    return length_between(head, load_in_order(&queue->tail)) &&
           load_in_order(&queue->slots[head % MP_QUEUE_SLOTS].filled) == position_of(head) + 1;
}

static void apply(struct mp_order_queue *queue, const struct mp_nesting *nesting)
{
    struct mp_graph *graph = &queue->graph;
    if (mp_load_acquire(&queue->lost_at)) {
        queue->valid_from = mp_exchange(&queue->lost_at, 0) - 1;
        mp_graph_clear(graph);
    }
    if (position_of(queue->head) < queue->valid_from) {
        /* A nesting that is dropped here must not count as known. */
        mp_fetch_add(&queue->restarts, 1);
    } else if (nesting->count == 1) {
        mp_graph_remove_lock(graph, nesting->locks[0].address);
        mp_graph_remove_lock(graph, nesting->locks[0].address | MP_USER_LOCK);
    } else {
        const struct mp_arc *arc = mp_graph_add(graph, nesting);
        if (arc)
            mp_find_cycles(graph, arc);
    }
}

/* Starts again at the first slot, so that no more become resident than were ever needed at once. */
static void rewind_if_empty(struct mp_order_queue *queue)
{
    uint64_t head = queue->head, rewound = head - head % MP_QUEUE_SLOTS;
    if (rewound != head && mp_compare_exchange(&queue->tail, &head, rewound))
        mp_store_release(&queue->head, rewound);
}

/* The count keeps one thread from working for the others without end. */
static void drain_and_leave(struct mp_order_queue *queue)
{
    uint32_t left = MP_QUEUE_SLOTS;
    do {
        for (; left && is_head_filled(queue); left--) {
            apply(queue, &queue->slots[queue->head % MP_QUEUE_SLOTS].nesting);
            mp_store_release(&queue->head, after(queue->head));
        }
        rewind_if_empty(queue);
        exchange_in_order(&queue->in_use, 0);
    } while (left && is_head_filled(queue) && try_enter(queue));
}

static void note_lost_end(struct mp_order_queue *queue, uint64_t position)
{
    uint64_t lost_at = mp_load(&queue->lost_at);
    while (lost_at <= position && !mp_compare_exchange(&queue->lost_at, &lost_at, position + 1))
        continue;
    mp_fetch_add(&queue->restarts, 1);
}

static bool enqueue(struct mp_order_queue *queue, const struct mp_nesting *nesting)
{
    uint64_t tail = mp_load(&queue->tail);
    do {
        if (length_between(mp_load_acquire(&queue->head), tail) >= MP_QUEUE_SLOTS) {
            if (nesting->count == 1)
                note_lost_end(queue, position_of(tail));
            mp_pass_limit(MP_LIMIT_ORDER_QUEUE);
            return false;
        }
    } while (!mp_compare_exchange(&queue->tail, &tail, after(tail)));
    struct mp_queue_slot *slot = &queue->slots[tail % MP_QUEUE_SLOTS];
    slot->nesting = *nesting;
    exchange_in_order(&slot->filled, position_of(tail) + 1);
    return true;
}

bool mp_queue_admits_nesting(const struct mp_order_queue *queue)
{
    uint64_t head = mp_load_acquire(&queue->head);
    bool admits =
        length_between(head, mp_load(&queue->tail)) < NESTINGS_ADMITTED || !mp_load(&queue->in_use);
    if (!admits)
        mp_pass_limit(MP_LIMIT_ORDER_QUEUE);
    return admits;
}

bool mp_queue_submit(struct mp_order_queue *queue, const struct mp_nesting *nesting)
{
    bool entered = try_enter(queue), taken = true;
    if (entered && mp_load(&queue->tail) == queue->head)
        apply(queue, nesting);
    else
        taken = enqueue(queue, nesting);
    if (entered || try_enter(queue))
        drain_and_leave(queue);
    return taken;
}

void mp_queue_flush(struct mp_order_queue *queue)
{
    uint64_t tail = mp_load(&queue->tail);
    for (int i = 0; i < FLUSH_TRIES; i++) {
        if (try_enter(queue))
            drain_and_leave(queue);
        if (length_between(mp_load(&queue->head), tail) <= 0)
            return;
        mp_sys(SYS_nanosleep, &(struct timespec){.tv_nsec = FLUSH_PAUSE_NS}, NULL);
    }
    mp_pass_limit(MP_LIMIT_ORDER_QUEUE);
}
