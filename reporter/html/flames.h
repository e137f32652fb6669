/* Flame graphs of any number of stacks, cut down to what a page can hold. */
#pragma once

#include "common/memory.h"
#include "render/json.h"
#include "symbols/symbolizer.h"

enum { MP_FLAME_WIDTHS = 3 };

/* The graph can be drawn by any of the widths. */
struct mp_flame_stack {
    const struct mp_named_frame *const *frames; /* innermost first */
    size_t count;
    const char *tip; /* a measured function, inside them all; or NULL */
    bool is_cut;     /* outer frames are missing */
    double widths[MP_FLAME_WIDTHS];
};

typedef MP_VECTOR(struct mp_flame_stack) mp_flame_stacks;

/*
 * Adds {"frames": [[depth, name, is_tip, width...]], "least_share": 0.001}: each frame before its
 * callees, and none that is under that share by every width. The share is 0 if none is left out.
 * Frees the stacks.
 */
void mp_json_flames(json_object *parent, const char *key, mp_flame_stacks stacks);
