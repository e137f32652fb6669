#pragma once

#include <stdint.h>

/*
 * Clears up after this user's killed processes. The state of `replaced_run` (0: none), whose dump
 * has just been overwritten, is removed; other state is folded into its dump; and of state whose
 * dump has moved or gone, the newest few files are kept for a day.
 */
void mp_sweep_state_folder(uint64_t own_image, uint64_t replaced_run, const char *replaced_dump);
