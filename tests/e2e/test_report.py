"""The report's arithmetic and its three formats, on dumps whose contents are known."""
import csv
import fcntl
import io
import os
import pty
import random
import re
import struct
import subprocess
import termios

import pytest
from dumps import (GHZ, distribution, function, interval, mallocs, percentile, row, section, thread,
                   write)
from harness import MONITORPROF, functions
from pytest import approx

PERCENTILES = {"p50_ns": 500, "p90_ns": 900, "p99_ns": 990, "p999_ns": 999}


def rows(work, by, name="malloc", *options):
    return {each["key"]: each for each in functions(work.report("--by", by, *options))[name]["by"]}


def on_terminal(work, *arguments, columns=80, env=None):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    child = subprocess.Popen([MONITORPROF, *arguments], cwd=work.path, stdout=theirs,
                             env=work.environment({"TERM": "xterm", **(env or {})}))
    os.close(theirs)
    output = b""
    try:
        while chunk := os.read(ours, 65536):
            output += chunk
    except OSError:  # how a terminal says that its other end has closed
        pass
    os.close(ours)
    assert child.wait() == 0
    return output.decode()


@pytest.mark.parametrize("seed", range(6))
def test_different_clocks_merge_exactly_and_percentiles_stay_within_one_percent(work, seed):
    generator = random.Random(seed)
    parts, times = [], []
    for hz in 24_000_000, GHZ, 2_100_000_123, 3_700_000_000:
        ticks = [int(2 ** generator.uniform(0, 8 + 7 * seed)) for _ in range(500)]
        parts.append(mallocs(ticks, hz=hz))
        times += [each * 1e9 / hz for each in ticks]
    write(work, *parts)
    malloc = functions(work.report())["malloc"]
    assert (malloc["calls"], malloc["timed"], malloc["estimated"]) == (2000, 2000, False)
    for field, exact in {"total_ns": sum(times), "min_ns": min(times), "max_ns": max(times),
                         "mean_ns": sum(times) / 2000}.items():
        assert malloc[field] == approx(exact, rel=1e-12, abs=1e-3)
    for field, per_mille in PERCENTILES.items():
        assert malloc[field] == approx(percentile(times, per_mille), rel=0.008)


def test_percentiles_never_leave_the_range_of_the_calls(work):
    write(work, mallocs([1_000_001] * 10))
    malloc = functions(work.report())["malloc"]
    assert {malloc[field] for field in PERCENTILES} == {1_000_001}


def test_contended_calls_do_not_bias_a_sampled_distribution(work):
    write(work, section(function(1, "lock", "lock"), thread(), "skipped function=1 count=9900\n",
                        row(1, [20] * 100), row(1, [5000] * 200, contended=1), sample=100))
    lock = functions(work.report())["lock"]
    assert (lock["calls"], lock["timed"], lock["estimated"]) == (10200, 300, True)
    assert (lock["p50_ns"], lock["p90_ns"], lock["p99_ns"]) == (20, 20, 5000)
    assert lock["total_ns"] == 10000 * 20 + 200 * 5000
    text = work.monitorprof("report", "out.txt").stdout
    assert re.search(r"^lock +10,200 +~1.20 ms", text, re.M) and "once: ~1.20 ms" in text


def test_processes_in_which_sampling_picked_nothing_still_weigh_in_the_total(work):
    start = function(0, "malloc", "alloc") + thread()
    write(work, section(start, "skipped function=0 count=9\n", row(0, [50], size=4), sample=100),
          section(start, "skipped function=0 count=90\n", sample=100))
    assert functions(work.report())["malloc"]["total_ns"] == 100 * 50
    by_size = rows(work, "size")
    assert {key: each["calls"] for key, each in by_size.items()} == {
        "0-16 B": 10, "(not sampled)": 90}
    assert by_size["0-16 B"]["calls_estimated"]


def test_a_function_with_no_timed_call_has_a_reason_and_no_zeros(work):
    write(work, section(function(1, "longjmp"), function(2, "unused"), thread(),
                        row(1, [], count=3)))
    report = functions(work.report())
    assert report["longjmp"]["calls"] == 3
    assert all(report["longjmp"][field] is None for field in ["total_ns", "min_ns", *PERCENTILES])
    assert report["unused"]["reason"] == "never called"
    text = work.monitorprof("report", "out.txt").stdout
    assert re.search(r"^longjmp +3( +-){6}$", text, re.M)
    assert "calls of longjmp" in text and "Never called: unused" in text


