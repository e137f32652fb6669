"""Kills, crowds and shortages: the program runs as it would have, and the report stays true."""
import collections
import mmap
import random
import re
import resource
import signal
import struct
import time
from pathlib import Path

import pytest
from harness import MEASURE, MONITORPROF, functions, long, need, need_namespaces, notes, tell
from machine import need_to_lock_memory

SELECTION = "@alloc,@lock,one_step"
STARTING, WORKING, ENDING = range(3)
MIB = 1 << 20


@pytest.fixture
def crowds(build):
    return build("trust/crowds.c")


def counts(report):
    return [functions(report).get(name, {"calls": 0})["calls"] for name in ("valloc", "one_step")]


def state_bytes(work):
    return sum(path.stat().st_blocks * 512 for path in work.state_dir.iterdir())


class Victim:
    """A run of `publishes_progress`, which tells how far it has come."""

    def __init__(self, work, program, selection):
        with open(work.path / "progress", "w+b") as file:
            file.truncate(24)
            self.progress = mmap.mmap(file.fileno(), 24)
        (work.path / "out.txt").unlink(missing_ok=True)
        self.child = work.start(program, "publishes_progress", "progress", functions=selection)

    def read(self):
        return struct.unpack("3q", self.progress)

    def reach(self, phase):
        while self.read()[0] < phase and self.child.poll() is None:
            time.sleep(0.00005)
        return time.monotonic()


def time_phases(work, program, selection):
    victim = Victim(work, program, selection)
    moments = [victim.reach(phase) for phase in (STARTING, WORKING, ENDING, ENDING + 1)]
    return [after - before for before, after in zip(moments, moments[1:])]


@pytest.mark.parametrize("kills", [15, long(250)])
@pytest.mark.parametrize("selection", ["@alloc,@lock", SELECTION])
def test_a_kill_at_any_moment_loses_no_completed_call(work, crowds, selection, kills):
    chance, hits = random.Random(8), collections.Counter()
    lengths = [min(tries) for tries in zip(*(time_phases(work, crowds, selection) for _ in "abc"))]
    for _ in range(50 * kills):
        if sum(hits.values()) >= kills and len(hits) == 3:
            return
        aim = min(range(3), key=hits.__getitem__)
        victim = Victim(work, crowds, selection)
        victim.reach(aim)
        time.sleep(chance.uniform(0, lengths[aim]))
        victim.child.kill()
        victim.child.communicate()
        work.started.clear()
        phase, begun, completed = victim.read()
        if victim.child.returncode == -signal.SIGKILL:
            hits[phase] += 1
        dump = work.path / "out.txt"
        if phase == STARTING and not (dump.exists() and dump.stat().st_size):
            continue
        # The first reading recovers the process into the dump, where the second must find it.
        report = work.report()
        assert counts(report) == counts(work.report())
        for calls in counts(report)[:1 + ("one_step" in selection)]:
            assert completed <= calls <= begun
        if phase == WORKING:
            assert [process["complete"] for process in report["processes"]] == [False]
    pytest.fail(f"the kills did not reach every phase: {hits}")


@pytest.mark.parametrize("scenario, count, most_mib", [
    ("short_threads", 3000, 8), long("short_threads", 100_000, 8),
    ("live_threads", 200, 8), long("live_threads", 2000, 64),
    ("forks", 200, 1), long("forks", 5000, 1),
    ("locks_its_memory", 1000, 8)])
def test_a_crowd_is_counted_exactly_in_bounded_memory(work, crowds, scenario, count, most_mib):
    if scenario == "locks_its_memory":
        need_to_lock_memory()
    child = work.start(crowds, scenario, count, functions=SELECTION)
    assert child.stdout.readline() == "done\n"
    assert state_bytes(work) < most_mib * MIB
    child.communicate()
    report = work.report()
    assert child.returncode == 0 and counts(report) == [count, count]
    assert functions(report)["valloc"]["timed"] == count and not state_bytes(work)
    assert sum(1 + each.get("earlier", 0) for each in report["processes"]) == 1 + (
        count if scenario == "forks" else 0)


@pytest.mark.parametrize("rounds, period_s", [(100, 0), long(3000, 0.2)])
def test_a_soak_leaves_memory_flat(work, crowds, rounds, period_s):
    child = work.start(crowds, "serves", functions=SELECTION)
    process, sizes, due = Path(f"/proc/{child.pid}"), [], time.monotonic()
    for _ in range(2):
        for _ in range(rounds // 2):
            assert tell(child) == "done"
            due += period_s
            time.sleep(max(0, due - time.monotonic()))
        private_kib = int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1])
        sizes.append((state_bytes(work), private_kib * 1024, len(list((process / "fd").iterdir()))))
    print("state, private memory and descriptors, halfway and at the end:", sizes)
    state, private, descriptors = (after - before for before, after in zip(*sizes))
    # Rare durations fill new buckets: 1 to 2.5 MiB each time the threads so far double.
    assert state < 3 * MIB and private < MIB // 4 and descriptors == 0
    assert counts(work.report()) == [rounds * 2000] * 2


