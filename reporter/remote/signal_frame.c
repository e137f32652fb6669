#include "remote/signal_frame.h"

#include "base/compiler.h"

#include <cpuid.h>
#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    RED_ZONE = 128,
    /* In the layout of XSAVE: what is left to software, the header, and where that ends. */
    SOFTWARE_BYTES = 464,
    FEATURES_IN_USE = 512,
    SMALLEST_VECTOR_STATE = 576,
    X87_AND_SSE = 3,
    XSAVE_LEAF = 0xd,
    CONTEXT_FLAGS = 7, /* has XSAVE state, and a stack segment that is to be restored */
    USER_CODE_SEGMENT = 0x33,
    DIRECTION_FLAG = 0x400,
};

/* The kernel's, in which the mask is one word. */
struct context {
    uint64_t flags, link;
    stack_t other_stack;
    mcontext_t machine;
    uint64_t blocked;
};

struct kernel_frame {
    uint64_t return_address;
    struct context context;
    uint64_t cookie; /* in the place of the signal's details */
};

/* Processors with AMX refuse a frame that is larger than the thread has asked for. */
static size_t size_of_features(uint64_t features)
{
    /* CPUID leaves a virtual machine, so each is asked once. */
    static unsigned ends[64];
    size_t size = SMALLEST_VECTOR_STATE;
    for (unsigned bit = 2; bit < MP_COUNT(ends); bit++) {
        unsigned length = 0, offset = 0, unused;
        if (!(features >> bit & 1))
            continue;
        if (!ends[bit] && __get_cpuid_count(XSAVE_LEAF, bit, &length, &offset, &unused, &unused))
            ends[bit] = offset + length;
        size = MP_MAX(size, ends[bit]);
    }
    return size;
}

static bool lay_vectors(const struct mp_target *target, const struct mp_signal_frame *frame,
                        uint64_t *address)
{
    static uint8_t copy[MP_LARGEST_VECTOR_STATE + FP_XSTATE_MAGIC2_SIZE];
    uint64_t features;
    memcpy(&features, frame->vectors + FEATURES_IN_USE, sizeof features);
    size_t size = size_of_features(features);
    if (size > frame->vectors_size)
        return false;
    const struct _fpx_sw_bytes head = {.magic1 = FP_XSTATE_MAGIC1,
                                       .extended_size = size + FP_XSTATE_MAGIC2_SIZE,
                                       .xstate_bv = features | X87_AND_SSE,
                                       .xstate_size = size};
    const uint32_t tail = FP_XSTATE_MAGIC2;
    memcpy(copy, frame->vectors, size);
    memcpy(copy + SOFTWARE_BYTES, &head, sizeof head);
    memcpy(copy + size, &tail, sizeof tail);
    *address = (*address - head.extended_size) & -UINT64_C(64);
    return mp_poke(target, *address, copy, head.extended_size);
}

static mcontext_t machine_context(const struct user_regs_struct *r)
{
    /* Returning from a signal forgets the system call, so one that was waiting is made anew. */
    bool restarts = mp_will_restart(r);
    const uint64_t words[NGREG] = {[REG_R8] = r->r8,
                                   [REG_R9] = r->r9,
                                   [REG_R10] = r->r10,
                                   [REG_R11] = r->r11,
                                   [REG_R12] = r->r12,
                                   [REG_R13] = r->r13,
                                   [REG_R14] = r->r14,
                                   [REG_R15] = r->r15,
                                   [REG_RDI] = r->rdi,
                                   [REG_RSI] = r->rsi,
                                   [REG_RBP] = r->rbp,
                                   [REG_RBX] = r->rbx,
                                   [REG_RDX] = r->rdx,
                                   [REG_RCX] = r->rcx,
                                   [REG_RSP] = r->rsp,
                                   [REG_EFL] = r->eflags,
                                   [REG_RAX] = restarts ? r->orig_rax : r->rax,
                                   [REG_RIP] = r->rip - (restarts ? MP_SYSCALL_SIZE : 0),
                                   [REG_CSGSFS] = r->cs | r->ss << 48,
                                   [REG_TRAPNO] = r->orig_rax};
    mcontext_t machine = {0};
    memcpy(machine.gregs, words, sizeof words);
    return machine;
}

