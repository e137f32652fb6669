#include "symbols/dwarf_image.h"

#include "common/memory.h"

#include <stdio.h>

#define FILE_OFFSET(member) \
    (offsetof(struct mp_dwarf_image, member) - offsetof(struct mp_dwarf_image, header))

enum { NAMES = 1, FIRST_SECTION };

struct mp_dwarf_image *mp_dwarf_image_new(const char *const *names, const struct mp_bytes *bytes,
                                          size_t count)
{
    struct mp_dwarf_image *image = mp_allocate(1, sizeof *image);
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = FILE_OFFSET(none),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = FIRST_SECTION + count,
        .e_shstrndx = NAMES};
    image->names = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = FILE_OFFSET(text), .sh_size = sizeof image->text};
    for (size_t i = 0, at = 1; i < count; i++) {
        image->sections[i] = (Elf64_Shdr){.sh_name = at, .sh_type = SHT_PROGBITS};
        at += sprintf(image->text + at, ".debug_%s", names[i]) + 1;
    }
    image->elf = elf_memory((char *)&image->header, FILE_OFFSET(text) + sizeof image->text);
    for (size_t i = 0; i < count; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(image->elf, FIRST_SECTION + i), NULL);
        if (!data)
            mp_out_of_memory();
        data->d_buf = (void *)bytes[i].at;
        data->d_size = bytes[i].left;
    }
    image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    return image;
}

void mp_dwarf_image_free(struct mp_dwarf_image *image)
{
    if (!image)
        return;
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    free(image);
}
