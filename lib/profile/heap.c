/* The `heap`, `blocks` and `point` records of a section, and what a reset does to them. */
#include "base/text.h"
#include "profile/parts.h"
#include "profile/section.h"

static void write_limits(struct mp_writer *writer)
{
    mp_write_limit(writer, MP_LIMIT_HEAP_SITES, "heap",
                   "memory was allocated from too many stacks to keep apart; later ones are cut to "
                   "their innermost frames or left unnamed, and totals are still right");
    mp_write_limit(writer, MP_LIMIT_BLOCKS, "heap",
                   "the table of live blocks could not grow, so fewer of the later blocks were "
                   "followed; the heap's figures are estimates, with a larger error");
    mp_write_limit(writer, MP_LIMIT_MAPPINGS, "heap",
                   "there were more than %d live mappings, or no room to follow them; the others "
                   "count as mapped, but not as held",
                   MP_MOST_MAPPINGS);
    mp_write_limit(writer, MP_LIMIT_UNSEEN_BLOCKS, "heap",
                   "the heap lacks the blocks of calls that were counted and not timed");
}

static void write_amount(struct mp_writer *writer, const char *key, struct mp_amount amount)
{
    /* A process that is read in mid-change may have taken a block off one and not the other. */
    if ((int64_t)amount.bytes >= 0 && (int64_t)amount.blocks > 0)
        mp_put(writer, " %s=%lu:%lu:%lu", key, amount.bytes, amount.blocks,
               (int64_t)amount.variance > 0 ? amount.variance : 0);
}

static void write_list(struct mp_writer *writer, const char *key, const uint64_t *numbers,
                       size_t count)
{
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= numbers[i];
    if (!any)
        return;
    mp_put(writer, " %s=%lu", key, numbers[0]);
    for (size_t i = 1; i < count; i++)
        mp_put(writer, ":%lu", numbers[i]);
}

static uint64_t reset_age(const struct mp_writer *writer)
{
    return MP_MIN(mp_since_start(writer, writer->view.state->reset_tick), writer->elapsed);
}

static uint64_t first_checkpoint(const struct mp_writer *writer)
{
    return mp_checkpoint_of(writer->elapsed - reset_age(writer)) - (MP_CHECKPOINTS - 1);
}

static void write_history(struct mp_writer *writer, const struct mp_heap_site *site, uint64_t live)
{
    uint64_t held[MP_CHECKPOINTS], saved = mp_load(&site->checkpoint);
    uint64_t checkpoint = first_checkpoint(writer);
    for (size_t i = 0; i < MP_CHECKPOINTS; i++, checkpoint++)
        held[i] = checkpoint > saved ? live : mp_load(&site->held[checkpoint % MP_CHECKPOINTS]);
    write_list(writer, "held", held, MP_CHECKPOINTS);
}

/* The latest sample's weight has yet to be compared with the peak, so the peak is now. */
static bool is_past_peak(const struct mp_ledger *ledger)
{
    return mp_load(&ledger->live) > mp_load(&ledger->peak);
}

static uint64_t peak_of(const struct mp_ledger *ledger)
{
    return mp_load(is_past_peak(ledger) ? &ledger->live : &ledger->peak);
}

static uint64_t peak_age(const struct mp_writer *writer, enum mp_memory_kind kind)
{
    const struct mp_ledger *ledger = &writer->view.state->heap.ledgers[kind];
    return is_past_peak(ledger) ? writer->elapsed : mp_since_start(writer, ledger->peak_at);
}

/* To copy and subtract them. */
union counts {
    struct mp_heap_counts named;
    uint64_t words[sizeof(struct mp_heap_counts) / sizeof(uint64_t)];
};

static struct mp_heap_counts counts_since_reset(const struct mp_heap_site *site)
{
    union counts since;
    const union counts *then = (const void *)&site->at_reset, *now = (const void *)&site->counts;
    for (size_t i = 0; i < MP_COUNT(since.words); i++) {
        uint64_t before = mp_load_acquire(&then->words[i]);
        since.words[i] = mp_load(&now->words[i]) - before;
    }
    return since.named;
}

