#include "bind/request.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/got.h"
#include "bind/journal.h"
#include "bind/listing.h"
#include "bind/pages.h"
#include "bind/patch.h"
#include "bind/redirects.h"
#include "bind/slots.h"
#include "loader/file.h"
#include "profile/catalog.h"
#include "runtime/next.h"
#include "runtime/planner.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "visit/mailbox.h"

#include <sys/mman.h>

enum {
    /* More than the setting and what a visitor adds to it can be, and so a limit on patterns. */
    LONGEST_SETTING = 2 * MP_MAILBOX_TEXT_SIZE,
    MOST_FAILURES_LISTED = 100,
    NUMBER_SIZE = 17,
};

static uint8_t is_missing[LONGEST_SETTING / 2 / 8];
static unsigned failures_listed;

/* Too large for the stack of whichever thread calls dlopen(). */
struct mp_request {
    bool is_running;
    size_t earlier_patterns;
    const char *arguments[MP_FIRST_OBJECT_ARGUMENT + 2 * MP_MOST_LOADED + 1];
    struct mp_loaded *objects[MP_MOST_LOADED];
    size_t count;
    char wrapped[MP_CATALOG_SIZE * NUMBER_SIZE + 1];
    struct {
        char placement[5 * NUMBER_SIZE], path[64];
    } texts[MP_MOST_LOADED];
    /* The arguments for a visitor, until that asks for room for the reply. */
    struct mp_planner_reply reply;
    uint8_t is_bound[MP_MAX_FUNCTIONS / 8]; /* in the object at hand, from before */
    char path[PATH_MAX];
};

static void *map_memory(size_t size)
{
    long memory = mp_sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mp_sys_failed(memory))
        mp_note("limit", "functions are not measured by name: %s", mp_error_text(memory));
    return mp_sys_failed(memory) ? NULL : (void *)memory;
}

static void add_object(struct mp_request *request, struct mp_loaded *object)
{
    /* Without a build id, a plan for its successor could pass for its own. */
    if (request->is_running && !mp_mapped_path(&object->mapped, request->path)) {
        mp_note("shadowed", "the functions of %s are not measured: %s", request->path,
                "its file has been removed or replaced since it was loaded");
        return;
    }
    size_t index = request->count++;
    char *placement = request->texts[index].placement, *path = request->texts[index].path;
    const char *own = mp_after(object->mapped.path, "/proc/self/");
    if (own)
        mp_format(path, sizeof request->texts->path, "/proc/%ld/%s", mp_sys(SYS_getpid), own);
    mp_reserve_thunk_area(object);
    uint64_t build = 0;
    mp_object_build_id(&object->mapped, (uint8_t *)&build, sizeof build);
    mp_format(placement, sizeof request->texts->placement, "%lx,%lx,%lx,0,0,%lx",
              object->mapped.bias, object->thunk_area, object->thunk_area_size, build);
    object->request = request;
    request->objects[index] = object;
    request->arguments[MP_FIRST_OBJECT_ARGUMENT + 2 * index] = own ? path : object->mapped.path;
    request->arguments[MP_FIRST_OBJECT_ARGUMENT + 2 * index + 1] = placement;
}

/* In terms that are the same in each process, so that requests can be compared. */
static uint64_t describe_wrapped(const struct mp_request *request, uintptr_t entry)
{
    for (size_t i = 0; entry && i < request->count; i++) {
        const struct mp_object *object = &request->objects[i]->mapped;
        if (entry >= object->start && entry < object->end && mp_object_holds(object, entry))
            return ((i + 1) << MP_WRAPPED_OBJECT_SHIFT) + (entry - object->bias);
    }
    return entry ? MP_WRAPPED_ELSEWHERE : 0;
}

static struct mp_request *new_request(const char *patterns, bool first, bool is_running)
{
    struct mp_request *request = map_memory(sizeof *request);
    if (!request)
        return NULL;
    request->is_running = is_running;
    mp_arch_start_binding();
    MP_EACH_LOADED (object) {
        if (object->is_wanted)
            add_object(request, object);
        object->is_wanted = false;
    }
    char *at = request->wrapped;
    for (unsigned probe = 0; probe < MP_CATALOG_SIZE; probe++, at += mp_length(at))
        mp_format(at, NUMBER_SIZE + 1, "%lx,", describe_wrapped(request, mp_next_entry(probe)));
    request->arguments[1] = "functions";
    request->arguments[2] = patterns;
    request->arguments[3] = first ? "first" : "later";
    request->arguments[4] = request->wrapped;
    request->arguments[5] = mp_program_path();
    request->arguments[6] = mp_program_link();
    return request;
}

