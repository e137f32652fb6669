/* A stop cuts short a blocking write, or a read with MSG_WAITALL, that has moved some bytes. */
#pragma once

#include "remote/tracee.h"

bool mp_was_cut_short(const struct mp_target *target, const struct mp_tracee *tracee);

/* As mp_let_go(), but has measure.so move the rest first, if that is loaded. */
void mp_let_go_whole(const struct mp_target *target, struct mp_tracee *tracee);
