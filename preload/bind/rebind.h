/* Changes to the slots that the loader has filled in by a symbol's name, while threads may run. */
#pragma once

#include "bind/loaded.h"

/* What a slot that holds `value` should hold. */
typedef uintptr_t mp_slot_chooser(const Elf64_Rela *relocation, uintptr_t value,
                                  const void *context);

enum mp_tenure { MP_FOR_GOOD, MP_UNTIL_DETACH };

void mp_rebind(const struct mp_loaded *object, mp_slot_chooser *choose, const void *context,
               enum mp_tenure tenure);

/* For good. A word in a page of code stays as it is. */
void mp_overwrite_slot(const struct mp_loaded *object, uint64_t *word, uint64_t value);

/* Puts back the slots of the journal, unless the program has changed them since. */
void mp_restore_slots(void);
