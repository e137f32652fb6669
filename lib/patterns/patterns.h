/*
 * MONITORPROF_FUNCTIONS: a comma-separated list of
 * [-][OBJECT:]NAME[@ROLE[=ARGUMENT[*ARGUMENT]][(RULES)]], where NAME may be a glob or a set. A line
 * end separates too, and # starts a comment. Needs neither libc nor memory.
 */
#pragma once

#include "patterns/glob.h"
#include "patterns/sets.h"
#include "profile/roles.h"

#include <stdint.h>

#define MP_DEFAULT_PATTERNS "@alloc,@lock"

/* The integer and pointer arguments that every supported architecture passes in registers. */
enum { MP_MOST_ARGUMENTS = 6 };

/* What a function does, and which arguments (from 1; 0 for none) multiply to its size or lock. */
struct mp_purpose {
    uint8_t role, argument, factor;
};

struct mp_pattern {
    struct mp_span text;   /* as written */
    struct mp_span object; /* empty: any */
    struct mp_span name;
    const struct mp_set *set; /* if the name is one */
    struct mp_span file; /* if it is @PATH, which is a fault until set_files.h has replaced it */
    struct mp_purpose purpose;
    struct mp_span rules; /* see lock_rules.h */
    bool excludes;
    const char *fault; /* why it is not a pattern; it then matches nothing */
};

/* The spellings by which a function can be asked for. */
struct mp_function_names {
    const char *symbol;    /* as linked */
    const char *signature; /* ns::Cache<int>::get(int) const; this and the next two may be NULL */
    const char *qualified; /* ns::Cache<int>::get */
    const char *plain;     /* ns::Cache::get */
};

/* Parses the pattern at `*cursor` and moves past it. Returns false at the end of the list. */
bool mp_patterns_next(const char **cursor, struct mp_pattern *pattern);

/*
 * Whether the default sets apply, because the setting (which may be NULL) is empty or only leaves
 * functions out.
 */
bool mp_patterns_imply_default(const char *setting);

/* Whether it asks for anything that the catalog's sets do not stand for. */
static inline bool mp_pattern_is_by_name(const struct mp_pattern *pattern)
{
    return !pattern->fault && !pattern->excludes && !(pattern->set && !pattern->set->members);
}

/* Returns false, with a line that names the variable and the fault, if a pattern is malformed. */
bool mp_patterns_validate(const char *setting, char *message, size_t size);

/* The program at `path` was started through `link`, and goes by both. Keeps the pointers. */
void mp_patterns_name_program(const char *path, const char *link);

/* `libz.so`, `libz` and `libz*` all match /usr/lib/libz.so.1. */
bool mp_pattern_matches_object(const struct mp_pattern *pattern, const char *path);

/* A clone (`f.constprop.0`) also goes by the name of its original. Sets match nothing here. */
bool mp_pattern_matches_name(const struct mp_pattern *pattern,
                             const struct mp_function_names *names);

/*
 * Whether one pattern, or the whole setting (which may be NULL), covers an entry of
 * profile/catalog.h. `object` is where the function is defined; NULL stands for the C or C++
 * library.
 */
bool mp_pattern_matches_catalog(const struct mp_pattern *pattern, unsigned probe,
                                const char *object);
bool mp_patterns_select_catalog(const char *setting, unsigned probe, const char *object);

/* Whether the setting has one of the default sets in that object, whatever names it leaves out. */
bool mp_patterns_select_set(const char *setting, unsigned set, const char *object);

/* The entry of the catalog that has this name, or MP_CATALOG_SIZE. */
unsigned mp_catalog_find(const char *name);

/* Whether that is an entry of @alloc. */
bool mp_catalog_allocates(unsigned probe);
