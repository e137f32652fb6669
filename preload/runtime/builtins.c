/*
 * Compilers call these to copy and clear large structs, whatever -fno-builtin says. libc's would
 * use vector registers, and may themselves be measured.
 */
#include "base/compiler.h"
#include "base/text.h"

MP_HIDDEN void *memcpy(void *to, const void *from, size_t size)
{
    mp_copy(to, from, size);
    return to;
}

MP_HIDDEN void *memset(void *memory, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)memory)[i] = (char)byte;
    return memory;
}
