#include "features/events/counter_set.h"

#include "../machine.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

static struct mp_thread_event events[6];
static struct mp_event_plan plan = {.count = 1, .sources = {MP_FROM_REGISTER}, .events = events};
static struct mp_counter_set set = {.fd = -1};

static struct mp_event_reading read_first(void)
{
    struct mp_event_reading readings[MP_MAX_EVENTS];
    cr_assert(mp_counter_set_read(&set, &plan, true, readings));
    return readings[0];
}

Test(counter_set, registers_are_mapped_keep_no_descriptor_and_know_when_they_are_off)
{
    plan.page_size = sysconf(_SC_PAGESIZE);
    for (plan.count = 0; plan.count < 6; plan.count++) {
        plan.sources[plan.count] = MP_FROM_REGISTER;
        events[plan.count].attr_count = 1;
        events[plan.count].attrs[0] = (struct perf_event_attr){
            .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .exclude_kernel = 1};
    }
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    need_perf_events();
    cr_assert_eq(mp_counter_set_open(&set, &plan, gettid()), 0);
    cr_expect_eq(dup(STDERR_FILENO), lowest);
    cr_expect_not_null(set.pages[5][0]);
    cr_expect_eq(read_first().stretch, MP_NOT_RUNNING, "a software event is never on a counter");
    mp_counter_set_close(&set, &plan);
}

#ifdef __x86_64__
static uint64_t hardware;
static struct perf_event_mmap_page pages[2];

static void emulate_rdpmc(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((const void *)registers[REG_RIP], "\x0f\x33", 2) != 0)
        abort();
    registers[REG_RAX] = (uint32_t)hardware;
    registers[REG_RDX] = (greg_t)(hardware >> 32);
    registers[REG_RIP] += 2;
}

/* No processor has a counter of this number, so reading it traps everywhere. */
enum { INDEX = 1000 };

static void fake_two_kinds_of_core(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = emulate_rdpmc, .sa_flags = SA_SIGINFO},
              NULL);
    events[0].attr_count = 2;
    for (size_t kind = 0; kind < 2; kind++) {
        pages[kind] = (struct perf_event_mmap_page){.cap_user_rdpmc = 1, .pmc_width = 48};
        set.pages[0][kind] = &pages[kind];
    }
    pages[0].index = INDEX;
}

TestSuite(registers, .init = fake_two_kinds_of_core);

Test(registers, readings_differ_by_what_was_counted_even_across_a_wrap)
{
    hardware = (UINT64_C(1) << 48) - 100;
    struct mp_event_reading start = read_first();
    hardware = 23;
    struct mp_event_reading end = read_first();
    cr_expect(start.stretch == end.stretch && end.stretch != MP_NOT_RUNNING);
    cr_expect_eq(end.count - start.count, 123);
}

Test(registers, being_multiplexed_out_ends_a_stretch)
{
    struct mp_event_reading start = read_first();
    pages[0].index = 0;
    cr_expect_eq(read_first().stretch, MP_NOT_RUNNING);
    pages[0].index = INDEX;
    pages[0].time_enabled += 1;
    cr_expect_neq(read_first().stretch, start.stretch);
}

Test(registers, so_does_moving_to_another_kind_of_core)
{
    struct mp_event_reading start = read_first();
    pages[0].index = 0;
    pages[1].index = INDEX;
    struct mp_event_reading end = read_first();
    cr_expect(end.stretch != start.stretch && end.stretch != MP_NOT_RUNNING);
}
#endif
