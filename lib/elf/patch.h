/* Plans the jump at a function's entry, and a copy of the instructions that it displaces. */
#pragma once

#include "elf/body.h"
#include "elf/copy_frames.h"
#include "elf/plan.h"

struct mp_patcher {
    struct mp_plan *plan;
    size_t edit_room;
    uint64_t code_start, code_size;
    uint8_t *taken; /* a bit for each byte of code that a patch has changed or displaced */
    struct mp_copy_frames frames;
};

/* Returns false if memory runs out. Either way, call mp_patcher_end(). */
bool mp_patcher_begin(struct mp_patcher *patcher, struct mp_plan *plan);
void mp_patcher_end(struct mp_patcher *patcher);

bool mp_patcher_is_full(const struct mp_patcher *patcher);

/* Adds the function's edits and code to the plan. Returns NULL, or what stands in the way. */
const char *mp_patch(struct mp_patcher *patcher, struct mp_chosen *function,
                     const struct mp_body *body);

/*
 * Sends a call or jump in `body` to the copy of a patched function's start, unless a patch has
 * changed or displaced it already. Returns false if it cannot.
 */
bool mp_lead_past_patch(struct mp_patcher *patcher, const struct mp_body *body,
                        const struct mp_instruction *branch, struct mp_chosen *callee);
