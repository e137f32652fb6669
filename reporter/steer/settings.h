/* `ctl set`. */
#pragma once

#include "cli/options.h"

/*
 * `words` are NAME=VALUE. Exits with status 2, having changed nothing, if one is wrong. Returns
 * whether all processes were reached. Unless NULL, `patterns` narrow `sample` to some functions.
 */
bool mp_steer_settings(char *path, struct mp_operands words, const char *patterns);
