#include "patterns/patterns.h"

#include "base/compiler.h"
#include "base/text.h"
#include "patterns/lock_rules.h"
#include "profile/catalog.h"

static bool is_one_of(char c, const char *characters)
{
    while (*characters && *characters != c)
        characters++;
    return *characters;
}

static struct mp_span whole(const char *text)
{
    return (struct mp_span){text, mp_length(text)};
}

static bool is_word(struct mp_span span, const char *word)
{
    char text[16];
    return mp_format(text, sizeof text, "%.*s", (int)span.length, span.at) &&
           mp_equal_ignoring_case(text, word);
}

/* Where a pattern's parts meet. Inside the brackets of a C++ name, nothing separates. */
struct layout {
    const char *colon, *role, *end;
    bool balanced;
};

/* Never at a pattern's start. Rust's names have the sign too, but after no blank. */
static bool starts_comment(const char *at)
{
    return *at == '#' && is_one_of(at[-1], " \t");
}

static struct layout find_layout(const char *start)
{
    struct layout layout = {0};
    const char *first_comma = NULL, *at = start;
    int depth = 0;
    for (; *at && (depth > 0 || (*at != ',' && *at != '\n' && !starts_comment(at))); at++) {
        /* Most characters are these, and a setting with thousands of names is parsed many times. */
        if ((*at >= '_' && *at <= 'z' && *at != 'o') || (*at >= '0' && *at <= '9') ||
            (*at >= 'A' && *at <= 'Z'))
            continue;
        if (*at == 'o' && mp_after(at, "operator")) {
            for (at += mp_length("operator") - 1; is_one_of(at[1], "<>=-");)
                at++;
        } else if ((*at == '\\' && at[1]) || mp_after(at, "::") || mp_after(at, "->")) {
            at++;
        } else if (is_one_of(*at, "(<[{")) {
            depth++;
        } else if (is_one_of(*at, ")>]}")) {
            depth--;
        } else if (*at == ',' && !first_comma) {
            first_comma = at;
        } else if (*at == ':' && !depth && !layout.colon) {
            layout.colon = at;
            layout.role = NULL;
        } else if (*at == '@' && !depth) {
            layout.role = at;
        }
    }
    layout.end = at;
    layout.balanced = !depth;
    /* An open bracket must not swallow the patterns that follow. */
    return depth > 0 && first_comma ? (struct layout){.end = first_comma} : layout;
}

static bool parse_argument(struct mp_span span, uint8_t *argument)
{
    if (span.length != 1 || *span.at < '1' || *span.at > '0' + MP_MOST_ARGUMENTS)
        return false;
    *argument = *span.at - '0';
    return true;
}

static const char *parse_purpose(const char *at, const char *end, struct mp_purpose *purpose)
{
    const char *equals = mp_find_or_end(at, end, '='), *times = mp_find_or_end(equals, end, '*');
    for (unsigned role = MP_ROLE_PLAIN + 1; role < MP_ROLE_REGION; role++)
        if (is_word(mp_trimmed(at, equals), role == MP_ROLE_SIZED ? "size" : mp_role_name(role)))
            purpose->role = role;
    if (purpose->role == MP_ROLE_PLAIN)
        return "after a name, @ takes alloc, free, size, lock, rdlock, trylock, tryrdlock, unlock, "
               "wait, wake or sleep";
    purpose->argument = purpose->role != MP_ROLE_SLEEP;
    if ((equals < end && !parse_argument(mp_trimmed(equals + 1, times), &purpose->argument)) ||
        (times < end && !parse_argument(mp_trimmed(times + 1, end), &purpose->factor)))
        return "= takes an argument's position from 1 to 6, as in my_alloc@alloc=2";
    return NULL;
}

