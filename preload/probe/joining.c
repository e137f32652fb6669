#include "probe/joining.h"

#include "base/text.h"
#include "probe/sites.h"
#include "runtime/next.h"

bool mp_merely_forwards(uint32_t probe)
{
    if (probe == MP_PROBE_CALIBRATION)
        return true;
    uintptr_t entry = mp_is_operator(probe) && !mp_meter ? mp_next_entry(probe) : 0;
    const struct mp_module *module = entry ? mp_module_at(entry) : NULL;
    const char *name = module && module->path ? mp_base_name(mp_at(module->path)) : "";
    return mp_after(name, "libstdc++.so") || mp_after(name, "libc++.so") ||
           mp_after(name, "libc++abi.so");
}

static bool is_plain(const struct mp_frame *frame)
{
    return !(frame->flags & ~(MP_FRAME_FORWARDS | MP_FRAME_JOINED));
}

void mp_leave_forwarding(struct mp_frame *frame, uintptr_t slot, uint64_t end, uint64_t result)
{
    if (mp_unlikely(!frame || !mp_thread_is_registered()))
        return;
    struct mp_thread *thread = mp_self.thread;
    /* A joined call's probes are the outer one's too, so the rest of its cost is booked last. */
    struct mp_cost cost = mp_state->costs[MP_COST_WRAPPER], more = mp_state->costs[MP_COST_JOINED];
    uint64_t joined = 0;
    struct mp_frame *top = mp_at(thread->top);
    for (; top != frame && top->flags & MP_FRAME_JOINED && top->slot < slot; joined++) {
        if (mp_likely(is_plain(top)))
            mp_close_timed(thread, top, end, 0, (struct mp_cost){cost.inside, 0}, false);
        else
            mp_close_general(top, end, &result);
        if (mp_unlikely(!mp_thread_is_registered()))
            return;
        top = mp_at(thread->top);
    }
    if (mp_likely(top == frame && frame->slot == slot && is_plain(frame)))
        mp_close_timed(thread, frame, end, 0, cost, false);
    else
        mp_leave_general(frame, slot, end, result, MP_COST_WRAPPER);
    if (mp_likely(mp_thread_is_registered()))
        mp_local_add(&mp_self.thread->books.probes, joined * mp_excess(more.whole, more.inside));
}

void mp_leave_joined(struct mp_frame *frame, uintptr_t slot)
{
    uint64_t end = mp_now_ordered();
    if (!mp_own_open_frame(frame, slot))
        return;
    ((struct mp_frame *)mp_at(frame->up))->flags &= ~MP_FRAME_FORWARDS;
    mp_close_general(frame, end, &(uint64_t){0});
}
