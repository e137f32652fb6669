/* The records that describe a process and define its ids. */
#include "dump/clock_record.h"
#include "dump/record_fields.h"
#include "patterns/sets.h"

/* Bounds the memory that a short line can ask for. */
enum { MOST_SHARED_FRAMES = 256 };

void mp_read_process(struct mp_parser *parser)
{
    struct mp_section *section = &parser->section;
    *section = (struct mp_section){
        .image = number(parser, "image"),
        .run = number(parser, "run"),
        .pid = number(parser, "pid"),
        .parent = number(parser, "parent"),
        .earlier = MP_MIN(number(parser, "earlier"), UINT32_MAX),
        .pooled = number(parser, "pooled"),
        .host = text(parser, "host"),
        .rank = has(parser, "rank") ? (int64_t)(number(parser, "rank") & INT64_MAX) : -1,
        .clock.source = "",
        .settings = {.functions = "", .sample = 1, .recording = true},
    };
    while (section->end < MP_END_KILLED &&
           strcmp(mp_end_name(section->end), raw(parser, "end")) != 0)
        section->end++;
    parser->thread = NULL;
    parser->tail = (__typeof__(parser->tail)){
        .counter = &section->counters,
        .note = &section->notes,
        .unresolved = &section->unresolved,
        .module = &section->modules,
        .function = &section->functions,
        .site = &section->sites,
        .full_stack = &section->full_stacks,
        .lock = &section->locks,
        .thread = &section->threads,
        .interval = &section->intervals,
        .slow = &section->slow,
    };
}

static void read_command(struct mp_parser *parser)
{
    const char **words = mp_parser_new(parser, parser->fields.bare.count * sizeof *words);
    parser->section.command.items = words;
    parser->section.command.count = parser->fields.bare.count;
    MP_EACH (field, parser->fields.bare)
        *words++ = mp_parser_keep(parser, field->value, true);
}

static void read_settings(struct mp_parser *parser)
{
    struct mp_section *section = &parser->section;
    section->settings.functions = text(parser, "functions");
    section->settings.sample = MP_MAX(number(parser, "sample"), 1);
    section->settings.automatic = number(parser, "auto");
    section->settings.stall = number(parser, "stall");
    section->settings.depth = number(parser, "depth");
    section->settings.slow_ns = number(parser, "slow_ns");
    section->settings.trace_all = !strcmp(raw(parser, "trace"), "all");
    section->settings.recording = number(parser, "recording");
}

static void read_trace(struct mp_parser *parser)
{
    parser->section.trace.path = mp_parser_keep(parser, raw(parser, "path"), false);
    parser->section.trace.dropped = number(parser, "dropped");
}

static void read_counter(struct mp_parser *parser)
{
    struct mp_dump_counter *counter = APPEND(parser, counter);
    mp_parser_define(parser, MP_ID_COUNTER, counter);
    counter->index = parser->section.counter_count++;
    counter->name = text(parser, "name");
    counter->read = text(parser, "read");
    counter->reason = has(parser, "reason") ? text(parser, "reason") : NULL;
    counter->probe = number(parser, "probe");
    counter->stub_probe = has(parser, "stub_probe") ? number(parser, "stub_probe") : counter->probe;
}

static void read_note(struct mp_parser *parser)
{
    struct mp_dump_remark *note = APPEND(parser, note);
    note->subject = text(parser, "kind");
    note->text = text(parser, "text");
    note->view = text(parser, "view");
}

static void read_unresolved(struct mp_parser *parser)
{
    struct mp_dump_remark *unresolved = APPEND(parser, unresolved);
    unresolved->subject = text(parser, "pattern");
    unresolved->text = text(parser, "reason");
}

static void read_module(struct mp_parser *parser)
{
    struct mp_dump_module *module = APPEND(parser, module);
    mp_parser_define(parser, MP_ID_MODULE, module);
    module->index = parser->section.module_count++;
    module->id = number(parser, "id");
    module->path = mp_parser_keep(parser, raw(parser, "path"), false);
    module->build_id = text(parser, "build_id");
    module->bias = number(parser, "bias");
    module->start = number(parser, "start");
    module->end = number(parser, "end");
    module->size = number(parser, "size");
    module->modified_ns = number(parser, "modified_ns");
    module->removed = number(parser, "removed");
}

