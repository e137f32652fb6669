/*
 * How a process shows that it belongs to a run, whichever user it has become. The run's processes
 * know a secret, and its dump, which others may read, has the secret's hash: the key.
 */
#pragma once

#include <stdint.h>

static inline uint64_t mp_rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

/* SipHash-2-4 of the empty message, keyed by the secret. */
static inline uint64_t mp_run_key(const uint64_t secret[2])
{
    uint64_t a = secret[0] ^ 0x736f6d6570736575, b = secret[1] ^ 0x646f72616e646f6d;
    uint64_t c = secret[0] ^ 0x6c7967656e657261, d = secret[1] ^ 0x7465646279746573;
    for (int round = 0; round < 2 + 4; round++) {
        c ^= round == 2 ? 0xff : 0;
        a += b, c += d;
        b = mp_rotate(b, 13) ^ a, d = mp_rotate(d, 16) ^ c;
        a = mp_rotate(a, 32) + d, c += b;
        b = mp_rotate(b, 17) ^ c, d = mp_rotate(d, 21) ^ a;
        c = mp_rotate(c, 32);
    }
    return a ^ b ^ c ^ d;
}
