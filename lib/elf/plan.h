/* Decides how each selected function of an object gets measured, and writes the code for it. */
#pragma once

#include "elf/fixups.h"
#include "elf/select.h"
#include "elf/tables.h"

/* Where the object lies in the process, and the memory near it that is set aside for stubs. */
struct mp_placement {
    uint64_t bias;
    uint64_t thunk_area, thunk_area_size; /* as linked */
    size_t most_patches; /* of functions that globs select; more could not be measured */
    bool comes_first;    /* no other object's allocator can take the place of its own */
};

struct mp_plan {
    const struct mp_elf_object *object;
    struct mp_placement placement;
    struct mp_chosen *functions;
    size_t function_count, patch_count;
    struct mp_plan_edit *edits; /* at addresses as linked */
    size_t edit_count;
    uint8_t *code; /* for the thunk area */
    size_t code_size;
    size_t frames;                 /* where in `code` its unwind tables start; 0 if it has none */
    struct mp_fixups frame_fixups; /* counted from there */
    uint8_t *readers;              /* for mp_body_reads_return_address() */
    struct mp_tables tables;       /* only sought if a function may be a part of another */
    bool exports_allocator, counts_inner_calls;
    bool knows_pointers; /* mp_find_pointers() has run */
};

/* The refusals that say nothing about the function itself. */
extern const char mp_no_room[], mp_too_many[];

/* Returns false if memory runs out. Either way, release the plan with mp_plan_free(). */
bool mp_plan_object(struct mp_plan *plan, struct mp_selector *selector,
                    const struct mp_elf_object *object, struct mp_placement placement,
                    const uint64_t wrapped[MP_CATALOG_SIZE]);
void mp_plan_free(struct mp_plan *plan);

/* A placement just below the object, for a plan that no process will carry out. */
struct mp_placement mp_trial_placement(void);
