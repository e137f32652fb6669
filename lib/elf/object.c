#include "elf/object.h"

#include "base/compiler.h"
#include "base/text.h"
#include "elf/debug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool mp_elf_is_curious(const char *name)
{
    static const char *const names[] = {"dlopen", "dlmopen",         "dlsym",
                                        "dlvsym", "dl_iterate_phdr", "backtrace"};
    for (size_t i = 0; i < MP_COUNT(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

const uint8_t *mp_elf_bytes(const struct mp_elf_object *object, uint64_t address, unsigned flags,
                            size_t *available)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
            offset < segment->p_filesz) {
            *available = segment->p_filesz - offset;
            return object->image + segment->p_offset + offset;
        }
    }
    *available = 0;
    return NULL;
}

const struct mp_elf_symbol *mp_elf_symbol_before(const struct mp_elf_object *object,
                                                 uint64_t address)
{
    size_t low = 0, high = object->symbol_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (object->symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low > 1 && object->symbols[low - 2].address == object->symbols[low - 1].address)
        low--;
    return low ? &object->symbols[low - 1] : NULL;
}

bool mp_elf_decode(const struct mp_elf_object *object, uint64_t address,
                   struct mp_instruction *instruction)
{
    size_t available;
    const uint8_t *bytes = mp_elf_bytes(object, address, PF_X, &available);
    return mp_arch_decode(bytes, available, address, instruction);
}

static bool reserve_symbols(struct mp_elf_object *object, size_t more)
{
    void *grown =
        reallocarray(object->symbols, object->symbol_count + more + 1, sizeof *object->symbols);
    if (grown)
        object->symbols = grown;
    return grown;
}

static void add_symbol(struct mp_elf_object *object, const char *name, const GElf_Sym *symbol,
                       uint32_t dynamic_index, const char *file)
{
    size_t available;
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF || !name ||
        !*name || !mp_elf_bytes(object, symbol->st_value, PF_X, &available))
        return;
    char *copy = strndup(name, strcspn(name, "@"));
    if (copy)
        object->symbols[object->symbol_count++] = (struct mp_elf_symbol){
            .name = copy,
            .file = GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? file : NULL,
            .address = symbol->st_value,
            .size = MP_MIN(symbol->st_size, available),
            .dynamic_index = GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 0 : dynamic_index,
            .indirect = type == STT_GNU_IFUNC};
}

static void read_exports(struct mp_elf_object *object, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !reserve_symbols(object, data->d_size / sizeof(Elf64_Sym)))
        return;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(object->elf, header->sh_link, symbol.st_name);
        add_symbol(object, name, &symbol, i, NULL);
        if (name && symbol.st_shndx != SHN_UNDEF && !strcmp(name, "_rtld_global"))
            object->is_loader = true;
    }
}

static int compare_with_relocation(const void *key, const void *element)
{
    uint64_t a = *(const uint64_t *)key, b = ((const Elf64_Rela *)element)->r_offset;
    return (a > b) - (a < b);
}

uint64_t mp_elf_pointer_at(const struct mp_elf_object *object, uint64_t address)
{
    size_t available;
    uint64_t word = 0;
    const uint8_t *bytes = mp_elf_bytes(object, address, 0, &available);
    if (bytes && available >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    if (word || !object->relative_count)
        return word;
    /* lld leaves the word empty. */
    const Elf64_Rela *found = bsearch(&address, object->relative, object->relative_count,
                                      sizeof *found, compare_with_relocation);
    return found ? found->r_addend : 0;
}

/* Linkers put them first, and in order. */
static void find_relative(struct mp_elf_object *object, const Elf_Data *data)
{
    const Elf64_Rela *all = data->d_buf;
    size_t count = 0;
    while (all && count < data->d_size / sizeof *all && !ELF64_R_SYM(all[count].r_info) &&
           all[count].r_info == all->r_info &&
           ELF64_R_TYPE(all->r_info) != mp_arch_code.indirect_relocation)
        count++;
    if (count > object->relative_count) {
        object->relative = all;
        object->relative_count = count;
    }
}

static void read_slots(struct mp_elf_object *object, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr table;
    Elf_Scn *symbol_section = elf_getscn(object->elf, header->sh_link);
    Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
    if (!(header->sh_flags & SHF_ALLOC) || !data || !gelf_getshdr(symbol_section, &table))
        return;
    find_relative(object, data);
    void *grown =
        reallocarray(object->slots, object->slot_count + data->d_size / sizeof(Elf64_Rela) + 1,
                     sizeof *object->slots);
    if (!grown)
        return;
    object->slots = grown;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        GElf_Sym symbol;
        struct mp_elf_slot slot = {.address = relocation.r_offset};
        int index = GELF_R_SYM(relocation.r_info);
        if (index && gelf_getsym(symbols, index, &symbol) &&
            GELF_ST_TYPE(symbol.st_info) != STT_OBJECT) {
            slot.name = elf_strptr(object->elf, table.sh_link, symbol.st_name);
            slot.function = symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value;
        } else if (GELF_R_TYPE(relocation.r_info) == mp_arch_code.indirect_relocation) {
            slot.function = relocation.r_addend;
        }
        if (slot.name || slot.function)
            object->slots[object->slot_count++] = slot;
    }
}

