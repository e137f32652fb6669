#include "bind/slots.h"

#include "arch_relocations.h"
#include "base/text.h"
#include "bind/got.h"
#include "bind/journal.h"
#include "bind/pages.h"
#include "bind/stubs.h"
#include "loader/dynamic.h"
#include "runtime/registry.h"

/* <elf.h> has these from glibc 2.36. */
#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

/* A packed structure may hold a pointer anywhere. */
typedef uintptr_t __attribute__((aligned(1), may_alias)) loose_word;

/* What one reply has bound. Too large for the stack; its users hold the loader's lock. */
static struct {
    const char *reply;
    const struct mp_loaded *program, *definers[MP_MOST_LOADED]; /* the others, by address */
    struct indirect {
        const struct mp_plan_function *function;
        const struct mp_loaded *definer;
    } indirect[MP_SLOT_THUNKS];
    size_t definer_count, indirect_count;
    bool has_unpatched; /* IFUNCs aside */
    uint8_t name_filter[256];
} bound;

struct importer {
    struct mp_loaded *object;
    const char *names;
    const Elf64_Sym *symbols;
    const Elf64_Phdr *relro;
    bool relro_is_open, ran_resolvers;
};

#define MP_EACH_RELOCATION(relocation, object, table_tag, size_tag)                         \
    for (const Elf64_Rela *(relocation) = mp_loaded_table(object, table_tag),               \
                          *end_ = (relocation) +                                            \
                                  mp_loaded_dynamic(object, size_tag) / sizeof(Elf64_Rela); \
         (relocation) < end_; (relocation)++)

/* Spares most relocations a comparison with the name of each IFUNC. */
static uint8_t *filter_for(const char *name)
{
    return &bound.name_filter[(uint8_t)(*name ? name[0] * 31 + name[1] : 0)];
}

static const char *export_name(const struct indirect *indirect, size_t index)
{
    const Elf64_Sym *symbols = mp_loaded_table(indirect->definer, DT_SYMTAB);
    const uint32_t *exports =
        MP_PLAN_ITEMS(const uint32_t, bound.reply, indirect->function->exports);
    return (const char *)mp_loaded_table(indirect->definer, DT_STRTAB) +
           symbols[exports[index]].st_name;
}

static void add_indirect(struct indirect indirect)
{
    bound.indirect[bound.indirect_count++] = indirect;
    for (size_t i = 0; i < indirect.function->exports.count; i++)
        *filter_for(export_name(&indirect, i)) = 1;
}

static void add_definer(const struct mp_loaded *object)
{
    const struct mp_plan_function *functions =
        MP_PLAN_ITEMS(const struct mp_plan_function, bound.reply, object->plan->functions);
    for (size_t i = 0; i < object->plan->functions.count; i++) {
        if (!functions[i].thunk || functions[i].edits.count)
            continue;
        if (functions[i].indirect)
            add_indirect((struct indirect){&functions[i], object});
        else
            bound.has_unpatched = true;
    }
    /* Other objects may lie in their holes. The loader has no function to be found. */
    if (object->may_have_holes) {
        bound.program = object->is_program ? object : bound.program;
        return;
    }
    size_t place = bound.definer_count++;
    for (; place && bound.definers[place - 1]->mapped.start > object->mapped.start; place--)
        bound.definers[place] = bound.definers[place - 1];
    bound.definers[place] = object;
}

static const struct mp_loaded *definer_at(uintptr_t address)
{
    const struct mp_loaded *program = bound.program;
    if (program && address >= program->mapped.start && address < program->mapped.end &&
        mp_object_holds(&program->mapped, address))
        return program;
    for (size_t low = 0, high = bound.definer_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < bound.definers[middle]->mapped.start)
            high = middle;
        else if (address >= bound.definers[middle]->mapped.end)
            low = middle + 1;
        else
            return bound.definers[middle];
    }
    return NULL;
}

