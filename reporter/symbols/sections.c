#include "symbols/sections.h"

#include "base/text.h"

#include <gelf.h>
#include <string.h>

static const char *name_of(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *mp_debug_section(Elf *elf, const char *name)
{
    Elf_Scn *last = NULL; /* in gcc's .dwo files, those for types come first */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = name_of(elf, &header), *rest = mp_after(found, ".debug_");
        if ((rest || (rest = mp_after(found, ".zdebug_"))) && !strcmp(rest, name))
            last = section;
    }
    return last;
}

struct mp_bytes mp_debug_bytes(Elf *elf, const char *name)
{
    Elf_Scn *section = mp_debug_section(elf, name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) ||
        (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
        return (struct mp_bytes){0};
    /* This fails if it has been done before. */
    if (mp_after(name_of(elf, &header), ".z"))
        elf_compress_gnu(section, 0, 0);
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct mp_bytes){data->d_buf, data->d_size}
                               : (struct mp_bytes){0};
}

struct mp_bytes mp_take_bytes(struct mp_bytes *bytes, uint64_t size)
{
    if (!bytes->left || size > bytes->left)
        return *bytes = (struct mp_bytes){0};
    bytes->at += size;
    bytes->left -= size;
    return (struct mp_bytes){bytes->at - size, size};
}

struct mp_bytes mp_bytes_from(struct mp_bytes bytes, uint64_t offset)
{
    mp_take_bytes(&bytes, offset);
    return bytes;
}

uint64_t mp_take_number(struct mp_bytes *bytes, size_t size)
{
    struct mp_bytes taken = mp_take_bytes(bytes, size);
    uint64_t number = 0;
    while (taken.left--)
        number = number << 8 | taken.at[taken.left];
    return number;
}

static uint64_t take_leb(struct mp_bytes *bytes, bool is_signed)
{
    uint64_t number = 0, byte = 0x80, shift = 0;
    for (; byte & 0x80; shift += 7) {
        byte = mp_take_number(bytes, 1);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
    }
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

uint64_t mp_take_uleb(struct mp_bytes *bytes)
{
    return take_leb(bytes, false);
}

int64_t mp_take_sleb(struct mp_bytes *bytes)
{
    return (int64_t)take_leb(bytes, true);
}

struct mp_bytes mp_take_table(struct mp_bytes *bytes, size_t *offset_size)
{
    uint64_t length = mp_take_number(bytes, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return mp_take_bytes(bytes, length == UINT32_MAX ? mp_take_number(bytes, 8) : length);
}
