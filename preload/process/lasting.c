#include "process/lasting.h"

#include "loader/dynamic.h"
#include "loader/object.h"
#include "probe/sites.h"
#include "probe/stacks.h"
#include "runtime/storage.h"

static size_t lasting_objects;

void mp_note_lasting_objects(void)
{
    for (const struct link_map *at = mp_first_object(); at; at = at->l_next)
        lasting_objects++;
}

/* It does not ask the loader, whose lock another thread of the parent may have held. */
static bool is_lasting(const struct mp_module *module)
{
    const struct link_map *at = mp_first_object();
    for (size_t i = 0; i < lasting_objects; i++, at = at->l_next)
        if ((uintptr_t)at->l_ld - module->start < module->end - module->start)
            return true;
    return mp_ref_of(module) == mp_state->program;
}

static bool is_lasting_code(uintptr_t pc)
{
    const struct mp_module *module = mp_known_module_at(pc);
    return mp_is_own_code(pc) || (module && is_lasting(module));
}

static mp_rule_cache *rules_of_tenants(void)
{
    return mp_state->pool.rules ? mp_at(mp_state->pool.rules) : NULL;
}

void mp_keep_what_lasts(void)
{
    mp_forget_modules_unless(is_lasting);
    /* Reading the unwind tables afresh would take each short process longer than all the rest. */
    mp_ensure(&mp_state->pool.rules, sizeof(mp_rule_cache), NULL);
    mp_unwinder.is_common = is_lasting_code;
    mp_unwinder.common_cache = rules_of_tenants;
}
