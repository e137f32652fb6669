#include "heap/frames.h"

#include "common/memory.h"
#include "symbols/owners.h"
#include "symbols/sites.h"

struct known_frame {
    const struct mp_named_frame *frame;
    UT_hash_handle hh;
};

struct known_return {
    struct mp_dump_frame address;
    UT_hash_handle hh;
    size_t count;
    const struct mp_named_frame *frames[];
};

struct mp_heap_frames {
    struct mp_symbolizer *symbolizer;
    struct known_frame *by_identity;
    struct known_return *by_address; /* of one section */
    mp_named_frames run;
};

struct mp_heap_frames *mp_heap_frames_new(struct mp_symbolizer *symbolizer)
{
    struct mp_heap_frames *frames = mp_allocate(1, sizeof *frames);
    frames->symbolizer = symbolizer;
    return frames;
}

void mp_heap_frames_forget_section(struct mp_heap_frames *frames)
{
    MP_FREE_TABLE(frames->by_address);
}

void mp_heap_frames_free(struct mp_heap_frames *frames)
{
    MP_FREE_TABLE(frames->by_identity);
    free(frames->run.items);
    free(frames);
}

static const struct mp_named_frame *first_alike(struct mp_heap_frames *frames,
                                                const struct mp_named_frame *frame)
{
    const char *identity = mp_symbolize_line(frames->symbolizer, frame)->identity;
    struct known_frame *known;
    HASH_FIND_STR(frames->by_identity, identity, known);
    if (!known) {
        known = mp_allocate(1, sizeof *known);
        known->frame = frame;
        HASH_ADD_KEYPTR(hh, frames->by_identity, identity, strlen(identity), known);
    }
    return known->frame;
}

static const struct known_return *name_return(struct mp_heap_frames *frames,
                                              const struct mp_section *section,
                                              struct mp_dump_frame address)
{
    struct known_return *known;
    HASH_FIND(hh, frames->by_address, &address, sizeof address, known);
    if (known)
        return known;
    const struct mp_stack *named =
        mp_symbolize_stack(frames->symbolizer, section, &(struct mp_dump_stack){&address, 1});
    known = mp_allocate(1, sizeof *known + named->count * sizeof(void *));
    known->address = address;
    for (; known->count < named->count; known->count++)
        known->frames[known->count] = first_alike(frames, &named->frames[known->count]);
    HASH_ADD(hh, frames->by_address, address, sizeof address, known);
    return known;
}

/* Whether a frame is the origin can depend on the next. */
static bool has_origin(const mp_named_frames *run)
{
    size_t own = mp_origin_among(run->items, run->count);
    return own + 1 < run->count && run->items[own]->owner == MP_OWNER_USER;
}

struct mp_frame_run mp_own_frames(struct mp_heap_frames *frames, const struct mp_section *section,
                                  const struct mp_dump_full_stack *stack, bool wants_first_only)
{
    frames->run.count = 0;
    for (size_t i = 0; stack && i < stack->stack.count; i++) {
        const struct known_return *known = name_return(frames, section, stack->stack.items[i]);
        for (size_t j = 0; j < known->count; j++)
            *MP_PUSH(frames->run) = known->frames[j];
        if (wants_first_only && has_origin(&frames->run))
            break;
    }
    if (!frames->run.count)
        *MP_PUSH(frames->run) = mp_symbolize(frames->symbolizer, NULL, 0)->frames;
    size_t own = mp_origin_among(frames->run.items, frames->run.count);
    return (struct mp_frame_run){frames->run.items + own, frames->run.count - own};
}
