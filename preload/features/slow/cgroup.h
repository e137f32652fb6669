/* The CPU quota of the calling thread's cgroup, in version 2 or version 1. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct mp_cgroup_room {
    char path[384], text[2048];
};

/*
 * Gives the time for which it and those above it have been throttled, summed over processors.
 * Returns a hash of its path, or 0 if none of them has a quota. It opens descriptors.
 */
uint32_t mp_read_throttling(struct mp_cgroup_room *room, uint64_t *throttled_ns);
