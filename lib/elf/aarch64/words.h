/* What decoding and encoding share: every instruction is one word, with fields at fixed places. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MP_WORD_NOP 0xd503201fU
#define MP_WORD_BTI_C 0xd503245fU

enum { MP_WORD_SIZE = 4, MP_ADRP_PAGE_BITS = 12, MP_X16 = 16, MP_X17 = 17, MP_LR = 30, MP_SP = 31 };

static inline uint32_t mp_word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint32_t mp_field(uint32_t word, unsigned shift, unsigned bits)
{
    return word >> shift & ((1U << bits) - 1);
}

static inline int64_t mp_sign_extended(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The register that most instructions write, or store. */
static inline unsigned mp_destination(uint32_t word)
{
    return mp_field(word, 0, 5);
}

/* Where a direct branch holds its distance, in words. It has no bits in other instructions. */
struct mp_distance_field {
    unsigned shift, bits;
};

static inline struct mp_distance_field mp_distance_field_of(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return (struct mp_distance_field){0, 26};
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return (struct mp_distance_field){5, 19};
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return (struct mp_distance_field){5, 14};
    if ((word & 0x7e000000) == 0x74000000) /* compare and branch */
        return (struct mp_distance_field){5, 9};
    return (struct mp_distance_field){0, 0};
}

static inline bool mp_is_adr(uint32_t word)
{
    return (word & 0x9f000000) == 0x10000000;
}

static inline bool mp_is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

/* What adr or adrp computes at `address`. */
static inline uint64_t mp_computed_address(uint32_t word, uint64_t address)
{
    uint64_t distance = mp_sign_extended(mp_field(word, 5, 19) << 2 | mp_field(word, 29, 2), 21);
    return mp_is_adr(word) ? address + distance
                           : ((address >> MP_ADRP_PAGE_BITS) + distance) << MP_ADRP_PAGE_BITS;
}

static inline bool mp_is_literal_load(uint32_t word)
{
    return (word & 0x3b000000) == 0x18000000;
}

static inline bool mp_loads_vector(uint32_t word)
{
    return mp_field(word, 26, 1);
}

static inline bool mp_is_bti(uint32_t word)
{
    return (word & 0xffffff3f) == 0xd503241f;
}

static inline unsigned mp_first_source(uint32_t word)
{
    return mp_field(word, 5, 5);
}

static inline bool mp_is_register_branch(uint32_t word)
{
    return (word & 0xfe000000) == 0xd6000000;
}

/* add xd, xn, number */
static inline bool mp_is_add(uint32_t word)
{
    return (word & 0xffc00000) == 0x91000000;
}

static inline bool mp_is_memory_access(uint32_t word)
{
    return (word & 0x0a000000) == 0x08000000;
}

static inline bool mp_is_pair(uint32_t word)
{
    return (word & 0x3a000000) == 0x28000000;
}

static inline bool mp_is_store(uint32_t word)
{
    return mp_is_memory_access(word) && !mp_is_literal_load(word) &&
           !mp_field(word, 22, mp_is_pair(word) ? 1 : 2);
}

static inline bool mp_is_arithmetic_on_registers(uint32_t word)
{
    return (word & 0x0e000000) == 0x0a000000;
}
