#include "elf/instructions.h"
#include "elf/x86_64/raw.h"

#include <elf.h>
#include <string.h>

enum { DWARF_RBP = 6, DWARF_RSP = 7, NO_INDEX = 4 };

const struct mp_arch_code mp_arch_code = {.machine = EM_X86_64,
                                          .indirect_relocation = R_X86_64_IRELATIVE,
                                          .jump_size = 5,
                                          .hop_size = 2,
                                          .hop_reach = 130,
                                          .alignment = 16,
                                          .stack_register = DWARF_RSP,
                                          .pushed_by_call = 8};

bool mp_decode_raw(const uint8_t *bytes, size_t available, ZydisDecodedInstruction *raw)
{
    static _Thread_local ZydisDecoder decoder;
    if (decoder.stack_width != ZYDIS_STACK_WIDTH_64) {
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    }
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, raw));
}

static enum mp_flow flow_of(const ZydisDecodedInstruction *raw)
{
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return MP_FLOW_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return MP_FLOW_CALL;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return MP_FLOW_STOP;
    default:
        return raw->raw.imm[0].is_relative ? MP_FLOW_BRANCH : MP_FLOW_ON;
    }
}

static void find_stack_load(const ZydisDecodedInstruction *raw, struct mp_instruction *instruction)
{
    const uint8_t move_to_register = 0x8b;
    if (raw->mnemonic == ZYDIS_MNEMONIC_POP) {
        instruction->base = DWARF_RSP;
        return;
    }
    bool loads = (raw->mnemonic == ZYDIS_MNEMONIC_MOV && raw->opcode == move_to_register) ||
                 raw->mnemonic == ZYDIS_MNEMONIC_PUSH || raw->mnemonic == ZYDIS_MNEMONIC_CMP;
    if (!loads || !(raw->attributes & ZYDIS_ATTRIB_HAS_MODRM) || raw->raw.modrm.mod == 3 ||
        raw->raw.rex.B || raw->raw.rex.X)
        return;
    instruction->offset = (int32_t)raw->raw.disp.value;
    if (raw->raw.modrm.rm == MP_REGISTER_BP && raw->raw.modrm.mod)
        instruction->base = DWARF_RBP;
    else if ((raw->attributes & ZYDIS_ATTRIB_HAS_SIB) && raw->raw.sib.base == MP_REGISTER_SP &&
             raw->raw.sib.index == NO_INDEX)
        instruction->base = DWARF_RSP;
}

bool mp_arch_decode(const uint8_t *bytes, size_t available, uint64_t address,
                    struct mp_instruction *instruction)
{
    ZydisDecodedInstruction raw;
    if (!bytes || !mp_decode_raw(bytes, available, &raw))
        return false;
    *instruction = (struct mp_instruction){.bytes = bytes,
                                           .address = address,
                                           .length = raw.length,
                                           .base = -1,
                                           .flow = flow_of(&raw),
                                           .is_padding = raw.mnemonic == ZYDIS_MNEMONIC_NOP ||
                                                         raw.mnemonic == ZYDIS_MNEMONIC_INT3,
                                           .is_landing = raw.mnemonic == ZYDIS_MNEMONIC_ENDBR64};
    if (raw.raw.imm[0].is_relative)
        instruction->target = address + raw.length + raw.raw.imm[0].value.s;
    else if (mp_is_rip_relative(&raw))
        instruction->reference = address + raw.length + raw.raw.disp.value;
    else if ((raw.attributes & ZYDIS_ATTRIB_HAS_SIB) && !raw.raw.modrm.mod &&
             raw.raw.sib.base == MP_REGISTER_BP)
        instruction->reference = raw.raw.disp.value;
    find_stack_load(&raw, instruction);
    return true;
}

/* One instruction holds a whole address, and the return address is never in a register. */
void mp_arch_follow_registers(struct mp_instruction *instructions, size_t count)
{
    (void)instructions;
    (void)count;
}

uint64_t mp_arch_plt_slot(const uint8_t *bytes, size_t available, uint64_t address)
{
    struct mp_instruction first;
    if (!mp_arch_decode(bytes, available, address, &first))
        return 0;
    size_t skip = first.is_landing ? first.length : 0;
    if (!mp_arch_decode(bytes + skip, available - skip, address + skip, &first))
        return 0;
    return first.flow == MP_FLOW_JUMP ? first.reference : 0;
}
