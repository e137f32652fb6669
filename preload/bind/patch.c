#include "bind/patch.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/journal.h"
#include "bind/listing.h"
#include "bind/pages.h"
#include "bind/stubs.h"
#include "profile/catalog.h"
#include "runtime/next.h"
#include "runtime/registry.h"

static const char forbidden[] =
    "the system does not allow new executable memory (seccomp, SELinux or MemoryDenyWriteExecute)";

#define MP_EACH_PATCHED(function, object, reply) \
    MP_EACH_PLANNED (function, object, reply)    \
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
    detour->count_only = function->count_only || function->is_loader_hook;
    detour->is_loader_hook = function->is_loader_hook;
    if (function->is_loader_hook)
        return true;
    mp_connect_detour(detour, reply, function, mp_probe_of_planned(reply, function));
    function->is_settled = detour->probe == MP_NO_PROBE;
    return !function->is_settled;
}

/* Returns the edits, or NULL if the journal is full. */
static const struct mp_plan_edit *enter(struct mp_loaded *object, const char *reply,
                                        struct mp_plan_function *function, bool is_pending)
{
    const struct mp_detour *detour = (const struct mp_detour *)function->detour;
    const struct mp_plan_edit *edits =
        MP_PLAN_ITEMS(const struct mp_plan_edit, reply, function->edits);
    if (!mp_journal_function(edits, function->edits.count,
                             function->is_loader_hook ? MP_PROBE_CALIBRATION : detour->probe,
                             is_pending)) {
        function->thunk = 0;
        return NULL;
    }
    /* A wrapper has counted its call already, so it goes past the patch. */
    if (function->catalog != MP_CATALOG_SIZE)
        mp_next_replace(function->address, detour->resume);
    object->witness = edits[0];
    return edits;
}

static void write_code(uintptr_t address, const uint8_t *bytes, size_t length)
{
    mp_copy((void *)address, bytes, length);
    mp_arch_code_changed(address, address + length);
}

static void edit_segment(struct mp_loaded *object, char *reply, const Elf64_Phdr *segment)
{
    MP_EACH_PATCHED (function, object, reply) {
        if (mp_loaded_segment(object, PT_LOAD, function->address) != segment)
            continue;
        const struct mp_plan_edit *edits = enter(object, reply, function, false);
        for (size_t i = 0; edits && i < function->edits.count; i++)
            write_code(edits[i].address, edits[i].after, edits[i].length);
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

static void leave_to_visitor(struct mp_loaded *object, char *reply)
{
    MP_EACH_PATCHED (function, object, reply) {
        enter(object, reply, function, true);
    }
}

const char *mp_patch_object(struct mp_loaded *object, char *reply, bool is_running)
{
    struct mp_plan_list code = object->plan->code;
    const char *changed = "its code in memory differs from the file: it may hold a breakpoint";
    bool allowed =
        code.count && (is_running ? mp_may_make_code() : !mp_rehearse_code_change(object));
    size_t patches = 0;
    if (allowed) {
        mp_copy((void *)object->thunk_area, reply + code.offset, code.count);
        *(const void **)object->thunk_area = mp_detour_entry;
        MP_EACH_PATCHED (function, object, reply) {
            if (!is_as_planned(object, reply, function) || !fill_detour(reply, function))
                function->thunk = 0;
            patches += function->thunk != 0;
        }
    }
    if (!mp_seal_thunk_area(object, patches ? code.count : 0) && allowed) {
        const char *obstacle = is_running || !patches ? NULL : edit_code(object, reply);
        if (is_running)
            leave_to_visitor(object, reply);
        return obstacle ? obstacle : changed;
    }
    MP_EACH_PATCHED (function, object, reply) {
        function->thunk = 0;
    }
    return object->may_be_running && !is_running
               ? "other threads may have been running before measure.so could start"
               : forbidden;
}

static bool is_moot(const struct mp_edit *edit, const void *unused)
{
    (void)unused;
    return !mp_edit_is_code(edit) || !mp_edit_is_in_place(edit);
}

void mp_restore_code(void)
{
    /* First, since asking calls into libc, which cannot run while its segment is open. */
    mp_journal_drop_if(is_moot, NULL);
    struct mp_loaded *open_object = NULL;
    const Elf64_Phdr *open = NULL;
    MP_EACH_EDIT (edit) {
        struct mp_loaded *object = mp_loaded_at(edit->address);
        const Elf64_Phdr *segment = mp_loaded_segment(object, PT_LOAD, edit->address);
        if (segment != open) {
            if (open)
                mp_close_segment(open_object, open);
            object->may_be_running = false;
            open = mp_rehearse_code_change(object) || mp_open_segment(object, segment) ? NULL
                                                                                       : segment;
            open_object = object;
        }
        /* Half of a function's edits would lead astray, and the rest fare no better. */
        if (!open)
            return;
        write_code(edit->address, edit->before, edit->length);
    }
    if (open)
        mp_close_segment(open_object, open);
}
