"""Dumps as they really arrive: many, compressed, repeated, cut short, edited or damaged."""
import gzip
import os
import pty
import random
import re
import resource
import subprocess
import time

import pytest
from dumps import HEADER, function, mallocs, percentile, row, sealed, section, thread, write
from harness import MONITORPROF, ROOT, functions, need
from pytest import approx


def calls(work, *inputs):
    return functions(work.json("report", *inputs))["malloc"]["calls"]


def refusal(work, name="out.txt", **options):
    result = work.monitorprof("report", name, status=2, **options)
    assert not result.stdout
    return result.stderr


def zstd(data):
    return subprocess.run([need("zstd")], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd])
def test_files_folders_and_pipes_read_alike_compressed_or_not(work, compress):
    generator = random.Random(1)
    ticks = [generator.randrange(1, 10**9) for _ in range(400)]
    halves = [(HEADER + "".join(mallocs(ticks) for _ in range(30))).encode() for _ in range(2)]
    data = b"".join(map(compress, halves))
    (work.path / "job").mkdir()
    (work.path / "job/a").write_bytes(data)
    (work.path / "job/slurm.out").write_text("hello\n")
    assert calls(work, "job/a") == calls(work, "job") == 24000
    piped = work.run("sh", "-c", 'cat job/a | "$0" report - --format csv', MONITORPROF)
    assert ",24000,24000," in piped.stdout


@pytest.mark.parametrize("compress", [gzip.compress, zstd])
def test_compressed_data_that_breaks_off_gives_a_warning(work, compress):
    data = compress((HEADER + mallocs([5])).encode()) + compress(mallocs([6]).encode())[:40]
    (work.path / "out.txt").write_bytes(data)
    assert "cut short" in work.monitorprof("report", "out.txt").stderr
    assert calls(work, "out.txt") == 1


def test_damaged_compressed_data_is_an_error(work):
    data = bytearray(gzip.compress((HEADER + mallocs([5])).encode()))
    data[-6] ^= 1
    (work.path / "out.txt").write_bytes(data)
    assert "compressed data is damaged" in refusal(work)


def test_a_later_section_replaces_an_earlier_one(work):
    write(work, mallocs([1], image=5000, end="exec"), mallocs([1, 2, 3], image=5000))
    assert calls(work, "out.txt") == 3


def test_a_process_in_several_inputs_counts_once_at_its_fullest(work):
    write(work, mallocs([1], image=5000, end="running", elapsed=10), name="early")
    write(work, mallocs([1, 2], image=5000, end="running", elapsed=20), name="late")
    write(work, mallocs([1, 2, 3], image=5000, end="killed", elapsed=15), name="final")
    assert calls(work, "early", "late") == calls(work, "late", "early") == 2
    assert calls(work, "final", "late", "final") == calls(work, "late", "final") == 3
    assert "counts once" in work.monitorprof("report", "final", "final").stderr


def test_every_cut_yields_the_whole_sections_and_a_warning(work):
    first = HEADER + mallocs([10, 20])
    second = 'live image=0x1388 pid=9 state=""\n' + mallocs([30], image=5000)
    for length in [*range(1, 60, 3), *range(60, len(second) - 22, 17),
                   *range(len(second) - 22, len(second) - 1)]:
        (work.path / "out.txt").write_text(first + second[:length])
        result = work.monitorprof("report", "out.txt", "--format", "csv")
        assert ",preload,2,2,30," in result.stdout, length
        assert re.search(r"warning: out.txt:\d+", result.stderr), length


def test_a_cut_section_does_not_hide_those_after_it(work):
    write(work, mallocs([1])[:-40], "\n", mallocs([1, 2]))
    assert "out.txt:2: cut short" in work.monitorprof("report", "out.txt").stderr
    assert calls(work, "out.txt") == 2


