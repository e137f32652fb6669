#include "bind/rebind.h"

#include "arch_relocations.h"
#include "base/sys.h"

#include <sys/auxv.h>
#include <sys/mman.h>

void mp_overwrite_slot(const struct mp_loaded *object, uint64_t *word, uint64_t value)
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

void mp_rebind(const struct mp_loaded *object, mp_slot_chooser *choose, const void *context)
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
                mp_overwrite_slot(object, slot, value);
        }
    }
}
