"""Who the other ranks or threads wait for, and the sizes of MPI calls."""
import random
from collections import Counter

import pytest
from dumps import function, row, section, thread, write
from harness import findings, functions, need, notes, wait_until
from named import linked_to, measure_unchanged
from test_jobs import mpirun
from visits import need_tracing

MS = 1_000_000
# What the planted programs' slow member lags by in all, over eight steps.
LAG_NS = 8 * 21 * MS
BALANCED, IN_TURN = -1, -2


def imbalance(report):
    return findings(report, "imbalance")


def last(barrier, key):
    return [member[key] for member in barrier["members"] if member["last"]]


def rank(number, waits_ms, solve_ms=(), name="MPI_Allreduce", more="", elapsed=2000 * MS, **keys):
    """`waits_ms` has the calls of each site."""
    return section(
        'module id=1 path="/none/prog" build_id="" bias=0 start=0x1000 end=0x2000\n',
        'module id=2 path="/none/libmpi.so" build_id="" bias=0 start=0x3000 end=0x4000\n',
        function(0, name, library="libmpi.so"), function(1, "solve", library="prog"),
        function(2, "MPI_Init", library="libmpi.so"),
        "site id=1 1:0x1100\nsite id=2 1:0x1200\nsite id=3 2:0x3100\n", thread(),
        *(row(0, [round(ms * MS) for ms in calls], site=site)
          for site, calls in enumerate(waits_ms, 1)),
        row(1, [ms * MS for ms in solve_ms]) if solve_ms else "", more,
        rank=number, pid=100 + number, elapsed=elapsed, **keys)


def job(slow, ranks=4):
    return [rank(n, [[0.1 if n in slow else 35.1] * 10], [135 if n in slow else 100] * 10)
            for n in range(ranks)]


def test_a_rank_that_is_35_percent_slower_is_named_everywhere(work):
    write(work, *job({2}))
    report = work.report()
    assert imbalance(report) == [
        "The other 3 ranks waited for rank 2, 350 ms on average, in MPI_Allreduce from "
        "prog+0x1100. It spent 1.35 s in solve, 35% more than the usual 1.00 s. Sharing the work "
        "evenly could save 262 ms of the program's own 2.00 s."]
    [barrier] = report["barriers"]
    assert (barrier["kind"], last(barrier, "rank"), barrier["busy_in"]) == ("mpi", [2], "solve")
    assert (barrier["caused_wait_ns"], barrier["gain_ns"]) == (1050 * MS, 262.5 * MS)
    assert {each["function"]: [(outlier["rank"], outlier["last"]) for outlier in each["outliers"]]
            for each in report["imbalance"]} == {"solve": [(2, True)], "MPI_Allreduce": [(2, True)]}
    assert work.json("locks", "out.txt")["barriers"] == report["barriers"]
    shown = work.text("report", "out.txt")
    assert "rank 2 (1.00 ms, comes last)" in shown and "The others wait for rank 2" in shown
    assert "4 ranks 1.05 s rank 2 1.05 s solve" in work.text("locks", "out.txt")
    assert "MPI_Allreduce from prog+0x1100 rank 2 1.05 s" in work.text("top", "--once", "out.txt")
    assert work.json("top", "out.txt")["barriers"] == report["barriers"]


@pytest.mark.parametrize("slow, ranks, label", [
    ({0}, 2, "rank 0"), ({1, 3}, 4, "ranks 1 and 3"),
    ({4, 5, 6, 7, 8}, 64, "ranks 4, 5, 6 and 2 more")])
def test_every_slow_rank_is_named(work, slow, ranks, label):
    write(work, *job(slow, ranks))
    [barrier] = work.report()["barriers"]
    assert (set(last(barrier, "rank")), barrier["last"]) == (slow, label)


