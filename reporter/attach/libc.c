#include "attach/libc.h"

#include "base/compiler.h"
#include "launch/launch.h"
#include "remote/procfs.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

/* The start of a loaded libc, which has the names of its versions. */
struct head {
    char bytes[256 * 1024];
    size_t size;
};

static bool defines(const struct head *libc, const char *version)
{
    return memmem(libc->bytes, libc->size, version, strlen(version) + 1);
}

static char *first_lacking(const struct head *libc, Elf *elf, Elf_Data *needs, size_t names)
{
    GElf_Verneed file = {.vn_next = 1};
    for (int at = 0; file.vn_next && gelf_getverneed(needs, at, &file); at += (int)file.vn_next) {
        const char *name = elf_strptr(elf, names, file.vn_file);
        GElf_Vernaux version = {.vna_next = name && !strcmp(name, "libc.so.6")};
        for (int place = at + (int)file.vn_aux;
             version.vna_next && gelf_getvernaux(needs, place, &version);
             place += (int)version.vna_next)
            if ((name = elf_strptr(elf, names, version.vna_name)) && !defines(libc, name))
                return mp_strdup(name);
    }
    return NULL;
}

/* One that measure.so needs, for the caller to free; or NULL. */
static char *find_lacking_version(const struct head *libc)
{
    char *measure = mp_find_measure(), *lacking = NULL;
    int fd = open(measure, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !lacking && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_verneed)
            lacking = first_lacking(libc, elf, elf_getdata(section, NULL), header.sh_link);
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    free(measure);
    return lacking;
}

static char *refusal_by_version(int pid, const struct mp_mapping *mapping, bool has_libpthread)
{
    static struct head libc;
    int memory = mp_open_in_proc(pid, "mem", O_RDONLY);
    if (memory < 0)
        return NULL;
    ssize_t size = pread(memory, libc.bytes, sizeof libc.bytes, (off_t)mapping->start);
    close(memory);
    libc.size = MP_MAX(size, 0);
    /* It may have ended since. */
    if (!defines(&libc, "GLIBC_PRIVATE"))
        return NULL;
    if (!has_libpthread && !defines(&libc, "GLIBC_2.34"))
        return mp_strdup(
            "its glibc is older than 2.34 and it has no libpthread, which would change what "
            "its locks do; start it with 'monitorprof record'");
    char *lacking = find_lacking_version(&libc);
    char *refusal = lacking ? mp_sprintf("its glibc lacks %s, which this build of measure.so "
                                         "needs; use the portable build",
                                         lacking)
                            : NULL;
    free(lacking);
    return refusal;
}

static char *refusal_by_mappings(int pid, const mp_mappings *mappings)
{
    if (mp_find_mapping(mappings, "ld-musl-*") || mp_find_mapping(mappings, "libc.so"))
        return mp_strdup("it uses musl, and measure.so needs glibc; use a build for glibc");
    if (mp_find_mapping(mappings, "vgpreload_core-*"))
        return mp_strdup("it runs under valgrind");
    const struct mp_mapping *libc = mp_find_mapping(mappings, "libc.so.6*");
    if (!libc && !(libc = mp_find_mapping(mappings, "libc-2.*")))
        return mp_strdup("it is statically linked, or has no glibc, so nothing can load "
                         "measure.so; link it dynamically");
    return refusal_by_version(pid, libc, mp_find_mapping(mappings, "libpthread[.-]*"));
}

char *mp_find_refusal_by_libc(int pid)
{
    mp_mappings mappings = mp_mappings_of(pid);
    char *refusal = refusal_by_mappings(pid, &mappings);
    mp_mappings_free(&mappings);
    return refusal;
}
