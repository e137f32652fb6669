#pragma once

#include <stdint.h>

/* How far stubs may lie from any part of their object. */
#define MP_ARCH_STUB_REACH ((uintptr_t)INT32_MAX)