def jitter(ranks, steps):
    chance = random.Random(ranks)
    work = [[chance.expovariate(1 / 20) for _ in range(ranks)] for _ in range(steps)]
    return [[max(step) - step[n] for step in work] for n in range(ranks)]


@pytest.mark.parametrize("waits", [
    pytest.param([[5] * 10] * 4, id="balanced"),
    *(pytest.param(jitter(ranks, 20), id=f"jitter of {ranks}") for ranks in (2, 4, 64)),
    pytest.param([[1] * 20] + [[1] * 19 + [400]] * 3, id="one stall"),
    pytest.param([[90] * 20] + [[1] * 20] * 3, id="an idle master"),
    pytest.param([[85] * 20] + [[95] * 20] * 3, id="mostly transfer"),
])
def test_noise_and_balance_name_nobody(work, waits):
    write(work, *(rank(n, [calls]) for n, calls in enumerate(waits)))
    report = work.report()
    assert not imbalance(report)
    assert [(each["last"], each["reason"]) for each in report["barriers"]] == [(None, None)]
    assert "came last" not in work.text("top", "--once", "out.txt")


def test_a_small_lag_is_listed_and_is_no_finding(work):
    write(work, *(rank(n, [[4 if n else 0.1] * 10]) for n in range(4)))
    report = work.report()
    assert (report["barriers"][0]["last"], imbalance(report)) == ("rank 0", [])


def test_phases_with_different_slow_ranks_do_not_cancel(work):
    write(work, rank(0, [[0.1] * 10, [30] * 10]), rank(1, [[30] * 10, [0.1] * 10]))
    report = work.report()
    assert [(each["kind"], each["site"], each["last"]) for each in report["barriers"]] == [
        ("mpi_collective", "prog+0x1100", "rank 0"), ("mpi_collective", "prog+0x1200", "rank 1"),
        ("mpi", "prog+0x1100", None)]
    assert len(imbalance(report)) == 2


def test_starting_up_and_the_librarys_own_calls_are_no_waiting(work):
    extra = row(2, [900 * MS], site=2) + row(0, [50 * MS] * 10, site=3)
    write(work, *(rank(n, [[5] * 10], more=extra if n else "") for n in range(4)))
    [barrier] = work.report()["barriers"]
    assert (barrier["wait_ns"], barrier["last"]) == (200 * MS, None)


def test_a_wait_in_flight_counts(work):
    waiting = "calls function=0 site=1 count=1\nopen function=0 site=1 start=500000000\n"
    write(work, *(rank(n, [[1] * 10], more="" if n == 1 else waiting, end="killed")
                  for n in range(3)))
    assert "waited for rank 1, 1.50 s on average" in imbalance(work.report())[0]


@pytest.mark.parametrize("ranks, reason", [
    (lambda: job({2}) + job({1}), "several jobs"),
    (lambda: [rank(0, [[30] * 3], elapsed=600 * MS, end="killed"), rank(1, [[30] * 10])],
     "different lengths"),
    (lambda: [rank(0, [[0.1] * 10], more="calls function=1 count=9000000\n"), rank(1, [[30] * 10])],
     "measuring"),
])
def test_ranks_that_cannot_be_compared_say_why(work, ranks, reason):
    write(work, *ranks())
    report = work.report()
    assert not imbalance(report) and reason in report["barriers"][0]["reason"]
    assert reason in work.text("report", "out.txt") and reason in work.text("locks", "out.txt")


def sampled_job(calls, others_ms):
    """Sampling passes over all of rank 0's calls, and times those of the others."""
    options = {"sample": 100, "settings": f"stall={5 * MS}"}
    return [rank(0, [], more=row(0, [], site=1, skipped=calls), **options),
            *(rank(n, [], more=row(0, [others_ms * MS] * calls, site=1, sample=1), **options)
              for n in (1, 2, 3))]