static void write_site(struct mp_writer *writer, const struct mp_heap_site *site)
{
    const struct mp_state *state = writer->view.state;
    uint32_t probe = site->key.probe % MP_MAX_FUNCTIONS, kind = site->key.kind % MP_MEMORY_KINDS;
    struct mp_amount live = mp_load_amount(&site->live), left = mp_load_amount(&site->left);
    const struct mp_ledger *ledger = &state->heap.ledgers[kind];
    bool has_saved = mp_load(&site->peak) == mp_load(&ledger->peak) && !is_past_peak(ledger);
    struct mp_amount at_peak = has_saved ? mp_load_amount(&site->at_peak) : live;
    struct mp_heap_counts counts = counts_since_reset(site);
    if (!counts.samples && !live.blocks && !at_peak.blocks)
        return;
    mp_define_function(writer, probe);
    mp_put_line(writer, "blocks");
    mp_put_number(writer, "stack", mp_stack_id(writer, site->stack));
    if (mp_section_defines(writer, probe))
        mp_put(writer, " function=%u", probe);
    mp_put_number(writer, "size", site->key.size_class);
    mp_put_number(writer, "mapped", kind == MP_OF_MAPPINGS);
    mp_put_number(writer, "samples", counts.samples);
    write_amount(writer, "allocated", counts.allocated);
    write_amount(writer, "peak", at_peak);
    write_amount(writer, "live",
                 (struct mp_amount){live.bytes + left.bytes, live.blocks + left.blocks,
                                    live.variance + left.variance});
    mp_put_number(writer, "temporary", counts.temporary);
    mp_put_number(writer, "elsewhere", counts.freed_elsewhere);
    write_list(writer, "time", (uint64_t[]){counts.ticks, counts.ticks_variance}, 2);
    write_list(writer, "lifetimes", counts.lifetimes, MP_LIFETIMES);
    if (!state->pool.earlier)
        write_history(writer, site, live.bytes);
}

static void write_point(struct mp_writer *writer, const struct mp_heap_point *point)
{
    uint64_t at = mp_load_acquire(&point->at);
    if (!at || at < writer->view.state->reset_tick)
        return;
    mp_put_line(writer, "point");
    mp_put_number(writer, "at", MP_MIN(mp_since_start(writer, at), writer->elapsed));
    mp_put_number(writer, "live", point->live);
    mp_put_number(writer, "most", point->most);
    mp_put_number(writer, "mapped", point->mapped);
    mp_put_number(writer, "resident", point->resident);
    mp_put_number(writer, "anonymous", point->anonymous);
}

static void write_points(struct mp_writer *writer)
{
    const struct mp_view *view = &writer->view;
    const struct mp_heap_of_image *heap = &view->state->heap;
    uint32_t count =
        MP_MIN(mp_load(&heap->point_count), (uint32_t)(MP_POINT_PAGES * MP_POINTS_PER_PAGE));
    for (uint32_t i = 0; i < count; i++) {
        const struct mp_heap_point *page = mp_view_at(
            view, heap->point_pages[i / MP_POINTS_PER_PAGE], sizeof *page * MP_POINTS_PER_PAGE);
        if (page)
            write_point(writer, &page[i % MP_POINTS_PER_PAGE]);
    }
    const struct mp_ledger *ledgers = heap->ledgers;
    struct mp_heap_point now = {view->state->start_tick + writer->elapsed,
                                ledgers[MP_OF_HEAP].live,
                                ledgers[MP_OF_HEAP].most,
                                ledgers[MP_OF_MAPPINGS].live,
                                0,
                                0};
    write_point(writer,
                view->state->ending != MP_ENDING_NONE && heap->last.at ? &heap->last : &now);
}

