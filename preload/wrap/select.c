#include "wrap/select.h"

#include "base/text.h"
#include "loader/dynamic.h"
#include "loader/object.h"
#include "patterns/patterns.h"
#include "profile/changes.h"
#include "profile/recorded.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "wrap/own_allocator.h"

/* NULL if there is no such function yet. */
static const char *path_of(const void *function, struct mp_object *object)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    bool found = function && mp_object_at((uintptr_t)function, object);
    mp_step_back(&aside);
    return !found ? NULL : *object->path ? object->path : mp_program_path();
}

bool mp_patches_own_definition(uint32_t probe)
{
    const char *cursor = mp_settings.functions, *program = mp_program_path();
    bool covered = mp_equal(mp_catalog[probe].set, mp_sets[MP_SET_ALLOC].name);
    for (struct mp_pattern pattern; !covered && mp_patterns_next(&cursor, &pattern);)
        covered =
            mp_pattern_is_by_name(&pattern) && mp_pattern_matches_catalog(&pattern, probe, program);
    return covered && mp_patterns_select_catalog(mp_settings.functions, probe, program);
}

static void report_shadowing(const struct link_map *object, const bool *selected)
{
    uint32_t first = MP_CATALOG_SIZE, count = 0;
    for (uint32_t probe = MP_CATALOG_SIZE; probe-- > 0;) {
        if (!mp_dynamic_symbol(object, mp_next_symbol(probe)))
            continue;
        if (!selected[probe] && !mp_function_of(probe)->obstacle)
            mp_function_of(probe)->obstacle = MP_SHADOWED;
        if (selected[probe] && (*object->l_name || !mp_patches_own_definition(probe))) {
            first = probe;
            count++;
        }
    }
    if (!count)
        return;
    char text[320], others[48] = "";
    if (count > 1)
        mp_format(others, sizeof others, " and %u more of the selected functions", count - 1);
    if (*object->l_name)
        mp_format(text, sizeof text,
                  "%.*s comes before measure.so and takes %s%s, so calls do not reach the "
                  "wrapper; put measure.so first in LD_PRELOAD",
                  100, mp_base_name(object->l_name), mp_next_symbol(first), others);
    else
        mp_format(text, sizeof text,
                  "the program defines %s%s itself, so calls do not reach the wrapper; name the "
                  "functions in MONITORPROF_FUNCTIONS, and keep the program's symbols",
                  mp_next_symbol(first), others);
    mp_note("shadowed", "%s", text);
    mp_set_unresolved(mp_next_symbol(first), text);
}

void mp_select_catalog(void)
{
    bool preloaded = mp_is_preloaded(), selected[MP_CATALOG_SIZE], follows_holds = false;
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        const char *path = path_of(mp_next[probe], &(struct mp_object){0});
        bool allowed = (preloaded || mp_settings.attached) &&
                       mp_patterns_select_catalog(mp_settings.excluded, probe, path);
        selected[probe] = allowed && mp_patterns_select_catalog(mp_settings.functions, probe, path);
        /* Also if it is not selected, for `ctl add`. */
        mp_place_catalog_function(probe, path ? path : "");
        mp_function_of(probe)->listed = selected[probe];
        mp_function_of(probe)->obstacle = allowed ? MP_NO_OBSTACLE : MP_RULED_OUT;
        follows_holds |= selected[probe] && mp_role_takes_lock(mp_catalog[probe].role);
    }
    mp_state->paused = mp_settings.paused;
    mp_state->recorded = mp_recorded_word(0, 0, mp_settings.paused);
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        /* Holds cannot be followed without their ends, so those are measured, but not listed. */
        struct mp_function *function = mp_function_of(probe);
        function->off = !selected[probe] && !(follows_holds && mp_gives_lock_up(function));
    }
    const struct link_map *own = mp_own_object();
    for (const struct link_map *at = mp_first_object(); preloaded && at != own; at = at->l_next)
        report_shadowing(at, selected);
}

void mp_found_late(uint32_t probe, const void *function)
{
    struct mp_object object;
    const char *path = path_of(function, &object);
    if (!path)
        return;
    const struct mp_function *known = mp_function_of(probe);
    if (known->listed)
        mp_note_shared_allocator(&object);
    if (!known->object || !*(const char *)mp_at(known->object))
        mp_place_catalog_function(probe, path);
}