def test_a_missing_state_is_an_incomplete_process_and_a_warning(work):
    write(work, mallocs([1]), f'live image=0x1388 pid=41 state="{work.path}/gone.state"\n')
    assert [(each["pid"], each["complete"]) for each in work.report()["processes"]] == [
        (7, True), (41, False)]
    assert "process 41" in work.monitorprof("report", "out.txt").stderr
    work.monitorprof("merge", "out.txt", "-o", "merged.txt")
    assert work.report(dump="merged.txt") == work.report()


@pytest.mark.parametrize("edit", [
    lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text,
    lambda text: "\n \n" + text.replace("\n", " \t\n\n"), lambda text: text.rstrip(),
    lambda text: text.replace("\n", "\n# a remark\n  "), lambda text: text.replace(" ", "\t "),
    lambda text: text.replace(" ", "\u00a0")])
def test_what_editors_do_changes_nothing(work, edit):
    path = write(work, mallocs([10, 20, 3000]))
    clean = work.report()
    path.write_bytes(edit(path.read_text()).encode())
    assert work.report() == clean
    assert not work.monitorprof("report", "out.txt").stderr


def test_records_and_keys_of_later_releases_are_skipped(work):
    write(work, "weather sky=blue\n",
          section(function(0, "malloc"), thread(), row(0, [5], colour='"red"'),
                  "energy sum=9\nbuckets 9:1\n"))
    assert functions(work.report())["malloc"]["timed"] == 1


@pytest.mark.parametrize("old, new, line, words", [
    ("dump 1", "dump 2", 1, "newer monitorprof"), ("monitorprof", "hello", 1, "not a monitorprof"),
    ("count=2", "count=3", 11, "does not match its check"), ("count=2", "count=two", 8, "'two'"),
    ("count=2", "count=99999999999999999999", 8, "not a number"),
    ("function=0", "function=4", 8, "function 4 is not defined"),
    (" count=2", "\ncount=2", 9, "wrapped"), (" 20:1", "\n20:1", 11, "wrapped"),
    ("\ntime", " time", 8, "no place"), ('"malloc"', '"mal\nloc"', 6, "not closed"),
    ("10:1 20:1", "20:1 10:1", 10, "rising"), ("process", "prcess", 3, "'process' line"),
    ("thread", "th\0ead", 7, "NUL"), ("\n", "\r", 1, "CR alone")])
def test_damage_is_an_error_with_file_and_line(work, old, new, line, words):
    path = write(work, mallocs([10, 20]))
    path.write_text(path.read_text().replace(old, new))
    message = refusal(work)
    assert f"out.txt:{line}: " in message and words in message


@pytest.mark.parametrize("record", [
    "skipped function=0 count=1", "calls function=0 count=1", "open function=0 start=0",
    "held address=1", "inner 0:0:1:1:0", "time sum=1", "hold sum=1", "blame ticks=1"])
def test_a_record_without_its_owner_is_damage(work, record):
    write(work, section(function(0, "malloc"), record + "\n"))
    assert "belongs to is missing" in refusal(work)


def test_other_things_than_dumps_are_named_for_what_they_are(work):
    (work.path / "wide").write_text(HEADER, encoding="utf-16")
    (work.path / "empty").touch()
    (work.path / "folder").mkdir()
    write(work, sealed("process image=1 end=exit\n"), name="timeless")
    for name, words in {"wide": "UTF-16", "empty": "empty", "folder": "no dump",
                        "absent": "No such file", MONITORPROF: "not a monitorprof dump",
                        "timeless": "no clock rate"}.items():
        assert words in refusal(work, name)


def test_an_endless_line_is_refused_in_little_memory(work):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))

    sanitized = b"__asan_init" in MONITORPROF.read_bytes()
    (work.path / "out.txt").write_bytes(gzip.compress(HEADER.encode() + b"x" * (100 << 20), 1))
    assert "limit of 16 MiB" in refusal(work, preexec_fn=None if sanitized else cap)


def original(cycles):
    return "Processor clock: 2100.000\n" + "".join(f"{each:20}\n" for each in cycles)


