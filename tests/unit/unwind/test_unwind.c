#include "unwind/expression.h"

#include <alloca.h>
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))

enum { CAPACITY = 128 };

static unsigned lookups;

static uintptr_t find_object(uintptr_t pc)
{
    Dl_info info;
    lookups++;
    return dladdr((void *)pc, &info) ? (uintptr_t)info.dli_fbase : 0;
}

static struct mp_unwinder unwinder = {.find_object = find_object};
static struct mp_stack_bounds bounds;
static struct mp_snapshot snapshot;
static uintptr_t found[CAPACITY];
static void *expected[CAPACITY];
static size_t expected_count, compared;

/* `expected` starts in compare(), and `found` in its caller. */
static void expect_same(const uintptr_t *addresses, size_t count, size_t interrupted)
{
    cr_assert_eq(count, expected_count - 1, "%zu frames, not %zu", count, expected_count - 1);
    size_t past = 0;
    for (size_t i = 0; i < count; i++) {
        cr_assert_leq(addresses[i] - (uintptr_t)expected[i + 1], 1, "frame %zu", i);
        past += addresses[i] - (uintptr_t)expected[i + 1];
    }
    cr_assert_eq(past, interrupted);
}

static NOINLINE void compare(int signal)
{
    expected_count = backtrace(expected, CAPACITY);
    /* libgcc ends a coroutine's stack with a null address. */
    expected_count -= !expected[expected_count - 1];
    cr_assert_gt(expected_count, 2);
    struct mp_registers registers;
    mp_registers_here(&registers);
    for (int cached = 0; cached < 2; cached++)
        expect_same(found, mp_unwind(&unwinder, &bounds, &registers, found, CAPACITY), signal != 0);
    mp_snapshot_take(&snapshot, &bounds);
    compared++;
}

static NOINLINE void with_alloca(int depth);

static NOINLINE void realigned(int depth)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *more = alloca(depth + 1);
    aligned[0] = more[0] = 1;
    with_alloca(depth - aligned[0]);
}

static NOINLINE void with_alloca(int depth)
{
    volatile char *space = alloca(depth * 16 + 1);
    space[0] = 0;
    if (depth > 0)
        realigned(depth);
    else
        compare(0);
}

static int from_libc(const void *a, const void *b)
{
    with_alloca(*(const int *)a + *(const int *)b);
    return 0;
}

Test(unwind, agrees_with_backtrace_through_libc_alloca_and_realigned_frames)
{
    int numbers[] = {3, 4};
    qsort(numbers, 2, sizeof *numbers, from_libc);
    cr_expect_eq(compared, 1);
}

static void *in_thread(void *unused)
{
    bounds.top = mp_arch_thread_pointer();
    with_alloca(5);
    return unused;
}

Test(unwind, agrees_in_a_thread_and_learns_its_stack)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    cr_expect(compared == 1 && bounds.readable_from);
}

Test(unwind, agrees_across_a_signal_on_another_stack)
{
    static char other[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = compare, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    cr_expect_eq(compared, 1);
}

static void coroutine(void)
{
    with_alloca(2);
}

Test(unwind, agrees_in_a_coroutine)
{
    static char stack[1 << 17];
    ucontext_t back, context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &back;
    makecontext(&context, coroutine, 0);
    swapcontext(&back, &context);
    cr_expect_eq(compared, 1);
}

static NOINLINE void wipe_stack(void)
{
    char below[1 << 16];
    explicit_bzero(below, sizeof below);
}

Test(unwind, a_snapshot_unwinds_after_the_stack_has_moved_on)
{
    with_alloca(6);
    wipe_stack();
    bool truncated;
    size_t count = mp_unwind_snapshot(&unwinder, &snapshot, found, CAPACITY, &truncated);
    cr_expect(!truncated);
    expect_same(found + 1, count - 1, 0);
}

static NOINLINE size_t unwind_from_here(void)
{
    struct mp_registers registers;
    mp_registers_here(&registers);
    return mp_unwind(&unwinder, &bounds, &registers, found, CAPACITY);
}

Test(unwind, rules_are_looked_up_once_until_they_are_forgotten)
{
    unsigned counts[3];
    for (volatile int i = 0; i < 3; i++) {
        if (i == 2)
            mp_unwind_forget(&unwinder);
        lookups = 0;
        unwind_from_here();
        counts[i] = lookups;
    }
    /* Two frames may share a slot. */
    cr_expect(counts[0] > 4 && counts[1] <= 2 && counts[2] == counts[0]);
}

Test(unwind, its_own_frames_are_left_out)
{
    size_t all = unwind_from_here();
    uintptr_t second = found[1];
    unwinder.own_start = (uintptr_t)find_object((uintptr_t)compare);
    unwinder.own_end = found[0] + 4096;
    cr_expect_lt(unwind_from_here(), all);
    cr_expect_eq(found[0], second);
}

#ifdef __x86_64__
Test(unwind, agrees_at_every_instruction_of_a_call_through_the_plt)
{
    backtrace(expected, 1);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = compare}, NULL);
    __asm__ volatile("pushf; orl $0x100, (%%rsp); popf" ::: "memory");
    long value = a64l("monitor");
    __asm__ volatile("pushf; andl $~0x100, (%%rsp); popf" ::: "memory");
    cr_expect(value && compared > 30);
}
#endif

