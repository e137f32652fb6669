"""Sets of lock functions as data: a user's own in a file, and @postgres."""
import os
import subprocess
import time
from collections import Counter

import pytest
from harness import functions, need_root, notes
from services import NOBODY, MeasuredPostgreSQL
from test_lock_waits import HOLD_NS, ROUNDS, assert_blamed, locks_of

GROUP = "name=latch:, group=0:2, namer=family_name"
SET = f"""# The latches of families.c
take@lock(shared=2, {GROUP})
attempt@trylock(ok=true, {GROUP})  # true, where pthreads have 0

give@unlock({GROUP})
"""


@pytest.fixture
def families(build):
    return build("locks/families.c", "-rdynamic")


def assert_families(work):
    found = {lock["name"]: lock for lock in locks_of(work)}
    assert {name: (lock["acquisitions"], lock["contended"], lock["failed"])
            for name, lock in found.items()} == {
        "latch:<catalog>": (2 * ROUNDS, ROUNDS, ROUNDS), "latch:row": (4999, 0, 0),
        "latch:2": (1, 0, 0)}
    catalog = found["latch:<catalog>"]
    assert_blamed(catalog, "guilty_catalog", "victim_catalog", ROUNDS * HOLD_NS)
    assert catalog["holders"][0]["shared"] and catalog["readers"]["acquisitions"] == ROUNDS
    assert found["latch:row"]["hold"]["timed"] == 4999 and catalog["instances"] is None


@pytest.mark.parametrize("saved", [
    SET, SET.replace("\n", "\r\n"), SET.replace("\n", "\r"), "\ufeff" + SET, SET.rstrip(),
    SET.replace("@lock", "@LOCK").replace("ok=true", "OK = True").replace("\n", " \t\n  ")],
    ids=["clean", "CRLF", "CR", "BOM", "no last line end", "case and blanks"])
def test_a_set_in_a_file_gives_modes_results_and_groups(work, families, saved):
    (work.path / "my latches.set").write_bytes(saved.encode())
    assert not work.measure(families, functions="@./my latches.set").stderr
    assert_families(work)


def test_the_commands_read_the_file_too(work, families):
    (work.path / "latches").write_text(SET)
    work.monitorprof("record", "-q", "-o", "out.txt", "-f", "@alloc,@./latches", "--", families)
    assert_families(work)
    assert set(functions(work.report("-f", "@./latches"))) == {"take", "attempt", "give"}
    assert "attempt" in work.monitorprof("symbols", families, "@./latches").stdout


def test_a_child_in_another_folder_finds_the_file(work, families):
    (work.path / "latches").write_text(SET)
    work.measure("sh", "-c", f"cd / && {families}; true", functions="@./latches")
    assert_families(work)


@pytest.mark.parametrize("saved, words", [
    (None, "no such file"), (b"# nothing\n", "has no patterns"), (SET.encode("utf-16"), "UTF-8"),
    (b"x" * 70_000, "larger than 64 KiB"), (b"give\n@./bad\n", "bad:2: cannot use '@./bad'"),
    (b"take@lock(shared=9)", "shared= takes"), (b"take@lock(ok=yes)", "ok= takes"),
    (b"take@lock(group=0:2)", "need a name="), (b"take@lock(name=a, group=2)", "OFFSET:BYTES"),
    (b"take@lock(name=a, namer=f)", "needs a group="), (b"take@alloc(slow)", "only the roles"),
    (b"take@lock(quick)", "rules are"), (b"\n\ntake@lock(slow", "bad:3: cannot use")])
def test_a_bad_file_is_refused_with_the_cause(work, saved, words):
    if saved is not None:
        (work.path / "bad").write_bytes(saved)
    assert words in work.monitorprof("record", "-f", "@./bad", "--", "true", status=2).stderr
    assert words in work.measure("true", functions="@./bad,@alloc").stderr
    assert words in notes(work.report())


def test_another_users_file_is_not_obeyed(work, families):
    need_root()
    (work.path / "theirs").write_text(SET)
    os.chown(work.path / "theirs", NOBODY, NOBODY)
    assert "another user" in work.measure(families, functions="@./theirs,@alloc").stderr
    assert "take" not in functions(work.report())


class BenchedPostgreSQL(MeasuredPostgreSQL):
    def command(self):
        # Whoever flushes the log sleeps with its lock, however quick the disk is.
        return [*super().command(), "--fsync=on", "--commit_delay=2000", "--commit_siblings=0"]

    def sample_waits(self, seconds, *options):
        """Seconds of waiting by wait event, from pg_stat_activity under pgbench."""
        pgbench = [self.server().with_name("pgbench"), "-h", self.work.path, "-U", "test"]
        self.work.run(*pgbench, "-i", "-q", "postgres")
        command = [*pgbench, "-n", "-c", 6, "-T", seconds, *options, "postgres"]
        waited, last = Counter(), time.monotonic()
        with self.connect() as connection, subprocess.Popen(
                list(map(str, command)), stdout=subprocess.DEVNULL) as load:
            while load.poll() is None:
                events = self.ask(connection, "select wait_event_type || ':' || wait_event from "
                                              "pg_stat_activity where wait_event_type like '%Lock'")
                passed, last = time.monotonic() - last, time.monotonic()
                for event in events:
                    waited[event] += passed
                time.sleep(0.003)
        assert load.returncode == 0
        return waited


@pytest.mark.parametrize("script, event, holder", [
    ("simple-update", "LWLock:WALWrite", "XLogFlush"),
    ("tpcb-like", "Lock:transactionid", "LockReleaseAll")])
def test_postgresqls_locks_agree_with_its_wait_events(script, event, holder):
    with BenchedPostgreSQL.running("@postgres") as (work, service):
        sampled = service.sample_waits(3, "-b", script)
        service.stop()
        found = {lock["name"]: lock for lock in locks_of(work)}
        assert next(iter(found)) == event == sampled.most_common(1)[0][0]
        assert found[event]["holders"][0]["caller"] == holder
        for name, seconds in sampled.items():
            assert found[name]["wait_ns"] / 1e9 == pytest.approx(seconds, rel=0.3, abs=1), name
        assert found["LWLock:BufferContent"]["readers"]["acquisitions"] > 1000
        assert event in work.report()["findings"][0]["text"]
        assert not list(work.state_dir.iterdir())


def test_the_default_run_of_postgresql_names_the_set():
    with BenchedPostgreSQL.running("@alloc,@lock") as (work, service):
        service.stop()
        assert any("Add @postgres" in each["text"] for each in work.report()["findings"])
        assert "Add @postgres" in work.monitorprof("locks", "out.txt").stdout
