#include "profile/writer.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/version.h"

#include <errno.h>

enum { FULL_LINE = 84 };

static void flush(struct mp_writer *writer)
{
    if (!writer->error && (writer->flushed += writer->length) > MP_LARGEST_SECTION)
        writer->error = -EFBIG;
    if (!writer->error)
        writer->error = writer->sink.write(writer->sink.context, writer->buffer, writer->length);
    /* The rest is skipped: a small state can be made to stand for any amount of text. */
    if (writer->error)
        writer->view.size = 0;
    writer->length = 0;
}

static void put_plain(struct mp_writer *writer, const char *text)
{
    /* A store of a char could change the writer, so its fields would be read again each time. */
    size_t length = writer->length, i = 0;
    uint32_t check = writer->check;
    for (; text[i]; i++) {
        if (length == sizeof writer->buffer) {
            writer->length = length;
            flush(writer);
            length = 0;
        }
        writer->buffer[length++] = text[i];
        check = text[i] > ' ' ? mp_hash_byte(check, text[i]) : check;
    }
    writer->length = length;
    writer->column += i;
    writer->check = check;
}

void mp_put_line(struct mp_writer *writer, const char *keyword)
{
    put_plain(writer, "\n");
    writer->column = 0;
    put_plain(writer, keyword);
}

void mp_put(struct mp_writer *writer, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    mp_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    put_plain(writer, text);
}

void mp_put_number(struct mp_writer *writer, const char *key, uint64_t value)
{
    if (value)
        mp_put(writer, " %s=%lu", key, value);
}

void mp_escape(char byte, char *spelling)
{
    unsigned code = (unsigned char)byte;
    if (byte == '"' || byte == '\\')
        mp_format(spelling, 5, "\\%c", byte);
    else if (code < ' ' || code > '~')
        mp_format(spelling, 5, "\\x%x%x", code / 16, code % 16);
    else
        spelling[0] = byte, spelling[1] = '\0';
}

void mp_put_text(struct mp_writer *writer, const char *key, const char *text)
{
    mp_put(writer, " %s%s\"", key ? key : "", key ? "=" : "");
    for (; *text; text++) {
        char spelling[5];
        mp_escape(*text, spelling);
        put_plain(writer, spelling);
    }
    put_plain(writer, "\"");
}

void mp_put_wrap(struct mp_writer *writer, const char *keyword, bool first)
{
    if (first || writer->column > FULL_LINE)
        mp_put_line(writer, keyword);
}

int mp_put_end(struct mp_writer *writer)
{
    uint32_t check = writer->check;
    mp_put_line(writer, "end");
    mp_put(writer, " check=0x%x\n", check);
    flush(writer);
    return writer->error;
}
