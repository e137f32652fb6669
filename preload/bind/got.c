#include "bind/got.h"

#include "arch_relocations.h"
#include "base/text.h"
#include "bind/listing.h"
#include "bind/pages.h"
#include "bind/redirects.h"
#include "bind/slots.h"
#include "bind/stubs.h"
#include "runtime/registry.h"

static const char unchangeable[] = "the system does not let its symbol table be changed";
static const char changed_on_disk[] = "its object has changed on disk since it was loaded";
static const char no_detour[] = "at most 1024 functions can be measured without a patch";
_Static_assert(MP_SLOT_THUNKS == 1024, "the message names the limit");

struct mp_detour mp_slot_detours[MP_SLOT_THUNKS + 1];

/* The function or the resolver behind each detour; 0 for a free one. */
static uintptr_t originals[MP_SLOT_THUNKS];
static bool is_for_calls[MP_SLOT_THUNKS];

static uintptr_t thunk_of(const struct mp_detour *detour)
{
    return (uintptr_t)mp_slot_thunks + (detour - mp_slot_detours) * MP_SLOT_THUNK_SIZE;
}

/* Returns NULL if none is free. Resolvers run on any thread. */
static struct mp_detour *claim_detour(uintptr_t original, struct mp_detour contents)
{
    for (size_t i = 0; i < MP_SLOT_THUNKS; i++) {
        uintptr_t none = 0;
        if (mp_load(&originals[i]) || !mp_compare_exchange(&originals[i], &none, original))
            continue;
        contents.self = (uintptr_t)&mp_slot_detours[i];
        mp_slot_detours[i] = contents;
        is_for_calls[i] = false;
        return &mp_slot_detours[i];
    }
    return NULL;
}

/* The thunk for what an IFUNC has resolved to. A resolver may answer differently each time. */
static uintptr_t thunk_for_resolved(struct mp_detour *first, uintptr_t code)
{
    uintptr_t resolver = originals[first - mp_slot_detours], unresolved = resolver;
    if (!code || first->probe == MP_NO_PROBE)
        return code;
    mp_compare_exchange(&first->resume, &unresolved, code);
    for (size_t i = 0; i < MP_SLOT_THUNKS; i++)
        if (mp_load(&originals[i]) == resolver && mp_load(&mp_slot_detours[i].resume) == code)
            return thunk_of(&mp_slot_detours[i]);
    struct mp_detour another = *first;
    another.resume = code;
    const struct mp_detour *detour = claim_detour(resolver, another);
    if (!detour)
        mp_note("limit", "some calls of an IFUNC are not counted: %s", no_detour);
    return detour ? thunk_of(detour) : code;
}

uintptr_t mp_detour_resolve(uintptr_t first, uintptr_t second, struct mp_detour *detour)
{
    uintptr_t resolver = originals[detour - mp_slot_detours];
    return thunk_for_resolved(detour,
                              ((uintptr_t(*)(uintptr_t, uintptr_t))resolver)(first, second));
}

uintptr_t mp_got_thunk_for_resolved(const struct mp_plan_function *function, uintptr_t code)
{
    return thunk_for_resolved((struct mp_detour *)function->detour, code);
}

uintptr_t mp_got_code_behind(uintptr_t thunk)
{
    size_t index = (thunk - (uintptr_t)mp_slot_thunks) / MP_SLOT_THUNK_SIZE;
    return index < MP_SLOT_THUNKS ? mp_load(&mp_slot_detours[index].resume) : 0;
}

static Elf64_Sym *export_of(const struct mp_loaded *object, const char *reply,
                            const struct mp_plan_function *function, size_t index)
{
    Elf64_Sym *symbols = mp_loaded_table(object, DT_SYMTAB);
    return &symbols[MP_PLAN_ITEMS(const uint32_t, reply, function->exports)[index]];
}

static const char *find_obstacle(const struct mp_loaded *object, const char *reply,
                                 const struct mp_plan_function *function)
{
    for (size_t i = 0; i < function->exports.count; i++) {
        const Elf64_Sym *symbol = export_of(object, reply, function, i);
        const Elf64_Phdr *segment = mp_loaded_segment(object, PT_LOAD, (uintptr_t)symbol);
        if (!segment || symbol->st_value + object->mapped.bias != function->address)
            return changed_on_disk;
        if ((segment->p_flags & PF_X) && mp_rehearse_code_change(object))
            return unchangeable;
    }
    return mp_slots_are_out_of_reach(object, function)
               ? "it cannot be patched, and thread-local variables may hold its address"
               : NULL;
}

