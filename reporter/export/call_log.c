#include "export/call_log.h"

#include "base/compiler.h"
#include "base/text.h"
#include "blame/lock_names.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "common/files.h"
#include "common/units.h"
#include "model/copies.h"
#include "symbols/sites.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

enum { PID_LIMIT = 1 << 22, CALLS_BETWEEN_PROGRESS = 1 << 16 };

struct mp_log_trace {
    char *key;  /* the run and the recorded path */
    char *path; /* NULL if it is gone */
    MP_VECTOR(struct mp_log_image *) images;
    UT_hash_handle hh;
};

/* Under a pid alone, the next number to show for it; with a run and a host, theirs. */
struct mp_log_pid {
    uint64_t shown;
    UT_hash_handle hh;
    char key[];
};

/* NULL, with errno set, if it cannot be read. */
static FILE *open_trace(const char *path)
{
    int fd = mp_open_regular(NULL, path);
    if (fd < 0)
        errno = -fd;
    return fd < 0 ? NULL : fdopen(fd, "r");
}

static bool is_trace_of(const char *path, uint64_t run)
{
    FILE *file = open_trace(path);
    if (!file)
        return false;
    struct mp_trace_reader *reader = NULL;
    bool matches = !mp_trace_open(file, &reader) && mp_trace_run(reader) == run;
    mp_trace_close(reader);
    fclose(file);
    return matches;
}

/* Dumps get copied, renamed and merged, so it is looked for beside the dump first. */
static char *find_trace(const struct mp_section *section)
{
    const char *source = section->source, *recorded = section->trace.path;
    char *places[] = {
        mp_sprintf("%s.trace", source),
        mp_sprintf("%.*s%s", (int)(mp_base_name(source) - source), source, mp_base_name(recorded)),
        mp_strdup(recorded)};
    char *found = NULL;
    for (size_t i = 0; i < MP_COUNT(places); i++) {
        if (!found && is_trace_of(places[i], section->run))
            found = places[i];
        else
            free(places[i]);
    }
    if (!found)
        mp_warn("the trace %s is gone, or a later run has replaced it", recorded);
    return found;
}

static void attach_trace(struct mp_call_log *log, struct mp_log_image *image,
                         const struct mp_section *section)
{
    char *key = mp_sprintf("%" PRIx64 " %s", section->run, section->trace.path);
    struct mp_log_trace *trace;
    HASH_FIND_STR(log->traces, key, trace);
    if (trace) {
        free(key);
    } else {
        trace = mp_allocate(1, sizeof *trace);
        *trace = (struct mp_log_trace){.key = key, .path = find_trace(section)};
        HASH_ADD_KEYPTR(hh, log->traces, key, strlen(key), trace);
    }
    if (trace->path) {
        image->trace = trace;
        *MP_PUSH(trace->images) = image;
    }
}

/* Takes over the key. */
static uint64_t *shown_pid(struct mp_call_log *log, char *key, uint64_t unless_known)
{
    struct mp_log_pid *known;
    HASH_FIND_STR(log->pids, key, known);
    if (!known) {
        known = mp_allocate(1, sizeof *known + strlen(key) + 1);
        known->shown = unless_known;
        memcpy(known->key, key, strlen(key));
        HASH_ADD_STR(log->pids, key, known);
    }
    free(key);
    return &known->shown;
}

static uint64_t unique_pid(struct mp_call_log *log, const struct mp_log_image *image)
{
    uint64_t *next = shown_pid(log, mp_sprintf("%" PRIu64, image->pid), image->pid);
    uint64_t own = *shown_pid(
        log, mp_sprintf("%" PRIu64 " %" PRIx64 " %s", image->pid, image->run, image->host), *next);
    if (own == *next)
        *next += PID_LIMIT;
    return own;
}

static struct mp_log_name *add_name(struct mp_log_name **table, uint64_t id)
{
    struct mp_log_name *name = mp_allocate(1, sizeof *name);
    name->id = id;
    HASH_ADD(hh, *table, id, sizeof name->id, name);
    return name;
}

/* No release follows a once_wait, and a cond_relock is inside a condition wait. */
static bool changes_holds(const struct mp_dump_function *function)
{
    return mp_changes_holds(function->role, function->name) &&
           strcmp(function->name, "once_wait") != 0 && strcmp(function->name, "cond_relock") != 0;
}

