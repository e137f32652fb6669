/* A function's instructions, and what they say about wrapping it. */
#pragma once

#include "elf/instructions.h"
#include "elf/object.h"

struct mp_body {
    const struct mp_elf_object *object;
    const struct mp_elf_symbol *symbol;
    struct mp_instruction *instructions;
    size_t count;
    bool whole; /* false if decoding stopped before the end */
};

struct mp_body mp_body_decode(const struct mp_elf_object *object,
                              const struct mp_elf_symbol *symbol);
void mp_body_free(struct mp_body *body);

bool mp_body_has_flow(const struct mp_body *body, enum mp_flow flow);

/* Where the unused bytes after the function end; its own end if there are none. */
uint64_t mp_body_padding_end(const struct mp_body *body);

/* Bit n is set if a jump table or a computed label of the function may lead n bytes into it. */
uint32_t mp_body_computed_entries(const struct mp_body *body);

/*
 * Whether it, or a function that it ends by jumping to, would notice another return address.
 * `known` keeps the answers: a byte for each of the object's symbols, zero at first.
 */
bool mp_body_reads_return_address(const struct mp_body *body, uint8_t *known);