def test_nested_and_recursive_time_counts_once_and_idle_time_goes_last(work):
    write(work, section(function(0, "malloc"), function(1, "_Znwm"), function(2, "walk"),
                        function(3, "cond_wait", "wait"), thread(), row(0, [70]),
                        row(1, [100], self=30), row(2, [10, 25], self=25, recursive=10),
                        row(3, [9000])))
    report = work.report()
    assert [(each["readable"], each["total_ns"], each["self_ns"])
            for each in report["functions"]] == [
        ("operator new(unsigned long)", 100, 30), ("malloc", 70, 70), ("walk", 25, 25),
        ("cond_wait", 9000, 9000)]
    assert (report["total_ns"], report["idle_ns"]) == (125, 9000)


def test_breakdowns_add_up_and_are_labelled(work):
    start = function(0, "malloc", "alloc") + "site id=1 0:0x10\n"
    write(work, section(start, thread(1, "a"), row(0, [10, 20], size=4, site=1), thread(2, "b"),
                        row(0, [400], size=12), rank=0),
          section(start, thread(9, "c"), row(0, [30], size=4, site=1), pid=9, rank=1, host='"far"'))
    expected = {"thread": {"2 b": 400, "9 c": 30, "1 a": 30},
                "process": {"7 prog": 430, "9 prog": 30},
                "size": {"0-16 B": 60, "2-4 KiB": 400},
                "rank": {"0": 430, "1": 30}, "host": {"lab": 430, "far": 30}}
    for by, totals in expected.items():
        assert [(key, each["total_ns"]) for key, each in rows(work, by).items()] == list(
            totals.items())
    assert [each["calls"] for each in rows(work, "caller").values()] == [1, 3]
    assert "(other callers)" in rows(work, "caller")


def test_rows_past_the_limit_are_summed_in_one(work):
    write(work, section(function(0, "malloc"),
                        *(thread(tid) + row(0, [tid]) for tid in range(1, 21))))
    text = work.monitorprof("report", "out.txt", "--by", "thread", "-n", "5").stdout
    assert re.search(r"^  \(15 more\) +15 +120 ns", text, re.M)


def warm_up(**options):
    return section(function(0, "malloc"), thread(), row(0, [8000] * 10 + [1000] * 300),
                   interval(0, 0, GHZ, [8000] * 10), interval(0, GHZ, GHZ, [1000] * 100),
                   interval(0, 3 * GHZ, GHZ, [1000] * 200), elapsed=4 * GHZ, **options)


def test_from_and_to_choose_whole_intervals_and_say_which(work):
    write(work, warm_up())
    report = work.report("--from", "900ms", "--to", "2.2")
    malloc = functions(report)["malloc"]
    assert (malloc["calls"], malloc["total_ns"], malloc["max_ns"]) == (100, 100_000, 1000)
    assert malloc["p50_ns"] == approx(1000, rel=0.07)
    assert report["window"] == {"from_ns": GHZ, "to_ns": 2 * GHZ, "interval_ns": GHZ}
    assert report["total_ns"] is None
    text = work.monitorprof("report", "out.txt", "--from", "1s").stdout
    assert "Covers 1.00 s to 4.00 s" in text and "within 7%" in text


