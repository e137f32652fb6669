#include "launch/sanitizers.h"

#include "base/text.h"
#include "common/memory.h"
#include "profile/sanitizers.h"

/* The first section of that type, or NULL. `strings` is the section that has its names. */
static Elf_Data *table_of(Elf *elf, uint32_t type, size_t *strings)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == type) {
            *strings = header.sh_link;
            return elf_getdata(section, NULL);
        }
    }
    return NULL;
}

static bool defines(const void *elf, const char *wanted)
{
    size_t strings = 0;
    Elf_Data *symbols = table_of((Elf *)elf, SHT_DYNSYM, &strings);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr((Elf *)elf, strings, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && name && !strcmp(name, wanted))
            return true;
    }
    return false;
}

static bool needs(Elf *elf, const char *library)
{
    size_t strings = 0;
    Elf_Data *entries = table_of(elf, SHT_DYNAMIC, &strings);
    GElf_Dyn entry;
    for (int i = 0; library && gelf_getdyn(entries, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, strings, entry.d_un.d_val) : NULL;
        if (name && mp_after(mp_base_name(name), library))
            return true;
    }
    return false;
}

char *mp_sanitizer_obstacle(const char *path, Elf *elf)
{
    const struct mp_sanitizer *sanitizer = mp_sanitizer_in(elf, defines);
    const Elf *ahead = sanitizer ? elf : NULL;
    for (size_t i = 0; !sanitizer && i < MP_COUNT(mp_sanitizers); i++)
        if (needs(elf, mp_sanitizers[i].gcc_library) || needs(elf, mp_sanitizers[i].clang_library))
            sanitizer = &mp_sanitizers[i];
    if (!sanitizer)
        return NULL;
    return mp_sprintf("%s is built with %s, %s", path, sanitizer->name,
                      mp_sanitizer_restriction(sanitizer, ahead, defines).effect);
}
