#include "wrap/exports.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "loader/dynamic.h"
#include "loader/object.h"
#include "wrap/next.h"

#include <sys/auxv.h>
#include <sys/mman.h>

extern MP_HIDDEN const Elf64_Ehdr __ehdr_start;

/* An object whose slots are being changed. */
struct importer {
    uintptr_t bias;
    const Elf64_Phdr *headers;
    size_t header_count;
    /* What a slot that holds `value` should hold. */
    uintptr_t (*choose)(const Elf64_Rela *relocation, uintptr_t value, const void *context);
    const void *context;
};

static struct importer own_importer(void)
{
    const char *start = (const char *)&__ehdr_start;
    return (struct importer){.bias = (uintptr_t)start,
                             .headers = (const Elf64_Phdr *)(start + __ehdr_start.e_phoff),
                             .header_count = __ehdr_start.e_phnum};
}

/* With an `address` of 0, the first of its type. */
static const Elf64_Phdr *segment_of(const struct importer *object, uint32_t type, uintptr_t address)
{
    for (const Elf64_Phdr *at = object->headers; at < object->headers + object->header_count; at++)
        if (at->p_type == type && (!address || address - object->bias - at->p_vaddr < at->p_memsz))
            return at;
    return NULL;
}

/* Pages of code are left alone. A slot that stays as it is leads to a wrapper, which is harmless.
 */
static void overwrite(const struct importer *object, uint64_t *word, uint64_t value)
{
    uintptr_t address = (uintptr_t)word, size = getauxval(AT_PAGESZ), page = address & -size;
    const Elf64_Phdr *segment = segment_of(object, PT_LOAD, address);
    if (!segment || segment->p_flags & PF_X)
        return;
    /* The loader leaves a last, partial page of RELRO writable. */
    bool read_only =
        !(segment->p_flags & PF_W) || segment_of(object, PT_GNU_RELRO, page + size - 1);
    if (read_only && mp_sys(SYS_mprotect, page, size, PROT_READ | PROT_WRITE))
        return;
    mp_store(word, value);
    if (read_only)
        mp_sys(SYS_mprotect, page, size, PROT_READ);
}

static uint64_t dynamic_value(const struct link_map *map, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static void rebind_table(const struct importer *object, const Elf64_Rela *table, size_t from,
                         size_t size)
{
    for (size_t i = from; table && i < size / sizeof *table; i++) {
        unsigned type = ELF64_R_TYPE(table[i].r_info);
        uint64_t *slot = (uint64_t *)(object->bias + table[i].r_offset);
        if ((type != MP_RELOCATION_CALL && type != MP_RELOCATION_GOT &&
             type != MP_RELOCATION_WORD) ||
            (uintptr_t)slot % sizeof *slot)
            continue;
        uintptr_t value = object->choose(&table[i], *slot, object->context);
        if (value != *slot)
            overwrite(object, slot, value);
    }
}

static void rebind(const struct importer *object)
{
    const Elf64_Phdr *dynamic = segment_of(object, PT_DYNAMIC, 0);
    if (!dynamic)
        return;
    struct link_map map = {.l_addr = object->bias,
                           .l_ld = (Elf64_Dyn *)(object->bias + dynamic->p_vaddr)};
    /* The relative ones come first, and name no symbol. */
    rebind_table(object, mp_dynamic_address(&map, DT_RELA), dynamic_value(&map, DT_RELACOUNT),
                 dynamic_value(&map, DT_RELASZ));
    rebind_table(object, mp_dynamic_address(&map, DT_JMPREL), 0, dynamic_value(&map, DT_PLTRELSZ));
}

/* `wrappers` has the address of each withdrawn export, by its slot of mp_next. */
static uintptr_t choose_next(const Elf64_Rela *relocation, uintptr_t value, const void *wrappers)
{
    (void)relocation;
    for (uint32_t index = 0; mp_is_own_code(value) && index < MP_FIRST_OLD; index++)
        if (((const uintptr_t *)wrappers)[index] == value)
            return (uintptr_t)mp_next[index];
    return value;
}

static int rebind_to_next(struct dl_phdr_info *info, size_t size, void *wrappers)
{
    (void)size;
    rebind(&(struct importer){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, choose_next,
                              wrappers});
    return 0;
}

void mp_withdraw_exports(bool (*is_unwanted)(uint32_t index))
{
    const struct link_map *map = mp_own_object();
    struct importer own = own_importer();
    uintptr_t wrappers[MP_FIRST_OLD] = {0};
    bool any = false;
    for (uint32_t index = 0; index < MP_FIRST_OLD; index++) {
        /* Those two are no symbols. */
        if (index == MP_PROBE_futex_wait || index == MP_PROBE_futex_wake || !is_unwanted(index))
            continue;
        Elf64_Sym *symbol = (Elf64_Sym *)mp_dynamic_symbol(map, mp_next_symbol(index));
        if (!symbol || !symbol->st_value)
            continue;
        wrappers[index] = own.bias + symbol->st_value;
        any = true;
        /* The loader passes over a symbol with no value. */
        overwrite(&own, &symbol->st_value, 0);
    }
    if (any)
        dl_iterate_phdr(rebind_to_next, wrappers);
}

static uintptr_t choose_past(const Elf64_Rela *relocation, uintptr_t value, const void *interceptor)
{
    const struct link_map *own = mp_own_object(), *at = interceptor;
    const Elf64_Sym *symbols = mp_dynamic_address(own, DT_SYMTAB);
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
    const char *name = (const char *)mp_dynamic_address(own, DT_STRTAB) + symbol->st_name;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !mp_dynamic_symbol(at, name))
        return value;
    void *function = NULL;
    while (!function && (at = at->l_next))
        function = mp_dynamic_function(at, name);
    return function ? (uintptr_t)function : value;
}

void mp_import_past(const struct link_map *interceptor)
{
    struct importer own = own_importer();
    own.choose = choose_past;
    own.context = interceptor;
    rebind(&own);
}