/* Which of the allocator's calls are seen. */
static void write_coverage(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    bool any = false, all = true, misses_frees = false, has_mappings = false;
    const struct mp_function *function;
    for (uint32_t probe = 0; (function = mp_view_function(&writer->view, probe)); probe++) {
        bool is_wrapped = mp_has_wrapper(probe);
        if (function->role == MP_ROLE_ALLOC) {
            any |= function->listed;
            all &= !is_wrapped || (function->listed && !function->steered);
        } else if (function->role == MP_ROLE_FREE && is_wrapped) {
            /* A preloaded wrapper looks for samples even while it is switched off. */
            misses_frees |= state->is_attached && (function->off || function->steered);
        } else if (function->role == MP_ROLE_SIZED) {
            has_mappings |= mp_maps_memory(mp_view_text(&writer->view, function->name));
        }
        misses_frees |= function->role == MP_ROLE_FREE && !is_wrapped && function->steered;
    }
    mp_put_number(writer, "allocators", any);
    mp_put_number(writer, "partial", any && !all);
    mp_put_number(writer, "mappings", has_mappings);
    mp_put_number(writer, "misses_frees", any && misses_frees);
}

static void write_heap(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    const struct mp_heap_of_image *heap = &view->state->heap;
    mp_put_line(writer, "heap");
    mp_put(writer, " mode=%s", mp_heap_mode_name(heap->mode));
    if (heap->mode == MP_HEAP_OFF)
        return;
    write_coverage(writer);
    mp_put_number(writer, "attached", view->state->is_attached);
    mp_put_number(writer, "inherited", heap->is_inherited);
    mp_put_number(writer, "gap", heap->coarsest ? UINT64_C(1) << heap->coarsest % 64 : 0);
    mp_put_number(writer, "unseen_frees", heap->unseen_frees);
    mp_put_number(writer, "lost", heap->lost_bytes);
    mp_put_number(writer, "roles", heap->has_roles);
    mp_put_number(writer, "peak", peak_of(&heap->ledgers[MP_OF_HEAP]));
    mp_put_number(writer, "peak_at", peak_age(writer, MP_OF_HEAP));
    mp_put_number(writer, "mapped_peak_at", peak_age(writer, MP_OF_MAPPINGS));
    if (!mp_load_acquire(&heap->sites))
        return;
    uint64_t checkpoints[MP_CHECKPOINTS];
    for (size_t i = 0; i < MP_CHECKPOINTS; i++)
        checkpoints[i] = reset_age(writer) + mp_age_of_checkpoint(first_checkpoint(writer) + i);
    if (!view->state->pool.earlier)
        write_list(writer, "checkpoints", checkpoints, MP_CHECKPOINTS);
    MP_EACH_LINKED (view, struct mp_heap_site, site, heap->sites)
        write_site(writer, site);
    write_points(writer);
}

static void clear_amount(struct mp_amount *amount)
{
    mp_store(&amount->bytes, 0);
    mp_store(&amount->blocks, 0);
    mp_store(&amount->variance, 0);
}

/* What is live stays so, and is the new peak. */
static void reset(struct mp_view *view)
{
    struct mp_heap_of_image *heap = &view->state->heap;
    for (struct mp_ledger *ledger = heap->ledgers; ledger < heap->ledgers + MP_MEMORY_KINDS;
         ledger++) {
        mp_store(&ledger->peak, mp_load(&ledger->live));
        mp_store(&ledger->most, 0);
        mp_store(&ledger->peak_at, view->state->reset_tick);
    }
    MP_EACH_LINKED (view, struct mp_heap_site, site, heap->sites) {
        clear_amount(&site->at_peak);
        mp_store(&site->peak, 0);
        clear_amount(&site->left);
        mp_store(&site->checkpoint, 0);
        union counts *then = (void *)&site->at_reset, *now = (void *)&site->counts;
        for (size_t i = 0; i < MP_COUNT(now->words); i++)
            mp_store_release(&then->words[i], mp_load(&now->words[i]));
    }
    mp_store(&heap->point_count, 0);
    mp_store(&heap->point_due, 0);
}

const struct mp_part mp_heap_part = {
    .write_limits = write_limits,
    .write_definitions = write_heap,
    .reset = reset,
};
