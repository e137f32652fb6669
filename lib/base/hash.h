#pragma once

#include <stdint.h>

/* FNV-1a. */
#define MP_HASH_START UINT32_C(2166136261)

static inline uint32_t mp_hash_byte(uint32_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * 16777619;
}

static inline uint32_t mp_hash_text(const char *text)
{
    uint32_t hash = MP_HASH_START;
    for (; *text; text++)
        hash = mp_hash_byte(hash, *text);
    return hash;
}

/* An index into a table of 2^bits slots. */
static inline uint32_t mp_hash_word(uint64_t word, unsigned bits)
{
    return (word * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits);
}

/* One more word in a hash of several. */
static inline uint64_t mp_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}
