#include "elf/aarch64/words.h"
#include "elf/instructions.h"

/* The state's bits: x0 to x30, whatever is on the stack, and the flags. */
#define REGISTERS(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define PUSHED (UINT64_C(1) << MP_SP)
#define FLAGS (UINT64_C(1) << 32)

const struct mp_arch_state mp_arch_state = {.clobbered = FLAGS | REGISTERS(MP_X16, MP_X17),
                                            .linkers = REGISTERS(MP_X16, MP_X17),
                                            .frame = PUSHED,
                                            .others = REGISTERS(9, 15) | REGISTERS(19, 28)};

/* Of the register whose number starts at that bit of the word. */
static uint64_t bit_of(uint32_t word, unsigned shift)
{
    return UINT64_C(1) << mp_field(word, shift, 5) & ~PUSHED;
}

static struct mp_effects on_immediate(uint32_t word)
{
    enum { ADD = 2, LOGICAL = 4, MOVE = 5, BITFIELD = 6, EXTRACT = 7 };
    unsigned group = mp_field(word, 23, 3);
    struct mp_effects effects = {.writes = bit_of(word, 0)};
    if (group == ADD || group == LOGICAL || group == BITFIELD || group == EXTRACT)
        effects.reads = bit_of(word, 5) | (group == EXTRACT ? bit_of(word, 16) : 0);
    if ((group == ADD && mp_field(word, 29, 1)) || (group == LOGICAL && mp_field(word, 29, 2) == 3))
        effects.writes |= FLAGS;
    else if (mp_destination(word) == MP_SP && group != MOVE)
        effects.writes |= PUSHED;
    if (mp_is_add(word & ~(1U << 22)) && mp_destination(word) == MP_SP &&
        mp_first_source(word) == MP_SP)
        effects.reads |= PUSHED;
    return effects;
}

static struct mp_effects on_registers(uint32_t word)
{
    enum { WITH_CARRY = 0, COMPARE = 2, SELECT = 4, ONE_OR_TWO = 6, THREE = 8 };
    struct mp_effects effects = {bit_of(word, 5) | bit_of(word, 16), bit_of(word, 0)};
    unsigned group = mp_field(word, 21, 4);
    bool sets_flags = mp_field(word, 29, 1);
    if (!mp_field(word, 28, 1)) {
        bool logical = !mp_field(word, 24, 1);
        sets_flags &= !logical || mp_field(word, 30, 1);
        effects.writes |= !sets_flags && mp_destination(word) == MP_SP ? PUSHED : 0;
    } else if (group == COMPARE) {
        effects = (struct mp_effects){
            FLAGS | bit_of(word, 5) | (mp_field(word, 11, 1) ? 0 : bit_of(word, 16)), 0};
    } else if (group == SELECT || (group == WITH_CARRY && !mp_field(word, 10, 6))) {
        effects.reads |= FLAGS;
    } else if (group >= THREE) {
        effects.reads |= bit_of(word, 10);
    } else if (group != ONE_OR_TWO || mp_field(word, 30, 1)) {
        effects.reads = bit_of(word, 5);
    }
    effects.writes |= sets_flags ? FLAGS : 0;
    return effects;
}

static struct mp_effects on_memory(uint32_t word)
{
    bool pair = mp_is_pair(word), single = (word & 0x3b000000) == 0x38000000;
    uint64_t moved = mp_loads_vector(word) ? 0 : bit_of(word, 0) | (pair ? bit_of(word, 10) : 0);
    if (mp_is_literal_load(word))
        return (struct mp_effects){0, moved};
    struct mp_effects effects = {.reads = bit_of(word, 5)};
    if (single && mp_field(word, 21, 1) && mp_field(word, 10, 2) == 2)
        effects.reads |= bit_of(word, 16);
    /* Any function may save a register, but none has a reason to save those of the linker. */
    bool plain = pair || (word & 0x3b000000) == 0x39000000 ||
                 (single && (!mp_field(word, 21, 1) || mp_field(word, 10, 2) == 2));
    if (!plain) /* atomics, and the instructions that copy and set memory */
        effects.writes = bit_of(word, 0) | bit_of(word, 10) | bit_of(word, 16) |
                         ((word & 0x3b200c00) == 0x19000400 ? FLAGS : 0);
    else if (mp_is_store(word))
        effects.reads |= moved & mp_arch_state.linkers;
    else
        effects.writes = moved;
    bool steps = pair ? mp_field(word, 23, 1) : single && plain && mp_field(word, 10, 1);
    if (steps && mp_first_source(word) == MP_SP) {
        effects.reads |= mp_field(word, pair ? 21 : 20, 1) ? 0 : PUSHED;
        effects.writes |= PUSHED;
    }
    return effects;
}

static struct mp_effects on_others(const struct mp_instruction *instruction, uint32_t word)
{
    const uint32_t read_flags = 0xd53b4200;
    if (instruction->flow == MP_FLOW_BRANCH)
        return (struct mp_effects){(word & 0xff000000) == 0x54000000 ? FLAGS : bit_of(word, 0), 0};
    if (instruction->flow != MP_FLOW_ON)
        return (struct mp_effects){mp_is_register_branch(word) ? bit_of(word, 5) : 0, 0};
    if ((word & 0xfffff01f) == 0xd503201f) /* hints */
        return (struct mp_effects){0, 0};
    /* fcsel, fccmp */
    bool conditional = (word & 0xff200400) == 0x1e200400 || (word & ~31U) == read_flags;
    /* fcmp, fccmp; and what is not told apart here: SVE and system instructions */
    bool may_set_flags = (word & 0xff203c00) == 0x1e202000 || (word & 0xff200c00) == 0x1e200400 ||
                         (word & 0x0e000000) != 0x0e000000;
    return (struct mp_effects){conditional ? FLAGS : 0,
                               bit_of(word, 0) | (may_set_flags ? FLAGS : 0)};
}

struct mp_effects mp_arch_effects(const struct mp_instruction *instruction)
{
    uint32_t word = mp_word_at(instruction->bytes);
    if ((word & 0x1c000000) == 0x10000000)
        return on_immediate(word);
    if (mp_is_arithmetic_on_registers(word))
        return on_registers(word);
    return mp_is_memory_access(word) ? on_memory(word) : on_others(instruction, word);
}