def test_calls_that_were_passed_over_do_not_make_a_rank_the_last(work):
    write(work, *sampled_job(200, 2))
    report = work.report()
    [barrier] = report["barriers"]
    assert not imbalance(report) and "sampling" in barrier["reason"]
    assert (barrier["wait_ns"], barrier["members"][0]["wait_ns"]) == (None, None)


def test_a_lag_that_such_calls_cannot_explain_still_counts(work):
    write(work, *sampled_job(10, 35))
    assert "waited for rank 0" in imbalance(work.report())[0]
    assert "waits (at most 50.0 ms, against" in work.text("report", "out.txt")


def test_one_rank_alone_has_no_barriers(work):
    write(work, *job({2}))
    assert "barriers" not in work.report("--rank", 1)


@pytest.mark.parametrize("shape, slow, waited_in", [
    ("collective", 2, "MPI_Allreduce"), ("ring", 1, "MPI_Waitall"), ("collective", BALANCED, None)])
def test_a_real_mpi_job(work, build, shape, slow, waited_in):
    program = build("imbalance/ranks.c", compiler=need("mpicc"))
    mpirun(work, 4, program, shape, slow, functions="@mpi,solve")
    found = imbalance(work.report(dump="dumps"))
    assert len(found) == bool(waited_in)
    for finding in found:
        assert f"for rank {slow}," in finding and f"{waited_in} from main (ranks.c:" in finding
        assert " in solve, " in finding


def sizes(report):
    return {name: {each["key"]: each["calls"] for each in measured["by"]}
            for name, measured in functions(report).items() if measured.get("by")}


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-fno-pic")])
def test_open_mpis_calls_have_sizes(work, build, flags):
    mpirun(work, 2, build("imbalance/sizes.c", *flags, compiler=need("mpicc")), functions="@mpi")
    report = work.report("--by", "size", dump="dumps")
    messages = {"65-128 B": 1, "257-512 B": 1, "4-8 KiB": 1}
    assert sizes(report) == {
        "MPI_Send": messages, "MPI_Recv": messages, "MPI_Bcast": {"2-4 KiB": 2},
        "MPI_Allreduce": {"129-256 B": 2}, "MPI_Gather": {"129-256 B": 2},
        "MPI_Scatter": {"33-64 B": 2}, "MPI_Reduce_scatter": {"(size not kept)": 2}}
    assert "counts are in an array" in notes(report) and "datatype" not in notes(report)


@pytest.mark.parametrize("library, known, reason", [
    ("MPICH", 1, "basic datatypes only"), ("OPEN_MPI", 1, "not valid"), ("OTHER", 0, "not known")])
def test_a_size_is_never_guessed(work, build, library, known, reason):
    stand_in = build("imbalance/library.c", "-shared", "-fPIC", f"-D{library}", name="libmpi.so")
    measure_unchanged(work, build("imbalance/handles.c", "-fPIC", *linked_to(stand_in)),
                      functions="@mpi", env={"MONITORPROF_SLOW": "1ns"})
    report = work.report("--by", "size")
    assert sizes(report)["MPI_Send"] == {
        **({"513-1024 B": 1} if known else {}), "(size not kept)": 4 - known}
    assert reason in notes(report)
    assert Counter(call["size"] for call in work.json("slow", "out.txt")["calls"]) \
        == Counter({800: known, None: 4 - known})


def test_the_thread_that_comes_last_to_a_pthread_barrier(work, build):
    work.measure(build("imbalance/threads.c"), 2, functions="@lock,solve")
    [barrier] = work.json("locks", "out.txt")["barriers"]
    assert (barrier["on"], last(barrier, "thread"), barrier["busy_in"]) \
        == ("step_done", ["worker-2"], "solve")
    assert barrier["caused_wait_ns"] == pytest.approx(3 * LAG_NS, rel=0.3)
    [finding] = imbalance(work.report())
    assert "(worker-2)" in finding and "pthread_barrier_wait(step_done) from worker" in finding


