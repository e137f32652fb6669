#include "profile/section.h"

#include "arch_clock.h"
#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "profile/parts.h"
#include "profile/recorded.h"

#include <sys/mman.h>

uint64_t mp_state_now(const struct mp_state *state)
{
    return state->monotonic ? mp_sys_clock_ns(CLOCK_MONOTONIC) : mp_arch_ticks_ordered();
}

static uint64_t last_sign_of_life(struct mp_view *view)
{
    uint64_t last = view->state->start_tick;
    MP_EACH_LINKED (view, struct mp_thread, thread, view->state->threads) {
        const struct mp_record *record = &thread->ring[(thread->ring_head - 1) % MP_RING_SLOTS];
        const struct mp_frame *top = MP_VIEW(view, struct mp_frame, thread->top);
        last = MP_MAX(last, record->start + record->duration);
        if (top)
            last = MP_MAX(last, top->start);
    }
    return last;
}

static void write_process(struct mp_writer *writer, bool running)
{
    const struct mp_view *view = &writer->view;
    const struct mp_state *state = view->state;
    mp_put_line(writer, "process");
    mp_put(writer, " image=0x%lx run=0x%lx pid=%u parent=%u", state->image, state->run, state->pid,
           state->parent);
    mp_put_text(writer, "host", mp_view_text(view, state->host));
    if (state->rank >= 0)
        mp_put(writer, " rank=%d", state->rank);
    const char *unfinished = running ? "running" : "killed";
    const char *finished = state->ending == MP_ENDING_EXEC     ? "exec"
                           : state->ending == MP_ENDING_DETACH ? "detach"
                                                               : "exit";
    mp_put(writer, " end=%s", state->ending == MP_ENDING_NONE ? unfinished : finished);
    mp_put_number(writer, "earlier", state->pool.earlier);
    mp_put_number(writer, "pooled", state->pool.tenancy != MP_UNPOOLED);

    mp_put_line(writer, "command");
    const char *command = mp_view_at(view, state->command, state->command_size);
    for (size_t at = 0; command && at < state->command_size;) {
        const char *argument = mp_view_text(view, state->command + at);
        mp_put_text(writer, NULL, argument);
        at += mp_length(argument) + 1;
    }
}

/* The stretches between the switches that are kept. Without a pause there is no need. */
static void write_spans(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    uint32_t count = mp_load_acquire(&state->switch_count);
    uint32_t lost = count - MP_MIN(count, (uint32_t)MP_SWITCHES_KEPT);
    uint64_t from = lost ? UINT64_MAX : 0, reset = mp_since_start(writer, state->reset_tick);
    bool first = true;
    for (uint32_t i = 0; count && i <= count - lost; i++) {
        uint64_t change = i < count - lost ? state->switches[(lost + i) % MP_SWITCHES_KEPT]
                                           : writer->elapsed << 1 | 1;
        uint64_t at = MP_MIN(MP_MAX(change >> 1, reset), writer->elapsed);
        from = MP_MAX(from, reset);
        if (change & 1 && from < at) {
            mp_put_wrap(writer, "spans", first);
            mp_put(writer, " %lu:%lu", from, at);
            first = false;
        }
        from = change & 1 ? UINT64_MAX : at;
    }
}

static void write_settings(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    mp_put_line(writer, "clock");
    mp_put(writer, " source=%s hz=%lu started_ns=%lu elapsed=%lu",
           state->monotonic ? "monotonic" : MP_ARCH_CLOCK_NAME, state->hz, state->started_ns,
           writer->elapsed);
    mp_put(writer, " recorded=%lu", writer->recorded);
    struct mp_cost cost = state->costs[MP_COST_WRAPPER];
    mp_put(writer, " probe=%lu cost=%lu", mp_ticks_of_parts(cost.inside),
           mp_ticks_of_parts(cost.whole));
    mp_put_number(writer, "net", cost.inside != 0);
    mp_put_number(writer, "vacant", MP_MIN(state->pool.vacant_ticks, writer->recorded));
    mp_put_number(writer, "reset", mp_since_start(writer, state->reset_tick));
    write_spans(writer);

    mp_put_line(writer, "settings");
    mp_put_text(writer, "functions", mp_view_text(&writer->view, state->selection));
    mp_put(writer, " sample=%u depth=%u slow_ns=%lu trace=%s recording=%u", writer->sample,
           state->depth, state->slow.threshold_ns, state->trace.wanted ? "all" : "last",
           !state->paused);
    mp_put_number(writer, "auto", state->sample == MP_SAMPLE_AUTO);
    if (state->kernel_tick_ns)
        mp_put_number(writer, "stall", mp_stall_ticks(state));
}

static uint32_t rate_of(uint32_t sample)
{
    return sample > MP_MAX_SAMPLE ? 1 : sample;
}

void mp_write_sample(struct mp_writer *writer, uint32_t sample)
{
    uint32_t rate = rate_of(sample);
    if (rate != writer->sample)
        mp_put_number(writer, "sample", rate);
    mp_put_number(writer, "stalls", sample == MP_SAMPLE_STALLS);
}

