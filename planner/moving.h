#pragma once

#include "elf/plan.h"

/*
 * Writes the fixups of a plan whose code and edits are in the reply already, with the process's
 * addresses. If it could not be moved with them, the reply is not kept.
 */
struct mp_plan_list mp_write_fixups(const struct mp_plan *plan,
                                    const struct mp_plan_object *written);
