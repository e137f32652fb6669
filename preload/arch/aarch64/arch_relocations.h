#pragma once

#include "arch_scalable.h"
#include "arch_unwind.h"
#include "loader/object.h"

#include <elf.h>
#include <errno.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define MP_RELOCATION_CALL R_AARCH64_JUMP_SLOT
#define MP_RELOCATION_GOT R_AARCH64_GLOB_DAT
#define MP_RELOCATION_WORD R_AARCH64_ABS64
#define MP_RELOCATION_RELATIVE R_AARCH64_RELATIVE
#define MP_RELOCATION_INDIRECT R_AARCH64_IRELATIVE
#define MP_RELOCATION_COPY R_AARCH64_COPY
#define MP_RELOCATION_IS_STATIC_TLS(type) \
    ((type) == R_AARCH64_TLS_TPREL || (type) == R_AARCH64_TLSDESC)

/* Before any function is bound. */
static inline void mp_arch_start_binding(void)
{
    mp_keeps_scalable = getauxval(AT_HWCAP) & HWCAP_SVE;
}

/*
 * The unwind rule of the return stubs takes the low 48 bits of a signed address for the address. A
 * kernel with a smaller address space puts part of the signature there.
 */
static inline bool mp_arch_can_unwind_stubs(void)
{
    const uint64_t widest = (UINT64_C(1) << 48) - 1;
    return mp_arch_strip_address(widest) == widest;
}

/*
 * Calls an IFUNC resolver as the loader does. The second argument is spelt out, since its length
 * in <sys/ifunc.h> depends on the glibc: its size in bytes, then AT_HWCAP to AT_HWCAP4.
 */
static inline uintptr_t mp_arch_call_resolver(uintptr_t resolver)
{
    enum { HWCAP3 = 29, HWCAP4 = 30 };
    const uint64_t has_second_argument = UINT64_C(1) << 62;
    /* getauxval() sets it for a word that the kernel does not have. */
    int errno_before = errno;
    const uint64_t features[5] = {sizeof features, getauxval(AT_HWCAP), getauxval(AT_HWCAP2),
                                  getauxval(HWCAP3), getauxval(HWCAP4)};
    errno = errno_before;
    return ((uintptr_t(*)(uint64_t, const uint64_t *))resolver)(features[1] | has_second_argument,
                                                                features);
}

/* Past a nop, a landing or the signing of the return address. */
static inline const uint32_t *mp_arch_skip_hint(const uint32_t *code)
{
    return code + ((*code & 0xfffff01f) == 0xd503201f);
}

/* Whether this is the start files' _init, whose first call tests the slot of __gmon_start__. */
static inline bool mp_arch_is_usual_init(const void *function)
{
    const uint32_t push_frame = 0xa9bf7bfd, set_frame = 0x910003fd, bl = 0x94000000;
    const uint32_t adrp_x0 = 0x90000000, ldr_x0 = 0xf9400000, cbz_x0_over_one = 0xb4000040;
    const uint32_t *code = mp_arch_skip_hint(function);
    if (code[0] != push_frame || code[1] != set_frame || (code[2] & 0xfc000000) != bl)
        return false;
    code = mp_arch_skip_hint(code + 2 + ((int32_t)(code[2] << 6) >> 6));
    return (code[0] & 0x9f00001f) == adrp_x0 && (code[1] & 0xffc003ff) == ldr_x0 &&
           code[2] == cbz_x0_over_one;
}

/* Makes changed instructions visible. */
static inline void mp_arch_code_changed(uintptr_t start, uintptr_t end)
{
    __builtin___clear_cache((char *)start, (char *)end);
}

/* What the loader gave the object's code: where indirect branches were checked, they still are. */
static inline int mp_arch_code_protection(const struct mp_object *object)
{
    /* In words: the segment is one note, which lists properties padded to eight bytes. */
    enum { NOTE_HEADER = 4, TYPE = 0, SIZE = 1, VALUE = 2 };
    for (size_t i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *segment = &object->headers[i];
        if (segment->p_type != PT_GNU_PROPERTY || !(getauxval(AT_HWCAP2) & HWCAP2_BTI))
            continue;
        const uint32_t *words = (const uint32_t *)(object->bias + segment->p_vaddr);
        for (size_t at = NOTE_HEADER; at + VALUE < segment->p_memsz / sizeof *words;
             at += VALUE + (words[at + SIZE] + (size_t)7) / 8 * 2)
            if (words[at + TYPE] == GNU_PROPERTY_AARCH64_FEATURE_1_AND &&
                words[at + VALUE] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI)
                return PROT_EXEC | PROT_BTI;
    }
    return PROT_EXEC;
}