/* The program can overwrite its state, and this is the one text that is written unquoted. */
static void write_kind(struct mp_writer *writer, const char *stored)
{
    char kind[16];
    mp_format(kind, sizeof kind, "%s", stored);
    bool is_word = *kind;
    for (const char *at = kind; *at; at++)
        is_word &= *at >= 'a' && *at <= 'z';
    mp_put(writer, " kind=%s", is_word ? kind : "state");
}

static void write_note(struct mp_writer *writer, const char *kind, const char *text)
{
    mp_put_line(writer, "note");
    mp_put(writer, " kind=%s", kind);
    mp_put_text(writer, "text", text);
}

static void write_switch_notes(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    if (state->crossed)
        write_note(writer, "state",
                   "a call that was in flight at 'ctl stop' or 'ctl reset' is timed only for its "
                   "part inside the recording");
    if (state->switch_count > 1 || (state->switch_count && !state->paused))
        write_note(writer, "state",
                   "a call that began while paused is not seen, even if it lasted into the "
                   "recording");
}

static void write_remarks(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    MP_EACH_LINKED (view, struct mp_remark, note, view->state->notes) {
        mp_put_line(writer, "note");
        write_kind(writer, mp_view_text(view, note->subject));
        mp_put_text(writer, "text", mp_view_text(view, note->text));
    }
    write_switch_notes(writer);
    if (view->state->pool.earlier)
        write_note(writer, "limit",
                   "the later children of a parent that forks often share rows, each adding to the "
                   "numbers of one that has finished; totals are still exact, and %p in "
                   "MONITORPROF_OUTPUT keeps them apart");
    if (view->state->out_of_room)
        write_note(writer, "limit",
                   "the live state could not grow (its device or the address space is full, or "
                   "a seccomp filter forbids it): some calls were counted but not timed");
    if (view->state->unmeasured_children) {
        char text[192];
        mp_format(text, sizeof text,
                  "%u forked children were not measured: they could reach neither the dump nor "
                  "the state folder, for lack of rights, descriptors or room",
                  view->state->unmeasured_children);
        write_note(writer, "state", text);
    }
    MP_EACH_LINKED (view, struct mp_remark, pattern, view->state->unresolved) {
        mp_ref reason = mp_load_acquire(&pattern->text);
        if (!reason)
            continue;
        mp_put_line(writer, "unresolved");
        mp_put_text(writer, "pattern", mp_view_text(view, pattern->subject));
        mp_put_text(writer, "reason", mp_view_text(view, reason));
    }
}

static void write_modules(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    MP_EACH_LINKED (view, struct mp_module, module, view->state->modules) {
        writer->last_module = MP_MAX(writer->last_module, module->id);
        mp_put_line(writer, "module");
        mp_put(writer, " id=%u", module->id);
        mp_put_text(writer, "path", mp_view_text(view, module->path));
        mp_put(writer, " build_id=\"");
        for (size_t i = 0; i < MP_MIN(module->build_id_size, sizeof module->build_id); i++)
            mp_put(writer, "%x%x", module->build_id[i] / 16U, module->build_id[i] % 16U);
        mp_put(writer, "\" bias=0x%lx start=0x%lx end=0x%lx", module->bias, module->start,
               module->end);
        mp_put_number(writer, "size", module->size);
        mp_put_number(writer, "modified_ns", module->modified_ns);
        mp_put_number(writer, "removed", module->removed);
    }
}

void mp_define_function(struct mp_writer *writer, uint32_t probe)
{
    const struct mp_function *function = mp_view_function(&writer->view, probe);
    if (!function || !function->listed || mp_section_defines(writer, probe))
        return;
    writer->defined[probe / 8] |= 1 << (probe % 8);
    mp_put_line(writer, "function");
    mp_put(writer, " id=%u", probe);
    mp_put_text(writer, "name",
                mp_has_wrapper(probe) ? mp_catalog[probe].name
                                      : mp_view_text(&writer->view, function->name));
    mp_put_text(writer, "object", mp_view_text(&writer->view, function->object));
    if (function->folder)
        mp_put_text(writer, "folder", mp_view_text(&writer->view, function->folder));
    if (function->source)
        mp_put_text(writer, "source", mp_view_text(&writer->view, function->source));
    mp_put(writer, " binding=%s role=%s", mp_binding_name(function->binding),
           mp_role_name(function->role));
    if (function->steered)
        mp_put(writer, " measured=%lu",
               mp_recorded_ticks(mp_load(&function->measured), writer->recorded));
}

/* A call that began before a reset has no cell in the section until it returns. */
static void define_open_calls(struct mp_writer *writer, const struct mp_thread *thread)
{
    struct mp_view *view = &writer->view;
    const struct mp_frame *frame = &thread->root;
    while ((frame = mp_view_open_inside(view, frame))) {
        const struct mp_cell *cell = MP_VIEW(view, struct mp_cell, frame->cell);
        if (cell)
            mp_define_function(writer, mp_detail_probe(cell->detail));
    }
}

