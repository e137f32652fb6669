#include "remote/objects.h"

#include "base/compiler.h"
#include "base/text.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#define REMOVED " (deleted)"

struct object {
    const struct mp_target *target;
    Dwfl_Module *module;
    struct mp_range range;
    enum mp_object_kind kind;
    enum { UNASKED, NO_ALLOCATOR, ALLOCATOR } allocator;
    bool is_loaded;
};

struct mp_objects {
    Dwfl *dwfl;
    MP_VECTOR(struct object *) all; /* with those that have gone */
};

/* A file that was upgraded under the process, or is out of reach, is read from its memory. */
static int find_elf(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf)
{
    const struct object *object = *user;
    if (*name != '/')
        return dwfl_linux_proc_find_elf(module, user, name, base, file_name, elf);
    const struct mp_target *target = object->target;
    char *path = NULL;
    int fd = object->kind == MP_OBJECT_MEASURE && mp_is_copy_of(target, base, target->measure)
                 ? open(target->measure, O_RDONLY | O_CLOEXEC)
                 : mp_open_mapped(target, name, &path);
    free(path);
    return fd >= 0 ? fd : dwfl_linux_proc_find_elf(module, user, "/" REMOVED, base, file_name, elf);
}

static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)crc,
        (void)found;
    return -1;
}

enum mp_object_kind mp_kind_of_object(const char *path)
{
    static const struct {
        const char *glob;
        enum mp_object_kind kind;
    } known[] = {{"libc.so.6*", MP_OBJECT_LIBC},      {"libc-2.*", MP_OBJECT_LIBC},
                 {"libpthread[.-]*", MP_OBJECT_LIBC}, {"libdl[.-]*", MP_OBJECT_LIBC},
                 {"?vdso*", MP_OBJECT_LIBC},          {"ld-linux*", MP_OBJECT_LOADER},
                 {"ld-2.*", MP_OBJECT_LOADER},        {"*monitorprof-measure*", MP_OBJECT_MEASURE},
                 {"measure.so*", MP_OBJECT_MEASURE}};
    for (size_t i = 0; i < MP_COUNT(known); i++)
        if (!fnmatch(known[i].glob, mp_base_name(path), 0))
            return known[i].kind;
    return MP_OBJECT_OTHER;
}

static int take_note(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr start,
                     void *context)
{
    struct mp_target *target = context;
    struct object *object = *user;
    if (!object) {
        *user = object = *MP_PUSH(target->objects->all) = mp_allocate(1, sizeof *object);
        *object =
            (struct object){target, module, {start, 0}, mp_kind_of_object(name), UNASKED, true};
        dwfl_module_info(module, NULL, NULL, &object->range.end, NULL, NULL, NULL, NULL);
    }
    object->is_loaded = true;
    return DWARF_CB_OK;
}

bool mp_objects_read(struct mp_target *target)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
                                             .find_debuginfo = find_no_debug_file};
    bool is_first = !target->objects;
    if (is_first) {
        target->objects = mp_allocate(1, sizeof *target->objects);
        if (!(target->objects->dwfl = dwfl_begin(&callbacks)))
            mp_out_of_memory();
    }
    Dwfl *dwfl = target->objects->dwfl;
    mp_target_refresh(target);
    MP_EACH (object, target->objects->all)
        (*object)->is_loaded = false;
    dwfl_report_begin(dwfl);
    int error = dwfl_linux_proc_report(dwfl, target->pid);
    dwfl_report_end(dwfl, NULL, NULL);
    dwfl_getmodules(dwfl, take_note, target, 0);
    if (!error && is_first)
        error = dwfl_linux_proc_attach(dwfl, target->pid, true);
    return !error || mp_fail(target, "its objects cannot be read: %s",
                             error > 0 ? strerror(error) : dwfl_errmsg(-1));
}

void mp_objects_free(struct mp_objects *objects)
{
    if (!objects)
        return;
    dwfl_end(objects->dwfl);
    MP_EACH (object, objects->all)
        free(*object);
    free(objects->all.items);
    free(objects);
}

