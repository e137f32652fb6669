/* What the process measures, and what its report should say. */
#pragma once

#include "runtime/context.h"

#include <stdint.h>

enum {
    MP_NO_PROBE = 0xffff,
    MP_PROBE_CALIBRATION = MP_CATALOG_SIZE, /* never listed */
};

/* All that tells one function from another: see the `function` record in docs/dump-format.md. */
struct mp_function_name {
    const char *name, *object, *folder, *source;
};

/*
 * The probe number of a function found by name. The same name gives the same number, also after
 * fork. The strings are copied. Returns MP_NO_PROBE, with a note, past the limit.
 */
uint32_t mp_register_function(const struct mp_function_name *name, enum mp_binding binding,
                              enum mp_role role);

/*
 * A remark for the report, kept once however often it is made. docs/dump-format.md has the kinds.
 */
__attribute__((format(printf, 2, 3))) void mp_note(const char *kind, const char *format, ...);

/* True once an image, to spare a frequent path mp_note(). `*noted_in` is static and starts as 0. */
static inline bool mp_is_yet_to_note(uint64_t *noted_in)
{
    uint64_t stamp = mp_image.stamp;
    return mp_load(noted_in) != stamp && mp_exchange(noted_in, stamp) != stamp;
}

/* Lists `pattern` as not measured, replacing an earlier reason. A NULL reason takes it back. */
void mp_set_unresolved(const char *pattern, const char *reason);

/* Enters the catalog in a new state. */
bool mp_registry_start(void);
/* Says that a function of the catalog is in the object at `path`. */
void mp_place_catalog_function(uint32_t probe, const char *path);
/* In a forked child: takes over the parent's functions and remarks, without their numbers. */
bool mp_registry_inherit(struct mp_state *parent);
/* The parent goes on running, so it may have functions that this child's memory knows nothing of.
 */
uint32_t mp_functions_known_here(const struct mp_state *parent);
/* In a sibling's state: those that it added to the `known` ones keep their numbers here. */
void mp_registry_take_over(uint32_t known);

static inline struct mp_function *mp_function_of(uint32_t probe)
{
    struct mp_function *page = mp_at(mp_state->function_pages[probe / MP_FUNCTIONS_PER_PAGE]);
    return &page[probe % MP_FUNCTIONS_PER_PAGE];
}

static inline enum mp_role mp_role_of(uint32_t probe)
{
    return mp_function_of(probe)->role;
}

MP_INLINE bool mp_is_off(uint32_t probe)
{
    const struct mp_function *function = __builtin_constant_p(probe) && mp_has_wrapper(probe)
                                             ? &mp_state->first_functions[probe]
                                             : mp_function_of(probe);
    /* One branch for both. */
    return mp_load(&function->off) | mp_load(&mp_state->paused);
}

/* For good, and those that are registered later too. */
void mp_switch_off_functions(void);

/* Whether some named function releases locks. Without one, holders cannot be followed. */
extern MP_HIDDEN bool mp_has_named_unlock;