static void write_functions(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    MP_EACH_LINKED (view, struct mp_thread, thread, view->state->threads) {
        MP_EACH_LINKED (view, struct mp_cell, cell, thread->cells)
            if (cell->epoch == view->state->epoch)
                mp_define_function(writer, mp_detail_probe(cell->detail));
        define_open_calls(writer, thread);
        for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
            if (mp_skipped_since_reset(thread, probe))
                mp_define_function(writer, probe);
    }
    const struct mp_function *function;
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++)
        if (!mp_has_wrapper(probe) || function->calls_without_cell || function->steered)
            mp_define_function(writer, probe);
}

uint32_t mp_id_up_to(const struct mp_writer *writer, mp_ref ref, uint32_t last)
{
    const struct mp_listed *record = MP_VIEW_AT(&writer->view, struct mp_listed, ref);
    return record && record->id <= last ? record->id : 0;
}

uint32_t mp_site_id(const struct mp_writer *writer, mp_ref site)
{
    return mp_id_up_to(writer, site, writer->last_site);
}

void mp_write_address(struct mp_writer *writer, const struct mp_address *frame)
{
    const struct mp_module *module = MP_VIEW(&writer->view, struct mp_module, frame->module);
    if (module && module->id <= writer->last_module)
        mp_put(writer, " %u:0x%lx", module->id, frame->address - module->bias);
    else
        mp_put(writer, " 0:0x%lx", frame->address);
}

static void write_sites(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    MP_EACH_LINKED (view, struct mp_site, site, view->state->sites) {
        size_t depth = MP_MIN(site->depth, (uint32_t)MP_MAX_DEPTH);
        if (!mp_view_at(view, mp_view_ref(view, site), sizeof *site + depth * sizeof *site->frames))
            continue;
        writer->last_site = MP_MAX(writer->last_site, site->id);
        mp_put_line(writer, "site");
        mp_put(writer, " id=%u", site->id);
        mp_put_number(writer, "futex", depth > view->state->depth);
        for (size_t i = 0; i < depth; i++)
            mp_write_address(writer, &site->frames[i]);
    }
}

static void write_idle_sites(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    bool first = true;
    MP_EACH_LINKED (view, struct mp_site, site, view->state->sites) {
        uint32_t probe = mp_load(&site->inside) - 1;
        if (probe >= MP_MAX_FUNCTIONS || !mp_section_defines(writer, probe) ||
            site->id > writer->last_site)
            continue;
        mp_put_wrap(writer, "inside", first);
        mp_put(writer, " %u:%u", site->id, probe);
        first = false;
    }
    /* Tells a reader that there are none, and not that an earlier release wrote this. */
    if (first)
        mp_put_line(writer, "inside");
}

/* The shared row comes first: a thread that joins it meanwhile is then not counted twice. */
static void write_threads(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    const uint64_t *shared_row = &view->state->shared_row;
    const struct mp_thread *shared =
        MP_VIEW_AT(view, struct mp_thread, (mp_ref)mp_load_acquire(shared_row));
    if (shared)
        mp_write_thread(writer, shared);
    MP_EACH_LINKED (view, struct mp_thread, thread, view->state->threads)
        if (thread->tid && mp_view_ref(view, thread) != mp_load_acquire(shared_row) >> 32)
            mp_write_thread(writer, thread);
}

int mp_write_section(struct mp_view view, bool running, struct mp_sink sink)
{
    long memory = mp_sys(SYS_mmap, NULL, sizeof(struct mp_writer), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mp_sys_failed(memory))
        return (int)memory;
    struct mp_writer *writer = (struct mp_writer *)memory;
    writer->view = view;
    writer->sink = sink;
    writer->check = MP_HASH_START;
    const struct mp_state *state = view.state;
    uint64_t end = state->end_tick;
    if (state->ending == MP_ENDING_NONE)
        end = running ? mp_state_now(state) : last_sign_of_life(&writer->view);
    writer->elapsed = mp_since_start(writer, end);
    writer->recorded = mp_recorded_since_reset(state, state->start_tick + writer->elapsed);
    writer->sample = rate_of(mp_load(&state->sample));

    write_process(writer, running);
    write_settings(writer);
    MP_EACH_PART (part, write_heading)
        part->write_heading(writer);
    write_remarks(writer);
    mp_write_limits_of_calls(writer);
    MP_EACH_PART (part, write_limits)
        part->write_limits(writer);
    write_modules(writer);
    write_functions(writer);
    write_sites(writer);
    write_idle_sites(writer);
    mp_write_stacks(writer);
    MP_EACH_PART (part, write_definitions)
        part->write_definitions(writer);
    write_threads(writer);
    mp_write_calls_without_cell(writer);
    mp_write_timelines(writer);
    MP_EACH_PART (part, write_rest)
        part->write_rest(writer);
    int error = mp_put_end(writer);
    mp_sys(SYS_munmap, writer, sizeof *writer);
    return error;
}
