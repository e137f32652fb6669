/* The records that say what the threads did. */
#include "dump/clock_record.h"
#include "dump/record_fields.h"
#include "profile/origins.h"

static void read_thread(struct mp_parser *parser)
{
    struct mp_dump_thread *thread = APPEND(parser, thread);
    thread->tid = number(parser, "tid");
    thread->earlier = number(parser, "earlier");
    thread->probes = number(parser, "probes");
    thread->name = text(parser, "name");
    parser->thread = thread;
    parser->tail.skipped = &thread->skipped;
    parser->tail.row = &thread->rows;
    parser->tail.recent = &thread->recent;
    parser->tail.open = &thread->open;
    parser->tail.held = &thread->held;
    parser->tail.event = NULL;
    parser->tail.origin = NULL;
    parser->time = parser->hold = NULL;
}

static void count_calls(struct mp_parser *parser, struct mp_dump_function *function, uint64_t calls)
{
    if (__builtin_add_overflow(function->calls, calls, &function->calls))
        mp_lines_fail(&parser->lines, "damaged: the calls add up to more than 64 bits hold");
}

/* For the current line's rate, which is the section's unless it says otherwise. */
static struct mp_dump_sampling *sampling_of(struct mp_parser *parser,
                                            struct mp_dump_function *function, bool contended)
{
    struct mp_section *section = &parser->section;
    uint64_t rate = number(parser, "sample");
    rate = rate ? rate : section->settings.sample;
    bool stalls = number(parser, "stalls");
    /* A stall is timed whatever the rate, and its line does not say which that was. */
    struct mp_rates rates = stalls ? (struct mp_rates){0} : mp_one_rate(section, rate);
    mp_rates_add(&section->rates, rates);
    if (mp_role_has_lock(function->role) || function->role == MP_ROLE_UNLOCK)
        mp_rates_add(&section->lock_rates, rates);
    uint64_t sample = contended || stalls ? 0 : rate;
    struct mp_dump_sampling *sampling = function->samplings;
    while (sampling && (sampling->sample != sample || sampling->stalls != stalls))
        sampling = sampling->next;
    if (!sampling) {
        sampling = mp_parser_new(parser, sizeof *sampling);
        *sampling = (struct mp_dump_sampling){.next = function->samplings,
                                              .index = section->sampling_count++,
                                              .sample = sample,
                                              .stalls = stalls};
        function->samplings = sampling;
    }
    return sampling;
}

static void read_skipped(struct mp_parser *parser)
{
    struct mp_dump_skipped *skipped = APPEND(parser, skipped);
    struct mp_dump_function *function = function_of(parser);
    if (!function || !parser->thread)
        return;
    skipped->function = function;
    skipped->count = number(parser, "count");
    count_calls(parser, function, skipped->count);
    function->skipped += skipped->count;
    struct mp_dump_sampling *sampling = sampling_of(parser, function, false);
    skipped->sampling = sampling;
    sampling->skipped += skipped->count;
    sampling->unkeyed += skipped->count;
    parser->thread->has_skipped |= skipped->count > 0;
}

static void read_calls(struct mp_parser *parser)
{
    struct mp_dump_row *row = APPEND(parser, row);
    struct mp_dump_function *function = function_of(parser);
    if (!function || !parser->thread)
        return;
    uint64_t size_class = number(parser, "size");
    if (size_class > 64)
        mp_lines_fail(&parser->lines, "damaged: there is no size class above 64");
    row->function = function;
    row->site = site_of(parser);
    row->lock = lock_of(parser);
    row->size_class = size_class;
    row->contended = number(parser, "contended");
    row->forwarded = number(parser, "forwarded");
    row->count = number(parser, "count");
    row->skipped = number(parser, "skipped");
    row->failed = number(parser, "failed");
    row->self = number(parser, "self");
    row->recursive = number(parser, "recursive");
    row->untimed_inner = number(parser, "untimed_inner");
    row->probes = (struct mp_dump_probes){
        (double)number(parser, "probe_total"), (double)number(parser, "probe_recursive"),
        (double)number(parser, "probe_self"), (double)number(parser, "probe_hold")};
    row->thread = parser->thread;
    parser->thread->probed += (double)row->count + (double)row->skipped;
    parser->thread->has_skipped |= row->skipped > 0;
    count_calls(parser, function, row->count);
    count_calls(parser, function, row->skipped);
    function->skipped += row->skipped;
    struct mp_dump_sampling *sampling = sampling_of(parser, function, row->contended);
    row->sampling = sampling;
    sampling->sampled += row->count;
    sampling->skipped += sampling->sample ? row->skipped : 0;
    parser->time = &row->time;
    parser->hold = &row->hold;
    parser->tail.event = &row->events;
    parser->tail.origin = &row->origins;
}

