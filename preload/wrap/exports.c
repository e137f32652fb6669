#include "wrap/exports.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "bind/loaded.h"
#include "loader/dynamic.h"
#include "loader/object.h"
#include "wrap/next.h"

#include <sys/auxv.h>
#include <sys/mman.h>

extern MP_HIDDEN const Elf64_Ehdr __ehdr_start;

/* What a slot that holds `value` should hold. */
typedef uintptr_t chooser(const Elf64_Rela *relocation, uintptr_t value, const void *context);

static struct mp_loaded own_object(void)
{
    const char *start = (const char *)&__ehdr_start;
    return (struct mp_loaded){
        .mapped = {.bias = (uintptr_t)start,
                   .headers = (const Elf64_Phdr *)(start + __ehdr_start.e_phoff),
                   .header_count = __ehdr_start.e_phnum}};
}

/* Pages of code are left alone: a slot that stays as it is still leads to a wrapper. */
static void overwrite(const struct mp_loaded *object, uint64_t *word, uint64_t value)
{
    uintptr_t address = (uintptr_t)word, size = getauxval(AT_PAGESZ), page = address & -size;
    const Elf64_Phdr *segment = mp_loaded_segment(object, PT_LOAD, address);
    if (!segment || segment->p_flags & PF_X)
        return;
    /* The loader leaves a last, partial page of RELRO writable. */
    bool read_only =
        !(segment->p_flags & PF_W) || mp_loaded_segment(object, PT_GNU_RELRO, page + size - 1);
    if (read_only && mp_sys(SYS_mprotect, page, size, PROT_READ | PROT_WRITE))
        return;
    mp_store(word, value);
    if (read_only)
        mp_sys(SYS_mprotect, page, size, PROT_READ);
}

static void rebind(const struct mp_loaded *object, chooser *choose, const void *context)
{
    const Elf64_Rela *tables[] = {mp_loaded_table(object, DT_RELA),
                                  mp_loaded_table(object, DT_JMPREL)};
    const size_t sizes[] = {mp_loaded_dynamic(object, DT_RELASZ),
                            mp_loaded_dynamic(object, DT_PLTRELSZ)};
    /* The relative ones come first, and name no symbol. */
    const size_t skipped[] = {mp_loaded_dynamic(object, DT_RELACOUNT), 0};
    for (size_t table = 0; table < MP_COUNT(tables); table++) {
        for (size_t i = skipped[table]; i < sizes[table] / sizeof(Elf64_Rela); i++) {
            const Elf64_Rela *relocation = &tables[table][i];
            unsigned type = ELF64_R_TYPE(relocation->r_info);
            uint64_t *slot = (uint64_t *)(object->mapped.bias + relocation->r_offset);
            if ((type != MP_RELOCATION_CALL && type != MP_RELOCATION_GOT &&
                 type != MP_RELOCATION_WORD) ||
                (uintptr_t)slot % sizeof *slot)
                continue;
            uintptr_t value = choose(relocation, *slot, context);
            if (value != *slot)
                overwrite(object, slot, value);
        }
    }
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
    rebind(&(struct mp_loaded){.mapped = mp_object_listed(info)}, choose_next, wrappers);
    return 0;
}

void mp_withdraw_exports(bool (*is_unwanted)(uint32_t index))
{
    const struct link_map *map = mp_own_object();
    struct mp_loaded own = own_object();
    uintptr_t wrappers[MP_FIRST_OLD] = {0};
    bool any = false;
    for (uint32_t index = 0; index < MP_FIRST_OLD; index++) {
        /* Those two are no symbols. */
        if (index == MP_PROBE_futex_wait || index == MP_PROBE_futex_wake || !is_unwanted(index))
            continue;
        Elf64_Sym *symbol = (Elf64_Sym *)mp_dynamic_symbol(map, mp_next_symbol(index));
        if (!symbol || !symbol->st_value)
            continue;
        wrappers[index] = own.mapped.bias + symbol->st_value;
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
    struct mp_loaded own = own_object();
    rebind(&own, choose_past, interceptor);
}
