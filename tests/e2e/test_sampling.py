"""Sampling, at a fixed rate and under `auto`, against programs that know how long they took."""
import json
import statistics
import time
from collections import Counter, namedtuple

import pytest
from harness import functions, need, need_namespaces, need_root, notes, wait_until
from records import recent_calls, records

MS = 10**6
TICK_NS = time.clock_getres(5) * 1e9  # CLOCK_REALTIME_COARSE
SEEN_FROM_NS = max(5 * MS, TICK_NS)
DENSE = "150000:0"
WAYS = ["pvalloc", "pthread_spin_trylock", "exported", "local"]
SETS = {"pvalloc": "@alloc", "pthread_spin_trylock": "@lock"}
Truth = namedtuple("Truth", "calls total_ns long_calls")


@pytest.fixture
def plant(work, build):
    library = build("sampling/library.c", "-shared", "-fPIC", name="libplanted.so")
    program = build("sampling/planted.c", library)

    def run(way, *steps, sample="auto", under=(), **settings):
        variables = work.preloaded(sample=sample, **{"functions": SETS.get(way, way), **settings})
        lines = work.run(*under, "env", *(f"{name}={value}" for name, value in variables.items()),
                         program, way, *steps).stdout.splitlines()
        numbers = [tuple(map(int, line.split()[1:])) for line in lines]
        return Truth(*numbers[-1], numbers[:-1])
    return run


def measured(work, name, *options):
    return functions(work.report(*options))[name]


def rows(work):
    return records(work.path / "out.txt", "calls")


def stalled(work):
    return sum(row["count"] for row in rows(work) if "stalls" in row)


def names(work):
    return {each["id"]: each["name"] for each in records(work.path / "out.txt", "function")}


def fits(call, inside, outside):
    most = outside + call.get("slack_ns", 0)
    return inside * 0.99 <= call["duration_ns"] <= most * 1.01 + 0.2 * MS


def expect_stalls(work, name, truth):
    """Returns the planted ones. Others may have come from the machine's load."""
    seen = sorted(work.json("slow", "out.txt", "-f", name)["calls"],
                  key=lambda call: call["into_run_ns"])
    later = iter(seen)
    found = [next((call for call in later if fits(call, *each)), None) for each in truth.long_calls]
    assert None not in found, (truth.long_calls, [call["duration_ns"] for call in seen])
    assert all(call.get("slack_ns", 0) <= TICK_NS * 1.01 for call in found)
    function = measured(work, name)
    assert function["calls"] == truth.calls
    assert function["max_ns"] >= max(truth.long_calls)[0] * 0.99
    assert function["total_ns"] >= sum(inside for inside, _ in truth.long_calls) * 0.99
    return found


def stalls(*between):
    """A round first waits out the tick after its sleep, whose update the kernel may skip."""
    ns = int(SEEN_FROM_NS)
    return [f"work:{int(TICK_NS)}", DENSE, *between, f"1:{ns}", DENSE, *between, f"1:{ns}:sleep",
            "repeat:6"]


@pytest.mark.parametrize("way", WAYS)
def test_just_after_a_sleep_a_stall_of_two_ticks_is_seen(work, plant, way):
    ns = int(max(SEEN_FROM_NS, 2 * TICK_NS + MS))
    expect_stalls(work, way, plant(way, f"rest:{5 * MS}", DENSE, f"1:{ns}", "repeat:12"))
    assert "Just after the machine was idle" in " ".join(work.text("report", "out.txt").split())


@pytest.mark.parametrize("sample", ["auto", 100, 10**9])
@pytest.mark.parametrize("way", WAYS)
def test_every_stall_is_seen_with_its_stack(work, plant, way, sample):
    truth = plant(way, *stalls(), sample=sample)
    found = expect_stalls(work, way, truth)
    assert len(found) == 12 and all("take_step" in call["stack"] for call in found)
    # Among dense calls the latest reading is recent, unless the thread has just lost the processor.
    errors = [call["duration_ns"] - ns for call, (_, ns) in zip(found, truth.long_calls)]
    assert statistics.median(errors) < MS / 2
    if sample != 10**9:
        assert measured(work, way)["p999_ns"] < MS / 10


@pytest.mark.parametrize("between", ["work", "rest"])
@pytest.mark.parametrize("way", ["pvalloc", "local"])
def test_a_stall_that_follows_a_lull_is_right_to_within_a_tick(work, plant, way, between):
    expect_stalls(work, way, plant(way, *stalls(f"{between}:{int(TICK_NS * 0.7)}"), sample=1000))