static void take_remarks(const struct mp_request *request, struct mp_plan_list list, bool found)
{
    const char *reply = request->reply.bytes;
    const struct mp_plan_remark *remarks = MP_PLAN_ITEMS(const struct mp_plan_remark, reply, list);
    for (const struct mp_plan_remark *remark = remarks; remark < remarks + list.count; remark++) {
        const char *subject = reply + remark->subject, *text = reply + remark->text;
        size_t place = request->earlier_patterns + remark->pattern;
        uint8_t *flags = &is_missing[place / 8], bit = 1 << place % 8;
        if ((remark->kind == MP_REMARK_FOUND) != found)
            continue;
        if (remark->kind == MP_REMARK_NOTE) {
            mp_note(subject, "%s", text);
        } else if (remark->kind != MP_REMARK_FOUND) {
            *flags |= remark->kind == MP_REMARK_MISSING ? bit : 0;
            mp_set_unresolved(subject, text);
        } else if (*flags & bit) {
            *flags &= ~bit;
            mp_set_unresolved(subject, NULL);
        }
    }
}

static void report_failure(const struct mp_loaded *object, const char *reply,
                           const struct mp_plan_function *function, const char *obstacle)
{
    const char *name = reply + function->name, *where = mp_base_name(object->mapped.path);
    char reason[320];
    if (function->catalog != MP_CATALOG_SIZE && !function->has_own_row) {
        mp_note("shadowed", "calls to %s from inside %s are not counted: %s", name, where,
                obstacle);
    } else if (failures_listed++ < MOST_FAILURES_LISTED) {
        mp_format(reason, sizeof reason, "%.*s in %s: %s", 100, name, where, obstacle);
        mp_set_unresolved(reply + function->label, reason);
    } else {
        mp_note("limit", "more functions of %s than are listed are not measured: %s", where,
                obstacle);
    }
}

/* Takes those that an earlier request has bound out of the plan, and the loader's hook. */
static void pass_over_bound(struct mp_request *request, const struct mp_loaded *object)
{
    char *reply = request->reply.bytes;
    mp_zero(request->is_bound, sizeof request->is_bound);
    MP_EACH_EDIT (edit) {
        if (edit->starts_function && mp_object_holds(&object->mapped, edit->address))
            request->is_bound[edit->probe / 8] |= 1 << edit->probe % 8;
    }
    MP_EACH_PLANNED (function, object, reply) {
        uint32_t probe = mp_got_probe_of(function->address);
        bool is_bound = probe != MP_NO_PROBE;
        if (!is_bound && function->thunk && !function->is_loader_hook) {
            probe = mp_probe_of_planned(reply, function);
            is_bound = probe != MP_NO_PROBE && request->is_bound[probe / 8] >> probe % 8 & 1;
        }
        if (is_bound && !mp_has_wrapper(probe))
            mp_function_of(probe)->is_added = 1;
        function->is_settled = is_bound || function->is_loader_hook;
        function->thunk = function->is_settled ? 0 : function->thunk;
    }
}

static const char *bind_slots(const struct mp_request *request, struct mp_loaded *object,
                              struct mp_plan_function *function)
{
    char *reply = request->reply.bytes;
    if (!request->is_running && !mp_settings.attached) {
        const char *obstacle = mp_got_redirect(object, reply, function);
        if (function->thunk && object->may_have_run)
            mp_note("shadowed",
                    "constructors ran before measure.so could start; calls through "
                    "pointers that they kept to functions without a patch may be missing");
        return obstacle;
    }
    const char *obstacle = mp_got_redirect_calls(object, reply, function);
    if (function->thunk) {
        mp_function_of(((const struct mp_detour *)function->detour)->probe)->is_added =
            request->is_running;
        mp_note("shadowed",
                "functions of %s that cannot be patched, such as IFUNCs, were bound while the "
                "program ran: their calls through pointers or without a PLT are not counted",
                mp_base_name(object->mapped.path));
    }
    return obstacle;
}

static void bind_functions(struct mp_request *request, struct mp_loaded *object)
{
    char *reply = request->reply.bytes;
    if (object->plan->functions.count)
        mp_begin_listing(object);
    if (request->is_running && object->plan->functions.count)
        pass_over_bound(request, object);
    const char *unpatched = mp_patch_object(object, reply, request->is_running);
    MP_EACH_PLANNED (function, object, reply) {
        if (function->thunk || function->is_settled || function->is_loader_hook ||
            object->lost_changes)
            continue;
        const char *obstacle =
            function->slots_suffice ? bind_slots(request, object, function) : unpatched;
        if (obstacle)
            report_failure(object, reply, function, obstacle);
    }
}

