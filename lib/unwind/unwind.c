#include "unwind/unwind.h"

#include "unwind/expression.h"
#include "unwind/rules.h"

#define BIT(number) (UINT64_C(1) << (number))

/* Frames that a walk may pass over. These also bound a stack that leads in a circle. */
enum { MAX_LEFT_OUT = 256, MAX_SEARCHED = 1 << 20 };

enum shortcut_kind { NONE, FROM_SP, FROM_FP, FROM_BASE, OUTERMOST };

/* Nearly all frames need no more rules than these, and no registers but sp, fp and the base. */
union shortcut {
    struct {
        int64_t cfa : 25;
        uint64_t kind : 3;
        int64_t ra : 12, fp : 12, base : 12; /* in words from the CFA; 0 if not saved */
    };
    uint64_t word;
};

struct walk {
    struct mp_memory memory;
    struct mp_registers registers;
    bool interrupted; /* pc is the next instruction to run, not a return address */
    unsigned most_left_out;
    bool hasty; /* shortcuts may be taken */
    bool stuck; /* the last step lacked something that a shortcut may have lost */
    bool met_interrupted_own;
    mp_rule_cache *common;  /* or NULL */
    struct mp_trail *trail; /* or NULL */
    uintptr_t saved_at[2];  /* where fp and the base were read from; 0 for the start */
};

static void break_trail(struct walk *walk)
{
    if (walk->trail)
        walk->trail->sp = 0;
    walk->trail = NULL;
}

MP_INLINE void add_to_trail(struct walk *walk, uintptr_t address)
{
    struct mp_trail *trail = walk->trail;
    if (!trail)
        return;
    if (address - walk->memory.stack_start >= walk->memory.stack_size || address % 8 ||
        address - trail->sp > UINT32_MAX || trail->count == MP_TRAIL_WORDS) {
        break_trail(walk);
        return;
    }
    trail->offsets[trail->count] = address - trail->sp;
    trail->words[trail->count++] = *(const uint64_t *)address;
}

MP_INLINE void restore(struct walk *walk, unsigned number, uint64_t cfa, int64_t words)
{
    struct mp_registers *registers = &walk->registers;
    if (!words)
        return;
    registers->known |= BIT(number);
    walk->saved_at[number != MP_ARCH_FP] = cfa + words * 8;
    if (!mp_memory_saved(&walk->memory, cfa + words * 8, &registers->values[number]))
        registers->known &= ~BIT(number);
}

static bool take_shortcut(struct walk *walk, union shortcut shortcut)
{
    static const uint8_t from[8] = {
        [FROM_SP] = MP_ARCH_SP, [FROM_FP] = MP_ARCH_FP, [FROM_BASE] = MP_ARCH_BASE};
    struct mp_registers *registers = &walk->registers;
    uint64_t cfa;
    if (shortcut.kind == OUTERMOST)
        return false;
    if (shortcut.kind == FROM_FP && !walk->saved_at[0] && walk->trail)
        walk->trail->fp = registers->values[MP_ARCH_FP];
    else if (shortcut.kind != FROM_SP)
        add_to_trail(walk, walk->saved_at[shortcut.kind != FROM_FP]);
    if (!mp_register_value(registers, from[shortcut.kind], &cfa))
        return false;
    cfa += shortcut.cfa;
    add_to_trail(walk, cfa + shortcut.ra * sizeof cfa);
    registers->known = (registers->known & (BIT(MP_ARCH_FP) | BIT(MP_ARCH_BASE))) | BIT(MP_ARCH_SP);
    registers->values[MP_ARCH_SP] = cfa;
    restore(walk, MP_ARCH_FP, cfa, shortcut.fp);
    restore(walk, MP_ARCH_BASE, cfa, shortcut.base);
    walk->interrupted = false;
    return mp_memory_saved(&walk->memory, cfa + shortcut.ra * 8, &registers->pc);
}

/* Whether `words` says all that the rule does. */
static bool fits(const struct mp_rule *rule, int64_t words)
{
    return words ? rule->kind == MP_RULE_AT_OFFSET && rule->value == words * 8
                 : rule->kind == MP_RULE_SAME;
}

