#pragma once

#include "base/text.h"
#include "loader/object.h"

#include <elf.h>
#include <stdint.h>
#include <sys/mman.h>

#define MP_RELOCATION_CALL R_X86_64_JUMP_SLOT
#define MP_RELOCATION_GOT R_X86_64_GLOB_DAT
#define MP_RELOCATION_WORD R_X86_64_64
#define MP_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define MP_RELOCATION_INDIRECT R_X86_64_IRELATIVE
#define MP_RELOCATION_COPY R_X86_64_COPY
#define MP_RELOCATION_IS_STATIC_TLS(type) ((type) == R_X86_64_TPOFF64 || (type) == R_X86_64_TLSDESC)

/* Before any function is bound. */
static inline void mp_arch_start_binding(void)
{
}

static inline bool mp_arch_can_unwind_stubs(void)
{
    return true;
}

/* Calls an IFUNC resolver as the loader does. */
static inline uintptr_t mp_arch_call_resolver(uintptr_t resolver)
{
    return ((uintptr_t(*)(void))resolver)();
}

/* Whether this is the start files' _init, which tests the slot of __gmon_start__ first of all. */
static inline bool mp_arch_is_usual_init(const void *function)
{
    static const char endbr64[] = "\xf3\x0f\x1e\xfa",
                      align_and_load[] = "\x48\x83\xec\x08\x48\x8b\x05", test[] = "\x48\x85\xc0";
    const char *landed = mp_after(function, endbr64);
    const char *distance = mp_after(landed ? landed : function, align_and_load);
    return distance && mp_after(distance + sizeof(int32_t), test);
}

/* Makes changed instructions visible; x86 sees to that by itself. */
static inline void mp_arch_code_changed(uintptr_t start, uintptr_t end)
{
    (void)start;
    (void)end;
}

/* What the loader gave the object's code. */
static inline int mp_arch_code_protection(const struct mp_object *object)
{
    (void)object;
    return PROT_EXEC;
}
