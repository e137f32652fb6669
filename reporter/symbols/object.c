#include "symbols/object.h"

#include "base/compiler.h"
#include "base/text.h"
#include "common/files.h"
#include "common/memory.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int decode_build_id(const char *hex, unsigned char bytes[MP_LONGEST_BUILD_ID])
{
    int length = 0;
    for (; hex[0] && hex[1] && length < MP_LONGEST_BUILD_ID; hex += 2)
        bytes[length++] = strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
    return length;
}

static bool has_marks(const struct stat *status, const struct mp_file_marks *marks)
{
    const uint64_t second = 1000000000;
    uint64_t written_ns = status->st_mtim.tv_sec * second + status->st_mtim.tv_nsec;
    if (!marks->modified_ns)
        return !marks->removed && (!marks->ended_ns || written_ns <= marks->ended_ns);
    /* Archives and images keep whole seconds. */
    return (uint64_t)status->st_size == marks->size &&
           (written_ns == marks->modified_ns || written_ns == marks->modified_ns / second * second);
}

static bool is_the_recorded_file(const struct mp_object_file *object, int fd,
                                 const struct stat *status)
{
    unsigned char recorded[MP_LONGEST_BUILD_ID];
    int recorded_length = decode_build_id(object->build_id, recorded);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *found = NULL;
    ssize_t length = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &found) : -1;
    bool same = MP_MIN(length, MP_LONGEST_BUILD_ID) == recorded_length &&
                (!found || memcmp(found, recorded, recorded_length) == 0);
    elf_end(elf);
    return same && (recorded_length || has_marks(status, &object->marks));
}

/* A descriptor, -ESTALE for another file than the recorded one, or why it cannot be opened. */
static int open_matching(const struct mp_object_file *object, const char *root, const char *path)
{
    int fd = mp_open_regular(root, path);
    struct stat status;
    if (fd < 0 || (!fstat(fd, &status) && is_the_recorded_file(object, fd, &status)))
        return fd;
    close(fd);
    return -ESTALE;
}

/* Such a path meant something only inside its process. */
static bool has_no_path(const struct mp_object_file *object)
{
    return mp_after(object->path, "/memfd:") || mp_after(object->path, "/proc/") ||
           mp_after(object->path, "/dev/fd/");
}

static int open_by_build_id_in(struct mp_object_file *object, const char *path)
{
    DIR *folder = *object->build_id ? opendir(path) : NULL;
    int fd = -ENOENT;
    for (struct dirent *file; folder && fd < 0 && (file = readdir(folder));)
        if ((fd = open_matching(object, path, file->d_name)) >= 0)
            mp_search_add(&object->search, path, file->d_name);
    if (folder)
        closedir(folder);
    return fd;
}

/* A debug file alone names everything, so it stands in for an object that is gone. */
static int open_local_copy(struct mp_object_file *object)
{
    const char *root = object->search.sysroot;
    const char *path = has_no_path(object) ? NULL : object->path;
    char *debug_file = mp_build_id_path(object->build_id);
    const struct {
        const char *root, *path;
    } places[] = {{root, root ? path : NULL},
                  {NULL, path},
                  {root, root ? object->name : NULL},
                  {root, root ? debug_file : NULL},
                  {NULL, debug_file}};
    int result = -ENOENT;
    for (size_t i = 0; i < MP_COUNT(places) && result < 0; i++) {
        int fd = places[i].path ? open_matching(object, places[i].root, places[i].path) : -ENOENT;
        if (fd >= 0 || result == -ENOENT)
            result = fd;
        if (fd >= 0)
            mp_search_add(&object->search, places[i].root, places[i].path);
    }
    free(debug_file);
    return result >= 0 || path ? result : open_by_build_id_in(object, root ? root : ".");
}

static char *describe_problem(const struct mp_object_file *object, int error)
{
    const char *reason = has_no_path(object) ? "it was loaded from memory, or through a descriptor"
                         : error == ENODEV   ? "it is empty, or not a regular file"
                         : error != ESTALE   ? strerror(error)
                         : *object->build_id ? "it has changed since the run: its build id differs"
                                             : "it had no build id, and has changed since the run";
    return mp_sprintf("%s is not used for names (%s), so its addresses are shown as offsets; "
                      "--sysroot DIR finds a copy of the original",
                      object->path, reason);
}

static int find_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf)
{
    struct mp_object_file *object = *user_data;
    int local = open_local_copy(object);
    if ((*elf = mp_map_elf(local)))
        return -1;
    /* This asks the servers in DEBUGINFOD_URLS, if the user has set any. */
    int fetched = dwfl_build_id_find_elf(module, user_data, name, base, file_name, elf);
    /* The vDSO has a name and no file. */
    if (fetched < 0 && strchr(object->path, '/'))
        object->problem = describe_problem(object, -local);
    return fetched;
}

