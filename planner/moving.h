#pragma once

#include "elf/plan.h"

/*
 * Writes the fixups of a plan whose code and edits are in the reply already. Call it while the
 * plan's own edits have their addresses in the process.
 */
struct mp_plan_list mp_write_fixups(const struct mp_plan *plan,
                                    const struct mp_plan_object *written);
