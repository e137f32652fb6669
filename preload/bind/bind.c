/*
 * When objects get bound: at the start, and in dlopen() before their constructors. A wrapper round
 * dlopen() would come too late, and would change whose RUNPATH applies.
 */
#include "bind/bind.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/deep_binding.h"
#include "bind/journal.h"
#include "bind/loaded.h"
#include "bind/redirects.h"
#include "bind/request.h"
#include "bind/stubs.h"
#include "loader/dynamic.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/context.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/sandbox.h"
#include "runtime/settings.h"
#include "wrap/own_allocator.h"
#include "wrap/select.h"

#include <sys/stat.h>
#include <unistd.h>

static bool asks_by_name, looks_at_new_objects;
/* A program built with -pg has a __gmon_start__() of its own. */
static bool hears_objects_start;

/*
 * Another library may have claimed to be initialised first, as libpthread did before glibc 2.34.
 * Then measure.so's turn comes after libc's, which sets `environ`.
 */
static bool constructors_have_run(void)
{
    return environ;
}

/* Without /proc, any constructor may have started one. */
static bool may_have_other_threads(void)
{
    const unsigned links_with_one_thread = 3;
    struct stat tasks = {0};
    return mp_sys(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0)
               ? constructors_have_run()
               : tasks.st_nlink > links_with_one_thread;
}

static bool has_pattern_by_name(const char *patterns, const struct mp_loaded *object)
{
    for (struct mp_pattern pattern; mp_patterns_next(&patterns, &pattern);)
        if (mp_pattern_is_by_name(&pattern) &&
            (!object || mp_pattern_matches_object(&pattern, object->mapped.path)))
            return true;
    return false;
}

static bool consider_for(const char *patterns, struct mp_loaded *object)
{
    object->is_wanted |= has_pattern_by_name(patterns, object);
    object->is_wanted |= mp_patterns_select_set(patterns, MP_SET_ALLOC, object->mapped.path) &&
                         mp_has_own_allocator(&object->mapped);
    object->is_new = false;
    return object->is_wanted;
}

/* Takes note of a new object. Returns whether any pattern may match in it. */
static bool consider(struct mp_loaded *object)
{
    return consider_for(mp_settings.functions, object);
}

static bool program_has_own_allocator(void)
{
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
        if (mp_dynamic_symbol(mp_first_object(), mp_catalog[probe].name) &&
            mp_patches_own_definition(probe))
            return true;
    return false;
}

static void watch_new_objects(void)
{
    hears_objects_start = !mp_dynamic_symbol(mp_first_object(), "__gmon_start__");
    mp_store_release(&asks_by_name, has_pattern_by_name(mp_settings.functions, NULL));
    mp_store_release(&looks_at_new_objects, true);
}

/* Not if it has no start files, or was linked with -init to start with a function of its own. */
static bool will_announce_itself(const struct mp_loaded *object)
{
    const void *init = mp_loaded_table(object, DT_INIT);
    const Elf64_Phdr *segment = init ? mp_loaded_segment(object, PT_LOAD, (uintptr_t)init) : NULL;
    return hears_objects_start && segment && (segment->p_flags & PF_R) &&
           mp_arch_is_usual_init(init);
}

void mp_bind_start(void)
{
    bool by_name = has_pattern_by_name(mp_settings.functions, NULL);
    bool has_own_allocator = program_has_own_allocator();
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_loaded_refresh();
    bool wanted = by_name;
    MP_EACH_LOADED (object) {
        object->is_permanent = true;
        object->may_have_run = constructors_have_run();
        object->is_wanted = object->is_program ? has_own_allocator
                                               : by_name && object == mp_loaded_at(_r_debug.r_brk);
        wanted |= consider(object);
    }
    bool threaded = wanted && may_have_other_threads();
    MP_EACH_LOADED (object)
        object->may_be_running = threaded;
    if (wanted)
        mp_bind_wanted(true);
    watch_new_objects();
    mp_step_back(&aside);
}

void mp_bind_join_running(void)
{
    MP_EACH_LOADED (object)
        object->is_initialised = object->may_have_run = true;
    watch_new_objects();
    if (!hears_objects_start)
        mp_note("shadowed",
                "objects that are opened later are not measured: the program was built with -pg");
}