static uint64_t random_word(void)
{
    return (uint64_t)random() << 33 ^ (uint64_t)random();
}

/* Memory between two pages that cannot be read. */
static uint8_t *fenced(size_t size)
{
    size_t page = sysconf(_SC_PAGESIZE);
    uint8_t *memory = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(memory + page, size, PROT_READ | PROT_WRITE), 0);
    return memory + page;
}

Test(unwind, a_wrecked_stack_never_faults)
{
    enum { WORDS = 8192 };
    uint64_t *stack = (uint64_t *)fenced(WORDS * sizeof *stack);
    size_t frames = 0;
    srandom(1);
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t choices[] = {random_word(), (uintptr_t)(stack + random() % (WORDS + 600)),
                              (uintptr_t)qsort + random() % 300000};
        stack[i] = choices[MP_MIN(random_word() % 6, i % 2 + 1 + i % 3) % 3];
    }
    for (int round = 0; round < 3000; round++) {
        struct mp_registers registers = {
            (uintptr_t)qsort + random() % 300000, MP_ARCH_PRESERVED, {0}, 0};
        for (size_t i = 0; i < MP_ARCH_REGISTERS; i++)
            registers.values[i] = (uintptr_t)stack + random() % (WORDS * 8 + 999);
        frames += mp_unwind(&unwinder, &bounds, &registers, found, CAPACITY);
    }
    cr_expect_gt(frames, 1000);
}

static uint8_t *copy;
static size_t copy_size, index_offset;

static uintptr_t find_copy(uintptr_t pc)
{
    return pc ? (uintptr_t)copy : 0;
}