static union shortcut shortcut_for(const struct mp_frame_entry *entry, const struct mp_rules *rules)
{
    const struct mp_rule *saved = rules->registers, *ra = &saved[entry->return_column];
    union shortcut shortcut = {.word = 0};
    shortcut.cfa = rules->cfa.value;
    shortcut.ra = ra->value / 8;
    shortcut.fp = saved[MP_ARCH_FP].value / 8;
    shortcut.base = saved[MP_ARCH_BASE].value / 8;
    bool plain = !entry->signal && rules->cfa.kind == MP_RULE_IS_OFFSET &&
                 shortcut.cfa == rules->cfa.value && shortcut.ra && fits(ra, shortcut.ra) &&
                 fits(&saved[MP_ARCH_FP], shortcut.fp) &&
                 fits(&saved[MP_ARCH_BASE], shortcut.base) && fits(&saved[MP_ARCH_SP], 0);
    if (ra->kind == MP_RULE_UNDEFINED)
        shortcut.kind = OUTERMOST;
    else if (plain)
        shortcut.kind = rules->cfa_register == MP_ARCH_SP     ? FROM_SP
                        : rules->cfa_register == MP_ARCH_FP   ? FROM_FP
                        : rules->cfa_register == MP_ARCH_BASE ? FROM_BASE
                                                              : NONE;
    return shortcut;
}

static bool recover(struct walk *walk, const struct mp_frame_entry *entry, struct mp_rule rule,
                    uint64_t cfa, uint64_t *value)
{
    *value = cfa;
    if (rule.kind == MP_RULE_IN_REGISTER)
        return mp_register_value(&walk->registers, (uint64_t)rule.value, value);
    if (rule.kind == MP_RULE_AT_OFFSET || rule.kind == MP_RULE_IS_OFFSET)
        *value += rule.value;
    else if (rule.kind == MP_RULE_UNDEFINED ||
             !mp_evaluate(&walk->memory, &walk->registers, entry->function + rule.value, value))
        return false;
    return rule.kind == MP_RULE_IS_OFFSET || rule.kind == MP_RULE_IS_EXPRESSION ||
           mp_memory_saved(&walk->memory, *value, value);
}

static void copy_registers(struct mp_registers *to, const struct mp_registers *from)
{
    to->pc = from->pc;
    to->known = from->known;
    for (uint64_t left = from->known; left; left &= left - 1)
        to->values[__builtin_ctzll(left)] = from->values[__builtin_ctzll(left)];
}

static __attribute__((noinline)) bool
apply_rules(struct walk *walk, const struct mp_frame_entry *entry, const struct mp_rules *rules)
{
    struct mp_registers *now = &walk->registers, caller;
    copy_registers(&caller, now);
    caller.known &= MP_ARCH_PRESERVED;
    /* Where no register holds the return address, its column reads as the pc: stubs rely on it. */
    if (!(MP_ARCH_PRESERVED & now->known & BIT(MP_ARCH_RA))) {
        now->values[MP_ARCH_RA] = now->pc;
        now->known |= BIT(MP_ARCH_RA);
    }
    uint64_t cfa = 0;
    if (rules->cfa.kind == MP_RULE_IS_OFFSET && !mp_register_value(now, rules->cfa_register, &cfa))
        return false;
    if (!recover(walk, entry, rules->cfa, cfa, &cfa))
        return false;
    caller.values[MP_ARCH_SP] = cfa;
    caller.known |= BIT(MP_ARCH_SP);
    for (unsigned number = 0; number < MP_ARCH_REGISTERS; number++) {
        if (rules->registers[number].kind == MP_RULE_SAME)
            continue;
        caller.known &= ~BIT(number);
        if (recover(walk, entry, rules->registers[number], cfa, &caller.values[number]))
            caller.known |= BIT(number);
    }
    if (!mp_register_value(&caller, entry->return_column, &caller.pc))
        return false;
    caller.known &= entry->signal ? UINT64_MAX : ~BIT(entry->return_column);
    copy_registers(now, &caller);
    walk->interrupted = entry->signal;
    return true;
}

static bool is_at_sigreturn(struct walk *walk)
{
    uint64_t code;
    return MP_ARCH_SIGRETURN_CODE != 0 &&
           mp_memory_read(&walk->memory, walk->registers.pc, sizeof code, &code) &&
           code == MP_ARCH_SIGRETURN_CODE;
}

static bool leave_signal_frame(struct walk *walk)
{
    struct mp_registers *registers = &walk->registers;
    uintptr_t saved;
    if (!mp_register_value(registers, MP_ARCH_SP, &saved))
        return false;
    saved += MP_ARCH_SIGRETURN_REGISTERS;
    for (unsigned number = 0; number < MP_ARCH_REGISTERS; number++, saved += sizeof saved)
        if (!mp_memory_saved(&walk->memory, saved, &registers->values[number]))
            return false;
    registers->known = BIT(MP_ARCH_REGISTERS) - 1;
    walk->interrupted = true;
    return mp_memory_saved(&walk->memory, saved, &registers->pc);
}

