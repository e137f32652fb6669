/* What only a PMU shows: taking turns, kinds of core, and counters outside the cores. */
#include "checks.h"
#include "simulated_host.h"

#define MS 1000000
#define SIX "r1,r2,r3,r4,r5,r6"

TestSuite(sets, .init = sim_skylake);

Test(sets, a_count_that_took_turns_is_scaled_and_flagged_for_its_own_span)
{
    struct mp_counters *set =
        started(OPTS(.events = "cycles,faults", .flags = MP_COUNTERS_MULTIPLEX));
    sim_run(.ns = 10 * MS, .running_ns = 4 * MS, .count = 400);
    uint64_t values[2];
    cr_expect_eq(mp_counters_read(set, values, NULL, &err), MP_COUNT_SCALED);
    cr_expect(values[0] == 1000 && values[1] == 400);
    must(mp_counters_sample(set, &err));
    sim_run(.ns = 10 * MS, .count = 1000);
    must(mp_counters_stop(set, &err));

    struct mp_count last = count_of(set, 0, 0, MP_SPAN_LAST), total = count_of(set, 0, 0, 0);
    cr_expect(last.value == 1000 && !last.flags);
    cr_expect(total.value == 2000 && total.raw == 1400 && total.flags == MP_COUNT_SCALED);
    cr_expect(total.enabled_ns == 20 * MS && total.running_ns == 14 * MS);
    cr_expect_eq(count_of(set, 1, 0, MP_SPAN_TOTAL).flags, 0);
    mp_counters_close(set);
}

Test(sets, the_quick_read_notices_a_turn_off_the_counter)
{
    struct mp_counters *set = started(OPTS(.events = "cycles"));
    uint64_t value;
    sim_run(.ns = 2 * MS, .running_ns = MS, .count = 50);
    cr_expect(mp_counters_read(set, &value, NULL, &err) == MP_COUNT_SCALED && value == 100);
    must(mp_counters_reset(set, &err));
    sim_run(.ns = MS, .count = 7);
    int reads = sim.reads;
    cr_expect(mp_counters_read(set, &value, NULL, &err) == 0 && value == 7);
    cr_expect_eq(sim.reads, reads + 1);
    mp_counters_close(set);
}

Test(sets, too_many_events_fail_unless_they_may_take_turns)
{
    struct mp_counters *set;
    expect_failure(mp_counters_open(OPTS(.events = SIX), &set, &err), -ENOSPC, "'r5'");
    cr_expect_eq(sim_open_count(), 0);
    set = started(OPTS(.events = SIX ",faults", .flags = MP_COUNTERS_PARTIAL));
    sim_run(.ns = MS, .count = 3);
    expect_failure(mp_counters_status(set, 5, &err), -ENOSPC, "take turns");
    cr_expect(read_now(set, 3) == 3 && read_now(set, 6) == 3);
    mp_counters_close(set);
    set = started(OPTS(.events = SIX, .flags = MP_COUNTERS_MULTIPLEX));
    cr_expect(sim.events[3].leader == 0 && sim.events[5].leader == 4);
    mp_counters_close(set);
    set = started(OPTS(.events = "r1,r2,r3,{r4,r5}", .flags = MP_COUNTERS_MULTIPLEX));
    cr_expect(sim.events[3].leader == 3 && sim.events[4].leader == 3);
    mp_counters_close(set);
}

Test(sets, the_watchdogs_counter_is_spared_or_the_count_is_refused)
{
    sim.watchdog = true;
    sim_file("proc/sys/kernel/nmi_watchdog", "1\n");
    cr_expect_eq(mp_hardware_counters(), 3);
    struct mp_counters *full = started(OPTS(.events = "r1,r2,r3,r4"));
    struct mp_counters *turns = started(OPTS(.events = SIX, .flags = MP_COUNTERS_MULTIPLEX));
    sim_run(.ns = MS, .count = 9);
    uint64_t value;
    expect_failure(mp_counters_read_one(full, 0, &value, &err), -ENODATA, "nmi_watchdog");
    for (int i = 0; i < 6; i++)
        cr_expect_eq(read_now(turns, i), 9);
    mp_counters_close(full);
    mp_counters_close(turns);
}

