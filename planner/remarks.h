/*
 * What the report should say about patterns that match nothing and functions that are left alone.
 */
#pragma once

#include "elf/plan.h"

/* Writes what to call the function if it is not measured, and returns its offset. */
uint32_t mp_write_label(const struct mp_chosen *function);

void mp_remark_on_plan(const struct mp_plan *plan);
void mp_remark_on_unreadable(const char *path, const char *fault);
void mp_remark_on_cache(const char *folder, const char *fault);

/* Patterns that match nothing are explained only when the objects include the program. */
void mp_remark_on_wishes(struct mp_selector *selector, const struct mp_elf_object *objects,
                         size_t count, bool explain);

struct mp_plan_list mp_write_remarks(void);
