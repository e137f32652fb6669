"""What the recorder knows of the heap, on programs whose every block is known."""
import shutil

import pytest
from harness import findings, functions, long, need_root, notes, tell
from visits import attach, detach, mappings, need_tracing, start_plain

MIB = 1 << 20
BOTH_RATES = pytest.mark.parametrize("sample", [1, "auto"])


def heap(work, *options):
    return work.json("heap", "out.txt", *options)


def by_caller(account):
    """Each function's figures, summed over its sites."""
    sums = {}
    for site in account["sites"]:
        figures = sums.setdefault(site["caller"], {})
        for key, value in site.items():
            if type(value) is int:
                figures[key] = figures.get(key, 0) + value
    return sums


def amounts(site):
    return site["allocations"], site["allocated_bytes"], site["live_bytes"]


def assert_near(figures, key, truth):
    """Twice the stated error is four standard deviations or more."""
    error = figures[key.replace("_bytes", "_error_bytes")]
    assert abs(figures[key] - truth) <= 2 * error < truth


@BOTH_RATES
def test_planted_lines_are_named_with_their_exact_figures(work, build, sample):
    work.measure(build("heap/planted.c"), heap="exact", sample=sample)
    document = heap(work)
    sites = by_caller(document)
    assert not document["estimated"] and document["peak_bytes"] == 100_000_001
    assert document["sites"][0]["stack"][:2] == ["load_rows", "main"]
    planted = {
        "load_rows": (100_000, 100_000_000, 0, 100_000_000, 0, 0),
        "leak_some": (80_000, 8_000_000, 8_000_000, 0, 0, 0),
        "use_scratch": (300_000, 60_000_000, 0, 0, 300_000, 0),
        "send_parcels": (50_000, 20_000_000, 0, 0, 0, 50_000)}
    assert planted == {name: (*amounts(site), site["peak_bytes"], site["temporary"],
                              site["freed_elsewhere"])
                       for name, site in sites.items() if name in planted}
    lifetimes = {site["caller"]: site["lifetimes"] for site in document["sites"]}
    assert sum(lifetimes["load_rows"][6:]) == 100_000
    assert sum(lifetimes["use_scratch"][:2]) > 290_000


@BOTH_RATES
def test_the_default_run_finds_them_by_sampling(work, build, sample):
    work.measure(build("heap/planted.c"), sample=sample)
    document = heap(work)
    sites = by_caller(document)
    assert document["estimated"] and document["sites"][0]["caller"] == "load_rows"
    assert document["samples"] < 30_000
    assert_near(document, "allocated_bytes", 188_000_000)
    assert_near(sites["load_rows"], "peak_bytes", 100_000_000)
    assert abs(sites["leak_some"]["live_bytes"] - 8_000_000) \
        <= 2 * sites["leak_some"]["live_error_bytes"]
    assert sites["use_scratch"]["temporary"] == sites["use_scratch"]["allocations"]
    assert sites["send_parcels"]["freed_elsewhere"] == sites["send_parcels"]["allocations"]
    assert not sites["load_rows"]["temporary"] and not sites["load_rows"]["live_bytes"]


SIZES = {"malloc": 1001, "calloc": 1002, "realloc": 1003, "reallocarray": 1004,
         "posix_memalign": 1005, "aligned_alloc": 1008, "memalign": 1007, "valloc": 1009,
         "new": 1010, "new_array": 1011, "nothrow_new": 1012, "aligned_new": 1013, "empty_new": 0}


@BOTH_RATES
@pytest.mark.parametrize("flags", [[], ["-static-libstdc++"]], ids=["shared", "own new"])
def test_each_form_is_one_allocation(work, build, flags, sample):
    work.measure(build("heap/forms.cpp", *flags), heap="exact", sample=sample)
    document = heap(work)
    sites = by_caller(document)
    assert {name: amounts(sites[f"with_{name}"]) for name in SIZES} \
        == {name: (10_000, 10_000 * size, size) for name, size in SIZES.items()}
    assert amounts(sites["with_growth"]) == (4, 15 * MIB, 8 * MIB)
    assert 8 * MIB < document["peak_bytes"] < 9 * MIB
    assert sites.get("with_failures", {}).get("allocated_bytes", 0) < 100 * 1000


