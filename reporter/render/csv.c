#include "render/csv.h"

#include "base/compiler.h"
#include "base/text.h"
#include "common/text.h"
#include "common/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void start_field(struct mp_csv *csv)
{
    if (csv->in_row)
        fputc(',', csv->out);
    csv->in_row = true;
}

/* Some spreadsheets trim blanks first, and some take the full-width signs for the plain ones. */
static bool reads_as_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    text += strspn(text, " ");
    for (size_t i = 0; i < MP_COUNT(signs); i++)
        if (mp_after(text, signs[i]))
            return true;
    return false;
}

void mp_csv_text(struct mp_csv *csv, const char *text)
{
    start_field(csv);
    char *safe = mp_terminal_safe(text);
    /* In many countries, a spreadsheet splits at semicolons too. */
    const char *quote = strpbrk(safe, ",;\"") ? "\"" : "";
    fputs(quote, csv->out);
    if (reads_as_formula(safe))
        fputc('\'', csv->out);
    for (const char *at = safe; *at; at++) {
        if (*at == '"')
            fputc('"', csv->out);
        fputc(*at, csv->out);
    }
    fputs(quote, csv->out);
    free(safe);
}

void mp_csv_count(struct mp_csv *csv, uint64_t count)
{
    start_field(csv);
    fprintf(csv->out, "%" PRIu64, count);
}

void mp_csv_number(struct mp_csv *csv, double number)
{
    start_field(csv);
    if (isfinite(number))
        fputs(mp_show_number(number).text, csv->out);
}

void mp_csv_end_row(struct mp_csv *csv)
{
    fputs("\r\n", csv->out);
    csv->in_row = false;
}
