#include "symbols/split_unit.h"

#include "base/text.h"
#include "symbols/entries.h"

/* libdw is handed the parts before RANGE_LISTS. */
enum part { INFO, ABBREVIATIONS, STRING_OFFSETS, STRINGS, ADDRESSES, RANGE_LISTS, PARTS };

static const char *const names[PARTS] = {"info.dwo", "abbrev.dwo", "str_offsets.dwo",
                                         "str.dwo",  "addr.dwo",   "rnglists.dwo"};

/* In a package's index. Units share the other sections. */
static const unsigned titles_of_parts[PARTS] = {[INFO] = DW_SECT_INFO,
                                                [ABBREVIATIONS] = DW_SECT_ABBREV,
                                                [STRING_OFFSETS] = DW_SECT_STR_OFFSETS,
                                                [RANGE_LISTS] = DW_SECT_RNGLISTS};

static uint64_t item_of(struct mp_bytes table, uint64_t index, size_t size)
{
    table = mp_bytes_from(table, index * size);
    return mp_take_number(&table, size);
}

/* Narrows a package's sections to one unit's share, by its index: DWARF 5, section 7.3.5.3. */
static bool narrow(struct mp_bytes parts[PARTS], struct mp_bytes index, uint64_t id)
{
    mp_take_bytes(&index, 4); /* the version: GNU's 2 numbers the columns that we need alike */
    uint64_t columns = mp_take_number(&index, 4), units = mp_take_number(&index, 4);
    uint64_t slots = mp_take_number(&index, 4), row = 0;
    struct mp_bytes ids = mp_take_bytes(&index, 8 * slots), rows = mp_take_bytes(&index, 4 * slots);
    struct mp_bytes titles = mp_take_bytes(&index, 4 * columns);
    struct mp_bytes offsets = mp_take_bytes(&index, 4 * columns * units), sizes = index;
    for (uint64_t tries = 0, hash = id; !row && tries < slots; tries++, hash += id >> 32 | 1) {
        uint64_t slot = hash & (slots - 1);
        if (!item_of(rows, slot, 4))
            return false;
        row = item_of(ids, slot, 8) == id ? item_of(rows, slot, 4) : 0;
    }
    for (uint64_t column = 0; row && column < titles.left / 4; column++) {
        uint64_t cell = (row - 1) * columns + column;
        for (size_t part = 0; part < PARTS; part++) {
            if (titles_of_parts[part] != item_of(titles, column, 4))
                continue;
            struct mp_bytes rest = mp_bytes_from(parts[part], item_of(offsets, cell, 4));
            parts[part] = mp_take_bytes(&rest, item_of(sizes, cell, 4));
        }
    }
    return row;
}

static uint64_t id_of(Dwarf_Die *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

/* The skeleton's share of one of the object's sections. */
static struct mp_bytes share_of(Dwarf_Die *skeleton, const char *section, unsigned base)
{
    return mp_bytes_from(mp_debug_bytes(mp_elf_of(skeleton), section),
                         mp_number_of(skeleton, base));
}

/* From a .dwo file or a package. NULL if the unit is not there. */
static struct mp_split_unit *read_unit(Elf *file, Dwarf_Die *skeleton)
{
    struct mp_bytes parts[PARTS], index = mp_debug_bytes(file, "cu_index");
    for (size_t part = 0; part < PARTS; part++)
        parts[part] = mp_debug_bytes(file, names[part]);
    if (index.left && !narrow(parts, index, id_of(skeleton)))
        return NULL;

    struct mp_split_unit *unit = mp_allocate(1, sizeof *unit);
    dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, NULL, &unit->address_size,
                  &unit->offset_size);
    dwarf_lowpc(skeleton, &unit->base);
    bool is_gnu = unit->version < 5;
    unit->entries = parts[INFO];
    unit->ranges =
        is_gnu ? share_of(skeleton, "ranges", DW_AT_GNU_ranges_base) : parts[RANGE_LISTS];
    unit->addresses = parts[ADDRESSES] =
        share_of(skeleton, "addr", is_gnu ? DW_AT_GNU_addr_base : DW_AT_addr_base);
    unit->image = mp_dwarf_image_new(names, parts, RANGE_LISTS);
    Dwarf *dwarf = unit->image->dwarf;
    for (Dwarf_CU *each = NULL; !dwarf_get_units(dwarf, each, &each, 0, 0, &unit->root, 0);)
        if (id_of(&unit->root) == id_of(skeleton))
            return unit;
    mp_split_unit_close(unit);
    return NULL;
}

static bool has_unit(Elf *file, const void *skeleton)
{
    struct mp_split_unit *unit = read_unit(file, (Dwarf_Die *)skeleton);
    bool found = unit;
    mp_split_unit_close(unit);
    return found;
}

const char *mp_dwo_name(Dwarf_Die *unit)
{
    const char *name = mp_string_of(unit, DW_AT_dwo_name);
    return name ? name : mp_string_of(unit, DW_AT_GNU_dwo_name);
}

static Elf *find_package(Dwarf_Die *skeleton, const struct mp_search *search)
{
    mp_strings paths = {0};
    MP_EACH (file, search->files)
        *MP_PUSH(paths) = mp_sprintf("%s.dwp", *file);
    char *name = mp_sprintf("%s.dwp", mp_base_name(search->files.items[0]));
    mp_add_beside(&paths, search, name);
    free(name);
    return mp_search_for(search, paths, has_unit, skeleton);
}

static Elf *find_dwo(Dwarf_Die *skeleton, const struct mp_search *search)
{
    const char *name = mp_dwo_name(skeleton), *folder = mp_string_of(skeleton, DW_AT_comp_dir);
    char *as_built = folder && *name != '/' ? mp_sprintf("%s/%s", folder, name) : mp_strdup(name);
    mp_strings paths = {0};
    mp_add_beside(&paths, search, as_built);
    mp_add_beside(&paths, search, name);
    mp_add_beside(&paths, search, mp_base_name(name));
    free(as_built);
    return mp_search_for(search, paths, has_unit, skeleton);
}

struct mp_split_unit *mp_split_unit_open(Dwarf_Die *skeleton, const struct mp_search *search,
                                         Elf **package)
{
    if (!*package)
        *package = find_package(skeleton, search);
    struct mp_split_unit *unit = *package ? read_unit(*package, skeleton) : NULL;
    Elf *dwo = unit ? NULL : find_dwo(skeleton, search);
    if (dwo && (unit = read_unit(dwo, skeleton)))
        unit->dwo = dwo;
    else
        elf_end(dwo);
    return unit;
}

void mp_split_unit_close(struct mp_split_unit *unit)
{
    if (!unit)
        return;
    mp_dwarf_image_free(unit->image);
    elf_end(unit->dwo);
    free(unit);
}
