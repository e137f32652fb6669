/*
 * What the planner tells measure.so about functions. The two are built together, so this is private
 * to them. Addresses are those of the running process; texts and lists are offsets into the reply.
 */
#pragma once

#include "patterns/patterns.h"
#include "visit/journal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of the request, with the planner's own name as argument 0: see planner/requests.h. */
enum { MP_FIRST_OBJECT_ARGUMENT = 7, MP_WRAPPED_ELSEWHERE = 1, MP_WRAPPED_OBJECT_SHIFT = 48 };

/* What the entry stub needs to know of a measured function. */
struct mp_detour {
    uint64_t self;   /* this record's address, for its thunk to pass on */
    uint64_t resume; /* runs the function without measuring it */
    uint16_t probe;
    bool has_role; /* as its descriptor says, which the inline path does not read */
    bool count_only;
    bool is_loader_hook;   /* not measured: its calls tell of changes to the list of objects */
    uint8_t mpi_signature; /* see mpi_sizes.c; 0 for none */
    uint8_t omp_entry;     /* see omp_regions.c; 0 for none */
};

/* Bytes of the object to replace, if they are still as the file has them. */
struct mp_plan_edit {
    uint64_t address;
    uint8_t length;
    uint8_t before[MP_LONGEST_EDIT], after[MP_LONGEST_EDIT];
    bool is_island;
};

struct mp_plan_list {
    uint32_t offset, count;
};

/* A part of the reply. */
#define MP_PLAN_ITEMS(type, reply, list) ((type *)((reply) + (list).offset))

enum mp_fixup_meaning { MP_ADDRESS_IN_AREA, MP_DISTANCE_TO_AREA, MP_DISTANCE_TO_OBJECT };

enum mp_fixup_form {
    MP_FIXUP_FIELD,  /* the bits stand together, from `shift` on */
    MP_FIXUP_LEB128, /* seven to a byte */
    MP_FIXUP_ADRP,   /* as in that instruction of AArch64 */
};

/* A signed number in the code or the edits that depends on where the object and its area lie. */
struct mp_plan_fixup {
    uint32_t offset;
    uint8_t meaning : 4, form : 4;
    uint8_t shift, bits;
    uint8_t scale; /* it counts units of 2^scale bytes */
};

#define MP_ADDRESS_FIXUP ((struct mp_plan_fixup){.meaning = MP_ADDRESS_IN_AREA, .bits = 64})

struct mp_plan_function {
    uint64_t address;
    uint64_t detour, thunk; /* in the object's thunk area; 0 without a patch */
    uint32_t name;
    uint32_t source;             /* what tells it from namesakes in its object, or "" */
    uint32_t rules;              /* of a lock function, as written; or 0 */
    uint32_t label;              /* what to list as unresolved, should it come to that */
    struct mp_plan_list edits;   /* of mp_plan_edit */
    struct mp_plan_list exports; /* of uint32_t: its entries in .dynsym */
    uint16_t catalog;            /* the wrapper that calls it, or MP_CATALOG_SIZE */
    struct mp_purpose purpose;
    uint8_t binding;
    bool indirect, count_only, is_loader_hook;
    bool has_own_row;   /* a wrapper calls it, but the patch counts under `name` */
    bool slots_suffice; /* every call to it comes through a relocation or dlsym() */
    bool is_settled;    /* set by measure.so if it is bound already, or no probe number is left */
};

struct mp_plan_object {
    /* The bytes for its thunk area. The first word is left for the address of the entry stub. */
    struct mp_plan_list code;
    struct mp_plan_list functions; /* of mp_plan_function, by address */
    struct mp_plan_list edits;     /* of mp_plan_edit: those of all its functions */
    struct mp_plan_list fixups;    /* of mp_plan_fixup */
    uint64_t bias, thunk_area;     /* that it is fitted to */
    struct mp_plan_list build_id;
    uint64_t build_id_address;
    uint64_t frames; /* where in the thunk area its unwind tables start; 0 if it has none */
};

enum mp_remark_kind {
    MP_REMARK_FOUND,   /* the pattern `subject` matches something */
    MP_REMARK_MISSING, /* it matches nothing */
    MP_REMARK_REFUSED, /* `subject` was found and cannot be measured */
    MP_REMARK_NOTE,    /* `subject` is the kind of note */
};

struct mp_plan_remark {
    uint32_t kind;
    uint32_t pattern; /* its position in the setting, when found or missing */
    uint32_t subject, text;
};

/* Stands at the end of the reply. */
struct mp_plan_summary {
    struct mp_plan_list objects; /* of mp_plan_object, as in the request */
    struct mp_plan_list remarks; /* of mp_plan_remark */
};

static inline const struct mp_plan_summary *mp_summary_of(const char *reply, size_t size)
{
    return (const struct mp_plan_summary *)(reply + size) - 1;
}
