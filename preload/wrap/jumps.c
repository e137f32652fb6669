/* Hooks on longjmp and its kin, which end the calls that they leave. */
#include "arch_glibc.h"
#include "nonlocal/nonlocal.h"
#include "unwind/unwind.h"
#include "wrap/late.h"

#include <setjmp.h>

/* glibc scrambles it with a key of the process, which this leaves on. */
static uintptr_t keyed_stack_pointer(const struct __jmp_buf_tag *buffer)
{
    uintptr_t word = (uintptr_t)buffer->__jmpbuf[MP_JMP_BUF_SP];
    return word >> MP_JMP_BUF_ROTATION | word << (-MP_JMP_BUF_ROTATION & 63);
}

static __attribute__((noinline)) uintptr_t find_key(void)
{
    struct mp_aside aside;
    struct mp_registers registers;
    registers.values[MP_ARCH_SP] = 0; /* the analyzer cannot see that assembly sets it */
    jmp_buf buffer;
    mp_step_aside(&aside);
    (void)_setjmp(buffer);
    mp_registers_here(&registers);
    mp_step_back(&aside);
    return keyed_stack_pointer(buffer) ^ registers.values[MP_ARCH_SP];
}

static __attribute__((noinline)) void before_jump(const struct __jmp_buf_tag *buffer)
{
    static uintptr_t key;
    if (!mp_thread_is_registered() || mp_at(mp_self.thread->top) == &mp_self.thread->root)
        return;
    if (!mp_load(&key))
        mp_store(&key, find_key());
    mp_leave_calls_below(keyed_stack_pointer(buffer) ^ mp_load(&key));
}

typedef void jumper(struct __jmp_buf_tag *buffer, int value);

/* Under a name of its own, since <setjmp.h> may redirect the real one. */
#define JUMP(symbol)                                                                           \
    MP_EXPORT jumper mp_hook_##symbol __asm__(#symbol);                                        \
    void mp_hook_##symbol(struct __jmp_buf_tag *buffer, int value)                             \
    {                                                                                          \
        jumper *next = mp_next_for(MP_PROBE_##symbol, (uintptr_t)__builtin_return_address(0)); \
        before_jump(buffer);                                                                   \
        next(buffer, value);                                                                   \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
