/* Numbers for people: printf("%s", mp_show_ns(1234).text). NAN, the unknown value, gives "-". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mp_shown {
    char text[32];
};

struct mp_shown mp_show_ns(double ns);                   /* 24.1 ns, 1.23 us, 45.6 ms, 7.89 s */
struct mp_shown mp_show_count(uint64_t count);           /* 1,234,567 */
struct mp_shown mp_show_amount(double amount);           /* 0.25, 12, 1.23k, 45.6M */
struct mp_shown mp_show_bytes(double bytes);             /* 16 B, 4 KiB, 1.50 MiB */
struct mp_shown mp_show_percent(double share);           /* 0.123 gives 12.3% */
struct mp_shown mp_show_size_class(unsigned size_class); /* 17-32 B, 2-4 KiB */
struct mp_shown mp_show_range(uint64_t least, uint64_t most); /* 10 to 100, or 10 */

/* For programs: three decimals, or six digits if that is more, and no trailing zeros. */
struct mp_shown mp_show_number(double number);

/* What to call the time that shares are of, if only part of the run was recorded or if all was. */
static inline const char *mp_span_word(bool partial)
{
    return partial ? "recording" : "run";
}
