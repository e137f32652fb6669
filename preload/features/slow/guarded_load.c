#include "features/slow/guarded_load.h"

#include "arch_unwind.h"
#include "base/sys.h"
#include "loader/dynamic.h"

/* The start of the kernel's struct rseq, which glibc 2.35 and later register for each thread. */
struct area {
    uint32_t cpu_at_start;
    int32_t cpu; /* negative if it is not registered */
    uint64_t current;
};

static const ptrdiff_t *area_offset;

void mp_prepare_guarded_loads(void)
{
    /* No object before the loader is ever unloaded. */
    const struct link_map *loader = mp_first_object();
    while (loader && loader->l_addr != _r_debug.r_ldbase)
        loader = loader->l_next;
    const uint32_t *size = loader ? mp_dynamic_function(loader, "__rseq_size") : NULL;
    if (size && *size)
        mp_store(&area_offset, mp_dynamic_function(loader, "__rseq_offset"));
}

uint64_t mp_guarded_load(const volatile void *word, const uint64_t *guard, uint64_t expected)
{
    const ptrdiff_t *offset = mp_load(&area_offset);
    struct area *area = offset ? (struct area *)(mp_arch_thread_pointer() + *offset) : NULL;
    uint64_t value;
    if (area && mp_load(&area->cpu) >= 0 &&
        mp_try_guarded_load(word, guard, expected, &area->current, &value))
        return value;
    /* No second try: a debugger that steps through the sequence would break each one off. */
    uint64_t signals = mp_sys_block_signals();
    value = mp_load(guard) == expected ? *(const volatile uint64_t *)word : 0;
    mp_sys_restore_signals(signals);
    return value;
}
