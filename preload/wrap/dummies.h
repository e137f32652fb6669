/* For the calibration: the wrappers' own code, around a function of its choice. */
#pragma once

#include <stddef.h>

void *mp_dummy_malloc(size_t size, void *(*next)(size_t));
void *mp_dummy__Znwm(size_t size, void *(*next)(size_t));
int mp_dummy_lock(void *lock, int (*next)(void *));
int mp_dummy_unlock(void *lock, int (*next)(void *));
