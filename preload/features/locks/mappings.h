/* Which of the process's memory other processes can see too. */
#pragma once

#include <stdint.h>

/*
 * A number that is the same for this byte in every process that maps it, or 0 if it is private.
 * The first address in a mapping takes system calls; so does one whose answer is older than
 * `most_age` ticks.
 */
uint64_t mp_shared_identity(uintptr_t address, uint64_t most_age);

/* For a new image, whose share of time for reading the mappings starts afresh. */
void mp_restart_mapping_budget(void);