@BOTH_RATES
def test_nested_calls_are_sampled_once(work, build, sample):
    work.measure(build("heap/forms.cpp"), sample=sample)
    sites = by_caller(heap(work))
    nested = ["reallocarray", "new", "new_array", "nothrow_new", "aligned_new"]
    total = sum(sites[f"with_{name}"]["allocated_bytes"] for name in nested)
    # One standard deviation is 7% at the coarsest.
    assert total == pytest.approx(sum(10_000 * SIZES[name] for name in nested), rel=0.4)


@BOTH_RATES
def test_functions_with_roles_are_allocators(work, build, sample):
    work.measure(build("heap/roles.c"), heap="exact", sample=sample,
                 functions="@alloc,pool_take@alloc=2,pool_give@free=2,checked@alloc=1")
    document = heap(work)
    sites = by_caller(document)
    assert "count twice" in notes(document)
    assert amounts(sites["pool_give"]) == (990, 6930, 6930)
    assert amounts(sites["take_pieces"]) == (1000, 48_000, 480)
    assert amounts(sites["make_pool"]) == (1, 48_000, 48_000)
    assert amounts(sites["use_wrapper"]) == (1000, 300_000, 0) and "checked" not in sites


@pytest.mark.parametrize("pattern, kind", [("absent@free=2", "misses_frees"),
                                           ("absent@alloc=2", "partial")])
def test_a_role_that_could_not_be_measured_is_noted(work, build, pattern, kind):
    work.measure(build("heap/roles.c"), functions=f"@alloc,{pattern}")
    assert [note["kind"] for note in heap(work)["notes"]] == [kind]


@BOTH_RATES
def test_a_new_that_takes_a_lock_is_one_allocation(work, build, sample):
    library = build("heap/locking_new.cpp", "-DLIBRARY", "-shared", "-fPIC", name="liblocking.so")
    work.measure(build("heap/locking_new.cpp", library), heap="exact", sample=sample)
    document = heap(work)
    assert amounts(by_caller(document)["main"]) == (100_000, 10_000_000, 0)
    assert not document["notes"]


@BOTH_RATES
def test_an_allocators_own_entry_points(work, build, sample):
    work.measure(build("heap/entries.c", "-ljemalloc"), heap="exact", sample=sample)
    sites = by_caller(heap(work))
    assert amounts(sites["with_mallocx"]) == (1000, 100_000, 0)
    assert amounts(sites["with_rallocx"]) == (1000, 5_000_000, 0)
    assert amounts(sites["with_xallocx"]) == (1000, 5_100_000, 250 * 5100)


@BOTH_RATES
def test_mappings_are_apart_from_the_heap(work, build, sample):
    work.measure(build("heap/mapped.c"), functions="@alloc,@mmap", sample=sample)
    document = heap(work)
    assert {name: (site["allocated_bytes"] / MIB, site["peak_bytes"] / MIB,
                   site["live_bytes"] / MIB)
            for name, site in by_caller(document["mappings"]).items()} == {
        "map_holed": (20, 15, 15), "map_over": (4, 4, 4), "map_briefly": (100, 100, 0),
        "map_to_grow": (2, 0, 0), "grow": (7, 0, 7)}
    assert document["live_bytes"] == 50 * MIB


@pytest.mark.parametrize("rounds", [5000, long(300_000)])
def test_threads_that_free_each_others_blocks(work, build, rounds):
    left, foreign = map(int, work.measure(build("heap/exchange.c"), 64, rounds,
                                          heap="exact").stdout.split())
    site = by_caller(heap(work))["make_parcel"]
    assert amounts(site) == (64 * rounds, 64 * rounds * 96, left)
    assert site["freed_elsewhere"] == foreign
    assert left <= site["peak_bytes"] <= left + 64 * 96


