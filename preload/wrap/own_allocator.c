#include "wrap/own_allocator.h"

#include "base/compiler.h"
#include "base/sys.h"
#include "base/text.h"
#include "loader/dynamic.h"
#include "patterns/allocators.h"
#include "profile/catalog.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "wrap/allocator_signs.h"

#include <sys/mman.h>

/* A program's table of up to this many symbols is read without a further reason. */
enum { FEW_SYMBOLS = 4096 };

static bool exports_allocator(const struct link_map *map)
{
    static const char *const names[] = {"mallocx",      "je_mallocx", "je_malloc", "_rjem_mallocx",
                                        "_rjem_malloc", "mi_malloc",  "tc_malloc"};
    for (size_t i = 0; i < MP_COUNT(names); i++)
        if (mp_dynamic_symbol(map, names[i]))
            return true;
    return false;
}

/* As under -Bsymbolic-functions: the loader never binds the object's own calls to the wrapper. */
static bool keeps_to_itself(const struct link_map *map, const char *name)
{
    const ElfW(Sym) *symbol = mp_dynamic_symbol(map, name);
    return symbol && !mp_relocates_symbol(
                         map, symbol - (const ElfW(Sym) *)mp_dynamic_address(map, DT_SYMTAB));
}

static bool binds_allocator_itself(const struct link_map *map)
{
    return keeps_to_itself(map, "malloc") || keeps_to_itself(map, "_Znwm");
}

/* Allocators give memory back with madvise(), and an operator new must be able to throw. */
static bool imports_suggest_allocator(const struct link_map *map)
{
    static const char *const unwinding[] = {"_Unwind_Resume", "_Unwind_RaiseException",
                                            "_dl_find_object", "dl_iterate_phdr"};
    if (mp_imports(map, "madvise"))
        return true;
    if (mp_imports(map, "_Znwm"))
        return false;
    for (size_t i = 0; i < MP_COUNT(unwinding); i++)
        if (mp_imports(map, unwinding[i]))
            return true;
    return false;
}

struct file {
    const char *bytes;
    size_t size;
};

/* NULL if it does not lie within the file. */
static const void *part_of(struct file file, uint64_t offset, uint64_t size, size_t alignment)
{
    return offset <= file.size && size <= file.size - offset && offset % alignment == 0
               ? file.bytes + offset
               : NULL;
}

static bool table_has_allocator(struct file file, const ElfW(Shdr) * table,
                                const ElfW(Shdr) * strings, const struct link_map *map)
{
    const ElfW(Sym) *symbols = part_of(file, table->sh_offset, table->sh_size, sizeof(uint64_t));
    const char *names = part_of(file, strings->sh_offset, strings->sh_size, 1);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return false;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC || symbols[i].st_shndx == SHN_UNDEF ||
            symbols[i].st_name >= strings->sh_size)
            continue;
        const char *name = names + symbols[i].st_name;
        if (mp_marks_an_allocator(name) ||
            (mp_catalog_allocates(mp_catalog_find(name)) && !mp_dynamic_symbol(map, name)))
            return true;
    }
    return false;
}

enum finding { STRIPPED, NO_ALLOCATOR, ALLOCATOR };

static enum finding search_file(struct file file, const struct link_map *map, size_t most_symbols)
{
    const ElfW(Ehdr) *header = part_of(file, 0, sizeof *header, 1);
    const ElfW(Shdr) *sections =
        header
            ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections, sizeof(uint64_t))
            : NULL;
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            return sections[i].sh_size / sizeof(ElfW(Sym)) <= most_symbols &&
                           table_has_allocator(file, &sections[i], &sections[sections[i].sh_link],
                                               map)
                       ? ALLOCATOR
                       : NO_ALLOCATOR;
    return STRIPPED;
}

static enum finding search_symbols(const char *path, const struct link_map *map,
                                   size_t most_symbols)
{
    int fd = mp_sys_open(path, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0)
        return STRIPPED;
    long size = mp_sys(SYS_lseek, fd, 0, SEEK_END);
    long bytes = size > 0 ? mp_sys(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, 0) : -EINVAL;
    mp_sys_close(fd);
    if (mp_sys_failed(bytes))
        return STRIPPED;
    enum finding found = search_file((struct file){(const char *)bytes, size}, map, most_symbols);
    mp_sys(SYS_munmap, bytes, size);
    return found;
}

static struct link_map map_of(const struct mp_object *object)
{
    struct link_map map = {.l_addr = object->bias};
    for (size_t i = 0; i < object->header_count; i++)
        if (object->headers[i].p_type == PT_DYNAMIC)
            map.l_ld = (void *)(object->bias + object->headers[i].p_vaddr);
    return map;
}

bool mp_has_own_allocator(const struct mp_object *object)
{
    struct link_map map = map_of(object);
    bool is_program = map.l_ld == mp_first_object()->l_ld;
    const char *path = is_program ? mp_program_path() : object->path;
    if (mp_is_own_code(object->start) ||
        !mp_patterns_select_set(mp_settings.functions, MP_SET_ALLOC, path))
        return false;
    if (exports_allocator(&map) || (!is_program && binds_allocator_itself(&map)))
        return true;
    bool suspected = imports_suggest_allocator(&map);
    if (!suspected && !is_program)
        return false;
    enum finding found = search_symbols(path, &map, suspected ? SIZE_MAX : FEW_SYMBOLS);
    if (found != STRIPPED)
        return found == ALLOCATOR;
    const char *nameless = mp_allocator_by_messages(object, &map, is_program);
    if (nameless)
        mp_note("shadowed",
                "%s seems to have %s linked in, and no symbols for it: unless a debug file has "
                "them, calls to it are counted only by names that it exports",
                mp_base_name(path), nameless);
    return nameless;
}

void mp_note_shared_allocator(const struct mp_object *object)
{
    struct link_map map = map_of(object);
    if (binds_allocator_itself(&map))
        mp_note("shadowed",
                "%s calls its own operator new directly, and other objects call it by its name; "
                "their calls may count twice",
                mp_base_name(object->path));
}
