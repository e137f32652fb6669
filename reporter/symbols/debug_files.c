#include "symbols/debug_files.h"

#include "base/text.h"
#include "common/files.h"
#include "symbols/sections.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* What tells the right file: its build id, or else the checksum in the debug link. */
struct identity {
    const void *build_id;
    ssize_t length;
    GElf_Word checksum;
    bool lacks_symbols;
};

struct match {
    int fd;
    const char *root, *path;
};

void mp_search_add(struct mp_search *search, const char *root, const char *path)
{
    char *real = mp_real_path(root, path);
    if (real && strcmp(real, search->files.items[0]) != 0)
        *MP_PUSH(search->files) = real;
    else
        free(real);
}

static int folder_length(const char *path)
{
    return (int)(mp_base_name(path) - path);
}

void mp_add_beside(mp_strings *paths, const struct mp_search *search, const char *name)
{
    MP_EACH (file, search->files)
        *MP_PUSH(*paths) =
            mp_sprintf("%.*s%s", *name == '/' ? 0 : folder_length(*file), *file, name);
}

Elf *mp_map_elf(int fd)
{
    if (fd < 0)
        return NULL;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    elf_cntl(elf, ELF_C_FDREAD);
    close(fd);
    return elf;
}

static struct match first_match(const char *root, mp_strings paths, mp_file_test *fits,
                                const void *wanted)
{
    MP_EACH (path, paths) {
        int fd = mp_open_regular(root, *path);
        if (fd < 0)
            continue;
        Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
        bool matches = elf_kind(elf) == ELF_K_ELF && fits(elf, wanted);
        elf_end(elf);
        if (matches)
            return (struct match){fd, root, *path};
        close(fd);
    }
    return (struct match){.fd = -1};
}

static struct match find(const struct mp_search *search, mp_strings paths, mp_file_test *fits,
                         const void *wanted)
{
    struct match match = first_match(search->sysroot, paths, fits, wanted);
    return match.fd < 0 && search->sysroot ? first_match(NULL, paths, fits, wanted) : match;
}

Elf *mp_search_for(const struct mp_search *search, mp_strings paths, mp_file_test *fits,
                   const void *wanted)
{
    int fd = find(search, paths, fits, wanted).fd;
    mp_strings_free(&paths);
    return mp_map_elf(fd);
}

char *mp_build_id_path(const char *hex)
{
    return strlen(hex) > 2 ? mp_sprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2)
                           : NULL;
}

static mp_strings paths_by_build_id(const struct identity *wanted)
{
    mp_strings paths = {0};
    if (wanted->length < 2 || wanted->length > MP_LONGEST_BUILD_ID)
        return paths;
    char hex[2 * MP_LONGEST_BUILD_ID + 1];
    for (ssize_t i = 0; i < wanted->length; i++)
        sprintf(hex + 2 * i, "%02x", ((const uint8_t *)wanted->build_id)[i]);
    *MP_PUSH(paths) = mp_build_id_path(hex);
    return paths;
}

static bool has_identity(Elf *elf, const void *context)
{
    const struct identity *wanted = context;
    if (wanted->length > 0) {
        const void *found;
        return dwelf_elf_gnu_build_id(elf, &found) == wanted->length &&
               !memcmp(found, wanted->build_id, wanted->length);
    }
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted->checksum;
}

static bool has_symbols(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return true;
    return false;
}

/* A debug file may be called what its object is, which has the same build id. */
static bool is_debug_file(Elf *elf, const void *context)
{
    const struct identity *wanted = context;
    return (mp_debug_section(elf, "info") || (wanted->lacks_symbols && has_symbols(elf))) &&
           has_identity(elf, wanted);
}

/* For /usr/bin/ls: /usr/bin, /usr/bin/.debug, and /usr/bin, /bin and / in the debug folder. */
static void add_linked(mp_strings *paths, const char *object, const char *name)
{
    const char *end = mp_base_name(object);
    *MP_PUSH(*paths) = mp_sprintf("%.*s%s", folder_length(object), object, name);
    *MP_PUSH(*paths) = mp_sprintf("%.*s.debug/%s", folder_length(object), object, name);
    for (const char *at = object; at < end; at++)
        if (*at == '/')
            *MP_PUSH(*paths) = mp_sprintf(DEBUG_FOLDER "%.*s%s", (int)(end - at), at, name);
}

int mp_open_debug_file(struct mp_search *search, Elf *object)
{
    struct identity wanted = {.lacks_symbols = !has_symbols(object)};
    wanted.length = dwelf_elf_gnu_build_id(object, &wanted.build_id);
    const char *link = dwelf_elf_gnu_debuglink(object, &wanted.checksum);
    mp_strings paths = paths_by_build_id(&wanted);
    MP_EACH (file, search->files) {
        if (link) {
            add_linked(&paths, *file, link);
        } else if (wanted.length > 0) {
            char *guess = mp_sprintf("%s.debug", mp_base_name(*file));
            add_linked(&paths, *file, guess);
            add_linked(&paths, *file, mp_base_name(*file));
            free(guess);
        }
    }
    struct match match = find(search, paths, is_debug_file, &wanted);
    if (match.fd >= 0)
        mp_search_add(search, match.root, match.path);
    mp_strings_free(&paths);
    return match.fd;
}

static bool is_alternate_file(Elf *elf, const void *wanted)
{
    Dwarf *dwarf = has_identity(elf, wanted) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    bool is_readable = dwarf;
    dwarf_end(dwarf);
    return is_readable;
}

int mp_open_alternate_file(const struct mp_search *search, Dwarf *dwarf)
{
    struct identity wanted = {0};
    const char *link;
    wanted.length = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &wanted.build_id);
    if (wanted.length <= 0)
        return -1;
    mp_strings paths = paths_by_build_id(&wanted);
    char *in_dwz_folder = mp_sprintf(".dwz/%s", mp_base_name(link));
    mp_add_beside(&paths, search, link);
    mp_add_beside(&paths, search, in_dwz_folder);
    *MP_PUSH(paths) = mp_sprintf(DEBUG_FOLDER "/%s", in_dwz_folder);
    *MP_PUSH(paths) = mp_sprintf(DEBUG_FOLDER "/%s", mp_base_name(link));
    free(in_dwz_folder);
    int fd = find(search, paths, is_alternate_file, &wanted).fd;
    mp_strings_free(&paths);
    return fd;
}
