import gzip
import json
import random

import dumps
import pytest
from harness import PROGRAMS, functions

NAMES = ["malloc", "free", "calloc", "realloc"]


def noisy_run(rng, slowdown):
    """Runs differ by 3%, and one in ten is disturbed: its slowest calls take far longer."""
    rows = []
    for number in range(len(NAMES)):
        scale = 1000 * rng.lognormvariate(0, 0.03) * (slowdown if number == 0 else 1)
        ticks = [round(scale * rng.lognormvariate(0, 0.3)) for _ in range(200)]
        if rng.random() < 0.1:
            ticks[:3] = [100 * tick for tick in ticks[:3]]
        rows.append(dumps.row(number, ticks))
    return dumps.section(*(dumps.function(*each) for each in enumerate(NAMES)), dumps.thread(),
                         *rows, run=rng.getrandbits(60))


def write_runs(work, folder, rng, slowdown=1.0):
    for run in range(5):
        dumps.write(work, noisy_run(rng, slowdown), name=f"{folder}/{run}.txt")


def write_steady(work, folder, ticks, runs=3):
    for run in range(runs):
        dumps.write(work, dumps.mallocs(ticks, run=next(dumps.IMAGES)), name=f"{folder}/{run}.txt")


def gate(work, rule):
    return work.monitorprof("diff", "a", "b", "--fail-if", rule, status=None).returncode


def test_noise_is_rarely_flagged_and_a_quarter_slower_always_is(work):
    rng = random.Random(6)
    false_alarms = 0
    for _ in range(20):
        write_runs(work, "a", rng)
        write_runs(work, "b", rng)
        verdicts = {function["verdict"] for function in work.json("diff", "a", "b")["functions"]}
        false_alarms += verdicts != {"within noise"} or gate(work, "p50>5%,p99>5%,total>5%")
        write_runs(work, "b", rng, slowdown=1.25)
        assert functions(work.json("diff", "a", "b"))["malloc"]["verdict"] == "slower"
        assert gate(work, "malloc:p50>10%") == 1
    assert false_alarms <= 1


def test_real_runs_show_a_planted_slowdown(work, build):
    grind = build("sharing/grind.c")
    for folder in "ab":
        (work.path / folder).mkdir()
    for run in range(10):
        for folder, steps in (("a", 2000), ("b", 3000)):
            work.measure(grind, steps, functions="grind", output=f"{folder}/{run}.txt")
    changed = functions(work.json("diff", "a", "b"))["grind"]
    assert changed["calls"]["before"] == changed["calls"]["after"] == 2000
    assert changed["p50_ns"]["change_percent"] == pytest.approx(50, abs=20)
    assert gate(work, "grind:p50>10%") == 1
    assert gate(work, "grind:p50>200%,calls>0") == 0


def test_single_runs_give_the_change_and_say_that_the_noise_is_unknown(work):
    dumps.write(work, dumps.mallocs([100] * 10), name="a")
    dumps.write(work, dumps.mallocs([250] * 20, hz=2 * dumps.GHZ), name="b")
    malloc = functions(work.json("diff", "a", "b"))["malloc"]
    assert [malloc[field]["change_percent"] for field in ("calls", "total_ns", "p99_ns")] \
        == [100, 150, 25]
    assert malloc["p99_ns"]["real"] is None
    assert malloc["histogram"] == {"before": [[100, 10]], "after": [[125, 20]]}
    text = work.monitorprof("diff", "a", "b").stdout
    assert "noise is unknown" in text and "+25.0%" in text and text.count("100% \u2588") == 2


@pytest.mark.parametrize("rule, status", [
    ("malloc:p99>10%", 1), ("malloc:p99>30%", 0), ("mall*:mean>20ns", 1), ("mean>30ns", 0),
    ("@alloc:calls>0", 1), ("malloc:calls>1", 0), ("malloc:calls>5%", 1), ("p50<1%", 0),
    ("mallco:p99>10%", 2), ("malloc:p99", 2)])
def test_rules_set_the_exit_status(work, rule, status):
    write_steady(work, "a", [100] * 10)
    write_steady(work, "b", [125] * 11)
    assert gate(work, rule) == status


def test_a_change_within_the_noise_breaks_no_rule_and_says_so(work):
    for run, (before, after) in enumerate([(100, 130), (160, 90), (70, 170)]):
        dumps.write(work, dumps.mallocs([before], run=run + 1), name=f"a/{run}")
        dumps.write(work, dumps.mallocs([after], run=run + 1), name=f"b/{run}")
    assert "within the noise" in work.monitorprof("diff", "a", "b", "--fail-if", "p50>10%").stdout


