"""The numbers that measure.so records, against what the programs are known to do."""
import os
import re
import statistics
import subprocess

import pytest
from harness import MEASURE, ROOT, functions

CATALOG = re.findall(r"X\((\w+), [A-Z]+[,)]", (ROOT / "lib/profile/catalog.h").read_text())
# These are only ever contended: see test_lock_waits.py.
WAITS_ALONE = {"cond_relock", "once_wait"}


@pytest.fixture
def workloads(build):
    return build("recorder/workloads.c")


def library(name):
    listed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    found = re.search(rf"=> (\S*/{re.escape(name)})$", listed, re.MULTILINE)
    return found[1] if found else pytest.skip(f"{name} is not installed")


def test_every_function_of_the_catalog_is_counted_and_timed(work, build):
    work.measure(build("recorder/catalog.cpp", "-fno-allocation-dce"))
    found = functions(work.report())
    assert len(CATALOG) == 70 and set(found) - WAITS_ALONE == set(CATALOG) - WAITS_ALONE
    for name, function in ((name, found[name]) for name in set(found) - WAITS_ALONE):
        assert function["calls"] == function["timed"] >= 1000, name
        assert function["binding"] == "preload"
        assert function["object"] == ("libstdc++.so.6" if name[:2] == "_Z" else "libc.so.6")
        assert function["min_ns"] <= function["p50_ns"] <= function["p999_ns"] <= function["max_ns"]
    called_once_a_round = ["valloc", "reallocarray", "pthread_rwlock_clockwrlock", "cnd_wait",
                           "sem_clockwait", "futex_wait", "_ZdaPvmSt11align_val_t"]
    assert {found[name]["calls"] for name in called_once_a_round} == {1000}


def test_a_call_inside_another_is_counted_but_its_time_only_once(work, build):
    work.measure(build("recorder/catalog.cpp", "-fno-allocation-dce"),
                 functions="reallocarray,realloc")
    found = functions(work.report())
    outer, inner = found["reallocarray"], found["realloc"]
    assert (outer["calls"], inner["calls"]) == (1000, 2000)
    rows = functions(work.report("--by", "caller"))["realloc"]["by"]
    nested = next(row for row in rows if "reallocarray" in row["key"])
    assert outer["total_ns"] - outer["self_ns"] == pytest.approx(nested["total_ns"], rel=0.001)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("ns, count", [(1000, 1001), (100_000, 101), (10_000_000, 5)])
def test_times_lie_between_those_seen_inside_and_outside_the_call(work, build, workloads, clock, ns,
                                                                  count):
    waits = build("recorder/known_waits.c", "-shared", "-fPIC", name="libwaits.so")
    printed = work.measure(workloads, "waits", ns, count, clock=clock,
                           env={"LD_PRELOAD": f"{MEASURE} {waits}"}).stdout
    inside, outside = zip(*(map(int, line.split()) for line in printed.splitlines()))
    found = functions(work.report())["pvalloc"]
    assert found["object"] == "libwaits.so"
    for key, statistic, slack in [("total_ns", sum, 0.001), ("min_ns", min, 0.001),
                                  ("max_ns", max, 0.001), ("p50_ns", statistics.median, 0.01)]:
        assert statistic(inside) * (1 - slack) <= found[key] <= statistic(outside) * (1 + slack)


@pytest.mark.parametrize("period", [2, 50, 100, 199])
def test_sampling_counts_every_call_and_keeps_out_of_step_with_a_period(work, workloads, period):
    calls = 4_000_000
    work.measure(workloads, "periodic", period, calls, sample=100)
    found = functions(work.report("--by", "size"))["memalign"]
    assert found["calls"] == calls
    assert found["timed"] == pytest.approx(calls / 100, rel=0.03)
    expected = found["timed"] / period
    rare = min(row["timed"] for row in found["by"])
    assert len(found["by"]) == 2 and abs(rare - expected) < 6 * expected ** 0.5


def test_short_threads_are_sampled_at_the_same_rate(work, workloads):
    work.measure(workloads, "threads", 4000, 10, sample=100)
    found = functions(work.report())["valloc"]
    assert found["calls"] == 40000 and 300 < found["timed"] < 500


def test_finished_threads_keep_their_names_and_later_ones_reuse_memory(work, workloads):
    few = int(work.measure(workloads, "threads", 3, 5).stdout)
    rows = functions(work.report("--by", "thread"))["valloc"]["by"]
    assert [(row["calls"], "named late" in row["key"]) for row in rows] == [(5, True)] * 3
    many = int(work.measure(workloads, "threads", 10000, 5).stdout)
    assert work.calls()["valloc"] == 50000
    assert (many - few) * os.sysconf("SC_PAGE_SIZE") < 8 << 20


def test_calls_from_a_signal_handler_are_all_counted_and_timed(work, workloads):
    posts = int(work.measure(workloads, "interrupted").stdout)
    found = functions(work.report())["sem_post"]
    assert found["calls"] == found["timed"] == posts


def test_a_handler_that_never_returns_leaves_the_probe_working(work, workloads):
    work.measure(workloads, "abandoned", 500)
    found = functions(work.report())["valloc"]
    assert found["calls"] == found["timed"] == 500


ALLOCATORS = ["libjemalloc.so.2", "libmimalloc.so.2", "libtcmalloc_minimal.so.4"]


@pytest.mark.parametrize("how", ["preloaded", "linked"])
@pytest.mark.parametrize("name", ALLOCATORS)
def test_another_allocator_is_measured_and_named(work, build, workloads, name, how):
    if how == "linked":
        work.measure(build("recorder/workloads.c", "-Wl,--no-as-needed", library(name)),
                     "threads", 4, 250)
    else:
        work.measure(workloads, "threads", 4, 250, env={"LD_PRELOAD": f"{MEASURE}:{library(name)}"})
    found = functions(work.report())["valloc"]
    assert (found["calls"], found["object"]) == (1000, name)


def test_an_allocator_ahead_of_measure_so_is_reported_with_the_remedy(work, workloads):
    work.measure(workloads, "marks", 10, env={"LD_PRELOAD": f"{library(ALLOCATORS[0])}:{MEASURE}"})
    text = " ".join(work.monitorprof("report", "out.txt").stdout.split())
    assert "libjemalloc.so.2 comes before measure.so" in text and "first in LD_PRELOAD" in text


@pytest.fixture
def plugins(build):
    def plugin(name, *flags):
        return build("recorder/plugin.cpp", "-shared", "-fPIC", "-fno-allocation-dce",
                     f"-DNAME={name}", *flags, name=f"lib{name}.so")
    return {"own": plugin("own", "-DOWN_NEW"), "one": plugin("one"), "two": plugin("two")}


@pytest.mark.parametrize("order", [("own", "one"), ("one", "own")])
def test_each_plugin_of_a_c_program_gets_the_operator_new_that_it_would_have(work, build, plugins,
                                                                             order):
    command = [build("recorder/host.c"), *(word for name in order
                                           for word in (plugins[name], name, "keep"))]
    assert work.measure(*command).stdout == work.run(*command).stdout
    assert work.calls()["_Znwm"] == 20


def test_an_address_reused_after_dlclose_is_a_new_call_site(work, build, plugins):
    work.measure(build("recorder/host.c"), *(word for name in ["one", "one", "two", "one"]
                                             for word in (plugins[name], name, "close")))
    rows = functions(work.report("--by", "caller"))["_Znwm"]["by"]
    assert {row["key"].split()[0]: row["calls"] for row in rows} == {"one": 30, "two": 10}
