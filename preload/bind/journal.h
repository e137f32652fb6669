/* Keeps the journal of visit/journal.h. Its callers hold the loader's lock. */
#pragma once

#include "base/compiler.h"
#include "bind/loaded.h"
#include "visit/journal.h"

extern MP_HIDDEN struct mp_journal mp_journal;

#define MP_EACH_EDIT(edit)                           \
    for (struct mp_edit * (edit) = mp_journal.edits; \
         (edit) && (edit) < mp_journal.edits + mp_journal.edit_count; (edit)++)

#define MP_EACH_THUNK_AREA(area)                                                          \
    for (struct mp_thunk_area * (area) = mp_load_acquire(&mp_journal.areas);              \
         (area) && (area) < mp_journal.areas + mp_load(&mp_journal.area_count); (area)++) \
        if (mp_load_acquire(&(area)->size))

/* Between these, `attach` takes the journal for out of date. They nest. */
void mp_journal_begin_change(void);
void mp_journal_end_change(void);

/* These return false if there is no room, and the edit must then not be made. */
bool mp_journal_slot(uintptr_t slot, uintptr_t value);
bool mp_journal_function(const struct mp_plan_edit *edits, size_t count, uint32_t probe,
                         bool is_pending);
bool mp_journal_area(struct mp_thunk_area area);

/* Whether its object is still there, and has the edit's bytes. */
bool mp_edit_is_in_place(const struct mp_edit *edit);

void mp_journal_drop_if(bool (*is_obsolete)(const struct mp_edit *edit, const void *context),
                        const void *context);

/* For an object that is gone. Unmaps its thunk areas. */
void mp_journal_forget(const struct mp_object *object);

/* Empties it, and unmaps the thunk areas that hold none of the `pinned` addresses. */
void mp_journal_clear(const uint64_t *pinned, size_t count);
