/* Carries one change to every running process of a dump. */
#pragma once

#include "model/live_state.h"

/*
 * Gets a writable state, and returns whether it changed something that children inherit. If one
 * did, all states come round `again`.
 */
typedef bool mp_steering(void *context, struct mp_found_state *state, bool again);

/* Returns false, after a message, if some were out of reach. Exits if none is running. */
bool mp_steer_processes(char *path, mp_steering *steer, void *context);