static int compare_slots(const void *left, const void *right)
{
    const struct mp_elf_slot *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

const struct mp_elf_slot *mp_elf_slot_behind(const struct mp_elf_object *object,
                                             const struct mp_instruction *branch)
{
    struct mp_elf_slot key = {.address = branch->target ? 0 : branch->reference};
    if (branch->target >= object->plt.start && branch->target < object->plt.end) {
        size_t available;
        const uint8_t *bytes = mp_elf_bytes(object, branch->target, PF_X, &available);
        key.address = mp_arch_plt_slot(bytes, available, branch->target);
    }
    return key.address && object->slots
               ? bsearch(&key, object->slots, object->slot_count, sizeof key, compare_slots)
               : NULL;
}

/* Some linkers give each entry of the PLT a symbol. A call through one counts where it leads. */
static void read_plt(struct mp_elf_object *object, const GElf_Shdr *section)
{
    if (!object->plt.end || section->sh_addr < object->plt.start)
        object->plt.start = section->sh_addr;
    object->plt.end = MP_MAX(object->plt.end, section->sh_addr + section->sh_size);
    size_t kept = 0;
    for (size_t i = 0; i < object->symbol_count; i++) {
        struct mp_elf_symbol *symbol = &object->symbols[i];
        if (!symbol->dynamic_index && symbol->address - section->sh_addr < section->sh_size)
            free(symbol->name);
        else
            object->symbols[kept++] = *symbol;
    }
    object->symbol_count = kept;
}

static void read_sections(struct mp_elf_object *object)
{
    size_t names = 0;
    elf_getshdrstrndx(object->elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(object->elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(object->elf, names, header.sh_name);
        if (header.sh_type == SHT_DYNSYM)
            read_exports(object, section, &header);
        else if (header.sh_type == SHT_RELA)
            read_slots(object, section, &header);
        else if (name && (!strcmp(name, ".plt") || mp_after(name, ".plt.")))
            read_plt(object, &header);
        else if (name && (!strcmp(name, ".go.buildinfo") || !strcmp(name, ".note.go.buildid")))
            object->is_go = true;
    }
}

/* libdw looks for a debug file by build id and debuglink, and falls back on the exports. */
static void read_symbol_table(struct mp_elf_object *object)
{
    int count = dwfl_module_getsymtab(object->module);
    object->is_stripped = true;
    if (count < 0 || !reserve_symbols(object, count))
        return;
    const char *file = NULL;
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(object->module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name)
            continue;
        symbol.st_value = address;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            file = name;
        add_symbol(object, name, &symbol, 0, file);
        if (GELF_ST_BIND(symbol.st_info) == STB_LOCAL && *name)
            object->is_stripped = false;
    }
}

static int compare_symbols(const void *left, const void *right)
{
    const struct mp_elf_symbol *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (a->indirect != b->indirect)
        return a->indirect - b->indirect;
    int order = strcmp(a->name, b->name);
    return order ? order
                 : (a->dynamic_index < b->dynamic_index) - (a->dynamic_index > b->dynamic_index);
}

/* Sorts, drops .symtab's copies of the exports, and gives aliases one size. */
static void tidy_symbols(struct mp_elf_object *object)
{
    struct mp_elf_symbol *symbols = object->symbols;
    if (!object->symbol_count)
        return;
    qsort(symbols, object->symbol_count, sizeof *symbols, compare_symbols);
    size_t count = 1;
    for (size_t i = 1; i < object->symbol_count; i++) {
        if (!symbols[i].dynamic_index && symbols[i].address == symbols[count - 1].address &&
            !strcmp(symbols[i].name, symbols[count - 1].name))
            free(symbols[i].name);
        else
            symbols[count++] = symbols[i];
    }
    object->symbol_count = count;
    for (size_t first = 0, next; first < count; first = next) {
        size_t size = 0;
        for (next = first; next < count && symbols[next].address == symbols[first].address; next++)
            size = MP_MAX(size, symbols[next].size);
        bool guessed = !size;
        if (guessed)
            mp_elf_bytes(object, symbols[first].address, PF_X, &size);
        if (guessed && next < count)
            size = MP_MIN(size, symbols[next].address - symbols[first].address);
        for (size_t i = first; i < next; i++) {
            symbols[i].size = size;
            symbols[i].size_is_guessed = guessed;
        }
    }
}

static const char *read_segments(struct mp_elf_object *object)
{
    size_t size;
    const Elf64_Ehdr *header = elf64_getehdr(object->elf);
    if (!header || header->e_machine != mp_arch_code.machine)
        return "it is built for another architecture";
    object->image = (const uint8_t *)elf_rawfile(object->elf, &size);
    object->segments = elf64_getphdr(object->elf);
    if (!object->image || !object->segments || elf_getphdrnum(object->elf, &object->segment_count))
        return "it is neither a program nor a shared library";
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_filesz &&
            (segment->p_offset > size || segment->p_filesz > size - segment->p_offset))
            return "it is cut short";
        const char *text = (const char *)object->image + segment->p_offset;
        if (segment->p_type == PT_INTERP && memchr(text, '\0', segment->p_filesz))
            object->interpreter = text;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object->frame_index = segment->p_vaddr;
    }
    object->is_program = object->is_fixed = header->e_type == ET_EXEC;
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        for (size_t at = 0;
             segment->p_type == PT_DYNAMIC && at + sizeof(Elf64_Dyn) <= segment->p_filesz;
             at += sizeof(Elf64_Dyn)) {
            Elf64_Dyn entry;
            memcpy(&entry, object->image + segment->p_offset + at, sizeof entry);
            object->is_program |= entry.d_tag == DT_DEBUG;
        }
    }
    return NULL;
}