def test_the_timeline_lines_up_processes_that_started_apart(work):
    late = section(function(0, "malloc"), interval(0, 0, GHZ // 4, [50] * 7), after_ns=3 * GHZ)
    for order in (late, warm_up()), (warm_up(), late):
        write(work, *order)
        assert [(each["start_ns"], each["calls"], each["calls_per_s"])
                for each in rows(work, "time").values()] == [
            (0, 10, 10), (GHZ, 100, 100), (3 * GHZ, 207, 207)]
    assert "no timed call ended for 1.00 s" in work.monitorprof("report", "out.txt", "--by",
                                                                "time").stdout


def test_events_have_totals_ratios_and_reasons(work):
    write(work, section('counter id=0 name="instructions:u" read=user probe=40\n'
                        'counter id=1 name="cycles:u" read=user probe=50\n'
                        'counter id=2 name="LLC-loads" reason="no such counter"\n',
                        function(0, "malloc"), thread(), row(0, [9] * 4),
                        distribution("event id=0", [140, 140, 140, 540]),
                        distribution("event id=1 missed=2", [150, 150])))
    malloc = functions(work.report())["malloc"]
    instructions = malloc["events"]["instructions:u"]
    assert (instructions["total"], instructions["p50"], instructions["max"]) == (960, 140, 540)
    assert instructions["probe_share"] == approx(160 / 960, rel=1e-5)
    assert malloc["events"]["cycles:u"]["total"] == 600
    assert malloc["events"]["LLC-loads"] == {"total": None, "p50": None, "max": None,
                                             "reason": "no such counter"}
    assert malloc["ratios"] == {"IPC": 2}
    text = work.monitorprof("report", "out.txt").stdout
    assert re.search(r"IPC +2$", text, re.M) and "LLC-loads: no such counter" in text


@pytest.mark.parametrize("counts, ratios", [
    ({"instructions:u": 600, "cycles": 1200}, {}),
    ({"instructions:k": 50, "instructions:u": 600, "cycles": 1200, "cycles:u": 200}, {"IPC": 3})])
def test_a_ratio_never_mixes_privileges(work, counts, ratios):
    write(work, section(
        *(f'counter id={i} name="{name}" read=user probe=0\n' for i, name in enumerate(counts)),
        function(0, "malloc"), thread(), row(0, [9]),
        *(distribution(f"event id={i}", [count]) for i, count in enumerate(counts.values()))))
    assert functions(work.report())["malloc"].get("ratios", {}) == ratios


def test_a_pattern_is_unresolved_only_if_no_process_of_the_run_resolved_it(work):
    typo = 'unresolved pattern="mallco" reason="no such symbol"\n'
    write(work, section(typo, 'unresolved pattern="inflate" reason="no such symbol"\n'),
          section(typo, 'note kind=limit text="too many sites"\n'))
    report = work.report()
    assert [each["pattern"] for each in report["unresolved"]] == ["mallco"]
    assert report["notes"] == [{"kind": "limit", "text": "too many sites", "processes": 1}]


def test_imbalance_names_slow_and_fast_outliers_and_no_others(work):
    totals = [100, 104, 97, 101, 310, 99, 12, 103]
    write(work, *(mallocs([total * 1_000_000], rank=rank) for rank, total in enumerate(totals)))
    [imbalance] = work.report()["imbalance"]
    assert [each["rank"] for each in imbalance["outliers"]] == [4, 6]
    assert (imbalance["max_rank"], imbalance["mean_ns"]) == (4, sum(totals) * 1e6 / 8)
    assert "rank 4 (310 ms), rank 6 (12.0 ms)" in work.monitorprof("report", "out.txt").stdout


@pytest.fixture
def mixed(work):
    write(work, section(function(0, "malloc", "alloc"), function(1, "free", "free"),
                        function(2, "pthread_mutex_lock", "lock"),
                        function(3, "_ZN2ns3getEi", library="libns.so.1"), thread(),
                        row(0, [100] * 50), row(1, [20] * 90), row(2, [30, 90000]), row(3, [7])))
    return work


@pytest.mark.parametrize("options, names", [
    ([], "pthread_mutex_lock malloc free _ZN2ns3getEi"),
    (["--sort", "calls"], "free malloc pthread_mutex_lock _ZN2ns3getEi"),
    (["--sort", " P50 "], "malloc pthread_mutex_lock free _ZN2ns3getEi"),
    (["--sort", "name"], "free malloc _ZN2ns3getEi pthread_mutex_lock"),
    (["-f", "@alloc"], "malloc free"),
    (["-f", "-@alloc"], "pthread_mutex_lock _ZN2ns3getEi"),
    (["-f", "ns::get, pthread_*,"], "pthread_mutex_lock _ZN2ns3getEi"),
    (["-f", "libns*:*"], "_ZN2ns3getEi"),
    (["--min-calls", "51"], "free"),
    (["--pid", "8"], ""),
    (["--rank", "0"], "")])
def test_sorting_and_filters(mixed, options, names):
    assert list(functions(mixed.report(*options))) == names.split()


def test_the_default_text_has_numbers_a_shape_objects_and_the_probe(mixed):
    text = mixed.monitorprof("report", "out.txt").stdout
    assert re.search(r"^malloc +50 +5.00 us +4.00 us( +100 ns){5} +█ +libc.so.6$", text, re.M)
    header, malloc = (next(line for line in text.splitlines() if line.startswith(start))
                      for start in ("function", "malloc"))
    assert malloc.index("█") == header.index("100ns")
    assert "empty call reads as 20.0 ns" in text and "adds 35.0 ns" in text
    assert "\x1b" not in text


def test_full_histograms_hold_every_call(work):
    write(work, mallocs([22] * 90 + [45] * 9 + [7000]))
    text = work.monitorprof("report", "out.txt", "--histogram").stdout
    assert re.search(r"^ +20.0 ns +90 +90.0% +█+ +p50 p90$", text, re.M)
    assert re.search(r"^ +7.00 us +1 +1.0% +▌ +p99.9$", text, re.M)
    assert functions(work.report("--histogram"))["malloc"]["histogram"] == [
        {"ns": 22, "calls": 90}, {"ns": 45, "calls": 9}, {"ns": 7000, "calls": 1}]


@pytest.mark.parametrize("columns", [72, 80, 120, 200])
def test_a_terminal_gets_colour_and_lines_that_fit(mixed, columns):
    coloured = on_terminal(mixed, "report", "out.txt", "--histogram", columns=columns)
    plain = on_terminal(mixed, "report", "out.txt", "--histogram", columns=columns,
                        env={"NO_COLOR": "1"})
    assert coloured != plain == re.sub(r"\x1b\[\d+m", "", coloured)
    assert max(len(line) for line in plain.splitlines()) <= columns
    assert all(word in plain for word in ["pthread_mutex_lock", "p90", "p99.9", "total"])


def test_odd_names_stay_text(work):
    name = b'=cmd(),"x"\x1b[2J\n\xff\xc3\xa9'
    write(work, section(function(0, name), thread(1, name), row(0, [5])))
    repaired = name.decode(errors="replace")
    assert work.report()["functions"][0]["name"] == repaired
    text = work.monitorprof("report", "out.txt", "--by", "thread", "--histogram").stdout
    assert "\x1b" not in text and '"x"\\x1b[2J\\x0a\ufffdé' in text


def test_csv_agrees_with_json(mixed):
    text = mixed.monitorprof("report", "out.txt", "--format", "csv", "--by", "thread").stdout
    records = list(csv.DictReader(io.StringIO(text)))
    report = functions(mixed.report())
    assert [record["name"] for record in records] == list(report)
    for record in records:
        assert record["key"] == "1 main"
        assert all(float(record[field]) == report[record["name"]][field]
                   for field in ["calls", "total_ns", "max_ns", *PERCENTILES])


@pytest.mark.parametrize("arguments, words", [
    ([], "expected FILE"), (["out.txt", "--by", "colour"], "thread|process"),
    (["out.txt", "--nonsense"], "--nonsense"), (["out.txt", "--from", "soon"], "1.5s"),
    (["out.txt", "--from", "2s", "--to", "1s"], "later"), (["out.txt", "-f", "@nope"], "@nope"),
    (["out.txt", "--from", "1s", "--by", "caller"], "cannot go with"),
    (["out.txt", "-o", "no/such/folder"], "cannot write")])
def test_bad_usage_exits_2_and_says_what_is_accepted(mixed, arguments, words):
    result = mixed.monitorprof("report", *arguments, status=2)
    assert words in result.stderr and not result.stdout


@pytest.mark.parametrize("command", ["report", "record", "ctl", "merge", "list", "doctor"])
def test_help_has_examples(work, command):
    assert f"\n  monitorprof {command}" in work.monitorprof(command, "--help").stdout


def test_estimated_rows_add_up_to_the_exact_count(work):
    write(work, section(function(0, "malloc", "alloc"), thread(), "skipped function=0 count=100\n",
                        *(row(0, [50], size=size) for size in (4, 5, 6)), sample=30))
    (malloc,) = work.report("--by", "size")["functions"]
    assert sorted(each["calls"] for each in malloc["by"]) == [34, 34, 35]
    assert malloc["calls"] == 103 and all(each["calls_estimated"] for each in malloc["by"])
