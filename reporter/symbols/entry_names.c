#include "symbols/entry_names.h"

#include "base/text.h"
#include "common/memory.h"
#include "elf/demangle.h"
#include "symbols/entries.h"

struct nesting {
    const void *entry;
    Dwarf_Die scope;
};

/* An entry does not lead to its parent, so this lists those that are not at the top. */
struct mp_unit_scopes {
    Dwarf_CU *unit;
    MP_VECTOR(struct nesting) nestings; /* by entry */
    UT_hash_handle hh;
};

static bool is_type(int tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

static void list_nestings(struct mp_unit_scopes *known, Dwarf_Die *parent, Dwarf_Die *scope,
                          unsigned depth)
{
    Dwarf_Die child;
    if (depth == MP_DEEPEST_SCOPE || dwarf_child(parent, &child))
        return;
    do {
        int tag = dwarf_tag(&child);
        bool is_scope = is_type(tag) || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                        tag == DW_TAG_subprogram;
        if (is_scope && scope)
            *MP_PUSH(known->nestings) = (struct nesting){child.addr, *scope};
        if (is_scope || mp_is_block(tag))
            list_nestings(known, &child, is_scope ? &child : scope, depth + 1);
    } while (!dwarf_siblingof(&child, &child));
}

static int compare_nestings(const void *a, const void *b)
{
    return MP_COMPARE(((const struct nesting *)a)->entry, ((const struct nesting *)b)->entry);
}

/* Replaces the entry by the namespace, type or function that it is in, if there is one. */
static bool leave(struct mp_unit_scopes **units, Dwarf_Die *entry)
{
    struct mp_unit_scopes *known;
    HASH_FIND_PTR(*units, &entry->cu, known);
    if (!known) {
        known = mp_allocate(1, sizeof *known);
        known->unit = entry->cu;
        HASH_ADD_PTR(*units, unit, known);
        Dwarf_Die root;
        if (dwarf_diecu(entry, &root, NULL, NULL))
            list_nestings(known, &root, NULL, 0);
    }
    const struct nesting *found =
        known->nestings.count
            ? bsearch(&(struct nesting){.entry = entry->addr}, known->nestings.items,
                      known->nestings.count, sizeof *found, compare_nestings)
            : NULL;
    if (found)
        *entry = found->scope;
    return found;
}

/* Only the declaration stands in its scope. A chain of references may be a loop. */
static void go_to_declaration(Dwarf_Die *entry)
{
    Dwarf_Attribute link;
    for (unsigned i = 0; i < MP_DEEPEST_SCOPE; i++)
        if (!(dwarf_attr(entry, DW_AT_abstract_origin, &link) ||
              dwarf_attr(entry, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, entry))
            return;
}

const char *mp_linkage_name(Dwarf_Die *function)
{
    const char *name = mp_string_of(function, DW_AT_linkage_name);
    return name ? name : mp_string_of(function, DW_AT_MIPS_linkage_name);
}

/* `inner` is the name of what the scope holds. */
static const char *name_of_scope(Dwarf_Die *scope, const char *inner)
{
    const char *name = dwarf_diename(scope);
    if (name)
        return name;
    if (!is_type(dwarf_tag(scope)))
        return dwarf_tag(scope) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
    return mp_after(inner, "operator()") || mp_after(inner, "_FUN") ? "{lambda}" : "{unnamed type}";
}

char *mp_qualified_name(struct mp_unit_scopes **units, Dwarf_Die *function)
{
    const char *own = dwarf_diename(function);
    if (!own)
        return NULL;
    char *name = mp_strdup(own), *whole = NULL;
    Dwarf_Die entry = *function;
    for (unsigned depth = 0; !whole && depth < MP_DEEPEST_SCOPE; depth++) {
        go_to_declaration(&entry);
        if (!leave(units, &entry))
            break;
        const char *linkage =
            dwarf_tag(&entry) == DW_TAG_subprogram ? mp_linkage_name(&entry) : NULL;
        whole = linkage ? mp_demangle_qualified(linkage) : NULL;
        char *longer = mp_sprintf("%s::%s", whole ? whole : name_of_scope(&entry, name), name);
        free(name);
        name = longer;
    }
    free(whole);
    return name;
}

void mp_unit_scopes_free(struct mp_unit_scopes *units)
{
    for (struct mp_unit_scopes *known = units; known; known = known->hh.next)
        free(known->nestings.items);
    MP_FREE_TABLE(units);
}
