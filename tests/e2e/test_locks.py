"""`monitorprof locks` on programs whose contention is planted."""
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import MEASURE, PROGRAMS, need

MS = 1_000_000
POOL_ACQUISITIONS = 64 * 2000 + 1
HOT_ACQUISITIONS = 20_000 + 1 + 2 * 11


@pytest.fixture
def contend(build, work):
    """Runs a scenario, and gives the waiting that it timed itself and the locks' document."""
    def run(scenario, **settings):
        waited = int(work.measure(build("blame/contention.c"), scenario, **settings).stdout)
        return waited, work.json("locks", "out.txt")
    return run


def about(waited):
    """The program's own timing also covers what the probe does round the call."""
    return pytest.approx(waited, rel=0.25)


def named(document, name):
    [lock] = [lock for lock in document["locks"] if lock["name"] == name]
    return lock


def callers(sites):
    return [site["caller"] for site in sites]


def test_the_hot_lock_and_its_guilty_holder_come_first(contend):
    waited, document = contend("hot")
    hot = document["locks"][0]
    assert (hot["name"], hot["acquisitions"]) == ("hot_lock", HOT_ACQUISITIONS)
    assert hot["contended"] == 11
    assert hot["wait_ns"] == about(waited)
    assert callers(hot["waiters"]) == ["victim"]
    assert callers(hot["holders"])[0] == "guilty"
    caused = {site["caller"]: site["caused_wait_ns"] for site in hot["holders"]}
    assert caused["innocent_long"] == caused["innocent_often"] == 0
    assert sum(caused.values()) == pytest.approx(hot["wait_ns"], rel=0.1)
    assert hot["hold_ns"] >= 305 * MS
    assert hot["hold"]["p50_ns"] < MS and hot["hold"]["max_ns"] >= 200 * MS
    assert hot["wait"]["p50_ns"] >= 5 * MS

    assert named(document, "pool+0x40")["acquisitions"] == 2001
    assert document["acquisitions"] == POOL_ACQUISITIONS + HOT_ACQUISITIONS
    assert all(lock["contended"] == 0 for lock in document["locks"][1:])


def test_the_text_and_the_findings_name_the_same_culprit(contend, work):
    contend("hot")
    text = work.monitorprof("locks", "out.txt").stdout
    assert text.index("hot_lock") < text.index("pool") < text.index("guilty (contention.c:")
    assert "and 50 more" in text and "Not visible" in text
    finding = work.report()["findings"][0]
    assert "hot_lock" in finding["text"] and "Holds from guilty" in finding["text"]
    assert finding["command"] == "monitorprof locks out.txt"
    assert [each["kind"] for each in work.report()["findings"] if "hot_lock" in each["text"]] == [
        "contention", "gain"]


def test_an_array_of_locks_groups_under_its_name(contend, work):
    contend("hot")
    grouped = work.json("locks", "out.txt", "--by", "site")
    assert [(lock["name"], lock["instances"], lock["acquisitions"]) for lock in grouped["locks"]] \
        == [("hot_lock", 1, HOT_ACQUISITIONS), ("pool", 64, POOL_ACQUISITIONS)]


def test_waiting_spread_over_many_locks_is_still_a_finding(contend, work):
    waited, _ = contend("spread")
    assert work.report()["findings"][-1]["command"] == "monitorprof locks --by site out.txt"
    [pool] = work.json("locks", "out.txt", "--by", "site")["locks"]
    assert (pool["contended"], pool["wait_ns"]) == (64, about(waited))


def test_a_suggested_command_works_whatever_the_files_name(contend, work):
    contend("recursive")
    name = "it's $(a) run.txt"
    (work.path / "out.txt").rename(work.path / name)
    command = work.report(dump=name)["findings"][0]["command"]
    assert shlex.split(command) == ["monitorprof", "locks", name]


def test_sampling_keeps_every_contended_wait_and_flags_its_estimates(contend):
    waited, document = contend("hot", sample=100)
    hot = document["locks"][0]
    assert hot["name"] == "hot_lock" and hot["contended"] == hot["wait"]["timed"] == 11
    assert hot["wait_ns"] == about(waited)
    assert hot["holders"][0]["caller"] == "guilty"
    assert hot["hold_estimated"] and hot["acquire"]["timed"] < 1000
    # Unweighted, the contended calls would be 5% of those timed.
    assert hot["acquire"]["p99_ns"] < MS
    assert hot["acquisitions"] == pytest.approx(HOT_ACQUISITIONS,
                                                rel=0.4 if hot["acquisitions_estimated"] else 0)
    assert document["acquisitions"] == POOL_ACQUISITIONS + HOT_ACQUISITIONS
    assert any("One call in 100" in note for note in document["notes"])


def test_readers_and_writers_are_counted_apart(contend):
    waited, document = contend("rwlock")
    lock = named(document, "table_lock")
    assert [(lock[side]["acquisitions"], lock[side]["contended"])
            for side in ("readers", "writers")] == [(4, 1), (2, 1)]
    assert lock["wait_ns"] == about(waited)
    assert [(site["caller"], site["shared"]) for site in lock["holders"][:2]] \
        == [("long_read", True), ("short_write", False)]
    assert callers(lock["waiters"]) == ["blocked_writer", "blocked_reader"]


