#pragma once

#include "profile/order.h"

/* Why the lock could have been replaced unseen by another at its address. Takes system calls. */
enum mp_doubt mp_doubt_of_lock(uint64_t key);
