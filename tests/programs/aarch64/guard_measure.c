/*
 * Linked into a program, guards measure.so's code while main() runs. The loader would, but for the
 * start files of older toolchains, which have no landings and so keep it from being marked.
 */
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int protect(struct dl_phdr_info *info, size_t size, void *extra)
{
    (void)size;
    /* strlen() is an IFUNC, for the test to name. */
    if (!strlen(info->dlpi_name) || !strstr(info->dlpi_name, "measure.so"))
        return 0;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr, page = start & -getpagesize();
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            mprotect((void *)page, start + segment->p_memsz - page,
                     PROT_READ | PROT_EXEC | (int)(intptr_t)extra))
            abort();
    }
    return 0;
}

__attribute__((constructor)) static void guard(void)
{
    dl_iterate_phdr(protect, (void *)PROT_BTI);
}

__attribute__((destructor)) static void unguard(void)
{
    dl_iterate_phdr(protect, NULL);
}