Test(sets, a_pinned_event_without_a_counter_is_an_error)
{
    sim.counters = 1;
    sim.watchdog = true;
    struct mp_counters *set = started(OPTS(.events = "cycles:D"));
    uint64_t value;
    expect_failure(mp_counters_read(set, &value, NULL, &err), -EBUSY, "pinned");
    mp_counters_close(set);
}

Test(sets, a_counting_set_has_no_count_before_its_first_sample)
{
    struct mp_counters *set = started(OPTS(.events = "cycles"));
    struct mp_count count;
    sim_run(.ns = MS, .count = 7);
    expect_failure(mp_counters_get(set, 0, 0, MP_SPAN_TOTAL, &count, &err), -ENODATA, "sample");
    must(mp_counters_sample(set, &err));
    cr_expect_eq(count_of(set, 0, 0, MP_SPAN_TOTAL).value, 7);
    mp_counters_close(set);
}

Test(sets, a_modifier_that_the_kernel_would_not_honour_is_refused)
{
    expect_failure(mp_event_check("task-clock:k", &err), -EOPNOTSUPP, "drop the modifier");
    expect_failure(mp_event_check("page-faults:h", &err), -EOPNOTSUPP, "always read 0");
    must(mp_event_check("cycles:h", &err));
}

Test(sets, exclusive_use_is_asked_of_the_leader)
{
    struct mp_counters *set = started(OPTS(.events = "r1,r2", .flags = MP_COUNTERS_EXCLUSIVE));
    cr_expect(sim.events[0].attr.exclusive && !sim.events[1].attr.exclusive);
    mp_counters_close(set);
}

Test(sets, time_on_another_cpu_is_not_taken_for_a_turn_off_the_counter)
{
    sim_paranoid(2);
    int cpus[] = {3, 1};
    struct mp_counters *set =
        started(OPTS(.events = "cycles,faults", .scope = MP_SCOPE_CPUS, .cpus = cpus,
                     .cpu_count = 2, .flags = MP_COUNTERS_FALLBACK | MP_COUNTERS_ON_EXEC));
    cr_expect_eq(mp_counters_scope(set), MP_SCOPE_PROCESS_ON_CPUS);
    for (int fd = 0; sim.events[fd].open; fd++)
        sim.events[fd].enabled = sim.events[fd].attr.enable_on_exec;
    sim_run(.ns = 9 * MS, .count = 900, .only_cpu = 1 + 3);
    sim_run(.ns = 4 * MS, .running_ns = MS, .count = 100, .only_cpu = 1 + 1);
    must(mp_counters_stop(set, &err));
    struct mp_count whole = count_of(set, 0, 0, 0), quarter = count_of(set, 0, 1, 0);
    cr_expect(whole.value == 900 && whole.flags == MP_COUNT_USER_ONLY);
    cr_expect(quarter.value == 400 && quarter.flags & MP_COUNT_SCALED);
    cr_expect_eq(count_of(set, 0, MP_ALL_CPUS, 0).value, 1300);
    cr_expect_eq(count_of(set, 1, MP_ALL_CPUS, 0).value, 1000);
    mp_counters_close(set);
}

Test(sets, a_package_is_counted_once_under_the_first_of_its_cpus)
{
    int cpus[] = {1, 2, 3};
    struct mp_counters *set = started(OPTS(.events = "power/energy-pkg/,uncore_imc/cas_count_read/",
                                           .scope = MP_SCOPE_CPUS, .cpus = cpus, .cpu_count = 3));
    sim_run(.ns = MS, .count = 1UL << 32);
    must(mp_counters_stop(set, &err));
    struct mp_count count = count_of(set, 0, MP_ALL_CPUS, 0);
    cr_expect_eq((double)count.value * mp_counters_scale(set, 0), 2.0);
    cr_expect_str_eq(mp_counters_unit(set, 0), "Joules");
    cr_expect_eq(count.flags, MP_COUNT_WHOLE_PACKAGE);
    cr_expect_eq(count_of(set, 1, 0, 0).value, 2UL << 32, "both controllers of one package");
    expect_failure(mp_counters_get(set, 0, 2, 0, &count, &err), -ENXIO, "once per package");
    mp_counters_close(set);
}

