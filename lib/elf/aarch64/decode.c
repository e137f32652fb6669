#include "elf/aarch64/words.h"
#include "elf/instructions.h"

#include <elf.h>

enum { REGISTERS = 32, LONGEST_PLT_ENTRY = 6 };

const struct mp_arch_code mp_arch_code = {.machine = EM_AARCH64,
                                          .indirect_relocation = R_AARCH64_IRELATIVE,
                                          .jump_size = MP_WORD_SIZE,
                                          .landing_size = MP_WORD_SIZE,
                                          .hop_reach = 32 * 1024,
                                          .alignment = 16,
                                          .stack_register = MP_SP,
                                          .scan_is_exact = true};

static unsigned second_source(uint32_t word)
{
    return mp_field(word, 16, 5);
}

/* mov xd, xm */
static bool is_move(uint32_t word)
{
    return (word & 0xffe0ffe0) == 0xaa0003e0;
}

/* ldr xd, [xn, number] */
static bool is_load(uint32_t word)
{
    return (word & 0xffc00000) == 0xf9400000;
}

/* As a mask. Errs towards too many. */
static uint32_t written_registers(const struct mp_instruction *instruction)
{
    uint32_t word = mp_word_at(instruction->bytes);
    if (instruction->flow == MP_FLOW_CALL)
        return ((1U << 19) - 1) | 1U << MP_LR;
    if (instruction->flow != MP_FLOW_ON || mp_is_store(word))
        return 0;
    return 1U << mp_destination(word) | (mp_is_pair(word) ? 1U << mp_field(word, 10, 5) : 0);
}

static enum mp_flow flow_of(uint32_t word)
{
    const unsigned branch = 0, call = 1;
    if (mp_is_register_branch(word)) {
        unsigned kind = mp_field(word, 21, 3);
        return kind == branch ? MP_FLOW_JUMP : kind == call ? MP_FLOW_CALL : MP_FLOW_STOP;
    }
    if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) /* brk, udf */
        return MP_FLOW_STOP;
    struct mp_distance_field field = mp_distance_field_of(word);
    if (!field.bits)
        return MP_FLOW_ON;
    return field.shift ? MP_FLOW_BRANCH : word >> 31 ? MP_FLOW_CALL : MP_FLOW_JUMP;
}

/* 0 if it is no direct branch. */
static uint64_t target_of(uint32_t word, uint64_t address)
{
    struct mp_distance_field field = mp_distance_field_of(word);
    if (!field.bits)
        return 0;
    return address +
           mp_sign_extended(mp_field(word, field.shift, field.bits), field.bits) * MP_WORD_SIZE;
}

bool mp_arch_decode(const uint8_t *bytes, size_t available, uint64_t address,
                    struct mp_instruction *instruction)
{
    if (!bytes || available < MP_WORD_SIZE || address % MP_WORD_SIZE)
        return false;
    uint32_t word = mp_word_at(bytes);
    *instruction = (struct mp_instruction){
        .bytes = bytes,
        .address = address,
        .target = target_of(word, address),
        .length = MP_WORD_SIZE,
        .base = -1,
        .flow = flow_of(word),
        .is_padding = word == MP_WORD_NOP || !word,
        .is_landing = mp_is_bti(word),
        .doubles_as_landing = (word & 0xffffffbf) == 0xd503233f, /* paciasp, pacibsp */
    };
    if (mp_is_adr(word))
        instruction->reference = mp_computed_address(word, address);
    else if (mp_is_literal_load(word))
        instruction->reference =
            address + mp_sign_extended(mp_field(word, 5, 19), 19) * MP_WORD_SIZE;
    return true;
}

/* Storing it in the stack frame is what every caller of other functions does. */
static bool uses_link_register(uint32_t word)
{
    const unsigned frame_pointer = 29;
    if (mp_is_store(word))
        return !mp_loads_vector(word) && mp_first_source(word) < frame_pointer &&
               (mp_destination(word) == MP_LR ||
                (mp_is_pair(word) && mp_field(word, 10, 5) == MP_LR));
    if (mp_is_arithmetic_on_registers(word))
        return mp_first_source(word) == MP_LR || second_source(word) == MP_LR;
    return (word & 0x1f000000) == 0x11000000 && mp_first_source(word) == MP_LR; /* add, sub, cmp */
}

