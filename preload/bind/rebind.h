/* Changes to the slots that the loader has filled in by a symbol's name. */
#pragma once

#include "bind/loaded.h"

/* What a slot that holds `value` should hold. */
typedef uintptr_t mp_slot_chooser(const Elf64_Rela *relocation, uintptr_t value,
                                  const void *context);

void mp_rebind(const struct mp_loaded *object, mp_slot_chooser *choose, const void *context);

/* Other threads may be running, so a word in a page of code stays as it is. */
void mp_overwrite_slot(const struct mp_loaded *object, uint64_t *word, uint64_t value);
