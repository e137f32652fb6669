#include "common/units.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

/* Three digits, in the first unit that keeps the number under `step`. */
static struct mp_shown scaled(double value, double step, const char *const *units, size_t count,
                              bool drop_zeros)
{
    struct mp_shown shown = {"-"};
    if (!isfinite(value))
        return shown;
    size_t unit = 0;
    for (; unit + 1 < count && fabs(value) >= step - 0.5; unit++)
        value /= step;
    int decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    if (value == 0 || (drop_zeros && value == floor(value)))
        decimals = 0;
    snprintf(shown.text, sizeof shown.text, "%.*f%s", decimals, value, units[unit]);
    return shown;
}

struct mp_shown mp_show_ns(double ns)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    return scaled(ns, 1000, units, MP_COUNT(units), false);
}

struct mp_shown mp_show_amount(double amount)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P"};
    if (amount != 0 && fabs(amount) < 0.1) {
        struct mp_shown shown;
        snprintf(shown.text, sizeof shown.text, "%.2g", amount);
        return shown;
    }
    return scaled(amount, 1000, units, MP_COUNT(units), fabs(amount) < 1000);
}

static const char *const byte_units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};

struct mp_shown mp_show_bytes(double bytes)
{
    return scaled(bytes, 1024, byte_units, MP_COUNT(byte_units), true);
}

struct mp_shown mp_show_percent(double share)
{
    struct mp_shown shown = {"-"};
    if (share > 0 && share < 0.0005)
        return (struct mp_shown){"<0.1%"};
    if (isfinite(share))
        snprintf(shown.text, sizeof shown.text, "%.*f%%", fabs(share) >= 0.9995 ? 0 : 1,
                 share * 100);
    return shown;
}

struct mp_shown mp_show_count(uint64_t count)
{
    struct mp_shown shown = {""};
    char digits[24], *to = shown.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return shown;
}

struct mp_shown mp_show_size_class(unsigned size_class)
{
    struct mp_shown shown;
    unsigned unit = size_class > 10 ? MP_MIN(size_class - 1, 63) / 10 : 0;
    unsigned most = 1U << (MP_MIN(size_class, 64) - unit * 10);
    unsigned least = size_class <= 4 ? 0 : most / 2 + !unit;
    snprintf(shown.text, sizeof shown.text, "%u-%u%s", least, most, byte_units[unit]);
    return shown;
}

struct mp_shown mp_show_range(uint64_t least, uint64_t most)
{
    struct mp_shown shown;
    int length = snprintf(shown.text, sizeof shown.text, "%" PRIu64, least);
    if (most != least)
        snprintf(shown.text + length, sizeof shown.text - length, " to %" PRIu64, most);
    return shown;
}

struct mp_shown mp_show_number(double number)
{
    struct mp_shown shown;
    int whole_digits = fabs(number) < 1 ? 0 : (int)log10(fabs(number)) + 1;
    snprintf(shown.text, sizeof shown.text, "%.*g", MP_MIN(MP_MAX(whole_digits + 3, 6), 17),
             number);
    return shown;
}
