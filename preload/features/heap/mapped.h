/* The program's own mappings. Each is followed, since each takes a system call anyway. */
#pragma once

#include "runtime/context.h"

/* After a call that has mapped this, over whatever was there. */
void mp_mapped(uintptr_t start, uint64_t size, uint32_t probe, uintptr_t caller);

/* After a call that began at that time. What others have mapped there since stays. */
void mp_unmapped(uintptr_t start, uint64_t size, uint64_t began);

void mp_forget_mapped(void);
void mp_release_mapped(void);
