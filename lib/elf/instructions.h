/*
 * All that planning a patch needs to know of an architecture. Each has a folder beside this file.
 */
#pragma once

#include "elf/plan_format.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that any mp_arch_write_...() writes. */
enum { MP_LONGEST_SEQUENCE = 32 };

extern const struct mp_arch_code {
    unsigned machine;             /* e_machine */
    unsigned indirect_relocation; /* the type that calls an IFUNC's resolver */
    unsigned jump_size;           /* of a jump that reaches the stubs */
    unsigned hop_size;            /* of a shorter jump, or 0 if there is none */
    unsigned hop_reach;           /* how far that or the shortest branch goes, at most */
    unsigned landing_size;
    unsigned alignment; /* up to which compilers pad between functions */
    int stack_register; /* DWARF's number */
    int pushed_by_call; /* bytes */
    bool scan_is_exact; /* mp_arch_scan() never starts in the middle of an instruction */
} mp_arch_code;

enum mp_flow {
    MP_FLOW_ON,
    MP_FLOW_BRANCH, /* to its target, or on */
    MP_FLOW_JUMP,
    MP_FLOW_CALL,
    MP_FLOW_STOP, /* a return or a trap */
};

struct mp_instruction {
    const uint8_t *bytes;
    uint64_t address;
    uint64_t target;    /* of a direct branch, jump or call; else 0 */
    uint64_t reference; /* an address that it loads from or computes; else 0 */
    /* A word that it loads from `base` (a DWARF register; -1 if none) plus `offset`. */
    int32_t offset;
    int8_t base;
    uint8_t length;
    uint8_t flow;
    bool is_padding;
    bool is_landing;          /* marks where indirect calls may arrive, so it must stay in place */
    bool doubles_as_landing;  /* does that and more, so it moves, and a plain one takes its place */
    bool reads_link_register; /* takes the return address for its value, from a register */
};

bool mp_arch_decode(const uint8_t *bytes, size_t available, uint64_t address,
                    struct mp_instruction *instruction);

/* Fills in what shows only in a function's instructions taken together. */
void mp_arch_follow_registers(struct mp_instruction *instructions, size_t count);

/* What one instruction can leave for another, beside arguments. The bits are the architecture's. */
extern const struct mp_arch_state {
    uint64_t
        clobbered;    /* what no call keeps, so the stubs do not either: the flags, and `linkers` */
    uint64_t linkers; /* the registers that a veneer may use */
    uint64_t frame;   /* what has been pushed, and the red zone */
    uint64_t others;  /* the other general registers that hold no argument */
} mp_arch_state;

/* In those bits. It errs towards too few reads and too many writes. */
struct mp_effects {
    uint64_t reads, writes;
};

struct mp_effects mp_arch_effects(const struct mp_instruction *instruction);

/* The GOT slot that the PLT entry at `address` jumps through; 0 if it is none. */
uint64_t mp_arch_plt_slot(const uint8_t *bytes, size_t available, uint64_t address);

/*
 * Calls `visit` for whatever may be a direct branch, call or address computation in the code, with
 * the address of its opcode, in order. It may report too many, and leaves out only what cannot
 * reach a range that `is_wanted`.
 */
void mp_arch_scan(const uint8_t *bytes, size_t size, uint64_t address,
                  bool (*is_wanted)(void *context, uint64_t start, uint64_t end),
                  void (*visit)(void *context, uint64_t at, uint64_t target), void *context);

/*
 * The same for addresses alone, with those that `is_fixed` code holds as constants. `at` is 0 for
 * one that is only loaded from or stored to. It may miss some.
 */
void mp_arch_scan_addresses(const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                            void (*visit)(void *context, uint64_t at, uint64_t target),
                            void *context);

/* Each of these writes code that will lie `at` an address, and returns its size; 0 if it cannot. */

/* A jump of `size` bytes: jump_size, hop_size, or landing_size more to start with a landing. */
size_t mp_arch_write_jump(uint8_t *code, uint64_t at, uint64_t target, size_t size);

/*
 * Code that does what the instruction did, going to `target` if it had one. The size does not
 * depend on the target. A call still returns to the instruction after the original.
 */
size_t mp_arch_write_moved(uint8_t *code, uint64_t at, const struct mp_instruction *instruction,
                           uint64_t target);

/* The same branch, in the same place, to another target. */
size_t mp_arch_write_retargeted(uint8_t *code, const struct mp_instruction *branch,
                                uint64_t target);

/* Hands the word at `detour` to the routine whose address is at `entry`. Keeps all registers. */
size_t mp_arch_write_thunk(uint8_t *code, uint64_t at, uint64_t detour, uint64_t entry);

/* How far it is from an instruction to something else. */
struct mp_distance {
    struct mp_plan_fixup field; /* counted from the instruction; without bits if there is none */
    bool is_branch;  /* otherwise it leads to the object's data, or to a return address */
    uint64_t target; /* of a branch */
};

/*
 * Reads back the next step of a jump, a moved instruction or a retargeted one. Returns its size, or
 * 0 if it is none that those write. `distance` starts zeroed.
 */
size_t mp_arch_find_distance(const uint8_t *code, size_t available, uint64_t at,
                             struct mp_distance *distance);
