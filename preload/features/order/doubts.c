#include "features/order/doubts.h"

#include "features/frees/frees.h"
#include "features/locks/lock_table.h"
#include "probe/sites.h"
#include "unwind/memory.h"

enum { DEEPEST_STACK = 16 << 20 };

extern long *__libc_stack_end;

/* A thread's descriptor lies above its stack and its thread-local data. */
static uintptr_t nearest_stack_top(uintptr_t address)
{
    uintptr_t first = (uintptr_t)__libc_stack_end, top = first > address ? first : UINTPTR_MAX;
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads)
        if (thread->id > address && thread->id < top && thread->tid != mp_state->pid)
            top = thread->id;
    return top;
}

/* A guard page parts a stack from what lies below it. */
static bool is_on_a_stack(uintptr_t address)
{
    uintptr_t top = nearest_stack_top(address), page = address & -(uintptr_t)MP_PAGE;
    if (top - address > DEEPEST_STACK)
        return false;
    /* That of a finished thread may be gone. */
    if (!mp_page_is_readable(page))
        return true;
    while (page < top && mp_page_is_readable(page))
        page += MP_PAGE;
    return page >= top;
}

enum mp_doubt mp_doubt_of_lock(uint64_t key)
{
    uintptr_t address = key & MP_DETAIL_VALUE_MASK;
    const struct mp_lock *lock = mp_find_lock(key);
    /* The successor of one that was initialised by a call is taken to be so too. */
    if ((lock && lock->initialised) || mp_module_at(address))
        return MP_DOUBT_NONE;
    if (is_on_a_stack(address))
        return MP_DOUBT_STACK;
    return mp_frees_are_seen() ? MP_DOUBT_NONE : MP_DOUBT_FREES;
}
