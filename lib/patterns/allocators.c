#include "patterns/allocators.h"

#include "base/compiler.h"
#include "base/text.h"

enum family { BARE = 1, JE = 2, TC = 4, MI = 8, HEAP = 16, ANY = JE | TC | MI };

/* mimalloc's heap comes before the other arguments. */
static const struct {
    const char *text;
    uint8_t family, shift;
} prefixes[] = {{"je_", JE, 0},         {"_rjem_", JE, 0}, {"tc_", TC, 0}, {"mi_heap_", HEAP, 1},
                {"mi_theap_", HEAP, 1}, {"mi_", MI, 0},    {"", BARE, 0}};

#define ALLOC(...)                 \
    {                              \
        MP_ROLE_ALLOC, __VA_ARGS__ \
    }
#define FREE               \
    {                      \
        MP_ROLE_FREE, 1, 0 \
    }
#define UNSIZED             \
    {                       \
        MP_ROLE_PLAIN, 0, 0 \
    }

/* A name may go on with any of `endings`, which add arguments after those that matter here. */
static const struct {
    const char *name;
    uint8_t families;
    struct mp_purpose purpose;
} entries[] = {
    {"malloc", ANY | HEAP, ALLOC(1, 0)},
    {"calloc", ANY | HEAP, ALLOC(1, 2)},
    {"realloc", ANY | HEAP, ALLOC(2, 0)},
    {"reallocarray", ANY, ALLOC(2, 3)},
    {"free", ANY, FREE},
    {"cfree", TC | MI, FREE},
    {"posix_memalign", ANY, ALLOC(3, 0)},
    {"aligned_alloc", ANY, ALLOC(2, 0)},
    {"memalign", ANY, ALLOC(2, 0)},
    {"valloc", ANY, ALLOC(1, 0)},
    {"pvalloc", ANY, ALLOC(1, 0)},
    {"mallocx", BARE | JE, ALLOC(1, 0)},
    {"rallocx", BARE | JE, ALLOC(2, 0)},
    {"xallocx", BARE | JE, ALLOC(2, 0)},
    {"dallocx", BARE | JE, FREE},
    {"sdallocx", BARE | JE, FREE},
    {"new", TC | MI, ALLOC(1, 0)},
    {"newarray", TC, ALLOC(1, 0)},
    {"delete", TC, FREE},
    {"deletearray", TC, FREE},
    {"zalloc", MI | HEAP, ALLOC(1, 0)},
    {"mallocn", MI | HEAP, ALLOC(1, 2)},
    {"reallocn", MI | HEAP, ALLOC(2, 3)},
    {"reallocf", MI | HEAP, ALLOC(2, 0)},
    {"rezalloc", MI | HEAP, ALLOC(2, 0)},
    {"recalloc", MI | HEAP, ALLOC(2, 3)},
    {"reallocarr", MI, ALLOC(2, 3)},
    {"aligned_recalloc", MI, ALLOC(2, 3)},
    {"aligned_offset_recalloc", MI, ALLOC(2, 3)},
    {"expand", MI, ALLOC(2, 0)},
    {"new_n", MI, ALLOC(1, 2)},
    {"new_realloc", MI, ALLOC(2, 0)},
    {"new_reallocn", MI, ALLOC(2, 3)},
    {"alloc_new", HEAP, ALLOC(1, 0)},
    {"alloc_new_n", HEAP, ALLOC(1, 2)},
    {"free_size", MI, FREE},
    {"strdup", MI | HEAP, UNSIZED},
    {"strndup", MI | HEAP, UNSIZED},
};

static bool is_all_endings(const char *rest)
{
    static const char *const endings[] = {"_aligned", "_at",         "_small",           "_nothrow",
                                          "_sized",   "_with_usize", "_skip_new_handler"};
    for (size_t i = 0; *rest && i < MP_COUNT(endings);) {
        const char *after = mp_after(rest, endings[i]);
        rest = after ? after : rest;
        i = after ? 0 : i + 1;
    }
    return !*rest;
}

unsigned mp_allocator_entry(const char *name, struct mp_purpose *purpose)
{
    /* Every symbol of a program may come here, and nearly all of them start otherwise. */
    if (name[0] == '_' ? name[1] != 'r' : !name[0] || !mp_find("jtmrxds", (char[]){name[0], '\0'}))
        return 0;
    size_t prefix = 0;
    const char *stem;
    while (!(stem = mp_after(name, prefixes[prefix].text)))
        prefix++;
    for (unsigned i = 0; i < MP_COUNT(entries); i++) {
        const char *rest =
            entries[i].families & prefixes[prefix].family ? mp_after(stem, entries[i].name) : NULL;
        if (!rest || !is_all_endings(rest))
            continue;
        if (purpose) {
            *purpose = entries[i].purpose;
            purpose->argument += purpose->argument ? prefixes[prefix].shift : 0;
            purpose->factor += purpose->factor ? prefixes[prefix].shift : 0;
        }
        return i + 1;
    }
    return 0;
}

bool mp_marks_an_allocator(const char *name)
{
    return mp_allocator_entry(name, NULL) && mp_find(name, "alloc");
}
