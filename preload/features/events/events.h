/* MONITORPROF_EVENTS: which events the process counts, and how. */
#pragma once

#include "features/events/counter_set.h"
#include "runtime/context.h"

/* Its count is 0 unless some event can be counted. */
extern MP_HIDDEN struct mp_event_plan mp_events;

/* Once a process, after mp_step_aside(): has the planner encode the list. */
void mp_events_plan(const char *list, void (*complain)(const char *message));

/* Enters the events in a new image's state. */
void mp_events_start_image(void);

/*
 * Takes what an empty call counts from a cell of such calls. Returns false if an event was still
 * waiting for its turn on a counter.
 */
bool mp_events_calibrate(const struct mp_cell *cell, bool through_stub);