/* Copies this program, up to the end of the segment with its tables. */
static int copy_program(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    const ElfW(Phdr) *first = info->dlpi_phdr, *end = first + info->dlpi_phnum, *segment;
    copy = fenced(1 << 20);
    for (segment = first; segment < end; segment++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            index_offset = segment->p_vaddr;
    for (segment = first; segment < end; segment++) {
        if (segment->p_type != PT_LOAD || segment->p_vaddr > index_offset)
            continue;
        copy_size = segment->p_vaddr + segment->p_filesz;
        cr_assert_lt(copy_size, 1 << 20, "the test must be position-independent");
        memcpy(copy + segment->p_vaddr, (void *)(info->dlpi_addr + segment->p_vaddr),
               segment->p_filesz);
    }
    return 1;
}

Test(unwind, damaged_tables_never_fault)
{
    size_t frames = 0;
    unwinder.find_object = find_copy;
    dl_iterate_phdr(copy_program, NULL);
    uint8_t *sound = memcpy(malloc(copy_size), copy, copy_size);
    srandom(2);
    for (int round = 0; round < 10000; round++) {
        memcpy(copy, sound, copy_size);
        copy[random() % 1024] = random();
        for (int damage = round % 200; damage; damage--)
            copy[index_offset + random() % (copy_size - index_offset)] = random() >> round % 3 * 13;
        struct mp_registers registers;
        mp_registers_here(&registers);
        registers.pc = (uintptr_t)copy + random() % index_offset;
        mp_unwind_forget(&unwinder);
        frames += mp_unwind(&unwinder, &bounds, &registers, found, CAPACITY);
    }
    free(sound);
    cr_expect_gt(frames, 100);
}

static bool evaluate(const char *code, uint64_t *value)
{
    struct mp_memory memory = {.unwinder = &unwinder};
    struct mp_registers registers = {.known = 1 << 3, .values = {[3] = 100}};
    *value = 7;
    return mp_evaluate(&memory, &registers, (uintptr_t)code, value);
}

Test(expression, operations_give_what_dwarf_says)
{
    static const struct {
        const char *code;
        int64_t value;
    } cases[] = {
        {"\x02\x73\x7e", 98},                /* breg3 -2 */
        {"\x03\x09\xfd\x1e", -21},           /* const1s -3, mul */
        {"\x03\x32\x16\x1c", -5},            /* lit2, swap, minus */
        {"\x05\x31\x32\x17\x1c\x1c", -4},    /* lit1, lit2, rot, minus, minus */
        {"\x03\x1f\x32\x1b", -3},            /* neg, lit2, div */
        {"\x04\x1f\x31\x26\x19", 4},         /* neg, lit1, shra, abs */
        {"\x06\x35\x31\x28\x01\x00\x39", 5}, /* lit5, lit1, bra over lit9 */
        {"\x05\x3b\x14\x2a\x33\x24", 8},     /* lit11, over, ge, lit3, shl */
    };
    uint64_t value;
    for (size_t i = 0; i < MP_COUNT(cases); i++)
        cr_expect(evaluate(cases[i].code, &value) && (int64_t)value == cases[i].value, "%zu", i);
    cr_expect_not(evaluate("\x03\x2f\xfd\xff", &value), "an endless loop");
    cr_expect_not(evaluate("\x02\x30\x1b", &value), "division by zero");
    cr_expect_not(evaluate("\x01\x06", &value), "a wild address");
    cr_expect_not(evaluate("\x02\x74\x00", &value), "an unknown register");
}

static struct mp_trail trail;
static uintptr_t trail_frames[CAPACITY];
static size_t trail_count, trails_held;

static NOINLINE void follow_trail(void)
{
    struct mp_registers registers;
    mp_registers_here(&registers);
    size_t count = mp_unwind(&unwinder, &bounds, &registers, found, CAPACITY);
    if (mp_trail_holds(&trail, registers.values[MP_ARCH_SP], registers.values[MP_ARCH_FP],
                       unwinder.generation)) {
        cr_assert_eq(count, trail_count);
        cr_assert_arr_eq(found, trail_frames, count * sizeof *found);
        trails_held++;
    } else {
        trail_count =
            mp_unwind_with_trail(&unwinder, &bounds, &registers, trail_frames, CAPACITY, &trail);
    }
}

/* Each path ends at the same place on the stack, and leaves the earlier ones' frames unwritten. */
static NOINLINE void pad_to(uintptr_t end)
{
    volatile char *space = alloca((uintptr_t)__builtin_frame_address(0) - end);
    __asm__ volatile("" : : "r"(space) : "memory");
    follow_trail();
}

static NOINLINE void take_path(unsigned turns, uintptr_t end)
{
    if (turns % 2 == 0 || turns < 2)
        pad_to(end);
    if (turns >= 2)
        take_path(turns / 2, end);
}

static void *take_paths(void *unused)
{
    bounds.top = mp_arch_thread_pointer();
    unsigned seed = 3;
    for (int i = 0; i < 2000; i++)
        take_path(rand_r(&seed) % 16, (uintptr_t)__builtin_frame_address(0) - 8192);
    return unused;
}

Test(unwind, a_trail_holds_only_for_the_stack_that_left_it)
{
    pthread_t thread;
    pthread_create(&thread, NULL, take_paths, NULL);
    pthread_join(thread, NULL);
    cr_expect_gt(trails_held, 50);
}
