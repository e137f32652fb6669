/* One exchange with the planner, and the changes that it leads to. Call these after
 * mp_step_aside(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Binds the functions of the objects that have `is_wanted` set. `first`: the process is starting.
 */
void mp_bind_wanted(bool first);

/*
 * The same in steps, for objects whose code is running. The visitor runs the planner meanwhile.
 * `patterns` has `earlier` others before it in the setting. NULL if there is no memory.
 */
struct mp_request *mp_request_for_running(const char *patterns, size_t earlier);
/* The planner's arguments, each ending in a NUL. */
const char *mp_request_arguments(struct mp_request *request, size_t *size);
/* For the reply, or NULL. */
char *mp_request_room(struct mp_request *request, size_t size);
void mp_request_carry_out(struct mp_request *request);
void mp_request_free(struct mp_request *request);

/* Forgets which patterns have matched nothing so far. */
void mp_forget_missing_patterns(void);
