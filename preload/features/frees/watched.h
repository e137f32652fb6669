/* A set of addresses that can be asked for those in a range. Lock-free, and safe in handlers. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void mp_address_visitor(uintptr_t address);

enum mp_watching { MP_NOT_WATCHED, MP_NEWLY_WATCHED, MP_WATCHED_ALREADY };

/* MP_NOT_WATCHED if there is no room. */
enum mp_watching mp_watch_address(uintptr_t address);

/* Returns whether it was watched. */
bool mp_unwatch_address(uintptr_t address);

/* Visits those in the range. It is up to the visitor to unwatch them. */
void mp_each_watched(uintptr_t start, size_t size, mp_address_visitor *visit);

/* Gives the memory back, once no thread can be using it. */
void mp_release_watched(void);

/* Private, zeroed memory, which several threads may ask for at once. NULL if there is none. */
void *mp_map_racing(void **place, size_t size);
