/* Whether a stopped thread may be made to call a function. */
#pragma once

#include "remote/tracee.h"

enum mp_need {
    MP_NEED_STACK, /* for measure.so's steps, which take no lock that the thread may hold */
    MP_NEED_LIBC,  /* for dlopen(): it is not inside an allocator, or fork(), either */
};

/* Reads what that takes before any thread is stopped. */
void mp_prepare_safe_points(struct mp_target *target, enum mp_need need);

/* NULL if so. Otherwise what it is doing: "inside the dynamic loader". */
const char *mp_find_hazard(const struct mp_target *target, const struct mp_tracee *tracee,
                           enum mp_need need);

/* Whether a thread in this system call holds none of libc's own locks while it waits. */
bool mp_is_idle_call(long number, uint64_t second, uint64_t third);
