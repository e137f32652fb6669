#include "elf/tables.h"

#include "base/compiler.h"
#include "elf/frames.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = sizeof(int32_t) };

struct search {
    const struct mp_elf_object *object;
    struct mp_tables *tables;
    size_t room;
    bool has_failed;
    uint64_t start, size;
    uint8_t *referred; /* a bit for each aligned address from `start` */
};

static uint64_t read_entry(const struct mp_elf_object *object, uint64_t table, size_t width,
                           size_t index)
{
    if (width == sizeof(uint64_t))
        return table % width ? 0 : mp_elf_pointer_at(object, table + index * width);
    size_t available;
    int32_t distance = 0;
    const uint8_t *bytes = mp_elf_bytes(object, table + index * width, 0, &available);
    if (bytes && available >= sizeof distance)
        memcpy(&distance, bytes, sizeof distance);
    return distance ? table + distance : 0;
}

uint64_t mp_table_entry(const struct mp_elf_object *object, const struct mp_table *table,
                        size_t index)
{
    if (index >= table->most)
        return 0;
    uint64_t target =
        table->width ? read_entry(object, table->address, table->width, index) : table->address;
    /* A case that cannot happen leads to where its function ends. */
    return mp_elf_code_around(object, target).end || mp_elf_code_around(object, target - 1).end
               ? target
               : 0;
}

static void add(struct search *search, struct mp_table table)
{
    struct mp_tables *tables = search->tables;
    if (tables->count == search->room) {
        void *grown = reallocarray(tables->by_address, 2 * search->room + 64, sizeof table);
        if (!grown) {
            search->has_failed = true;
            return;
        }
        tables->by_address = grown;
        search->room = 2 * search->room + 64;
    }
    tables->by_address[tables->count++] = table;
}

static void visit(void *context, uint64_t at, uint64_t target)
{
    static const uint8_t widths[] = {0, sizeof(uint64_t), sizeof(int32_t)};
    struct search *search = context;
    if (target - search->start >= search->size)
        return;
    uint64_t bit = (target - search->start) / ALIGNMENT;
    if (target % ALIGNMENT == 0)
        search->referred[bit / 8] |= 1 << bit % 8;
    for (size_t i = 0; at && i < (target % ALIGNMENT ? 1 : MP_COUNT(widths)); i++) {
        struct mp_table table = {.user = at, .address = target, .most = 1, .width = widths[i]};
        if (mp_table_entry(search->object, &table, 0)) {
            add(search, table);
            return;
        }
    }
}

static int compare_addresses(const void *left, const void *right)
{
    const struct mp_table *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static int compare_users(const void *left, const void *right)
{
    const struct mp_table *a = left, *b = right;
    return (a->user > b->user) - (a->user < b->user);
}

/* A table ends where the next thing that the code refers to starts, if not before. */
static void find_ends(const struct search *search)
{
    struct mp_tables *tables = search->tables;
    qsort(tables->by_address, tables->count, sizeof *tables->by_address, compare_addresses);
    for (struct mp_table *table = tables->by_address; table < tables->by_address + tables->count;
         table++) {
        if (table > tables->by_address && table[-1].address == table->address) {
            table->most = table[-1].most;
        } else if (table->width) {
            uint64_t first = (table->address - search->start) / ALIGNMENT, bit = first + 1;
            while (bit < search->size / ALIGNMENT && !(search->referred[bit / 8] >> bit % 8 & 1))
                bit++;
            table->most = (bit - first) * ALIGNMENT / table->width;
        }
    }
}

bool mp_find_tables(const struct mp_elf_object *object, struct mp_tables *tables)
{
    struct search search = {.object = object, .tables = tables, .start = UINT64_MAX};
    const Elf64_Phdr *last = object->segments + object->segment_count;
    uint64_t end = 0;
    for (const Elf64_Phdr *segment = object->segments; segment < last; segment++) {
        if (segment->p_type == PT_LOAD) {
            search.start = MP_MIN(search.start, segment->p_vaddr & -(uint64_t)ALIGNMENT);
            end = MP_MAX(end, segment->p_vaddr + segment->p_filesz);
        }
    }
    search.size = end > search.start ? end - search.start : 0;
    search.referred = calloc(search.size / ALIGNMENT / 8 + 1, 1);
    if (!search.referred)
        return false;
    for (const Elf64_Phdr *segment = object->segments; segment < last; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            mp_arch_scan_addresses(object->image + segment->p_offset, segment->p_filesz,
                                   segment->p_vaddr, object->is_fixed, visit, &search);
    size_t size = tables->count * sizeof *tables->by_user;
    if (size && (tables->by_user = malloc(size))) {
        find_ends(&search);
        memcpy(tables->by_user, tables->by_address, size);
        qsort(tables->by_user, tables->count, sizeof *tables->by_user, compare_users);
    }
    free(search.referred);
    return !search.has_failed && (!size || tables->by_user);
}

void mp_tables_free(struct mp_tables *tables)
{
    free(tables->by_address);
    free(tables->by_user);
}

static int compare_with_user(const void *key, const void *element)
{
    const struct mp_instruction *instruction = key;
    uint64_t user = ((const struct mp_table *)element)->user;
    return (instruction->address > user) - (instruction->address + instruction->length <= user);
}

const struct mp_table *mp_table_used_by(const struct mp_tables *tables,
                                        const struct mp_instruction *instruction)
{
    return tables->count ? bsearch(instruction, tables->by_user, tables->count,
                                   sizeof *tables->by_user, compare_with_user)
                         : NULL;
}
