/* Shows the unwind tables of the objects' stubs to libgcc's unwinder, and follows its progress. */
#include "bind/journal.h"
#include "bind/stubs.h"
#include "loader/dynamic.h"
#include "nonlocal/nonlocal.h"
#include "probe/stacks.h"
#include "wrap/late.h"

typedef int finder(void *address, struct mp_found_object *found);

static bool lies_in(const struct link_map *object, const char *function, uintptr_t address)
{
    const ElfW(Sym) *symbol = mp_dynamic_symbol(object, function);
    return symbol && address - object->l_addr - symbol->st_value < symbol->st_size;
}

/* Whether libgcc asks about a frame in order to leave it, and not to search or list the stack. */
static bool is_leaving_frames(finder *next)
{
    /* The search for a table, its caller, the loop over frames, and the function that began it. */
    uintptr_t callers[4];
    struct mp_found_object libgcc;
    if (mp_innermost_callers(callers, MP_COUNT(callers)) < MP_COUNT(callers))
        return false;
    uintptr_t entry = callers[MP_COUNT(callers) - 1] - 1;
    return !next((void *)entry, &libgcc) &&
           (lies_in(libgcc.link_map, "_Unwind_ForcedUnwind", entry) ||
            lies_in(libgcc.link_map, "_Unwind_Resume", entry) ||
            lies_in(libgcc.link_map, "_Unwind_Resume_or_Rethrow", entry));
}

/*
 * When a thread is cancelled or exits, glibc stops unwinding at the stack pointer of a function
 * with a cleanup handler, or of the thread's start. A stub that was called from there has that
 * stack pointer too, so it gets no call of its personality routine: this look-up is the last sign
 * of it.
 */
static __attribute__((noinline)) void notice_stub(uintptr_t stub, finder *next)
{
    if (mp_top_call_is_from(mp_real_caller(stub)) && is_leaving_frames(next))
        mp_leave_top_call();
}

/* libgcc asks this for the tables of each frame, from GCC 12 and glibc 2.35 on. */
MP_EXPORT finder mp_find_object_or_stubs __asm__("_dl_find_object");

int mp_find_object_or_stubs(void *address, struct mp_found_object *found)
{
    finder *next = mp_next_for(MP_PROBE__dl_find_object, 0);
    if (mp_is_return_stub((uintptr_t)address))
        notice_stub((uintptr_t)address, next);
    if (!next(address, found))
        return 0;
    MP_EACH_THUNK_AREA (area) {
        uintptr_t start = area->start, frames = area->frames;
        if ((uintptr_t)address < start || (uintptr_t)address >= frames ||
            next((void *)area->object, found))
            continue;
        found->map_start = (void *)start;
        found->map_end = found->eh_frame = (void *)frames;
        return 0;
    }
    return -1;
}
