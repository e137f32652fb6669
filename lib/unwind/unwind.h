/*
 * Walks the calling thread's stack by .eh_frame. It allocates nothing, takes no lock, needs about
 * 2 KiB of stack and may run in a signal handler. Wrong tables or a wrecked stack end the walk
 * early; they never make it fault.
 */
#pragma once

#include "arch_unwind.h"
#include "base/compiler.h"
#include "unwind/trail.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MP_UNWIND_CACHE_BITS = 11,
    MP_UNWIND_LARGE_CACHE_BITS = 15,
    MP_UNWIND_OWN_PAGES = 32,
    MP_SNAPSHOT_SIZE = 32 * 1024
};

struct mp_cached_rule {
    uint64_t check, rule;
};
typedef struct mp_cached_rule mp_rule_cache[1 << MP_UNWIND_CACHE_BITS][2];

/* One serves all threads. Set the fields before `generation`, and leave the rest zero. */
struct mp_unwinder {
    /* Where the ELF header of the object that holds `pc` is mapped, or 0. */
    uintptr_t (*find_object)(uintptr_t pc);
    /* An object that is never unloaded, and whose frames are left out. */
    uintptr_t own_start, own_end;
    /* Optional, and quicker than its tables: where a return stub of that object leads, or `pc`. */
    uintptr_t (*behind_stub)(uintptr_t pc);
    /* Optional: a cache that other processes fill too, or NULL; and the code that they all have. */
    mp_rule_cache *(*common_cache)(void);
    bool (*is_common)(uintptr_t pc);

    uint64_t generation;
    uintptr_t own_pages[MP_UNWIND_OWN_PAGES];
    mp_rule_cache cache;
    /* Optional, and zeroed: it takes the place of `cache`, for one who unwinds all the time. */
    struct mp_cached_rule (*large_cache)[1 << MP_UNWIND_LARGE_CACHE_BITS][2];
};

/* Call it when an object has been unloaded: another may come to lie at its addresses. */
static inline void mp_unwind_forget(struct mp_unwinder *unwinder)
{
    mp_fetch_add(&unwinder->generation, 1);
}

/*
 * What is known of a thread's own stack, so that reading it takes no system call. Set `top` to an
 * address in it above all frames, or leave it 0. Other stacks, such as coroutines', work too.
 */
struct mp_stack_bounds {
    uintptr_t top;
    uintptr_t readable_from, hole;
};

struct mp_registers {
    uint64_t pc, known; /* a mask of the values that are known */
    uint64_t values[MP_ARCH_REGISTERS];
    uintptr_t floor; /* unless 0, frames up to this place on the stack are left out */
};

/* They serve until the function that this is inlined in returns. */
MP_INLINE void mp_registers_here(struct mp_registers *registers)
{
    registers->pc = mp_arch_save_registers(registers->values);
    registers->known = MP_ARCH_PRESERVED;
    registers->floor = 0;
}

/*
 * Stores return addresses, innermost first, and returns how many. Where a signal interrupted a
 * function, that is the address of the instruction plus 1.
 */
size_t mp_unwind(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                 const struct mp_registers *registers, uintptr_t *addresses, size_t capacity);

/* The same, and leaves a trail. */
size_t mp_unwind_with_trail(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                            const struct mp_registers *registers, uintptr_t *addresses,
                            size_t capacity, struct mp_trail *trail);

/* Whether, not far up, a signal has interrupted the own object or something that it called. */
bool mp_unwind_meets_interrupted_own(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                                     const struct mp_registers *registers);

/* Whether one of the frames has a stack pointer from `lowest` to `highest`. */
bool mp_unwind_reaches(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                       const struct mp_registers *registers, uintptr_t lowest, uintptr_t highest);

/* The registers and the top of the stack, for unwinding at a better moment. */
struct mp_snapshot {
    struct mp_registers registers;
    size_t size;
    uint64_t stack[MP_SNAPSHOT_SIZE / sizeof(uint64_t)];
};

void mp_snapshot_take(struct mp_snapshot *snapshot, struct mp_stack_bounds *bounds);
/* As mp_unwind(), as far as the copy reaches: `truncated` says if that was too short. Any thread
 * may call it. */
size_t mp_unwind_snapshot(struct mp_unwinder *unwinder, const struct mp_snapshot *snapshot,
                          uintptr_t *addresses, size_t capacity, bool *truncated);
