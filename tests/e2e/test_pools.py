"""A parent that forks often: its later children share live states, and so rows."""
import json
import os
import re
import select
import subprocess
import time

import pytest
from harness import MONITORPROF, functions, need_namespaces, need_root, notes, tell, wait_until
from services import MeasuredPostgreSQL
from visits import need_tracing

APART = 256
# With their slowest calls, so many sections would make the dump large, and sharing start sooner.
SLOW = "1s"
CALLS, AT_ONCE = 10, 8


class Forker:
    """A server that has forked as many children as keep rows of their own."""

    def __init__(self, work, program, *arguments, **settings):
        self.work = work
        self.process = work.start(program, *arguments, **{"slow": SLOW, **settings})
        self.made = 0
        self.fork(APART)

    def fork(self, count, kind="plain"):
        self.made = int(tell(self.process, f"{count} {kind}"))

    def end(self):
        self.process.communicate("")
        assert self.process.returncode == 0


@pytest.fixture
def start(work, build):
    return lambda *arguments, **settings: Forker(work, build("recorder/forker.c", "-ldl"),
                                                 *arguments, **settings)


def dump(work):
    return (work.path / "out.txt").read_text()


def states(work):
    return list(work.state_dir.iterdir())


def shared_rows(report):
    return [process for process in report["processes"] if "earlier" in process]


def process_count(report):
    return sum(1 + process.get("earlier", 0) for process in report["processes"])


def ctl(work, *words):
    work.monitorprof("ctl", "out.txt", *words)


@pytest.mark.parametrize("sample", [1, 7, "auto"])
def test_later_children_share_a_row_and_the_report_says_so(work, start, sample):
    server = start(sample=sample)
    server.fork(1)
    size = len(dump(work))
    server.fork(499)
    assert len(dump(work)) == size and len(states(work)) == 2
    server.end()
    assert not states(work)
    report = work.report("--by", "process")
    (row,) = shared_rows(report)
    assert row["earlier"] == 499 and row["threads"] == 500 and row["end"] == "exit"
    assert len(report["processes"]) == 1 + APART + 1 and "share rows" in notes(report)
    valloc = functions(report)["valloc"]
    assert valloc["calls"] == server.made == (APART + 500) * CALLS
    assert {each["key"]: each["calls"] for each in valloc["by"] if each["calls"] != CALLS} == {
        f"{row['pid']} forker (and 499 finished)": 500 * CALLS}
    text = work.monitorprof("report", "out.txt").stdout
    assert "757 processes" in text and "Note (500 of 757 processes)" in text
    assert "500 processes" in work.monitorprof("report", "out.txt", "--pid", row["pid"]).stdout


@pytest.mark.parametrize("settings", [{"output": "out.%p"}, {"trace": "all"}])
def test_a_dump_or_a_trace_for_each_process_keeps_them_apart(work, start, settings):
    server = start(**settings)
    server.fork(5)
    server.end()
    report = work.report(dump="." if "output" in settings else "out.txt")
    assert len(report["processes"]) == 1 + APART + 5 and not shared_rows(report)


def test_sharing_starts_sooner_in_a_large_dump(work, build):
    work.measure(build("recorder/forker.c", "-ldl"), input="100 many_threads\n")
    report = work.report()
    assert len(report["processes"]) == 1 + 64 + 1 and process_count(report) == 1 + 100


def test_children_that_overlap_in_full_keep_their_rows(work, start):
    server = start()
    server.fork(5, "stays")
    server.end()
    wait_until(lambda: not states(work), "they have ended")
    report = work.report()
    assert len(report["processes"]) == 1 + APART + 5 and "share rows" not in notes(report)


@pytest.mark.parametrize("kind, threads", [("execs", 1), ("fails_to_exec", 1), ("threads", 3),
                                           ("many_threads", 201), ("leaves_a_waiter", 2)])
def test_whatever_children_do_they_are_counted_exactly(work, start, kind, threads):
    server = start()
    server.fork(20, kind)
    server.end()
    assert not states(work)
    report = work.report()
    (row,) = shared_rows(report)
    assert row["earlier"] == 19 and row["threads"] == 20 * threads
    assert functions(report)["valloc"]["calls"] == server.made


