/*
 * A checker is a sanitizer or valgrind. It blames whoever called it, and looks for pointers to lost
 * blocks, so a frame or a record of ours would change its verdicts. measure.so leaves it alone.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct mp_checker {
    const char *name; /* NULL if there is none */
    bool is_sanitizer;
};

extern MP_HIDDEN struct mp_checker mp_checker;

/* Call it before any function of libc, which a sanitizer that is yet to start may intercept. */
void mp_find_checker(void);

/* Leaves out of the settings what cannot be measured beside it. */
void mp_narrow_settings_for_checker(void);

/* Says so in the report, once functions have been selected. */
void mp_note_checker(void);

/* Whether the export with that slot of mp_next must be withdrawn. */
bool mp_checker_rules_out(uint32_t index);

/* If it is there, and would refuse to come after measure.so. Call it last in the constructor. */
MP_HIDDEN void mp_start_address_sanitizer(void);
