/* The argument of a call whose size could not be known. Its row has no size class. */
#pragma once

#include <stdint.h>

#define MP_UNKNOWN_SIZE UINT64_C(0xfefefefefefefefe)