static const char *parse(const char *start, struct layout layout, struct mp_pattern *pattern)
{
    const char *first = mp_trimmed(start, layout.end).at;
    if (*first == '@' && mp_find_or_end(first, layout.end, '/') < layout.end &&
        (!layout.colon || first[1] == '/' || first[1] == '.')) {
        pattern->file = mp_trimmed(first + 1, layout.end);
        return "a file of patterns cannot be left out, or named in another";
    }
    if (!layout.balanced)
        return "its brackets do not pair up";
    if (layout.colon) {
        pattern->object = mp_trimmed(start, layout.colon);
        start = layout.colon + 1;
    }
    pattern->name = mp_trimmed(start, layout.end);
    if (!pattern->name.length || (layout.colon && !pattern->object.length))
        return "write NAME, OBJECT:NAME, @SET or -PATTERN";
    if (*pattern->name.at == '@') {
        for (size_t i = 0; i < MP_SET_COUNT; i++)
            if (is_word(pattern->name, mp_sets[i].name))
                pattern->set = &mp_sets[i];
        return pattern->set ? NULL
                            : "is no set: the sets are @alloc, @lock, @io, @mmap, @string, @sleep, "
                              "@omp, @mpi and @postgres; a file is written as @./NAME";
    }
    if (!layout.role)
        return NULL;
    pattern->name = mp_trimmed(start, layout.role);
    struct mp_span role = mp_trimmed(layout.role + 1, layout.end);
    const char *end = role.at + role.length, *bracket = mp_find_or_end(role.at, end, '(');
    const char *fault = parse_purpose(role.at, bracket, &pattern->purpose);
    if (fault || bracket == end)
        return fault;
    if (end[-1] != ')')
        return "nothing may follow a lock's rules";
    pattern->rules = mp_trimmed(bracket + 1, end - 1);
    return mp_parse_lock_rules(pattern->rules, pattern->purpose.role, &(struct mp_lock_rules){0});
}

bool mp_patterns_next(const char **cursor, struct mp_pattern *pattern)
{
    const char *at = *cursor;
    for (bool in_comment = false; at && *at && (in_comment || is_one_of(*at, "#, \t\r\n")); at++)
        in_comment = (in_comment || *at == '#') && *at != '\n';
    if (!at || !*at)
        return false;
    *pattern = (struct mp_pattern){0};
    struct layout layout = find_layout(at);
    pattern->text = mp_trimmed(at, layout.end);
    pattern->excludes = *at == '-';
    pattern->fault = parse(at + pattern->excludes, layout, pattern);
    *cursor = layout.end;
    return true;
}

bool mp_patterns_imply_default(const char *setting)
{
    for (struct mp_pattern pattern; mp_patterns_next(&setting, &pattern);)
        if (!pattern.excludes && !pattern.fault)
            return false;
    return true;
}

bool mp_patterns_validate(const char *setting, char *message, size_t size)
{
    for (struct mp_pattern pattern; mp_patterns_next(&setting, &pattern);) {
        if (!pattern.fault || (pattern.file.length && !pattern.excludes))
            continue;
        mp_format(message, size, "MONITORPROF_FUNCTIONS: cannot use '%.*s': %s",
                  (int)MP_MIN(pattern.text.length, 60), pattern.text.at, pattern.fault);
        for (; *message; message++)
            if ((unsigned char)*message < ' ')
                *message = '?';
        return false;
    }
    return true;
}

/* Tries the text, and each start of it that a dot follows. */
static bool matches_up_to_a_dot(struct mp_span glob, const char *text)
{
    for (size_t length = 0;; length++) {
        if ((text[length] == '.' || !text[length]) &&
            mp_glob_matches(glob, (struct mp_span){text, length}))
            return true;
        if (!text[length])
            return false;
    }
}

static const char *program_path, *program_link;

void mp_patterns_name_program(const char *path, const char *link)
{
    program_path = path;
    program_link = link;
}

bool mp_pattern_matches_object(const struct mp_pattern *pattern, const char *path)
{
    struct mp_span glob = pattern->object;
    for (size_t i = 0; i < pattern->object.length; i++)
        if (pattern->object.at[i] == '/')
            glob = (struct mp_span){pattern->object.at + i + 1, pattern->object.length - i - 1};
    return !pattern->object.length || matches_up_to_a_dot(glob, mp_base_name(path)) ||
           (program_path && mp_equal(path, program_path) &&
            matches_up_to_a_dot(glob, mp_base_name(program_link)));
}

