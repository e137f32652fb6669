#pragma once

#include <stdbool.h>

/* Whether a function is one of libc's that wait for work, however it was selected. */
bool mp_waits_for_work(const char *name, const char *object);