static bool point_exports(struct mp_loaded *object, const char *reply,
                          const struct mp_plan_function *function, uintptr_t target)
{
    for (size_t i = 0; i < function->exports.count; i++) {
        const uint64_t *value = &export_of(object, reply, function, i)->st_value;
        if (mp_change_word(object, (uintptr_t)value, target - object->mapped.bias))
            return false;
        object->witness.address = (uintptr_t)value;
        object->witness.length = sizeof *value;
        mp_copy(object->witness.after, value, sizeof *value);
    }
    return true;
}

/* NULL if there is no detour left, or no probe number, which sets `is_settled`. */
static struct mp_detour *list_with_detour(const char *reply, struct mp_plan_function *function,
                                          uintptr_t resume)
{
    struct mp_detour *detour =
        claim_detour(function->address,
                     (struct mp_detour){.resume = resume, .count_only = function->count_only});
    if (!detour)
        return NULL;
    mp_connect_detour(detour, reply, function, mp_list_function(reply, function, MP_BINDING_GOT));
    function->is_settled = detour->probe == MP_NO_PROBE;
    if (function->is_settled)
        mp_store(&originals[detour - mp_slot_detours], 0);
    return function->is_settled ? NULL : detour;
}

const char *mp_got_redirect(struct mp_loaded *object, const char *reply,
                            struct mp_plan_function *function)
{
    /* Listed and not reached, it would seem never to have been called. */
    const char *obstacle = find_obstacle(object, reply, function);
    if (obstacle)
        return obstacle;
    struct mp_detour *detour = list_with_detour(reply, function, function->address);
    if (!detour)
        return function->is_settled ? NULL : no_detour;
    uintptr_t thunk = thunk_of(detour);
    /* The resolver still runs when it would have: it may depend on a constructor. */
    if (!point_exports(object, reply, function,
                       thunk + (function->indirect ? MP_SLOT_THUNK_RESOLVER : 0)))
        return unchangeable;
    function->detour = (uintptr_t)detour;
    function->thunk = thunk;
    function->edits.count = 0;
    return NULL;
}

const char *mp_got_redirect_calls(struct mp_loaded *object, const char *reply,
                                  struct mp_plan_function *function)
{
    for (size_t i = 0; i < function->exports.count; i++) {
        const Elf64_Sym *symbol = export_of(object, reply, function, i);
        if (!mp_loaded_segment(object, PT_LOAD, (uintptr_t)symbol) ||
            symbol->st_value + object->mapped.bias != function->address)
            return changed_on_disk;
    }
    if (function->indirect && !object->is_initialised)
        return "its resolver may need a constructor that had not run; 'monitorprof ctl FILE add' "
               "takes it in";
    uintptr_t code =
        function->indirect ? mp_arch_call_resolver(function->address) : function->address;
    struct mp_detour *detour = list_with_detour(reply, function, code);
    if (!detour)
        return function->is_settled ? NULL : no_detour;
    is_for_calls[detour - mp_slot_detours] = true;
    const char *names = mp_loaded_table(object, DT_STRTAB);
    for (size_t i = 0; i < function->exports.count; i++)
        if (!mp_redirect_calls(names + export_of(object, reply, function, i)->st_name, code,
                               thunk_of(detour)))
            return no_detour;
    function->detour = (uintptr_t)detour;
    function->thunk = thunk_of(detour);
    function->edits.count = 0;
    return NULL;
}

uint32_t mp_got_probe_of(uintptr_t function)
{
    for (size_t i = 0; i < MP_SLOT_THUNKS; i++)
        if (originals[i] == function && mp_slot_detours[i].probe != MP_NO_PROBE)
            return mp_slot_detours[i].probe;
    return MP_NO_PROBE;
}

void mp_got_switch_off(void)
{
    for (size_t i = 0; i < MP_SLOT_THUNKS; i++)
        if (originals[i])
            mp_store(&mp_slot_detours[i].probe, MP_NO_PROBE);
}

void mp_got_release(void)
{
    for (size_t i = 0; i < MP_SLOT_THUNKS; i++)
        if (is_for_calls[i])
            originals[i] = 0;
}

void mp_got_forget(const struct mp_loaded *object)
{
    for (size_t i = 0; i < MP_SLOT_THUNKS; i++)
        if (originals[i] >= object->mapped.start && originals[i] < object->mapped.end)
            originals[i] = 0;
}
