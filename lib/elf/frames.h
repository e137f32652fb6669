/* What an object's unwind tables say about its code. */
#pragma once

#include "elf/object.h"

/* The frame of the instructions from `start` to `end`. */
struct mp_elf_frame {
    uint64_t start, end;
    int base;       /* the DWARF register that the frame's address is reckoned from, or -1 */
    int64_t offset; /* from that register */
    bool has_caller;
};

bool mp_elf_frame_at(const struct mp_elf_object *object, uint64_t address,
                     struct mp_elf_frame *frame);

/* The code of the last FDE that starts at or before `address`; empty if none is known. */
struct mp_elf_extent mp_elf_described_before(const struct mp_elf_object *object, uint64_t address);

/* The function, or part of one, that holds `address`, by its symbol or its FDE; empty if none. */
struct mp_elf_extent mp_elf_code_around(const struct mp_elf_object *object, uint64_t address);
