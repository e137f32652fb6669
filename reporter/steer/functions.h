/* `ctl add` and `ctl remove`. */
#pragma once

#include "cli/options.h"

/*
 * `words` are patterns as in MONITORPROF_FUNCTIONS. Exits with status 2, having changed nothing, if
 * one is malformed. Returns false, after messages, if some of it could not be done.
 */
bool mp_steer_functions(char *path, struct mp_operands words, bool adds);