/* Returns NULL, or why none of its functions is measured. */
static const char *bind_object(struct mp_request *request, struct mp_loaded *object)
{
    const struct mp_plan_object *plan = object->plan;
    if (plan->build_id.count &&
        !mp_loaded_holds(object, plan->build_id_address,
                         request->reply.bytes + plan->build_id.offset, plan->build_id.count))
        return "the file has been replaced";
    uint32_t first_probe = mp_state->function_count;
    bind_functions(request, object);
    /* Those in running code wait for their switch. */
    for (uint32_t probe = first_probe;
         (object->lost_changes || request->is_running) && probe < mp_state->function_count;
         probe++) {
        mp_function_of(probe)->listed = 0;
        mp_function_of(probe)->off = 1;
    }
    return object->lost_changes ? "the system did not let its changed code be executed" : NULL;
}

void mp_request_carry_out(struct mp_request *request)
{
    char *reply = request->reply.bytes;
    const struct mp_plan_summary *summary = mp_summary_of(reply, request->reply.size);
    take_remarks(request, summary->remarks, true);
    take_remarks(request, summary->remarks, false);
    for (size_t i = 0; i < request->count; i++) {
        struct mp_loaded *object = request->objects[i];
        /* It has been closed since. */
        if (object->request != request)
            continue;
        object->plan = MP_PLAN_ITEMS(const struct mp_plan_object, reply, summary->objects) + i;
        const char *obstacle = bind_object(request, object);
        if (obstacle) {
            mp_note("shadowed", "the functions of %s are not measured: %s", object->mapped.path,
                    obstacle);
            object->plan = NULL;
        }
    }
    if (request->is_running || mp_settings.attached)
        mp_apply_redirects();
    else
        mp_slots_rewrite(request->objects, request->count, reply);
    for (size_t i = 0; i < request->count; i++)
        request->objects[i]->plan = NULL;
}

static void give_up(struct mp_request *request, bool first)
{
    const char *cursor = mp_settings.functions, *failure = request->reply.failure;
    for (size_t i = 0; i < request->count; i++) {
        const struct mp_loaded *object = request->objects[i];
        if (!first || object->is_program)
            mp_note("shadowed", "the functions of %s are not measured: %s",
                    mp_base_name(object->mapped.path), failure);
    }
    for (struct mp_pattern pattern; first && mp_patterns_next(&cursor, &pattern);) {
        char text[256];
        mp_format(text, sizeof text, "%.*s", (int)pattern.text.length, pattern.text.at);
        if (mp_pattern_is_by_name(&pattern))
            mp_set_unresolved(text, failure);
    }
}

void mp_request_free(struct mp_request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        if (request->objects[i]->request != request)
            continue;
        mp_seal_thunk_area(request->objects[i], 0);
        request->objects[i]->request = NULL;
    }
    mp_planner_release(&request->reply);
    mp_sys(SYS_munmap, request, sizeof *request);
}

void mp_bind_wanted(bool first)
{
    struct mp_request *request = new_request(mp_settings.functions, first, false);
    if (!request)
        return;
    if (mp_planner_ask_or_recall(request->arguments, &request->reply))
        mp_request_carry_out(request);
    else
        give_up(request, first);
    mp_request_free(request);
}

struct mp_request *mp_request_for_running(const char *patterns, size_t earlier)
{
    struct mp_request *request = new_request(patterns, true, true);
    if (request)
        request->earlier_patterns = earlier;
    return request;
}

char *mp_request_room(struct mp_request *request, size_t size)
{
    mp_planner_release(&request->reply);
    request->reply.bytes = map_memory(size);
    request->reply.size = request->reply.mapped_size = size;
    return request->reply.bytes;
}

/* A copy, since the loader's names go with their objects. */
const char *mp_request_arguments(struct mp_request *request, size_t *size)
{
    *size = 0;
    for (const char **argument = request->arguments + 1; *argument; argument++)
        *size += mp_length(*argument) + 1;
    char *at = mp_request_room(request, *size);
    for (const char **argument = request->arguments + 1; at && *argument; argument++) {
        mp_copy(at, *argument, mp_length(*argument));
        at += mp_length(at) + 1;
    }
    return request->reply.bytes;
}

void mp_forget_missing_patterns(void)
{
    for (size_t i = 0; i < sizeof is_missing; i++)
        if (is_missing[i])
            is_missing[i] = 0;
    failures_listed = 0;
}
