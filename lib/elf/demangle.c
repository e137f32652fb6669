#include "elf/demangle.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef MP_HAVE_LIBIBERTY

#include "elf/long_names.h"

#include <libiberty/demangle.h>

static char *demangle(const char *symbol, int options)
{
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return NULL;
    /* Rust's older scheme is valid C++ mangling too, so it goes first. */
    char *name = rust_demangle(symbol, options);
    if (name || symbol[1] != 'Z')
        return name;
    name = cplus_demangle_v3(symbol, options);
    return name ? name : mp_demangle_long(symbol, options);
}

char *mp_demangle(const char *symbol)
{
    return demangle(symbol, DMGL_ANSI | DMGL_PARAMS);
}

char *mp_demangle_qualified(const char *symbol)
{
    return demangle(symbol, DMGL_ANSI);
}

#else

char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

char *mp_demangle(const char *symbol)
{
    /* It would take the C function `f` for the type `float`. */
    return strncmp(symbol, "_Z", 2) ? NULL : __cxa_demangle(symbol, NULL, NULL, NULL);
}

/* The bracket that the one at `close` pairs with, or `name`. */
static char *opening(char *name, char *close, char open)
{
    char *at = close;
    for (int depth = 1; depth && at > name;) {
        at--;
        depth += (*at == *close) - (*at == open);
    }
    return at;
}

char *mp_demangle_qualified(const char *symbol)
{
    char *name = mp_demangle(symbol);
    char *close = name ? strrchr(name, ')') : NULL;
    if (!close)
        return name;
    char *end = opening(name, close, '('), *start = end;
    *end = '\0';
    /* Only templates carry a return type, which ends at the last blank outside brackets. */
    bool is_template = end > name && end[-1] == '>' && !strstr(name, "operator");
    for (; is_template && start > name && start[-1] != ' '; start--)
        if (start[-1] == '>' || start[-1] == ')')
            start = opening(name, start - 1, start[-1] == '>' ? '<' : '(') + 1;
    return is_template ? memmove(name, start, end - start + 1) : name;
}

#endif
