#include "bind/rebind.h"

#include "arch_relocations.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/journal.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* Slots come in runs, so a read-only page stays open until another is needed. */
struct window {
    uintptr_t page, page_size;
};

static struct window closed_window(void)
{
    return (struct window){0, getauxval(AT_PAGESZ)};
}

static void close_window(struct window *window)
{
    if (window->page)
        mp_sys(SYS_mprotect, window->page, window->page_size, PROT_READ);
    window->page = 0;
}

static bool open_window(struct window *window, uintptr_t address)
{
    uintptr_t page = address & -window->page_size;
    if (page == window->page)
        return true;
    close_window(window);
    if (!mp_sys(SYS_mprotect, page, window->page_size, PROT_READ | PROT_WRITE))
        window->page = page;
    return window->page;
}

/* The program, or the loader for a lazy slot, may be storing to it too. */
static void replace(struct window *window, const struct mp_loaded *object, uint64_t *word,
                    uint64_t old, uint64_t value, enum mp_tenure tenure)
{
    uintptr_t address = (uintptr_t)word;
    const Elf64_Phdr *segment = mp_loaded_segment(object, PT_LOAD, address);
    if (!segment || segment->p_flags & PF_X)
        return;
    /* The loader leaves a last, partial page of RELRO writable. */
    bool read_only = !(segment->p_flags & PF_W) ||
                     mp_loaded_segment(object, PT_GNU_RELRO, address | (window->page_size - 1));
    if ((!read_only || open_window(window, address)) &&
        (tenure == MP_FOR_GOOD || mp_journal_slot(address, value)))
        mp_compare_exchange(word, &old, value);
}

void mp_overwrite_slot(const struct mp_loaded *object, uint64_t *word, uint64_t value)
{
    struct window window = closed_window();
    replace(&window, object, word, *word, value, MP_FOR_GOOD);
    close_window(&window);
}

void mp_rebind(const struct mp_loaded *object, mp_slot_chooser *choose, const void *context,
               enum mp_tenure tenure)
{
    const Elf64_Rela *tables[] = {mp_loaded_table(object, DT_RELA),
                                  mp_loaded_table(object, DT_JMPREL)};
    const size_t sizes[] = {mp_loaded_dynamic(object, DT_RELASZ),
                            mp_loaded_dynamic(object, DT_PLTRELSZ)};
    /* The relative ones come first, and name no symbol. */
    const size_t skipped[] = {mp_loaded_dynamic(object, DT_RELACOUNT), 0};
    struct window window = closed_window();
    for (size_t table = 0; table < MP_COUNT(tables); table++) {
        for (size_t i = skipped[table]; i < sizes[table] / sizeof(Elf64_Rela); i++) {
            const Elf64_Rela *relocation = &tables[table][i];
            unsigned type = ELF64_R_TYPE(relocation->r_info);
            uint64_t *slot = (uint64_t *)(object->mapped.bias + relocation->r_offset);
            if ((type != MP_RELOCATION_CALL && type != MP_RELOCATION_GOT &&
                 type != MP_RELOCATION_WORD) ||
                (uintptr_t)slot % sizeof *slot)
                continue;
            uintptr_t old = mp_load(slot), value = choose(relocation, old, context);
            if (value != old)
                replace(&window, object, slot, old, value, tenure);
        }
    }
    close_window(&window);
}

void mp_restore_slots(void)
{
    struct window window = closed_window();
    for (size_t i = mp_journal.edit_count; i--;) {
        const struct mp_edit *edit = &mp_journal.edits[i];
        if (mp_edit_is_code(edit) || !mp_edit_is_in_place(edit))
            continue;
        uint64_t before, after;
        mp_copy(&before, edit->before, sizeof before);
        mp_copy(&after, edit->after, sizeof after);
        replace(&window, mp_loaded_at(edit->address), (uint64_t *)edit->address, after, before,
                MP_FOR_GOOD);
    }
    close_window(&window);
}
