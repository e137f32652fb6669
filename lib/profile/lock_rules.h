/* What a pattern says of a lock function beyond its role: see docs/own-locks.md. */
#pragma once

#include <stdint.h>

enum { MP_RULE_NAME_SIZE = 64, MP_LARGEST_TAG = 64 };

/* Which results mean that the lock was taken. By default, any of a `lock` and 0 of a `trylock`. */
enum mp_success { MP_SUCCESS_BY_ROLE, MP_SUCCESS_ZERO, MP_SUCCESS_TRUE, MP_SUCCESS_NEVER };

struct mp_lock_rules {
    uint8_t shared_if; /* an argument, from 1, which is not 0 for a reader */
    uint8_t success;
    uint8_t is_slow_path; /* called only to wait for the lock, or to wake its waiters */
    uint8_t is_omp;
    uint8_t tag_size; /* so many bytes at its address tell the lock, in any process */
    /* Locks with the same number at this place in them are listed as one. */
    uint8_t group_size;
    uint16_t group_offset;
    uint16_t reader_probe; /* set by measure.so: what the calls of readers count as */
    /* The program's function that names a group, and a first argument for it, if it takes two. */
    uint8_t namer_takes_two;
    uint32_t name_hash;
    uint64_t namer_argument;
    char namer[MP_RULE_NAME_SIZE];
    /* What a group's name starts with. Without groups, the function has one lock, of this name. */
    char name[MP_RULE_NAME_SIZE];
};