@pytest.mark.parametrize("between", ["work", "rest"])
@pytest.mark.parametrize("way", ["pvalloc", "local"])
def test_time_between_calls_is_no_stall(work, plant, way, between):
    plant(way, "300:0", f"{between}:{20 * MS}", "repeat:10", sample=10**9)
    # The machine's load could put a real one in the microseconds that the calls take.
    assert stalled(work) <= 1


@pytest.mark.parametrize("way", ["outer", "jumps"])
def test_a_stall_is_the_inner_functions_own(work, plant, way):
    truth = plant(way, "3000:0", f"1:{50 * MS}:sleep", "repeat:5", functions=f"{way},local",
                  sample=10**9)
    for name in way, "local":
        expect_stalls(work, name, truth)
    own = Counter()
    for row in rows(work):
        own[names(work)[row["function"]]] += row.get("self", 0)
    assert own[way] < own["local"] / 4


def test_a_stall_that_ends_in_a_longjmp_is_seen(work, plant):
    expect_stalls(work, "leaves", plant("leaves", *stalls(), sample=10**9))


@pytest.mark.parametrize("settings", [{"clock": "monotonic"}, {"depth": 3}, {"trace": "all"}],
                         ids=str)
@pytest.mark.parametrize("way", ["pvalloc", "local"])
def test_stalls_are_seen_under_other_settings(work, plant, way, settings):
    expect_stalls(work, way, plant(way, *stalls(), **settings))


@pytest.mark.parametrize("may_leave", [False, True])
def test_stalls_are_seen_in_a_time_namespace(work, plant, may_leave):
    need_root()
    under = need_namespaces("--time", "--fork", "--monotonic", "1000")
    if not may_leave:
        under += [need("setpriv"), "--bounding-set", "-sys_admin"]
    expect_stalls(work, "pvalloc", plant("pvalloc", *stalls(), under=under))
    assert ("sampling saves little" in notes(work.report())) == may_leave


@pytest.mark.parametrize("way", ["pvalloc", "local"])
def test_long_calls_below_a_tick_are_not_taken_for_stalls(work, plant, way):
    truth = plant(way, f"150:{2 * MS}", sample=10)
    assert stalled(work) <= 1 + sum(outside > 4.8 * MS for _, outside in truth.long_calls)


@pytest.mark.parametrize("rate", [2, 3, 7, 100])
@pytest.mark.parametrize("way", ["pvalloc", "local"])
def test_one_call_in_so_many_is_timed(work, plant, way, rate):
    plant(way, f"{20000 * rate}:0", sample=rate)
    assert measured(work, way)["timed"] == pytest.approx(20000, rel=0.04)


@pytest.mark.parametrize("steps", [["1:0", "work:100000", "repeat:500"], ["300:200000"],
                                   ["50:0", f"rest:{10 * MS}", "repeat:20"], ["1000:0"]], ids=str)
@pytest.mark.parametrize("way", WAYS)
def test_auto_times_every_call_while_that_is_cheap(work, plant, way, steps):
    truth = plant(way, *steps)
    function = measured(work, way)
    assert function["calls"] == function["timed"] == truth.calls and not function["estimated"]


@pytest.mark.parametrize("way", WAYS)
def test_auto_times_few_of_dense_calls_and_counts_them_all(work, plant, way):
    truth = plant(way, "3000000:0")
    function = measured(work, way)
    assert function["calls"] == truth.calls and 1000 < function["timed"] < truth.calls / 50


@pytest.mark.parametrize("way", WAYS)
def test_auto_times_every_call_again_once_they_are_sparse(work, plant, way):
    plant(way, "2000000:0", "400:500000")
    (function,) = [each for each in work.report("--histogram")["functions"] if each["name"] == way]
    long_calls = sum(each["calls"] for each in function["histogram"] if each["ns"] > 400000)
    at_rate_1 = [row for row in rows(work) if "sample" not in row]
    assert long_calls >= 370 and sum(row["count"] for row in at_rate_1) >= 370


def is_estimated_well(work, plant, way):
    """Phases at very different rates: 60% of the calls are empty, 30% of 1 us, 10% of 4 us."""
    truth = plant(way, "60000:0", "30000:1000", "10000:4000", "20:200000", "repeat:10")
    function = measured(work, way)
    assert function["calls"] == truth.calls and function["timed"] < truth.calls / 4
    assert function["p50_ns"] < 500 and 4000 <= function["p99_ns"]
    return (function["p99_ns"] < 5000 and function["p999_ns"] < 100000
            and function["net_total_ns"] == pytest.approx(truth.total_ns, rel=0.1))


