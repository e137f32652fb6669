#include "symbols/code_ranges.h"

#include "symbols/entries.h"

static void add(mp_ranges *ranges, uint64_t start, uint64_t end)
{
    unsigned rank = MP_RANK_IN_ORDER(*ranges);
    if (!mp_is_tombstone(start) && start < end)
        *MP_PUSH(*ranges) = (struct mp_range){.start = start, .end = end, .rank = rank};
}

/*
 * DWARF 4: pairs of offsets, of which one with all bits set gives a new base. gcc starts a list
 * with an empty range, which reads as the list's end if it lies at the start of the unit.
 */
static void add_pairs(mp_ranges *ranges, struct mp_bytes list, uint64_t base, size_t address_size)
{
    for (bool may_end = !base; list.left;) {
        uint64_t start = mp_take_number(&list, address_size);
        uint64_t end = mp_take_number(&list, address_size);
        if (may_end && !start && !end)
            return;
        may_end |= start || end;
        if (start == UINT64_MAX)
            base = end;
        else
            add(ranges, base + start, base + end);
    }
}

static uint64_t take_indexed_address(struct mp_bytes *list, const struct mp_split_unit *unit)
{
    struct mp_bytes at = mp_bytes_from(unit->addresses, mp_take_uleb(list) * unit->address_size);
    return mp_take_number(&at, unit->address_size);
}

/* DWARF 5, section 2.17.3. A .dwo is not relocated, so it has no entries with plain addresses. */
static void add_entries(mp_ranges *ranges, const struct mp_split_unit *unit, uint64_t offset)
{
    struct mp_bytes list = mp_bytes_from(unit->ranges, offset);
    for (uint64_t base = unit->base;;) {
        uint64_t kind = mp_take_number(&list, 1), start;
        if (kind == DW_RLE_base_addressx) {
            base = take_indexed_address(&list, unit);
        } else if (kind == DW_RLE_startx_endx) {
            start = take_indexed_address(&list, unit);
            add(ranges, start, take_indexed_address(&list, unit));
        } else if (kind == DW_RLE_startx_length) {
            start = take_indexed_address(&list, unit);
            add(ranges, start, start + mp_take_uleb(&list));
        } else if (kind == DW_RLE_offset_pair) {
            start = base + mp_take_uleb(&list);
            add(ranges, start, base + mp_take_uleb(&list));
        } else {
            return;
        }
    }
}

static void add_split_list(mp_ranges *ranges, const struct mp_split_unit *unit,
                           Dwarf_Attribute *list)
{
    struct mp_bytes value = mp_bytes_from(unit->entries, list->valp - unit->entries.at);
    if (list->form == DW_FORM_rnglistx) {
        size_t header_size = unit->offset_size == 8 ? 20 : 12;
        struct mp_bytes slot =
            mp_bytes_from(unit->ranges, header_size + mp_take_uleb(&value) * unit->offset_size);
        add_entries(ranges, unit, header_size + mp_take_number(&slot, unit->offset_size));
    } else if (list->form == DW_FORM_sec_offset) {
        uint64_t offset = mp_take_number(&value, unit->offset_size);
        if (unit->version < 5)
            add_pairs(ranges, mp_bytes_from(unit->ranges, offset), unit->base, unit->address_size);
        else
            add_entries(ranges, unit, offset);
    }
}

/* For a list that libdw takes for empty. */
static void add_hidden_pairs(mp_ranges *ranges, Dwarf_Die *entry)
{
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Addr base;
    uint8_t address_size;
    if (!dwarf_cu_die(entry->cu, &unit, &version, NULL, &address_size, NULL, NULL, NULL) ||
        version >= 5 || dwarf_lowpc(&unit, &base) || !base)
        return;
    struct mp_bytes lists = mp_debug_bytes(mp_elf_of(entry), "ranges");
    add_pairs(ranges, mp_bytes_from(lists, mp_number_of(entry, DW_AT_ranges)), base, address_size);
}

void mp_add_code_ranges(mp_ranges *ranges, Dwarf_Die *entry, const struct mp_split_unit *split)
{
    Dwarf_Attribute list;
    bool has_list = dwarf_attr(entry, DW_AT_ranges, &list);
    if (split && has_list) {
        add_split_list(ranges, split, &list);
        return;
    }
    Dwarf_Addr base, start, end;
    ptrdiff_t at = dwarf_ranges(entry, 0, &base, &start, &end);
    if (has_list && !at)
        add_hidden_pairs(ranges, entry);
    for (; at > 0; at = dwarf_ranges(entry, at, &base, &start, &end))
        add(ranges, start, end);
}
