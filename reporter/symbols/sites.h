/* The symbolizer, applied to what a section of a dump holds. Answers outlive the section. */
#pragma once

#include "dump/section.h"
#include "symbols/symbolizer.h"

struct mp_object_address mp_frame_address(const struct mp_section *section,
                                          struct mp_dump_frame frame);

const struct mp_stack *mp_symbolize_stack(struct mp_symbolizer *symbolizer,
                                          const struct mp_section *section,
                                          const struct mp_dump_stack *stack);

/*
 * The same, but `caller` is the first frame of the user's own code, if mp_stack_is_own(). Either
 * keeps a copy of every frame: for thousands of full stacks, use the next two.
 */
const struct mp_stack *mp_symbolize_origin(struct mp_symbolizer *symbolizer,
                                           const struct mp_section *section,
                                           const struct mp_dump_stack *stack);

typedef MP_VECTOR(const struct mp_named_frame *) mp_named_frames;

/*
 * Replaces what `frames` holds with the stack's frames, at least one, innermost first. They are
 * the symbolizer's, which keeps them once for each address.
 */
void mp_symbolize_frames(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                         const struct mp_dump_stack *stack, mp_named_frames *frames);

/* The origin alone, whose key reads "load_rows (app.cc:12)": one identity for a source line. */
const struct mp_stack *mp_origin_line(struct mp_symbolizer *symbolizer,
                                      const struct mp_section *section,
                                      const struct mp_dump_stack *stack);

/* A NULL site gives "(unknown)". */
const struct mp_stack *mp_symbolize_site(struct mp_symbolizer *symbolizer,
                                         const struct mp_section *section,
                                         const struct mp_dump_site *site);

/* A measured function's name, demangled and without parameters. The caller frees it. */
char *mp_function_readable(const struct mp_dump_function *function);

/* For commands: prints the symbolizer's warnings. */
void mp_symbolizer_warn(const struct mp_symbolizer *symbolizer);
