/* Which of glibc's own locks a call that blocked was probably waiting for. */
#pragma once

#include "features/slow/evidence.h"
#include "profile/state.h"

/* Whether some calls of the function are to be judged even if they are not kept. */
bool mp_may_wait_in_glibc(const struct mp_function *function);
/* Whether the one that has just ended is among those. */
bool mp_may_have_waited_in_glibc(const struct mp_thread *thread,
                                 const struct mp_function *function);

/* For a call whose cause is `blocked`. */
enum mp_glibc_lock mp_glibc_lock_of(const struct mp_thread *thread, const struct mp_record *call,
                                    const struct mp_evidence *evidence);

/* Adds a call to the image's totals, if it waited for one. */
void mp_count_glibc_wait(const struct mp_cause *cause);