static void open_histogram(struct mp_parser *parser, struct mp_dump_histogram *histogram)
{
    if (!histogram || histogram->count) {
        fail_out_of_place(parser);
        return;
    }
    histogram->sum = number(parser, "sum");
    histogram->min = number(parser, "min");
    histogram->max = number(parser, "max");
    parser->histogram = histogram;
}

static void read_time(struct mp_parser *parser)
{
    open_histogram(parser, parser->time);
}

static void read_hold(struct mp_parser *parser)
{
    open_histogram(parser, parser->hold);
}

static void read_event(struct mp_parser *parser)
{
    struct mp_dump_event *event = APPEND(parser, event);
    event->counter = mp_parser_lookup(parser, MP_ID_COUNTER, number(parser, "id"));
    event->missed = number(parser, "missed");
    open_histogram(parser, &event->values);
}

static void read_origin(struct mp_parser *parser)
{
    struct mp_dump_origin *origin = APPEND(parser, origin);
    origin->stack = full_stack_of(parser);
    origin->samples = number(parser, "samples");
    origin->calls = (double)number(parser, "calls") / MP_PARTS_PER_CALL;
    origin->ticks = (double)number(parser, "ticks");
}

static void read_finished_calls(struct mp_parser *parser, bool inner)
{
    uint64_t parts[5];
    MP_EACH (field, parser->fields.bare) {
        if (!mp_read_numbers(&parser->lines, field->value, parts, MP_COUNT(parts)))
            return;
        struct mp_dump_call *call = inner ? APPEND(parser, inner) : APPEND(parser, recent);
        call->function = mp_parser_lookup(parser, MP_ID_FUNCTION, parts[0]);
        call->site = mp_parser_lookup(parser, MP_ID_SITE, parts[1]);
        call->start = parts[2];
        call->duration = parts[3];
        call->argument = parts[4];
    }
}

static void read_recent(struct mp_parser *parser)
{
    read_finished_calls(parser, false);
}

static void read_inner(struct mp_parser *parser)
{
    read_finished_calls(parser, true);
}

/* A reset has forgotten the call, and the recorder counts it again only when it returns. */
static void count_across_reset(struct mp_parser *parser, const struct mp_dump_open *open)
{
    struct mp_dump_function *function = function_of(parser);
    struct mp_dump_row *row = APPEND(parser, row);
    struct mp_dump_sampling *sampling = sampling_of(parser, function, open->contended);
    *row = (struct mp_dump_row){.function = function,
                                .sampling = sampling,
                                .thread = parser->thread,
                                .site = open->site,
                                .lock = open->lock,
                                .contended = open->contended,
                                .count = 1};
    count_calls(parser, function, 1);
    sampling->sampled++;
}

static void read_open(struct mp_parser *parser)
{
    struct mp_dump_open *open = APPEND(parser, open);
    open->function = function_of(parser);
    open->site = site_of(parser);
    open->lock = lock_of(parser);
    open->clocked = has(parser, "start");
    open->contended = number(parser, "contended");
    open->start = number(parser, "start");
    open->argument = number(parser, "argument");
    if (open->function && open->clocked && open->start < parser->section.clock.reset)
        count_across_reset(parser, open);
}