bool mp_pattern_matches_name(const struct mp_pattern *pattern,
                             const struct mp_function_names *names)
{
    struct mp_span glob = pattern->name;
    if (pattern->fault || pattern->set)
        return false;
    /* Without the test for a bracket, `*Cache*` would match every function that takes a Cache. */
    const char *end = glob.at + glob.length;
    return matches_up_to_a_dot(glob, names->symbol) ||
           (names->qualified && mp_glob_matches(glob, whole(names->qualified))) ||
           (names->plain && mp_glob_matches(glob, whole(names->plain))) ||
           (names->signature && mp_find_or_end(glob.at, end, '(') < end &&
            mp_glob_matches(glob, whole(names->signature)));
}

/* Spells out a mangled operator new or delete. */
static void name_operator(struct mp_function_names *names, char *signature, size_t size)
{
    const char *symbol = names->symbol;
    bool array = symbol[3] == 'a', allocates = symbol[2] == 'n';
    names->qualified = allocates ? (array ? "operator new[]" : "operator new")
                                 : (array ? "operator delete[]" : "operator delete");
    mp_format(signature, size, "%s(%s%s%s%s)", names->qualified,
              allocates ? "unsigned long" : "void*",
              mp_find(symbol, "Pvm") ? ", unsigned long" : "",
              mp_find(symbol, "align_val_t") ? ", std::align_val_t" : "",
              mp_find(symbol, "nothrow_t") ? ", std::nothrow_t const&" : "");
    names->signature = signature;
}

bool mp_pattern_matches_catalog(const struct mp_pattern *pattern, unsigned probe,
                                const char *object)
{
    struct mp_function_names names = {.symbol = mp_catalog[probe].name};
    bool is_operator = mp_after(names.symbol, "_Z");
    if (!object)
        object = is_operator ? "libstdc++.so.6" : "libc.so.6";
    if (pattern->fault || !mp_pattern_matches_object(pattern, object))
        return false;
    if (pattern->set)
        return mp_equal(pattern->set->name, mp_catalog[probe].set);
    char signature[96];
    /* Only these can match the start of "operator". */
    if (is_operator && is_one_of(*pattern->name.at, "o*?[\\"))
        name_operator(&names, signature, sizeof signature);
    return mp_pattern_matches_name(pattern, &names);
}

bool mp_patterns_select_catalog(const char *setting, unsigned probe, const char *object)
{
    if (!setting)
        return true;
    bool selected = mp_patterns_imply_default(setting);
    for (struct mp_pattern pattern; mp_patterns_next(&setting, &pattern);) {
        if ((selected && !pattern.excludes) || !mp_pattern_matches_catalog(&pattern, probe, object))
            continue;
        if (pattern.excludes)
            return false;
        selected = true;
    }
    return selected;
}

bool mp_patterns_select_set(const char *setting, unsigned set, const char *object)
{
    bool selected = mp_patterns_imply_default(setting);
    for (struct mp_pattern pattern; mp_patterns_next(&setting, &pattern);) {
        if (pattern.set != &mp_sets[set] || !mp_pattern_matches_object(&pattern, object))
            continue;
        if (pattern.excludes)
            return false;
        selected = true;
    }
    return selected;
}

unsigned mp_catalog_find(const char *name)
{
    /* Nearly all symbols of a large program are mangled, and are no operator new or delete. */
    if (name[0] == '_' && (name[1] != 'Z' || (name[2] != 'n' && name[2] != 'd')))
        return MP_CATALOG_SIZE;
    unsigned probe = 0;
    while (probe < MP_CATALOG_SIZE &&
           (*name != *mp_catalog[probe].name || !mp_equal(name, mp_catalog[probe].name)))
        probe++;
    return probe;
}

bool mp_catalog_allocates(unsigned probe)
{
    return probe < MP_CATALOG_SIZE && mp_equal(mp_catalog[probe].set, mp_sets[MP_SET_ALLOC].name);
}
