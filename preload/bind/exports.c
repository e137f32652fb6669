#include "bind/exports.h"

#include "bind/rebind.h"
#include "loader/dynamic.h"
#include "loader/object.h"
#include "runtime/next.h"

extern MP_HIDDEN const Elf64_Ehdr __ehdr_start;

static struct mp_loaded own_object(void)
{
    const char *start = (const char *)&__ehdr_start;
    return (struct mp_loaded){
        .mapped = {.bias = (uintptr_t)start,
                   .headers = (const Elf64_Phdr *)(start + __ehdr_start.e_phoff),
                   .header_count = __ehdr_start.e_phnum}};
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
    mp_rebind(&(struct mp_loaded){.mapped = mp_object_listed(info)}, choose_next, wrappers,
              MP_FOR_GOOD);
    return 0;
}

void mp_withdraw_exports(bool (*is_unwanted)(uint32_t index))
{
    const struct link_map *map = mp_own_object();
    struct mp_loaded own = own_object();
    uintptr_t wrappers[MP_FIRST_OLD] = {0};
    bool any = false;
    for (uint32_t index = 0; index < MP_FIRST_OLD; index++) {
        if (mp_is_part_of_call(index) || !is_unwanted(index))
            continue;
        Elf64_Sym *symbol = (Elf64_Sym *)mp_dynamic_symbol(map, mp_next_symbol(index));
        if (!symbol || !symbol->st_value)
            continue;
        wrappers[index] = own.mapped.bias + symbol->st_value;
        any = true;
        /* The loader passes over a symbol with no value. */
        mp_overwrite_slot(&own, &symbol->st_value, 0);
    }
    if (any && mp_is_preloaded())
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
    mp_rebind(&own, choose_past, interceptor, MP_FOR_GOOD);
}