def in_own_mounts(work, crowds, setup, then="", **settings):
    """Runs 100 live threads after `setup` has changed the mounts, and reads the dump in there."""
    variables = " ".join(f"{name}={value}" for name, value in work.preloaded(**settings).items())
    (work.path / "disk").mkdir()
    return work.run(*need_namespaces("--mount"), "sh", "-ec", f"""
        fill() {{ cat /dev/zero >"$1/filler" 2>/dev/null || true; }}
        {setup}
        env -u MONITORPROF_STATE_DIR {variables} {crowds} live_threads 100
        {then}""")


@pytest.mark.parametrize("setup, note, all_timed", [
    ("mount -t tmpfs -o size=1m none /dev/shm; fill /dev/shm", "no space left", True),
    ("mount -t tmpfs -o size=256k none /dev/shm", "could not grow", False),
    ("mount -t tmpfs -o size=8m none /dev/shm; fallocate -l 7M /dev/shm/x", "no space left", True),
    ("mount -t tmpfs -o ro none /dev/shm", "read-only", True),
    ("mount -t tmpfs none /dev", "no such file", True),
], ids=["full", "filling", "nearly full", "read-only", "missing"])
def test_counts_are_exact_whatever_ails_dev_shm(work, crowds, setup, note, all_timed):
    result = in_own_mounts(work, crowds, setup, functions=SELECTION)
    report = work.report()
    assert (result.stdout, result.stderr, counts(report)) == ("done\n", "", [100, 100])
    assert note in notes(report) and (functions(report)["valloc"]["timed"] == 100) == all_timed


@pytest.mark.parametrize("setup, cause", [
    ("mount -t tmpfs -o size=64k none disk; fill disk", "no space left"),
    ("mount -t tmpfs -o ro none disk", "read-only")], ids=["full", "read-only"])
def test_a_disk_that_takes_no_dump_costs_one_line(work, crowds, setup, cause):
    result = in_own_mounts(work, crowds, f"mount -t tmpfs none /dev/shm; {setup}", "ls /dev/shm",
                           output="disk/out.txt")
    assert result.stdout == "done\n" and re.fullmatch(f"monitorprof: .*{cause}.*\n", result.stderr)


def test_the_disk_may_fill_at_any_byte_of_a_row(work, crowds):
    """The selection's length moves the rows against the writer's buffer."""
    variables = " ".join(f"{name}={value}" for name, value
                         in work.preloaded(output="disk/out.txt").items())
    result = in_own_mounts(
        work, crowds, "mount -t tmpfs none /dev/shm; mount -t tmpfs -o size=4k none disk",
        f"""for width in $(seq 60); do
                env {variables} MONITORPROF_FUNCTIONS=@alloc,$(printf %0${{width}}d 0) \\
                    {crowds} live_threads 100
            done""", output="disk/out.txt")
    assert result.stdout == "done\n" * 61


def test_a_dump_that_found_the_disk_full_is_whole_once_there_is_room(work, crowds):
    result = in_own_mounts(
        work, crowds, "mount -t tmpfs none /dev/shm; mount -t tmpfs -o size=4k none disk",
        f"mount -o remount,size=8m disk; {MONITORPROF} report disk/out.txt; cp disk/out.txt .",
        output="disk/out.txt", functions=SELECTION)
    assert re.fullmatch("monitorprof: .*no space left.*\n", result.stderr)
    assert counts(work.report()) == [100, 100]


def under_limit(work, limit, *command, **settings):
    return work.run(*command, status=None, env=work.preloaded(**settings) if settings else None,
                    preexec_fn=lambda: resource.setrlimit(limit[0], (limit[1], limit[1])))


@pytest.mark.parametrize("settings", [{"functions": "@alloc"}, {"functions": SELECTION},
                                      {"trace": "all", "events": "page-faults"}], ids=str)
@pytest.mark.parametrize("kind, values", [
    (resource.RLIMIT_AS, [size * MIB // 2 for size in (14, 15, 16, 18, 20, 24, 32, 64)]),
    (resource.RLIMIT_NOFILE, [4, 5, 6, 16]),
    (resource.RLIMIT_FSIZE, [0, 100, 4096, MIB, 16 * MIB])], ids=["as", "nofile", "fsize"])
def test_a_tight_limit_costs_numbers_only_with_a_reason(work, build, kind, values, settings):
    program = build("trust/confined.c")
    for value in values:
        (work.path / "out.txt").unlink(missing_ok=True)
        result = under_limit(work, (kind, value), program, "plain", 1000, **settings)
        assert (result.returncode, result.stdout) == (0, "secure=0\n"), value
        if result.stderr:
            assert re.fullmatch("monitorprof: .*ulimit.*\n", result.stderr) and value != values[-1]
            continue
        report = work.report()
        wrapped, named = counts(report)
        assert wrapped == 1000 and (named == 1000 or report["unresolved"]
                                    or settings.get("functions") != SELECTION), value


def test_the_librarys_share_of_the_address_space_is_small(work):
    def size_kib(env):
        return int(work.run(need("grep"), "VmSize", "/proc/self/status", env=env).stdout.split()[1])

    # The manual says under 3.5 MiB, and runs differ by 64 KiB.
    assert 0 < size_kib({"LD_PRELOAD": MEASURE}) - size_kib({}) < 3.5 * 1024
