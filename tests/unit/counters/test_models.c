/* Every shipped group on every processor that it claims, and its codes against libpfm4's. */
#include "counters/model.h"

#include "checks.h"
#include "simulated_host.h"

#include <criterion/parameterized.h>
#include <stdio.h>
#include <stdlib.h>

struct model {
    char name[32], vendor[32], tags[128];
    unsigned family, number;
};

ParameterizedTestParameters(models, every_group_opens_and_every_metric_has_a_value)
{
    static struct model models[64];
    size_t count = 0;
    char line[256], family[16], numbers[64];
    FILE *file = fopen(GROUPS_FOLDER "/models.txt", "r");
    while (file && count < 64 && fgets(line, sizeof line, file)) {
        struct model *model = &models[count];
        if (line[0] == '#' || sscanf(line, "%31s %31s %15s %63s %*s %127[^\n]", model->name,
                                     model->vendor, family, numbers, model->tags) != 5)
            continue;
        model->family = (unsigned)strtoul(family, NULL, 16);
        model->number = (unsigned)strtoul(numbers, NULL, 16);
        count++;
    }
    if (!file || !count || fclose(file))
        abort();
    return cr_make_param_array(struct model, models, count);
}

static void check_group(const char *model, const char *name)
{
    struct mp_session *session;
    must(mp_session_open(OPTS(.scope = MP_SCOPE_CPUS), &session, &err));
    must(mp_session_add(session, name, &err));
    must(mp_session_setup(session, 0, &err));
    must(mp_session_start(session, &err));
    sim_run(.ns = 1000, .count = 1000);
    must(mp_session_stop(session, &err));
    const struct mp_group *group = mp_session_group(session, 0);
    cr_expect_eq(mp_group_check(group, &err), mp_group_event_count(group), "%s %s: %s", model, name,
                 err.message);
    cr_expect(*mp_group_short_info(group) && *mp_group_long_info(group));
    for (int i = 0; i < mp_group_metric_count(group); i++) {
        double value = 0;
        cr_expect(mp_session_metric(session, 0, i, MP_ALL_CPUS, 0, &value, &err) >= 0 && value > 0,
                  "%s %s %s: %s", model, name, mp_group_metric_name(group, i), err.message);
    }
    mp_session_close(session);
}

ParameterizedTest(struct model *model, models, every_group_opens_and_every_metric_has_a_value)
{
    sim_machine(model->vendor, model->family, model->number,
                strstr(model->tags, "arm")      ? "arm"
                : strstr(model->tags, "hybrid") ? "hybrid"
                                                : "cpu");
    struct mp_group_list *list;
    struct mp_group *group;
    expect_failure(mp_group_load("none", &group, &err), -ENOENT, model->name);
    must(mp_group_list_open(&list, &err));
    bool has_all = strstr(model->tags, "zen") || strstr(model->tags, "intel-server");
    cr_expect_geq(mp_group_list_size(list), has_all ? 18 : 5, "%s", model->name);
    for (int i = 0; i < mp_group_list_size(list); i++)
        check_group(model->name, mp_group_list_name(list, i));
    mp_group_list_free(list);
}

static void prepare(const char *vendor, unsigned family, unsigned number, const char *pmu)
{
#ifndef __x86_64__
    cr_skip_test("this build of libpfm4 has no x86 tables");
#endif
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    sim_machine(vendor, family, number, pmu);
}

static void expect_same_code(const char *alias, const char *pmu, const char *native)
{
    char name[256];
    struct mp_event_code ours, theirs;
    snprintf(name, sizeof name, "%s::%s", pmu, native);
    must(mp_event_encode(alias, &ours, 1, &err));
    must(mp_event_encode(name, &theirs, 1, &err));
    cr_expect_eq(ours.config, theirs.config, "%s is %lx, %s %lx", alias, ours.config, name,
                 theirs.config);
}

struct comparison {
    const char *pmu;
    int checked;
};

/* The aliases with a dot are Intel's own names. */
static void compare_alias(void *context, const char *name, const char *description, int kind)
{
    struct comparison *comparison = context;
    (void)description, (void)kind;
    if (!strchr(name, '.'))
        return;
    bool renamed = !strcmp(name, "ICACHE_DATA.STALLS") && strcmp(comparison->pmu, "spr") != 0;
    expect_same_code(name, comparison->pmu, renamed ? "ICACHE_16B:IFDATA_STALL" : name);
    comparison->checked++;
}

/* Not by the list of events: there, libpfm4's names for the real processor hide their likes. */
static void check_intel(unsigned number, const char *pmu)
{
    struct comparison comparison = {pmu, 0};
    prepare("GenuineIntel", 6, number, "cpu");
    mp_alias_visit(compare_alias, &comparison);
    cr_expect_geq(comparison.checked, 20);
}

