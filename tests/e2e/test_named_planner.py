"""While the planner works, signals do what they would have done, and no call grows longer."""
import os
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import MEASURE, PREFIX, functions, wait_until
from named import library


@pytest.fixture
def host(work, build):
    """Starts a program whose planner waits for as long as the file `hold` exists."""
    (work.path / "monitorprof").mkdir()
    shutil.copy(MEASURE, work.path)
    shutil.copy(build("binding/held_planner.c", f'-DPLANNER="{PREFIX}/lib/monitorprof/planner"'),
                work.path / "monitorprof/planner")

    def start(held_at, functions="work,handle"):
        hold, pids = work.path / "hold", work.path / "pid"
        if held_at == "start":
            hold.touch()
        child = work.start(build("binding/signalled_host.c", "-ldl"),
                           library(build, "chooser.c", "libchooser.so"), functions=functions,
                           env={"LD_PRELOAD": work.path / "measure.so"})
        resource.prlimit(child.pid, resource.RLIMIT_CORE, (0, 0))
        if held_at == "dlopen":
            assert child.stdout.readline() == "ready\n"
            hold.touch()
            print(file=child.stdin, flush=True)
        wait_until(pids.exists, "the planner runs")
        return child, [int(pid) for pid in pids.read_text().split()]

    yield start
    (work.path / "hold").unlink(missing_ok=True)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("held_at", ["start", "dlopen"])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGABRT", "SIGKILL", "SIGRTMAX"])
def test_a_fatal_signal_ends_the_program_and_its_planner(host, name, held_at):
    child, helpers = host(held_at)
    child.send_signal(signal.Signals[name])
    assert child.wait(timeout=30) == -signal.Signals[name]
    wait_until(lambda: all(map(has_ended, helpers)), "the planner and its parent have ended")


def is_pending(pid, number):
    fields = dict(line.split(":\t", 1)
                  for line in Path(f"/proc/{pid}/status").read_text().splitlines() if ":\t" in line)
    return int(fields["ShdPnd"], 16) >> number - 1 & 1


def test_other_signals_wait_and_no_handler_runs_in_a_helper(work, host):
    child, helpers = host("dlopen")
    for pid in child.pid, *helpers:
        for number in signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP, signal.SIGWINCH:
            os.kill(pid, number)
    # By default it is discarded, which shows that the signals have been looked at.
    wait_until(lambda: not is_pending(child.pid, signal.SIGWINCH), "SIGWINCH is taken")
    assert is_pending(child.pid, signal.SIGUSR1)
    (work.path / "hold").unlink()
    assert (child.stdout.read(), child.wait()) == ("handled\n3 pending=1\n", 0)
    assert work.calls() == {"work": 1, "handle": 1}


def test_planning_is_taken_off_the_call_that_opens_a_plugin(work, host):
    child, _ = host("dlopen", "main,work")
    time.sleep(0.5)
    (work.path / "hold").unlink()
    assert child.wait() == 0
    report = work.report()
    assert functions(report)["main"]["total_ns"] <= report["recorded_ns"] - 0.5e9


@pytest.mark.parametrize("others", [0, 1])
def test_other_threads_that_planning_may_hold_up_get_a_note(work, build, others):
    work.measure(build("binding/threaded_host.c", "-ldl", "-pthread"), others,
                 library(build, "chooser.c", "libchooser.so"), functions="@alloc,work")
    assert ("threads that waited for it" in str(work.report()["notes"])) == bool(others)


def test_a_program_that_has_given_up_the_clock_can_open_a_plugin(work, build):
    result = work.measure(build("binding/clockless_host.c", "-ldl"),
                          library(build, "chooser.c", "libchooser.so"), functions="work")
    assert result.stdout == "3\n"
