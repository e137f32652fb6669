/*
 * The first perf event on a machine stalls its opener for some 10 ms. None does while another is
 * open, or for a second after. These say when a thread may open its rings.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mp_warmth { MP_COLD_STILL, MP_WARMING, MP_MAY_OPEN };

/* Whether mp_seek_warmth() is worth its system calls. */
bool mp_may_find_warmth(uint64_t now);
/* Call it after mp_step_aside(). */
enum mp_warmth mp_seek_warmth(uint64_t now);

/* In a forked child. */
void mp_forget_warmth(void);
