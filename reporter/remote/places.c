#include "remote/places.h"

#include "base/compiler.h"
#include "remote/objects.h"
#include "remote/signal_frame.h"
#include "visit/mailbox.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    /* A handler that is deeper than this in its stack is missed. */
    SEARCHED_BYTES = 256 * 1024,
    /* glibc's struct pthread is smaller. */
    THREAD_RECORD_WORDS = 280,
    USUAL_STACK_LIMIT = 8 << 20,
};

struct mp_glimpse mp_glimpse_thread(const struct mp_target *target, int tid)
{
    struct mp_glimpse glimpse = {0};
    char *text = mp_proc_file(target->pid, NULL, "task/%d/syscall", tid), *at = text;
    if (text && *text == 'r') {
        glimpse.state = MP_GLIMPSE_RUNNING;
    } else if (text && *text) {
        glimpse.call = strtol(at, &at, 10);
        for (size_t i = 0; glimpse.call >= 0 && i < MP_COUNT(glimpse.arguments); i++)
            glimpse.arguments[i] = strtoull(at, &at, 16);
        glimpse.sp = strtoull(at, &at, 16);
        glimpse.pc = strtoull(at, &at, 16);
        /* A zombie has no registers. */
        glimpse.state = glimpse.sp ? MP_GLIMPSE_BLOCKED : MP_GLIMPSE_GONE;
    }
    free(text);
    return glimpse;
}

bool mp_glimpses_agree(const struct mp_glimpse *a, const struct mp_glimpse *b)
{
    return a->state == MP_GLIMPSE_BLOCKED && b->state == MP_GLIMPSE_BLOCKED && a->call == b->call &&
           a->sp == b->sp && a->pc == b->pc &&
           !memcmp(a->arguments, b->arguments, sizeof a->arguments);
}

static void add_place(struct mp_places *places, uint64_t pc)
{
    if (pc && places->count < MP_MOST_PLACES)
        places->pcs[places->count++] = pc;
}

struct mp_places mp_guess_places(const struct mp_target *target, uint64_t pc, uint64_t sp)
{
    static uint64_t words[SEARCHED_BYTES / sizeof(uint64_t)];
    struct mp_places places = {.pcs = {pc}, .count = 1};
    sp &= -sizeof *words;
    const struct mp_mapping *stack = mp_mapping_at(&target->mappings, sp);
    size_t size = stack ? MP_MIN(stack->end - sp, sizeof words) : sizeof words;
    ssize_t read = pread(target->memory, words, size, (off_t)sp);
    size_t count = MP_MAX(read, 0) / sizeof *words;
    for (size_t i = 0; i < count; i++) {
        places.has_stepped_aside |= words[i] == (MP_ASIDE_MARK ^ (sp + i * sizeof *words));
        add_place(&places, mp_interrupted_at(words + i, count - i));
    }
    return places;
}

struct mp_places mp_places_of(const struct mp_target *target, const struct mp_tracee *tracee,
                              bool is_exact)
{
    static struct mp_remote_stack stack;
    const struct user_regs_struct *registers = &tracee->registers;
    struct mp_places places = mp_guess_places(target, registers->rip, registers->rsp);
    if (is_exact && places.count > 1) {
        mp_unwind_remote(target, tracee->tid, &stack);
        places.count = stack.is_whole ? 1 : places.count;
        for (size_t i = 1; stack.is_whole && i < stack.count; i++)
            add_place(&places, stack.frames[i].is_interrupted ? stack.frames[i].pc : 0);
    }
    if (mp_will_restart(registers))
        add_place(&places, registers->rip - MP_SYSCALL_SIZE);
    return places;
}

static uint64_t room_on_first_stack(const struct mp_target *target, const struct mp_mapping *stack,
                                    uint64_t sp)
{
    struct rlimit limit = {USUAL_STACK_LIMIT, USUAL_STACK_LIMIT};
    prlimit(target->pid, RLIMIT_STACK, NULL, &limit);
    uint64_t bottom = stack->end - MP_MIN(limit.rlim_cur, stack->end - stack[-1].end);
    return sp > bottom && sp < stack->end ? sp - bottom : 0;
}

/* glibc keeps the start, size and guard of a thread's stack side by side in the thread's record. */
static uint64_t bottom_of_thread_stack(const struct mp_target *target, uint64_t record, uint64_t sp)
{
    uint64_t words[THREAD_RECORD_WORDS];
    if (!mp_peek(target, record, words, sizeof words))
        return 0;
    for (size_t i = 0; i + 2 < MP_COUNT(words); i++) {
        uint64_t start = words[i], size = words[i + 1], guard = words[i + 2];
        if (start && start < sp && sp < record && guard < size && record - start < size &&
            start + size - record <= 4 * sizeof words)
            return start + guard;
    }
    return 0;
}

uint64_t mp_stack_room(const struct mp_target *target, const struct mp_tracee *tracee)
{
    uint64_t sp = tracee->registers.rsp;
    uint64_t bottom = bottom_of_thread_stack(target, tracee->registers.fs_base, sp);
    /* A runtime may have put guards of its own inside. */
    const struct mp_mapping *mapping = mp_mapping_at(&target->mappings, sp);
    if (bottom && mapping)
        return sp - MP_MIN(sp, MP_MAX(bottom, mapping->start));
    MP_EACH (stack, target->mappings)
        if (stack > target->mappings.items && !strcmp(stack->path, "[stack]"))
            return room_on_first_stack(target, stack, sp);
    return 0;
}