static const struct mp_plan_function *function_at(uintptr_t address, bool indirect)
{
    const struct mp_loaded *definer = definer_at(address);
    if (!definer)
        return NULL;
    const struct mp_plan_function *functions =
        MP_PLAN_ITEMS(const struct mp_plan_function, bound.reply, definer->plan->functions);
    size_t low = 0, count = definer->plan->functions.count;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (functions[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && functions[low].address == address; low++)
        if (functions[low].indirect == indirect && functions[low].thunk)
            return &functions[low];
    return NULL;
}

/* 0 for a function with a patch: that catches calls through pointers, so they keep their value. */
static uintptr_t thunk_for_pointer(uintptr_t value)
{
    const struct mp_plan_function *function = function_at(value, false);
    return function && !function->edits.count ? function->thunk : 0;
}

static void note_failure(const struct mp_loaded *object, long error)
{
    if (error)
        mp_note("shadowed", "calls through some pointers in %s are not counted: %s",
                mp_base_name(object->mapped.path), "the system does not let them be changed");
}

/* Does nothing for a `value` of 0. */
static void store(struct importer *importer, uintptr_t slot, uintptr_t value)
{
    struct mp_loaded *object = importer->object;
    if (!value)
        return;
    if (!importer->relro_is_open && mp_loaded_segment(object, PT_GNU_RELRO, slot)) {
        long error = mp_open_segment(object, importer->relro);
        note_failure(object, error);
        if (error)
            return;
        importer->relro_is_open = true;
    }
    note_failure(object, mp_change_word(object, slot, value));
}

/* Changes a word that the loader has yet to add the bias to. It has not protected RELRO either. */
static void store_as_linked(struct mp_loaded *object, uintptr_t place, uintptr_t value)
{
    if (value)
        note_failure(object, mp_change_word(object, place, value - object->mapped.bias));
}

/* Before glibc 2.41, an object without start files is bound before it is relocated. */
static bool is_as_linked(const struct mp_object *object, uintptr_t value)
{
    return object->bias && value < object->end - object->bias;
}

/* Different IFUNCs may resolve to the same code, so their slots are told apart by name. */
static uintptr_t thunk_by_name(const struct importer *importer, const Elf64_Sym *symbol,
                               uintptr_t value)
{
    /* Reading the symbol and its name costs two cache misses for each slot. */
    if (!bound.indirect_count)
        return 0;
    const struct mp_object *mapped = &importer->object->mapped;
    const char *name = importer->names + symbol->st_name;
    for (size_t i = 0; *filter_for(name) && i < bound.indirect_count; i++) {
        const struct indirect *indirect = &bound.indirect[i];
        for (size_t alias = 0; alias < indirect->function->exports.count; alias++) {
            if (!mp_equal(name, export_name(indirect, alias)))
                continue;
            /* A slot that is not bound yet points into its own object. */
            bool unbound = (is_as_linked(mapped, value) && !mp_loaded_at(value)) ||
                           (value >= mapped->start && value < mapped->end &&
                            indirect->definer != importer->object);
            if (!unbound && value == mp_arch_call_resolver(indirect->function->address))
                return mp_got_thunk_for_resolved(indirect->function, value);
        }
    }
    return 0;
}

static void rewrite_by_symbol(struct importer *importer, uintptr_t slot, const Elf64_Sym *symbol,
                              bool is_call)
{
    uintptr_t value = *(const loose_word *)slot;
    const struct mp_plan_function *function = function_at(value, false);
    if (!function || (function->edits.count && !is_call))
        store(importer, slot, thunk_by_name(importer, symbol, value));
    /*
     * A patch's thunk goes at a detach. Others stay, since the program may keep pointers to them.
     */
    else if (!function->edits.count || mp_journal_slot(slot, function->thunk))
        store(importer, slot, function->thunk);
}

static void rewrite_relative(struct importer *importer, uintptr_t slot, const Elf64_Sxword *addend)
{
    uintptr_t target = importer->object->mapped.bias + *addend, thunk = thunk_for_pointer(target);
    if (thunk && *(const loose_word *)slot == target)
        store(importer, slot, thunk);
    else
        store_as_linked(importer->object, (uintptr_t)addend, thunk);
}

static void rewrite_resolved(struct importer *importer, uintptr_t slot, const Elf64_Sxword *addend)
{
    const struct mp_object *mapped = &importer->object->mapped;
    const struct mp_plan_function *function = function_at(mapped->bias + *addend, true);
    uintptr_t value = *(const loose_word *)slot;
    if (is_as_linked(mapped, value) && !mp_loaded_at(value)) {
        store_as_linked(importer->object, (uintptr_t)addend,
                        function ? function->thunk + MP_SLOT_THUNK_RESOLVER : 0);
        return;
    }
    importer->ran_resolvers = true;
    uintptr_t thunk = thunk_for_pointer(value);
    store(importer, slot,
          function ? mp_got_thunk_for_resolved(function, thunk ? thunk : value) : thunk);
}

/* For memory that no relocation describes. */
static void rewrite_by_value(struct importer *importer, uintptr_t start, size_t size)
{
    for (uintptr_t slot = start + -start % sizeof slot;
         bound.has_unpatched && slot + sizeof slot <= start + size; slot += sizeof slot)
        store(importer, slot, thunk_for_pointer(*(const uintptr_t *)slot));
}

/* Gives a copy the thunks that its original has got since it was made. */
static void update_copy(struct importer *importer, uintptr_t copy, uintptr_t original, size_t size)
{
    for (size_t at = 0; at + sizeof(uintptr_t) <= size; at++) {
        uintptr_t thunk = *(const loose_word *)(original + at), code = mp_got_code_behind(thunk);
        if (code && code == *(const loose_word *)(copy + at))
            store(importer, copy + at, thunk);
    }
}

/* The loader has copied a library's variable into the program. */
static void rewrite_copied(struct importer *program, uintptr_t copy, const Elf64_Sym *symbol)
{
    for (const struct link_map *at = mp_first_object()->l_next; at; at = at->l_next) {
        const Elf64_Sym *original = mp_dynamic_symbol(at, program->names + symbol->st_name);
        if (original) {
            update_copy(program, copy, at->l_addr + original->st_value,
                        MP_MIN(symbol->st_size, original->st_size));
            break;
        }
    }
    /* It may have been an older version of that variable. */
    rewrite_by_value(program, copy, symbol->st_size);
}

static void rewrite_table(struct importer *importer, Elf64_Sxword table_tag, Elf64_Sxword size_tag)
{
    MP_EACH_RELOCATION(relocation, importer->object, table_tag, size_tag)
    {
        uintptr_t slot = importer->object->mapped.bias + relocation->r_offset;
        const Elf64_Sym *symbol = &importer->symbols[ELF64_R_SYM(relocation->r_info)];
        unsigned type = ELF64_R_TYPE(relocation->r_info);
        if (type == MP_RELOCATION_CALL || type == MP_RELOCATION_GOT || type == MP_RELOCATION_WORD)
            rewrite_by_symbol(importer, slot, symbol, type == MP_RELOCATION_CALL);
        else if (type == MP_RELOCATION_RELATIVE)
            rewrite_relative(importer, slot, &relocation->r_addend);
        else if (type == MP_RELOCATION_INDIRECT)
            rewrite_resolved(importer, slot, &relocation->r_addend);
        else if (type == MP_RELOCATION_COPY)
            rewrite_copied(importer, slot, symbol);
    }
}

static void rewrite_packed_slot(struct importer *importer, uintptr_t slot)
{
    struct mp_loaded *object = importer->object;
    uintptr_t value = *(const loose_word *)slot;
    if (is_as_linked(&object->mapped, value))
        store_as_linked(object, slot, thunk_for_pointer(object->mapped.bias + value));
    else
        store(importer, slot, thunk_for_pointer(value));
}

/* An even entry is the address of a slot. An odd one has a bit for each of the next 63 words. */
static void rewrite_packed(struct importer *importer)
{
    const uint64_t *entries = mp_loaded_table(importer->object, DT_RELR);
    size_t count = mp_loaded_dynamic(importer->object, DT_RELRSZ) / sizeof *entries;
    uintptr_t next = importer->object->mapped.bias;
    for (size_t i = 0; i < count; i++) {
        bool is_bitmap = entries[i] & 1;
        uintptr_t slot = is_bitmap ? next : importer->object->mapped.bias + entries[i];
        next = slot + (is_bitmap ? 63 : 1) * sizeof slot;
        for (uint64_t bits = is_bitmap ? entries[i] >> 1 : 1; bits; bits >>= 1, slot += sizeof slot)
            if (bits & 1)
                rewrite_packed_slot(importer, slot);
    }
}

/* Linkers mark the objects that define an IFUNC as GNU's. */
static bool may_have_resolvers(const struct mp_loaded *object)
{
    const uint8_t mark[] = {ELFMAG0,    ELFMAG1,     ELFMAG2,    ELFMAG3,
                            ELFCLASS64, ELFDATA2LSB, EV_CURRENT, ELFOSABI_GNU};
    return mp_loaded_holds(object, object->mapped.start, mark, sizeof mark);
}

/* Code that has run already may have kept an address in any variable. */
static void rewrite_variables(struct importer *importer)
{
    const struct mp_loaded *object = importer->object;
    if (!object->may_have_run && !importer->ran_resolvers && !may_have_resolvers(object))
        return;
    for (size_t i = 0; i < object->mapped.header_count; i++) {
        const Elf64_Phdr *segment = &object->mapped.headers[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            rewrite_by_value(importer, object->mapped.bias + segment->p_vaddr, segment->p_memsz);
    }
}

static void rewrite_object(struct mp_loaded *object)
{
    struct importer importer = {.object = object,
                                .names = mp_loaded_table(object, DT_STRTAB),
                                .symbols = mp_loaded_table(object, DT_SYMTAB),
                                .relro = mp_loaded_segment(object, PT_GNU_RELRO, 0)};
    if (!importer.symbols || !importer.names)
        return;
    rewrite_table(&importer, DT_JMPREL, DT_PLTRELSZ);
    if (bound.has_unpatched || bound.indirect_count) {
        rewrite_table(&importer, DT_RELA, DT_RELASZ);
        const Elf64_Phdr *image = mp_loaded_segment(object, PT_TLS, 0);
        rewrite_packed(&importer);
        rewrite_variables(&importer);
        if (image && object->thread_variables)
            update_copy(&importer, object->thread_variables, object->mapped.bias + image->p_vaddr,
                        image->p_filesz);
    }
    if (importer.relro_is_open)
        mp_close_segment(object, importer.relro);
}

void mp_slots_rewrite(struct mp_loaded *const *objects, size_t count, const char *reply)
{
    bound.reply = reply;
    bound.definer_count = bound.indirect_count = 0;
    bound.program = NULL;
    bound.has_unpatched = false;
    mp_zero(bound.name_filter, sizeof bound.name_filter);
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (objects[i]->plan && objects[i]->plan->functions.count) {
            add_definer(objects[i]);
            earliest = MP_MIN(earliest, objects[i]->arrival);
        }
    }
    /* Objects that came earlier cannot refer to these. The program comes last, for its copies. */
    for (size_t i = mp_loaded_count; i--;)
        if (mp_loaded[i].in_use && mp_loaded[i].arrival >= earliest)
            rewrite_object(&mp_loaded[i]);
}

/* Then the loader gives every thread its variables at once, and not at their first use. */
static bool may_use_static_tls(const struct mp_loaded *object)
{
    MP_EACH_RELOCATION(relocation, object, DT_RELA, DT_RELASZ)
    if (MP_RELOCATION_IS_STATIC_TLS(ELF64_R_TYPE(relocation->r_info)))
        return true;
    MP_EACH_RELOCATION(relocation, object, DT_JMPREL, DT_PLTRELSZ)
    if (MP_RELOCATION_IS_STATIC_TLS(ELF64_R_TYPE(relocation->r_info)))
        return true;
    return false;
}

static bool starts_threads_with(const struct mp_loaded *object, const struct mp_loaded *definer,
                                const struct mp_plan_function *function)
{
    const Elf64_Phdr *image = mp_loaded_segment(object, PT_TLS, 0);
    for (size_t at = 0; image && at + sizeof(uintptr_t) <= image->p_filesz; at++) {
        uintptr_t value = *(const loose_word *)(object->mapped.bias + image->p_vaddr + at);
        if (value < definer->mapped.start || value >= definer->mapped.end)
            continue;
        /* What an IFUNC resolves to is not known yet. */
        const Elf64_Phdr *segment = mp_loaded_segment(definer, PT_LOAD, value);
        if (function->indirect ? segment && (segment->p_flags & PF_X) : value == function->address)
            return true;
    }
    return false;
}

bool mp_slots_are_out_of_reach(const struct mp_loaded *definer,
                               const struct mp_plan_function *function)
{
    if (definer->is_permanent && !definer->may_be_running)
        return false;
    MP_EACH_LOADED (object) {
        if (object->arrival >= definer->arrival && starts_threads_with(object, definer, function) &&
            (object->is_permanent || may_use_static_tls(object)))
            return true;
    }
    return false;
}