static void read_inside(struct mp_parser *parser)
{
    parser->section.marks_idle_sites = true;
    uint64_t ids[2];
    MP_EACH (field, parser->fields.bare) {
        if (!mp_read_numbers(&parser->lines, field->value, ids, 2))
            return;
        struct mp_dump_site *site = mp_parser_lookup(parser, MP_ID_SITE, ids[0]);
        if (site)
            site->inside = mp_parser_lookup(parser, MP_ID_FUNCTION, ids[1]);
    }
}

static void read_held(struct mp_parser *parser)
{
    struct mp_dump_held *held = APPEND(parser, held);
    held->lock = lock_of(parser);
    held->site = site_of(parser);
    held->clocked = has(parser, "since");
    held->shared = number(parser, "shared");
    held->address = number(parser, "address");
    held->caller = number(parser, "caller");
    held->since = number(parser, "since");
}

static void read_interval(struct mp_parser *parser)
{
    struct mp_dump_interval *interval = APPEND(parser, interval);
    struct mp_dump_function *function = function_of(parser);
    if (!function)
        return;
    interval->function = function;
    interval->contended = number(parser, "contended");
    interval->sampling = sampling_of(parser, function, interval->contended);
    interval->start = number(parser, "start");
    interval->width = number(parser, "width");
    if (!interval->width)
        mp_lines_fail(&parser->lines, "damaged: the interval has no width");
    interval->time.coarse = true;
    parser->time = &interval->time;
    parser->hold = NULL;
    parser->tail.event = NULL;
}

static void read_slow(struct mp_parser *parser)
{
    struct mp_dump_slow *slow = APPEND(parser, slow);
    slow->function = function_of(parser);
    slow->lock = lock_of(parser);
    slow->cause = has(parser, "cause") ? text(parser, "cause") : "unknown";
    slow->waited_for = text(parser, "waited_for");
    slow->pid = has(parser, "pid") ? number(parser, "pid") : parser->section.pid;
    slow->tid = number(parser, "tid");
    slow->start = number(parser, "start");
    slow->duration = number(parser, "duration");
    slow->argument = number(parser, "argument");
    slow->switches = number(parser, "switches");
    slow->faults = number(parser, "faults");
    slow->off_cpu = number(parser, "off_cpu");
    slow->slack = number(parser, "slack");
    slow->most_faults = number(parser, "most_faults");
    slow->queued = number(parser, "queued");
    slow->throttled = number(parser, "throttled");
    slow->stack_truncated = number(parser, "stack_truncated");
    slow->inner_truncated = number(parser, "inner_truncated");
    slow->stack = stack_of(parser);
    parser->tail.inner = &slow->inner;
}

static void read_glibc_wait(struct mp_parser *parser)
{
    struct mp_dump_glibc_wait *wait = mp_parser_new(parser, sizeof *wait);
    *wait = (struct mp_dump_glibc_wait){parser->section.glibc_waits, text(parser, "for"),
                                        number(parser, "calls"), number(parser, "off_cpu")};
    parser->section.glibc_waits = wait;
}

static void read_unexplained(struct mp_parser *parser)
{
    parser->section.unexplained.first = number(parser, "first");
    parser->section.unexplained.others = number(parser, "others");
    parser->section.unexplained.cpu = number(parser, "cpu");
    parser->section.unexplained.preemptions = number(parser, "preemptions");
    parser->section.unexplained.had_children = number(parser, "had_children");
}

const struct mp_record_kind mp_call_records[] = {
    {KEYED(time)},
    {KEYED(calls)},
    {KEYED(interval)},
    {LISTING(recent)},
    {KEYED(hold)},
    {KEYED(origin)},
    {KEYED(event)},
    {LISTING(slow)},
    {LISTING(inner)},
    {KEYED(glibc_wait)},
    {KEYED(unexplained)},
    {KEYED(thread)},
    {KEYED(skipped)},
    {KEYED(open)},
    {KEYED(held)},
    {LISTING(inside)},
    {.read = mp_read_spans, .keyword = "spans", .has_bare_values = true},
    {0},
};