/* Constants among the instructions must not be taken for branches. */
static void mark_literal(struct mp_instruction *instructions, size_t count,
                         const struct mp_instruction *load)
{
    uint32_t word = mp_word_at(load->bytes), size = mp_field(word, 30, 2);
    size_t words = mp_loads_vector(word) ? 1U << size : size == 1 ? 2 : 1;
    for (size_t at = (load->reference - instructions->address) / MP_WORD_SIZE;
         words-- && at < count; at++) {
        instructions[at].target = 0;
        instructions[at].flow = MP_FLOW_STOP;
    }
}

void mp_arch_follow_registers(struct mp_instruction *instructions, size_t count)
{
    const uint32_t xpaclri = 0xd50320ff;
    /* The page that each register points at, or the slot that it was loaded from. */
    uint64_t pages[REGISTERS] = {0}, slots[REGISTERS] = {0};
    bool link_is_intact = true;
    for (struct mp_instruction *next = instructions; next < instructions + count; next++) {
        uint32_t word = mp_word_at(next->bytes), written = written_registers(next);
        uint64_t page = pages[mp_first_source(word)], slot = 0;
        if (page && is_load(word))
            slot = page + mp_field(word, 10, 12) * sizeof slot;
        else if (is_move(word))
            slot = slots[second_source(word)];
        else if (mp_is_register_branch(word) && next->flow == MP_FLOW_JUMP)
            next->reference = slots[mp_first_source(word)];
        else if (mp_is_literal_load(word))
            mark_literal(instructions, count, next);

        /*
         * Compilers strip the signature to get the return address, and reuse x30 once it is saved.
         */
        next->reads_link_register = word == xpaclri || (link_is_intact && uses_link_register(word));
        link_is_intact &= !(written >> MP_LR & 1);
        for (uint32_t left = written; left; left &= left - 1)
            pages[__builtin_ctz(left)] = slots[__builtin_ctz(left)] = 0;
        if (mp_is_adrp(word))
            pages[mp_destination(word)] = mp_computed_address(word, next->address);
        else if (slot)
            slots[mp_destination(word)] = slot;
    }
}

uint64_t mp_arch_plt_slot(const uint8_t *bytes, size_t available, uint64_t address)
{
    struct mp_instruction entry[LONGEST_PLT_ENTRY];
    for (size_t i = 0, at = 0; bytes && i < LONGEST_PLT_ENTRY; i++, at += MP_WORD_SIZE) {
        if (!mp_arch_decode(bytes + at, available - at, address + at, &entry[i]))
            break;
        if (entry[i].flow == MP_FLOW_ON)
            continue;
        mp_arch_follow_registers(entry, i + 1);
        return entry[i].reference;
    }
    return 0;
}

static void scan(const uint8_t *bytes, size_t size, uint64_t address, bool with_branches,
                 void (*visit)(void *context, uint64_t at, uint64_t target), void *context)
{
    uint64_t pages[REGISTERS] = {0}; /* plus one, since 0 is a page too */
    for (size_t i = -address % MP_WORD_SIZE; i + MP_WORD_SIZE <= size; i += MP_WORD_SIZE) {
        uint32_t word = mp_word_at(bytes + i);
        uint64_t target = with_branches ? target_of(word, address + i) : 0;
        if (mp_is_adrp(word))
            pages[mp_destination(word)] = mp_computed_address(word, address + i) + 1;
        else if (mp_is_adr(word))
            target = mp_computed_address(word, address + i);
        else if (mp_is_add(word) && pages[mp_first_source(word)])
            target = pages[mp_first_source(word)] - 1 + mp_field(word, 10, 12);
        if (target && target % MP_WORD_SIZE == 0)
            visit(context, address + i, target);
    }
}

void mp_arch_scan(const uint8_t *bytes, size_t size, uint64_t address,
                  bool (*is_wanted)(void *context, uint64_t start, uint64_t end),
                  void (*visit)(void *context, uint64_t at, uint64_t target), void *context)
{
    (void)is_wanted;
    scan(bytes, size, address, true, visit, context);
}

void mp_arch_scan_addresses(const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                            void (*visit)(void *context, uint64_t at, uint64_t target),
                            void *context)
{
    (void)is_fixed;
    scan(bytes, size, address, false, visit, context);
}