@pytest.mark.parametrize("way", ["pvalloc", "local"])
def test_estimates_hold_while_the_rate_changes(work, plant, way):
    # One sampled call that loses the processor for a millisecond stands for hundreds.
    assert any(is_estimated_well(work, plant, way) for _ in range(4))
    assert len({row.get("sample") for row in rows(work)}) >= 4


@pytest.mark.parametrize("way", ["pvalloc", "local"])
def test_the_call_after_a_stall_has_no_better_chance_than_others(work, plant, way):
    plant(way, f"1:{int(SEEN_FROM_NS)}", "1:100000", "repeat:30", sample=10**6)
    sampled = [row for row in rows(work) if "stalls" not in row]
    assert sum(row.get("count", 0) for row in sampled) == 0


def test_a_rare_long_callee_is_not_taken_for_its_callers_own_time(work, build):
    work.measure(build("sampling/rare_callee.c"), functions="parent,callee", sample="auto")
    found = functions(work.report())
    assert found["callee"]["calls"] == 20 * 50001
    histogram = functions(work.report("--histogram"))["callee"]["histogram"]
    assert sum(each["calls"] for each in histogram if each["ns"] > 2 * MS) >= 19


def test_a_call_that_hangs_while_passed_over_is_shown_with_its_age(work, build):
    library = build("sampling/library.c", "-shared", "-fPIC", name="libplanted.so")
    work.start(build("sampling/planted.c", library), "local", "500000:0", f"1:{10**12}:sleep",
               functions="local", sample=10**9)

    def has_age():
        shown = work.monitorprof("report", "out.txt", "--format", "json", status=None).stdout
        return shown and any((call["elapsed_ns"] or 0) > 200 * MS
                             for call in json.loads(shown).get("in_flight", []))
    assert wait_until(has_age, "the call has an age")


@pytest.mark.parametrize("sample", [1, 100, "auto"])
def test_a_child_that_a_signal_handler_forks_inside_a_probe_goes_on(work, build, sample):
    program = build("sampling/forking_handler.c")
    assert work.measure(program, functions="work,@lock", sample=sample).stdout == "0 failed\n"
    processes = work.report()["processes"]
    assert sum(1 + each.get("earlier", 0) for each in processes) == 301


@pytest.fixture
def operators(build):
    return build("sampling/operators.cpp", "-fno-allocation-dce")


@pytest.mark.parametrize("settings", [{}, {"clock": "monotonic"}], ids=str)
def test_a_new_and_its_delete_take_two_pairs_of_readings(work, operators, settings):
    work.measure(operators, 1000, **settings)
    latest = list(recent_calls(work.path / "out.txt"))[-250:]
    # One that is interrupted may come apart.
    assert 100 <= len({(call.start, call.duration) for call in latest}) <= 130
    found = functions(work.report())
    for name in "_Znwm", "_ZdlPvm", "_ZdlPv", "free":
        assert found[name]["calls"] == found[name]["timed"] == 1000
    assert found["_ZdlPvm"]["p50_ns"] == pytest.approx(found["free"]["p50_ns"], rel=0.3)


@pytest.mark.parametrize("sample", [1, 7, "auto"])
def test_the_calls_that_operators_make_are_marked_as_forwarded(work, operators, sample):
    work.measure(operators, 200000, sample=sample)
    common = [row for row in rows(work) if row.get("count", 0) > 20]
    assert {(names(work)[row["function"]], "forwarded" in row) for row in common} == {
        ("_Znwm", False), ("malloc", True), ("_ZdlPvm", False), ("_ZdlPv", True), ("free", True)}
    assert {work.calls()[name] for name in ("_Znwm", "_ZdlPvm", "_ZdlPv")} == {200000}
    (site,) = [row for row in measured(work, "free", "--by", "caller")["by"] if row["calls"] > 1000]
    assert "operator delete" in site["key"]


def test_a_malloc_that_fails_is_not_charged_with_the_new_handler(work, operators):
    work.measure(operators, 1000, "failing")
    found = functions(work.report())
    assert found["_Znwm"]["max_ns"] >= 30 * MS > found["malloc"]["max_ns"]
    assert found["malloc"]["calls"] == found["malloc"]["timed"]
