"""A wait that ends in an unusual way harms neither the program nor the numbers that follow."""
import struct

import pytest
from harness import tell
from test_lock_waits import HOLD_NS, LATCH, worst


@pytest.fixture
def program(build):
    return build("locks/mishaps.c")


def test_a_futex_is_not_read_once_its_memory_may_have_gone(work, program):
    work.measure(program, "unmapped_futex")
    assert work.calls()["futex_wait"] == 1


def test_a_waiter_that_must_run_the_once_routine_itself_has_stopped_waiting(work, program):
    """The wait takes HOLD_NS, and the routine ten times as long."""
    work.measure(program, "once_given_up")
    lock = worst(work)
    assert (lock["name"], lock["contended"]) == ("loaded", 1)
    assert lock["wait_ns"] < 10 * HOLD_NS
    assert lock["holders"][0]["caller"] == "quitter"
    assert lock["holders"][0]["caused_wait_ns"] == pytest.approx(lock["wait_ns"], rel=0.25)


def test_time_outs_on_dead_semaphores_do_not_hide_the_holders_of_the_next(work, program):
    work.measure(program, "semaphore_after_time_outs")
    lock = worst(work)
    assert lock["holders"][0]["caller"] == "take"
    assert lock["holders"][0]["caused_wait_ns"] == pytest.approx(lock["wait_ns"], rel=0.1)


def test_a_shared_lock_that_was_released_while_paused_is_free(work, program):
    child = work.start(program, "shared_latch_given_while_paused", functions=LATCH)
    assert child.stdout.readline() == "ready\n"
    work.monitorprof("ctl", "out.txt", "stop")
    assert tell(child) == "ready"
    work.monitorprof("ctl", "out.txt", "start")
    tell(child)
    assert child.wait() == 0
    lock = worst(work)
    assert lock["acquisitions"] == 1001 and lock["contended"] <= 1


def test_a_killed_waiter_does_not_keep_a_shared_lock_contended(work, program):
    work.measure(program, "waiter_killed", functions=LATCH)
    lock = worst(work)
    assert lock["acquisitions"] == 1001 and lock["contended"] <= 4


def test_an_event_that_is_waited_for_as_a_lock_would_be_is_no_lock(work, program):
    work.measure(program, "futex_event")
    document = work.json("locks", "out.txt")
    assert document["waits"] and not document["locks"]


def test_a_wait_that_is_left_unseen_no_longer_wants_the_lock(work, program):
    work.measure(program, "latch_wait_left", functions=LATCH)
    assert worst(work)["contended"] <= 1


def test_a_cancelled_condition_wait_gives_up_its_place_among_the_shared_queues(work, program):
    child = work.start(program, "cancelled_condition")
    assert child.stdout.readline() == "ready\n"
    [queues] = work.state_dir.glob("*.locks")
    assert not any(users for users, in struct.iter_unpack("<I60x", queues.read_bytes()))
