#pragma once

#include "bind/loaded.h"

/*
 * An object opened with RTLD_DEEPBIND finds libc before measure.so. Leads its calls to the wrappers
 * where those call the same function, and leaves a note where they do not. The object has been
 * relocated, and the loader holds its lock.
 */
void mp_wrap_deep_bindings(const struct mp_loaded *object);
