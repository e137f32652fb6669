#include "base/text.h"

#include "base/guarded_open.h"

#include <errno.h>

size_t mp_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *mp_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

bool mp_equal(const char *a, const char *b)
{
    const char *rest = mp_after(a, b);
    return rest && !*rest;
}

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

bool mp_equal_ignoring_case(const char *a, const char *b)
{
    for (; lower(*a) == lower(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

const char *mp_find(const char *text, const char *part)
{
    for (; !mp_after(text, part); text++)
        if (!*text)
            return NULL;
    return text;
}

const char *mp_base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

void mp_copy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
}

void mp_zero(void *memory, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)memory)[i] = 0;
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    c = lower(c);
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

const char *mp_parse_number(const char *text, unsigned base, uint64_t *value)
{
    const char *at = text;
    for (*value = 0; digit_value(*at) < base; at++)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(*at), value))
            return NULL;
    return at == text ? NULL : at;
}

struct output {
    char *at, *last;
    bool whole;
};

static void put(struct output *out, char c)
{
    if (out->at < out->last)
        *out->at++ = c;
    else
        out->whole = false;
}

static void put_number(struct output *out, uint64_t value, bool hex)
{
    char digits[20];
    unsigned count = 0;
    do {
        digits[count++] = "0123456789abcdef"[hex ? value % 16 : value % 10];
        value = hex ? value / 16 : value / 10;
    } while (value);
    while (count)
        put(out, digits[--count]);
}

bool mp_vformat(char *text, size_t size, const char *format, va_list arguments)
{
    struct output out = {text, text + size - 1, true};
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            put(&out, *format);
            continue;
        }
        size_t most = SIZE_MAX;
        if (*format == '.') {
            most = (size_t)va_arg(arguments, int);
            format += 2;
        }
        bool wide = *format == 'l';
        format += wide;
        if (*format == 's') {
            for (const char *part = va_arg(arguments, const char *); most-- && *part; part++)
                put(&out, *part);
        } else if (*format == 'c') {
            put(&out, (char)va_arg(arguments, int));
        } else if (*format == 'd') {
            long value = wide ? va_arg(arguments, long) : (long)va_arg(arguments, int);
            if (value < 0)
                put(&out, '-');
            put_number(&out, value < 0 ? -(uint64_t)value : (uint64_t)value, false);
        } else {
            uint64_t value =
                wide ? va_arg(arguments, unsigned long) : (uint64_t)va_arg(arguments, unsigned);
            put_number(&out, value, *format == 'x');
        }
    }
    *out.at = '\0';
    return out.whole;
}

bool mp_format(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool whole = mp_vformat(text, size, format, arguments);
    va_end(arguments);
    return whole;
}

const char *mp_error_text(long negative_errno)
{
    switch (-negative_errno) {
    case EACCES:
    case EPERM:
        return "permission denied";
    case ENOENT:
        return "no such file or directory";
    case ENOTDIR:
        return "not a directory";
    case EISDIR:
        return "it is a directory";
    case ENOSPC:
    case EDQUOT:
        return "no space left on the device";
    case EROFS:
        return "read-only file system";
    case EFBIG:
        return "past the file size limit (ulimit -f)";
    case EMFILE:
    case ENFILE:
        return "too many open files (ulimit -n)";
    case ENOMEM:
        return "out of memory or address space (ulimit -v)";
    case ENAMETOOLONG:
        return "the path is too long";
    case ELOOP:
        return "too many symbolic links";
    case ENXIO:
    case EPIPE:
        return "nothing is reading it";
    case MP_EFOREIGN:
        return "another user's link or file is in the way";
    case EMEDIUMTYPE:
        return "it is not a regular file";
    case ENOLCK:
        return "another process keeps it locked";
    case ENOSYS:
        return "the kernel or a sandbox refuses the system call";
    default:
        return "input/output error";
    }
}
