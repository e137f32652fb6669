/* Bounds-checked reading of a live state, which may be changing, half written or damaged. */
#pragma once

#include "base/compiler.h"
#include "profile/state.h"

#include <stdbool.h>
#include <stddef.h>

struct mp_view {
    struct mp_state *state;
    size_t size;
    /* List steps left. No sound state needs as many, so a cycle cannot hang a reader. */
    uint64_t steps;
};

static inline struct mp_view mp_view_of(void *base, size_t size)
{
    return (struct mp_view){base, size, size};
}

/* NULL unless `size` bytes at `ref` lie within the state. */
static inline void *mp_view_at(const struct mp_view *view, uint64_t ref, size_t size)
{
    bool inside = ref && ref % sizeof(uint64_t) == 0 && ref + size <= view->size;
    return inside ? (char *)view->state + ref : NULL;
}

static inline mp_ref mp_if_aligned(mp_ref ref, size_t alignment)
{
    return ref % alignment ? 0 : ref;
}

/* NULL also unless aligned for `type`, which the compiler may load with vector instructions. */
#define MP_VIEW_AT(view, type, ref) \
    ((type *)mp_view_at(view, mp_if_aligned(ref, _Alignof(type)), sizeof(type)))

/* For a reference that is itself in the state. */
#define MP_VIEW(view, type, ref) MP_VIEW_AT(view, type, mp_load_acquire(&(ref)))

static inline void *mp_view_step(struct mp_view *view, mp_ref ref, size_t size)
{
    if (!view->steps)
        return NULL;
    view->steps--;
    return mp_view_at(view, ref, size);
}

#define MP_VIEW_STEP(view, type, ref)                                                   \
    ((type *)mp_view_step(view, mp_if_aligned(mp_load_acquire(&(ref)), _Alignof(type)), \
                          sizeof(type)))

/* Walks a list linked by `next`. */
#define MP_EACH_LINKED(view, type, item, head)                              \
    for (__typeof__(type) *(item) = MP_VIEW_STEP(view, type, head); (item); \
         (item) = MP_VIEW_STEP(view, type, (item)->next))

/* The call that is open directly inside `outer`, or NULL. */
static inline struct mp_frame *mp_view_open_inside(struct mp_view *view,
                                                   const struct mp_frame *outer)
{
    struct mp_frame *frame = MP_VIEW_STEP(view, struct mp_frame, outer->down);
    return frame && mp_load(&frame->slot) ? frame : NULL;
}

static inline mp_ref mp_view_ref(const struct mp_view *view, const void *record)
{
    return (mp_ref)((const char *)record - (const char *)view->state);
}

/* The text at `ref`, or "" if it does not end within the state. */
static inline const char *mp_view_text(const struct mp_view *view, mp_ref ref)
{
    const char *base = (const char *)view->state;
    for (size_t at = ref; ref && at < view->size; at++)
        if (!base[at])
            return base + ref;
    return "";
}

static inline struct mp_function *mp_view_function(const struct mp_view *view, uint32_t probe)
{
    if (probe >= MP_MAX_FUNCTIONS || probe >= mp_load_acquire(&view->state->function_count))
        return NULL;
    struct mp_function *page =
        mp_view_at(view, view->state->function_pages[probe / MP_FUNCTIONS_PER_PAGE],
                   sizeof *page * MP_FUNCTIONS_PER_PAGE);
    return page ? &page[probe % MP_FUNCTIONS_PER_PAGE] : NULL;
}

/* NULL if no call ended in that interval. */
static inline struct mp_interval *
mp_view_interval(const struct mp_view *view, const struct mp_timeline *timeline, uint32_t index)
{
    mp_ref *page = mp_view_at(view, timeline->pages[index / MP_INTERVALS_PER_PAGE],
                              sizeof *page * MP_INTERVALS_PER_PAGE);
    return page ? MP_VIEW(view, struct mp_interval, page[index % MP_INTERVALS_PER_PAGE]) : NULL;
}
