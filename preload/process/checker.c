#include "process/checker.h"

#include "base/text.h"
#include "bind/exports.h"
#include "loader/dynamic.h"
#include "patterns/patterns.h"
#include "profile/sanitizers.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "runtime/storage.h"

struct mp_checker mp_checker;

static struct mp_restriction restriction;
static char *own_name; /* while it is hidden */

static bool defines(const void *object, const char *symbol)
{
    return mp_dynamic_symbol(object, symbol);
}

/*
 * AddressSanitizer's shared runtime refuses to start unless it is the first library, but passes
 * over those with no name. Returns its entry point if it is the one after measure.so.
 */
static void *hide_from_address_sanitizer(void)
{
    struct link_map *own = (struct link_map *)mp_own_object();
    void *start = own && own->l_next ? mp_dynamic_function(own->l_next, "__asan_init") : NULL;
    if (start && !own_name) {
        own_name = own->l_name;
        own->l_name = "";
    }
    return start;
}

static void stop_hiding(void)
{
    if (own_name)
        ((struct link_map *)mp_own_object())->l_name = own_name;
    own_name = NULL;
}

static void start_address_sanitizer(void)
{
    void (*start)(void) = hide_from_address_sanitizer();
    if (start)
        start();
    stop_hiding();
}

/* Before glibc 2.34 the sanitizer starts ahead of our constructor. A resolver runs sooner still. */
__attribute__((used)) static void (*hide_when_relocated(void))(void)
{
    hide_from_address_sanitizer();
    return start_address_sanitizer;
}

void mp_start_address_sanitizer(void) __attribute__((ifunc("hide_when_relocated")));

void mp_find_checker(void)
{
    stop_hiding();
    bool is_ahead = true;
    for (const struct link_map *at = mp_first_object(); at && !mp_checker.name; at = at->l_next) {
        is_ahead &= at->l_ld != _DYNAMIC;
        const struct mp_sanitizer *sanitizer = mp_sanitizer_in(at, defines);
        if (sanitizer) {
            mp_checker = (struct mp_checker){sanitizer->name, true};
            restriction = mp_sanitizer_restriction(sanitizer, is_ahead ? at : NULL, defines);
            mp_import_past(at);
            mp_storage_map_whole();
        } else if (mp_after(mp_base_name(at->l_name), "vgpreload_core-")) {
            mp_checker.name = "valgrind";
            restriction = (struct mp_restriction){"-@alloc,-@lock", MP_VALGRIND_EFFECT};
        }
    }
}

bool mp_checker_rules_out(uint32_t index)
{
    if (!mp_checker.name || index >= MP_FIRST_PROCESS_HOOK)
        return false;
    if (index >= MP_FIRST_CALL_HOOK)
        return !mp_checker.is_sanitizer;
    /* The hooks on locks go with the locks. */
    uint32_t probe = index < MP_CATALOG_SIZE ? index : MP_PROBE_pthread_mutex_lock;
    return !mp_patterns_select_catalog(restriction.excluded, probe, NULL);
}

void mp_narrow_settings_for_checker(void)
{
    if (!mp_checker.name)
        return;
    if (!mp_checker.is_sanitizer) {
        mp_settings.functions = "";
        mp_settings.events = "";
        mp_settings.trace_all = false;
    }
    mp_add_patterns(mp_settings.excluded = restriction.excluded);
    /* A stub would stand for the caller in a sanitizer's reports. */
    mp_settings.no_return_stubs = true;
}

void mp_note_checker(void)
{
    if (!mp_checker.name)
        return;
    /* Regions too. */
    if (!mp_checker.is_sanitizer)
        mp_switch_off_functions();
    mp_note("shadowed", "the program ran under %s, %s", mp_checker.name, restriction.effect);
}
