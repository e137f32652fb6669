#include "features/heap/heap.h"

#include "base/sys.h"
#include "features/heap/by_name.h"
#include "features/heap/curve.h"
#include "features/heap/ledger.h"
#include "features/heap/mapped.h"
#include "features/heap/rate.h"
#include "features/heap/recent_stacks.h"
#include "features/heap/resident.h"
#include "features/heap/updates.h"
#include "loader/dynamic.h"
#include "probe/passing.h"
#include "probe/stacks.h"
#include "probe/threads.h"
#include "runtime/settings.h"
#include "runtime/storage.h"

/* How far up an allocator's call is looked for: in open calls, and in bytes of the stack. */
enum { MOST_CALLS_BETWEEN = 8, MOST_STACK_BETWEEN = 4096 };
/* In a mp_old_block, whose place is a word's. */
enum { IS_TEMPORARY = 1 };

MP_SET_AT_FORK static bool has_earlier_image;

struct mp_thread *mp_begin_heap_work(struct mp_heap_work *work)
{
    work->thread = mp_thread_is_registered() ? mp_self.thread : NULL;
    work->began = mp_now();
    if (mp_unlikely(mp_meter) && work->thread)
        mp_meter->pause(work->thread, work->counts);
    return work->thread;
}

uint64_t mp_end_heap_work(const struct mp_heap_work *work)
{
    if (!work->thread || !mp_thread_is_registered())
        return mp_now();
    if (mp_unlikely(mp_meter))
        mp_meter->resume(work->thread, work->counts);
    return mp_discount_since(work->thread, work->began);
}

static bool is_inside_allocator(uintptr_t slot)
{
    const struct mp_passing *passing = (const struct mp_passing *)mp_self.passing;
    /* After an exception, the stack may hold anything there. */
    if (mp_self.passing - slot < MOST_STACK_BETWEEN && mp_has_wrapper(passing->probe) &&
        mp_role_is_allocator(mp_role_of(passing->probe)))
        return true;
    const struct mp_frame *frame = mp_at(mp_self.thread->top);
    for (int i = 0; frame->up && i < MOST_CALLS_BETWEEN; i++, frame = mp_at(frame->up))
        if (frame->slot >= slot && !(frame->flags & MP_FRAME_JOINED) &&
            mp_manages_memory(mp_function_of(mp_probe_of_frame(frame))))
            return true;
    return false;
}

/* A clock that stands still while the recorder works. It serves whether or not the call is timed.
 */
static uint64_t net_time(const struct mp_thread *thread, uint64_t now)
{
    return now - thread->overhead - mp_ticks_of_parts(thread->books.probes);
}

struct mp_heap_pick mp_pick_call(uintptr_t slot)
{
    if (is_inside_allocator(slot))
        return (struct mp_heap_pick){0};
    return (struct mp_heap_pick){.is_picked = true, .began = net_time(mp_self.thread, mp_now())};
}

uint64_t mp_ticks_of_pick(const struct mp_heap_work *work, struct mp_heap_pick pick)
{
    enum { SPARE_BITS = 16 };
    int64_t ticks = (int64_t)((net_time(work->thread, work->began) - pick.began) << SPARE_BITS);
    return ticks > 0 ? (uint64_t)ticks >> SPARE_BITS : 0;
}

struct mp_heap_pick mp_pick_block(uint32_t probe, uint64_t size, uintptr_t slot)
{
    const struct mp_heap_pick none = {0};
    if (!mp_thread_is_registered() &&
        !(mp_image_is_recording() && !mp_is_off(probe) && mp_register_thread()))
        return none;
    struct mp_thread *thread = mp_self.thread;
    if (mp_state->heap.mode == MP_HEAP_OFF) {
        mp_self.until_sample = UINT64_MAX;
        return none;
    }
    if (!thread->heap.is_drawn) {
        mp_draw_gap(thread);
        if (!mp_gap_ends_in(size))
            return none;
    }
    uint8_t shift = thread->heap.shift;
    thread->heap.latest = 0;
    mp_draw_gap(thread);
    struct mp_heap_pick pick = mp_pick_call(slot);
    pick.shift = shift;
    return pick;
}

static void end_block(struct mp_block block, uint32_t tid, bool is_temporary, uint64_t now)
{
    if (!block.site)
        return;
    struct mp_heap_site *site = mp_at(block.site);
    struct mp_amount weight = mp_weight_of(block.size, block.shift);
    mp_lower_held(site, weight, block.size, now);
    mp_count_lifetime(site, weight.blocks, mp_excess(now, block.born));
    if (is_temporary)
        mp_shared_add(&site->counts.temporary, weight.blocks);
    else if (tid != block.tid)
        mp_shared_add(&site->counts.freed_elsewhere, weight.blocks);
}

/*
 * An address that is handed out again was freed, by a call that nobody saw. With every block in
 * the table a whole search is dear, so it waits for a reason.
 */
static void end_earlier_block(const struct mp_new_block *fresh, uint64_t now)
{
    if (!mp_may_be_sample(fresh->address))
        return;
    const struct mp_heap_of_image *heap = &mp_state->heap;
    mp_block_place place =
        heap->mode != MP_HEAP_EXACT || mp_settings.attached || mp_load(&heap->unseen_frees)
            ? mp_hide_block(fresh->address, fresh->source)
            : mp_hide_recent_block(fresh->address, fresh->source);
    struct mp_block block = place ? mp_remove_block(place) : (struct mp_block){0};
    if (!block.site)
        return;
    mp_lower_held(mp_at(block.site), mp_weight_of(block.size, block.shift), block.size, now);
    mp_fetch_add(&mp_state->heap.unseen_frees, 1);
}

