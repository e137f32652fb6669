#include "elf/instructions.h"
#include "elf/x86_64/raw.h"

#include <string.h>

/* call 1f; int3; 1: addq $distance, (%rsp) */
static const uint8_t push[] = {MP_OPCODE_CALL, 1,    0,    0, 0, 0xcc, 0x48,
                               0x81,           0x04, 0x24, 0, 0, 0,    0};

/* Stores `distance` in a field of one or four bytes, if it fits. */
static bool put_distance(uint8_t *field, size_t size, uint64_t distance)
{
    memcpy(field, &distance, size);
    return (int64_t)distance == (size == 1 ? (int8_t)distance : (int32_t)distance);
}

size_t mp_arch_write_jump(uint8_t *code, uint64_t at, uint64_t target, size_t size)
{
    code[0] = size == mp_arch_code.hop_size ? MP_OPCODE_HOP : MP_OPCODE_JUMP;
    return put_distance(code + 1, size - 1, target - (at + size)) ? size : 0;
}

size_t mp_arch_write_retargeted(uint8_t *code, const struct mp_instruction *branch, uint64_t target)
{
    ZydisDecodedInstruction raw;
    if (!mp_decode_raw(branch->bytes, branch->length, &raw))
        return 0;
    /* One through a slot becomes a direct one, with a prefix that changes nothing. */
    if (!branch->target) {
        const uint8_t address_size = 0x67, length = 6;
        code[0] = address_size;
        code[1] = branch->flow == MP_FLOW_CALL ? MP_OPCODE_CALL : MP_OPCODE_JUMP;
        return branch->length == length &&
                       put_distance(code + 2, 4, target - (branch->address + length))
                   ? length
                   : 0;
    }
    memcpy(code, branch->bytes, branch->length);
    return put_distance(code + raw.raw.imm[0].offset, raw.raw.imm[0].size / 8,
                        target - (branch->address + branch->length))
               ? branch->length
               : 0;
}

size_t mp_arch_write_thunk(uint8_t *code, uint64_t at, uint64_t detour, uint64_t entry)
{
    /* push detour(%rip); jmp *entry(%rip) */
    static const uint8_t thunk[] = {0xff, 0x35, 0, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0};
    memcpy(code, thunk, sizeof thunk);
    return put_distance(code + 2, 4, detour - (at + 6)) &&
                   put_distance(code + 8, 4, entry - (at + 12))
               ? sizeof thunk
               : 0;
}

static size_t write_copy(uint8_t *code, uint64_t at, const struct mp_instruction *instruction,
                         const ZydisDecodedInstruction *raw)
{
    memcpy(code, instruction->bytes, raw->length);
    if (mp_is_rip_relative(raw) &&
        (raw->address_width != 64 || !put_distance(code + raw->raw.disp.offset, 4,
                                                   instruction->reference - (at + raw->length))))
        return 0;
    return raw->length;
}

static size_t write_branch(uint8_t *code, uint64_t at, const struct mp_instruction *instruction,
                           const ZydisDecodedInstruction *raw, uint64_t target)
{
    const size_t jump = mp_arch_code.jump_size, hop = mp_arch_code.hop_size;
    unsigned family = raw->opcode & 0xf0;
    if (family == MP_OPCODE_SHORT_BRANCHES || family == MP_OPCODE_NEAR_BRANCHES) {
        code[0] = MP_OPCODE_ESCAPE;
        code[1] = MP_OPCODE_NEAR_BRANCHES | (raw->opcode & 0x0f);
        return put_distance(code + 2, 4, target - (at + 6)) ? 6 : 0;
    }
    if (raw->raw.imm[0].size != 8)
        return 0;
    /* jrcxz and loop have no long form, so they branch to a jump that the other path hops over. */
    size_t size = raw->length;
    memcpy(code, instruction->bytes, size);
    code[size - 1] = hop;
    size += mp_arch_write_jump(code + size, 0, hop + jump, hop);
    return mp_arch_write_jump(code + size, at + size, target, jump) ? size + jump : 0;
}

/*
 * The callee must see the original return address, or it could not be unwound. A real call, whose
 * address is then corrected, keeps the processor's stack of predicted returns at the right depth.
 */
static size_t write_call(uint8_t *code, uint64_t at, const struct mp_instruction *instruction,
                         const ZydisDecodedInstruction *raw, uint64_t target)
{
    const unsigned near_call = 2, near_jump = 4;
    memcpy(code, push, sizeof push);
    if (!put_distance(code + sizeof push - 4, 4, instruction->address + raw->length - (at + 5)))
        return 0;
    code += sizeof push;
    at += sizeof push;
    size_t size = 0;
    if (instruction->target) {
        size = mp_arch_write_jump(code, at, target, mp_arch_code.jump_size);
    } else if (raw->raw.modrm.reg == near_call &&
               !((raw->attributes & ZYDIS_ATTRIB_HAS_SIB) && raw->raw.sib.base == MP_REGISTER_SP &&
                 !raw->raw.rex.B)) {
        size = write_copy(code, at, instruction, raw);
        code[raw->raw.modrm.offset] ^= (near_call ^ near_jump) << 3;
    }
    return size ? sizeof push + size : 0;
}

size_t mp_arch_write_moved(uint8_t *code, uint64_t at, const struct mp_instruction *instruction,
                           uint64_t target)
{
    ZydisDecodedInstruction raw;
    /* A thread that is cancelled in a system call is unwound from there. */
    if (!mp_decode_raw(instruction->bytes, instruction->length, &raw) ||
        raw.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        return 0;
    if (instruction->flow == MP_FLOW_CALL)
        return write_call(code, at, instruction, &raw, target);
    if (instruction->flow == MP_FLOW_BRANCH)
        return write_branch(code, at, instruction, &raw, target);
    if (instruction->target)
        return mp_arch_write_jump(code, at, target, mp_arch_code.jump_size);
    return write_copy(code, at, instruction, &raw);
}

size_t mp_arch_find_distance(const uint8_t *code, size_t available, uint64_t at,
                             struct mp_distance *distance)
{
    if (available >= sizeof push && !memcmp(code, push, sizeof push - 4)) {
        distance->field = (struct mp_plan_fixup){.offset = sizeof push - 4, .bits = 32};
        return sizeof push;
    }
    ZydisDecodedInstruction raw;
    if (!mp_decode_raw(code, available, &raw))
        return 0;
    if (raw.raw.imm[0].is_relative) {
        distance->field =
            (struct mp_plan_fixup){.offset = raw.raw.imm[0].offset, .bits = raw.raw.imm[0].size};
        distance->is_branch = true;
        distance->target = at + raw.length + raw.raw.imm[0].value.s;
    } else if (mp_is_rip_relative(&raw)) {
        distance->field = (struct mp_plan_fixup){.offset = raw.raw.disp.offset, .bits = 32};
    }
    return raw.length;
}