/* *shortcut gets what to do at `pc` next time. */
static __attribute__((noinline)) bool step_by_tables(struct walk *walk, uintptr_t pc,
                                                     union shortcut *shortcut)
{
    struct mp_frame_entry entry;
    struct mp_rules rules;
    shortcut->word = 0;
    if (is_at_sigreturn(walk))
        return leave_signal_frame(walk);
    uintptr_t object = walk->memory.unwinder->find_object(pc);
    if (!mp_find_frame_entry(&walk->memory, object, pc, &entry) ||
        !mp_find_rules(&entry, pc, &rules))
        shortcut->kind = OUTERMOST;
    else
        *shortcut = shortcut_for(&entry, &rules);
    if (shortcut->kind == OUTERMOST)
        return false;
    walk->stuck = !apply_rules(walk, &entry, &rules);
    return !walk->stuck;
}

MP_INLINE bool recall(const struct mp_cached_rule *pair, uint64_t key, union shortcut *shortcut)
{
    for (size_t i = 0; i < 2; i++) {
        /* The halves of two threads' entries do not pass the check, so no lock is needed. */
        shortcut->word = mp_load(&pair[i].rule);
        if ((mp_load(&pair[i].check) ^ shortcut->word) == key && shortcut->kind != NONE)
            return true;
    }
    return false;
}

static bool step(struct walk *walk)
{
    struct mp_unwinder *unwinder = walk->memory.unwinder;
    /* A call may be the last instruction of its function. */
    uintptr_t pc = walk->registers.pc - !walk->interrupted;
    uint64_t key = (pc ^ mp_load(&unwinder->generation) << 48) * UINT64_C(0x9e3779b97f4a7c15);
    __typeof__(unwinder->large_cache) large = mp_load(&unwinder->large_cache);
    size_t index = key >> (64 - MP_UNWIND_CACHE_BITS);
    struct mp_cached_rule *pair =
        large ? (*large)[key >> (64 - MP_UNWIND_LARGE_CACHE_BITS)] : unwinder->cache[index];
    union shortcut shortcut;
    if (walk->hasty && ((walk->common && recall((*walk->common)[index], key, &shortcut)) ||
                        recall(pair, key, &shortcut)))
        return take_shortcut(walk, shortcut);
    break_trail(walk);
    bool stepped = step_by_tables(walk, pc, &shortcut);
    if (shortcut.kind != NONE && walk->hasty) {
        if (walk->common && unwinder->is_common(pc))
            pair = (*walk->common)[index];
        mp_store(&pair[1].rule, mp_load(&pair[0].rule));
        mp_store(&pair[1].check, mp_load(&pair[0].check));
        mp_store(&pair[0].rule, shortcut.word);
        mp_store(&pair[0].check, key ^ shortcut.word);
    }
    return stepped;
}

static bool is_own(const struct mp_unwinder *unwinder, uintptr_t pc)
{
    return pc >= unwinder->own_start && pc < unwinder->own_end;
}

static size_t collect(struct walk *walk, const struct mp_registers *start, uintptr_t *addresses,
                      size_t capacity)
{
    const struct mp_unwinder *unwinder = walk->memory.unwinder;
    copy_registers(&walk->registers, start);
    walk->interrupted = true;
    walk->stuck = walk->met_interrupted_own = false;
    bool is_past_signal = false;
    size_t count = 0;
    uintptr_t floor = start->floor, sp = start->values[MP_ARCH_SP];
    for (unsigned left_out = 0; count < capacity && left_out < walk->most_left_out && step(walk);) {
        uintptr_t pc = walk->registers.pc = mp_arch_strip_address(walk->registers.pc);
        if (is_own(unwinder, pc) && unwinder->behind_stub && !walk->interrupted)
            pc = walk->registers.pc = mp_arch_strip_address(unwinder->behind_stub(pc));
        if (!pc)
            break;
        is_past_signal |= walk->interrupted;
        walk->met_interrupted_own |= is_past_signal && is_own(unwinder, pc);
        /* It has to be crossed from below: a signal stack may lie above it. */
        if (sp <= floor && floor < walk->registers.values[MP_ARCH_SP])
            floor = 0;
        sp = walk->registers.values[MP_ARCH_SP];
        if (floor || is_own(unwinder, pc))
            left_out++;
        else
            addresses[count++] = pc + walk->interrupted;
    }
    return count;
}

