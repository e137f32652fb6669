"""`ctl add`, `remove` and `set`, against a program that makes known calls between the steps."""
import json
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, functions, notes, tell


class Steered:
    def __init__(self, work, program, **settings):
        self.work = work
        self.child = work.start(program, **settings)
        assert self.child.stdout.readline() == "ready\n"

    def do(self, *orders):
        return [tell(self.child, order) for order in orders][-1]

    def ctl(self, *words, status=0):
        result = self.work.monitorprof("ctl", "out.txt", *words, status=status)
        return result.stdout + result.stderr

    def finish(self, *options):
        self.child.communicate("")
        assert self.child.returncode == 0
        return self.work.report(*options)


@pytest.fixture
def start(work, build):
    program = build("steering/obedient.c", "-fno-optimize-sibling-calls")
    return lambda **settings: Steered(work, program, **settings)


def rows(function, by="by"):
    return {row["key"].split()[0]: row for row in function[by]}


@pytest.mark.parametrize("first, second", [(1, 50), (50, 1), (10, 200)])
def test_each_rate_weighs_its_own_calls(start, first, second):
    program = start(sample=first)
    program.do("small 100000")
    program.ctl("set", f"sample={second}")
    program.do("large 300000")
    report = program.finish("--by", "caller", "--by", "time")
    calloc = functions(report)["calloc"]
    assert calloc["calls"] == 400000
    callers = rows(calloc, "by_caller")
    assert (callers["small"]["calls"], callers["large"]["calls"]) == (100000, 300000)
    assert callers["small"]["timed"] == pytest.approx(100000 / first, rel=0.15)
    assert callers["large"]["timed"] == pytest.approx(300000 / second, rel=0.15)
    assert sum(row["calls"] for row in calloc["by_time"]) == pytest.approx(400000, abs=1)
    [process] = report["processes"]
    assert (process["sample"], process["least_sample"], process["most_sample"]) == (
        second, min(first, second), max(first, second))
    text = program.work.monitorprof("report", "out.txt").stdout
    least, most = sorted((first, second))
    assert f"varied, from {f'one in {least}' if least > 1 else 'all'} to one in {most}." in text


@pytest.mark.parametrize("sampled, whole", [("calloc", "other"), ("other", "calloc")])
@pytest.mark.parametrize("way", ["raised", "lowered"])
def test_a_function_has_a_rate_of_its_own(start, way, sampled, whole):
    program = start(functions="@alloc,other", sample=1 if way == "raised" else 50)
    program.ctl("set", *(["sample=50", "-f", f"*,-{whole}"] if way == "raised"
                         else ["sample=1", "-f", whole]))
    program.do("small 50000", "other 50000", "fork", "small 50000", "other 50000", "leave")
    found = functions(program.work.report())
    assert (found[whole]["calls"], found[whole]["timed"]) == (100000, 100000)
    assert found[sampled]["calls"] == 100000
    assert found[sampled]["timed"] == pytest.approx(2000, rel=0.15)
    program.ctl("set", "sample=1")
    program.do("small 1000", "other 1000")
    assert functions(program.finish())[sampled]["timed"] == found[sampled]["timed"] + 1000


@pytest.mark.parametrize("sampled", ["calloc", "pthread_mutex_lock", "pthread_mutex_unlock"])
def test_locks_go_by_their_own_rates(start, work, sampled):
    program = start(functions="calloc,@lock")
    program.ctl("set", "sample=5", "-f", sampled)
    program.do("small 100", *["cycle"] * 200)
    found = functions(program.finish())
    assert [found[f"pthread_mutex_{verb}"]["calls"] for verb in ("lock", "unlock")] == [200, 200]
    assert lock_named(work, "turn")["acquisitions"] == 200
    said = work.monitorprof("locks", "out.txt").stdout
    assert ("sampling passed over is not timed" in " ".join(said.split())) == (sampled != "calloc")


def test_a_release_that_is_on_for_holds_alone_can_be_sampled(start):
    program = start(functions="pthread_mutex_lock")
    assert "no function" not in program.ctl("set", "sample=5", "-f", "pthread_mutex_unlock")


def test_a_thread_that_calls_in_the_middle_of_a_change_takes_it_up(work, build):
    child = work.start(build("steering/halfway.c", f"-I{ROOT}/lib"), sample=50)
    assert child.wait() == 0
    at_old_rate = re.findall(r"^calls .* sample=50 count=(\d+)",
                             (work.path / "out.txt").read_text(), re.M)
    assert sum(map(int, at_old_rate)) == pytest.approx(2 * 12000 / 50, rel=0.25)


