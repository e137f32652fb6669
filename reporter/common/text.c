#include "common/text.h"

#include "common/memory.h"
#include "common/terminal.h"

#include <locale.h>
#include <wchar.h>

/* Returns the length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    size_t length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool steers_terminals(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

size_t mp_control_at(const char *text, uint32_t *code)
{
    size_t length = decode(text, code);
    return steers_terminals(*code) ? length : 0;
}

static char *cleaned(const char *text, bool for_terminal)
{
    char *copy = mp_reallocate(NULL, strlen(text) + 1, sizeof "\\xNN" - 1), *to = copy;
    while (*text) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (length && !(for_terminal && steers_terminals(code))) {
            to = mempcpy(to, text, length);
            text += length;
        } else if (for_terminal) {
            to += sprintf(to, "\\x%02x", (unsigned char)*text++);
        } else {
            to = stpcpy(to, "\ufffd");
            text++;
        }
    }
    *to++ = '\0';
    return mp_reallocate(copy, to - copy, 1);
}

char *mp_utf8_repair(const char *text)
{
    return cleaned(text, false);
}

char *mp_terminal_safe(const char *text)
{
    return cleaned(text, true);
}

static size_t columns_of(uint32_t code)
{
    static locale_t utf8;
    if (code < 0x80)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);
    int columns = wcwidth((wchar_t)code);
    uselocale(before);
    return columns < 0 ? 1 : columns;
}

/* Walks on while the text fits in `most` columns. Returns the bytes passed. */
static size_t walk(const char *text, size_t most, size_t *columns)
{
    size_t bytes = 0;
    for (*columns = 0; text[bytes];) {
        uint32_t code;
        size_t length = decode(text + bytes, &code);
        size_t width = length ? columns_of(code) : 1;
        if (*columns + width > most)
            break;
        *columns += width;
        bytes += length ? length : 1;
    }
    return bytes;
}

size_t mp_text_width(const char *text)
{
    size_t columns;
    walk(text, SIZE_MAX, &columns);
    return columns;
}

size_t mp_text_fit(const char *text, size_t columns)
{
    size_t used;
    return walk(text, columns, &used);
}

void mp_print_safe(FILE *out, const char *format, ...)
{
    char *text = MP_FORMATTED(format);
    const char *newlines = format + strlen(format);
    while (newlines > format && newlines[-1] == '\n')
        newlines--;
    text[strlen(text) - strlen(newlines)] = '\0';
    char *safe = mp_terminal_safe(text);
    fprintf(out, "%s%s", safe, newlines);
    free(safe);
    free(text);
}

void mp_print_wrapped(FILE *out, int indent, const char *format, ...)
{
    char *text = MP_FORMATTED(format), *safe = mp_terminal_safe(text);
    size_t width = mp_terminal_width(out), room = width;
    const char *rest = safe;
    while (width > (size_t)indent * 2 && mp_text_width(rest) > room) {
        const char *word = rest + strspn(rest, " "), *limit = rest + mp_text_fit(rest, room);
        const char *blank = limit > word ? memrchr(word, ' ', limit - word + 1) : NULL;
        if (!blank && !(blank = strchr(word, ' ')))
            break;
        fprintf(out, "%.*s\n%*s", (int)(blank - rest), rest, indent, "");
        rest = blank + 1;
        room = width - indent;
    }
    fprintf(out, "%s\n", rest);
    free(safe);
    free(text);
}
