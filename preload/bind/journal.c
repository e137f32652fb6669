#include "bind/journal.h"

#include "base/sys.h"
#include "base/text.h"
#include "runtime/storage.h"

#include <sys/mman.h>

enum { FIRST_ROOM = 1024, MOST_AREAS = 2 * MP_MOST_LOADED };

static size_t room;

struct mp_journal mp_journal;

void mp_journal_begin_change(void)
{
    __atomic_fetch_add(&mp_journal.changes_under_way, 1, __ATOMIC_SEQ_CST);
}

void mp_journal_end_change(void)
{
    __atomic_fetch_sub(&mp_journal.changes_under_way, 1, __ATOMIC_SEQ_CST);
}

/* By copying: a child that another thread forks meanwhile must find one array or the other. */
static bool make_room(size_t count)
{
    const size_t each = sizeof *mp_journal.edits, needed = mp_journal.edit_count + count;
    if (needed <= room)
        return true;
    size_t larger = MP_MAX(2 * needed, (size_t)FIRST_ROOM);
    long memory = mp_sys(SYS_mmap, 0, larger * each, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mp_sys_failed(memory))
        return false;
    struct mp_edit *old = mp_journal.edits;
    mp_copy((void *)memory, old, mp_journal.edit_count * each);
    mp_store_release(&mp_journal.edits, (struct mp_edit *)memory);
    if (old)
        mp_sys(SYS_munmap, old, room * each);
    room = larger;
    return true;
}

bool mp_journal_slot(uintptr_t slot, uintptr_t value)
{
    if (!make_room(1))
        return false;
    struct mp_edit *edit = &mp_journal.edits[mp_journal.edit_count];
    *edit = (struct mp_edit){.address = slot, .length = sizeof value, .kind = MP_EDIT_SLOT};
    mp_copy(edit->before, (const void *)slot, sizeof value);
    mp_copy(edit->after, &value, sizeof value);
    mp_store_release(&mp_journal.edit_count, mp_journal.edit_count + 1);
    return true;
}

bool mp_journal_function(const struct mp_plan_edit *edits, size_t count, uint32_t probe,
                         bool is_pending)
{
    if (!make_room(count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct mp_edit *edit = &mp_journal.edits[mp_journal.edit_count + i];
        *edit = (struct mp_edit){.address = edits[i].address,
                                 .length = edits[i].length,
                                 .kind = edits[i].is_island ? MP_EDIT_ISLAND : MP_EDIT_CODE,
                                 .starts_function = i == 0,
                                 .is_pending = is_pending,
                                 .probe = probe};
        mp_copy(edit->before, edits[i].before, edit->length);
        mp_copy(edit->after, edits[i].after, edit->length);
    }
    mp_store_release(&mp_journal.edit_count, mp_journal.edit_count + count);
    return true;
}

bool mp_journal_area(struct mp_thunk_area area)
{
    struct mp_thunk_area *areas =
        mp_map_once((void **)&mp_journal.areas, MOST_AREAS * sizeof *areas);
    if (!areas)
        return false;
    size_t place = 0;
    while (place < mp_journal.area_count && areas[place].size)
        place++;
    if (place == MOST_AREAS)
        return false;
    areas[place] = (struct mp_thunk_area){area.start, 0, area.object, area.frames};
    mp_store_release(&areas[place].size, area.size);
    mp_store_release(&mp_journal.area_count, MP_MAX(mp_journal.area_count, place + 1));
    return true;
}

bool mp_edit_is_in_place(const struct mp_edit *edit)
{
    const struct mp_loaded *object = mp_loaded_at(edit->address);
    /* A forked child cannot refresh the list: another thread may have had the lock on it. */
    struct mp_object now;
    return object && mp_object_at(edit->address, &now) && now.start == object->mapped.start &&
           mp_loaded_holds(object, edit->address, edit->after, edit->length);
}

void mp_journal_drop_if(bool (*is_obsolete)(const struct mp_edit *edit, const void *context),
                        const void *context)
{
    mp_journal_begin_change();
    uint32_t kept = 0;
    MP_EACH_EDIT (edit) {
        if (is_obsolete(edit, context))
            continue;
        if (edit != &mp_journal.edits[kept])
            mp_journal.edits[kept] = *edit;
        kept++;
    }
    mp_journal.edit_count = kept;
    mp_journal_end_change();
}

static void unmap(struct mp_thunk_area *area)
{
    mp_sys(SYS_munmap, area->start, mp_exchange(&area->size, 0));
}

static bool is_inside(const struct mp_edit *edit, const void *context)
{
    const struct mp_object *object = context;
    return edit->address >= object->start && edit->address < object->end;
}

void mp_journal_forget(const struct mp_object *object)
{
    mp_journal_drop_if(is_inside, object);
    MP_EACH_THUNK_AREA (area) {
        if (area->object == object->start)
            unmap(area);
    }
}

void mp_journal_clear(const uint64_t *pinned, size_t count)
{
    mp_journal.edit_count = 0;
    MP_EACH_THUNK_AREA (area) {
        bool is_pinned = false;
        for (size_t i = 0; i < count; i++)
            is_pinned |= pinned[i] - area->start <= area->size;
        if (!is_pinned)
            unmap(area);
    }
}
