#include "bind/request.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/got.h"
#include "bind/listing.h"
#include "bind/pages.h"
#include "bind/patch.h"
#include "bind/slots.h"
#include "profile/catalog.h"
#include "runtime/next.h"
#include "runtime/planner.h"
#include "runtime/registry.h"
#include "runtime/settings.h"

#include <sys/mman.h>

enum {
    /* The kernel's limit on an environment variable, and so on the number of patterns. */
    LONGEST_SETTING = 128 * 1024,
    MOST_FAILURES_LISTED = 100,
    NUMBER_SIZE = 17,
    FIXED_ARGUMENTS = 7,
};

static uint8_t is_missing[LONGEST_SETTING / 2 / 8];

/* Too large for the stack of whichever thread calls dlopen(). */
struct request {
    const char *arguments[FIXED_ARGUMENTS + 2 * MP_MOST_LOADED + 1];
    struct mp_loaded *objects[MP_MOST_LOADED];
    size_t count;
    char wrapped[MP_CATALOG_SIZE * NUMBER_SIZE + 1];
    struct {
        char placement[3 * NUMBER_SIZE], path[64];
    } texts[MP_MOST_LOADED];
    struct mp_planner_reply reply;
};

static void add_object(struct request *request, struct mp_loaded *object)
{
    size_t index = request->count++;
    char *placement = request->texts[index].placement, *path = request->texts[index].path;
    const char *own = mp_after(object->mapped.path, "/proc/self/");
    if (own)
        mp_format(path, sizeof request->texts->path, "/proc/%ld/%s", mp_sys(SYS_getpid), own);
    mp_reserve_thunk_area(object);
    mp_format(placement, sizeof request->texts->placement, "%lx,%lx,%lx", object->mapped.bias,
              object->thunk_area, object->thunk_area_size);
    request->objects[index] = object;
    request->arguments[FIXED_ARGUMENTS + 2 * index] = own ? path : object->mapped.path;
    request->arguments[FIXED_ARGUMENTS + 2 * index + 1] = placement;
}

static bool ask(struct request *request, bool first)
{
    char *at = request->wrapped;
    for (unsigned probe = 0; probe < MP_CATALOG_SIZE; probe++, at += mp_length(at))
        mp_format(at, NUMBER_SIZE + 1, "%lx,", mp_next_entry(probe));
    request->arguments[1] = "functions";
    request->arguments[2] = mp_settings.functions;
    request->arguments[3] = first ? "first" : "later";
    request->arguments[4] = request->wrapped;
    request->arguments[5] = mp_program_path();
    request->arguments[6] = mp_program_link();
    return mp_planner_ask(request->arguments, &request->reply);
}

static void take_remarks(const char *reply, struct mp_plan_list list, bool found)
{
    const struct mp_plan_remark *remarks = MP_PLAN_ITEMS(const struct mp_plan_remark, reply, list);
    for (const struct mp_plan_remark *remark = remarks; remark < remarks + list.count; remark++) {
        const char *subject = reply + remark->subject, *text = reply + remark->text;
        uint8_t *flags = &is_missing[remark->pattern / 8], bit = 1 << remark->pattern % 8;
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
    static unsigned listed;
    const char *name = reply + function->name, *where = mp_base_name(object->mapped.path);
    char reason[320];
    if (function->catalog != MP_CATALOG_SIZE && !function->has_own_row) {
        mp_note("shadowed", "calls to %s from inside %s are not counted: %s", name, where,
                obstacle);
    } else if (listed++ < MOST_FAILURES_LISTED) {
        mp_format(reason, sizeof reason, "%.*s in %s: %s", 100, name, where, obstacle);
        mp_set_unresolved(reply + function->label, reason);
    } else {
        mp_note("limit", "more functions of %s than are listed are not measured: %s", where,
                obstacle);
    }
}

static void bind_functions(struct mp_loaded *object, char *reply)
{
    if (object->plan->functions.count)
        mp_begin_listing(object);
    const char *unpatched = mp_patch_object(object, reply);
    struct mp_plan_function *functions =
        MP_PLAN_ITEMS(struct mp_plan_function, reply, object->plan->functions);
    for (size_t i = 0; i < object->plan->functions.count && !object->lost_changes; i++) {
        struct mp_plan_function *function = &functions[i];
        if (function->thunk || function->past_limit || function->is_loader_hook)
            continue;
        const char *obstacle =
            function->slots_suffice ? mp_got_redirect(object, reply, function) : unpatched;
        if (obstacle)
            report_failure(object, reply, function, obstacle);
        else if (function->thunk && object->may_have_run)
            mp_note("shadowed",
                    "constructors ran before measure.so could start; calls through "
                    "pointers that they kept to functions without a patch may be missing");
    }
}

/* Returns NULL, or why none of its functions is measured. */
static const char *bind_object(struct mp_loaded *object, char *reply)
{
    const struct mp_plan_object *plan = object->plan;
    if (plan->build_id.count &&
        !mp_loaded_holds(object, plan->build_id_address, reply + plan->build_id.offset,
                         plan->build_id.count)) {
        mp_seal_thunk_area(object, 0);
        return "the file has been replaced";
    }
    uint32_t first_probe = mp_state->function_count;
    bind_functions(object, reply);
    if (!object->lost_changes)
        return NULL;
    for (uint32_t probe = first_probe; probe < mp_state->function_count; probe++)
        mp_function_of(probe)->listed = 0;
    return "the system did not let its changed code be executed";
}

static void carry_out(struct request *request)
{
    char *reply = request->reply.bytes;
    const struct mp_plan_summary *summary =
        (const struct mp_plan_summary *)(reply + request->reply.size) - 1;
    take_remarks(reply, summary->remarks, true);
    take_remarks(reply, summary->remarks, false);
    for (size_t i = 0; i < request->count; i++) {
        struct mp_loaded *object = request->objects[i];
        object->plan = MP_PLAN_ITEMS(const struct mp_plan_object, reply, summary->objects) + i;
        const char *obstacle = bind_object(object, reply);
        if (obstacle) {
            mp_note("shadowed", "the functions of %s are not measured: %s", object->mapped.path,
                    obstacle);
            object->plan = NULL;
        }
    }
    mp_slots_rewrite(request->objects, request->count, reply);
    for (size_t i = 0; i < request->count; i++)
        request->objects[i]->plan = NULL;
}

static void give_up(struct request *request, bool first)
{
    const char *cursor = mp_settings.functions, *failure = request->reply.failure;
    for (size_t i = 0; i < request->count; i++) {
        const struct mp_loaded *object = request->objects[i];
        mp_seal_thunk_area(request->objects[i], 0);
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

void mp_bind_wanted(bool first)
{
    long memory = mp_sys(SYS_mmap, 0, sizeof(struct request), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mp_sys_failed(memory)) {
        mp_note("limit", "functions are not measured by name: %s", mp_error_text(memory));
        return;
    }
    struct request *request = (struct request *)memory;
    mp_arch_start_binding();
    MP_EACH_LOADED (object) {
        if (object->is_wanted)
            add_object(request, object);
        object->is_wanted = false;
    }
    if (ask(request, first))
        carry_out(request);
    else
        give_up(request, first);
    mp_planner_release(&request->reply);
    mp_sys(SYS_munmap, memory, sizeof *request);
}
