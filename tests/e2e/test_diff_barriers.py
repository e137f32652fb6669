"""The barriers in `diff`."""
import pytest
from dumps import write
from test_diff_locks import JITTER
from test_html import browser, page  # noqa: F401
from test_imbalance import BALANCED, MS, job, rank


def write_jobs(work, side, waits_ms):
    """`waits_ms` has each rank's wait in a step."""
    for run, jitter in enumerate(JITTER):
        write(work, *(rank(n, [[ms * jitter] * 10], run=run + 1) for n, ms in enumerate(waits_ms)),
              name=f"{side}/{run}.txt")


def test_a_rank_that_has_become_slow_is_named(work, page):  # noqa: F811
    write_jobs(work, "old", [5] * 4)
    write_jobs(work, "new", [35, 35, 0.1, 35])
    document = work.json("diff", "old", "new")
    [barrier] = document["barriers"]
    assert (barrier["verdict"], barrier["wait_ns"]["before"], barrier["wait_ns"]["after"]) \
        == ("worse", 200 * MS, 1051 * MS)
    assert barrier["last"] == {"before": "no one in particular", "after": "rank 2"}
    assert "The waiting at 1 barrier did" in document["summary"]
    assert "worse came last no one in particular rank 2" in work.text("diff", "old", "new")
    assert "Barriers" not in work.text("diff", "new", "new")
    page.open("diff", "old", "new")
    assert page.texts("#barriers td")[2:] == ["no one in particular \u2192 rank 2", "worse"]


def test_a_barrier_that_was_mended_keeps_its_short_wait(work):
    write_jobs(work, "old", [35, 35, 0.1, 35])
    write_jobs(work, "new", [0.01] * 4)
    [barrier] = work.json("diff", "old", "new")["barriers"]
    assert (barrier["verdict"], barrier["wait_ns"]["after"]) == ("better", pytest.approx(0.4 * MS))


def test_the_same_waiting_for_another_rank_is_listed(work):
    write(work, *job({1}), name="a")
    write(work, *job({2}), name="b")
    [barrier] = work.json("diff", "a", "b")["barriers"]
    assert (barrier["verdict"], barrier["notable"]) == ("unknown", True)
    assert "came last rank 1 rank 2" in work.text("diff", "a", "b")


def test_runs_that_disagree_name_nobody(work):
    for run in range(4):
        write(work, *(rank(n, [[0.1 if n == run else 35] * 10], run=run + 1) for n in range(4)),
              name=f"old/{run}.txt")
    assert work.json("diff", "old", "old")["barriers"][0]["last"]["after"] == "varies"


def test_a_barrier_that_a_side_lacks_is_no_zero(work):
    write(work, *job({2}), name="a")
    write(work, *(rank(n, [], [100] * 10) for n in range(4)), name="b")
    [barrier] = work.json("diff", "a", "b")["barriers"]
    assert (barrier["verdict"], barrier["wait_ns"]["after"], barrier["last"]["after"]) \
        == ("not measured", None, None)
    assert "came last rank 2 -" in work.text("diff", "a", "b")


def test_threads_match_by_name_across_builds(work, build):
    for dump, slow, flags in ("a", BALANCED, ["-O0"]), ("b", 2, []):
        work.measure(build("imbalance/threads.c", *flags, name=f"threads-{dump}"), slow)
        (work.path / "out.txt").rename(work.path / dump)
    [barrier] = work.json("diff", "a", "b")["barriers"]
    assert barrier["name"] == "pthread_barrier_wait(step_done)"
    assert barrier["last"]["after"] == "a thread (worker-2)" and barrier["wait_ns"]["before"] > 0
