#include "bind/callers.h"

#include "bind/loaded.h"
#include "loader/dynamic.h"
#include "probe/stacks.h"
#include "runtime/context.h"
#include "unwind/tables.h"

/* V8 links some generated code into its own object, where nothing else lacks unwind tables. */
static bool is_embedded_in_v8(const struct mp_object *object, uintptr_t site)
{
    struct link_map map = mp_loaded_map(&(struct mp_loaded){.mapped = *object});
    struct mp_memory memory = {.unwinder = &mp_unwinder};
    struct mp_frame_entry entry;
    return mp_dynamic_symbol(&map, "_ZN2v87Isolate10GetCurrentEv") &&
           !mp_find_frame_entry(&memory, object->start, site - 1, &entry);
}

bool mp_is_generated_code(uintptr_t site)
{
    struct mp_aside aside;
    struct mp_object object;
    mp_step_aside(&aside);
    bool generated = !mp_object_at(site, &object) || is_embedded_in_v8(&object, site);
    mp_step_back(&aside);
    return generated;
}