@pytest.mark.parametrize("scenario, name, acquisitions, contended, holder", [
    ("recursive", "special", 4, 1, "outer_hold"),
    ("robust", "special", 12, 5, "guilty"),
    ("spin", "spinner", 2, 1, "spin"),
    ("timeout", "hot_lock", 1, 0, "timeout")])
def test_each_kind_of_lock_blames_its_holder(contend, scenario, name, acquisitions, contended,
                                             holder):
    waited, document = contend(scenario)
    lock = document["locks"][0]
    assert (lock["name"], lock["acquisitions"], lock["contended"]) \
        == (name, acquisitions, contended)
    assert lock["failed"] == (2 if scenario == "timeout" else 0)
    assert lock["wait_ns"] == about(waited)
    assert lock["holders"][0]["caller"] == holder
    assert lock["holders"][0]["caused_wait_ns"] == about(waited)


def test_an_owner_who_takes_a_mutex_again_while_others_wait_has_not_waited(contend, build):
    slow = build("locks/slow_mutex.c", "-shared", "-fPIC", name="libslow_mutex.so")
    _, document = contend("recursive", env={"LD_PRELOAD": f"{MEASURE} {slow}"})
    lock = named(document, "special")
    assert (lock["contended"], callers(lock["waiters"])) == (1, ["victim"])


def test_a_programs_own_lock_functions_are_followed(contend):
    waited, document = contend("own", functions="turnstile_enter@lock,turnstile_leave@unlock")
    [lock] = document["locks"]
    assert (lock["name"], lock["kind"], lock["acquisitions"], lock["contended"]) \
        == ("turnstile", "user", 2, 1)
    assert lock["holders"][0]["caller"] == "own_lock"
    assert lock["holders"][0]["caused_wait_ns"] == about(waited)


def test_a_reused_address_is_a_new_lock(contend, work):
    _, document = contend("reuse")
    assert len({lock["address"] for lock in document["locks"]}) == 1
    assert [(lock["name"].split(" (")[0], lock["acquisitions"]) for lock in document["locks"]] \
        == [("mutex initialised in second_life", 2)] + [("mutex initialised in first_life", 7)] * 2
    grouped = work.json("locks", "out.txt", "--by", "site")["locks"]
    assert [(lock["instances"], lock["acquisitions"]) for lock in grouped] == [(1, 2), (2, 14)]


def test_depth_also_applies_to_where_a_lock_was_initialised(contend):
    _, document = contend("reuse", depth=2)
    assert re.match(r"mutex initialised in second_life \(.*\) < reuse ",
                    document["locks"][0]["name"])


def test_a_million_locks_overflow_into_a_labelled_row_with_exact_totals(contend, work):
    waited, document = contend("million")
    assert sum(lock["acquisitions"] for lock in document["locks"]) == 1_000_020
    assert len(document["locks"]) < 50_000
    [overflow] = [lock for lock in document["locks"] if lock["kind"] == "overflow"]
    assert overflow["acquisitions"] > 900_000
    assert document["wait_ns"] == about(waited)
    assert document["locks"][0]["name"] == "hot_lock"
    assert "too many to keep apart" in work.monitorprof("locks", "out.txt").stdout


def test_a_condition_wait_is_neither_contention_nor_holding(contend, work):
    idled, document = contend("condition")
    lock = named(document, "hot_lock")
    assert lock["wait_ns"] + lock["hold_ns"] < idled / 3
    wait = document["waits"][0]
    assert (wait["caller"], wait["function"], wait["on"]) \
        == ("idle_worker", "pthread_cond_wait", "work_arrived")
    assert wait["wait_ns"] == about(idled)
    assert work.report()["findings"] == []
    assert "Findings" not in work.monitorprof("report", "out.txt").stdout


def test_a_run_that_left_locks_out_does_not_look_clean(contend):
    _, document = contend("spin", functions="@alloc")
    assert document["locks"] == [] and "did not include @lock" in document["notes"][0]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_standard_wrappers_are_seen_past(build, work, compiler):
    work.measure(build("blame/guards.cpp", compiler=need(compiler)))
    lock = work.json("locks", "out.txt")["locks"][0]
    assert lock["name"] == "shop::till_lock"
    assert callers(lock["waiters"]) == ["shop::Till::pay"]
    assert callers(lock["holders"])[0] == "shop::Till::count_cash"


def test_wrappers_that_were_not_inlined_point_to_depth(build, work):
    program = build("blame/guards.cpp", "-O0")
    work.measure(program)
    assert any("MONITORPROF_DEPTH=" in note for note in work.json("locks", "out.txt")["notes"])
    work.measure(program, depth=5)
    lock = work.json("locks", "out.txt")["locks"][0]
    assert callers(lock["holders"])[0] == "shop::Till::count_cash"


@pytest.mark.parametrize("python", ["/usr/bin/python3", "python3"])
def test_the_gil_is_shown_as_a_lock(work, python):
    interpreter = subprocess.check_output(
        [need(python), "-c", "import sys; print(sys.executable)"], text=True).strip()
    work.measure(Path(interpreter), PROGRAMS / "blame/gil.py")
    document = work.json("locks", "out.txt")
    gil = document["locks"][0]
    assert (gil["name"], gil["kind"]) == ("Python GIL", "gil")
    assert gil["wait_ns"] > 50 * MS and 0 < gil["contended"] <= gil["acquisitions"]
    assert gil["hold_ns"] is None and gil["holders"] == []
    assert any("cannot be seen" in note for note in document["notes"])
    assert "Python GIL" in work.report()["findings"][0]["text"]
