#include "profile/run_key.h"

#include <criterion/criterion.h>

/* The first of the vectors that SipHash's authors publish: the key is the bytes 0 to 15. */
Test(run_key, is_siphash_of_the_empty_message)
{
    const uint64_t secret[] = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
    cr_expect_eq(mp_run_key(secret), 0x726fdb47dd0e0e31);
}
