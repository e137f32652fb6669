#include "blame/slow.h"

#include "blame/glibc_locks.h"
#include "blame/limit_notes.h"
#include "blame/lock_names.h"
#include "common/units.h"
#include "elf/demangle.h"
#include "model/filter.h"
#include "model/namesakes.h"

#include <math.h>
#include <stdio.h>

struct mp_slow *mp_slow_new(struct mp_symbolizer *symbolizer, struct mp_slow_options options)
{
    struct mp_slow *slow = mp_allocate(1, sizeof *slow);
    *slow = (struct mp_slow){.options = options,
                             .symbolizer = symbolizer,
                             .called = mp_profile_new(NULL),
                             .copies = mp_copies_new()};
    return slow;
}

struct named_thread {
    uint64_t tid;
    const char *name;
};
typedef MP_VECTOR(struct named_thread) thread_names;

static int by_tid(const void *left, const void *right)
{
    const struct named_thread *a = left, *b = right;
    return MP_COMPARE(a->tid, b->tid);
}

static char *thread_name(const thread_names *threads, uint64_t tid)
{
    const struct named_thread *found =
        threads->count ? bsearch(&(struct named_thread){.tid = tid}, threads->items, threads->count,
                                 sizeof *found, by_tid)
                       : NULL;
    return found ? mp_strdup(found->name) : NULL;
}

/* Outer frames lead into libc, whose debug file takes longer to open than all the rest. */
static const struct mp_stack *name_stack(struct mp_slow *slow, const struct mp_section *section,
                                         const struct mp_dump_stack *whole)
{
    for (size_t count = 1; slow->options.brief && count < whole->count; count++) {
        const struct mp_stack *stack = mp_symbolize_origin(
            slow->symbolizer, section, &(struct mp_dump_stack){whole->items, count});
        if (mp_stack_is_own(stack))
            return stack;
    }
    return (slow->options.brief ? mp_symbolize_origin : mp_symbolize_stack)(slow->symbolizer,
                                                                            section, whole);
}

static void add_call(struct mp_slow *slow, const struct mp_section *section,
                     const struct mp_dump_slow *record, const thread_names *threads)
{
    double start_ns = mp_section_ns(section, record->start);
    struct mp_slow_entry *call = MP_PUSH(slow->calls);
    *call = (struct mp_slow_entry){
        .function = mp_strdup(record->function->name),
        .identity = mp_strdup(record->function->identity),
        .thread = thread_name(threads, record->tid),
        .lock = record->lock ? mp_lock_name(slow->symbolizer, section, record->lock) : NULL,
        .cause = mp_strdup(*record->cause ? record->cause : "unknown"),
        .waited_for =
            mp_glibc_lock_words(record->waited_for) ? mp_strdup(record->waited_for) : NULL,
        .role = record->function->role,
        .pid = record->pid,
        .tid = record->tid,
        .argument = record->argument,
        .switches = record->switches,
        .faults = record->faults,
        .most_faults = record->most_faults,
        .unix_ns = mp_section_unix_ns(section, record->start),
        .into_run_ns = section->offset_ns + start_ns,
        .duration_ns = mp_section_ns(section, record->duration),
        .off_cpu_ns = mp_section_ns(section, record->off_cpu),
        .queued_ns = mp_section_ns(section, record->queued),
        .slack_ns = mp_section_ns(section, record->slack),
        .throttled = record->throttled,
        .stack_truncated = record->stack_truncated,
        .inner_truncated = record->inner_truncated,
        .stack = name_stack(slow, section, &record->stack)};
    if (slow->options.brief)
        return;
    for (const struct mp_dump_call *inner = record->inner; inner; inner = inner->next) {
        /* In older dumps, only the outer call leaves out the recorder's own time. */
        bool fits = inner->start + inner->duration <= record->start + record->duration;
        double offset = (double)inner->start - (double)record->start;
        *MP_PUSH(call->inner) = (struct mp_inner_call){
            .identity = mp_strdup(inner->function->identity),
            .site = mp_symbolize_site(slow->symbolizer, section, inner->site),
            .role = inner->function->role,
            .argument = inner->argument,
            .offset_ns = fits ? mp_section_ns(section, offset) : NAN,
            .duration_ns = mp_section_ns(section, inner->duration)};
    }
}