def test_commands_that_come_at_once_all_take_effect(start):
    program = start(functions="@alloc,other")
    program.do("busy")
    commands = [["set", "sample=20", "-f", "other"], ["set", "sample=1", "-f", "calloc"],
                ["add", "@lock"], ["set", "slow=1ms"]] * 5
    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(lambda words: program.ctl(*words), commands))
    program.do("rest")
    program.ctl("reset")
    program.do("small 40000", "other 40000")
    found = functions(program.finish())
    assert found["calloc"]["timed"] == 40000
    assert found["other"]["timed"] == pytest.approx(2000, rel=0.15)


def test_percentiles_follow_the_calls_and_not_the_samples(start):
    program = start(functions="spin")
    program.do("spin 2000 50000")
    program.ctl("set", "sample=100")
    program.do("spin 60000 2000")
    spin = functions(program.finish())["spin"]
    assert spin["calls"] == 62000 and spin["timed"] < 3000
    assert spin["p50_ns"] < 10000 and spin["p90_ns"] < 25000 and spin["p99_ns"] >= 49000


def test_the_timeline_keeps_the_rates_apart(start):
    program = start()
    program.do("small 50000")
    between_ns = program.work.report()["elapsed_ns"] + 100e6
    program.ctl("set", "sample=100")
    time.sleep(0.3)
    program.do("small 200000")
    slots = functions(program.finish("--by", "time"))["calloc"]["by"]
    early = sum(slot["calls"] for slot in slots if slot["start_ns"] < between_ns)
    assert (early, sum(slot["calls"] for slot in slots)) == (50000, 250000)


def test_a_long_gap_ends_with_its_rate(start):
    program = start(sample=10**9)
    program.do("small 1000")
    program.ctl("set", "sample=1")
    program.do("large 500")
    callers = rows(functions(program.finish("--by", "caller"))["calloc"])
    assert (callers["large"]["calls"], callers["large"]["timed"]) == (500, 500)
    assert callers["(not"]["calls"] == 1000


def test_threads_that_share_a_row_keep_their_rates(start):
    program = start(sample=5)
    program.do("threads 400 100")
    for rate in 20, 5:
        program.ctl("set", f"sample={rate}")
        program.do("threads 400 100")
    program.finish()
    by_rate = {}
    dump = (program.work.path / "out.txt").read_text().splitlines()
    for words in map(str.split, dump):
        fields = dict(word.split("=", 1) for word in words if "=" in word)
        if words[:1] in (["calls"], ["skipped"]) and fields["function"] == "1":
            rate = fields.get("sample", "5")
            by_rate[rate] = by_rate.get(rate, 0) + int(fields.get("count", 0))
    # The loader makes a call or two for the first thread.
    assert by_rate == {"5": pytest.approx(80000, abs=3), "20": 40000}


def test_busy_threads_lose_no_call(start):
    program = start(functions="@alloc,other")
    program.do("busy")
    for rate in [7, 1, 1000, 3, 1] * 3:
        program.ctl("set", f"sample={rate}", "slow=1ms")
        program.ctl("add" if rate % 2 else "remove", "@lock")
    rounds = int(program.do("rest"))
    found = functions(program.finish("--by", "caller"))
    assert found["other"]["calls"] == rounds
    assert found["calloc"]["calls"] == pytest.approx(rounds, abs=4)


def test_a_recursion_that_outlasts_a_change_counts_once(start):
    program = start(functions="descend")
    program.do("descend 0")
    program.ctl("set", "sample=2")
    program.do("descend 50")
    time.sleep(0.2)
    program.do("leave", "leave")
    report = program.finish("--by", "caller")
    descend = functions(report)["descend"]
    assert descend["calls"] == 52 and descend["total_ns"] <= report["elapsed_ns"]


def test_top_shows_the_present_rate(start):
    program = start(functions="other")
    program.do("other 1000000", "busy")
    program.ctl("set", "sample=100")
    recent = functions(program.work.json("top", "out.txt", "--once"))["other"]["recent"]
    assert recent["time"]["timed"] > 1000
    assert recent["calls"] == pytest.approx(100 * recent["time"]["timed"], rel=0.1)