@pytest.mark.parametrize("slow", [BALANCED, IN_TURN])
def test_threads_that_share_the_work_get_no_finding(work, build, slow):
    work.measure(build("imbalance/threads.c"), slow)
    assert not imbalance(work.report())


def test_teams_that_follow_each_other_are_not_compared(work, build):
    work.measure(build("imbalance/threads.c"), 2, 2)
    [barrier] = work.report()["barriers"]
    assert barrier["last"] is None and "several teams" in barrier["reason"]


@pytest.fixture(params=["gcc", "clang"])
def openmp(request, work, build):
    compiler = need(request.param)
    if work.run(compiler, "-fopenmp", "-xc", "-", input="int main() {}", status=None).returncode:
        pytest.skip(f"{request.param} has no OpenMP runtime")
    return lambda *flags: build("imbalance/openmp.c", "-fopenmp", *flags, compiler=compiler)


def run_openmp(work, program, shape, slow, **settings):
    """Returns the slow thread's id, and the report."""
    done = work.measure(program, shape, slow, env={"OMP_WAIT_POLICY": "passive"},
                        **{"functions": "@omp,solve", **settings})
    return int(done.stdout), work.report()


@pytest.mark.parametrize("shape, slow, kinds", [
    ("region", 2, ["omp_region"]), ("region", 0, ["omp_region"]), ("barrier", 1, ["omp"]),
    ("loop", 3, ["omp"]), ("jump", 2, ["omp"]), ("reduction", 1, ["omp_region", "omp"])])
def test_the_thread_that_comes_last_to_an_openmp_barrier(work, openmp, shape, slow, kinds):
    tid, report = run_openmp(work, openmp(), shape, slow)
    barrier = report["barriers"][0]
    assert barrier["kind"] in kinds and "openmp.c:" in barrier["site"]
    assert (last(barrier, "tid"), barrier["busy_in"]) == ([tid], "solve")
    assert [member["calls"] for member in barrier["members"]] == [8] * 4
    assert barrier["caused_wait_ns"] == pytest.approx(3 * LAG_NS, rel=0.3)
    assert f"waited for thread {tid} " in imbalance(report)[0]


@pytest.mark.parametrize("settings", [{}, {"sample": 100}, {"depth": 4}])
def test_a_stripped_programs_regions(work, openmp, settings):
    tid, report = run_openmp(work, openmp("-s"), "region", 2, functions="@omp", **settings)
    assert last(report["barriers"][0], "tid") == [tid]
    assert "at the end of the parallel region in openmp+0x" in imbalance(report)[0]


@pytest.mark.parametrize("slow", [BALANCED, IN_TURN])
def test_a_balanced_region_gets_no_finding(work, openmp, slow):
    assert not imbalance(run_openmp(work, openmp(), "region", slow)[1])


def test_a_region_survives_a_detach_and_is_measured_again(work, openmp):
    need_tracing()
    child = work.start(openmp(), "forever", 2, env={"LD_PRELOAD": "", "OMP_WAIT_POLICY": "passive"})
    tid = int(child.stdout.readline())
    for dump in ("first.txt", "second.txt"):
        work.monitorprof("attach", child.pid, "-f", "@omp", "--for", "1s", "-q", "-o", dump)
        assert last(work.report(dump=dump)["barriers"][0], "tid") == [tid]
    assert child.poll() is None


def test_top_names_the_last_thread_of_a_running_program(work, openmp):
    child = work.start(openmp(), "forever", 2, functions="@omp", env={"OMP_WAIT_POLICY": "passive"})
    tid = int(child.stdout.readline())
    wait_until(lambda: f" thread {tid} (" in work.text("top", "--once", "out.txt"),
               "top names the slow thread")


def test_running_tasks_is_not_taken_for_waiting(work, openmp):
    _, report = run_openmp(work, openmp(), "tasks", BALANCED)
    assert not imbalance(report) and "tasks" in report["barriers"][0]["reason"]