def test_the_original_format_is_read_directly(work):
    generator = random.Random(2)
    cycles = [int(generator.lognormvariate(6, 2)) for _ in range(3000)]
    (work.path / "a").write_text(original(cycles))
    (work.path / "b").write_text(original(cycles).replace("\n", "\r\n").replace(".", ","))
    report = work.json("report", "a", "b")
    [measured] = report["functions"]
    assert (measured["calls"], report["probe_ns"]) == (6000, None)
    assert measured["total_ns"] == approx(2 * sum(cycles) / 2.1, rel=1e-9)
    assert measured["p99_ns"] == approx(percentile(cycles, 990) / 2.1, rel=0.008)
    work.monitorprof("merge", "a", "b", "-o", "out.txt")
    assert work.report() == report


def test_the_original_format_cut_short_or_damaged(work):
    (work.path / "out.txt").write_text(original([500, 123456])[:-3])
    assert "out.txt:3: cut short" in work.monitorprof("report", "out.txt").stderr
    assert work.report()["functions"][0]["calls"] == 1
    (work.path / "out.txt").write_text(original([500]) + "12 monkeys\n")
    assert "out.txt:3: " in refusal(work)


def test_merging_is_associative_and_changes_no_report(work):
    for rank, name in enumerate("abc"):
        write(work, mallocs([300 * rank + 1, 5000], hz=10**9 + rank * 10**8, rank=rank), name=name)
    work.monitorprof("merge", "a", "b", "-o", "ab")
    work.monitorprof("merge", "b", "c", "-o", "bc")
    whole = work.monitorprof("merge", "a", "b", "c").stdout
    assert whole == work.monitorprof("merge", "ab", "c").stdout
    assert whole == work.monitorprof("merge", "a", "bc").stdout
    work.monitorprof("merge", "ab", "bc", "-o", "ab")
    assert work.json("report", "ab") == work.json("report", "a", "b", "c")


def test_a_failed_merge_leaves_its_output_as_it_was(work):
    before = write(work, mallocs([1])).read_text()
    write(work, mallocs([1]).replace("count=1", "count=2"), name="bad")
    work.monitorprof("merge", "out.txt", "bad", "-o", "out.txt", status=2)
    assert (work.path / "out.txt").read_text() == before
    assert sorted(path.name for path in work.path.iterdir()) == ["bad", "out.txt"]


def test_long_work_shows_progress_on_a_terminal_and_erases_it(work):
    write(work, mallocs([1]))
    os.mkfifo(work.path / "slow")
    ours, theirs = pty.openpty()
    child = subprocess.Popen([MONITORPROF, "merge", "slow", "out.txt", "-o", "merged"],
                             cwd=work.path, stderr=theirs)
    with open(work.path / "slow", "w") as slow:
        time.sleep(0.4)
        slow.write(HEADER)
    assert child.wait() == 0
    os.set_blocking(ours, False)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"1 of 2" in shown and shown.endswith(b"\r\x1b[K")


def test_a_stored_dump_of_version_1_still_reads_the_same(work):
    """Its program made a thread wait 20 ms for a mutex, then 20 small and 10 large mallocs."""
    report = work.report("--by", "size", dump=ROOT / "tests/fixtures/dump-version-1.txt")
    found = functions(report)
    assert {name: each["calls"] for name, each in found.items()} == {
        "malloc": 30, "calloc": 1, "free": 32, "pthread_mutex_lock": 2, "pthread_mutex_unlock": 2}
    assert [(each["key"], each["calls"]) for each in found["malloc"]["by"]] == [
        ("17-32 B", 20), ("2-4 KiB", 10)]
    lock = found["pthread_mutex_lock"]
    assert (lock["contended"], lock["max_ns"]) == (1, approx(53284738 / 2.596121948))
    assert found["calloc"]["events"]["page-faults"]["total"] == 1
    assert [(each["command"], each["complete"], each["threads"])
            for each in report["processes"]] == [(["./sample"], True, 2)]
    assert [each["pattern"] for each in report["unresolved"]] == ["mallco"]
