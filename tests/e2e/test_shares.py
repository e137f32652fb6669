"""Shares are of the time recorded, and waiting for work is no part of them."""
import re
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


def test_processes_that_follow_each_other_add_up(work):
    child = work.start("sh", "-c", "echo ready; read _; exec sh -c 'sleep 0.2; exec sleep 0.2'",
                       start="paused")
    child.stdout.readline()
    time.sleep(0.1)
    began = time.monotonic_ns()
    work.monitorprof("ctl", "out.txt", "start")
    child.communicate("\n")
    most_ns = time.monotonic_ns() - began
    assert 396e6 <= work.report()["recorded_ns"] <= 1.01 * most_ns


def test_a_lock_of_several_processes_is_set_against_their_run(work, build):
    waiter = build("shares/waiter.c")
    work.measure("sh", "-c", '"$0"; "$0"; "$0"; exec "$0"', waiter)
    text = work.monitorprof("locks", "out.txt", "--by", "site").stdout
    assert re.search(r"turn.* of waiting in a run of [\d.]+ s\n", text)


def test_more_switches_than_are_kept_still_add_up(work, build):
    service = Service(work, build("shares/queue.c"), "paused")
    service.record()
    for _ in range(40):
        began = time.monotonic_ns()
        work.monitorprof("ctl", "out.txt", "start")
        work.monitorprof("ctl", "out.txt", "stop")
        service.most_ns += time.monotonic_ns() - began
    service.check()


def test_a_service_that_never_recorded_is_not_said_to_make_no_calls(work, build):
    work.measure(build("shares/idler.c"), functions="poll", start="paused")
    assert functions(work.report())["poll"]["reason"] == "nothing was recorded"
    text = work.monitorprof("report", "out.txt").stdout
    assert "Nothing was recorded" in text and "Never called" not in text


@pytest.mark.parametrize("selection, way", [
    ("loop_once,poll", ()), ("take_job@sleep,loop_once", ()), ("take_job@sleep,loop_once,poll", ()),
    ("nanosleep", ["nap"]), ("nap@sleep,nanosleep,clock_nanosleep", ["nap"]),
    ("waitpid", ["reap"])])
def test_idle_time_is_idle_once_whatever_is_measured_with_it(work, build, selection, way):
    work.measure(build("shares/nested.c"), *way, functions=selection)
    report = work.report()
    outermost = functions(report)[selection.split(",")[0].split("@")[0]]
    idle = functions(report)["poll"] if selection == "loop_once,poll" else outermost
    assert report["idle_ns"] == pytest.approx(idle["total_ns"]) and idle["total_ns"] >= 100e6
    assert report["total_ns"] + report["idle_ns"] == pytest.approx(outermost["total_ns"])
    assert not report["findings"]


def test_the_total_of_some_functions_includes_what_they_call(work, build):
    work.measure(build("shares/nested.c"), functions="main,take_job,loop_once,poll")
    one = work.report("-f", "take_job")
    assert one["total_ns"] == pytest.approx(functions(one)["take_job"]["total_ns"])
    assert one["total_ns"] >= 100e6 and one["idle_ns"] == 0


def test_a_total_that_a_filter_leaves_unknown_is_given_as_bounds(work, build):
    work.measure(build("shares/waiter.c"), functions="main,wait_for_turn,warm_up,usleep")
    assert work.report("-f", "main,warm_up")["total_ns"] is None
    text = " ".join(work.monitorprof("report", "out.txt", "-f", "main,warm_up").stdout.split())
    assert re.search(r"once: [\d.]+ m?s to [\d.]+ m?s( \(.* net\))?\. The dump does not say", text)
