"""What measure.so keeps of slow calls, and MONITORPROF_DEPTH."""
import shutil

import pytest
from harness import functions, need
from records import recent_calls, records

MS = 1_000_000


@pytest.fixture
def program(build):
    return build("inside/stacks.c", "-fomit-frame-pointer", "-Wl,-z,now")


@pytest.fixture
def slow(program, work):
    def run(scenario, **settings):
        work.measure(program, scenario, **{"functions": "work_*", **settings})
        return calls_by_function(work)
    return run


def calls_by_function(work):
    calls = {}
    for call in work.json("slow", "out.txt", "--idle")["calls"]:
        calls.setdefault(call["function"], []).append(call)
    return calls


def resume(child):
    child.stdin.write("\n")
    child.stdin.flush()


def test_causes_are_told_apart(slow):
    calls = slow("causes")
    assert calls["work_sleep"][0]["cause"] in ("blocked", "switched", "queued")
    # On a busy machine, any call may have lost the CPU.
    assert calls["work_fault"][0]["cause"] in ("faults", "on_cpu", "preempted", "partly_off")
    spins = [call["cause"] for call in calls["work_spin"]]
    assert "running" in spins and not {"blocked", "faults"} & set(spins)


def test_no_more_faults_are_claimed_than_there_were(slow, work):
    slow("causes")
    faults = [call.get("faults", 0) for call in records(work.path / "out.txt", "slow")]
    assert 2000 < max(faults) < 4010


def test_short_sleeps_in_a_busy_thread_are_explained(slow):
    causes = [call["cause"] for call in slow("naps", slow="100us")["work_nap"]]
    assert sum(cause in ("blocked", "switched", "queued") for cause in causes) >= 36


def test_under_a_seccomp_filter_they_are_explained_too_and_the_program_lives(slow):
    causes = [call["cause"] for call in slow("naps_in_sandbox", slow="100us")["work_nap"]]
    assert sum(cause in ("blocked", "switched", "queued") for cause in causes) >= 36


def test_the_slowest_eight_are_kept_and_the_slowest_has_its_stack(slow, work):
    calls = slow("ever_slower")["work_spin"]
    assert len(calls) == 8 and calls[-1]["duration_ns"] >= 34_000
    assert calls[0]["duration_ns"] == pytest.approx(functions(work.report())["work_spin"]["max_ns"])
    assert calls[0]["stack"][-1] == "_start"


def test_a_threshold_keeps_what_is_above_it_up_to_a_stated_cap(slow, work):
    calls = slow("ever_slower", slow="2ms")["work_spin"]
    assert 1 <= len(calls) < 200 and calls[-1]["duration_ns"] > 1.99 * MS
    calls = slow("ever_slower", slow="4us")["work_spin"]
    assert len(calls) == 1000 and calls[-1]["duration_ns"] >= 25_000
    assert "only its slowest 1000 are kept" in work.monitorprof("report", "out.txt").stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_stacks_pass_through_measured_calls_and_leave_the_profiler_out(build, work, compiler):
    work.measure(build("inside/stacks.c", compiler=need(compiler)), "nested",
                 functions="work_*,middle,@alloc")
    calls = calls_by_function(work)
    assert calls["work_spin"][0]["stack"][:3] == ["work_outer", "middle", "nested"]
    assert calls["work_spin"][0]["stack"][-1] == "_start"
    assert not [frame for each in calls.values() for call in each for frame in call["frames"]
                if "measure" in frame["object"]]
    assert "work_spin" in [call["function"] for call in calls["work_outer"][0]["inner"]]


def test_enclosing_calls_are_not_charged_for_unwinding(slow, work):
    slow("costly_captures", slow="1us")
    dump = work.path / "out.txt"
    charged = {call["start"]: call["duration"] for call in records(dump, "slow")}
    *_, inner, outer = recent_calls(dump)
    unwinding = outer.start + outer.duration - (inner.start + inner.duration)
    assert charged[inner.start] == inner.duration
    assert 0 < outer.duration - charged[outer.start] <= unwinding + inner.start - outer.start
    assert charged[outer.start] >= inner.duration


