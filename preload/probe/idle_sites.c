#include "probe/idle_sites.h"

#include "patterns/sets.h"
#include "probe/probe.h"
#include "runtime/registry.h"

static bool is_idle(struct mp_function *function)
{
    if (function->role != MP_ROLE_PLAIN)
        return function->role == MP_ROLE_WAIT || function->role == MP_ROLE_SLEEP;
    if (mp_load(&function->idle) == MP_IDLENESS_UNKNOWN) {
        bool idle = function->name && function->object &&
                    mp_waits_for_work(mp_at(function->name), mp_at(function->object));
        mp_store(&function->idle, idle ? MP_IDLE : MP_NOT_IDLE);
    }
    return mp_load(&function->idle) == MP_IDLE;
}

void mp_mark_site_if_in_idle_call(const struct mp_thread *thread, struct mp_site *site)
{
    uint32_t inside = 0;
    for (const struct mp_frame *frame = mp_at(thread->top); frame->up; frame = mp_at(frame->up)) {
        if (!frame->cell)
            continue;
        uint32_t probe = mp_probe_of_frame(frame);
        if (mp_function_of(probe)->listed && is_idle(mp_function_of(probe)))
            inside = probe + 1;
    }
    if (inside)
        mp_store(&site->inside, inside);
}
