"""Every wait for a lock counts and has a holder, whatever the lock and wherever it lies."""
import subprocess

import pytest
from harness import MEASURE, PROGRAMS, functions, need

MS = 1_000_000
HOLD_NS, ROUNDS, HERD = 100 * MS, 3, 3
LATCH = "latch_take@lock,latch_give@unlock"
KINDS = ["mutex", "rwlock", "spinlock", "semaphore", "futex", "user"]


def locks_of(work, *options):
    return work.json("locks", "out.txt", *options)["locks"]


def worst(work):
    return locks_of(work)[0]


def assert_blamed(lock, holder, waiter, wait_ns):
    """A loaded machine makes a wait longer, or if the waiter comes late, somewhat shorter."""
    assert 0.5 * wait_ns < lock["wait_ns"] < 3 * wait_ns, lock["name"]
    assert lock["waiters"][0]["caller"] == waiter
    assert lock["holders"][0]["caller"] == holder
    assert lock["holders"][0]["caused_wait_ns"] == pytest.approx(lock["wait_ns"], rel=0.25)


def assert_timed(measured_ns, timed_ns):
    """The waiter's own clock starts before the probe's and stops after it, whatever the load."""
    assert 0.8 * timed_ns < measured_ns < 1.02 * timed_ns


@pytest.fixture
def duel(work, build):
    """Gives the locks, and the wait as the victim timed it."""
    def run(kind, way, **settings):
        selected = {"functions": LATCH} if kind in ("user", "inlined") else {}
        done = work.measure(build("locks/kinds.c"), kind, way, **{**selected, **settings})
        return locks_of(work), int(done.stdout)
    return run