def test_a_lock_call_is_unwound_only_after_the_release(program, work):
    child = work.start(program, "waits_for_lock")
    child.stdout.readline()
    held = calls_by_function(work)["pthread_mutex_lock"][0]
    assert held["duration_ns"] > 20 * MS and held["stack"] == ["take"]
    resume(child)
    child.stdout.readline()
    released = calls_by_function(work)["pthread_mutex_lock"][0]
    assert released["stack"][:3] == ["take", "begin_transaction", "waits_for_lock"]
    assert released["duration_ns"] == pytest.approx(held["duration_ns"], rel=0.01)


def test_reset_clears_them_and_lets_faster_calls_in(program, work):
    child = work.start(program, "before_and_after", functions="work_*")
    child.stdout.readline()
    assert len(calls_by_function(work)["work_spin"]) == 1
    work.monitorprof("ctl", "out.txt", "reset")
    assert not calls_by_function(work)
    resume(child)
    assert child.wait() == 0
    (call,) = calls_by_function(work)["work_spin"]
    assert call["duration_ns"] < 50 * MS


def test_a_stack_leads_through_a_signal_handler(slow):
    stack = slow("in_handler")["work_spin"][0]["stack"]
    assert stack[0] == "handler" and stack[stack.index("interrupted") + 1] == "in_handler"


def test_it_does_so_wherever_in_the_profiler_the_signal_arrives(slow):
    stacks = [call["stack"] for call in slow("interrupted_anywhere", slow="1us")["work_spin"]]
    unwound = [stack for stack in stacks if len(stack) > 1]
    # A patched function's first instructions run from a copy, which has no unwind information.
    whole = [stack for stack in unwound if stack[-1] == "_start"]
    assert len(whole) > 0.8 * len(unwound) > 40
    assert all("interrupted_anywhere" in stack for stack in whole)


@pytest.mark.parametrize("settings", [{}, {"trace": "all"}, {"depth": 4}], ids=str)
def test_the_smallest_stacks_are_enough(slow, settings):
    callers = {call["stack"][0] for call in slow("small_stacks", **settings)["work_spin"]}
    assert callers == {"handler", "on_small_stacks"}


def test_handlers_that_jump_out_leave_it_working(slow):
    assert slow("jumps", slow="100ns", depth=3)["work_sleep"][0]["stack"][-1] == "_start"


def test_a_program_with_damaged_tables_still_runs(program, work):
    damaged = shutil.copy(program, work.path / "damaged")
    work.run(need("objcopy"), "--dump-section", ".eh_frame=tables", damaged)
    tables = work.path / "tables"
    sound = tables.read_bytes()
    tables.write_bytes(bytes(byte ^ (i % 7 == 6) * 0x5a for i, byte in enumerate(sound)))
    work.run("objcopy", "--update-section", ".eh_frame=tables", damaged)
    work.measure(damaged, "two_paths", depth=8, slow="50ns")
    assert work.calls()["malloc"] == 4300


@pytest.mark.parametrize("depth, expected", [
    (1, {"shim": 4300}),
    (2, {"shim left": 3300, "shim right": 1000}),
    (3, {"shim left two_paths": 3000, "shim left work_left": 300, "shim right two_paths": 1000}),
])
def test_depth_keeps_paths_apart_exactly(program, work, depth, expected):
    work.measure(program, "two_paths", depth=depth, functions="malloc,work_left")
    dump = work.path / "out.txt"
    sites = {int(words[1][3:]): [hex(int(frame.split(":")[1], 0) - 1) for frame in words[2:]]
             for words in map(str.split, dump.read_text().splitlines()) if words[:1] == ["site"]}
    counts = {}
    for row in records(dump, "calls"):
        if row["function"] == 0:
            names = work.run(need("addr2line"), "-fe", program, *sites[row["site"]]).stdout
            counts[" ".join(names.splitlines()[::2])] = row["count"]
    assert counts == expected
