#include "patterns/glob.h"

/* The index of the `]` that closes a character class opened at `at`, or 0 if it is none. */
static size_t class_end(struct mp_span glob, size_t at)
{
    if (glob.at[at] != '[')
        return 0;
    for (size_t i = at + 1; i < glob.length && glob.at[i] != ':'; i++)
        if (glob.at[i] == ']')
            return i > at + 1 ? i : 0;
    return 0;
}

static bool in_class(const char *at, const char *end, char c)
{
    bool negated = *at == '!' || *at == '^';
    for (at += negated; at < end; at++) {
        char low = *at;
        if (at + 2 < end && at[1] == '-')
            at += 2;
        if (c >= low && c <= *at)
            return !negated;
    }
    return negated;
}

static bool is_star(struct mp_span glob, size_t at)
{
    if (glob.at[at] != '*')
        return false;
    char before = '\0';
    int depth = 0;
    for (size_t i = 0; i < at; i++) {
        if (glob.at[i] == '(' || glob.at[i] == '<')
            depth++;
        else if (depth && (glob.at[i] == ')' || glob.at[i] == '>'))
            depth--;
        if (glob.at[i] != ' ')
            before = glob.at[i];
    }
    return !depth || before == '(' || before == '<' || before == ',' || before == ':';
}

/* How many characters of the glob it takes at `at` to match `c`; 0 if they do not. */
static size_t match_one(struct mp_span glob, size_t at, char c)
{
    size_t end = class_end(glob, at);
    if (end && c != '[')
        return in_class(glob.at + at + 1, glob.at + end, c) ? end + 1 - at : 0;
    if (glob.at[at] == '\\' && at + 1 < glob.length)
        return glob.at[at + 1] == c ? 2 : 0;
    return glob.at[at] == c || glob.at[at] == '?';
}

bool mp_glob_matches(struct mp_span glob, struct mp_span text)
{
    size_t g = 0, t = 0, after_star = 0, star_took = 0;
    for (;;) {
        while (g < glob.length && glob.at[g] == ' ')
            g++;
        while (t < text.length && text.at[t] == ' ')
            t++;
        if (g < glob.length && is_star(glob, g)) {
            after_star = ++g;
            star_took = t;
            continue;
        }
        if (t == text.length)
            return g == glob.length;
        size_t taken = g < glob.length ? match_one(glob, g, text.at[t]) : 0;
        if (taken) {
            g += taken;
            t++;
        } else if (after_star) {
            g = after_star;
            t = ++star_took;
        } else {
            return false;
        }
    }
}

bool mp_glob_has_wildcard(struct mp_span glob)
{
    for (size_t i = 0; i < glob.length; i++) {
        if (glob.at[i] == '\\')
            i++;
        else if (glob.at[i] == '?' || is_star(glob, i) || class_end(glob, i))
            return true;
    }
    return false;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct mp_span mp_trimmed(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    while (at < end && is_blank(end[-1]))
        end--;
    return (struct mp_span){at, end - at};
}

const char *mp_find_or_end(const char *at, const char *end, char c)
{
    while (at < end && *at != c)
        at++;
    return at;
}
