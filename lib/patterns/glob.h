#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Part of a longer string. */
struct mp_span {
    const char *at;
    size_t length;
};

/*
 * Matches `*`, `?` and `[a-z]`; a backslash makes the next character plain. For the sake of C++
 * names, blanks count on neither side, and the `*` of `f(char*)` or `f<char*>` and the brackets of
 * `new[]` and
 * `[abi:cxx11]` stand for themselves.
 */
bool mp_glob_matches(struct mp_span glob, struct mp_span text);

/* Whether the glob may match more than one name. */
bool mp_glob_has_wildcard(struct mp_span glob);

/* Without blanks and line ends at either end. */
struct mp_span mp_trimmed(const char *at, const char *end);
const char *mp_find_or_end(const char *at, const char *end, char c);
