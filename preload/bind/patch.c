#include "bind/patch.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/listing.h"
#include "bind/pages.h"
#include "bind/stubs.h"
#include "profile/catalog.h"
#include "runtime/next.h"
#include "runtime/registry.h"

static const char forbidden[] =
    "the system does not allow new executable memory (seccomp, SELinux or MemoryDenyWriteExecute)";

#define MP_EACH_PATCHED(function, object, reply)                                         \
    for (struct mp_plan_function * (function) =                                          \
             MP_PLAN_ITEMS(struct mp_plan_function, reply, (object)->plan->functions),   \
                                   *end_ = (function) + (object)->plan->functions.count; \
         (function) < end_; (function)++)                                                \
        if ((function)->thunk)

static bool is_as_planned(const struct mp_loaded *object, const char *reply,
                          const struct mp_plan_function *function)
{
    const struct mp_plan_edit *edits =
        MP_PLAN_ITEMS(const struct mp_plan_edit, reply, function->edits);
    for (size_t i = 0; i < function->edits.count; i++)
        if (!mp_loaded_holds(object, edits[i].address, edits[i].before, edits[i].length))
            return false;
    return true;
}

static bool fill_detour(const char *reply, struct mp_plan_function *function)
{
    struct mp_detour *detour = (struct mp_detour *)function->detour;
    detour->purpose = function->purpose;
    detour->count_only = function->count_only || function->is_loader_hook;
    detour->is_loader_hook = function->is_loader_hook;
    if (function->is_loader_hook)
        return true;
    detour->probe = function->catalog != MP_CATALOG_SIZE && !function->has_own_row
                        ? function->catalog
                        : mp_list_function(reply, function, function->binding);
    function->past_limit = detour->probe == MP_NO_PROBE;
    return !function->past_limit;
}

static void edit_segment(struct mp_loaded *object, char *reply, const Elf64_Phdr *segment)
{
    MP_EACH_PATCHED (function, object, reply) {
        if (mp_loaded_segment(object, PT_LOAD, function->address) != segment)
            continue;
        /* A wrapper has counted its call already, so it goes past the patch. */
        if (function->catalog != MP_CATALOG_SIZE)
            mp_next_replace(function->address,
                            ((const struct mp_detour *)function->detour)->resume);
        const struct mp_plan_edit *edits =
            MP_PLAN_ITEMS(const struct mp_plan_edit, reply, function->edits);
        for (size_t i = 0; i < function->edits.count; i++) {
            mp_copy((void *)edits[i].address, edits[i].after, edits[i].length);
            mp_arch_code_changed(edits[i].address, edits[i].address + edits[i].length);
        }
        object->witness = edits[0];
    }
}

static const char *edit_code(struct mp_loaded *object, char *reply)
{
    const char *obstacle = NULL;
    for (size_t i = 0; i < object->mapped.header_count; i++) {
        const Elf64_Phdr *segment = &object->mapped.headers[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (!mp_open_segment(object, segment)) {
            edit_segment(object, reply, segment);
            mp_close_segment(object, segment);
            continue;
        }
        obstacle = "the system does not let its code be changed";
        MP_EACH_PATCHED (function, object, reply) {
            if (mp_loaded_segment(object, PT_LOAD, function->address) == segment)
                function->thunk = 0;
        }
    }
    return obstacle;
}

const char *mp_patch_object(struct mp_loaded *object, char *reply)
{
    struct mp_plan_list code = object->plan->code;
    const char *changed = "its code in memory differs from the file: it may hold a breakpoint";
    bool allowed = code.count && !mp_rehearse_code_change(object);
    if (allowed) {
        mp_copy((void *)object->thunk_area, reply + code.offset, code.count);
        *(const void **)object->thunk_area = mp_detour_entry;
        MP_EACH_PATCHED (function, object, reply) {
            if (!is_as_planned(object, reply, function) || !fill_detour(reply, function))
                function->thunk = 0;
        }
    }
    if (!mp_seal_thunk_area(object, allowed ? code.count : 0) && allowed) {
        object->frames = object->plan->frames ? object->thunk_area + object->plan->frames : 0;
        const char *obstacle = edit_code(object, reply);
        return obstacle ? obstacle : changed;
    }
    MP_EACH_PATCHED (function, object, reply) {
        function->thunk = 0;
    }
    return object->may_be_running
               ? "other threads may have been running before measure.so could start"
               : forbidden;
}
