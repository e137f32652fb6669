"""Calls that wait for a malloc arena or a stream, and calls that only seem to."""
import dumps
import pytest
from harness import MEASURE, findings
from records import records

MS = 1_000_000
ROUNDS, KEPT = 24, 8


@pytest.fixture
def program(build):
    return build("blame/glibc_locks.c")


def claims(work, function):
    calls = work.json("slow", "out.txt", "-f", function)["calls"]
    return [call for call in calls if "probably_waited_for" in call]


def lock_notes(work):
    return [note for note in work.json("locks", "out.txt")["notes"] if "probably waiting" in note]


@pytest.mark.parametrize("function, lock, advice", [
    ("malloc", "arena", "MALLOC_ARENA_MAX"),
    ("free", "arena_or_address_space", "MALLOC_TRIM_THRESHOLD_"),
    ("fwrite", "stream", "a stream of its own"),
    ("fread", "stream", "a stream of its own")])
def test_a_wait_shows_in_slow_in_the_findings_and_in_locks(work, program, function, lock, advice):
    work.measure(program, function, functions="@alloc,@lock,@io")
    calls = claims(work, function)
    assert lock in {call["probably_waited_for"] for call in calls}
    assert {call["cause"] for call in calls} <= {"blocked", "queued"}
    assert "probably slept on" in work.monitorprof("slow", "out.txt", "--limit", "0").stdout
    [finding], [note] = findings(work.report(), "glibc_lock"), lock_notes(work)
    assert advice in finding and finding in note


@pytest.mark.parametrize("function", ["malloc", "fwrite"])
def test_the_total_has_calls_that_were_not_kept_and_is_a_lower_bound(work, program, function):
    work.measure(program, function, functions="@alloc,@lock,@io")
    waits = records(work.path / "out.txt", "glibc_wait")
    assert KEPT < sum(int(wait["calls"]) for wait in waits) <= 2 * ROUNDS
    [clock] = records(work.path / "out.txt", "clock")
    total = sum(each["total_ns"] for each in work.report()["functions"]
                if each["name"] in (function, "free"))
    assert sum(int(wait["off_cpu"]) for wait in waits) * 1e9 / int(clock["hz"]) <= total


def test_a_waiter_whose_id_hashes_as_the_owners_does_is_still_seen(work, program):
    work.measure(program, "alike", "fwrite", functions="@alloc,@lock,@io")
    assert {call["probably_waited_for"] for call in claims(work, "fwrite")} == {"stream"}


@pytest.mark.parametrize("mode", ["pipe", "lock_then_pipe"])
def test_a_call_that_blocked_in_the_write_is_not_blamed_on_the_stream(work, program, mode):
    work.measure(program, mode, functions="@alloc,@lock,@io")
    assert work.json("slow", "out.txt", "-f", "fwrite")["calls"][0]["duration_ns"] > 20 * MS
    assert not claims(work, "fwrite") and not findings(work.report(), "glibc_lock")


def test_an_allocator_that_is_not_glibcs_gets_no_claim(work, build, program):
    other = build("blame/other_allocator.c", "-shared", "-fPIC", name="libother.so")
    work.measure(program, "malloc", env={"LD_PRELOAD": f"{MEASURE} {other}"})
    assert "blocked" in {call["cause"] for call in work.json("slow", "out.txt")["calls"]}
    assert not claims(work, "malloc") and not lock_notes(work)


def waited(lock, calls, ms):
    return dumps.section(dumps.function(0, "malloc", "alloc"), dumps.thread(), dumps.row(0, [50]),
                         f"glibc_wait for={lock} calls={calls} off_cpu={ms * MS}\n")


def test_processes_add_up_and_the_certain_part_is_named(work):
    dumps.write(work, waited("arena", 5, 200), waited("arena_or_address_space", 7, 100))
    [finding] = findings(work.report(), "glibc_lock")
    assert finding.startswith("12 slow calls of glibc's allocator slept for at least 300 ms")
    assert "or of the address space (200 ms of it for an arena's)" in finding


@pytest.mark.parametrize("calls, ms", [(2, 500), (20, 30)])
def test_little_waiting_is_in_locks_but_is_no_finding(work, calls, ms):
    dumps.write(work, waited("stream", calls, ms))
    assert lock_notes(work) and not findings(work.report(), "glibc_lock")


def test_a_lock_of_a_later_release_is_passed_over(work):
    dumps.write(work, waited("locale", 20, 500))
    assert not lock_notes(work) and not findings(work.report(), "glibc_lock")