void mp_block_allocated(const struct mp_new_block *fresh, struct mp_heap_pick pick)
{
    struct mp_heap_work work;
    struct mp_thread *thread =
        fresh->address & MP_DETAIL_VALUE_MASK ? mp_begin_heap_work(&work) : NULL;
    if (!thread)
        return;
    uint64_t size = MP_MIN(fresh->size, MP_DETAIL_VALUE_MASK),
             ticks = mp_ticks_of_pick(&work, pick);
    if (mp_unlikely(fresh->source == MP_FROM_ROLE))
        mp_store(&mp_state->heap.has_roles, true);
    struct mp_amount weight = mp_weight_of(size, pick.shift);
    mp_prefetch_block(fresh->address, fresh->source);
    struct mp_heap_site *site =
        mp_heap_site_of(thread, fresh->probe, size, MP_OF_HEAP, fresh->caller);
    end_earlier_block(fresh, work.began);
    struct mp_block *block = NULL;
    if (site) {
        mp_count_allocation(site, weight, ticks);
        block = mp_add_block(fresh->address, fresh->source,
                             (struct mp_block){size, pick.shift, 0, mp_ref_of(site), thread->tid});
    }
    if (block)
        mp_raise_held(site, weight, size, work.began);
    else
        mp_fetch_add(&mp_state->heap.lost_bytes, weight.bytes);
    thread->heap.latest = fresh->address;
    thread->heap.gap_then = mp_self.until_sample;
    uint64_t now = mp_end_heap_work(&work);
    if (block)
        block->born = now;
    mp_pay_for_sample(work.began, now);
}

mp_old_block mp_begin_resizing(uintptr_t address, enum mp_block_source source)
{
    /* A detach clears the stamp, waits for the threads that are here, and only then unmaps. */
    if (!mp_may_be_sample(address) || !mp_load(&mp_image.stamp))
        return 0;
    mp_block_place place = mp_hide_block(address, source);
    /* A user's function may return a block that an allocator is to free. */
    if (!place && source == MP_FROM_ALLOCATOR && mp_load(&mp_has_blocks_by_role))
        place = mp_hide_block(address, MP_FROM_ROLE);
    const struct mp_heap_of_thread *own =
        place && mp_thread_is_registered() ? &mp_self.thread->heap : NULL;
    return place | (own && own->latest == address && own->gap_then == mp_self.until_sample);
}

void mp_end_resizing(mp_old_block block, bool is_gone)
{
    mp_block_place place = block & ~(uintptr_t)IS_TEMPORARY;
    if (!is_gone) {
        mp_unhide_block(place);
        return;
    }
    struct mp_heap_work work;
    const struct mp_thread *thread = mp_begin_heap_work(&work);
    end_block(mp_remove_block(place), thread ? thread->tid : 0, block & IS_TEMPORARY, work.began);
    mp_end_heap_work(&work);
}

void mp_block_freed(uintptr_t address, enum mp_block_source source)
{
    mp_old_block block = mp_begin_resizing(address, source);
    if (block)
        mp_end_resizing(block, true);
}

static void forget(void)
{
    has_earlier_image = true;
    mp_self.until_sample = 0;
    mp_forget_blocks();
    mp_forget_mapped();
    mp_forget_resident_set();
}

/* From glibc 2.32. A program may have a copy of it, which is then the one in use. */
static void find_flag_of_single_thread(void)
{
    for (const struct link_map *object = mp_first_object(); object; object = object->l_next) {
        const ElfW(Sym) *symbol = mp_dynamic_symbol(object, "__libc_single_threaded");
        if (symbol) {
            mp_is_alone = (const char *)(object->l_addr + symbol->st_value);
            return;
        }
    }
}

static void start(void)
{
    if (mp_settings.heap == MP_HEAP_EXACT && !has_earlier_image)
        find_flag_of_single_thread();
    mp_state->heap.mode = mp_settings.heap;
    mp_state->heap.is_inherited = has_earlier_image && !mp_settings.attached;
    mp_start_curve();
    if (mp_settings.heap == MP_HEAP_EXACT)
        mp_map_once((void **)&mp_unwinder.large_cache, sizeof *mp_unwinder.large_cache);
}

/* An image that ends stops each thread in turn. */
static void stop_thread(struct mp_thread *thread)
{
    if (!thread->next)
        mp_end_curve();
}

static void reuse_thread(struct mp_thread *thread)
{
    thread->heap.latest = 0;
    thread->heap.is_drawn = false;
    mp_forget_recent_stacks(thread);
}

/* Comes for each thread, and the first does it all. */
static void release(struct mp_thread *thread)
{
    (void)thread;
    mp_release_blocks();
    mp_release_mapped();
    void *cache = mp_exchange(&mp_unwinder.large_cache, NULL);
    if (cache)
        mp_sys(SYS_munmap, cache, sizeof *mp_unwinder.large_cache);
}

const struct mp_feature mp_heap_feature = {
    .forget = forget,
    .start = start,
    .take_over = mp_close_ledgers,
    .thread_stop = stop_thread,
    .thread_reuse = reuse_thread,
    .thread_release = release,
};
