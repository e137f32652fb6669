#include "features/trace/feature.h"

#include "base/sys.h"
#include "base/text.h"
#include "features/locks/older_holds.h"
#include "profile/dump_file.h"
#include "profile/ring.h"
#include "profile/trace.h"
#include "runtime/helper.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

#include <limits.h>

enum {
    WORTH_WRITING = 14 * 1024,
    FULL = MP_BACKLOG_SIZE - MP_RING_SLOTS * MP_TRACE_CALL_SIZE,
    /* A record that is still not whole this far back was abandoned by a longjmp. */
    PATIENCE = MP_RING_SLOTS * 3 / 4,
    /* In the end only the latest is waited for, or those behind it would never be written. */
    FINAL_PATIENCE = 2,
};

/* The state has a copy for readers. What we open does not depend on a file that can change. */
static char trace_path[PATH_MAX + sizeof ".trace"];

/* A straggler of an earlier run must not erase a later one's trace. */
static bool owns_dump(void)
{
    int fd = mp_open_guarded(mp_at(mp_state->dump_path), O_RDONLY | O_NONBLOCK, 0, MP_REGULAR_FILE);
    if (fd < 0)
        return true;
    uint64_t run = mp_dump_run_of(fd);
    mp_sys_close(fd);
    return !run || run == mp_state->run;
}

/* The trace's first lines are like a dump's, so it is locked and recognised the same way. */
static long join(void *path)
{
    struct mp_dump_file file;
    long error = mp_dump_open(path, true, MP_REGULAR_FILE, &file);
    if (error)
        return error;
    char head[64];
    mp_format(head, sizeof head, "monitorprof trace %d\nrun id=0x%lx\n", MP_TRACE_VERSION,
              mp_state->run);
    if (file.run != mp_state->run && owns_dump()) {
        error = mp_sys(SYS_ftruncate, file.fd, 0);
        error = error ? error : mp_write_quietly(file.fd, head, mp_length(head));
    }
    mp_dump_close(&file);
    return error;
}

/* Joins the run's trace, or replaces another run's. */
static void start(void)
{
    const char *dump_path = mp_at(mp_state->dump_path);
    mp_format(trace_path, sizeof trace_path, "%s.trace", dump_path);
    mp_ref stored = mp_store_text(trace_path);
    if (!stored)
        return;
    bool is_device = mp_after(dump_path, "/dev/") && !mp_after(dump_path, "/dev/shm/");
    mp_state->trace.error =
        is_device ? -ENOTDIR : (int)mp_run_with_own_descriptors(join, trace_path);
    mp_state->trace.path = stored;
}

static long append(void *context)
{
    const struct mp_trace_heading *heading = context;
    int fd = mp_open_guarded(trace_path, O_RDWR | O_APPEND | O_NONBLOCK, 0, MP_REGULAR_FILE);
    if (fd < 0)
        return fd;
    /* One write to a file opened for appending needs no lock. */
    long error = mp_dump_run_of(fd) == mp_state->run
                     ? mp_write_quietly(fd, context, sizeof *heading + heading->size)
                     : -ESTALE;
    mp_sys_close(fd);
    return error;
}

static void flush_backlog(struct mp_thread *thread, struct mp_backlog *backlog)
{
    mp_trace_seal(&backlog->heading, mp_state->image, thread->tid);
    long error = mp_run_with_own_descriptors(append, &backlog->heading);
    if (error) {
        mp_fetch_add(&mp_state->trace.dropped, backlog->count);
        /* The first is the cause. */
        if (!mp_load(&mp_state->trace.error))
            mp_store(&mp_state->trace.error, (int)error);
    }
    mp_store_release(&backlog->progress, mp_backlog_progress(thread->trace.drained, 0));
    __atomic_fetch_add(&backlog->flushes, 1, __ATOMIC_SEQ_CST);
    backlog->heading.size = backlog->count = 0;
    mp_zero(&backlog->history, sizeof backlog->history);
}

static void add(struct mp_backlog *backlog, const struct mp_record *record)
{
    const struct mp_cell *cell = mp_at(record->cell);
    struct mp_trace_call call = {
        .function = mp_detail_probe(cell->detail),
        .site = cell->site ? ((const struct mp_site *)mp_at(cell->site))->id : 0,
        .start = record->start - MP_MIN(record->start, mp_state->start_tick),
        .duration = record->duration,
        .argument = record->argument};
    if (!mp_function_of(call.function)->listed)
        return;
    mp_trace_encode(&backlog->heading, &backlog->history, &call);
    backlog->count++;
}

static void drain_ring(struct mp_thread *thread, struct mp_backlog *backlog, uint64_t patience)
{
    uint64_t head = mp_load_acquire(&thread->ring_head);
    uint64_t at = MP_MAX(thread->trace.drained, thread->ring_base);
    for (; at < head; at++) {
        struct mp_record record;
        if (backlog && mp_ring_read(thread, at, &record))
            add(backlog, &record);
        else if (backlog && head - at < patience)
            break;
        else
            mp_fetch_add(&mp_state->trace.dropped, 1);
    }
    mp_store(&thread->trace.drained, at);
    if (backlog)
        mp_store_release(&backlog->progress, mp_backlog_progress(at, backlog->heading.size));
}

/* Any thread may drain any other. */
static void drain(struct mp_thread *thread, uint32_t flush_above)
{
    if (!mp_state->trace.path || mp_load(&thread->ring_head) == thread->ring_base)
        return;
    uint64_t signals = mp_sys_block_signals();
    mp_lock_word(&thread->trace.drain_lock);
    struct mp_backlog *backlog = mp_ensure(&thread->trace.backlog, sizeof *backlog, NULL);
    drain_ring(thread, backlog, flush_above ? PATIENCE : FINAL_PATIENCE);
    if (backlog && backlog->heading.size > flush_above)
        flush_backlog(thread, backlog);
    mp_unlock_word(&thread->trace.drain_lock);
    mp_sys_restore_signals(signals);
}

static bool after_call(struct mp_thread *thread, const struct mp_ended_call *call)
{
    if (!mp_state->trace.path ||
        thread->ring_head - mp_load(&thread->trace.drained) < MP_RING_SLOTS / 2)
        return false;
    /* Writing takes tens of microseconds, so a thread that has a lock puts it off. */
    bool has_lock = mp_holds_any_lock(thread) || mp_role_has_lock(mp_role_of(call->probe));
    drain(thread, has_lock ? FULL : WORTH_WRITING);
    return true;
}

static void flush_thread(struct mp_thread *thread)
{
    drain(thread, 0);
}

const struct mp_feature mp_trace_feature = {
    .sees_every_call = true,
    .start = start,
    .thread_stop = flush_thread,
    .thread_reuse = flush_thread,
    .after_call = after_call,
};
