#include "runtime/filter.h"

#include "base/sys.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LENGTH = 40, ENDING = 3, CELLS = 2, STATUS_MASK = 0x7f };

static struct sock_filter any_instruction(unsigned *seed, unsigned room)
{
    static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR};
    static const uint16_t constants[] = {BPF_DIV, BPF_LSH, BPF_RSH, BPF_NEG};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint16_t moves[] = {BPF_ST,
                                     BPF_STX,
                                     BPF_LD | BPF_MEM,
                                     BPF_LDX | BPF_MEM,
                                     BPF_LDX | BPF_IMM,
                                     BPF_LD | BPF_LEN,
                                     BPF_MISC | BPF_TAX,
                                     BPF_MISC | BPF_TXA};
    uint32_t pick = rand_r(seed), k = rand_r(seed), source = rand_r(seed) % 2 ? BPF_X : BPF_K;
    uint8_t reach = room < 3 ? room : 3;
    switch (rand_r(seed) % 8) {
    case 0:
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                            offsetof(struct seccomp_data, args) + 4UL * (k % 4));
    case 1:
        return (struct sock_filter)BPF_STMT(BPF_ALU | constants[pick % 4], 1 + k % 5);
    case 2:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | tests[pick % 4] | source, k, reach, 0);
    case 3:
        return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, k % (reach + 1));
    case 4:
        return (struct sock_filter)BPF_STMT(moves[pick % 8], k % CELLS);
    default:
        return (struct sock_filter)BPF_STMT(BPF_ALU | sums[pick % 6] | source, k);
    }
}

/* The filter answers getppid() with an errno that it has worked out from the arguments. */
Test(filter, random_filters_answer_as_in_the_kernel)
{
    for (unsigned round = 0, seed = 8; round < 200; round++) {
        struct sock_filter code[LENGTH] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            BPF_STMT(BPF_ST, 0),
            BPF_STMT(BPF_ST, 1),
            [LENGTH - ENDING] = BPF_STMT(BPF_ALU | BPF_AND | BPF_K, STATUS_MASK),
            BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO),
            BPF_STMT(BPF_RET | BPF_A, 0)};
        for (unsigned at = 3 + CELLS; at < LENGTH - ENDING; at++)
            code[at] = any_instruction(&seed, LENGTH - ENDING - 1 - at);
        struct seccomp_data call = {.nr = SYS_getppid};
        call.args[0] = (uint64_t)rand_r(&seed) * 0x123456789;
        call.args[1] = (uint64_t)rand_r(&seed) * 0x987654321;
        pid_t child = fork();
        if (!child) {
            if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH, code}))
                _exit(STATUS_MASK + 1);
            _exit((int)-mp_sys(SYS_getppid, call.args[0], call.args[1]));
        }
        int status = -1;
        cr_assert_eq(waitpid(child, &status, 0), child);
        if (round == 0 && WEXITSTATUS(status) > STATUS_MASK)
            cr_skip_test("seccomp filters cannot be installed here");
        cr_assert_eq(mp_run_filter(code, &call), SECCOMP_RET_ERRNO | WEXITSTATUS(status),
                     "round %u", round);
    }
}
