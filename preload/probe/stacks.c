#include "probe/stacks.h"

#include "base/sys.h"
#include "loader/object.h"
#include "probe/sites.h"
#include "runtime/return_stubs.h"
#include "runtime/settings.h"
#include "runtime/storage.h"
#include "unwind/memory.h"

/* Frames of a binding, such as a region's, that may lie between us and the caller. */
enum { MOST_BETWEEN = 4 };
/* A caller's stack pointer is lower by the arguments that it has pushed. */
enum { MOST_PUSHED = 256 };
enum { UNWINDING_STACK = 4096 + 2 * MP_ARCH_SYSCALL_STACK };

extern MP_HIDDEN const char __ehdr_start[], _end[];
extern long *__libc_stack_end;

struct mp_unwinder mp_unwinder;

static uintptr_t first_thread;

static uintptr_t find_object(uintptr_t pc)
{
    struct mp_aside aside;
    struct mp_object object;
    mp_step_aside(&aside);
    bool found = mp_object_at(pc, &object);
    mp_step_back(&aside);
    return found ? object.start : 0;
}

static uintptr_t behind_stub(uintptr_t pc)
{
    return mp_real_caller(pc);
}

void mp_stacks_start(void)
{
    mp_unwinder.behind_stub = behind_stub;
    mp_unwinder.find_object = find_object;
    mp_unwinder.own_start = (uintptr_t)__ehdr_start;
    mp_unwinder.own_end = (uintptr_t)_end;
    first_thread = mp_settings.attached ? 0 : mp_arch_thread_pointer();
}

static uintptr_t top_of_stack(void)
{
    uintptr_t self = mp_arch_thread_pointer();
    /* Any other has its thread pointer above its stack, even if a fork has made it the leader. */
    bool is_first = first_thread
                        ? self == first_thread
                        : self < (uintptr_t)&self && mp_sys(SYS_gettid, 0) == mp_state->pid;
    return is_first ? (uintptr_t)__libc_stack_end : self;
}

struct mp_stack_bounds *mp_own_stack(struct mp_thread *thread)
{
    _Static_assert(sizeof thread->stack_bounds == sizeof(struct mp_stack_bounds), "no room");
    struct mp_stack_bounds *bounds = (struct mp_stack_bounds *)thread->stack_bounds;
    if (mp_unlikely(!bounds->top))
        bounds->top = top_of_stack();
    return bounds;
}

bool mp_is_short_of_stack(void)
{
    stack_t other = {0};
    mp_sys(SYS_sigaltstack, NULL, &other);
    return other.ss_flags & SS_ONSTACK &&
           (uintptr_t)&other - (uintptr_t)other.ss_sp < UNWINDING_STACK;
}

bool mp_is_on_signal_stack_without(uintptr_t place)
{
    stack_t other = {0};
    mp_sys(SYS_sigaltstack, NULL, &other);
    return other.ss_flags & SS_ONSTACK && place - (uintptr_t)other.ss_sp >= other.ss_size;
}

bool mp_is_on_own_stack(struct mp_thread *thread, uintptr_t place)
{
    struct mp_stack_bounds *bounds = mp_own_stack(thread);
    return place < bounds->top && mp_stack_end(bounds, place) == bounds->top;
}

/* Takes no system call in the known part of the thread's own stack. */
static bool has_room_to_unwind(const struct mp_stack_bounds *bounds)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return (here < bounds->top && bounds->readable_from && here >= bounds->readable_from) ||
           !mp_is_short_of_stack();
}

bool mp_is_enclosing_frame(struct mp_thread *thread, uintptr_t sp)
{
    struct mp_registers registers;
    mp_registers_here(&registers);
    struct mp_stack_bounds *bounds = mp_own_stack(thread);
    return has_room_to_unwind(bounds) &&
           mp_unwind_reaches(&mp_unwinder, bounds, &registers, sp - MOST_PUSHED, sp);
}