static size_t unwind(struct walk *walk, const struct mp_registers *start, uintptr_t *addresses,
                     size_t capacity, struct mp_trail *trail)
{
    const struct mp_unwinder *unwinder = walk->memory.unwinder;
    walk->common = unwinder->common_cache ? unwinder->common_cache() : NULL;
    walk->trail = trail;
    walk->saved_at[0] = walk->saved_at[1] = 0;
    walk->memory.checked = 0;
    walk->memory.ran_out = false;
    walk->hasty = true;
    size_t count = collect(walk, start, addresses, capacity);
    walk->hasty = false;
    return walk->stuck ? collect(walk, start, addresses, capacity) : count;
}

MP_INLINE void read_live_stack(struct mp_memory *memory, struct mp_unwinder *unwinder,
                               struct mp_stack_bounds *bounds)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    memory->unwinder = unwinder;
    memory->stack_start = here;
    memory->stack_size = (mp_stack_end(bounds, here) & -sizeof here) - here;
    memory->stack_shift = 0;
    memory->copied = false;
}

size_t mp_unwind_with_trail(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                            const struct mp_registers *registers, uintptr_t *addresses,
                            size_t capacity, struct mp_trail *trail)
{
    struct walk walk;
    read_live_stack(&walk.memory, unwinder, bounds);
    walk.most_left_out = MAX_LEFT_OUT;
    if (trail) {
        trail->sp = registers->values[MP_ARCH_SP];
        trail->generation = mp_load(&unwinder->generation);
        trail->fp = trail->count = 0;
    }
    return unwind(&walk, registers, addresses, capacity, trail);
}

size_t mp_unwind(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                 const struct mp_registers *registers, uintptr_t *addresses, size_t capacity)
{
    return mp_unwind_with_trail(unwinder, bounds, registers, addresses, capacity, NULL);
}

bool mp_unwind_meets_interrupted_own(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                                     const struct mp_registers *registers)
{
    uintptr_t addresses[32];
    struct walk walk;
    read_live_stack(&walk.memory, unwinder, bounds);
    walk.most_left_out = MAX_LEFT_OUT;
    unwind(&walk, registers, addresses, MP_COUNT(addresses), NULL);
    return walk.met_interrupted_own;
}

bool mp_unwind_reaches(struct mp_unwinder *unwinder, struct mp_stack_bounds *bounds,
                       const struct mp_registers *registers, uintptr_t lowest, uintptr_t highest)
{
    struct walk walk;
    struct mp_registers start;
    uintptr_t address;
    read_live_stack(&walk.memory, unwinder, bounds);
    walk.most_left_out = MAX_SEARCHED;
    copy_registers(&start, registers);
    start.floor = lowest - 1;
    return unwind(&walk, &start, &address, 1, NULL) && walk.registers.values[MP_ARCH_SP] <= highest;
}

void mp_snapshot_take(struct mp_snapshot *snapshot, struct mp_stack_bounds *bounds)
{
    mp_registers_here(&snapshot->registers);
    uintptr_t sp = snapshot->registers.values[MP_ARCH_SP], end = mp_stack_end(bounds, sp);
    while (end != bounds->top && end - sp < MP_SNAPSHOT_SIZE && mp_page_is_readable(end))
        end += MP_PAGE;
    size_t words = MP_MIN(end - sp, (size_t)MP_SNAPSHOT_SIZE) / sizeof(uint64_t);
    for (size_t i = 0; i < words; i++)
        snapshot->stack[i] = ((const volatile uint64_t *)sp)[i];
    snapshot->size = words * sizeof(uint64_t);
}

size_t mp_unwind_snapshot(struct mp_unwinder *unwinder, const struct mp_snapshot *snapshot,
                          uintptr_t *addresses, size_t capacity, bool *truncated)
{
    struct walk walk;
    walk.memory.unwinder = unwinder;
    walk.memory.stack_start = snapshot->registers.values[MP_ARCH_SP];
    walk.memory.stack_size = snapshot->size;
    walk.memory.stack_shift = (uintptr_t)snapshot->stack - walk.memory.stack_start;
    walk.memory.copied = true;
    walk.most_left_out = MAX_LEFT_OUT;
    size_t count = unwind(&walk, &snapshot->registers, addresses, capacity, NULL);
    *truncated = walk.memory.ran_out;
    return count;
}
