/*
 * Names stacks one return address at a time. The symbolizer would keep a copy of every frame of
 * every stack, which is too much for a heap's.
 */
#pragma once

#include "dump/section.h"
#include "symbols/symbolizer.h"

/* Frames that read the same are one pointer. */
struct mp_frame_run {
    const struct mp_named_frame **items;
    size_t count;
};

struct mp_heap_frames *mp_heap_frames_new(struct mp_symbolizer *symbolizer);
void mp_heap_frames_free(struct mp_heap_frames *frames);

/*
 * From the user's own code outwards, and never empty. It holds until the next call. If only the
 * first is wanted, it may end early.
 */
struct mp_frame_run mp_own_frames(struct mp_heap_frames *frames, const struct mp_section *section,
                                  const struct mp_dump_full_stack *stack, bool wants_first_only);
/* Must be called before a section goes. */
void mp_heap_frames_forget_section(struct mp_heap_frames *frames);