bool mp_bind_choose(const char *patterns)
{
    bool wanted = false;
    MP_EACH_LOADED (object) {
        object->is_wanted = object->is_program && program_has_own_allocator() &&
                            mp_patterns_select_set(patterns, MP_SET_ALLOC, object->mapped.path);
        wanted |= consider_for(patterns, object);
    }
    return wanted;
}

void mp_bind_stop(void)
{
    mp_store(&asks_by_name, false);
    mp_store(&looks_at_new_objects, false);
}

static bool is_binding(void)
{
    return mp_image_is_recording() && mp_load(&mp_state->ending) != MP_ENDING_DETACH;
}

static void bind_opened(void)
{
    mp_bind_wanted(false);
    if (mp_load(&mp_state->thread_count) > 1)
        mp_note("state", "objects were bound while dlopen opened them, which takes milliseconds: "
                         "that time is taken off the opening thread's calls, but not off those of "
                         "threads that waited for it");
}

/* Returns 0 in a sandbox, which may forbid the clock, and where no planner runs. */
static uint64_t start_of_overhead(void)
{
    return mp_is_sandboxed() ? 0 : mp_now();
}

/* The program's calls are open meanwhile, and the planner takes far longer than dlopen() does. */
static void step_back_discounted(struct mp_aside *aside, uint64_t began)
{
    mp_step_back(aside);
    if (began && mp_thread_is_registered())
        mp_discount_since(mp_self.thread, began);
}

/*
 * The loader may call this before it relocates the new objects, so it binds only those that will
 * not come to __gmon_start__(). A debugger that started the program has a breakpoint in its place.
 */
void mp_bind_objects_changed(void)
{
    if (!asks_by_name || _r_debug.r_state != RT_CONSISTENT || !is_binding())
        return;
    uint64_t began = start_of_overhead();
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_loaded_refresh();
    /* glibc 2.35 and later raise the version when they add a namespace. */
    if (_r_debug.r_version > 1)
        mp_note("shadowed", "objects in another namespace (dlmopen, LD_AUDIT) are not measured");
    bool wanted = false;
    MP_EACH_LOADED (object) {
        if (object->is_new && !will_announce_itself(object))
            wanted |= consider(object);
    }
    if (wanted)
        bind_opened();
    step_back_discounted(&aside, began);
}

/* An object that starts for the second time was closed, and opened again in the same place. */
static struct mp_loaded *find_starting(uintptr_t address)
{
    mp_loaded_refresh();
    struct mp_loaded *object = mp_loaded_at(address);
    if (!object || !object->is_initialised)
        return object;
    const struct mp_plan_edit *witness = &object->witness;
    if (witness->length &&
        mp_loaded_holds(object, witness->address, witness->after, witness->length))
        return object;
    mp_loaded_renew(object);
    return object;
}

static void object_starts(uintptr_t address)
{
    mp_journal_begin_change();
    struct mp_loaded *starting = find_starting(address);
    mp_journal_end_change();
    mp_apply_redirects();
    if (starting && mp_is_preloaded())
        mp_wrap_deep_bindings(starting);
    bool wanted = false;
    MP_EACH_LOADED (object) {
        if (!object->is_new || !consider(object))
            continue;
        object->is_wanted = object == starting || will_announce_itself(object);
        wanted |= object->is_wanted;
        if (!object->is_wanted)
            mp_note("shadowed",
                    "the functions of %s are not measured: it has no usual DT_INIT, and the loader "
                    "could not be watched",
                    mp_base_name(object->mapped.path));
    }
    if (wanted)
        bind_opened();
    if (starting)
        starting->is_initialised = true;
}

/*
 * The C start files make every object call this, if it exists, once all that were opened with it
 * have been relocated, and before its constructors. The loader holds its lock.
 */
MP_EXPORT void __gmon_start__(void)
{
    if (!looks_at_new_objects)
        return;
    uintptr_t caller = mp_real_caller((uintptr_t)__builtin_return_address(0));
    const struct mp_loaded *object = mp_loaded_at(caller);
    if ((object && object->is_permanent) || mp_is_own_code(caller) || !is_binding())
        return;
    uint64_t began = start_of_overhead();
    struct mp_aside aside;
    mp_step_aside(&aside);
    object_starts(caller);
    step_back_discounted(&aside, began);
}