/* Left without one, libdw would open the link's path itself, and believe whatever is there. */
static void do_without_alternate(struct mp_object_file *object, Dwarf *dwarf, const char *link)
{
    object->no_alternate =
        mp_dwarf_image_new(&(const char *){"line"}, &(struct mp_bytes){(const uint8_t *)"", 1}, 1);
    dwarf_setalt(dwarf, object->no_alternate->dwarf);
    object->problem = mp_sprintf("%s has part of its debug information in %s, which is missing or "
                                 "cannot be used, so inlined functions may lack their names",
                                 object->path, link);
}

/* libdwfl asks for the debug file, and once it has the DWARF, for that one's alternate file. */
static int find_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **file_name)
{
    (void)file;
    struct mp_object_file *object = *user_data;
    Dwarf_Addr bias;
    dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
    Dwarf *dwarf = bias == (Dwarf_Addr)-1 ? NULL : dwfl_module_getdwarf(module, &bias);
    int fd = dwarf ? mp_open_alternate_file(&object->search, dwarf)
                   : mp_open_debug_file(&object->search, dwfl_module_getelf(module, &bias));
    /* With no name and no folders to search, this only asks debuginfod, unless errno is set. */
    errno = 0;
    if (fd < 0)
        fd = dwfl_standard_find_debuginfo(module, user_data, name, base, NULL, NULL, checksum,
                                          file_name);
    if (fd < 0 && dwarf)
        do_without_alternate(object, dwarf, link);
    return fd;
}

static Dwfl_Module *report_module(struct mp_object_file *object)
{
    Dwfl_Module *module = dwfl_report_module(object->session, object->name, 0, INT64_MAX);
    if (!module)
        return NULL;
    void **user_data;
    dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
    *user_data = object;
    unsigned char build_id[MP_LONGEST_BUILD_ID];
    int length = decode_build_id(object->build_id, build_id);
    if (length && length < MP_LONGEST_BUILD_ID)
        dwfl_module_report_build_id(module, build_id, length, 0);
    dwfl_report_end(object->session, NULL, NULL);
    return dwfl_module_getelf(module, &object->bias) ? module : NULL;
}

struct mp_object_file *mp_object_file_open(struct mp_object_address in, const char *sysroot)
{
    static char *no_folders = "";
    static const Dwfl_Callbacks callbacks = {
        .find_elf = find_elf, .find_debuginfo = find_debug_file, .debuginfo_path = &no_folders};
    struct mp_object_file *object = mp_allocate(1, sizeof *object);
    object->path = mp_strdup(in.path);
    object->name = basename(object->path);
    object->build_id = mp_strdup(in.build_id);
    object->marks = in.marks;
    object->search.sysroot = sysroot;
    *MP_PUSH(object->search.files) = mp_strdup(in.path);
    object->session = dwfl_begin(&callbacks);
    object->module = object->session ? report_module(object) : NULL;
    if (!object->module) {
        dwfl_end(object->session);
        object->session = NULL;
    }
    return object;
}

void mp_object_file_close(struct mp_object_file *object)
{
    dwfl_end(object->session);
    free(object->code.items);
    free(object->data.items);
    mp_dwarf_image_free(object->no_alternate);
    mp_strings_free(&object->search.files);
    free(object->problem);
    free(object->build_id);
    free(object->path);
    free(object);
}

/* Of a function's aliases, the public one: strdup rather than __strdup or __GI___strdup. */
static unsigned rank_of(const char *name, const GElf_Sym *symbol)
{
    enum { LONGEST_COMPARED = 255 };
    unsigned is_exported = GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
    unsigned is_plain = name[0] != '_';
    unsigned shortness = LONGEST_COMPARED - MP_MIN(strcspn(name, "@"), LONGEST_COMPARED);
    return is_exported << 9 | is_plain << 8 | shortness;
}

static void read_symbols(struct mp_object_file *object)
{
    int count = dwfl_module_getsymtab(object->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(object->module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !*name || !symbol.st_size || section == SHN_UNDEF || section == (GElf_Word)-1)
            continue;
        struct mp_range range = {.start = address - object->bias,
                                 .end = address - object->bias + symbol.st_size,
                                 .rank = rank_of(name, &symbol),
                                 .value = name};
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_OBJECT)
            *MP_PUSH(object->data) = range;
        else if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE)
            *MP_PUSH(object->code) = range;
    }
    mp_ranges_sort(&object->code);
    mp_ranges_sort(&object->data);
    object->symbols_read = true;
}

const struct mp_range *mp_object_file_symbol(struct mp_object_file *object, uint64_t address,
                                             bool is_code)
{
    if (object->module && !object->symbols_read)
        read_symbols(object);
    return mp_ranges_find(is_code ? &object->code : &object->data, address);
}

Dwarf *mp_object_file_dwarf(struct mp_object_file *object, uint64_t *shift)
{
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = object->module ? dwfl_module_getdwarf(object->module, &bias) : NULL;
    *shift = object->bias - bias;
    return dwarf;
}