def test_grandchildren_share_rows_too(work, start):
    server = start()
    server.fork(APART // 4 + 1, "forks")
    size = len(dump(work))
    server.fork(50, "forks")
    assert work.calls()["valloc"] == server.made and len(dump(work)) == size
    server.end()
    assert not states(work)
    report = work.report()
    assert len(shared_rows(report)) == 2 and functions(report)["valloc"]["calls"] == server.made
    assert process_count(report) == 1 + APART + 5 * (APART // 4 + 51)


def test_objects_that_siblings_open_at_one_address_are_told_apart(work, build, start):
    plugins = [build("recorder/forker_plugin.c", "-shared", "-fPIC", f"-DINNER=inner_{name}",
                     name=f"{name}.so") for name in "ab"]
    server = start(*plugins, functions="@alloc,inner_*")
    server.fork(30, "opens")
    server.end()
    report = work.report("--by", "caller")
    assert [row["earlier"] for row in shared_rows(report)] == [29]
    measured = functions(report)
    assert measured["inner_a"]["calls"] == measured["inner_b"]["calls"] == 15
    assert sorted((row["key"].split()[0], row["calls"]) for row in measured["pvalloc"]["by"]) == [
        ("inner_a", 15), ("inner_b", 15)]


@pytest.mark.parametrize("sample", [1, 7, "auto"])
def test_siblings_may_reach_a_named_function_from_its_callers_in_any_order(work, start, sample):
    server = start(functions="triple", sample=sample)
    server.fork(40, "alternates")
    server.end()
    report = work.report("--by", "caller")
    assert [row["earlier"] for row in shared_rows(report)] == [39]
    assert sorted((row["key"].split()[0], row["calls"])
                  for row in functions(report)["triple"]["by"]) == [("from_left", 80000),
                                                                    ("from_right", 80000)]


def test_a_lock_that_each_child_makes_is_one_row_of_no_pid(work, start):
    server = start()
    server.fork(1500, "makes_a_lock")
    server.end()
    assert dump(work).count("\nlock id=") <= 2 and "too many" not in notes(work.report())
    locks = work.json("locks", "out.txt")["locks"]
    assert sum(lock["acquisitions"] for lock in locks) == 1500
    assert all(lock["pid"] is None for lock in locks)


def test_a_waiter_that_ended_with_its_process_is_not_charged_to_the_next(work, start):
    server = start()
    server.fork(3, "leaves_a_waiter")
    server.fork(1, "contends")
    server.end()
    blamed = sum(map(int, re.findall(r"^blame .* ticks=(\d+)", dump(work), re.MULTILINE)))
    (waited,) = re.findall(r" contended=1 .*\ntime sum=(\d+)", dump(work))
    assert blamed == pytest.approx(int(waited), rel=0.2)


def test_a_slow_call_names_the_process_that_made_it(work, start):
    server = start(slow="1ns", functions="valloc")
    server.fork(20)
    server.end()
    calls = work.json("slow", "out.txt", "-n", 10000)["calls"]
    assert all(call["pid"] == call["tid"] for call in calls)
    assert len({call["pid"] for call in calls}) == APART + 20


def test_the_time_between_children_is_nobodys(work, start):
    server = start()
    server.fork(1)
    time.sleep(0.3)
    server.fork(1)
    server.end()
    (row,) = shared_rows(work.report())
    assert 0.3e9 <= row["vacant_ns"] < row["recorded_ns"] == row["elapsed_ns"]


def test_readers_see_everything_and_leave_the_pool_alone(work, start):
    server = start()
    server.fork(5)
    size = len(dump(work))
    for _ in range(3):
        ctl(work, "snapshot", "-o", "earlier.txt")
        work.measure("true", output="another.txt")
        server.fork(5)
        assert work.calls()["valloc"] == server.made
        both = work.json("report", "earlier.txt", "out.txt")
        assert functions(both)["valloc"]["calls"] == server.made
    assert len(dump(work)) == size
    server.end()
    work.monitorprof("merge", "out.txt", "earlier.txt", "-o", "merged.txt")
    assert work.calls("merged.txt")["valloc"] == server.made


def test_top_follows_a_state_from_child_to_child(work, start):
    server = start()
    server.fork(5)

    def recent_calls():
        with subprocess.Popen([MONITORPROF, "top", "out.txt", "--format", "json", "-d", "1s"],
                              cwd=work.path, env=work.environment(), stdout=subprocess.PIPE) as top:
            while not select.select([top.stdout], [], [], 0.1)[0]:
                server.fork(1)
            return functions(json.load(top.stdout))["valloc"]["recent"]["calls"]

    made = server.made
    assert 0 < (recent_calls() or recent_calls() or recent_calls()) <= server.made - made


def test_children_at_once_beside_a_reader_lose_nothing(work, start):
    server = start()
    print("150 batches", file=server.process.stdin, flush=True)
    counts = [work.calls()["valloc"] for _ in range(8)]
    server.made = int(server.process.stdout.readline())
    server.end()
    assert not states(work)
    report = work.report()
    assert counts == sorted(counts) and functions(report)["valloc"]["calls"] == server.made
    assert process_count(report) == 1 + APART + 1200 and len(report["processes"]) < APART + 40


def test_children_that_are_each_pid_1_do_not_take_one_anothers_place(work, start):
    need_root()
    need_namespaces("--pid", "--fork")
    server = start()
    server.fork(1)
    server.fork(100, "isolated_batches")
    server.end()
    assert not states(work)
    report = work.report()
    assert shared_rows(report) and process_count(report) == 1 + APART + 1 + 100 * AT_ONCE
    assert functions(report)["valloc"]["calls"] == server.made


def test_another_releases_vacant_states_are_swept_only_once_it_has_ended(work, start):
    def change_release():
        for state in states(work):
            with state.open("r+b") as file:
                layout = os.pread(file.fileno(), 1, 8)[0]
                os.pwrite(file.fileno(), bytes([layout ^ 0xff]), 8)
            os.utime(state, (0, 0))

    server = start()
    server.fork(5)
    change_release()
    work.measure("true", output="another.txt")
    assert len(states(work)) == 2
    server.process.kill()
    server.process.wait()
    work.measure("true", output="another.txt")
    assert not states(work)


def test_a_killed_child_ends_its_row_and_is_reported(work, start):
    server = start()
    for kind in "plain", "plain", "killed", "plain", "plain":
        server.fork(1, kind)
    server.end()
    assert not states(work)
    report = work.report()
    assert [(row["earlier"], row["end"]) for row in shared_rows(report)] == [(2, "killed"),
                                                                             (1, "exit")]
    assert functions(report)["valloc"]["calls"] == server.made


def test_kills_at_any_moment_lose_nothing(work, start):
    server = start()
    server.fork(150, "batches_with_kills")
    server.end()
    report = work.report()
    # A kill may fall between a call and the program's own count of it.
    killed = sum(process["end"] == "killed" for process in report["processes"])
    assert 0 <= functions(report)["valloc"]["calls"] - server.made <= killed
    assert all(process["end"] != "lost" for process in report["processes"])


@pytest.mark.parametrize("is_killed", [False, True])
def test_children_may_outlive_their_parent(work, start, is_killed):
    server = start()
    server.fork(5)
    server.fork(2, "stays")
    server.fork(5)
    if is_killed:
        server.process.kill()
    server.process.communicate("")
    wait_until(lambda: work.calls() and not states(work), "all are in the dump")
    report = work.report()
    assert functions(report)["valloc"]["calls"] == server.made + 2 * CALLS
    assert process_count(report) == 1 + APART + 12


@pytest.mark.parametrize("rotation", ["rm out.txt", "mv out.txt old.txt", ": > out.txt"])
def test_later_children_are_in_the_dump_that_follows_a_rotation(work, start, rotation):
    server = start()
    server.fork(5)
    work.run("sh", "-c", rotation)
    server.fork(20)
    assert work.calls()["valloc"] == 25 * CALLS
    server.end()
    assert not states(work)
    report = work.report()
    assert [row["earlier"] + 1 for row in shared_rows(report)] == [6, 19]
    assert functions(report)["valloc"]["calls"] == 25 * CALLS


def test_ctl_holds_for_children_that_come_later(work, start):
    server = start()
    server.fork(5)
    ctl(work, "stop")
    server.fork(7)
    ctl(work, "start")
    server.fork(5)
    ctl(work, "remove", "valloc")
    server.fork(9)
    ctl(work, "add", "valloc")
    ctl(work, "set", "sample=3")
    server.fork(5)
    server.end()
    report = work.report()
    assert functions(report)["valloc"]["calls"] == (APART + 15) * CALLS
    assert [(row["earlier"] + 1, row["sample"]) for row in shared_rows(report)] == [
        (5, 1), (7, 1), (5, 1), (9, 1), (5, 3)]


def test_no_child_escapes_ctl_however_fast_they_come(work, start):
    server = start()
    print("100000 batches", file=server.process.stdin, flush=True)
    for sample in range(2, 6):
        ctl(work, "set", f"sample={sample}")
        ctl(work, "stop")
        # Calls that were under way may still be counted.
        stopped = work.calls()["valloc"] + AT_ONCE
        count = process_count(work.report())
        wait_until(lambda: process_count(work.report()) > count + 100, "more have been forked")
        assert work.calls()["valloc"] <= stopped
        ctl(work, "start")
        wait_until(lambda: work.calls()["valloc"] > stopped, "calls are counted again")
    ctl(work, "detach")
    assert not states(work)


def test_a_function_that_is_added_is_measured_in_later_children(work, start):
    server = start()
    server.fork(5)
    ctl(work, "add", "be_child*")
    server.fork(6)
    server.end()
    assert sum(calls for name, calls in work.calls().items() if "be_child" in name) == 6


def test_a_reset_parts_earlier_children_from_later_ones(work, start):
    server = start()
    server.fork(5)
    ctl(work, "reset")
    server.fork(3)
    server.end()
    rows = shared_rows(work.report())
    assert [(row["earlier"], "ended_before_reset" in row) for row in rows] == [
        (4, True), (2, False)]


def test_a_detach_leaves_a_whole_dump_and_no_state(work, start):
    server = start()
    server.fork(5)
    server.fork(1, "stays")
    server.fork(5)
    ctl(work, "detach")
    made = server.made
    assert not states(work)
    server.fork(5)
    assert not states(work) and work.calls()["valloc"] == made


def test_the_children_of_an_attached_process_share_rows(work, build):
    need_tracing()
    server = work.start(build("recorder/forker.c", "-ldl"), env={"LD_PRELOAD": ""})
    made = int(tell(server, "1 plain"))
    for _ in range(2):
        work.monitorprof("attach", server.pid, "-o", "out.txt", "--stay", "--slow", SLOW)
        before, made = made, int(tell(server, f"{APART + 20} plain"))
        ctl(work, "detach")
        assert not states(work)
        report = work.report()
        assert [row["earlier"] for row in shared_rows(report)] == [19]
        assert functions(report)["valloc"]["calls"] == made - before


@pytest.mark.parametrize("call, kind", [("fchmod", "plain"), ("tgkill", "plain"),
                                        (None, "confines_itself")])
def test_a_seccomp_filter_costs_only_the_sharing(work, build, call, kind):
    confine = [build("binding/dies_for.c", f"-DCALL=SYS_{call}")] if call else []
    server = Forker(work, *confine, build("recorder/forker.c", "-ldl"))
    server.fork(5, kind)
    server.end()
    report = work.report()
    assert functions(report)["valloc"]["calls"] == server.made and not shared_rows(report)


def test_nobody_takes_over_from_a_child_that_gave_up_root(work, start):
    need_root()
    server = start()
    for kind in "plain", "drops", "drops", "plain", "plain":
        server.fork(1, kind)
    server.end()
    assert not states(work)
    report = work.report()
    assert [row.get("earlier", 0) for row in report["processes"][1 + APART:]] == [1, 0, 1]
    assert functions(report)["valloc"]["calls"] == server.made


def test_children_that_cannot_write_the_dump_share_states_too(work, start):
    need_root()
    work.state_dir.chmod(0o1777)
    server = start()
    server.fork(0, "drop")
    server.fork(10)
    assert work.calls()["valloc"] == server.made
    server.fork(10)
    assert len(states(work)) == 2
    server.end()
    report = work.report()
    assert [row["earlier"] for row in shared_rows(report)] == [19] and not states(work)
    assert functions(report)["valloc"]["calls"] == server.made


def test_postgresql_counts_as_many_requests_over_many_connections():
    selection = f"@alloc,@lock,{MeasuredPostgreSQL.counted}"
    with MeasuredPostgreSQL.running(selection) as (work, service):
        for number in range(APART + 100):
            with service.connect() as connection:
                service.request(connection, 0, number)
        served = service.own_count()
        service.stop()
        report = work.report()
        assert functions(report)[service.counted]["calls"] == served == APART + 100
        assert sum(row["earlier"] for row in shared_rows(report)) > 50
        assert all(process["complete"] for process in report["processes"])
