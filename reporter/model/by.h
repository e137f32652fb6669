/* The ways of breaking a function down. A new one needs nothing but its row here and in by.c. */
#pragma once

#include "dump/section.h"

struct mp_profile_options;
struct mp_stack;

#define MP_EACH_BY(FIRST, NEXT) \
    FIRST(THREAD, "thread")     \
    NEXT(PROCESS, "process")    \
    NEXT(CALLER, "caller")      \
    NEXT(SIZE, "size")          \
    NEXT(TIME, "time") NEXT(RANK, "rank") NEXT(HOST, "host") NEXT(ORIGIN, "origin")

#define MP_BY_MEMBER(member, name) MP_BY_##member,
enum mp_by { MP_EACH_BY(MP_BY_MEMBER, MP_BY_MEMBER) MP_BY_COUNT };

#define MP_BY_FIRST_CHOICE(member, name) name
#define MP_BY_NEXT_CHOICE(member, name) "|" name
#define MP_BY_CHOICES MP_EACH_BY(MP_BY_FIRST_CHOICE, MP_BY_NEXT_CHOICE)

#define MP_NO_NUMBER UINT64_MAX
#define MP_UNKNOWN_ORIGIN "(origin unknown)"

/* Says which row of a breakdown some calls fall in. */
struct mp_label {
    const char *key, *identity; /* the identity is the key unless given */
    uint64_t number;
    const struct mp_stack *stack;
    bool is_owned; /* its strings are to be freed */
};

/* Has one of the two functions, unless it is by time or by origin. */
struct mp_by_kind {
    /* Where a whole thread falls in one row. `thread` is NULL for an interval. */
    struct mp_label (*label_thread)(const struct mp_section *section,
                                    const struct mp_dump_thread *thread);
    struct mp_label (*label_row)(const struct mp_profile_options *options,
                                 const struct mp_section *section, const struct mp_dump_row *row);
    bool (*applies_to)(unsigned role); /* NULL for all */
    const char *number_field;          /* in JSON, or NULL */
    bool has_own_order;                /* that of the numbers, with those without one last */
    bool works_in_window;
};

extern const struct mp_by_kind mp_by_kinds[MP_BY_COUNT];

const char *mp_by_name(enum mp_by by);