def test_a_function_that_was_not_measured_is_not_one_without_calls(work):
    dumps.write(work, dumps.mallocs([100]), name="a")
    found = dumps.function(1, "parse").replace("preload", "patch")
    dumps.write(work, dumps.section(dumps.function(0, "calloc"), found, dumps.thread(),
                                    dumps.row(0, [50]), dumps.row(1, [50])), name="b")
    rows = functions(work.json("diff", "a", "b"))
    assert (rows["calloc"]["calls"]["before"], rows["malloc"]["calls"]["after"]) == (0, 0)
    assert (rows["parse"]["calls"]["before"], rows["parse"]["verdict"]) == (None, "not measured")
    assert [gate(work, rule) for rule in ("calloc:calls>50%", "malloc:calls<50%", "malloc:p50>1%",
                                          "parse:calls>0")] == [1, 1, 0, 2]


def test_the_files_of_one_run_or_one_job_are_one_run(work):
    for job in range(3):
        for rank in range(4):
            dumps.write(work, dumps.mallocs([100], rank=rank, run=next(dumps.IMAGES)),
                        name=f"a/{job}-{rank}")
            dumps.write(work, dumps.mallocs([100], run=job + 1), name=f"b/{rank}-{job}")
    result = work.json("diff", "a", "b")
    assert (result["before"]["runs"], result["after"]["runs"]) == (3, 3)
    calls = functions(result)["malloc"]["calls"]
    assert (calls["before"], calls["after"]) == (4, 4)


def test_call_sites_match_by_name_when_lines_and_addresses_move(work, build):
    moved = work.path / "moved.c"
    moved.write_text("\n" * 40 + (PROGRAMS / "sharing/orders.c").read_text())
    work.measure(build("sharing/orders.c"), 10, output="a")
    work.measure(build(moved, "-falign-functions=256"), 30, output="b")
    malloc = functions(work.json("diff", "a", "b", "--by", "caller"))["malloc"]
    assert {row["key"]: (row["calls"]["before"], row["calls"]["after"]) for row in malloc["by"]} \
        == {"take_order": (20, 60), "new_label < take_order": (20, 60)}


def test_the_original_format_compressed_or_not(work):
    (work.path / "a").write_text("Processor clock: 2000.000\n" + f"{200:20}\n" * 3)
    (work.path / "b").write_bytes(gzip.compress(f"Processor clock: 1000.000\n{150:20}\n".encode()))
    (row,) = work.json("diff", "a", "b")["functions"]
    assert (row["p50_ns"]["before"], row["p50_ns"]["after"]) == (100, 150)


def test_markdown_keeps_names_as_text(work):
    for name in "ab":
        dumps.write(work, dumps.section(dumps.function(0, "a|b<i>*_c_d\x1b"), dumps.thread(),
                                        dumps.row(0, [100])), name=name)
    text = work.monitorprof("diff", "a", "b", "--format", "markdown").stdout
    assert r"| a\|b\<i\>\*\_c_d\\x1b | 1 | 0% | 80.0 ns | 0% |" in text


def write_tails(work, folder, ticks, tails):
    for run, tail in enumerate(tails):
        dumps.write(work, dumps.mallocs([ticks] * 90 + [tail] * 10, run=run + 1),
                    name=f"{folder}/{run}")


def outcome(work, rule):
    (check,) = json.loads(work.monitorprof("diff", "a", "b", "--fail-if", rule, "--format", "json",
                                           status=None).stdout)["rules"]
    return check["outcome"]


def test_a_steady_median_confirms_a_noisy_tail(work):
    tails = [300, 900, 2000, 5000, 20000]
    write_tails(work, "a", 100, tails)
    write_tails(work, "b", 125, [tail * 5 // 4 for tail in tails])
    assert [gate(work, rule) for rule in ("p99>10%", "mean>10%", "total>10%")] == [1, 1, 1]
    write_tails(work, "b", 100, [tail * 5 // 4 for tail in tails])
    assert outcome(work, "p99>10%") == "undecided"


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
def test_a_rule_that_noise_could_hide_has_not_held(work, form):
    for folder in "ab":
        write_tails(work, folder, 100, [300, 900, 2000, 5000, 20000])
    command = "diff", "a", "b", "--format", form, "--fail-if"
    assert "could not be decided" in work.monitorprof(*command, "p99>10%").stderr
    work.monitorprof(*command, "p99>10%", "--strict", status=1)
    assert work.monitorprof(*command, "p50>10%,p50<1ns,calls>0,calls<100%", "--strict").stderr == ""


def test_two_breakdowns_are_refused(work):
    assert "one at a time" in work.monitorprof("diff", "a", "b", "--by", "caller", "--by", "size",
                                               status=2).stderr
