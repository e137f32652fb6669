"""Net times of programs with known answers."""
import json
import statistics

import pytest
from harness import findings, functions
from machine import need_library

CALM_RUNS, MOST_RUNS = 21, 250
SETTINGS = [{}, {"depth": 4}, {"sample": 2}, {"sample": "auto"}]


def figure_of(entry, kind, truth):
    """As shares of the truth: the error as measured, that of the net time, and its uncertainty."""
    return (entry[f"{kind}_ns"] / truth - 1, entry[f"net_{kind}_ns"] / truth - 1,
            entry[f"net_{kind}_uncertainty_ns"] / truth)


def figures_of(work, scenario, total, inner):
    if scenario == "holding":
        [lock] = [each for each in work.json("locks", "out.txt")["locks"]
                  if each["name"] == "known_lock"]
        return {"hold": figure_of(lock, "hold", total)}
    found = functions(work.report())
    if scenario != "outer":
        name = "measured_descend" if scenario == "recursion" else "measured_allocation"
        return {"total": figure_of(found[name], "total", total)}
    return {"total": figure_of(found["measured_outer"], "total", total),
            "self": figure_of(found["measured_outer"], "self", total - inner),
            "inner": figure_of(found["measured_inner"], "total", inner)}


def calmest(run):
    """Results of the runs that kept their CPU best: time without it is in no known answer."""
    runs = []
    while len(runs) < MOST_RUNS and sum(not switches for switches, _ in runs) < CALM_RUNS:
        runs.append(run())
    if sum(switches <= 1 for switches, _ in runs) < CALM_RUNS:
        pytest.skip("the machine is too busy to leave a program its CPU")
    return [result for _, result in sorted(runs, key=lambda each: each[0])[:CALM_RUNS]]


def calm_figures(work, program, scenario, rounds, steps, settings):
    def run():
        total, inner, switches = map(int, work.measure(
            program, scenario, rounds, steps, steps if scenario == "outer" else 0,
            functions="@alloc,@lock,measured_*", **settings).stdout.split())
        return switches, figures_of(work, scenario, total, inner)

    calm = calmest(run)
    return {name: [statistics.median(values) for values in zip(*(each[name] for each in calm))]
            for name in calm[0]}


def cases(*left_out):
    return pytest.mark.parametrize("scenario, settings", [
        (scenario, settings) for scenario in ("outer", "recursion", "allocation", "holding")
        for settings in SETTINGS if (scenario, settings) not in left_out], ids=str)


# The steps dilute the probes: with half as many, sampled figures are uncertain by a tenth or more,
# and on a busy machine miss by as much.
# A run this short has too few outermost calls for a sample of them to be that sure.
@cases(("recursion", {"sample": 2}))
def test_a_figure_well_above_its_uncertainty_is_within_a_tenth(work, build, scenario, settings):
    figures = calm_figures(work, build("net/known.c", "-DCALLS=40"), scenario, 40, 1800, settings)
    assert all(abs(error) < 0.1 for _, error, _ in figures.values()), figures


@cases()
def test_most_of_the_probes_time_comes_off_where_it_dominates(work, build, scenario, settings):
    figures = calm_figures(work, build("net/known.c", "-DWIDE"), scenario, 30, 4, settings)
    for measured, error, uncertainty in figures.values():
        assert abs(error) < 2 * uncertainty and error < 0.6 * measured, figures


def test_the_caller_of_a_tiny_function_is_not_blamed_for_its_probes(work, build):
    def run():
        switches = int(work.measure(build("net/tiny_callee.c"), functions="tiny_callee:*").stdout)
        return switches, functions(work.report("--sort", "self"))

    calm = calmest(run)
    assert statistics.mode(next(iter(found)) for found in calm) == "checksum"
    assert statistics.median(found["hash_all"]["net_self_ns"] / found["hash_all"]["self_ns"]
                             for found in calm) < 0.5


def test_a_program_that_spends_little_on_allocating_is_not_told_otherwise(work, build):
    work.measure(build("net/points.cpp"), 500)
    assert not findings(work.report(), "allocation")
    found = functions(work.report())
    assert found["malloc"]["forwarded"] == found["_Znwm"]["calls"] == 1_000_000


def test_a_run_that_is_mostly_measuring_names_the_remedy(work, build):
    work.measure(build("net/points.cpp"))
    assert "MONITORPROF_SAMPLE=auto" in work.report()["advice"]
    work.measure("sleep", "0.2")
    assert "advice" not in work.report()


def test_compare_does_not_charge_glibc_for_the_malloc_inside_new(work, build):
    need_library("libjemalloc.so.2")
    arguments = "compare", "-r", 3, "-a", "glibc", "-a", "jemalloc", build("net/points.cpp")
    result = json.loads(work.monitorprof(arguments[0], "--format", "json", *arguments[1:]).stdout)
    glibc, jemalloc = (functions(each)["_Znwm"] for each in result["allocators"])
    assert abs(glibc["net_p50_ns"] - jemalloc["net_p50_ns"]) < result["allocators"][0]["probe_ns"]
    for each in result["allocators"]:
        assert 1_000_000 <= each["allocations"] < 1_000_010 > each["frees"] >= 1_000_000
    text = work.monitorprof(*arguments).stdout
    assert "operator new(unsigned long) calls" in text and "malloc calls" not in text
