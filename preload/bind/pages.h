/* Memory for stubs, and changes to an object's own. No page is ever writable and executable. */
#pragma once

#include "bind/loaded.h"

/* Maps the object's thunk area, writable and within a jump of it; none if there is no place. */
void mp_reserve_thunk_area(struct mp_loaded *object);

/*
 * Makes its first `size` bytes code, and enters them in the journal; unmaps the rest. Returns 0 or
 * a negative errno.
 */
long mp_seal_thunk_area(struct mp_loaded *object, size_t size);

/*
 * Finds out on a scratch page whether changed memory may become code again. Returns 0 or a
 * negative errno: -EBUSY if the code may be running.
 */
long mp_rehearse_code_change(const struct mp_loaded *object);

/*
 * Makes a segment (PT_LOAD or PT_GNU_RELRO) writable, and as it was again. Its code cannot run in
 * between. Opening returns 0 or a negative errno. Code that the system will not take back is mapped
 * afresh from the file, which sets the object's `lost_changes`.
 */
long mp_open_segment(const struct mp_loaded *object, const Elf64_Phdr *segment);
void mp_close_segment(struct mp_loaded *object, const Elf64_Phdr *segment);

/* Whether the process would survive making memory executable. */
bool mp_may_make_code(void);

/* Writes a word, in a read-only segment too, but opens no RELRO. Returns 0 or a negative errno. */
long mp_change_word(struct mp_loaded *object, uintptr_t address, uintptr_t value);
