/* Gets measure.so into a running process. */
#pragma once

#include "remote/target.h"

/* Does nothing if any build of it is there. */
bool mp_load_measure(struct mp_target *target);
