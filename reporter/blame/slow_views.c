#include "base/compiler.h"
#include "blame/json_parts.h"
#include "blame/views.h"
#include "common/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "profile/unknown_size.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

enum { INNER_CALLS_SHOWN = 8, NS_PER_S = 1000000000 };

struct wall_time {
    char text[64];
};

/* RFC 3339 in the local zone, as most logs have it. */
static struct wall_time wall_time_of(const struct mp_slow_entry *call)
{
    time_t seconds = call->unix_ns / NS_PER_S;
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    struct wall_time shown;
    size_t length = strftime(shown.text, sizeof shown.text, "%FT%T", &parts);
    long east = labs(parts.tm_gmtoff) / 60;
    (void)snprintf(shown.text + length, sizeof shown.text - length, ".%06u%c%02ld:%02ld",
                   (unsigned)(call->unix_ns % NS_PER_S / 1000), parts.tm_gmtoff < 0 ? '-' : '+',
                   east / 60, east % 60);
    return shown;
}

static char *describe_call(const char *function, enum mp_role role, uint64_t argument,
                           const char *lock)
{
    if (lock)
        return mp_sprintf("%s(%s)", function, lock);
    if (argument == MP_UNKNOWN_SIZE)
        return mp_strdup(function);
    if (mp_role_has_size(role))
        return mp_sprintf("%s(%s bytes)", function, mp_show_count(argument).text);
    if (role == MP_ROLE_REGION || !argument)
        return mp_strdup(function);
    return mp_sprintf("%s(0x%" PRIx64 "%s)", function, argument,
                      role == MP_ROLE_PLAIN ? ", ..." : "");
}

static int longest_inner_first(const void *left, const void *right)
{
    const struct mp_inner_call *a = left, *b = right;
    return MP_COMPARE(b->duration_ns, a->duration_ns);
}

static void print_inner_calls(FILE *out, const struct mp_slow_entry *call)
{
    MP_VECTOR(struct mp_inner_call) sorted = {0};
    MP_EACH (inner, call->inner)
        *MP_PUSH(sorted) = *inner;
    MP_SORT(sorted, longest_inner_first);
    if (sorted.count > INNER_CALLS_SHOWN) {
        fprintf(out, "  the longest %d of %zu calls kept from inside it%s:\n", INNER_CALLS_SHOWN,
                sorted.count, call->inner_truncated ? " (there were more)" : "");
        sorted.count = INNER_CALLS_SHOWN;
    } else if (sorted.count) {
        fprintf(out, "  inside it%s:\n", call->inner_truncated ? " (there were more)" : "");
    }
    MP_EACH (inner, sorted) {
        char *what = describe_call(inner->function, inner->role, inner->argument, NULL);
        if (!isnan(inner->offset_ns))
            mp_append(&what, " after %s", mp_show_ns(inner->offset_ns).text);
        mp_print_safe(out, "    %9s  %s, from %s\n", mp_show_ns(inner->duration_ns).text, what,
                      inner->site->key);
        free(what);
    }
    free(sorted.items);
}

static void print_call(FILE *out, const struct mp_slow_entry *call)
{
    char *what = describe_call(call->readable, call->role, call->argument, call->lock);
    char *reason = mp_slow_reason(call);
    fputs(mp_style(out, MP_BOLD), out);
    mp_print_safe(out, "%s  %s", mp_show_ns(call->duration_ns).text, what);
    fprintf(out, "%s\n", mp_style(out, MP_PLAIN));
    mp_print_safe(out, "  at %s, %s into the run", wall_time_of(call).text,
                  mp_show_ns(call->into_run_ns).text);
    if (call->slack_ns > 0)
        fprintf(out, " (or up to %s later, and that much shorter)",
                mp_show_ns(call->slack_ns).text);
    fputc('\n', out);
    mp_print_safe(out, "  in thread %" PRIu64 "%s%s of process %" PRIu64 "; %s\n", call->tid,
                  call->thread ? " " : "", call->thread ? call->thread : "", call->pid, reason);
    free(what);
    free(reason);
    for (size_t i = 0; i < call->stack->count; i++) {
        const struct mp_named_frame *frame = &call->stack->frames[i];
        char *place = mp_frame_describe(frame);
        fputs(mp_style(out, frame->shim ? MP_DIM : MP_PLAIN), out);
        mp_print_safe(out, "    %s%s", place, frame->inlined ? " [inlined]" : "");
        fprintf(out, "%s\n", mp_style(out, MP_PLAIN));
        free(place);
    }
    if (call->stack_truncated)
        fputs("    (outer frames were not kept)\n", out);
    print_inner_calls(out, call);
}