/* What is read is the file that `device` and `inode` name, whatever the path leads to by then. */
static const char *report_file(const char *path, struct mp_elf_object *object)
{
    struct stat status;
    if (stat(path, &status))
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return strerror(errno);
    if (!fstat(fd, &status))
        object->module = dwfl_report_elf(object->session, path, path, fd, 0, true);
    object->device = status.st_dev;
    object->inode = status.st_ino;
    if (object->module)
        return NULL;
    close(fd);
    return dwfl_errmsg(-1);
}

static const char *read_object(const char *path, struct mp_elf_object *object)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = mp_find_trusted_debug_file,
                                             .section_address = dwfl_offline_section_address};
    object->path = strdup(path);
    object->session = dwfl_begin(&callbacks);
    if (!object->path || !object->session)
        return strerror(ENOMEM);
    const char *fault = report_file(path, object);
    if (fault)
        return fault;
    Dwarf_Addr bias;
    if (dwfl_report_end(object->session, NULL, NULL) ||
        !(object->elf = dwfl_module_getelf(object->module, &bias)))
        return dwfl_errmsg(-1);
    if ((fault = read_segments(object)))
        return fault;
    object->frames = dwfl_module_eh_cfi(object->module, &bias);
    read_symbol_table(object);
    read_sections(object);
    tidy_symbols(object);
    if (object->slots)
        qsort(object->slots, object->slot_count, sizeof *object->slots, compare_slots);
    return NULL;
}

const char *mp_elf_open(const char *path, struct mp_elf_object *object)
{
    *object = (struct mp_elf_object){0};
    const char *fault = read_object(path, object);
    if (fault)
        mp_elf_close(object);
    return fault;
}

void mp_elf_close(struct mp_elf_object *object)
{
    for (size_t i = 0; i < object->symbol_count; i++)
        free(object->symbols[i].name);
    free(object->symbols);
    free(object->slots);
    free(object->path);
    dwfl_end(object->session);
    *object = (struct mp_elf_object){0};
}