@pytest.mark.parametrize("runs", [15, long(300)])
def test_a_spike_among_growing_threads_is_in_the_peak(work, build, runs):
    for _ in range(runs):
        work.measure(build("heap/threaded.c"), "spike", heap="exact")
        document = heap(work)
        assert document["peak_bytes"] > by_caller(document)["spike"]["peak_bytes"] >= 100_000_000


def test_the_resident_set_is_read_among_threads_and_under_a_lock(work, build):
    work.measure(build("heap/threaded.c"), "locked")
    read = [point for point in heap(work)["curve"][:-1] if point["resident_bytes"]]
    assert max(point["live_bytes"] for point in read) > 30 * MIB
    assert all(point["resident_bytes"] > point["live_bytes"] - MIB for point in read)


def test_under_a_filter_no_helper_becomes_the_init_of_a_new_namespace(work, build):
    need_root()
    work.run(build("named/no_new_code.c"), "env",
             *(f"{name}={value}" for name, value in work.preloaded().items()),
             build("heap/threaded.c"), "namespace")
    assert by_caller(heap(work))["enter_pid_namespace"]["allocated_bytes"] >= MIB


@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_lines_that_share_a_wrapper_get_their_own_time(work, build, mode):
    """Page faults make the difference a hundredfold, but a busy machine can blur any one run."""
    def finds_hoard():
        work.measure(build("heap/uneven.c"), heap=mode)
        ns = {name: site["allocator_ns"] for name, site in by_caller(heap(work)).items()}
        return ns["hoard"] > ns["reuse"] \
            and "line is hoard" in "".join(findings(work.report(), "allocation"))

    assert sum(finds_hoard() for _ in range(5)) >= 3


def test_plugins_are_not_taken_for_the_iconv_modules_that_were_there(work, build):
    plugin = build("heap/after_iconv.c", "-DPLUGIN", "-shared", "-fPIC")
    copies = [shutil.copy(plugin, work.path / f"plugin{i}.so") for i in range(6)]
    work.measure(build("heap/after_iconv.c"), *copies, heap="exact")
    callers = functions(work.report("--by", "caller"))["malloc"]["by"]
    assert sum(row["calls"] for row in callers if row["key"].startswith("plug")) == 6
    assert sum(site["allocations"] for site in heap(work)["sites"]
               if site["caller"].startswith("plug")) == 6


@pytest.mark.parametrize("mode", ["exact", "sampled"])
@pytest.mark.parametrize("blocks, rounds", [(100_000, 8), long(10_000_000, 3)])
def test_memory_follows_what_is_live_and_not_the_runs_length(work, build, blocks, rounds, mode):
    kib = [*map(int, work.measure(build("heap/hoard.c"), blocks, rounds, heap=mode,
                                  functions="take@alloc=1,give@free=1").stdout.split())]
    # The number of samples varies by chance, so a later round may add a level to the table.
    assert kib[-1] < kib[0] + 256 + (512 if mode == "sampled" else 0)
    table_kib = blocks * (210 if blocks < 10**6 else 105) / 1024 if mode == "exact" else 1024
    assert kib[-1] < 2048 + table_kib
    site = by_caller(heap(work))["hoard"]
    assert abs(site["peak_bytes"] - blocks * 64) <= 2 * site["peak_error_bytes"]
    assert site["live_bytes"] == 0 and (mode == "exact") == (site["peak_error_bytes"] == 0)


def test_a_full_table_gives_a_note_and_a_coarser_rate(work, build):
    work.measure(build("heap/hoard.c"), 2_000_000, 1, "cramped", heap="exact",
                 functions="take@alloc=1,give@free=1")
    document = heap(work)
    assert document["estimated"] and "could not grow" in notes(document)
    assert_near(document, "allocated_bytes", 128_000_000)
    assert_near(document, "peak_bytes", 128_000_000)
    assert document["live_bytes"] == 0


