/* All threads of a process, stopped together. */
#pragma once

#include "remote/tracee.h"

typedef MP_VECTOR(struct mp_tracee) mp_standstill;

/* But for the thread `spared`, unless that is 0. Returns false, with all of them running again, if
 * one does not stop soon. */
bool mp_stop_all(struct mp_target *target, int spared, mp_standstill *threads);
void mp_let_all_go(const struct mp_target *target, mp_standstill *threads);