static struct object *object_at(const struct mp_target *target, uint64_t address)
{
    MP_EACH (object, target->objects->all)
        if ((*object)->is_loaded && mp_range_holds((*object)->range, address))
            return *object;
    return NULL;
}

enum mp_object_kind mp_kind_at(const struct mp_target *target, uint64_t address)
{
    const struct object *object = object_at(target, address);
    return object ? object->kind : MP_OBJECT_OTHER;
}

bool mp_is_in_same_object(const struct mp_target *target, uint64_t address, uint64_t other)
{
    return object_at(target, address) == object_at(target, other);
}

static struct mp_remote_symbol symbol_in(const struct object *object, const char *name)
{
    int count = dwfl_module_getsymtab(object->module);
    size_t length = strlen(name);
    for (int i = MP_MAX(dwfl_module_getsymtab_first_global(object->module), 1); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found =
            dwfl_module_getsym_info(object->module, i, &symbol, &address, NULL, NULL, NULL);
        /* In a full symbol table, the version is part of the name. */
        if (found && symbol.st_shndx != SHN_UNDEF && !strncmp(found, name, length) &&
            (!found[length] || found[length] == '@'))
            return (struct mp_remote_symbol){
                GELF_ST_TYPE(symbol.st_info) == STT_TLS ? symbol.st_value : address, symbol.st_size,
                true};
    }
    return (struct mp_remote_symbol){0};
}

static bool is_allocator(struct object *object)
{
    if (object->allocator == UNASKED)
        object->allocator = object->kind == MP_OBJECT_OTHER && symbol_in(object, "malloc").found
                                ? ALLOCATOR
                                : NO_ALLOCATOR;
    return object->allocator == ALLOCATOR;
}

bool mp_is_in_allocator(const struct mp_target *target, uint64_t address)
{
    struct object *object = object_at(target, address);
    return object && is_allocator(object);
}

void mp_look_for_allocators(const struct mp_target *target)
{
    MP_EACH (object, target->objects->all)
        if ((*object)->is_loaded)
            is_allocator(*object);
}

struct mp_remote_symbol mp_find_symbol(const struct mp_target *target, enum mp_object_kind kind,
                                       const char *name)
{
    struct mp_remote_symbol symbol = {0};
    MP_EACH (object, target->objects->all)
        if (!symbol.found && (*object)->is_loaded && (*object)->kind == kind)
            symbol = symbol_in(*object, name);
    return symbol;
}

static uint64_t find_in_code(const struct object *object, const char *bytes, size_t size)
{
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(object->module, &bias);
    size_t file_size = 0;
    const char *file = elf ? elf_rawfile(elf, &file_size) : NULL;
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || segment.p_offset > file_size)
            continue;
        const char *code = file + segment.p_offset;
        const char *found =
            memmem(code, MP_MIN(segment.p_filesz, file_size - segment.p_offset), bytes, size);
        if (found)
            return bias + segment.p_vaddr + (found - code);
    }
    return 0;
}

uint64_t mp_find_in_libc(const struct mp_target *target, const char *bytes, size_t size)
{
    const struct object *libc =
        object_at(target, mp_find_symbol(target, MP_OBJECT_LIBC, "gnu_get_libc_version").address);
    return libc ? find_in_code(libc, bytes, size) : 0;
}

struct mp_range mp_range_of_measure(const struct mp_target *target)
{
    MP_EACH (object, target->objects->all)
        if ((*object)->is_loaded && (*object)->kind == MP_OBJECT_MEASURE)
            return (*object)->range;
    return (struct mp_range){0};
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct mp_remote_stack *stack = context;
    struct mp_remote_frame *next = &stack->frames[stack->count];
    if (!dwfl_frame_pc(frame, &next->pc, &next->is_interrupted))
        return DWARF_CB_ABORT;
    return ++stack->count < MP_MOST_REMOTE_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void mp_unwind_remote(const struct mp_target *target, int tid, struct mp_remote_stack *stack)
{
    stack->count = 0;
    stack->is_whole = !dwfl_getthread_frames(target->objects->dwfl, tid, add_frame, stack);
}