def test_under_a_limit_the_table_leaves_the_program_its_address_space(work, build):
    work.run("prlimit", f"--as={300 * MIB}", "env",
             *(f"{name}={value}" for name, value in work.preloaded(heap="exact").items()),
             build("../bench/many_blocks.c"), 4_000_000, 1)
    assert_near(heap(work), "peak_bytes", 160_000_000)


def steer(child, *words):
    for word in words:
        assert tell(child, word) == "done"


def start(work, build, **settings):
    child = work.start(build("heap/steered.c"), heap="exact", **settings)
    assert child.stdout.readline() == "ready\n"
    return child


def test_a_forked_child_counts_its_own_blocks_alone(work, build):
    work.measure(build("heap/steered.c"), heap="exact", input="early fork")
    document = heap(work)
    sites = by_caller(document)
    assert amounts(sites["early"]) == (1000, 3_000_000, 3_000_000)
    assert amounts(sites["late"]) == (1000, 2_000_000, 2_000_000)
    child = document["processes"][1]
    assert child["peak_bytes"] == child["live_bytes"] == 2_000_000


def test_children_that_share_a_section_add_up_but_their_peaks_do_not(work, build):
    work.measure(build("heap/steered.c"), heap="exact", input="forks")
    document = heap(work)
    assert any(process["earlier"] for process in document["processes"])
    assert amounts(by_caller(document)["late"]) == (400_000, 800_000_000, 800_000_000)
    assert document["peak_bytes"] == 2_000_000


def test_blocks_from_before_a_start_and_frees_in_a_pause(work, build):
    child = start(work, build, start="paused")
    steer(child, "early")
    work.monitorprof("ctl", "out.txt", "start")
    steer(child, "late", "free-early")
    assert amounts(heap(work)) == (1000, 2_000_000, 2_000_000)
    work.monitorprof("ctl", "out.txt", "stop")
    steer(child, "free-late", "early")
    assert amounts(heap(work)) == (1000, 2_000_000, 0)


def test_a_reset_keeps_what_is_live(work, build):
    child = start(work, build)
    steer(child, "early", "late", "free-early")
    work.monitorprof("ctl", "out.txt", "reset")
    sites = by_caller(heap(work))
    assert amounts(sites["late"]) == (0, 0, 2_000_000) and "early" not in sites
    steer(child, "free-late")
    site = by_caller(heap(work))["late"]
    assert (site["peak_bytes"], site["live_bytes"]) == (2_000_000, 0)


def test_each_visit_knows_its_own_blocks_and_leaves_no_table(work, build):
    need_tracing()
    child = start_plain(work, build("heap/steered.c"))
    steer(child, "early")
    sizes = []
    for _ in range(3):
        attach(work, child.pid, "--heap", "exact")
        steer(child, "free-early", "late", "early", "free-late")
        detach(work)
        sites = by_caller(heap(work))
        assert amounts(sites["early"]) == (1000, 3_000_000, 3_000_000)
        assert amounts(sites["late"]) == (1000, 2_000_000, 0)
        sizes.append(sum(end - begin for begin, end, _, path in mappings(child.pid) if not path))
    assert sizes[2] <= sizes[1] + 256 * 1024


@pytest.mark.parametrize("value, estimated", [(" Exact\r", False), ("SAMPLED", True)])
def test_the_setting_is_read_as_it_is_typed(work, build, value, estimated):
    assert not work.measure(build("heap/planted.c"), heap=value).stderr
    assert heap(work)["estimated"] == estimated


def test_a_wrong_setting_is_named(work, build):
    errors = work.measure(build("heap/roles.c"), heap="all").stderr
    assert "MONITORPROF_HEAP='all' is ignored: it takes 'sampled', 'exact' or 'off'" in errors
    assert heap(work)["measured"]
