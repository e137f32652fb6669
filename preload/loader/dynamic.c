#include "loader/dynamic.h"

#include "base/compiler.h"
#include "base/text.h"

#include <sys/auxv.h>

enum { VERSION_HIDDEN = 0x8000, FIRST_VERSION = VER_NDX_GLOBAL + 1 };

/* The loader relocates only some entries, and none in a read-only section. */
static const void *address_in(const struct link_map *object, const ElfW(Dyn) * entry)
{
    ElfW(Addr) address = entry->d_un.d_ptr;
    return (const void *)(address < object->l_addr ? address + object->l_addr : address);
}

const void *mp_dynamic_address(const struct link_map *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return address_in(object, entry);
    return NULL;
}

struct tables {
    const ElfW(Sym) * symbols;
    const char *strings;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *sysv_hash;
    bool seeks_import;
    ElfW(Half) version; /* the number of the one that is sought, or 0 for the default */
};

/* In one pass, since a start looks hundreds of names up in each object. */
static struct tables tables_of(const struct link_map *object, bool seeks_import)
{
    struct tables tables = {.seeks_import = seeks_import};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = address_in(object, entry);
        else if (entry->d_tag == DT_STRTAB)
            tables.strings = address_in(object, entry);
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = address_in(object, entry);
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = address_in(object, entry);
        else if (entry->d_tag == DT_HASH)
            tables.sysv_hash = address_in(object, entry);
    }
    return tables;
}

static bool has_version(const struct tables *tables, uint32_t index)
{
    ElfW(Half) version = tables->versions ? tables->versions[index] : VER_NDX_GLOBAL;
    if (!tables->version || version <= VER_NDX_GLOBAL)
        return !(version & VERSION_HIDDEN);
    return (version & ~VERSION_HIDDEN) == tables->version;
}

static bool matches(const struct tables *tables, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    return (symbol->st_shndx == SHN_UNDEF) == tables->seeks_import &&
           mp_equal(tables->strings + symbol->st_name, name) && has_version(tables, index);
}

static uint32_t search_gnu_hash(const struct tables *tables, const uint32_t *table,
                                const char *name)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    uint32_t bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
    const uint32_t *buckets = table + 4 + bloom_words * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *hashes = buckets + bucket_count - first_hashed;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if ((hashes[index] | 1) == (hash | 1) && matches(tables, index, name))
            return index;
        if (hashes[index] & 1)
            break;
    }
    return 0;
}

static uint32_t search_sysv_hash(const struct tables *tables, const uint32_t *table,
                                 const char *name)
{
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash & 0xf0000000) >> 24) & 0x0fffffff;
    }
    const uint32_t *buckets = table + 2, *chains = buckets + table[0];
    uint32_t index = table[0] ? buckets[hash % table[0]] : 0;
    while (index && !matches(tables, index, name))
        index = chains[index];
    return index;
}

static const ElfW(Sym) *
    look_up(const struct link_map *object, const char *name, bool seeks_import, ElfW(Half) version)
{
    struct tables tables = tables_of(object, seeks_import);
    tables.version = version;
    if (!tables.symbols || !tables.strings)
        return NULL;
    const uint32_t *gnu = tables.gnu_hash, *sysv = tables.sysv_hash;
    uint32_t index = gnu    ? search_gnu_hash(&tables, gnu, name)
                     : sysv ? search_sysv_hash(&tables, sysv, name)
                            : 0;
    return index ? &tables.symbols[index] : NULL;
}

const ElfW(Sym) * mp_dynamic_symbol(const struct link_map *object, const char *name)
{
    return look_up(object, name, false, 0);
}

/* One that no symbol has, if the object defines no such version. */
static ElfW(Half) number_of_version(const struct link_map *object, const char *version)
{
    if (!version || !*version)
        return version ? FIRST_VERSION : 0;
    const char *strings = mp_dynamic_address(object, DT_STRTAB);
    for (const char *at = mp_dynamic_address(object, DT_VERDEF); at;) {
        const ElfW(Verdef) *defined = (const void *)at;
        if (mp_equal(strings + ((const ElfW(Verdaux) *)(at + defined->vd_aux))->vda_name, version))
            return defined->vd_ndx;
        at = defined->vd_next ? at + defined->vd_next : NULL;
    }
    return VERSION_HIDDEN;
}

void *mp_dynamic_function(const struct link_map *object, const char *name)
{
    return mp_versioned_function(object, name, NULL);
}

void *mp_versioned_function(const struct link_map *object, const char *name, const char *version)
{
    const ElfW(Sym) *symbol = look_up(object, name, false, number_of_version(object, version));
    if (!symbol && version && !*version)
        symbol = mp_dynamic_symbol(object, name);
    if (!symbol)
        return NULL;
    void *address = (void *)(object->l_addr + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return address;
}

/* DT_GNU_HASH covers few imports: the others come before all that it does. */
bool mp_imports(const struct link_map *object, const char *name)
{
    struct tables tables = tables_of(object, true);
    const uint32_t *gnu = tables.gnu_hash;
    tables.versions = NULL;
    for (uint32_t i = gnu && tables.symbols && tables.strings ? gnu[1] : 0; i-- > 1;)
        if (matches(&tables, i, name))
            return true;
    return look_up(object, name, true, 0);
}

size_t mp_dynamic_number(const struct link_map *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

bool mp_relocates_symbol(const struct link_map *object, uint32_t index)
{
    static const long tags[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    for (size_t table = 0; table < MP_COUNT(tags); table++) {
        const ElfW(Rela) *relocations = mp_dynamic_address(object, tags[table][0]);
        /* From the end, since the many relative ones come first. */
        for (size_t i = mp_dynamic_number(object, tags[table][1]) / sizeof *relocations; i--;)
            if (ELF64_R_SYM(relocations[i].r_info) == index)
                return true;
    }
    return false;
}

const char *mp_needed_version(const struct link_map *object, uint32_t index)
{
    const ElfW(Half) *versions = mp_dynamic_address(object, DT_VERSYM);
    const char *at = versions ? mp_dynamic_address(object, DT_VERNEED) : NULL;
    while (at) {
        const ElfW(Verneed) *file = (const void *)at;
        const char *item = at + file->vn_aux;
        for (unsigned i = 0; i < file->vn_cnt; i++) {
            const ElfW(Vernaux) *version = (const void *)item;
            if (version->vna_other == (versions[index] & ~VERSION_HIDDEN))
                return (const char *)mp_dynamic_address(object, DT_STRTAB) + version->vna_name;
            item += version->vna_next;
        }
        at = file->vn_next ? at + file->vn_next : NULL;
    }
    return NULL;
}

void *mp_vdso_function(const char *name)
{
    uintptr_t start = getauxval(AT_SYSINFO_EHDR);
    for (const struct link_map *object = mp_first_object(); object; object = object->l_next)
        if (start && object->l_addr == start)
            return mp_dynamic_function(object, name);
    return NULL;
}

const struct link_map *mp_first_object(void)
{
    return _r_debug.r_map;
}

const struct link_map *mp_own_object(void)
{
    const struct link_map *object = mp_first_object();
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}
