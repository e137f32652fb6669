/* The texts by which frames and stacks are shown. Each is for the caller to free. */
#pragma once

#include "symbols/symbolizer.h"

/* These give a frame's `label` and `lasting_label`. */
char *mp_frame_label(const struct mp_named_frame *frame, struct mp_distinction distinction);
char *mp_frame_lasting_label(const struct mp_named_frame *frame, struct mp_distinction distinction);

/* These give a stack's `key` and `identity`. `is_chain` if it has several return addresses. */
char *mp_stack_key(const struct mp_stack *stack, bool is_chain);
char *mp_stack_identity(const struct mp_stack *stack, const char *plain_key);