void mp_slow_text(FILE *out, const struct mp_slow *slow)
{
    if (!slow->calls.count)
        fprintf(out, "No slow call%s was recorded.\n",
                slow->options.function ? " of such a function" : "");
    MP_EACH (call, slow->calls) {
        if (call != slow->calls.items)
            fputc('\n', out);
        print_call(out, call);
    }
    if (slow->over_limit || slow->idle_left_out || slow->notes.count)
        fputc('\n', out);
    MP_EACH (note, slow->notes)
        mp_print_wrapped(out, 2, "%s", *note);
    if (slow->over_limit)
        fprintf(out, "Faster calls left out: %zu; --limit 0 shows them.\n", slow->over_limit);
    if (slow->idle_left_out)
        fprintf(out, "Idle waits left out: %zu; --idle shows them.\n", slow->idle_left_out);
}

static void add_stack(json_object *object, const struct mp_stack *stack)
{
    json_object *names = mp_json_array(object, "stack");
    for (size_t i = stack->caller; i < stack->count; i++)
        mp_json_string(names, NULL, stack->frames[i].label);
    json_object *frames = mp_json_array(object, "frames");
    for (const struct mp_named_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        json_object *item = mp_json_object(frames, NULL);
        mp_json_string(item, "function", frame->name);
        mp_json_string(item, "object", frame->object);
        mp_json_address(item, "address", frame->address);
        mp_json_bool(item, "inlined", frame->inlined);
        if (frame->file && frame->line) {
            mp_json_string(item, "file", frame->file);
            mp_json_count(item, "line", frame->line);
        }
    }
}

static void add_argument(json_object *object, enum mp_role role, uint64_t argument)
{
    if (mp_role_has_size(role) && argument == MP_UNKNOWN_SIZE)
        mp_json_number(object, "size", NAN);
    else if (mp_role_has_size(role))
        mp_json_count(object, "size", argument);
    else
        mp_json_address(object, "argument", argument);
}

static void add_cause(json_object *object, const struct mp_slow_entry *call)
{
    mp_json_string(object, "cause", call->cause);
    if (call->waited_for)
        mp_json_string(object, "probably_waited_for", call->waited_for);
    if (call->throttled)
        mp_json_bool(object, "throttled", true);
    if (call->switches)
        mp_json_count(object, "switches", call->switches);
    if (call->faults)
        mp_json_count(object, "faults", call->faults);
    if (call->most_faults)
        mp_json_count(object, "most_faults", call->most_faults);
    if (call->off_cpu_ns > 0)
        mp_json_number(object, "off_cpu_ns", call->off_cpu_ns);
    if (call->queued_ns > 0)
        mp_json_number(object, "queued_ns", call->queued_ns);
}

static void add_call(json_object *list, const struct mp_slow_entry *call)
{
    json_object *object = mp_json_object(list, NULL);
    mp_json_string(object, "function", call->function);
    mp_json_string(object, "readable", call->readable);
    mp_json_number(object, "duration_ns", call->duration_ns);
    if (call->slack_ns > 0)
        mp_json_number(object, "slack_ns", call->slack_ns);
    mp_json_count(object, "pid", call->pid);
    mp_json_count(object, "tid", call->tid);
    mp_json_string(object, "thread", call->thread);
    mp_json_string(object, "time", wall_time_of(call).text);
    mp_json_count(object, "unix_ns", call->unix_ns);
    mp_json_number(object, "into_run_ns", call->into_run_ns);
    add_argument(object, call->role, call->argument);
    if (call->lock)
        mp_json_string(object, "lock", call->lock);
    add_cause(object, call);
    add_stack(object, call->stack);
    if (call->stack_truncated)
        mp_json_bool(object, "stack_truncated", true);
    if (call->inner_truncated)
        mp_json_bool(object, "inner_truncated", true);
    json_object *inside = mp_json_array(object, "inner");
    MP_EACH (inner, call->inner) {
        json_object *item = mp_json_object(inside, NULL);
        mp_json_string(item, "function", inner->function);
        mp_json_site(item, inner->site);
        add_argument(item, inner->role, inner->argument);
        mp_json_number(item, "offset_ns", inner->offset_ns);
        mp_json_number(item, "duration_ns", inner->duration_ns);
    }
}

json_object *mp_slow_json(const struct mp_slow *slow)
{
    json_object *document = mp_json_object(NULL, NULL);
    mp_json_count(document, "schema", 1);
    json_object *list = mp_json_array(document, "calls");
    MP_EACH (call, slow->calls)
        add_call(list, call);
    mp_json_count(document, "idle_left_out", slow->idle_left_out);
    json_object *notes = mp_json_array(document, "notes");
    MP_EACH (note, slow->notes)
        mp_json_string(notes, NULL, *note);
    return document;
}
