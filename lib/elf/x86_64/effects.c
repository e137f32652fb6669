#include "elf/instructions.h"
#include "elf/x86_64/raw.h"

/* The state's bits: the general registers, the flags, two for the stack, and the red zone. */
#define REGISTER(name) (UINT64_C(1) << (ZYDIS_REGISTER_##name - ZYDIS_REGISTER_RAX))
#define FLAGS(mask)                                                                \
    ((uint64_t)((mask) & (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | \
                          ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF))                    \
     << 16)
#define PUSHED (UINT64_C(1) << 30)           /* whatever is on the stack */
#define SOME_OF_RED_ZONE (UINT64_C(1) << 31) /* at a place that only the running code knows */
#define RED_ZONE (~UINT64_C(0) << 31)

enum { RED_ZONE_SIZE = 128, BYTES_PER_BIT = 4 };

const struct mp_arch_state mp_arch_state = {
    .clobbered = FLAGS(~0U),
    .frame = PUSHED | RED_ZONE,
    .others = REGISTER(RAX) | REGISTER(RBX) | REGISTER(RBP) | REGISTER(R10) | REGISTER(R11) |
              REGISTER(R12) | REGISTER(R13) | REGISTER(R14) | REGISTER(R15)};

static uint64_t register_bit(ZydisRegister name)
{
    unsigned index =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;
    return index <= ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_RAX ? UINT64_C(1) << index : 0;
}

static uint64_t red_zone_bits(int64_t offset, int64_t size)
{
    uint64_t bits = 0;
    for (int64_t at = offset; at < offset + size && at < 0; at++)
        if (at >= -RED_ZONE_SIZE)
            bits |= UINT64_C(1) << (64 - (BYTES_PER_BIT - 1 - at) / BYTES_PER_BIT);
    return bits;
}

static void add_memory(struct mp_effects *effects, const ZydisDecodedInstruction *raw,
                       const ZydisDecodedOperand *operand)
{
    effects->reads |= register_bit(operand->mem.index);
    if (operand->mem.base != ZYDIS_REGISTER_RSP) {
        effects->reads |= register_bit(operand->mem.base);
        return;
    }
    int64_t offset = operand->mem.disp.value;
    bool indexed = operand->mem.index != ZYDIS_REGISTER_NONE;
    /* Adding nothing to the stack, with a lock, is how compilers write a fence. */
    if (offset >= 0 || raw->attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
        effects->reads |= indexed ? SOME_OF_RED_ZONE : red_zone_bits(offset, 1);
    if (raw->mnemonic == ZYDIS_MNEMONIC_LEA)
        effects->writes |= RED_ZONE;
    else if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        effects->writes |=
            indexed ? RED_ZONE : SOME_OF_RED_ZONE | red_zone_bits(offset, operand->size / 8);
}

/* Saving a register, or setting it whatever it held, makes no use of its value. */
static bool ignores_registers(const ZydisDecodedInstruction *raw,
                              const ZydisDecodedOperand *operands)
{
    bool with_itself = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       operands[0].reg.value == operands[1].reg.value;
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_CPUID:
        return true;
    case ZYDIS_MNEMONIC_MOV:
        return operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
        return with_itself;
    case ZYDIS_MNEMONIC_OR:
        return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.s == -1;
    default:
        return false;
    }
}

static bool pops(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operands)
{
    return raw->mnemonic == ZYDIS_MNEMONIC_POP || raw->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
           (raw->mnemonic == ZYDIS_MNEMONIC_ADD &&
            operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[0].reg.value == ZYDIS_REGISTER_RSP &&
            operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.s > 0);
}

struct mp_effects mp_arch_effects(const struct mp_instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct mp_effects effects = {0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (instruction->is_padding ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->length,
                                             &raw, operands)))
        return effects;
    const ZydisAccessedFlags *flags = raw.cpu_flags;
    /* These test only what they have set themselves, or what they give back unchanged. */
    if (raw.meta.category != ZYDIS_CATEGORY_STRINGOP &&
        raw.meta.category != ZYDIS_CATEGORY_SYSCALL &&
        raw.meta.category != ZYDIS_CATEGORY_INTERRUPT)
        effects.reads = FLAGS(flags->tested);
    effects.writes = FLAGS(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
    bool ignores = ignores_registers(&raw, operands);
    for (const ZydisDecodedOperand *next = operands; next < operands + raw.operand_count; next++) {
        if (next->type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory(&effects, &raw, next);
        if (next->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        /* A call of a variadic function sets %al. */
        if (next->actions & ZYDIS_OPERAND_ACTION_READ && !ignores &&
            next->reg.value != ZYDIS_REGISTER_AL)
            effects.reads |= register_bit(next->reg.value);
        if (next->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            effects.writes |= register_bit(next->reg.value);
        if (next->reg.value == ZYDIS_REGISTER_RSP)
            effects.writes |= PUSHED | RED_ZONE;
    }
    effects.reads |= pops(&raw, operands) ? PUSHED : 0;
    return effects;
}
