#include "common/memory.h"

#include "common/status.h"

#include <stdio.h>

void mp_out_of_memory(void)
{
    fputs("monitorprof: out of memory\n", stderr);
    exit(MP_EXIT_BAD_INPUT);
}

static void *checked(void *memory)
{
    if (!memory)
        mp_out_of_memory();
    return memory;
}

void *mp_allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *mp_reallocate(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

char *mp_strdup(const char *text)
{
    return checked(strdup(text));
}

char *mp_vsprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        mp_out_of_memory();
    return text;
}

char *mp_sprintf(const char *format, ...)
{
    return MP_FORMATTED(format);
}

void mp_append(char **text, const char *format, ...)
{
    char *more = MP_FORMATTED(format), *joined = mp_sprintf("%s%s", *text ? *text : "", more);
    free(more);
    free(*text);
    *text = joined;
}

bool mp_strings_have(const mp_strings *strings, const char *text)
{
    MP_EACH (string, *strings)
        if (!strcmp(*string, text))
            return true;
    return false;
}

void mp_strings_free(mp_strings *strings)
{
    MP_EACH (string, *strings)
        free(*string);
    free(strings->items);
    *strings = (mp_strings){0};
}
