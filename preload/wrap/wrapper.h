/*
 * A wrapper is two functions. The exported one has no stack frame: it jumps to the real function if
 * the call is switched off or passed over, and otherwise to its twin, which measures.
 */
#pragma once

#include "nonlocal/nonlocal.h"
#include "probe/probe.h"
#include "wrap/late.h"

#define MP_UNPACK(...) __VA_ARGS__
#define MP_MEASURING static __attribute__((noinline))

/* The twin takes the real function and the caller after the wrapper's own arguments. */
#define MP_TWIN(type, name, parameters)                                                         \
    MP_MEASURING type measure_##name(MP_UNPACK parameters, __typeof__(type(*) parameters) next, \
                                     uintptr_t caller)

/* `name` is the slot of mp_next, and `passes` a further reason to go straight on. */
#define MP_EXPORT_WRAPPER(type, name, symbol, probe, parameters, arguments, passes)       \
    static MP_COLD type late_##name(MP_UNPACK parameters, uintptr_t caller)               \
    {                                                                                     \
        __typeof__(type(*) parameters) next = mp_find_next_late(MP_PROBE_##name, caller); \
        if (mp_is_off(MP_PROBE_##probe) || (passes))                                      \
            return next arguments;                                                        \
        return measure_##name(MP_UNPACK arguments, next, caller);                         \
    }                                                                                     \
    MP_EXPORT type wrap_##name parameters __asm__(symbol);                                \
    type wrap_##name parameters                                                           \
    {                                                                                     \
        __typeof__(type(*) parameters) next = mp_load(&mp_next[MP_PROBE_##name]);         \
        if (mp_unlikely(!next))                                                           \
            return late_##name(MP_UNPACK arguments, MP_CALLER());                         \
        if (mp_likely(mp_is_off(MP_PROBE_##probe)) || (passes))                           \
            return next arguments;                                                        \
        return measure_##name(MP_UNPACK arguments, next, MP_CALLER());                    \
    }

#define MP_WRAPPER(type, name, parameters, arguments, passes) \
    MP_EXPORT_WRAPPER(type, name, #name, name, parameters, arguments, passes)

/* The whole of a twin that only times the call. `assign` declares `result`, and takes it. */
#define MP_TIME_CALL(assign, probe, key, argument, options, arguments)          \
    MP_WATCH_UNWINDING();                                                       \
    struct mp_call call = {mp_detail(MP_PROBE_##probe, key), caller, MP_SLOT(), \
                           (uint64_t)(argument)};                               \
    struct mp_frame *frame = mp_enter(call, options);                           \
    assign next arguments;                                                      \
    mp_leave(frame, call.slot, (uint64_t)result)
