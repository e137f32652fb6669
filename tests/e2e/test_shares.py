"""Shares are of the time recorded, and waiting for work is no part of them."""
import time

import pytest
from harness import functions, tell

WAYS = "epoll_wait,epoll_pwait,poll,ppoll,select,pselect,accept,accept4"


class Service:
    """Keeps the least and the most time that can have been recorded."""

    def __init__(self, work, program, start):
        self.work, self.least_ns, self.most_ns = work, 0, 0
        self.child = work.start(program, start=start)
        assert self.child.stdout.readline() == "ready\n"

    def record(self, first="start"):
        began = time.monotonic_ns()
        self.work.monitorprof("ctl", "out.txt", first)
        started = time.monotonic_ns()
        tell(self.child)
        self.least_ns += time.monotonic_ns() - started
        self.work.monitorprof("ctl", "out.txt", "stop")
        self.most_ns += time.monotonic_ns() - began

    def check(self):
        report = self.work.report()
        [process] = report["processes"]
        assert process["recorded_ns"] == report["recorded_ns"]
        assert 0.99 * self.least_ns <= report["recorded_ns"] <= 1.01 * self.most_ns
        return report


@pytest.mark.parametrize("start, first", [("paused", "start"), ("running", "reset")])
def test_a_short_recording_of_an_old_process_has_findings(work, build, start, first):
    service = Service(work, build("shares/queue.c"), start)
    time.sleep(2.5)
    service.record(first)
    [finding] = [each for each in service.check()["findings"] if each["kind"] == "contention"]
    assert "for queue_lock in a recording of" in finding["text"]
    assert " recorded of " in work.monitorprof("report", "out.txt").stdout
    assert "of waiting in a recording of" in work.monitorprof("locks", "out.txt").stdout


def test_recordings_add_up_and_pauses_do_not(work, build):
    service = Service(work, build("shares/queue.c"), "paused")
    assert work.report()["recorded_ns"] == 0
    for _ in range(3):
        service.record()
        time.sleep(0.2)
        work.monitorprof("ctl", "out.txt", "stop")
    service.child.communicate()
    service.check()


def test_a_whole_run_is_all_recorded(work):
    work.measure("sh", "-c", "sleep 0.05; exec sleep 0.05")
    report = work.report()
    assert report["recorded_ns"] == report["elapsed_ns"] >= 100e6
    assert " recorded of " not in work.monitorprof("report", "out.txt").stdout


@pytest.mark.parametrize("selection", ["@io", WAYS])
def test_waiting_for_work_is_idleness(work, build, selection):
    work.measure(build("shares/idler.c"), functions=f"{selection},idler:sigwaitinfo")
    report = work.report()
    roles = {name: each["role"] for name, each in functions(report).items() if each["calls"]}
    assert roles == {**dict.fromkeys(WAYS.split(","), "sleep"), "sigwaitinfo": "plain"}
    assert report["idle_ns"] >= 6 * 30e6 and not report["findings"]
