/* Classic BPF as seccomp allows it. The kernel has checked every jump and offset. */
#include "runtime/filter.h"

#include "base/text.h"

#include <stdbool.h>

static uint32_t load(const struct sock_filter *at, const struct seccomp_data *call,
                     const uint32_t *memory)
{
    uint32_t word = at->k;
    if (BPF_MODE(at->code) == BPF_ABS)
        mp_copy(&word, (const char *)call + at->k, sizeof word);
    else if (BPF_MODE(at->code) == BPF_MEM)
        word = memory[at->k];
    else if (BPF_MODE(at->code) == BPF_LEN)
        word = sizeof *call;
    return word;
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return a / b;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static uint32_t jump(const struct sock_filter *at, uint32_t a, uint32_t b)
{
    unsigned test = BPF_OP(at->code);
    if (test == BPF_JA)
        return at->k;
    bool holds = (test == BPF_JEQ && a == b) || (test == BPF_JGT && a > b) ||
                 (test == BPF_JGE && a >= b) || (test == BPF_JSET && a & b);
    return holds ? at->jt : at->jf;
}

uint32_t mp_run_filter(const struct sock_filter *code, const struct seccomp_data *call)
{
    uint32_t a = 0, x = 0, memory[BPF_MEMWORDS];
    mp_zero(memory, sizeof memory);
    for (const struct sock_filter *at = code;; at++) {
        uint32_t operand = BPF_SRC(at->code) == BPF_X ? x : at->k;
        switch (BPF_CLASS(at->code)) {
        case BPF_LD:
            a = load(at, call, memory);
            break;
        case BPF_LDX:
            x = load(at, call, memory);
            break;
        case BPF_ST:
            memory[at->k] = a;
            break;
        case BPF_STX:
            memory[at->k] = x;
            break;
        case BPF_ALU:
            if (BPF_OP(at->code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL;
            a = calculate(BPF_OP(at->code), a, operand);
            break;
        case BPF_JMP:
            at += jump(at, a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(at->code) == BPF_A ? a : at->k;
        default:
            a = x = BPF_MISCOP(at->code) == BPF_TAX ? a : x;
        }
    }
}
