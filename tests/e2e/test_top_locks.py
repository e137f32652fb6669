"""The locks in `top`, from pairs of snapshots that the test writes, and from a real program."""
import json
import os
import subprocess

import dumps
import pytest
from harness import MONITORPROF, wait_until
from lock_dumps import LOCK, MS, held, lock, process, slow, waited


def running(locks, *rows, ms, image=1, **options):
    return process(locks, *rows, ms=ms, image=image, **{"end": "running", **options})


def between(work, first, second, *options):
    """Each snapshot is read from a pipe of its own, so the next is in place before it ends."""
    path = work.path / "out.txt"
    os.mkfifo(path)
    child = subprocess.Popen([MONITORPROF, "top", path, "--once", "--interval", "10ms", *options],
                             stdout=subprocess.PIPE, text=True, env=work.environment())
    work.started.append(child)
    for sections in first, second:
        with open(path, "w") as pipe:
            path.unlink()
            if sections is first:
                os.mkfifo(path)
            pipe.write(dumps.HEADER + "".join(sections))
    output = child.stdout.read()
    assert child.wait() == 0
    return output


def locks_between(work, first, second):
    document = json.loads(between(work, first, second, "--format", "json"))
    return document["recent_locks"]["locks"]


def figures(locks):
    return [(each["name"], each["wait_ns_per_s"] / MS, each["busy"]) for each in locks]


def test_only_the_interval_counts_for_the_order_the_figures_and_the_blame(work):
    calm = waited(1, 900), held(1, 900)
    locks = locks_between(
        work,
        [running([lock(1, "calm"), lock(2, "hot", blame={1: 500})],
                 *calm, waited(2, 500), held(2, 100), ms=1000)],
        [running([lock(1, "calm"), lock(2, "hot", blame={1: 510, 2: 290})],
                 *calm, waited(2, 500, 300), held(2, 100, 400), ms=3000)])
    assert figures(locks) == [("hot", 150, 0.2)]
    assert "2000" in locks[0]["holder"]["site"]


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_long_wait_and_a_long_hold_count_as_they_go(work, has_ended):
    stuck = (dumps.row(LOCK, [], count=1, lock=1, site=1, contended=1),
             f"open function={LOCK} site=1 start=1 lock=1 contended=1\n",
             dumps.thread(2), "held address=0x40 lock=1 site=2 since=1\n")
    locks = locks_between(
        work, [running([lock(1, "hot")], *stuck, ms=5000)],
        [running([lock(1, "hot", blame={2: 5500} if has_ended else {})],
                 *((waited(1, 5500), held(1, 5500)) if has_ended else stuck), ms=6000)])
    share = 0.5 if has_ended else 1
    assert figures(locks) == [("hot", pytest.approx(1000 * share), pytest.approx(share))]
    assert "2000" in locks[0]["holder"]["site"]


def test_a_record_that_is_taken_over_brings_no_old_waiting_to_its_new_row(work):
    born = {"site": 1, "initialised": 1}
    locks = locks_between(
        work,
        [running([lock(1, **born), lock(2, **born)], waited(1, 700), waited(2, 200), ms=1000)],
        [running([lock(1, dead=1, **born), lock(2, earlier=1, address=0x999, **born)],
                 waited(1, 700), waited(2, 200, 10), ms=2000)])
    assert [each["wait_ns"] for each in locks] == [10 * MS]


def test_a_reset_starts_the_interval_anew(work):
    locks = locks_between(
        work, [running([lock(1, "hot"), lock(2, "old")], waited(1, 800), waited(2, 900), ms=1000)],
        [running([lock(1, "hot"), lock(2, "old")], waited(1, 50), held(1, 125), ms=2000,
                 clock=f"reset={1750 * MS}")])
    assert figures(locks) == [("hot", 200, 0.5)]


def test_rows_that_a_reset_has_yet_to_clear_are_not_recent(work):
    old = [lock(1, "hot")], waited(1, 800)
    assert not locks_between(work, [running(*old, ms=1000)],
                             [running(*old, ms=2000, clock=f"reset={1999 * MS}")])


def test_a_process_that_ends_or_vanishes_takes_nothing_away(work):
    shared = [lock(1, "table", shared="0x77")]
    ended = running(shared, waited(1, 900), ms=950, image=4, pid=4, end="exit")
    locks = locks_between(
        work,
        [running(shared, waited(1, 100), ms=1000, image=1, pid=1),
         running(shared, waited(1, 200), ms=1000, image=2, pid=2),
         running(shared, waited(1, 300), ms=1000, image=3, pid=3), ended],
        [running([lock(1, "table", shared="0x77", blame={2: 40})], waited(1, 100), held(1, 250),
                 ms=2000, image=1, pid=1),
         running(shared, waited(1, 200, 40), ms=1500, image=2, pid=2, end="exit"), ended])
    assert figures(locks) == [("table", 40, 0.25)]
    assert locks[0]["pid"] is None and "2000" in locks[0]["holder"]["site"]


def test_what_is_not_known_has_a_reason_and_no_zero(work):
    user = [lock(1, "turnstile", "user")]
    [found] = locks_between(work, [running(user, slow(1, 500), ms=1000)],
                            [running(user, slow(1, 500, 80), ms=2000)])
    assert [found[key] for key in ("wait_ns", "wait_ns_per_s", "busy", "holder")] == [None] * 4
    assert found["slow_ns_per_s"] == pytest.approx(80 * MS, rel=0.01)
    assert "releases were not seen" in found["reason"]


def test_the_table_is_short_and_names_stay_text(work):
    locks = [lock(i, f"\x1b[2Jlock{i}") for i in range(1, 3001)]
    text = between(work, [running(locks, ms=1000)],
                   [running(locks, *(waited(i, i / 10) for i in range(1, 3001)), ms=2000)])
    assert "\x1b" not in text and "... and 2,995 more" in text
    assert next(line for line in text.splitlines() if "lock3000" in line).split()[1:] \
        == ["300", "ms", "-", "-"]


def test_once_nothing_runs_the_figures_are_of_the_whole_run(work):
    dumps.write(work, process([lock(1, "hot", blame={2: 300})], waited(1, 300), held(1, 500),
                              ms=2000))
    part = work.json("top", "out.txt")["recent_locks"]
    assert part["whole_run"] and figures(part["locks"]) == [("hot", 150, 0.25)]


def test_a_hung_program_shows_its_locks_fully_busy_also_after_a_reset(work, build):
    work.start(build("blame/stuck.c"), "triangle").stdout.readline()
    wait_until(lambda: work.json("top", "out.txt")["deadlocks"], "it hangs")
    for _ in range(2):
        locks = work.json("top", "out.txt")["recent_locks"]["locks"]
        assert {each["name"]: each["holder"]["caller"] for each in locks} \
            == {"lock_a": "a_then_b", "lock_b": "b_then_c", "lock_c": "c_then_a"}
        assert all(each["busy"] > 0.99 and each["wait_ns_per_s"] < 2.1e9 for each in locks)
        work.monitorprof("ctl", "out.txt", "reset")