def test_slow_applies_from_then_on(start):
    program = start(functions="spin", slow="1s")
    program.do("spin 5 2000000")
    program.ctl("set", "slow=1ms")
    program.do("spin 20 2000000")
    program.ctl("set", "slow=default")
    program.do("spin 20 2000000")
    assert "changed what counts as a slow call" in notes(program.finish())
    assert len(program.work.json("slow", "out.txt")["calls"]) == 20 + 8


@pytest.mark.parametrize("words", [
    ["Sample=10", "SLOW=2MS"], [" sample = 10 , slow = 2 ms "],
    ["sample", "=", "10", "slow=2", "ms"], ["MONITORPROF_SLOW=0.002s", "sample=10"]])
def test_settings_as_people_type_them(start, words):
    program = start()
    assert "executed later" in program.ctl("set", *words)
    assert " sample=10 depth=1 slow_ns=2000000 " in program.ctl("snapshot")


def test_bad_input_changes_nothing(start):
    program = start()
    for words, complaint in [
            (["set"], "NAME=VALUE"), (["set", "sample"], "NAME=VALUE"),
            (["set", "sample=5", "depth=2"], "sample|slow"), (["set", "=5"], "sample|slow"),
            (["set", "slow=1ms", "sample=0"], "from 1 to"), (["set", "sample="], "from 1 to"),
            (["set", "sample=5", "slow=7"], "such as 50us"), (["set", "sample=5=6"], "from 1 to"),
            (["set", "sample=5", "sample=6"], "twice"), (["remove"], "takes the functions"),
            (["remove", "@alloc,@none"], "the sets are"), (["add", " , "], "takes the functions"),
            (["remove", "no_such"], "matches no function"),
            (["set", "sample=5", "-f", "no_such"], "matches no function"),
            (["set", "slow=1ms", "-f", "calloc"], "sample alone"),
            (["set", "sample=5", "-f", " "], "takes the functions"),
            (["add", "-f", "calloc"], "with set only"),
            (["stop", "now"], "nothing may follow")]:
        said = program.ctl(*words, status=2)
        assert complaint in said and "executed later" not in said and "is sampled" not in said
    snapshot = program.ctl("snapshot")
    assert " sample=1 depth=1 slow_ns=0 trace=last recording=1" in snapshot
    assert "measured=" not in snapshot


@pytest.mark.parametrize("sample", [1, 10])
@pytest.mark.parametrize("patterns", ["@alloc,other", "call?c obedient:oth*", "libc:calloc,other"])
def test_removed_functions_keep_their_numbers_and_can_return(start, patterns, sample):
    program = start(functions="@alloc,oth*,spin", sample=sample)
    program.do("small 100", "other 10")
    assert "objects that are opened later" in program.ctl("remove", *patterns.split())
    assert "matches no function that is being measured" in program.ctl("remove", "other")
    program.do("small 1000", "other 1000", "spin 1 200000000")
    program.ctl("add", "calloc,other")
    program.do("small 200", "other 20")
    report = program.finish()
    found = functions(report)
    assert [found[name]["calls"] for name in ("calloc", "other", "spin")] == [300, 30, 1]
    assert 0 < found["other"]["measured_ns"] <= report["recorded_ns"] - 200e6
    assert "measured_ns" not in found["spin"] and "valloc" not in found


def test_every_view_says_what_was_measured_in_part(start, work):
    program = start(functions="spin,other")
    program.do("spin 1 100000000")
    program.ctl("add", "@alloc,@lock,-free")
    program.ctl("remove", "other")
    program.do("small 100", "cycle 10")
    found = functions(program.finish())
    assert found["calloc"]["object"] == "libc.so.6" and "free" not in found
    assert found["other"]["reason"] == "not called while it was measured"
    for command in (["report"], ["report", "--format", "html"], ["top"], ["diff", "out.txt"],
                    ["export", "--format", "folded"]):
        result = work.monitorprof(*command, "out.txt")
        assert "Measured for only" in result.stdout + result.stderr
        assert "Never called" not in result.stdout
    assert "only part of the" in " ".join(work.monitorprof("locks", "out.txt").stdout.split())


def test_a_reset_or_a_pause_leaves_no_gap(start):
    program = start(functions="spin,other", start="paused")
    program.ctl("add", "calloc")
    program.ctl("start")
    program.do("small 5")
    assert "measured_ns" not in functions(program.work.report())["calloc"]
    program.ctl("add", "free")
    program.ctl("remove", "other")
    program.ctl("reset")
    program.do("small 7")
    found = functions(program.finish())
    assert found["free"]["calls"] == 7 and "measured_ns" not in found["free"]
    assert "other" not in found