Test(sets, each_paranoid_level_names_its_remedy)
{
    struct mp_counters *set;
    sim_paranoid(1);
    must(mp_event_check("context-switches", &err));
    expect_failure(mp_counters_open(OPTS(.events = "cs", .scope = MP_SCOPE_CPUS), &set, &err),
                   -EACCES, "paranoid=0");
    sim_paranoid(2);
    must(mp_event_check("cycles", &err));
    expect_failure(mp_event_check("context-switches", &err), -EACCES, "paranoid=1");
    expect_failure(mp_event_check("cycles:k", &err), -EACCES, "paranoid=1");
    cr_expect(strstr(err.message, "grant CAP_PERFMON"));
    sim_paranoid(3);
    expect_failure(mp_event_check("page-faults", &err), -EACCES, "paranoid is 3");
    cr_expect(strstr(err.message, "paranoid=2', or grant CAP_SYS_ADMIN"));
}

Test(sets, running_out_of_descriptors_spoils_only_the_event_that_did)
{
    sim.descriptors = 6;
    struct mp_counters *set = started(
        OPTS(.events = "faults,cycles", .scope = MP_SCOPE_CPUS, .flags = MP_COUNTERS_PARTIAL));
    expect_failure(mp_counters_status(set, 1, &err), -EMFILE, "ulimit -n");
    cr_expect_eq(sim_open_count(), 4);
    sim_run(.ns = MS, .count = 5);
    cr_expect_eq(read_now(set, 0), 20);
    mp_counters_close(set);
}

static void alder_lake(void)
{
    sim_machine("GenuineIntel", 6, 0x97, "hybrid");
}

Test(hybrid, counts_on_both_kinds_of_core_add_up_unscaled, .init = alder_lake)
{
    struct mp_counters *set = started(OPTS(.events = "cycles,r81d0,cpu_atom/r1/"));
    cr_expect_eq(sim.events[0].attr.config, (uint64_t)SIM_ATOM << 32);
    cr_expect_eq(sim.events[1].attr.config, (uint64_t)PERF_TYPE_RAW << 32);
    sim_run(.ns = 3 * MS, .count = 300, .only_pmu = PERF_TYPE_RAW);
    sim_run(.ns = MS, .count = 50, .only_pmu = SIM_ATOM);
    uint64_t values[3];
    cr_expect_eq(mp_counters_read(set, values, NULL, &err), 0);
    cr_expect(values[0] == 350 && values[1] == 350 && values[2] == 50);
    sim_run(.ns = 4 * MS, .running_ns = MS, .count = 150, .only_pmu = SIM_ATOM);
    must(mp_counters_stop(set, &err));
    cr_expect_eq(count_of(set, 0, 0, 0).value, 500 * 8 / 5);
    cr_expect_eq(count_of(set, 2, 0, 0).flags, MP_COUNT_ONE_CORE_KIND);
    mp_counters_close(set);
}

Test(hybrid, a_cpu_gets_the_event_of_its_own_kind, .init = alder_lake)
{
    struct mp_counters *set =
        started(OPTS(.events = "ITLB_MISSES.WALK_COMPLETED", .scope = MP_SCOPE_CPUS));
    cr_assert_eq(sim_open_count(), 4);
    for (int fd = 0; fd < 4; fd++)
        cr_expect_eq(sim.events[fd].attr.config, sim.events[fd].cpu < 2 ? 0xe11 : 0xe85);
    mp_counters_close(set);
}

Test(no_pmu, hardware_events_say_so_even_to_an_unprivileged_caller)
{
    sim_machine("GenuineIntel", 6, 0x55, "none");
    sim_paranoid(3);
    expect_failure(mp_event_check("cycles", &err), -EOPNOTSUPP, "no hardware PMU");
    sim_paranoid(0);
    cr_expect(mp_hardware_counters() == 0 && mp_pmc_count() == 0);
    cr_expect_eq(mp_events_at_once(), 10);
    expect_failure(mp_pmc_start_p6(0, 0, 0, 0x4300c0, &err), -EOPNOTSUPP, "no hardware PMU");
}