static void add_function(struct mp_log_image *image, const struct mp_dump_function *function)
{
    struct mp_log_name *name = add_name(&image->functions, function->id);
    name->identity = mp_strdup(function->identity);
    name->changes_holds = changes_holds(function);
}

/* Takes over `name`. */
static void add_lock(struct mp_log_image *image, const struct mp_dump_lock *record, char *name)
{
    uint64_t address = record->address;
    bool holds_unseen = record->unreleased || record->only_waits;
    struct mp_log_lock *lock;
    HASH_FIND(hh, image->locks, &address, sizeof address, lock);
    if (!lock) {
        lock = mp_allocate(1, sizeof *lock);
        *lock =
            (struct mp_log_lock){.address = address, .name = name, .holds_unseen = holds_unseen};
        HASH_ADD(hh, image->locks, address, sizeof address, lock);
        return;
    }
    lock->holds_unseen |= holds_unseen;
    if (lock->name && strcmp(lock->name, name) != 0) {
        free(lock->name);
        lock->name = NULL;
    }
    free(name);
}

static void add_thread(struct mp_log_image *image, const struct mp_dump_thread *thread)
{
    *MP_PUSH(image->threads) = (struct mp_log_thread){thread->tid, mp_strdup(thread->name)};
    for (const struct mp_dump_call *call = thread->recent; call; call = call->next)
        *MP_PUSH(image->recent) = (struct mp_trace_call){
            image->image, thread->tid,    call->function->id, call->site ? call->site->id : 0,
            call->start,  call->duration, call->argument};
}

void mp_call_log_add(void *context, const struct mp_section *section)
{
    struct mp_call_log *log = context;
    if (section->end == MP_END_LOST)
        return;
    struct mp_log_image *image = mp_allocate(1, sizeof *image);
    *image = (struct mp_log_image){
        .image = section->image,
        .run = section->run,
        .pid = section->pid,
        .hz = section->clock.hz,
        .started_ns = section->clock.started_ns,
        .reset = section->clock.reset,
        .elapsed = section->clock.elapsed,
        .dropped = section->trace.dropped,
        .rates = mp_section_rates(section),
        .lock_rates = section->lock_rates,
        .rank = section->rank,
        .running = section->end == MP_END_RUNNING,
        .host = mp_strdup(section->host),
        .program =
            mp_strdup(section->command.count ? mp_base_name(section->command.items[0]) : "")};
    image->shown_pid = unique_pid(log, image);
    HASH_ADD(hh, log->images, image, sizeof image->image, image);
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next) {
        if (function->calls)
            add_function(image, function);
        image->lacks_holds |= function->steered && changes_holds(function);
    }
    for (const struct mp_dump_lock *lock = section->locks; lock && log->symbolizer;
         lock = lock->next)
        add_lock(image, lock, mp_lock_name(log->symbolizer, section, lock));
    for (const struct mp_dump_site *site = section->sites; site && log->symbolizer;
         site = site->next)
        add_name(&image->sites, site->id)->site = mp_symbolize_site(log->symbolizer, section, site);
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        add_thread(image, thread);
    if (section->trace.path)
        attach_trace(log, image, section);
}

static int by_identity(const void *a, const void *b)
{
    return strcmp((*(const struct mp_measured *const *)a)->identity,
                  (*(const struct mp_measured *const *)b)->identity);
}

size_t mp_call_log_choose(struct mp_call_log *log, const struct mp_profile *profile)
{
    size_t count = profile->functions.count, size = sizeof(struct mp_measured *);
    const struct mp_measured **chosen = mp_allocate(count, size);
    for (size_t i = 0; i < count; i++)
        chosen[i] = profile->functions.items[i];
    qsort(chosen, count, size, by_identity);
    size_t untraced = 0;
    for (struct mp_log_image *image = log->images; image; image = image->hh.next) {
        image->shows_holds = image->lock_rates.most <= 1 && !image->dropped && !image->lacks_holds;
        for (struct mp_log_name *name = image->functions; name; name = name->hh.next) {
            const struct mp_measured *wanted = &(struct mp_measured){
                .identity = (char *)mp_joined_identity(log->copies, name->identity)};
            const struct mp_measured **found = bsearch(&wanted, chosen, count, size, by_identity);
            name->function = found ? *found : NULL;
            image->has_calls |= name->function != NULL;
            image->shows_holds &= name->function || !name->changes_holds;
        }
        untraced += image->has_calls && !image->trace;
    }
    free(chosen);
    return untraced;
}

struct replay {
    mp_call_visitor *visit;
    void *context;
};

