#include "bind/pages.h"

#include "arch_reach.h"
#include "arch_relocations.h"
#include "base/compiler.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/journal.h"
#include "runtime/sandbox.h"
#include "runtime/warn.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    /* This fits below a program that is linked at 4 MiB. */
    LARGEST_AREA = 3840 << 10,
    SMALLEST_AREA = 64 << 10,
    AREA_PER_BYTE = 4,
    SEARCH_STEPS = 256,
};

static uintptr_t page_size(void)
{
    static uintptr_t size;
    return size ? size : (size = getauxval(AT_PAGESZ));
}

static uintptr_t page_below(uintptr_t address)
{
    return address & -page_size();
}

static uintptr_t page_above(uintptr_t address)
{
    return page_below(address + page_size() - 1);
}

static bool try_thunk_area(struct mp_loaded *object, uintptr_t hint, size_t size)
{
    uintptr_t thunk_area = mp_sys(SYS_mmap, page_below(hint), size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mp_sys_failed((long)thunk_area))
        return false;
    if (MP_MAX(thunk_area + size, object->mapped.end) - MP_MIN(thunk_area, object->mapped.start) >=
        MP_ARCH_STUB_REACH) {
        mp_sys(SYS_munmap, thunk_area, size);
        return false;
    }
    object->thunk_area = thunk_area;
    object->thunk_area_size = size;
    return true;
}

void mp_reserve_thunk_area(struct mp_loaded *object)
{
    const uintptr_t step = MP_ARCH_STUB_REACH / SEARCH_STEPS;
    size_t size = page_above(MP_MIN(
        SMALLEST_AREA + (object->mapped.end - object->mapped.start) * AREA_PER_BYTE, LARGEST_AREA));
    for (uintptr_t below = size;
         below < MP_ARCH_STUB_REACH && below + SMALLEST_AREA < object->mapped.start; below += step)
        if (try_thunk_area(object, object->mapped.start - below, size))
            return;
    /* From afar, since a program's heap grows up from its end. */
    for (uintptr_t i = SEARCH_STEPS - 1; i; i--)
        if (try_thunk_area(object, object->mapped.start + i * step - size, size))
            return;
}

long mp_seal_thunk_area(struct mp_loaded *object, size_t size)
{
    size_t kept = page_above(size);
    long error = kept ? mp_sys(SYS_mprotect, object->thunk_area, kept, PROT_READ | PROT_EXEC) : 0;
    uint64_t frames = kept && object->plan->frames ? object->thunk_area + object->plan->frames : 0;
    if (kept && !error &&
        !mp_journal_area(
            (struct mp_thunk_area){object->thunk_area, kept, object->mapped.start, frames}))
        error = -ENOSPC;
    kept = error ? 0 : kept;
    if (kept < object->thunk_area_size)
        mp_sys(SYS_munmap, object->thunk_area + kept, object->thunk_area_size - kept);
    object->thunk_area_size = 0;
    mp_arch_code_changed(object->thunk_area, object->thunk_area + kept);
    return error;
}

static long protect(const struct mp_loaded *object, const Elf64_Phdr *segment, int protection)
{
    uintptr_t start = object->mapped.bias + segment->p_vaddr, end = start + segment->p_memsz;
    /* The loader leaves a last, partial page of RELRO writable. */
    end = segment->p_type == PT_GNU_RELRO ? page_below(end) : page_above(end);
    return mp_sys(SYS_mprotect, page_below(start), end - page_below(start), protection);
}

static long try_making_code(int fd)
{
    long page = mp_sys(SYS_mmap, 0, 1, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    if (mp_sys_failed(page))
        return page;
    *(volatile char *)page = 0;
    long error = mp_sys(SYS_mprotect, page, 1, PROT_READ | PROT_EXEC);
    mp_sys(SYS_munmap, page, 1);
    return error;
}

bool mp_may_make_code(void)
{
    return mp_survives(SYS_mprotect, 0, 0, PROT_READ | PROT_EXEC);
}

/* SELinux decides apart on anonymous memory and on a file's changed pages. */
long mp_rehearse_code_change(const struct mp_loaded *object)
{
    if (object->may_be_running)
        return -EBUSY;
    if (!mp_may_make_code())
        return -EPERM;
    int fd = mp_sys_open(object->mapped.path, O_RDONLY, 0);
    if (fd < 0)
        return fd;
    long error = try_making_code(fd);
    mp_sys_close(fd);
    return error ? error : try_making_code(-1);
}

long mp_open_segment(const struct mp_loaded *object, const Elf64_Phdr *segment)
{
    return protect(object, segment, PROT_READ | PROT_WRITE);
}

/* This is the call that the loader made, so it is allowed where changed code is not. */
static long map_afresh(const struct mp_object *object, const Elf64_Phdr *segment, int protection)
{
    int fd = mp_sys_open(object->path, O_RDONLY, 0);
    if (fd < 0)
        return fd;
    uintptr_t start = object->bias + segment->p_vaddr;
    long mapped = mp_sys(SYS_mmap, page_below(start), start + segment->p_filesz - page_below(start),
                         protection, MAP_PRIVATE | MAP_FIXED, fd, page_below(segment->p_offset));
    mp_sys_close(fd);
    return mp_sys_failed(mapped) ? mapped : 0;
}

void mp_close_segment(struct mp_loaded *object, const Elf64_Phdr *segment)
{
    bool writable = segment->p_type == PT_LOAD && (segment->p_flags & PF_W);
    int code = segment->p_flags & PF_X ? mp_arch_code_protection(&object->mapped) : 0;
    int protection = PROT_READ | (writable ? PROT_WRITE : 0) | code;
    long error = protect(object, segment, protection);
    if (!error || !code)
        return;
    object->lost_changes = true;
    /* The file lacks what the loader has relocated. */
    if (writable || (mp_loaded_dynamic(object, DT_FLAGS) & DF_TEXTREL) ||
        map_afresh(&object->mapped, segment, protection))
        mp_warn("cannot make the code of %s executable again (%s), so the program will crash; "
                "leave its functions out",
                object->mapped.path, mp_error_text(error));
}

long mp_change_word(struct mp_loaded *object, uintptr_t address, uintptr_t value)
{
    const Elf64_Phdr *segment = mp_loaded_segment(object, PT_LOAD, address);
    bool is_closed = segment && !(segment->p_flags & PF_W);
    bool is_code = is_closed && (segment->p_flags & PF_X);
    long error = is_code ? mp_rehearse_code_change(object) : 0;
    if (error || (is_closed && (error = mp_open_segment(object, segment))))
        return error;
    /* Another thread may be calling through it. */
    if (address % sizeof value)
        mp_copy((void *)address, &value, sizeof value);
    else
        mp_store_release((uintptr_t *)address, value);
    if (is_closed)
        mp_close_segment(object, segment);
    return is_code && object->lost_changes ? -EACCES : 0;
}