static bool is_named(const char *patterns, const struct mp_dump_function *function)
{
    return mp_patterns_choose(patterns, &(struct mp_measured){.name = (char *)function->name,
                                                              .object = (char *)function->object});
}

/* Adds the functions that the slow calls name, without their figures. */
static void add_functions(struct mp_slow *slow, const struct mp_section *section)
{
    struct mp_dump_function *called = mp_allocate(section->function_count, sizeof *called);
    for (const struct mp_dump_slow *record = section->slow; record; record = record->next) {
        called[record->function->index] = *record->function;
        for (const struct mp_dump_call *inner = record->inner; inner; inner = inner->next)
            called[inner->function->index] = *inner->function;
    }
    struct mp_section bare = *section;
    bare.functions = NULL;
    bare.threads = NULL;
    for (const struct mp_dump_function *each = section->functions; each; each = each->next) {
        if (!each->calls && !called[each->index].name)
            continue;
        called[each->index] = *each;
        /* Or, having no figures here, it would be dropped as never called. */
        called[each->index].steered = false;
        called[each->index].next = bare.functions;
        bare.functions = &called[each->index];
    }
    mp_profile_add(slow->called, &bare);
    free(called);
}

void mp_slow_add(void *context, const struct mp_section *section)
{
    struct mp_slow *slow = context;
    const struct mp_slow_options *options = &slow->options;
    mp_gather_limit_notes(&slow->notes, section, "slow");
    mp_copies_add(slow->copies, section);
    add_functions(slow, section);
    thread_names threads = {0};
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        *MP_PUSH(threads) = (struct named_thread){thread->tid, thread->name};
    MP_SORT(threads, by_tid);
    for (const struct mp_dump_slow *record = section->slow; record; record = record->next) {
        if (mp_section_ns(section, record->duration) < options->least_ns ||
            (options->own_fault && mp_slow_lacked_a_cpu(record)) ||
            (options->function && !is_named(options->function, record->function)))
            continue;
        if (mp_role_is_idle(record->function->role) && !options->idle && !options->function)
            slow->idle_left_out++;
        else
            add_call(slow, section, record, &threads);
    }
    free(threads.items);
}

static void release_call(struct mp_slow_entry *call)
{
    MP_EACH (inner, call->inner) {
        free(inner->function);
        free(inner->identity);
    }
    free(call->inner.items);
    free(call->function);
    free(call->identity);
    free(call->readable);
    free(call->thread);
    free(call->lock);
    free(call->cause);
    free(call->waited_for);
}

static int slowest_first(const void *left, const void *right)
{
    const struct mp_slow_entry *a = left, *b = right;
    int order = MP_COMPARE(b->duration_ns, a->duration_ns);
    return order ? order : MP_COMPARE(a->unix_ns, b->unix_ns);
}

static int by_function(const void *left, const void *right)
{
    const struct mp_slow_entry *a = left, *b = right;
    int order = strcmp(a->identity, b->identity);
    return order ? order : slowest_first(a, b);
}

static void keep_slowest_of_each_function(struct mp_slow *slow)
{
    MP_SORT(slow->calls, by_function);
    size_t kept = 0, most = slow->options.most;
    MP_EACH (call, slow->calls) {
        if (kept >= most && !strcmp(slow->calls.items[kept - most].identity, call->identity))
            release_call(call);
        else
            slow->calls.items[kept++] = *call;
    }
    slow->over_limit = slow->calls.count - kept;
    slow->calls.count = kept;
}

static int by_identity(const void *left, const void *right)
{
    return strcmp((*(struct mp_measured *const *)left)->identity,
                  (*(struct mp_measured *const *)right)->identity);
}

