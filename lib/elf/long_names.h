#pragma once

/*
 * Demangles a C++ symbol that is too long or too deeply nested for cplus_demangle_v3(), with its
 * options. One that is still too much comes with <...> for its template arguments, and without
 * parameters. The caller frees the result, which is NULL if the symbol is not mangled.
 */
char *mp_demangle_long(const char *symbol, int options);
