/* RFC 4180. Start with `struct mp_csv csv = {.out = out}`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct mp_csv {
    FILE *out;
    bool in_row;
};

/* Terminal-safe, quoted as needed, and never taken for a formula by a spreadsheet. */
void mp_csv_text(struct mp_csv *csv, const char *text);
void mp_csv_count(struct mp_csv *csv, uint64_t count);
/* NAN gives an empty field. */
void mp_csv_number(struct mp_csv *csv, double number);
void mp_csv_end_row(struct mp_csv *csv);
