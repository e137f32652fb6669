/* Works out the least that must be shown to tell things of one name apart. */
#pragma once

#include "common/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* Every text is "" if it is not known. */
struct mp_namesake {
    const char *name;
    const char *file, *object; /* paths */
    const char *build;         /* equal for copies of one object */
    const char *instance;      /* tells apart what one object has of one `family` */
    const char *family;
    uint64_t start; /* of its code; 0 if it is inlined, and so belongs to no object */
};
typedef MP_VECTOR(struct mp_namesake) mp_namesakes;

/* The ends of a namesake's own texts, each NULL if it is not needed. */
struct mp_distinction {
    const char *file, *object, *instance;
};

struct mp_needs;

/* Learns from things that stand side by side, and empties the list. `*needs` starts as NULL. */
void mp_compare_namesakes(struct mp_needs **needs, mp_namesakes *list);
/* Also for one that was not among those: one thing gets one answer in any build's folder. */
struct mp_distinction mp_distinction_of(struct mp_needs *needs, const struct mp_namesake *namesake);
void mp_needs_free(struct mp_needs *needs);

/* "a/util.c in prog", for the caller to free; or NULL if nothing is needed. */
char *mp_qualifier(struct mp_distinction distinction);

/* The hash that ends a name in Rust's legacy mangling, for the caller to free; or NULL. */
char *mp_rust_hash(const char *symbol);