bool mp_is_handler_over_probe(void)
{
    /* A handler nearly always has its own signal blocked. */
    uint64_t blocked = 0;
    mp_sys(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    if (!blocked || mp_is_short_of_stack())
        return false;
    struct mp_registers registers;
    mp_registers_here(&registers);
    struct mp_stack_bounds bounds = {.top = top_of_stack()};
    return mp_unwind_meets_interrupted_own(&mp_unwinder, &bounds, &registers);
}

size_t mp_innermost_callers(uintptr_t *addresses, size_t capacity)
{
    struct mp_registers registers;
    mp_registers_here(&registers);
    struct mp_stack_bounds unregistered = {.top = top_of_stack()};
    struct mp_stack_bounds *bounds =
        mp_thread_is_registered() ? mp_own_stack(mp_self.thread) : &unregistered;
    return has_room_to_unwind(bounds)
               ? mp_unwind(&mp_unwinder, bounds, &registers, addresses, capacity)
               : 0;
}

uintptr_t mp_program_caller(uintptr_t caller)
{
    caller = mp_real_caller(caller);
    return !mp_is_own_code(caller) || mp_innermost_callers(&caller, 1) ? caller : 0;
}

/* Never 0, and no address. No frame waits for the one before it. */
static uint64_t key_of(const uintptr_t *frames, size_t depth)
{
    uint64_t key = 0;
    for (size_t i = 0; i < depth; i++)
        key += mp_mix(mp_mix(0, frames[i]), i);
    return key | UINT64_C(1) << 63;
}

/* Stores up to `depth` return addresses in `room`, and sets them in `origin`. */
static __attribute__((noinline)) void
deepen(struct mp_origin *origin, struct mp_stack_bounds *bounds, uintptr_t *room, size_t depth)
{
    uintptr_t *frames = room + 1;
    struct mp_registers registers;
    mp_registers_here(&registers);
    size_t count = mp_unwind(&mp_unwinder, bounds, &registers, frames, depth);
    if (mp_unlikely(!count || frames[0] != origin->caller)) {
        if (mp_is_own_code(origin->key)) {
            /* The caller jumped here, and so left no frame. */
            *--frames = origin->caller;
            count++;
        } else {
            count = mp_unwind(&mp_unwinder, bounds, &registers, frames, depth + MOST_BETWEEN);
            for (; count && frames[0] != origin->caller; count--)
                frames++;
        }
    }
    if (count > 1) {
        origin->frames = frames;
        origin->depth = MP_MIN(count, depth);
        origin->key = key_of(frames, origin->depth);
    }
}

struct mp_cell *mp_find_deep_cell(struct mp_thread *thread, struct mp_origin origin,
                                  uint64_t detail, size_t depth)
{
    uintptr_t room[1 + MOST_BETWEEN + MP_MAX_DEPTH];
    struct mp_stack_bounds *bounds = mp_own_stack(thread);
    if (has_room_to_unwind(bounds))
        deepen(&origin, bounds, room, depth);
    else
        mp_pass_limit(MP_LIMIT_SIGNAL_STACK);
    return mp_find_cell(thread, &origin, detail);
}

mp_ref mp_site_of_caller(uintptr_t caller, size_t depth)
{
    uintptr_t room[1 + MOST_BETWEEN + MP_MAX_DEPTH];
    caller = mp_program_caller(caller);
    struct mp_origin origin = {caller, caller, &caller, 1};
    if (depth > 1) {
        bool is_registered = mp_thread_is_registered();
        struct mp_stack_bounds unregistered = {.top = is_registered ? 0 : top_of_stack()};
        struct mp_stack_bounds *bounds =
            is_registered ? mp_own_stack(mp_self.thread) : &unregistered;
        if (has_room_to_unwind(bounds))
            deepen(&origin, bounds, room, depth);
    }
    return mp_site_of(origin.key, origin.frames, origin.depth);
}

static mp_ref stack_of(const uintptr_t *frames, size_t depth, bool is_cut)
{
    return mp_stack_of((key_of(frames, depth) & ~(uint64_t)MP_STACK_IS_CUT) | is_cut, frames,
                       depth);
}

mp_ref mp_full_stack_from(struct mp_thread *thread, const struct mp_registers *registers,
                          uintptr_t caller, struct mp_trail *trail)
{
    uintptr_t frames[MP_FULL_DEPTH + 1];
    struct mp_stack_bounds *bounds = mp_own_stack(thread);
    size_t depth =
        has_room_to_unwind(bounds)
            ? mp_unwind_with_trail(&mp_unwinder, bounds, registers, frames, MP_COUNT(frames), trail)
            : 0;
    if (!depth) {
        if (trail)
            trail->sp = 0;
        frames[0] = mp_real_caller(caller);
        return mp_is_own_code(frames[0]) ? 0 : stack_of(frames, 1, true);
    }
    mp_ref stack = stack_of(frames, MP_MIN(depth, (size_t)MP_FULL_DEPTH), depth > MP_FULL_DEPTH);
    return stack || depth <= MP_SHORT_STACK ? stack : stack_of(frames, MP_SHORT_STACK, true);
}

mp_ref mp_stack_up_to(size_t most)
{
    uintptr_t frames[MP_FULL_DEPTH + 1];
    size_t depth = mp_innermost_callers(frames, most + 1);
    return depth ? stack_of(frames, MP_MIN(depth, most), depth > most) : 0;
}

mp_ref mp_short_stack(mp_ref full)
{
    const struct mp_site *stack = mp_at(full);
    if (!full || stack->depth <= MP_SHORT_STACK)
        return full;
    uintptr_t frames[MP_SHORT_STACK];
    for (size_t i = 0; i < MP_SHORT_STACK; i++)
        frames[i] = stack->frames[i].address;
    return stack_of(frames, MP_SHORT_STACK, true);
}