Test(codes, skylake)
{
    check_intel(0x5e, "skl");
    expect_same_code("DTLB_LOAD_MISSES_CAUSES_A_WALK", "skl",
                     "DTLB_LOAD_MISSES:MISS_CAUSES_A_WALK");
    expect_same_code("ITLB_MISSES_CAUSES_A_WALK", "skl", "ITLB_MISSES:MISS_CAUSES_A_WALK");
}

Test(codes, skylake_server)
{
    check_intel(0x55, "skx");
}

Test(codes, ice_lake)
{
    check_intel(0x7e, "icl");
}

Test(codes, ice_lake_server)
{
    check_intel(0x6a, "icx");
}

Test(codes, sapphire_rapids)
{
    check_intel(0x8f, "spr");
    /* Skylake's code would read 0. */
    expect_failure(mp_event_check("DTLB_LOAD_MISSES_CAUSES_A_WALK", &err), -EINVAL, "");
}

Test(codes, a_performance_cores_code_is_not_given_to_the_other_kind)
{
    struct mp_event_code codes[2];
    prepare("GenuineIntel", 6, 0x97, "hybrid");
    cr_expect_eq(mp_event_encode("spr::ARITH:DIV_ACTIVE", codes, 2, &err), 1);
    cr_expect_eq(codes[0].type, PERF_TYPE_RAW);
    /* Those are the cores of Sapphire Rapids. */
    expect_same_code("DTLB_LOAD_MISSES.WALK_COMPLETED", "spr", "DTLB_LOAD_MISSES:WALK_COMPLETED");
    expect_same_code("DTLB_STORE_MISSES.WALK_COMPLETED", "spr", "DTLB_STORE_MISSES:WALK_COMPLETED");
    expect_same_code("ITLB_MISSES.WALK_COMPLETED", "spr", "ITLB_MISSES:WALK_COMPLETED");
}

Test(models, alder_lake_without_efficient_cores_has_its_groups)
{
    sim_machine("GenuineIntel", 6, 0x97, "hybrid");
    cr_assert(!remove(sim_file("sys/bus/event_source/devices/cpu_atom/type", "")));
    check_group("alder-lake", "TLB");
}

Test(models, arrow_lake_h_counts_on_its_third_kind_of_core_too)
{
    struct mp_event_code codes[3];
    sim_machine("GenuineIntel", 6, 0xc5, "hybrid");
    sim_file("sys/bus/event_source/devices/cpu_lowpower/type", "40\n");
    sim_file("sys/bus/event_source/devices/cpu_lowpower/cpus", "3\n");
    cr_assert_eq(mp_event_encode("ITLB_MISSES.WALK_COMPLETED", codes, 3, &err), 3);
    cr_expect(codes[0].config == 0x0e11 && codes[1].config == 0x0e85);
    cr_expect(codes[2].type == 40 && codes[2].config == 0x0e85);
}

/* The numbers are those of the kernel's intel-family.h and amd.c. */
ParameterizedTestParameters(models, a_processor_is_known_by_its_number)
{
    static struct model models[] = {
        {"granite-rapids", "GenuineIntel", "cpu", 6, 0xad},
        {"sierra-forest", "GenuineIntel", "cpu", 6, 0xaf},
        {"meteor-lake", "GenuineIntel", "hybrid", 6, 0xac},
        {"arrow-lake", "GenuineIntel", "hybrid", 6, 0xc6},
        {"lunar-lake", "GenuineIntel", "hybrid", 6, 0xbd},
        {"zen5", "AuthenticAMD", "cpu", 0x1a, 0xd7},
        {"zen6", "AuthenticAMD", "cpu", 0x1a, 0x50},
        {"zen6", "AuthenticAMD", "cpu", 0x1a, 0xd8},
    };
    return cr_make_param_array(struct model, models, sizeof models / sizeof *models);
}

ParameterizedTest(struct model *model, models, a_processor_is_known_by_its_number)
{
    struct mp_group *group;
    sim_machine(model->vendor, model->family, model->number, model->tags);
    expect_failure(mp_group_load("none", &group, &err), -ENOENT, model->name);
    check_group(model->name, "TLB");
}

#define L2_STATUS "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:"
#define RELOADS(result)                                                 \
    "L1_DTLB_MISS:TLB_RELOAD_4K_L2_" result ":TLB_RELOAD_2M_L2_" result \
    ":TLB_RELOAD_1G_L2_" result ":TLB_RELOAD_COALESCED_PAGE_" result

struct fill_names {
    const char *event, *l2, *l3, *other_caches, *local, *remote;
};

