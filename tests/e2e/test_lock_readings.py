"""What `locks` and the findings make of waiting that is easy to misread."""
import pytest
from dumps import distribution, function, row, write
from harness import findings
from lock_dumps import ENTER, MS, held, lock, process, waited

RELOCK, SEMAPHORE, TRY, LEAVE = range(4, 8)


def only_lock(work):
    [found] = work.json("locks", "out.txt")["locks"]
    return found


def test_a_condition_wait_that_takes_its_mutex_back_is_a_waiter_and_no_holder(work):
    write(work, process([function(RELOCK, "cond_relock", "lock"), lock(1, "queue", blame={2: 40})],
                        held(1, 40), waited(1, 40, function=RELOCK)))
    found = only_lock(work)
    assert [each["wait_ns"] for each in found["waiters"]] == [40 * MS]
    assert [each["hold_ns"] for each in found["holders"]] == [40 * MS]


def test_a_lock_whose_holds_are_not_all_seen_has_no_percentiles_of_them(work):
    write(work, process([function(SEMAPHORE, "sem_wait", "wait"), function(TRY, "sem_trywait"),
                         lock(1, "gate", "semaphore", blame={1: 80}, releases=2)],
                        row(TRY, [30] * 100), waited(1, 40, 40, function=SEMAPHORE),
                        distribution("hold", [7 * MS] * 2)))
    found = only_lock(work)
    for use in found, *found["holders"]:
        assert use["hold_ns"] is None and not (use["hold"] or {}).get("p50_ns")


def test_a_shared_locks_gain_has_the_stretch_that_any_process_ended(work):
    def user(pid, stalled, *rows, **more):
        return process([function(SEMAPHORE, "sem_wait", "wait"),
                        lock(1, kind="semaphore", shared="0x9", stalled=stalled * MS, **more)],
                       *rows, pid=pid)
    write(work, user(7, 100, waited(1, 100, 300, function=SEMAPHORE), releases=2),
          user(8, 300, waited(1, 10, function=SEMAPHORE)))
    assert only_lock(work)["critical_ns"] == 400 * MS


def test_waiters_without_a_path_are_not_said_to_have_had_time_to_spare(work):
    write(work, process([lock(1, "start", stalled=5 * MS)], waited(1, *[5] * 40)))
    assert findings(work.report(), "gain") == [
        "Fixing start would save nothing, despite 200 ms of waiting: "
        "the threads waited together, for 5.00 ms in all."]


def test_the_verdict_tells_two_locks_of_one_name_apart(work):
    write(work, process([lock(1, "monitor"), lock(2, "monitor")], waited(1, 300), waited(2, 100)))
    assert findings(work.report(), "gain") == [
        "Fixing monitor would save at most 300 ms of 1.00 s; another monitor, at most 100 ms."]


@pytest.mark.parametrize("name, is_idle", [
    ("io_threads_mutex", True), ("io_threads_mutex+0x28", True), ("io_threads_mutex_2", False)])
def test_the_parked_threads_of_redis_make_no_finding(work, name, is_idle):
    write(work, process([lock(1, name)], waited(1, 900)))
    assert len(findings(work.report(), "contention", "gain")) == (0 if is_idle else 2)
    document = work.json("locks", "out.txt")
    assert document["wait_ns"] == 900 * MS
    assert any("park I/O threads" in note for note in document["notes"]) == is_idle


@pytest.mark.parametrize("mutex_ms, total_ms, count", [(300, 300, 1), (500, 800, 2)])
def test_waiting_for_a_lock_and_the_mutex_inside_it_counts_once(work, mutex_ms, total_ms, count):
    leave = function(LEAVE, "leave", "unlock", "prog").replace("preload", "patch")
    write(work, process(
        [leave, lock(1, "outer", "user", address=64, stalled=300 * MS, gain=300 * MS),
         lock(2, "inner", address=64, stalled=mutex_ms * MS, gain=0)],
        waited(1, 300, function=ENTER), distribution("hold", [MS]), waited(2, mutex_ms)))
    document = work.json("locks", "out.txt")
    assert (document["wait_ns"], document["contended"]) == (total_ms * MS, count)
    assert len(document["locks"]) == 2 and len(findings(work.report(), "contention")) == count
    if count == 1:
        assert [each["critical_ns"] for each in document["locks"]] == [300 * MS] * 2
        assert findings(work.report(), "gain") == [
            "Fixing outer would save at most 300 ms of 1.00 s."]


@pytest.mark.parametrize("inner_ms, total_ms", [(200, 300), (5, 500)])
def test_a_mutex_that_is_mostly_waited_for_outside_a_lock_keeps_its_waiting(work, inner_ms,
                                                                            total_ms):
    leave = function(LEAVE, "leave", "unlock", "prog").replace("preload", "patch")
    write(work, process(
        [leave, lock(1, "latch", "user"), lock(2, "log_mutex", inner=inner_ms * MS)],
        waited(1, 300, function=ENTER), distribution("hold", [MS]), waited(2, 200)))
    assert work.json("locks", "out.txt")["wait_ns"] == total_ms * MS
