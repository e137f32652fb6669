/* Chrome's trace-event JSON, one event at a time. */
#include "base/compiler.h"
#include "cli/messages.h"
#include "export/formats.h"
#include "export/hold_spans.h"
#include "model/namesakes.h"
#include "profile/unknown_size.h"
#include "render/json.h"
#include "symbols/symbolizer.h"

#include <inttypes.h>

#define RINGS_ONLY "latest calls only"

struct timeline {
    FILE *out;
    uint64_t origin_ns;
    const char *separator;
    uint64_t calls;
    struct mp_hold_spans holds;
};

static void print_name(struct timeline *timeline, const char *kind, uint64_t pid, uint64_t tid,
                       const char *name)
{
    char *text = mp_json_quoted(name);
    fprintf(timeline->out,
            "%s{\"name\":\"%s\",\"cat\":\"__metadata\",\"ph\":\"M\",\"ts\":0,\"pid\":%" PRIu64
            ",\"tid\":%" PRIu64 ",\"args\":{\"name\":%s}}",
            timeline->separator, kind, pid, tid, text);
    timeline->separator = ",\n";
    free(text);
}

static void print_names(struct timeline *timeline, const struct mp_log_image *image)
{
    char *name = mp_strdup(image->program);
    if (image->rank >= 0)
        mp_append(&name, ", rank %" PRId64 " on %s", image->rank, image->host);
    if (image->shown_pid != image->pid)
        mp_append(&name, ", pid %" PRIu64, image->pid);
    if (!image->trace)
        mp_append(&name, " (" RINGS_ONLY ")");
    print_name(timeline, "process_name", image->shown_pid, image->pid, name);
    free(name);
    MP_EACH (thread, image->threads)
        print_name(timeline, "thread_name", image->shown_pid, thread->tid, thread->name);
}

static uint64_t ns_at(const struct timeline *timeline, const struct mp_log_image *image,
                      uint64_t ticks)
{
    return image->started_ns - timeline->origin_ns +
           (uint64_t)((unsigned __int128)ticks * 1000000000 / image->hz);
}

static void print_caller(FILE *out, struct mp_log_name *site)
{
    if (!site)
        return;
    if (!site->text) {
        /* One frame: whole stacks would triple the file. */
        char *caller = mp_frame_describe(&site->site->frames[site->site->caller]);
        site->text = mp_json_quoted(caller);
        free(caller);
    }
    fprintf(out, ",\"caller\":%s", site->text);
}

/* Leaves the event open, for its arguments. */
static void print_hold_edge(const struct timeline *timeline, const struct mp_hold_span *span,
                            const char *name, bool begins)
{
    uint64_t pid = span->image->shown_pid;
    uint64_t ns = ns_at(timeline, span->image, begins ? span->start : span->end);
    fprintf(timeline->out,
            ",\n{\"name\":%s,\"cat\":\"hold\",\"ph\":\"%c\",\"id\":\"%" PRIu64 ".%" PRIu32
            ".%" PRIx64 "\",\"ts\":%" PRIu64 ".%03u,\"pid\":%" PRIu64 ",\"tid\":%" PRIu32,
            name, begins ? 'b' : 'e', pid, span->tid, span->address, ns / 1000,
            (unsigned)(ns % 1000), pid, span->tid);
}

/* Holds need not nest, as a thread's own events must, so they are asynchronous ones. */
static void print_hold(void *context, const struct mp_hold_span *span)
{
    const struct timeline *timeline = context;
    const struct mp_log_lock *lock;
    HASH_FIND(hh, span->image->locks, &span->address, sizeof span->address, lock);
    char *text = lock && lock->name ? mp_strdup(lock->name)
                                    : mp_sprintf("lock at 0x%" PRIx64, span->address);
    char *name = mp_json_quoted(text);
    print_hold_edge(timeline, span, name, true);
    fprintf(timeline->out, ",\"args\":{\"holder\":%" PRIu32 "%s", span->tid,
            span->shared ? ",\"shared\":true" : "");
    print_caller(timeline->out, span->site);
    fputs("}}", timeline->out);
    print_hold_edge(timeline, span, name, false);
    fputc('}', timeline->out);
    free(name);
    free(text);
}

static void print_arguments(FILE *out, const struct mp_logged_call *logged)
{
    if (mp_role_has_size(logged->function->function->role) &&
        logged->call->argument == MP_UNKNOWN_SIZE)
        fputs("\"size\":null", out);
    else if (mp_role_has_size(logged->function->function->role))
        fprintf(out, "\"size\":%" PRIu64, logged->call->argument);
    else
        fprintf(out, "\"argument\":\"0x%" PRIx64 "\"", logged->call->argument);
    print_caller(out, logged->site);
}

static void print_call(void *context, const struct mp_logged_call *logged)
{
    struct timeline *timeline = context;
    const struct mp_trace_call *call = logged->call;
    struct mp_log_name *name = logged->function;
    if (!name->text) {
        char *label = mp_function_label(name->function);
        name->text = mp_json_quoted(label);
        free(label);
    }
    /* Both ends are rounded alike, so that an inner call never outlasts its caller. */
    uint64_t start = ns_at(timeline, logged->image, call->start);
    uint64_t length = ns_at(timeline, logged->image, call->start + call->duration) - start;
    fprintf(timeline->out,
            "%s{\"name\":%s,\"cat\":\"%s\",\"ph\":\"X\",\"ts\":%" PRIu64 ".%03u,\"dur\":%" PRIu64
            ".%03u,\"pid\":%" PRIu64 ",\"tid\":%" PRIu32 ",\"args\":{",
            timeline->separator, name->text, mp_role_name(name->function->role), start / 1000,
            (unsigned)(start % 1000), length / 1000, (unsigned)(length % 1000),
            logged->image->shown_pid, call->tid);
    print_arguments(timeline->out, logged);
    fputs("}}", timeline->out);
    timeline->calls++;
    mp_hold_spans_add(&timeline->holds, logged);
}

void mp_export_chrome(FILE *out, const struct mp_profile *profile, struct mp_call_log *log)
{
    size_t untraced = mp_call_log_choose(log, profile);
    struct timeline timeline = {.out = out, .origin_ns = UINT64_MAX, .separator = "\n"};
    timeline.holds = (struct mp_hold_spans){.visit = print_hold, .context = &timeline};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    for (const struct mp_log_image *image = log->images; image; image = image->hh.next) {
        timeline.origin_ns = MP_MIN(timeline.origin_ns, image->started_ns);
        if (image->has_calls)
            print_names(&timeline, image);
    }
    mp_call_log_replay(log, print_call, &timeline);
    mp_hold_spans_release(&timeline.holds);
    fprintf(out,
            "\n],\"otherData\":{\"version\":\"monitorprof " MP_VERSION "\",\"calls\":\"%s\"}}\n",
            untraced ? RINGS_ONLY : "every timed call");
    if (untraced)
        mp_warn("without a full trace, only each thread's latest calls are shown (%" PRIu64
                " here); MONITORPROF_TRACE=all keeps every call",
                timeline.calls);
}
