#include "loader/object.h"

#include "base/compiler.h"
#include "base/sys.h"
#include "base/text.h"
#include "loader/dynamic.h"
#include "patterns/patterns.h"

#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

extern MP_HIDDEN const char __ehdr_start[], __etext[];

static int (*find_object)(void *address, struct mp_found_object *found);
static struct mp_object program;
static char program_path[PATH_MAX], program_link[NAME_MAX + 1];

static void measure_extent(struct mp_object *object)
{
    object->start = UINTPTR_MAX;
    object->end = 0;
    for (size_t i = 0; i < object->header_count; i++) {
        const ElfW(Phdr) *header = &object->headers[i];
        if (header->p_type != PT_LOAD)
            continue;
        object->start = MP_MIN(object->start, object->bias + header->p_vaddr);
        object->end = MP_MAX(object->end, object->bias + header->p_vaddr + header->p_memsz);
    }
}

/* For a script, the name that was started is the script's. */
static void find_link(const char *started)
{
    struct stat link = {0}, file = {0};
    bool same = !mp_sys(SYS_newfstatat, AT_FDCWD, started, &link, 0) &&
                !mp_sys(SYS_newfstatat, AT_FDCWD, program_path, &file, 0) &&
                link.st_dev == file.st_dev && link.st_ino == file.st_ino;
    mp_format(program_link, sizeof program_link, "%s", mp_base_name(same ? started : program_path));
    mp_patterns_name_program(program_path, program_link);
}

void mp_objects_start(void)
{
    for (const struct link_map *at = mp_first_object(); at && !find_object; at = at->l_next)
        if (at != mp_own_object())
            find_object = mp_dynamic_function(at, "_dl_find_object");
    program = (struct mp_object){.path = "",
                                 .bias = mp_first_object()->l_addr,
                                 .headers = (const ElfW(Phdr) *)getauxval(AT_PHDR),
                                 .header_count = getauxval(AT_PHNUM)};
    measure_extent(&program);
    /* Started as `ld.so PROGRAM`, there is no AT_BASE, and /proc/self/exe is the loader. */
    if (!getauxval(AT_BASE) ||
        mp_sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program_path, PATH_MAX - 1) <= 0)
        mp_format(program_path, sizeof program_path, "%s", (const char *)getauxval(AT_EXECFN));
    find_link((const char *)getauxval(AT_EXECFN));
}

const char *mp_program_link(void)
{
    return program_link;
}

const char *mp_program_path(void)
{
    return program_path;
}

struct mp_object mp_object_listed(const struct dl_phdr_info *info)
{
    struct mp_object object = {.path = info->dlpi_name,
                               .bias = info->dlpi_addr,
                               .headers = info->dlpi_phdr,
                               .header_count = info->dlpi_phnum};
    measure_extent(&object);
    return object;
}

bool mp_object_holds(const struct mp_object *object, uintptr_t address)
{
    for (size_t i = 0; i < object->header_count; i++) {
        const ElfW(Phdr) *header = &object->headers[i];
        if (header->p_type == PT_LOAD && address - object->bias - header->p_vaddr < header->p_memsz)
            return true;
    }
    return false;
}

struct search {
    uintptr_t address;
    struct mp_object *object;
};

static int check_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    *search->object = mp_object_listed(info);
    return mp_object_holds(search->object, search->address);
}

static bool is_elf_header(const ElfW(Ehdr) * header)
{
    return mp_after((const char *)header->e_ident, ELFMAG) &&
           header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= 4096;
}

bool mp_object_at(uintptr_t address, struct mp_object *object)
{
    if (mp_object_holds(&program, address)) {
        *object = program;
        return true;
    }
    struct mp_found_object found;
    if (find_object && find_object((void *)address, &found))
        return false;
    if (!find_object || !is_elf_header(found.map_start))
        return dl_iterate_phdr(check_object, &(struct search){address, object});
    const ElfW(Ehdr) *header = found.map_start;
    *object = (struct mp_object){.path = found.link_map->l_name,
                                 .bias = found.link_map->l_addr,
                                 .headers = (const void *)((const char *)header + header->e_phoff),
                                 .header_count = header->e_phnum};
    measure_extent(object);
    /* Some versions of glibc take what lies in the loader's holes for the loader. */
    return mp_object_holds(object, address) ||
           dl_iterate_phdr(check_object, &(struct search){address, object});
}

size_t mp_object_build_id(const struct mp_object *object, uint8_t *id, size_t size)
{
    for (size_t i = 0; i < object->header_count; i++) {
        const ElfW(Phdr) *header = &object->headers[i];
        uintptr_t at = object->bias + header->p_vaddr, end = at + header->p_memsz;
        if (header->p_type != PT_NOTE || at < object->start || end > object->end)
            continue;
        uintptr_t padding = header->p_align == 8 ? 7 : 3;
        while (at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            uintptr_t body = ((uintptr_t)(note + 1) + note->n_namesz + padding) & ~padding;
            if (note->n_type == NT_GNU_BUILD_ID && body + note->n_descsz <= end &&
                mp_equal((const char *)(note + 1), "GNU")) {
                size = MP_MIN(size, (size_t)note->n_descsz);
                mp_copy(id, (const void *)body, size);
                return size;
            }
            at = (body + note->n_descsz + padding) & ~padding;
        }
    }
    return 0;
}

bool mp_is_own_code(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

void mp_touch_own_code(void)
{
    const size_t smallest_page = 4096;
    const ElfW(Ehdr) *header = (const void *)__ehdr_start;
    const ElfW(Phdr) *segments = (const void *)(__ehdr_start + header->e_phoff);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        const volatile char *start = __ehdr_start + segment->p_vaddr;
        bool is_code = segment->p_type == PT_LOAD && segment->p_flags & PF_X;
        for (size_t at = 0; is_code && at < segment->p_filesz; at += smallest_page)
            (void)start[at];
    }
}
