/*
 * Turns addresses into names. An object is opened only when an address in it is asked for, and
 * every answer is cached and lives as long as the symbolizer. A file is used only if its build id
 * is the recorded one. Not thread-safe.
 */
#pragma once

#include "symbols/namesakes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How a file without a build id is recognised. Times are Unix times, and 0 is not known. */
struct mp_file_marks {
    uint64_t size, modified_ns;
    uint64_t ended_ns; /* of the process, for want of those: a later file is another */
    bool removed;      /* while the process had it, so no file is known to be it */
};

/* An address as linked, in the object that the dump recorded. */
struct mp_object_address {
    const char *path;     /* NULL for generated code, whose address is absolute */
    const char *build_id; /* hex digits; may be empty */
    uint64_t address;
    struct mp_file_marks marks;
};

/* Whose code a frame is: see owners.h. */
enum mp_owner {
    MP_OWNER_RUNTIME, /* a standard library's, the loader's or an allocator's; or not known */
    MP_OWNER_WRAPPER, /* such as xmalloc */
    MP_OWNER_USER,
};

struct mp_named_frame {
    const char *name;   /* readable; "libfoo.so+0x1234" where no symbol covers the address */
    const char *symbol; /* as linked; NULL if there is none */
    const char *file;   /* NULL without line information */
    unsigned line;
    const char *origin; /* else perhaps the code's "FILE:LINE", if it is not known whose that is */
    const char *object; /* the object's file name, without its folder */
    uint64_t address;
    bool has_name; /* false if the name is only an offset */
    bool inlined;  /* into the next frame */
    bool shim;     /* a language's own wrapper, such as std::mutex::lock */
    enum mp_owner owner;

    /* The name, with what tells it from namesakes; the second leaves out what a rebuild changes. */
    const char *label, *lasting_label;
    struct mp_distinction site; /* what its description needs besides */
    struct mp_namesake namesake;
    const char *lineage; /* equal for an object's copies and its rebuilds at one path */
};

/* The frames of one or more return addresses, innermost first, with inlined calls spelled out. */
struct mp_stack {
    const struct mp_named_frame *frames;
    size_t count;  /* at least 1: no address at all gives "(unknown)" */
    size_t caller; /* the first frame that is not a shim; if all are, the last */
    /* The frames from the caller outwards: "parse_row (csv.c:12) < load (csv.c:80)". */
    const char *key;
    /* To gather by: unlike the key it never changes, and it differs for namesakes. */
    const char *identity;
};

/* "parse_row (csv.c:12)", or as much of it as is known. The caller frees it. */
char *mp_frame_describe(const struct mp_named_frame *frame);

struct mp_symbolizer;

/* With a sysroot (may be NULL), recorded paths and debug files are looked up below it first. */
struct mp_symbolizer *mp_symbolizer_new(const char *sysroot);
void mp_symbolizer_free(struct mp_symbolizer *symbolizer); /* accepts NULL */
const char *mp_symbolizer_sysroot(const struct mp_symbolizer *symbolizer);

/* Never NULL. Once they are labelled, stacks with equal keys are one call site. */
const struct mp_stack *mp_symbolize(struct mp_symbolizer *symbolizer,
                                    const struct mp_object_address *returns, size_t count);

/* The same, but if a frame is the user's own, all that are not count as shims. */
const struct mp_stack *mp_symbolize_own(struct mp_symbolizer *symbolizer,
                                        const struct mp_object_address *returns, size_t count);

/* One of the symbolizer's frames alone. Its key and identity are those of its source line. */
const struct mp_stack *mp_symbolize_line(struct mp_symbolizer *symbolizer,
                                         const struct mp_named_frame *frame);

/* Whether the caller is the user's own code, and not what stands in for want of that. */
static inline bool mp_stack_is_own(const struct mp_stack *stack)
{
    return stack->frames[stack->caller].owner == MP_OWNER_USER;
}

/* Qualifies the labels and keys that collide among all the stacks given out so far. */
void mp_symbolizer_label(struct mp_symbolizer *symbolizer);

/* The same in two steps, where only the stacks within each call of the first stand side by side. */
void mp_symbolizer_compare(struct mp_symbolizer *symbolizer, const struct mp_stack *const *stacks,
                           size_t count);
void mp_symbolizer_relabel(struct mp_symbolizer *symbolizer);

/* The name of the function round a return address, or NULL. Reads no debug information. */
const char *mp_symbolize_function(struct mp_symbolizer *symbolizer, struct mp_object_address at);

/* The variable that covers an address, as "hot_lock" or "pool+0x40", or NULL. */
const char *mp_symbolize_data(struct mp_symbolizer *symbolizer, struct mp_object_address at);

/*
 * Sentences about the objects asked for so far that were missing, had changed or leave names in
 * doubt, for the reader of the result. NULL past the last.
 */
const char *mp_symbolizer_warning(const struct mp_symbolizer *symbolizer, size_t index);
