/* The program's own mappings. Each is followed, since each takes a system call anyway. */
#pragma once

#include "features/heap/heap.h"

/* After a call that has mapped this, over whatever was there. */
void mp_mapped(const struct mp_new_block *fresh, struct mp_heap_pick pick);

/* After a call that began at that time. What others have mapped there since stays. */
void mp_unmapped(uintptr_t start, uint64_t size, uint64_t began);

void mp_forget_mapped(void);
void mp_release_mapped(void);
