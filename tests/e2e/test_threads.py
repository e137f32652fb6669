"""Which of many threads keep a row of their own, and what the row of the others holds."""
import random
import time

import pytest
from harness import functions, need_namespaces, notes, tell

KEPT_APART = 128


@pytest.fixture
def program(build):
    return build("recorder/thread_rows.c")


def rows(report, function):
    """Rows by thread, under their keys less the id."""
    return [(row["key"].removeprefix(f"{row['tid']} "), row)
            for row in functions(report)[function]["by"]]


def calls_of(name, report, function="valloc"):
    return [row["calls"] for key, row in rows(report, function) if key == name]


def shared_row(report, function):
    """How many threads share it, and the row."""
    (key, row), = [(key, row) for key, row in rows(report, function) if not row["tid"]]
    return int(key.removeprefix("(").removesuffix(" finished threads)")), row


@pytest.mark.parametrize("scenario, place, sample", [
    ("in_turn", 0, 1), ("in_turn", 140, 1), ("in_turn", 899, 1), ("in_turn", 999, 1),
    ("in_turn", 899, 100), ("in_child", 899, 1)])
def test_threads_that_matter_keep_their_rows_whenever_they_come(work, program, scenario, place,
                                                                sample):
    work.measure(program, scenario, 1000, place, functions="@alloc,@lock,@wait", sample=sample)
    report = work.report("--by", "thread")
    in_parent = 300 if scenario == "in_child" else 0
    assert functions(report)["valloc"]["calls"] == 490000 + 10 * (1000 + in_parent)
    assert calls_of("busy", report) == [490000]
    assert set(calls_of("thread_rows", report)) == {10}
    assert calls_of("lone", report, "memalign") == [1]
    assert calls_of("slow", report, "sem_timedwait") == [1]
    assert "others share a row" in notes(report)


def test_threads_that_stand_out_a_little_keep_their_rows_too(work, program):
    work.measure(program, "some_busy", 2000)
    assert calls_of("busy", work.report("--by", "thread")) == [500] * 50


def test_there_is_no_note_while_each_thread_has_a_row(work, program):
    work.measure(program, "some_busy", KEPT_APART)
    report = work.report("--by", "thread")
    assert len(rows(report, "valloc")) == KEPT_APART and not notes(report)


def test_the_shared_row_has_all_of_its_threads_numbers(work, program):
    work.measure(program, "in_turn", 1000, -1)
    report = work.report("--by", "thread")
    threads, row = shared_row(report, "valloc")
    assert row["calls"] == row["timed"] == 10 * threads
    assert KEPT_APART < len(rows(report, "valloc")) == 1001 - threads < 2 * KEPT_APART
    assert report["processes"][0]["threads"] == 1001
    # The view over time is summed apart from the rows.
    over_time = functions(work.report("--by", "time"))["valloc"]
    assert sum(each["calls"] for each in over_time["by"]) == 10000
    assert sum(each["total_ns"] for each in over_time["by"]) == pytest.approx(
        over_time["total_ns"], abs=len(over_time["by"]))
    lock, = [lock for lock in work.json("locks", "out.txt")["locks"]
             if lock["name"] == "shared_lock"]
    assert lock["acquisitions"] == lock["hold"]["timed"] == 1000


def test_the_shared_row_has_events_self_time_and_recursion_counted_once(work, program):
    work.measure(program, "recursing", 500, functions="descend", events="page-faults")
    report = work.report("--by", "thread")
    threads, row = shared_row(report, "descend")
    assert row["calls"] == 5 * threads
    assert row["self_ns"] == pytest.approx(row["total_ns"], rel=0.01)
    assert row["total_ns"] < 0.5 * row["mean_ns"] * row["calls"]
    faults = functions(report)["descend"]["events"]["page-faults"]
    assert faults["p50"] == 1 and 2500 <= faults["total"] < 3500


def test_with_no_room_for_a_shared_row_finished_threads_are_still_counted(work, program):
    """The device is filled once the first threads have their states."""
    variables = " ".join(f"{name}={value}" for name, value in work.preloaded().items())
    work.run(*need_namespaces("--mount"), "sh", "-ec", f"""
        mount -t tmpfs -o size=8m none {work.state_dir}
        {variables} {program} short_of_room {work.state_dir}/filler""")
    report = work.report("--by", "thread")
    assert functions(report)["valloc"]["calls"] == 10000 and "could not grow" in notes(report)
    assert report["processes"][0]["threads"] == 1001
    assert any(key.startswith("thread_rows (and ") for key, _ in rows(report, "valloc"))


def test_a_reset_empties_the_shared_row(work, program):
    child = work.start(program, "on_request", sample=2)
    assert tell(child) == "done"
    work.monitorprof("ctl", "out.txt", "reset")
    assert tell(child) == "done"
    assert work.calls()["valloc"] == 4000


def test_a_kill_while_threads_move_to_the_shared_row_loses_and_doubles_nothing(work, program):
    chance = random.Random(11)
    for _ in range(25):
        child = work.start(program, "on_request")
        assert tell(child) == "done"
        print("\n" * 1000, file=child.stdin, flush=True)
        time.sleep(chance.uniform(0, 0.005))
        child.kill()
        child.wait()
        report = work.report("--by", "thread")
        threads, row = shared_row(report, "valloc")
        assert row["calls"] == row["timed"] == 10 * threads
        assert shared_row(report, "pthread_mutex_lock")[1]["calls"] == threads
        assert max(calls_of("thread_rows", report)) == 10


def test_a_name_given_by_another_thread_outlasts_a_kill(work, program):
    child = work.start(program, "named_by_another", 300)
    assert child.stdout.readline() == "done\n"
    child.kill()
    child.wait()
    report = work.report("--by", "thread")
    assert {key: row["calls"] for key, row in rows(report, "valloc")} == \
        {str(calls): calls for calls in range(1, 301)}
    assert len(calls_of("lone", report, "memalign")) >= KEPT_APART