static void read_function(struct mp_parser *parser)
{
    struct mp_dump_function *function = APPEND(parser, function);
    mp_parser_define(parser, MP_ID_FUNCTION, function);
    function->index = parser->section.function_count++;
    function->id = number(parser, "id");
    function->name = text(parser, "name");
    function->object = text(parser, "object");
    function->folder = text(parser, "folder");
    function->source = text(parser, "source");
    uint64_t recorded = parser->section.clock.recorded, measured = number(parser, "measured");
    function->steered = has(parser, "measured");
    function->unmeasured = function->steered ? recorded - MP_MIN(measured, recorded) : 0;
    for (unsigned binding = 0; binding <= MP_BINDING_REGION; binding++)
        if (!strcmp(raw(parser, "binding"), mp_binding_name(binding)))
            function->binding = binding;
    const char *role_name = raw(parser, "role");
    for (unsigned role = 0; role < MP_ROLE_COUNT; role++)
        if (!strcmp(role_name, mp_role_name(role)))
            function->role = role;
    if (function->role == MP_ROLE_PLAIN && mp_waits_for_work(function->name, function->object))
        function->role = MP_ROLE_SLEEP;
}

static void read_site(struct mp_parser *parser)
{
    struct mp_dump_site *site = APPEND(parser, site);
    mp_parser_define(parser, MP_ID_SITE, site);
    site->index = parser->section.site_count++;
    site->id = number(parser, "id");
    site->stack = stack_of(parser);
    site->depth = site->stack.count;
    if (parser->section.settings.depth && has(parser, "futex"))
        site->stack.count = MP_MIN(site->depth, parser->section.settings.depth);
}

static void read_stack(struct mp_parser *parser)
{
    struct mp_dump_full_stack *full = APPEND(parser, full_stack);
    mp_parser_define(parser, MP_ID_STACK, full);
    full->index = parser->section.full_stack_count++;
    full->is_cut = number(parser, "cut");
    struct mp_dump_stack own = stack_of(parser), last = parser->last_stack;
    uint64_t shared = number(parser, "shares");
    if (shared > MP_MIN(last.count, (size_t)MOST_SHARED_FRAMES)) {
        mp_lines_fail(&parser->lines, "damaged: a stack shares frames that the last one lacks");
        return;
    }
    struct mp_dump_frame *frames = mp_parser_new(parser, (own.count + shared) * sizeof *frames);
    memcpy(frames, own.items, own.count * sizeof *frames);
    if (shared)
        memcpy(frames + own.count, last.items + last.count - shared, shared * sizeof *frames);
    parser->last_stack = full->stack = (struct mp_dump_stack){frames, own.count + shared};
}

static void read_lock(struct mp_parser *parser)
{
    struct mp_dump_lock *lock = APPEND(parser, lock);
    mp_parser_define(parser, MP_ID_LOCK, lock);
    lock->index = parser->section.lock_count++;
    lock->id = number(parser, "id");
    lock->address = number(parser, "address");
    lock->module = mp_parser_lookup(parser, MP_ID_MODULE, number(parser, "module"));
    lock->site = site_of(parser);
    lock->kind = text(parser, "kind");
    parser->section.has_barrier |= !strcmp(lock->kind, "barrier");
    lock->initialised = number(parser, "initialised");
    lock->partial = number(parser, "partial");
    lock->name = has(parser, "name") ? text(parser, "name") : NULL;
    lock->shared = number(parser, "shared");
    lock->earlier = MP_MIN(number(parser, "earlier"), UINT32_MAX);
    lock->dead = number(parser, "dead");
    lock->unreleased = number(parser, "unreleased");
    lock->inner = number(parser, "inner");
    lock->only_waits = number(parser, "only_waits");
    lock->serves_lock = number(parser, "serves_lock");
    lock->woken_by_waiters = number(parser, "woken_by_waiters");
    lock->has_stalled = has(parser, "stalled");
    lock->stalled = number(parser, "stalled");
    lock->has_gain = has(parser, "gain");
    lock->gain = number(parser, "gain");
    lock->gain_of_all = number(parser, "gain_of_all");
    lock->handover = number(parser, "handover");
    lock->releases = number(parser, "releases");
    lock->signals = number(parser, "signals");
    parser->tail.blame = &lock->blames;
}

static void read_blame(struct mp_parser *parser)
{
    struct mp_dump_blame *blame = APPEND(parser, blame);
    blame->site = site_of(parser);
    blame->waiter = mp_parser_lookup(parser, MP_ID_SITE, number(parser, "waiter"));
    blame->ticks = number(parser, "ticks");
    blame->holds = number(parser, "holds");
    blame->shared = number(parser, "shared");
    parser->tail.origin = &blame->origins;
}

const struct mp_record_kind mp_process_records[] = {
    {LISTING(site)},     {LISTING(stack)},
    {KEYED(lock)},       {KEYED(function)},
    {KEYED(module)},     {KEYED(blame)},
    {LISTING(command)},  {.read = mp_read_clock, .keyword = "clock"},
    {KEYED(settings)},   {KEYED(trace)},
    {KEYED(counter)},    {KEYED(note)},
    {KEYED(unresolved)}, {0},
};
