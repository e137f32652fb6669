#include "nonlocal/stub_modes.h"

#include "nonlocal/nonlocal.h"
#include "runtime/return_stubs.h"

/* The routine of a stub's frame while that is not split. The unwind tables point here. */
MP_HIDDEN __typeof__(mp_personality) *mp_stub_personality = mp_personality;

/* All at once, since they share the routine. */
static void split_frames(void)
{
    for (size_t stub = 0; stub < MP_RETURN_STUBS; stub++)
        __atomic_fetch_or(&mp_stub_modes[stub], (uintptr_t)&mp_return_sites[stub] | MP_STUB_SPLIT,
                          __ATOMIC_RELAXED);
    mp_store_release(&mp_stub_personality, NULL);
}

uint32_t mp_stub_of_frame(uintptr_t pc)
{
    if (mp_is_return_stub(pc))
        return (pc - (uintptr_t)mp_return_stubs) / MP_RETURN_STUB_SIZE;
    uintptr_t offset = pc - (uintptr_t)mp_return_sites;
    return offset < sizeof mp_return_sites ? offset / sizeof *mp_return_sites : 0;
}

void mp_fit_stub_to_unwinder(uint32_t stub, bool is_libgcc)
{
    uintptr_t *mode = &mp_stub_modes[stub];
    if (is_libgcc) {
        if (mp_load(mode) & MP_STUB_EXACT)
            __atomic_fetch_and(mode, ~(uintptr_t)MP_STUB_EXACT, __ATOMIC_RELAXED);
        return;
    }
    if (mp_load_acquire(&mp_stub_personality))
        split_frames();
    if (!(mp_load(mode) & MP_STUB_EXACT))
        __atomic_fetch_or(mode, MP_STUB_EXACT, __ATOMIC_RELAXED);
}

void mp_restore_return_address(uintptr_t sp)
{
    uintptr_t *slot = (uintptr_t *)sp - 1;
    if (mp_is_return_stub(*slot))
        *slot = mp_real_caller(*slot);
}
