/* The objects in the process, as far as the binders have dealt with them. */
#pragma once

#include "elf/plan_format.h"
#include "loader/object.h"

enum { MP_MOST_LOADED = 2048 };

struct mp_loaded {
    struct mp_object mapped;               /* with a path for the program too */
    uintptr_t thunk_area, thunk_area_size; /* set aside for a plan; the journal has those in use */
    uint64_t redirected;                   /* see redirects.c */
    /* One change that was made to it, by which to tell it from a fresh copy in the same place. */
    struct mp_plan_edit witness;
    uint64_t arrival;           /* the same for objects that came together, higher for later ones */
    uintptr_t thread_variables; /* those of the thread that loaded it, if it had them by then */
    bool in_use, is_new, is_wanted, is_program, is_permanent, is_initialised;
    bool may_have_holes; /* the kernel mapped it, so other objects may lie between its segments */
    bool may_have_run;   /* its constructors, before it was bound */
    bool may_be_running; /* on another thread */
    bool lost_changes;   /* its code has been mapped afresh */
    struct mp_loaded *successor;      /* in the loader's list, when that was last walked */
    const struct mp_request *request; /* that has yet to be carried out for it */
    /* While a reply is being carried out. */
    const struct mp_plan_object *plan;
};

extern struct mp_loaded mp_loaded[MP_MOST_LOADED];
extern size_t mp_loaded_count;

#define MP_EACH_LOADED(object)                                                            \
    for (struct mp_loaded * (object) = mp_loaded; (object) < mp_loaded + mp_loaded_count; \
         (object)++)                                                                      \
        if ((object)->in_use)

/* Forgets objects that are gone, and adds the others with `is_new` set. */
void mp_loaded_refresh(void);

/* Forgets all of them, gone or not. Their edits and thunks stay in the journal. */
void mp_loaded_clear(void);

/* Treats an object as new: it is a fresh copy in the place of one that was closed. */
void mp_loaded_renew(struct mp_loaded *object);

struct mp_loaded *mp_loaded_at(uintptr_t address);

/* The segment of a type that holds `address`, or with an address of 0 the first; or NULL. */
const Elf64_Phdr *mp_loaded_segment(const struct mp_loaded *object, unsigned type,
                                    uintptr_t address);

/* Enough of a link map for loader/dynamic.h. */
struct link_map mp_loaded_map(const struct mp_loaded *object);

/* The value of an entry of its dynamic section, or 0. */
uintptr_t mp_loaded_dynamic(const struct mp_loaded *object, Elf64_Sxword tag);

/* The table that such an entry points to, or NULL. */
void *mp_loaded_table(const struct mp_loaded *object, Elf64_Sxword tag);

/* Whether these bytes are at `address`, within one of the object's segments. */
bool mp_loaded_holds(const struct mp_loaded *object, uintptr_t address, const void *bytes,
                     size_t size);

#define MP_EACH_PLANNED(function, object, reply)                                         \
    for (struct mp_plan_function * (function) =                                          \
             MP_PLAN_ITEMS(struct mp_plan_function, reply, (object)->plan->functions),   \
                                   *end_ = (function) + (object)->plan->functions.count; \
         (function) < end_; (function)++)