/* Replaces a recorded identity by the joined one, and returns the function's label. */
static char *settle_name(const struct mp_slow *slow, char **identity)
{
    const struct mp_measured *wanted =
        &(struct mp_measured){.identity = (char *)mp_joined_identity(slow->copies, *identity)};
    const struct mp_measured *function = *(struct mp_measured **)bsearch(
        &wanted, slow->called->functions.items, slow->called->functions.count,
        sizeof(struct mp_measured *), by_identity);
    free(*identity);
    *identity = mp_strdup(function->identity);
    /* Without parameters, since the arguments follow. */
    char *label = mp_demangle_qualified(function->name);
    label = label ? label : mp_strdup(function->name);
    if (function->qualifier)
        mp_append(&label, " (%s)", function->qualifier);
    return label;
}

static void settle_names(struct mp_slow *slow)
{
    mp_symbolizer_label(slow->symbolizer);
    mp_join_copies(slow->called, slow->copies);
    mp_profile_finish(slow->called);
    MP_SORT(slow->called->functions, by_identity);
    MP_EACH (call, slow->calls) {
        call->readable = settle_name(slow, &call->identity);
        MP_EACH (inner, call->inner)
            inner->function = settle_name(slow, &inner->identity);
    }
}

void mp_slow_finish(struct mp_slow *slow)
{
    settle_names(slow);
    if (slow->options.most)
        keep_slowest_of_each_function(slow);
    MP_SORT(slow->calls, slowest_first);
}

void mp_slow_free(struct mp_slow *slow)
{
    MP_EACH (call, slow->calls)
        release_call(call);
    free(slow->calls.items);
    mp_profile_free(slow->called);
    mp_copies_free(slow->copies);
    mp_strings_free(&slow->notes);
    free(slow);
}

static const char *words_for(const struct mp_slow_entry *call)
{
    static const struct {
        const char *cause, *words;
    } causes[] = {{"running", "it was running throughout"},
                  {"blocked", "it blocked in the kernel"},
                  {"preempted", "the scheduler gave its CPU to another thread"},
                  {"queued", "it was ready to run, and waited for a CPU"},
                  {"switched", "it was switched out"},
                  {"interrupted", "a hypervisor or interrupts took its CPU"},
                  {"off_cpu", "it was switched out, or a hypervisor took its CPU"},
                  {"partly_off", "it lost its CPU for part of the time"},
                  {"faults", "it took page faults"},
                  {"on_cpu", "it kept its CPU"}};
    if (call->throttled)
        return "its cgroup had used up its CPU quota";
    if (call->off_cpu_ns > 0 && !strcmp(call->cause, "running"))
        return "it was running for most of the time";
    for (size_t i = 0; i < MP_COUNT(causes); i++)
        if (!strcmp(causes[i].cause, call->cause))
            return causes[i].words;
    return "its cause is not known";
}

static void append_faults(char **reason, const struct mp_slow_entry *call)
{
    uint64_t last = MP_MAX(call->faults, call->most_faults);
    if (!last)
        return;
    if (!call->most_faults)
        mp_append(reason, ", at least ");
    else if (call->faults >= call->most_faults)
        mp_append(reason, ", with ");
    else if (call->faults)
        mp_append(reason, ", with %s to ", mp_show_count(call->faults).text);
    else
        mp_append(reason, ", with at most ");
    mp_append(reason, "%s %s", mp_show_count(last).text, last == 1 ? "fault" : "faults");
}

char *mp_slow_reason(const struct mp_slow_entry *call)
{
    char *reason = mp_strdup(words_for(call));
    if (call->off_cpu_ns > 0)
        mp_append(&reason, ", at least %s off the CPU", mp_show_ns(call->off_cpu_ns).text);
    if (call->queued_ns > 0)
        mp_append(&reason, " and %s of that waiting for one", mp_show_ns(call->queued_ns).text);
    append_faults(&reason, call);
    if (call->waited_for)
        mp_append(&reason, "; it probably slept on %s", mp_glibc_lock_words(call->waited_for));
    return reason;
}
