/* The bytes of DWARF sections, for the tables that libdw does not read as we need them. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reading moves `at`. A read past the end gives 0, and leaves nothing. */
struct mp_bytes {
    const uint8_t *at;
    size_t left;
};

/* The section called .debug_NAME, or NULL. */
Elf_Scn *mp_debug_section(Elf *elf, const char *name);
/* Its bytes, decompressed; none if there is no such section. They belong to `elf`. */
struct mp_bytes mp_debug_bytes(Elf *elf, const char *name);

/* Takes the next `size` bytes. */
struct mp_bytes mp_take_bytes(struct mp_bytes *bytes, uint64_t size);
/* What follows the first `offset`. */
struct mp_bytes mp_bytes_from(struct mp_bytes bytes, uint64_t offset);

uint64_t mp_take_number(struct mp_bytes *bytes, size_t size);
uint64_t mp_take_uleb(struct mp_bytes *bytes);
int64_t mp_take_sleb(struct mp_bytes *bytes);
/* Takes a table that starts with its length, which also tells the size of its offsets. */
struct mp_bytes mp_take_table(struct mp_bytes *bytes, size_t *offset_size);

/* Linkers leave the code that they discard at 0, 1, -1 or -2, where it would cover real code. */
static inline bool mp_is_tombstone(uint64_t address)
{
    return address <= 1 || address >= UINT64_MAX - 1;
}
