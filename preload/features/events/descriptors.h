/*
 * The only descriptors that measure.so keeps: one for each thread with events that need read().
 * They lie where the program does not look, and are checked before each use.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Moves `fd` out of the way. Returns the new number and the event's id, or closes it and fails. */
int mp_keep_event_descriptor(int fd, uint64_t *id);

/* False if the program has closed it, and perhaps opened something else under its number. */
bool mp_is_event_descriptor(int fd, uint64_t id);

void mp_release_event_descriptor(int fd, uint64_t id);

/* In a forked child: those that it inherited count its parent's threads. */
void mp_release_all_event_descriptors(void);
