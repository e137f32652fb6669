/* The tables of code addresses that an object's code refers to: of cases, labels or functions. */
#pragma once

#include "elf/object.h"

/* A lone address in the code is a table too, with a `width` of 0. */
struct mp_table {
    uint64_t user; /* lies in the instruction that seems to refer to it */
    uint64_t address;
    uint32_t most; /* entries, before something else starts */
    uint8_t width; /* of a whole address, or of a 32-bit distance from the table */
};

struct mp_tables {
    struct mp_table *by_address, *by_user; /* each has one for every use */
    size_t count;
};

/* Searches all of the object's code. Returns false if memory runs out. */
bool mp_find_tables(const struct mp_elf_object *object, struct mp_tables *tables);
void mp_tables_free(struct mp_tables *tables);

/* The one that an instruction refers to, or NULL. */
const struct mp_table *mp_table_used_by(const struct mp_tables *tables,
                                        const struct mp_instruction *instruction);

/* Where an entry leads; 0 past the table's end. */
uint64_t mp_table_entry(const struct mp_elf_object *object, const struct mp_table *table,
                        size_t index);