/* As if a call had just pushed its return address. */
static uint64_t frame_below(uint64_t place)
{
    return ((place - sizeof(struct kernel_frame)) & -UINT64_C(16)) - sizeof(uint64_t);
}

bool mp_lay_frame(const struct mp_target *target, const struct mp_tracee *tracee,
                  struct mp_signal_frame *frame)
{
    struct iovec vectors = {frame->vectors, sizeof frame->vectors};
    if (!target->restorer || ptrace(PTRACE_GETREGSET, tracee->tid, NT_X86_XSTATE, &vectors) ||
        ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof frame->blocked, &frame->blocked))
        return false;
    frame->vectors_size = vectors.iov_len;
    uint64_t place = frame->scratch = tracee->registers.rsp - RED_ZONE - MP_SCRATCH_SIZE;
    if (!lay_vectors(target, frame, &place))
        return false;
    /* Flags that make no sense leave the thread's signal stack as it is. */
    struct kernel_frame laid = {.return_address = target->restorer,
                                .context = {.flags = CONTEXT_FLAGS,
                                            .other_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                                            .machine = machine_context(&tracee->registers),
                                            .blocked = frame->blocked}};
    laid.context.machine.fpregs = (fpregset_t)place;
    frame->call_sp = frame->address = frame_below(place);
    /* The thread may have left that memory behind, by an exec before we seized it. */
    return !getentropy(&laid.cookie, sizeof laid.cookie) &&
           mp_poke(target, frame->address, &laid, sizeof laid) &&
           (uint64_t)ptrace(PTRACE_PEEKDATA, tracee->tid,
                            frame->address + offsetof(struct kernel_frame, cookie),
                            NULL) == laid.cookie;
}

bool mp_lay_epilogue(const struct mp_target *target, struct mp_signal_frame *frame,
                     uint64_t function, uint64_t argument, uint64_t blocked)
{
    struct kernel_frame laid;
    frame->call_sp = function ? frame_below(frame->address) : frame->address;
    if (!function || !mp_peek(target, frame->address, &laid, sizeof laid))
        return !function;
    greg_t *registers = laid.context.machine.gregs;
    registers[REG_RIP] = (greg_t)function;
    registers[REG_RDI] = (greg_t)argument;
    registers[REG_RSP] = (greg_t)frame->address;
    registers[REG_EFL] &= ~DIRECTION_FLAG;
    laid.context.blocked = blocked;
    return mp_poke(target, frame->call_sp, &laid, sizeof laid);
}

bool mp_aim_at(const struct mp_tracee *tracee, const struct mp_signal_frame *frame,
               uint64_t function, const uint64_t arguments[3])
{
    struct user_regs_struct registers = tracee->registers;
    registers.rip = function;
    registers.rsp = frame->call_sp;
    registers.rdi = arguments[0];
    registers.rsi = arguments[1];
    registers.rdx = arguments[2];
    registers.rax = 0;
    registers.orig_rax = -1;
    registers.eflags &= ~DIRECTION_FLAG;
    return !ptrace(PTRACE_SETREGS, tracee->tid, NULL, &registers);
}

/* The registers come last: until then the frame still restores everything. */
bool mp_restore_thread(const struct mp_tracee *tracee, const struct mp_signal_frame *frame)
{
    struct iovec vectors = {(void *)frame->vectors, frame->vectors_size};
    return !ptrace(PTRACE_SETREGSET, tracee->tid, NT_X86_XSTATE, &vectors) &&
           !ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof frame->blocked, &frame->blocked) &&
           !ptrace(PTRACE_SETREGS, tracee->tid, NULL, &tracee->registers);
}

uint64_t mp_interrupted_at(const uint64_t *words, size_t count)
{
    const struct context *context = (const struct context *)words;
    if (count < sizeof *context / sizeof *words || (context->flags | 1) != CONTEXT_FLAGS ||
        context->link || (uint16_t)context->machine.gregs[REG_CSGSFS] != USER_CODE_SEGMENT)
        return 0;
    return context->machine.gregs[REG_RIP];
}
