/* Fits a plan that was made for one process to the addresses of another. */
#pragma once

#include "elf/plan_format.h"

/*
 * `plan` is a part of `reply`. Returns false if a branch would not reach, and the reply is then
 * spoilt.
 */
bool mp_move_plan(char *reply, struct mp_plan_object *plan, uint64_t bias, uint64_t thunk_area);