def test_children_inherit(start):
    program = start(functions="@lock,other")
    program.ctl("set", "sample=10", "slow=3ms")
    program.ctl("add", "calloc")
    program.ctl("remove", "other")
    program.do("fork", "fork", "small 10000", "other 5", "leave", "leave")
    report = program.finish()
    found = functions(report)
    assert [process["sample"] for process in report["processes"]] == [10, 10, 10]
    assert found["calloc"]["calls"] == 10000 and found["calloc"]["timed"] < 2000
    assert found["other"]["calls"] == 0
    assert (program.work.path / "out.txt").read_text().count("slow_ns=3000000") == 3


def test_what_an_exec_drops_is_not_measured_from_then_on(start):
    program = start(functions="spin", start="paused")
    program.ctl("add", "calloc")
    program.ctl("start")
    program.do("small 5", "exec", "small 50", "spin 1 200000000")
    report = program.finish()
    calloc = functions(report)["calloc"]
    assert calloc["calls"] == 5 and 0 < calloc["measured_ns"] <= report["recorded_ns"] - 200e6


LOCKS = [("@lock", "pthread_mutex_unlock", "turn"),
         ("gate_close@lock,gate_open@unlock", "gate_open", "gate")]


def lock_named(work, name):
    [lock] = [each for each in work.json("locks", "out.txt")["locks"] if each["name"] == name]
    return lock


@pytest.mark.parametrize("patterns, release, name", LOCKS)
def test_a_release_stays_while_holds_need_it(start, work, patterns, release, name):
    program = start(functions=patterns)
    assert "hold times need these" in program.ctl("remove", release)
    program.do("cycle 10")
    assert "hold times need these" not in program.ctl("remove", patterns)
    program.do("cycle 100")
    assert functions(program.finish())[release]["calls"] == 10
    assert lock_named(work, name)["hold"]["timed"] == 10


@pytest.mark.parametrize("patterns, _, name", LOCKS)
def test_a_hold_whose_end_went_unseen_is_forgotten(start, work, patterns, _, name):
    program = start(functions=patterns)
    program.do("lock")
    program.ctl("remove", patterns)
    program.do("unlock", "lock")
    assert "\nheld " not in program.ctl("snapshot")
    program.ctl("add", patterns)
    assert "\nheld " not in program.ctl("snapshot")
    program.do("unlock", "cycle 5")
    program.finish()
    lock = lock_named(work, name)
    assert (lock["acquisitions"], lock["contended"], lock["hold"]["timed"]) == (6, 0, 5)


def test_an_added_acquisition_brings_its_holds(start, work):
    program = start(functions="other")
    program.ctl("add", "pthread_mutex_lock")
    program.do("cycle 10")
    assert "pthread_mutex_unlock" not in functions(program.finish())
    assert lock_named(work, "turn")["hold"]["timed"] == 10


def test_the_trace_has_the_timed_calls_and_no_hold_across_a_gap(start, work):
    program = start(functions="@lock", trace="all")
    program.do("lock")
    program.ctl("remove", "@lock")
    program.do("unlock", "lock")
    program.ctl("add", "@lock")
    program.do("unlock")
    program.finish()
    events = json.loads(work.monitorprof("export", "out.txt", "--format", "chrome").stdout)
    assert [event["name"] for event in events["traceEvents"] if event["ph"] != "M"] == [
        "pthread_mutex_lock", "pthread_mutex_unlock"]


def test_a_sanitizer_keeps_its_allocator(work, build):
    program = Steered(work, build("steering/obedient.c", "-fsanitize=address"), functions="@lock")
    assert "under a sanitizer" in program.ctl("add", "@alloc", status=2)
    program.do("small 3")
    assert "calloc" not in functions(program.finish())


def test_what_needs_tracing_is_named_and_the_rest_is_done(start):
    program = start(functions="spin")
    program.child.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, program.child.pid, os.WSTOPPED)
    assert "'other': that takes tracing process" in program.ctl("add", "other,calloc", status=2)
    program.child.send_signal(signal.SIGCONT)
    program.do("small 3", "other 3")
    assert {name: each["calls"] for name, each in functions(program.finish()).items()} == {
        "calloc": 3, "spin": 0}
