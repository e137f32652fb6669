/*
 * A wrapper is three functions. The exported one has no stack frame: it jumps to the real function
 * if the call is switched off, and otherwise to one of its twins. One measures. The other comes
 * first under sampling, and passes the call over if it may.
 */
#pragma once

#include "nonlocal/nonlocal.h"
#include "probe/stalls.h"
#include "wrap/late.h"

#define MP_UNPACK(...) __VA_ARGS__
#define MP_MEASURING static __attribute__((noinline))

/* The twin takes the real function and the caller after the wrapper's own arguments. */
#define MP_TWIN(type, name, parameters)                                                         \
    MP_MEASURING type measure_##name(MP_UNPACK parameters, __typeof__(type(*) parameters) next, \
                                     uintptr_t caller)

#define MP_PASSING_TWIN(type, name, parameters)                                              \
    MP_MEASURING type pass_##name(MP_UNPACK parameters, __typeof__(type(*) parameters) next, \
                                  uintptr_t caller)

#define MP_MEASURE(name, arguments) measure_##name(MP_UNPACK arguments, next, caller)

/*
 * The whole of a twin that passes a call over. `assign` declares `result`, and takes it. `key_of`
 * turns `value` into the cell's key, and `give` is `result` or nothing.
 */
#define MP_PASS_CALL(name, probe, arguments, value, key_of, assign, give)                      \
    struct mp_passing passing;                                                                 \
    if (mp_unlikely(!mp_begin_passing(&passing, MP_PROBE_##probe, (uint64_t)(value), caller))) \
        return MP_MEASURE(name, arguments);                                                    \
    assign next arguments;                                                                     \
    if (mp_end_passing(&passing, MP_PROBE_##probe))                                            \
        return (__typeof__(next arguments))mp_leave_passed(&passing, key_of(passing.argument), \
                                                           (uint64_t)result);                  \
    return give

#define MP_NO_KEY(argument) 0

#define MP_PASS_OR_MEASURE(name, arguments)                                             \
    (mp_likely(!mp_image.inline_stamp) ? pass_##name(MP_UNPACK arguments, next, caller) \
                                       : MP_MEASURE(name, arguments))

#define MP_ROUTE(type, name, parameters)                                                   \
    MP_INLINE type route_##name(MP_UNPACK parameters, __typeof__(type(*) parameters) next, \
                                uintptr_t caller)

/* Exports what goes on with MP_ROUTE(). `name` is the slot of mp_next. */
#define MP_EXPORT_ROUTE(type, name, symbol, parameters, arguments)                           \
    static MP_COLD type late_##name(MP_UNPACK parameters, uintptr_t caller)                  \
    {                                                                                        \
        return route_##name(MP_UNPACK arguments, mp_find_next_late(MP_PROBE_##name, caller), \
                            caller);                                                         \
    }                                                                                        \
    MP_EXPORT type wrap_##name parameters __asm__(symbol);                                   \
    type wrap_##name parameters                                                              \
    {                                                                                        \
        __typeof__(type(*) parameters) next = mp_load(&mp_next[MP_PROBE_##name]);            \
        if (mp_unlikely(!next))                                                              \
            return late_##name(MP_UNPACK arguments, MP_CALLER());                            \
        return route_##name(MP_UNPACK arguments, next, MP_CALLER());                         \
    }

/* `to_twin` is MP_PASS_OR_MEASURE, or MP_MEASURE if every call is timed. */
#define MP_EXPORT_WRAPPER(type, name, symbol, probe, parameters, arguments, to_twin) \
    MP_ROUTE(type, name, parameters)                                                 \
    {                                                                                \
        if (mp_unlikely(mp_is_off(MP_PROBE_##probe)))                                \
            return next arguments;                                                   \
        return to_twin(name, arguments);                                             \
    }                                                                                \
    MP_EXPORT_ROUTE(type, name, symbol, parameters, arguments)

#define MP_WRAPPER(type, name, parameters, arguments, to_twin) \
    MP_EXPORT_WRAPPER(type, name, #name, name, parameters, arguments, to_twin)

/* The whole of a twin that only times the call. `assign` declares `result`, and takes it. */
#define MP_TIME_CALL(assign, probe, key, argument, options, arguments)          \
    MP_WATCH_UNWINDING();                                                       \
    struct mp_call call = {mp_detail(MP_PROBE_##probe, key), caller, MP_SLOT(), \
                           (uint64_t)(argument)};                               \
    struct mp_frame *frame = mp_enter(call, options);                           \
    mp_start_late(frame);                                                       \
    assign next arguments;                                                      \
    mp_leave(frame, call.slot, (uint64_t)result)
