#pragma once

#include "base/compiler.h"

/*
 * Stopping a thread cuts short a blocking write that has moved some bytes. The visitor then has it
 * call this with the signal frame that it will return through, to move the rest.
 */
void mp_finish_transfer(void *context);

extern MP_HIDDEN const char __start_mp_transfer[], __stop_mp_transfer[];
