"""The most that fixing a lock could gain. tests/bench/bench_gain.py compares it with the truth."""
import pytest
from dumps import write
from harness import findings
from lock_dumps import MS, held, lock, process, waited

# Two thirds of the least that removing index_lock truly gains in the shapes held to this.
LEAST_GAIN_NS = 80 * MS


@pytest.fixture
def shape(build, work):
    """Runs a shape, and gives its locks by name."""
    def run(name, **settings):
        work.measure(build("blame/shapes.c"), name, **settings)
        return locks(work)
    return run


def locks(work):
    return {each["name"]: each for each in work.json("locks", "out.txt")["locks"]}


def verdict(work):
    return next(iter(findings(work.report(), "gain")), None)


# In each, removing index_lock gains 120 ms or more, and removing stats_lock nothing. Load
# lengthens every sleep, and leaves those differences about as they are.
@pytest.mark.parametrize("name", ["spare", "conditions", "barriers", "manager", "c11_manager",
                                  "shared_work"])
def test_the_lock_that_delays_the_end_goes_before_one_whose_waiters_had_time(shape, name):
    found = shape(name)
    index, stats = found["index_lock"], found["stats_lock"]
    assert index["critical_path"] and stats["critical_path"]
    assert index["critical_ns"] > max(LEAST_GAIN_NS, 20 * MS + stats["critical_ns"])


@pytest.mark.parametrize("name", ["semaphores", "timeouts", "nested"])
def test_a_gain_passes_from_thread_to_thread(shape, name):
    index = shape(name)["index_lock"]
    assert index["critical_path"] and index["critical_ns"] > LEAST_GAIN_NS


def test_sampling_does_not_lose_the_path(shape):
    found = shape("spare", sample="auto")
    index, stats = found["index_lock"], found["stats_lock"]
    assert index["critical_ns"] > max(LEAST_GAIN_NS, 20 * MS + stats["critical_ns"])


@pytest.mark.parametrize("name", ["hidden", "main_works"])
def test_nothing_is_gained_if_another_thread_outlasts_the_waiters(shape, work, name):
    for each in shape(name).values():
        assert each["critical_path"] and each["critical_ns"] < 5 * MS < each["wait_ns"]
    assert "would save nothing" in verdict(work)


def test_a_queue_that_never_empties_counts_to_the_end(shape, work):
    found = shape("background")
    assert found["index_lock"]["critical_path"] and not found["stats_lock"]["critical_path"]
    assert found["stats_lock"]["critical_ns"] > 100 * MS
    table = work.monitorprof("locks", "out.txt").stdout.splitlines()
    assert {line.split()[0]: line.split()[7][0] == "<" for line in table
            if line.startswith(("index_lock ", "stats_lock "))} == {
        "index_lock": False, "stats_lock": True}


def test_a_lock_between_processes_is_bounded_without_a_path(shape):
    [shared] = [each for name, each in shape("processes").items() if name != "stats_lock"]
    assert not shared["critical_path"] and 80 * MS < shared["critical_ns"] <= shared["wait_ns"]


def planted(number, name, waiting, holding=100, **times):
    """A lock's record and its calls, all in milliseconds."""
    return (lock(number, name, **{key: ms * MS for key, ms in times.items()}),
            waited(number, *[waiting / 10] * 10) + held(number, *[holding / 10] * 10))


def run_of(*pairs, **options):
    records, calls = zip(*pairs)
    return process(records, *calls, ms=550, **options)


INDEX = planted(1, "index_lock", 400, stalled=300, gain=220, gain_of_all=250)
STATS = planted(2, "stats_lock", 2100, stalled=280, gain=0, gain_of_all=250)


def bounds(work):
    return {name: (each["critical_ns"] / MS, each["critical_path"])
            for name, each in locks(work).items()}


def test_the_finding_says_which_fix_pays(work):
    write(work, run_of(INDEX, STATS))
    assert bounds(work) == {"index_lock": (220, True), "stats_lock": (0, True)}
    assert verdict(work) == ("Fixing index_lock would save at most 220 ms of 550 ms; stats_lock, "
                             "despite 2.10 s of waiting, nothing.")


@pytest.mark.parametrize("holding, ending", [
    (100, ": the threads that waited had time to spare."),
    (539, ", but its threads might get more done: it was held 98.0% of the time.")])
def test_the_finding_says_when_no_fix_pays(work, holding, ending):
    write(work, run_of(planted(1, "index_lock", 400, stalled=300, gain=2, gain_of_all=2),
                       planted(2, "stats_lock", 2100, holding, stalled=500, gain=0, gain_of_all=2)))
    assert verdict(work) == (
        "Fixing stats_lock would save nothing, despite 2.10 s of waiting" + ending)


def test_a_gain_on_the_path_is_named_before_a_larger_bound_without_one(work):
    write(work, run_of(INDEX, planted(2, "stats_lock", 2100, stalled=500)))
    assert bounds(work)["stats_lock"] == (500, False)
    assert verdict(work) == (
        "Fixing index_lock would save at most 220 ms of 550 ms; stats_lock, despite 2.10 s of "
        "waiting, at most 500 ms, if the run depends on its waiters.")


def test_an_old_dump_is_bounded_by_the_waiting_and_the_run(work):
    write(work, run_of(planted(1, "index_lock", 400), planted(2, "stats_lock", 2100)))
    assert bounds(work) == {"index_lock": (400, False), "stats_lock": (550, False)}
    assert "nothing" not in verdict(work)


def test_a_path_is_not_trusted_if_part_of_the_run_went_unrecorded(work):
    write(work, run_of(INDEX, STATS, clock=f"recorded={500 * MS}"))
    assert bounds(work) == {"index_lock": (300, False), "stats_lock": (280, False)}


def test_locks_that_are_summed_may_gain_more_than_each_alone(work):
    write(work, run_of(*(planted(number, "bucket", 400, stalled=200, gain=0, gain_of_all=250)
                         for number in (1, 2))))
    [both] = work.json("locks", "out.txt", "--by", "site")["locks"]
    assert both["critical_ns"] == 250 * MS and both["busy_at_most"]


def test_busy_is_the_share_of_the_run_that_a_lock_was_held(work):
    write(work, run_of(planted(1, "index_lock", 400, holding=330)))
    index = locks(work)["index_lock"]
    assert index["busy"] == pytest.approx(0.6) and not index["busy_at_most"]
