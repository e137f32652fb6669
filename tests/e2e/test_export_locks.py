"""The exports of calls that wait for a lock and take no part in its holds."""
import json

import dumps
from lock_dumps import CONDITION, DEFINITIONS, LOCK, lock, waited

UNLOCK, RELOCK, ONCE = 10, 11, 12
FUNCTIONS = (DEFINITIONS + dumps.function(UNLOCK, "pthread_mutex_unlock", "unlock")
             + dumps.function(RELOCK, "cond_relock", "lock")
             + dumps.function(ONCE, "once_wait", "lock"))


def holds(work, *options):
    events = json.loads(work.monitorprof("export", "out.txt", "--format", "chrome",
                                         *options).stdout)["traceEvents"]
    return [(event["name"], event["ph"], event["ts"]) for event in events if event["ph"] in "be"]


def write_calls(work, locks, *calls):
    dumps.write(work, dumps.section(
        FUNCTIONS, *locks, dumps.thread(),
        *(dumps.row(number, [1000]) for number in {call[0] for call in calls}),
        *(f"recent {number}:0:{start * 1000}:{(end - start) * 1000}:{address}\n"
          for number, start, end, address in calls)))


def test_a_relock_and_a_once_start_no_hold(work):
    write_calls(work, [lock(1, "queue"), lock(2, "init", "once")],
                (ONCE, 1, 5, 0x80), (LOCK, 9, 10, 0x40), (CONDITION, 20, 30, 0x999),
                (RELOCK, 25, 30, 0x40), (UNLOCK, 40, 41, 0x40))
    expected = [("queue", "b", 10), ("queue", "e", 20), ("queue", "b", 30), ("queue", "e", 40)]
    assert holds(work) == expected
    assert holds(work, "-f", "pthread_*") == expected


def test_a_lock_whose_releases_are_not_seen_has_no_holds(work):
    write_calls(work, [lock(1, "turnstile", "user", unreleased=1)],
                (LOCK, 9, 10, 0x40), (CONDITION, 20, 30, 0x999))
    assert holds(work) == []


def test_every_hold_of_a_real_run_ends(work, build):
    work.measure(build("views/lock_kinds.c"), trace="all")
    calls = work.calls()
    begun = [name for name, edge, _ in holds(work) if edge == "b"]
    assert len(begun) == calls["pthread_mutex_lock"] + calls["pthread_cond_wait"]
    assert "once" not in begun


def test_openmetrics_counts_them_as_contended(work):
    dumps.write(work, dumps.section(FUNCTIONS, lock(1), lock(2, kind="once"), dumps.thread(),
                                    waited(1, 5, 5, function=RELOCK), waited(2, 5, function=ONCE)))
    lines = work.monitorprof("export", "out.txt", "--format", "openmetrics").stdout.splitlines()
    assert {line.split('"')[1]: line.split()[-1] for line in lines
            if line.startswith("monitorprof_contended_total")} \
        .items() >= {"cond_relock": "2", "once_wait": "1"}.items()
