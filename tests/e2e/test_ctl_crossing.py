"""A call that is in flight at `ctl stop` or `ctl reset` counts for its recorded part alone."""
import time

import pytest
from harness import functions, notes

SCRIPTS = ["stop", "reset", "stop start", "stop reset start", "reset stop", "stop start stop start"]


def steer(work, build, script):
    child = work.start(build("shares/waiter.c"), functions="@lock,wait_for_turn,warm_up")
    assert child.stdout.readline() == "ready\n"
    for action in script.split():
        time.sleep(0.1)
        work.monitorprof("ctl", "out.txt", action)
    time.sleep(0.2)
    return child


def check_wait(wait_ns, report, script):
    """The wait began after 300 ms of warming up, and took all the rest of the recording."""
    most_ns = report["recorded_ns"] - (0 if "reset" in script else 297e6)
    assert 99e6 <= wait_ns <= 1.001 * most_ns
    assert "timed only for its part inside the recording" in notes(report)
    assert ("began while paused is not seen" in notes(report)) == ("start" in script)


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_wait_that_has_ended(work, build, script):
    steer(work, build, script).communicate("\n")
    report = work.report()
    [lock] = [each for each in work.json("locks", "out.txt")["locks"] if each["name"] == "turn"]
    check_wait(lock["wait_ns"], report, script)
    assert lock["contended"] == 1
    caused_ns = sum(holder["caused_wait_ns"] for holder in lock["holders"])
    assert caused_ns == pytest.approx(lock["wait_ns"], rel=0.05)

    outer = functions(report)["wait_for_turn"]
    assert outer["calls"] == 1 and lock["wait_ns"] <= outer["total_ns"] <= report["recorded_ns"]
    assert outer["self_ns"] < outer["total_ns"] - 0.99 * lock["wait_ns"]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_wait_that_goes_on(work, build, script):
    steer(work, build, script)
    work.monitorprof("ctl", "out.txt", "snapshot", "-o", "now.txt")
    report = work.report(dump="now.txt")
    [lock] = work.json("locks", "now.txt")["locks"]
    check_wait(lock["wait_ns"], report, script)
    assert (lock["still_waiting"], lock["contended"]) == (1, 0)
    assert functions(report)["wait_for_turn"]["calls"] == 1