static void offer(struct replay replay, const struct mp_log_image *image,
                  const struct mp_trace_call *call)
{
    /* The trace also holds calls that the dump does not count. */
    if (call->start < image->reset ||
        (image->running && call->start + call->duration > image->elapsed))
        return;
    struct mp_logged_call logged = {.image = image, .call = call};
    HASH_FIND(hh, image->functions, &call->function, sizeof call->function, logged.function);
    if (!logged.function || !logged.function->function)
        return;
    HASH_FIND(hh, image->sites, &call->site, sizeof call->site, logged.site);
    replay.visit(replay.context, &logged);
}

static void replay_trace(struct mp_call_log *log, const struct mp_log_trace *trace,
                         struct replay replay)
{
    FILE *file = open_trace(trace->path);
    struct stat status;
    if (!file || fstat(fileno(file), &status))
        mp_die("cannot read %s: %s", trace->path, strerror(errno));
    struct mp_trace_reader *reader = NULL;
    struct mp_log_image *image = NULL;
    struct mp_trace_call call;
    int result = mp_trace_open(file, &reader);
    for (uint64_t count = 1; result >= 0 && (result = mp_trace_next(reader, &call)) > 0; count++) {
        if (!image || image->image != call.image)
            HASH_FIND(hh, log->images, &call.image, sizeof call.image, image);
        if (image && image->trace == trace)
            offer(replay, image, &call);
        if (count % CALLS_BETWEEN_PROGRESS == 0)
            mp_progress("Reading the trace", ftello(file), status.st_size);
    }
    mp_progress_end();
    if (result < 0)
        mp_die("%s: %s", trace->path, mp_trace_error_text(result));
    if (mp_trace_skipped_bytes(reader))
        mp_warn("%s: %" PRIu64 " bytes are cut short or damaged, so calls may be missing",
                trace->path, mp_trace_skipped_bytes(reader));
    MP_EACH (member, trace->images)
        MP_EACH (recent, (*member)->recent)
            if (!mp_trace_held(reader, recent))
                offer(replay, *member, recent);
    mp_trace_close(reader);
    fclose(file);
}

static void warn_of_sampling(struct mp_rates rates)
{
    char *others = mp_strdup("those that waited for a lock");
    if (isfinite(rates.stall_ns))
        mp_append(&others, " or took %s or more", mp_show_ns(rates.stall_ns).text);
    mp_warn("only the timed calls are here: %sone in %s, and %s",
            rates.least < rates.most ? "as few as " : "", mp_show_count(rates.most).text, others);
    free(others);
}

void mp_call_log_replay(struct mp_call_log *log, mp_call_visitor *visit, void *context)
{
    struct replay replay = {visit, context};
    for (const struct mp_log_trace *trace = log->traces; trace; trace = trace->hh.next)
        if (trace->path)
            replay_trace(log, trace, replay);
    uint64_t dropped = 0;
    struct mp_rates rates = {0};
    for (const struct mp_log_image *image = log->images; image; image = image->hh.next) {
        dropped += image->dropped;
        mp_rates_add(&rates, image->rates);
        if (!image->trace)
            MP_EACH (recent, image->recent)
                offer(replay, image, recent);
    }
    if (dropped)
        mp_warn("the trace lacks %" PRIu64 " calls that could not be written", dropped);
    if (rates.most > 1)
        warn_of_sampling(rates);
}

static void free_names(struct mp_log_name *table)
{
    for (struct mp_log_name *name = table; name; name = name->hh.next) {
        free(name->identity);
        free(name->text);
    }
    MP_FREE_TABLE(table);
}

void mp_call_log_release(struct mp_call_log *log)
{
    for (struct mp_log_image *image = log->images; image; image = image->hh.next) {
        free_names(image->functions);
        free_names(image->sites);
        for (struct mp_log_lock *lock = image->locks; lock; lock = lock->hh.next)
            free(lock->name);
        MP_FREE_TABLE(image->locks);
        MP_EACH (thread, image->threads)
            free(thread->name);
        free(image->threads.items);
        free(image->recent.items);
        free(image->host);
        free(image->program);
    }
    for (struct mp_log_trace *trace = log->traces; trace; trace = trace->hh.next) {
        free(trace->key);
        free(trace->path);
        free(trace->images.items);
    }
    MP_FREE_TABLE(log->images);
    MP_FREE_TABLE(log->traces);
    MP_FREE_TABLE(log->pids);
}
