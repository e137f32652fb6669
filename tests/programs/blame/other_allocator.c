/* An allocator that is not glibc's, and that blocks exactly when glibc's does. */
#include <stdlib.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void glibc_free(void *block) __asm__("__libc_free");

void *malloc(size_t size)
{
    return glibc_malloc(size);
}

void free(void *ptr)
{
    glibc_free(ptr);
}
