/* Tells functions from other code that has a symbol, by how it is entered. */
#pragma once

#include "elf/body.h"
#include "elf/plan.h"

/*
 * Each returns NULL, or why the code cannot be measured as a function. They rely on
 * mp_find_inbound(). The first is quick; the second reads the instructions.
 */
const char *mp_judge_frame(const struct mp_elf_object *object, const struct mp_chosen *function);
const char *mp_judge_entry(struct mp_plan *plan, const struct mp_chosen *function,
                           const struct mp_body *body);

/* Whether it was refused as a part of another function, and is named after that one. */
bool mp_is_named_part(const struct mp_chosen *function);
