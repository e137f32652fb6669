/* Which of an object's functions a list of patterns asks for. */
#pragma once

#include "elf/object.h"
#include "elf/plan_format.h"
#include "profile/catalog.h"

struct mp_selector;

#define MP_WRAPPED_LATER UINT64_MAX

/* One of the setting's patterns. */
struct mp_wish {
    struct mp_pattern pattern;
    bool found;
    bool has_function; /* and not only parts of one */
    /* Another name, under which the function that it asks for is reported. */
    char *reported_as;
    /* Another function with the same code, whose calls cannot be told from those it asks for. */
    char *folded_with;
    const struct mp_elf_symbol *last_function; /* for which those two were looked for */
};

/* How its own object's code gets to a function. */
struct mp_inbound {
    uint64_t jump;     /* one of other code that leads to its start, or 0; none is sought once it is
                          called */
    uint64_t taken_at; /* where its address is taken on the way to an indirect jump, or 0 */
    uint32_t entries;  /* bit n: other code leads n bytes into it */
    uint32_t calls_read;
    bool is_referenced; /* in any way, without a relocation */
    bool is_called, is_pointed_at;
    bool is_label;         /* a switch or a computed goto leads to it */
    bool returns_in_flags; /* or so it seems from what follows a call */
};

/* The code at one address, whatever its names. */
struct mp_chosen {
    const struct mp_elf_symbol *symbol; /* the alias that it is reported as */
    const struct mp_elf_symbol *aliases;
    size_t alias_count;
    struct mp_wish *wish; /* NULL if only the default sets ask for it */
    struct mp_purpose purpose;
    struct mp_span rules;
    unsigned catalog;        /* the wrapper that calls it, or MP_CATALOG_SIZE */
    bool by_set;             /* nothing asks for it but @alloc or @lock */
    bool is_allocator_entry; /* by_set, and only calls from outside its allocator count */
    bool has_own_row;        /* calls that do not come through its wrapper count under `symbol` */
    bool is_linked_in;       /* its object calls it without its wrapper, if it has one */
    bool is_exported, is_loader_hook;

    struct mp_inbound inbound; /* from mp_find_inbound() */

    /* From mp_plan_object(). */
    enum mp_binding binding;
    const char *refusal; /* why it is not measured; for a wrapped function, why not patched */
    bool count_only, slots_suffice;
    bool counts_restarts;      /* as calls; see restarts.h */
    uint64_t detour, thunk;    /* as linked; 0 without a patch */
    uint64_t resume, copy_end; /* the copy of its first instructions */
    uint64_t stub_end;         /* after the jump back from that */
    size_t first_edit, edit_count;
};

/* The setting must outlive the selector. Returns NULL if memory runs out. */
struct mp_selector *mp_selector_new(const char *setting);
void mp_selector_free(struct mp_selector *selector);
/* Also selects the function that the loader calls to tell debuggers of new objects. */
void mp_selector_watch_loader(struct mp_selector *selector);
struct mp_wish *mp_selector_wishes(struct mp_selector *selector, size_t *count);

/*
 * Returns the selected functions by address, for the caller to free(), or NULL if memory runs out.
 * `wrapped` has, for each entry of the catalog, the address (as linked) that its wrapper calls, if
 * that lies in this object; MP_WRAPPED_LATER if the wrapper has yet to find it; and otherwise 0.
 */
struct mp_chosen *mp_select(struct mp_selector *selector, const struct mp_elf_object *object,
                            const uint64_t wrapped[MP_CATALOG_SIZE], size_t *count);

/* How many of those start at or before an address; and the one that starts there, or NULL. */
size_t mp_chosen_up_to(const struct mp_chosen *functions, size_t count, uint64_t address);
struct mp_chosen *mp_chosen_at(struct mp_chosen *functions, size_t count, uint64_t address);

/* Whether the pattern asks for one name, rather than for whatever a set or a glob covers. */
bool mp_wish_is_exact(const struct mp_wish *wish);
