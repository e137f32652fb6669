/* Which of the catalog's functions are measured, and in which object. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sets the switches of a new state from the settings. */
void mp_select_catalog(void);

/* Whether a function of the catalog gets patched if the program defines it itself. */
bool mp_patches_own_definition(uint32_t probe);

/* A function that was missing at the start has turned up. */
void mp_found_late(uint32_t probe, const void *function);
