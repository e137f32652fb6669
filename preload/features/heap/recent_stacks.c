#include "features/heap/recent_stacks.h"

#include "base/hash.h"
#include "probe/stacks.h"
#include "runtime/storage.h"
#include "runtime/unloading.h"

enum { SET_BITS = 5, WAYS = 4 };

struct recent_stack {
    mp_ref stack;
    struct mp_trail trail;
};

struct recent_stacks {
    mp_ref sets[1 << SET_BITS][WAYS]; /* the latest first */
    uint8_t is_in_use;                /* by a call that a signal handler has interrupted */
};

static void move_to_front(mp_ref *set, size_t way)
{
    mp_ref moved = set[way];
    for (; way; way--)
        set[way] = set[way - 1];
    set[0] = moved;
}

static mp_ref find_or_walk(struct mp_thread *thread, mp_ref *set,
                           const struct mp_registers *registers, uintptr_t caller)
{
    for (size_t way = 0; way < WAYS && set[way]; way++) {
        const struct recent_stack *recent = mp_at(set[way]);
        if (mp_trail_holds(&recent->trail, registers->values[MP_ARCH_SP],
                           registers->values[MP_ARCH_FP], mp_load(&mp_unwinder.generation))) {
            move_to_front(set, way);
            return recent->stack;
        }
    }
    struct recent_stack *oldest =
        mp_storage_is_tight() ? NULL : mp_ensure(&set[WAYS - 1], sizeof *oldest, NULL);
    mp_ref stack = mp_full_stack_from(thread, registers, caller, oldest ? &oldest->trail : NULL);
    if (oldest) {
        oldest->stack = stack;
        move_to_front(set, WAYS - 1);
    }
    return stack;
}

/* Trails hold only for walks that start at one instruction. */
__attribute__((noinline)) mp_ref mp_recent_full_stack(struct mp_thread *thread, uintptr_t caller)
{
    struct mp_registers registers;
    /* For the analyser, which cannot read assembly. */
    registers.values[MP_ARCH_SP] = registers.values[MP_ARCH_FP] = 0;
    mp_registers_here(&registers);
    struct recent_stacks *own = mp_ensure(&thread->heap.recent_stacks, sizeof *own, thread);
    if (!own || own->is_in_use || mp_is_unloading())
        return mp_full_stack_from(thread, &registers, caller, NULL);
    own->is_in_use = true;
    mp_compiler_barrier();
    mp_ref *set = own->sets[mp_hash_word((uintptr_t)&registers ^ caller << 16, SET_BITS)];
    mp_ref stack = find_or_walk(thread, set, &registers, caller);
    mp_compiler_barrier();
    own->is_in_use = false;
    return stack;
}

void mp_forget_recent_stacks(struct mp_thread *thread)
{
    if (!thread->heap.recent_stacks)
        return;
    struct recent_stacks *own = mp_at(thread->heap.recent_stacks);
    own->is_in_use = false;
    for (size_t set = 0; set < MP_COUNT(own->sets); set++)
        for (size_t way = 0; way < WAYS && own->sets[set][way]; way++)
            ((struct recent_stack *)mp_at(own->sets[set][way]))->trail.sp = 0;
}