@pytest.mark.parametrize("sample", [1, "auto"])
@pytest.mark.parametrize("way", ["threads", "fork", "exec"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_lock_is_one_wherever_it_is_mapped_and_its_holder_is_blamed(work, duel, kind, way,
                                                                      sample):
    [lock], timed_ns = duel(kind, way, sample=sample)
    assert (lock["kind"], lock["instances"], lock["contended"]) == (kind, 1, ROUNDS)
    assert lock["between_processes"] == (way != "threads")
    assert lock["acquisitions"] == (None if kind == "futex" else 2 * ROUNDS)
    assert_blamed(lock, f"guilty_{kind}", f"victim_{kind}", ROUNDS * HOLD_NS)
    assert_timed(lock["wait_ns"], timed_ns)
    assert 0.5 * ROUNDS * HOLD_NS < lock["critical_ns"] < 1.2 * lock["wait_ns"]
    assert not list(work.state_dir.iterdir())


@pytest.mark.parametrize("scenario, least, most", [("cold", 0, 10), ("overtaken", 50, 50)])
def test_an_rwlock_that_was_found_free_is_contended_only_if_another_slipped_in(
        work, build, scenario, least, most):
    slow = build("locks/slow_rdlock.c", "-shared", "-fPIC", name="libslow.so")
    work.measure(build("locks/found_free.c", "-rdynamic"), scenario,
                 env={"LD_PRELOAD": f"{MEASURE} {slow}"})
    assert least <= worst(work)["contended"] - ROUNDS <= most


def test_a_shared_lock_is_named_by_the_process_that_initialised_it(work, duel):
    [lock], _ = duel("mutex", "fork")
    assert lock["name"].startswith("mutex initialised in set_up") and lock["pid"] is None
    assert 0.5 < lock["busy"] <= 1
    assert "Holds from guilty_mutex" in work.report()["findings"][0]["text"]


def test_a_lock_function_that_calls_another_takes_the_lock_once(duel):
    [lock], timed_ns = duel("user", "threads", functions=f"{LATCH},latch_try@trylock")
    assert (lock["acquisitions"], lock["contended"], lock["failed"]) == (2 * ROUNDS, ROUNDS, 0)
    assert_blamed(lock, "guilty_user", "victim_user", ROUNDS * HOLD_NS)
    assert_timed(lock["wait_ns"], timed_ns)


@pytest.mark.parametrize("sample", [1, "auto"])
def test_waiting_for_a_mutex_inside_a_lock_counts_once_wherever_it_lies(work, duel, sample):
    locks, timed_ns = duel("gate", "threads", functions="@lock,gate_enter@lock,gate_leave@unlock",
                           sample=sample)
    assert sorted((lock["name"], lock["contended"]) for lock in locks) == [
        ("gate", ROUNDS), ("gate+0x8", ROUNDS)]
    document = work.json("locks", "out.txt")
    [outer] = [lock for lock in locks if lock["kind"] == "user"]
    assert (document["contended"], document["wait_ns"]) == (ROUNDS, outer["wait_ns"])
    assert_timed(document["wait_ns"], timed_ns)


def test_the_same_address_in_private_memory_is_two_locks(work, build):
    program = build("locks/kinds.c")
    work.measure("sh", "-c", f"{program} user threads & {program} user threads; wait",
                 functions=LATCH)
    assert [lock["contended"] for lock in locks_of(work)] == [ROUNDS, ROUNDS]


def test_without_a_file_for_its_queues_a_shared_lock_says_so(work, duel):
    [lock], _ = duel("user", "fork", state_dir="/proc")
    document = work.json("locks", "out.txt")
    assert any("missed waits" in note for note in document["notes"])
    assert lock["slow_ns"] > 0.5 * ROUNDS * HOLD_NS


@pytest.mark.parametrize("way", ["threads", "fork"])
@pytest.mark.parametrize("roles", ["latch_take@lock", LATCH], ids=["missing", "inlined"])
def test_a_lock_whose_release_is_not_seen_has_slow_acquisitions_and_no_zero(work, duel, roles, way):
    [lock], timed_ns = duel("inlined", way, functions=roles)
    assert lock["wait_ns"] is lock["contended"] is lock["hold_ns"] is lock["busy"] is None
    assert lock["acquisitions"] == 2 * ROUNDS and "releases were not seen" in lock["reason"]
    assert 0.5 < lock["slow_ns"] / (ROUNDS * HOLD_NS) < 3
    assert_timed(lock["slow_ns"], timed_ns)
    assert lock["waiters"][0]["caller"] == "victim_inlined" and not lock["holders"]
    assert "in slow acquisitions" in work.monitorprof("locks", "out.txt").stdout
    assert "in slow acquisitions" in work.report()["findings"][0]["text"]


@pytest.fixture
def scenario(work, build):
    return lambda name, **settings: work.measure(build("locks/hidden_waits.c"), name, **settings)


@pytest.mark.parametrize("sample", [1, "auto", 1000])
@pytest.mark.parametrize("name", ["broadcast", "signals", "broadcast_to_processes"])
def test_taking_the_mutex_back_after_a_signal_is_waiting(work, scenario, name, sample):
    scenario(name, sample=sample)
    assert_blamed(worst(work), "lock_once_parked", "consume", HERD * HOLD_NS)
    found = functions(work.report())
    assert found["cond_relock"]["calls"] == HERD
    assert found["pthread_cond_wait"]["total_ns"] > found["cond_relock"]["total_ns"]


def test_a_signal_after_the_release_keeps_nobody_waiting(work, scenario):
    scenario("signal_after_release")
    assert worst(work)["wait_ns"] < HOLD_NS / 2


@pytest.mark.parametrize("name", ["hold_past_deadline", "hold_past_monotonic_deadline"])
def test_a_wait_that_times_out_waits_for_its_mutex_from_then_on(work, scenario, name):
    scenario(name)
    assert_blamed(worst(work), "lock_once_parked", "time_out", HOLD_NS)


@pytest.mark.parametrize("name, control", [("once", "loaded"), ("c11_once", "c11_loaded")])
def test_waiting_for_another_threads_once_is_blamed_on_that_thread(work, scenario, name, control):
    scenario(name)
    [lock] = locks_of(work)
    assert (lock["name"], lock["kind"], lock["contended"]) == (control, "once", HERD)
    assert lock["acquisitions"] is lock["hold_ns"] is None
    assert_blamed(lock, "loader", "latecomer", HERD * HOLD_NS)


@pytest.mark.parametrize("sample", [1, "auto"])
def test_a_hold_that_another_thread_ends_is_timed_and_blamed(work, scenario, sample):
    scenario("hand_over", sample=sample)
    [lock] = locks_of(work)
    assert_blamed(lock, "hand_over", "next_job", ROUNDS * HOLD_NS)
    assert lock["holders"][0]["hold"]["timed"] == ROUNDS and lock["hold_ns"] > ROUNDS * HOLD_NS


def test_a_release_that_is_refused_ends_no_hold(work, scenario):
    scenario("hand_over_in_vain")
    [lock] = locks_of(work)
    assert_blamed(lock, "hand_over_in_vain", "next_job", 3 * HOLD_NS)
    assert lock["hold_ns"] > 3 * HOLD_NS


def test_semaphores_that_pass_messages_are_no_locks(work, scenario):
    scenario("mailbox")
    document = work.json("locks", "out.txt")
    assert not document["locks"] and not any(wait["for_lock"] for wait in document["waits"])
    assert "contended" not in functions(work.report())["sem_wait"]


@pytest.mark.parametrize("flags", [["-O", "-g"], ["-O"], ["-g"]], ids=" ".join)
def test_rusts_mutex_is_a_lock_and_whoever_wakes_the_waiter_is_to_blame(work, flags):
    subprocess.run([need("rustc"), *flags, PROGRAMS / "locks/futex_lock.rs", "-o",
                    work.path / "ledger"], check=True)
    work.measure("./ledger")
    [lock] = [lock for lock in locks_of(work) if lock["wait_ns"] > 20 * MS]
    assert "LEDGER" in lock["name"] and lock["kind"] == "futex"
    assert_blamed(lock, "futex_lock::audit", "futex_lock::post_entry", 2 * HOLD_NS)
    assert "LEDGER" in work.report()["findings"][0]["text"]
    assert "futex_wait" not in work.monitorprof("locks", "out.txt").stdout
    [wait] = [wait for wait in work.json("locks", "out.txt")["waits"] if wait["for_lock"]]
    assert wait["function"] == "futex_wait" and "LEDGER" in wait["on"]


@pytest.mark.parametrize("flags", [["-O", "-g"], ["-O"], ["-g"]], ids=" ".join)
def test_rusts_rwlock_is_a_lock_for_readers_and_for_writers(work, flags):
    subprocess.run([need("rustc"), *flags, PROGRAMS / "locks/futex_rwlock.rs", "-o",
                    work.path / "tables"], check=True)
    timed = map(int, work.measure("./tables").stdout.split())
    for name, holder, waiter in ("PRICES", "browse", "reprice"), ("STOCK", "restock", "count"):
        [lock] = [lock for lock in locks_of(work) if name in lock["name"]]
        assert lock["kind"] == "futex"
        assert_blamed(lock, f"futex_rwlock::{holder}", f"futex_rwlock::{waiter}", 2 * HOLD_NS)
        assert_timed(lock["wait_ns"], next(timed))


def test_a_static_locals_guard_is_a_lock_that_its_initialiser_holds(work, build):
    timed_ns = int(work.measure(build("locks/static_local.cpp")).stdout)
    [lock] = locks_of(work)
    assert lock["kind"] == "futex" and "guard variable for" in lock["name"]
    assert_blamed(lock, "settings", "settings", 2 * HOLD_NS)
    assert "< guilty" in lock["holders"][0]["site"] and "< victim" in lock["waiters"][0]["site"]
    assert_timed(lock["wait_ns"], timed_ns)


def test_abseils_mutex_is_a_lock_and_its_condition_variable_is_none(work, build):
    work.measure(build("locks/abseil.cpp", "-labsl_synchronization", "-labsl_time"))
    document = work.json("locks", "out.txt")
    assert document["locks"][0]["name"].startswith("futex lock contended in victim")
    assert_blamed(document["locks"][0], "guilty", "victim", HOLD_NS)
    assert sum(wait["wait_ns"] for wait in document["waits"] if not wait["for_lock"]) > 390 * MS


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_openmps_critical_sections_and_locks_are_locks(work, build, compiler):
    work.measure(build("locks/openmp.c", "-fopenmp", compiler=need(compiler)), functions="@omp")
    found = {lock["name"]: lock for lock in locks_of(work)}
    assert set(found) == {"omp critical", "omp critical(ledger)", "plain_lock", "nest_lock"}
    for lock in found.values():
        assert (lock["kind"], lock["contended"]) == ("omp", 1)
        assert_blamed(lock, "guilty", "victim", HOLD_NS)
    assert (found["plain_lock"]["acquisitions"], found["plain_lock"]["failed"]) == (2, 1)