static void check_fills(const char *pmu, struct fill_names n)
{
    char name[256];
    snprintf(name, sizeof name, "%s:%s", n.event, n.l3);
    expect_same_code("DATA_CACHE_REFILLS_L3", pmu, name);
    snprintf(name, sizeof name, "%s:%s", n.event, n.local);
    expect_same_code("DATA_CACHE_REFILLS_LOCAL_DRAM", pmu, name);
    snprintf(name, sizeof name, "%s:%s", n.event, n.remote);
    expect_same_code("DATA_CACHE_REFILLS_REMOTE_DRAM", pmu, name);
    snprintf(name, sizeof name, "%s:%s:%s:%s", n.event, n.other_caches, n.local, n.remote);
    expect_same_code("DATA_CACHE_REFILLS_BEYOND_L3", pmu, name);
    snprintf(name + strlen(name), sizeof name - strlen(name), ":%s:%s", n.l2, n.l3);
    expect_same_code("DATA_CACHE_REFILLS_ALL", pmu, name);
}

static void check_zen(unsigned family, unsigned number, const char *pmu, struct fill_names fills)
{
    static const char *const pairs[][2] = {
        {"CORE_TO_L2_CACHE_REQUESTS_HITS",
         L2_STATUS "LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_X:IC_FILL_HIT_X:IC_"
                   "FILL_HIT_S"},
        {"L2_CACHE_MISS_AFTER_L1_MISS", L2_STATUS "LS_RD_BLK_C:IC_FILL_MISS"},
        {"L2_READS_FOR_L1",
         "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CACHEABLE_IC_READ"},
        {"DIV_BUSY_CYCLES", "DIV_CYCLES_BUSY_COUNT"},
        {"DIV_OP_COUNT", "DIV_OP_COUNT"},
        {"ICACHE_L2_REFILLS", "INSTRUCTION_CACHE_REFILLS_FROM_L2"},
        {"ICACHE_SYSTEM_REFILLS", "INSTRUCTION_CACHE_REFILLS_FROM_SYSTEM"},
        {"L1_DTLB_MISS_ANY_L2_HIT", RELOADS("HIT")},
        {"L1_DTLB_MISS_ANY_L2_MISS", RELOADS("MISS")},
        {"LS_DISPATCH_LOADS", "LS_DISPATCH:LD_DISPATCH"},
        {"LS_DISPATCH_STORES", "LS_DISPATCH:STORE_DISPATCH"},
        {"LS_DISPATCH_LOAD_OP_STORES", "LS_DISPATCH:LD_ST_DISPATCH"},
        {"LS_DISPATCH_ALL", "LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH"},
        {"RETIRED_SSE_AVX_FLOPS_ALL",
         "RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS"},
    };
    prepare("AuthenticAMD", family, number, "cpu");
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        expect_same_code(pairs[i][0], pmu, pairs[i][1]);
    check_fills(pmu, fills);
}

Test(codes, zen2)
{
    check_zen(0x17, 0x31, "amd64_fam17h_zen2",
              (struct fill_names){"DATA_CACHE_REFILLS_FROM_SYSTEM", "MABRESP_LCL_L2",
                                  "LS_MABRESP_LCL_CACHE", "LS_MABRESP_RMT_CACHE",
                                  "LS_MABRESP_LCL_DRAM", "LS_MABRESP_RMT_DRAM"});
    expect_same_code("L2_PF_MISS_IN_L3", "amd64_fam17h_zen2", "L2_PREFETCH_MISS_L3:ANY");
    expect_same_code("L2_PF_HIT_IN_L3", "amd64_fam17h_zen2", "L2_PREFETCH_HIT_L3:ANY");
}

Test(codes, zen3)
{
    check_zen(0x19, 0x01, "amd64_fam19h_zen3",
              (struct fill_names){"DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM", "LCL_L2", "INT_CACHE",
                                  "EXT_CACHE_LCL:EXT_CACHE_RMT", "MEM_IO_LCL", "MEM_IO_RMT"});
    expect_same_code("L1_ITLB_MISS_L2_ITLB_MISS_ANY", "amd64_fam19h_zen3",
                     "L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G:COALESCED4K");
    expect_same_code("L2_PF_MISS_IN_L3", "amd64_fam19h_zen3",
                     "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER:L1_HW_PREFETCHER");
    expect_same_code("L2_OWN_PF_MISS_IN_L3", "amd64_fam19h_zen3",
                     "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER");
    expect_same_code("HWPREF_DATA_CACHE_FILLS_DRAM", "amd64_fam19h_zen3",
                     "HARDWARE_PREFETCH_DATA_CACHE_FILLS:MEM_IO_LCL:MEM_IO_RMT");
}

Test(codes, zen4)
{
    check_zen(0x19, 0x11, "amd64_fam19h_zen4",
              (struct fill_names){"DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM", "LCL_L2", "LOCAL_CCX",
                                  "NEAR_CACHE_NEAR_FAR:FAR_CACHE_NEAR_FAR:ALT_MEM_NEAR_FAR",
                                  "DRAM_IO_NEAR", "DRAM_IO_FAR"});
}
