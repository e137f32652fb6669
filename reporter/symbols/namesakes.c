#include "symbols/namesakes.h"

#include "base/compiler.h"
#include "base/text.h"

/* How many parts of a path are shown; for an instance, 1 if it is. */
struct mp_needs {
    unsigned parts;
    UT_hash_handle hh;
    char key[];
};

/* Each is keyed on more than the one before, so that one collision does not lengthen all labels. */
enum need { SOURCE, SOURCE_FOLDERS, OBJECT, OBJECT_FOLDERS, INSTANCE };

static char *key_of(const struct mp_namesake *namesake, enum need need)
{
    return mp_sprintf("%d %s\n%s\n%s", need, namesake->name,
                      need >= SOURCE_FOLDERS ? mp_base_name(namesake->file) : "",
                      need >= OBJECT_FOLDERS ? mp_base_name(namesake->object) : "");
}

static struct mp_needs *find(struct mp_needs *needs, const struct mp_namesake *namesake,
                             enum need need)
{
    char *key = key_of(namesake, need);
    struct mp_needs *found;
    HASH_FIND_STR(needs, key, found);
    free(key);
    return found;
}

static void require(struct mp_needs **needs, const struct mp_namesake *namesake, enum need need,
                    unsigned parts)
{
    struct mp_needs *found = find(*needs, namesake, need);
    if (!found) {
        char *key = key_of(namesake, need);
        found = mp_allocate(1, sizeof *found + strlen(key) + 1);
        memcpy(found->key, key, strlen(key));
        HASH_ADD_STR(*needs, key, found);
        free(key);
    }
    found->parts = MP_MAX(found->parts, parts);
}

static const char *part_before(const char *path, const char *end)
{
    const char *slash = memrchr(path, '/', end - path);
    return slash ? slash + 1 : path;
}

/* Compilers reach one header as "inc/x.h", "../inc/x.h" and "/src/inc/x.h". */
static bool is_dots(const char *part, const char *end)
{
    return end > part && end - part <= 2 && *part == '.' && end[-1] == '.';
}

/* How many parts from the end it takes to see that two paths differ; 0 if they need not. */
static unsigned parts_to_differ(const char *a, const char *b)
{
    const char *a_end = a + strlen(a), *b_end = b + strlen(b);
    for (unsigned parts = 1; *a && *b; parts++) {
        const char *a_part = part_before(a, a_end), *b_part = part_before(b, b_end);
        if (is_dots(a_part, a_end) || is_dots(b_part, b_end))
            break;
        if (a_end - a_part != b_end - b_part || memcmp(a_part, b_part, a_end - a_part) != 0)
            return parts;
        if (a_part == a || b_part == b)
            break;
        a_end = a_part - 1;
        b_end = b_part - 1;
    }
    return 0;
}

static const char *last_parts(const char *path, unsigned parts)
{
    const char *part = mp_base_name(path);
    while (--parts && part > path)
        part = part_before(path, part - 1);
    return part;
}

/* Raises what it takes to tell `a` from `b`. */
static void tell_apart(const struct mp_namesake *a, const struct mp_namesake *b,
                       unsigned parts[INSTANCE + 1])
{
    bool one_build = *a->build && !strcmp(a->build, b->build);
    bool is_rebuilt = !one_build && !strcmp(a->object, b->object);
    if (is_rebuilt || (one_build && a->start && a->start == b->start))
        return;
    unsigned file = parts_to_differ(a->file, b->file);
    unsigned object =
        file || one_build || !a->start || !b->start ? 0 : parts_to_differ(a->object, b->object);
    parts[SOURCE] |= file > 0;
    parts[SOURCE_FOLDERS] = MP_MAX(parts[SOURCE_FOLDERS], file);
    parts[OBJECT] |= object > 0;
    parts[OBJECT_FOLDERS] = MP_MAX(parts[OBJECT_FOLDERS], object);
    parts[INSTANCE] |= !file && one_build && *a->instance && *b->instance &&
                       !strcmp(a->family, b->family) && strcmp(a->instance, b->instance) != 0;
}

static int compare(const void *left, const void *right)
{
    const struct mp_namesake *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : MP_COMPARE(a->start, b->start);
    order = order ? order : strcmp(a->instance, b->instance);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : strcmp(a->object, b->object);
    return order ? order : strcmp(a->build, b->build);
}

static void drop_repeats(mp_namesakes *list)
{
    MP_SORT(*list, compare);
    size_t kept = 0;
    MP_EACH (each, *list)
        if (!kept || compare(&list->items[kept - 1], each) != 0)
            list->items[kept++] = *each;
    list->count = kept;
}

void mp_compare_namesakes(struct mp_needs **needs, mp_namesakes *list)
{
    drop_repeats(list);
    const struct mp_namesake *all = list->items;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && !strcmp(all[first].name, all[end].name))
            end++;
        for (size_t i = first; i < end; i++) {
            unsigned parts[INSTANCE + 1] = {0};
            for (size_t j = first; j < end; j++)
                tell_apart(&all[i], &all[j], parts);
            for (enum need need = 0; need <= INSTANCE; need++)
                if (parts[need])
                    require(needs, &all[i], need, parts[need]);
        }
    }
    free(list->items);
    *list = (mp_namesakes){0};
}

/* `shown` is the need for the path at all, and the next one that for its folders. */
static const char *end_of_path(struct mp_needs *needs, const struct mp_namesake *namesake,
                               enum need shown, const char *path)
{
    if (!*path || !find(needs, namesake, shown))
        return NULL;
    const struct mp_needs *folders = find(needs, namesake, shown + 1);
    return last_parts(path, folders ? folders->parts : 1);
}

struct mp_distinction mp_distinction_of(struct mp_needs *needs, const struct mp_namesake *namesake)
{
    if (!needs)
        return (struct mp_distinction){0};
    return (struct mp_distinction){
        end_of_path(needs, namesake, SOURCE, namesake->file),
        end_of_path(needs, namesake, OBJECT, namesake->start ? namesake->object : ""),
        *namesake->instance && find(needs, namesake, INSTANCE) ? namesake->instance : NULL};
}

void mp_needs_free(struct mp_needs *needs)
{
    MP_FREE_TABLE(needs);
}

char *mp_qualifier(struct mp_distinction distinction)
{
    const char *parts[] = {distinction.instance, distinction.file, distinction.object};
    char *qualifier = NULL;
    for (size_t i = 0; i < MP_COUNT(parts); i++)
        if (parts[i])
            mp_append(&qualifier, "%s%s", qualifier ? " in " : "", parts[i]);
    return qualifier;
}

char *mp_rust_hash(const char *symbol)
{
    enum { DIGITS = 16 };
    for (const char *at = symbol; mp_after(symbol, "_ZN") && (at = strstr(at, "17h")); at++)
        if (strspn(at + 3, "0123456789abcdef") == DIGITS && at[3 + DIGITS] == 'E')
            return mp_sprintf("%.*s", DIGITS + 1, at + 2);
    return NULL;
}
