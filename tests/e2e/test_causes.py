"""The causes of slow calls, against what getrusage() and the clocks say of the same calls."""
import os
import re
import shutil
import tempfile
from collections import Counter, namedtuple
from pathlib import Path

import dumps
import pytest
from harness import (MEASURE, MONITORPROF, PREFIX, Workspace, need, need_namespaces, need_root,
                     wait_until)
from machine import need_event, need_no_seccomp_filter
from visits import attach, need_tracing, start_plain

US, MS = 1000, 1_000_000
FUNCTIONS = "work_*@size=1,malloc,free"
EVERY_CALL = {"functions": FUNCTIONS, "slow": "10us"}
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
OFF_THE_CPU = {"blocked", "preempted", "queued", "switched", "interrupted", "off_cpu"}
ON_THE_CPU = {"running", "faults", "on_cpu"}
Truth = namedtuple("Truth", "wall cpu blocks preemptions faults")


@pytest.fixture
def program(build):
    return build("inside/causes.c", "-Wl,-z,now")


@pytest.fixture
def refusing_perf(build):
    return [build("inside/refuse_perf.c")]


@pytest.fixture
def logs():
    need_event("page-faults:u")
    need_no_seccomp_filter()


def observed(work, printed):
    """Each slow call with what the program saw of it, unless much fell outside of what it saw."""
    rows = [[int(word) for word in line.split()] for line in printed.splitlines()]
    truths = {number: Truth(*rest) for number, *rest in rows}
    calls = work.json("slow", "out.txt", "-f", "work_*")["calls"]
    pairs = [(call, truths[call["size"]]) for call in calls]
    return [(call, truth) for call, truth in pairs if call["duration_ns"] - truth.wall < 10 * US]


def contradicts(call, truth):
    cause, duration = call["cause"], call["duration_ns"]
    switches, off = truth.blocks + truth.preemptions, truth.wall - truth.cpu
    margin = 20 * US + duration / 20
    return not all([
        cause != "blocked" or truth.blocks,
        cause != "preempted" or truth.preemptions,
        cause not in ("switched", "queued") or switches,
        cause != "interrupted" or not switches,
        # The kernel may book a slow wake-up as CPU time.
        cause not in OFF_THE_CPU or truth.blocks or off > duration / 2 - margin,
        cause not in ON_THE_CPU or not switches or off < duration / 2 + margin,
        cause != "running" or truth.faults * 50 * US <= duration,
        cause != "faults" or truth.faults,
        call.get("faults", 0) <= truth.faults <= call.get("most_faults", truth.faults),
        call.get("switches", 0) <= switches or duration - truth.wall > 4 * US])


def check_mixed(work, printed):
    pairs = observed(work, printed)
    assert not [pair for pair in pairs if contradicts(*pair)]
    long = Counter(call["cause"] for call, _ in pairs if call["duration_ns"] > 400 * US)
    assert long["unknown"] < sum(long.values()) / 10, long
    for function, causes in [("work_nap", OFF_THE_CPU), ("work_spin", {"running", "preempted"}),
                             ("work_touch", {"faults", "on_cpu", "preempted"}),
                             ("work_nested", {*OFF_THE_CPU, "partly_off"})]:
        found = {call["cause"] for call, _ in pairs if call["function"] == function}
        assert found & causes or (function == "work_nested" and not found), function
    return pairs


@pytest.mark.parametrize("scenario", ["mixed", "mixed_in_thread"])
def test_no_cause_is_wrong_with_no_setting(work, program, scenario):
    printed = work.measure(program, scenario, functions=FUNCTIONS).stdout
    assert len(check_mixed(work, printed)) >= 8


@pytest.mark.parametrize("scenario", ["mixed", "mixed_in_thread"])
def test_no_cause_is_wrong_where_perf_events_are_refused(work, program, refusing_perf, scenario):
    printed = work.measure(*refusing_perf, program, scenario, **EVERY_CALL).stdout
    assert len(check_mixed(work, printed)) > 150


@pytest.mark.parametrize("scenario", ["mixed", "mixed_in_thread"])
def test_with_a_threshold_the_kernels_log_settles_the_rest(work, program, scenario):
    need_event("page-faults:u")
    need_no_seccomp_filter()
    printed = work.monitorprof("record", "-q", "-o", "out.txt", "-f", FUNCTIONS,
                               "--slow", "10us", program, scenario).stdout
    causes = Counter(call["cause"] for call, _ in check_mixed(work, printed))
    assert causes["unknown"] + causes["off_cpu"] <= 6, causes


def test_no_cause_is_wrong_for_another_user(program):
    need_root()
    with tempfile.TemporaryDirectory() as folder:
        work = Workspace(Path(folder))
        for path in work.path, work.state_dir:
            os.chown(path, 65534, 65534)
        work.path.chmod(0o755)
        shutil.copy(program, work.path)
        prefix = shutil.copytree(PREFIX, work.path / "prefix", symlinks=True)
        settings = {**work.preloaded(**EVERY_CALL),
                    "LD_PRELOAD": prefix / MEASURE.relative_to(PREFIX)}
        printed = work.run(need(NOBODY[0]), *NOBODY[1:], "env",
                           *(f"{name}={value}" for name, value in settings.items()),
                           "./causes", "mixed").stdout
        assert len(check_mixed(work, printed)) > 150
        work.close()


def test_no_cause_is_wrong_after_an_attach(work, program):
    need_tracing()
    child = start_plain(work, program, "mixed_on_request")
    attach(work, child.pid, "-f", FUNCTIONS)
    assert len(check_mixed(work, child.communicate("\n")[0])) >= 8


def test_a_stall_that_sampling_passed_over_gets_its_cause_despite_its_slack(work, program):
    work.measure(program, "rare_naps", functions="work_maybe_nap", sample="auto")
    calls = [call for call in work.json("slow", "out.txt")["calls"]
             if call["duration_ns"] >= 100 * MS]
    assert any(call.get("slack_ns") for call in calls)
    for call in calls:
        assert call["cause"] in OFF_THE_CPU, call["cause"]
        assert call["off_cpu_ns"] <= call["duration_ns"] - call.get("slack_ns", 0)


def all_calls(work, *command, **settings):
    work.measure(*command, functions="work_*", **settings)
    return work.json("slow", "out.txt")["calls"]


def test_a_thread_that_lost_its_cpu_was_preempted(work, program):
    causes = Counter(call["cause"] for call in all_calls(work, program, "outranked"))
    assert causes["preempted"] + causes["queued"] >= 4 and not causes["blocked"], causes


def test_the_wait_for_a_cpu_after_a_sleep_is_not_blocking(work, program):
    if not Path("/proc/self/schedstat").exists():
        pytest.skip("this kernel does not count time on the run queue")
    calls = all_calls(work, program, "woken_behind_rival")
    queued = [call for call in calls if call["cause"] == "queued"]
    assert queued, calls
    for call in queued:
        # It slept for 200 us.
        assert call["duration_ns"] / 2 <= call["queued_ns"] <= call["duration_ns"] - 190 * US
    assert "waited for a CPU" in work.monitorprof("slow", "out.txt", "--limit", 0).stdout


def test_reading_the_kernels_files_leaves_no_descriptor_thread_or_child(work, program):
    calls = all_calls(work, program, "left_alone")
    assert len(calls) == 8 and not any(call.get("throttled") for call in calls)


def steady_calls(work, *command):
    """The system calls in each of three seconds, and how long those took."""
    took_ns = int(work.run(need("strace"), "-f", "-o", "log", MONITORPROF, "record", "-q",
                           *command).stdout)
    stretches = (work.path / "log").read_text().rsplit("getppid(", 4)[1:4]
    return [Counter(re.findall(r"^\d+ +(\w+)\(", stretch, re.MULTILINE))
            for stretch in stretches], took_ns


def test_system_calls_die_away_where_perf_events_are_allowed(work, program, logs):
    seconds, _ = steady_calls(work, program, "steady_once_logged")
    # At that age 4 readings are due in a second, and as many calls are among the slowest so far.
    # On a busy machine, a second may go on following up a long wait.
    assert any(made["getrusage"] < 25 and sum(made.values()) < 200 for made in seconds), seconds
    assert any(made["getrusage"] for made in seconds)


def test_readings_are_bounded_where_perf_events_are_refused(work, program, refusing_perf):
    seconds, took_ns = steady_calls(work, *refusing_perf, program, "steady")
    made = sum(seconds, Counter())
    assert 20 < made["getrusage"] < 1000 + took_ns / (180 * US)
    assert not made["perf_event_open"]


@pytest.mark.parametrize("holder", ["", "2147483647"], ids=["alone", "holder_gone"])
def test_a_young_preloaded_process_risks_no_stall(work, program, holder):
    variables = [f"-E{name}={value}" for name, value in work.preloaded(perf_holder=holder).items()]
    work.run(need("strace"), "-f", "-o", "log", *variables, program, "mixed")
    assert "perf_event_open" not in (work.path / "log").read_text()


def test_an_old_preloaded_process_gets_a_log(work, program, logs):
    assert int(work.measure(program, "print_age_when_logged").stdout) > 9000 * MS


def test_among_threads_a_helper_takes_the_stall(work, program, logs):
    variables = [f"-E{name}={value}" for name, value in work.preloaded().items()]
    work.run(need("strace"), "-f", "-etrace=perf_event_open", "-o", "log", *variables, program,
             "ended_thread")
    # strace prints the attributes on a later line if another thread ends meanwhile.
    first, *rest = re.findall(r"\{type=PERF_TYPE.*", (work.path / "log").read_text())
    assert "disabled=1" in first and "context_switch=1" not in first
    assert any("context_switch=1" in call for call in rest)


def record(work, program, scenario):
    return work.monitorprof("record", "-q", "-o", "out.txt", "-f", FUNCTIONS, program,
                            scenario).stdout


def test_no_cause_is_wrong_by_the_log_alone(work, program, logs):
    assert len(check_mixed(work, record(work, program, "mixed_once_logged"))) >= 8


@pytest.mark.parametrize("user", ["own", "nobody"])
def test_faults_that_the_log_lacks_are_not_denied(program, logs, user):
    with tempfile.TemporaryDirectory() as folder:
        work = Workspace(Path(folder))
        start = []
        if user == "nobody":
            need_root()
            start = [need(NOBODY[0]), *NOBODY[1:]]
            for path in work.path, work.state_dir:
                os.chown(path, 65534, 65534)
            if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
                pytest.skip("perf events are refused to ordinary users")
        work.path.chmod(0o755)
        shutil.copy(program, work.path)
        prefix = shutil.copytree(PREFIX, work.path / "prefix", symlinks=True)
        printed = work.run(*start, prefix / MONITORPROF.relative_to(PREFIX), "record", "-q", "-o",
                           "out.txt", "-f", FUNCTIONS, "./causes", "faults_once_logged").stdout
        pairs = observed(work, printed)
        assert len(pairs) >= 8 and not [pair for pair in pairs if contradicts(*pair)]
        work.close()


def test_a_thread_that_switches_all_the_time_gets_no_log(work, program, logs):
    least_rate, rings = map(int, record(work, program, "restless").split())
    # On a busy machine it may have been slowed to a rate that can afford one.
    assert not rings or least_rate < 6000


@pytest.mark.parametrize("scenario", ["restless_for_a_while", "idle_thread", "ended_thread",
                                      "slowly_ended_thread"])
def test_a_log_is_given_up(work, program, logs, scenario):
    """The program waits for its rings to come and go, and fails if they do not."""
    record(work, program, scenario)


@pytest.mark.parametrize("scenario", ["fork_over_log", "clone_over_log"])
@pytest.mark.parametrize("rseq", [1, 0], ids=["rseq", "no_rseq"])
def test_a_child_that_a_handler_makes_at_a_look_at_the_log_goes_on(work, program, logs, scenario,
                                                                   rseq):
    work.monitorprof("record", "-q", "-o", "out.txt", "env",
                     f"GLIBC_TUNABLES=glibc.pthread.rseq={rseq}", program, scenario)


def test_no_cause_is_wrong_where_a_time_namespace_shifts_the_clock(work, program, logs):
    printed = work.run(*need_namespaces("--time", "--monotonic=1000"), MONITORPROF, "record", "-q",
                       "-o", "out.txt", "-f", FUNCTIONS, "--slow", "10us", program, "mixed").stdout
    assert len(check_mixed(work, printed)) > 150


def test_a_vfork_childs_usage_is_not_taken_for_its_parents(work, program):
    work.measure(program, "vfork_in_thread", functions=FUNCTIONS)
    calls = {call["function"]: call for call in work.json("slow", "out.txt")["calls"]}
    assert calls["work_compute"]["cause"] == "unknown" and "faults" not in calls["work_compute"]
    assert calls["work_nap"]["cause"] in OFF_THE_CPU


@pytest.mark.parametrize("options, opened", [([], 0), (["--slow", "1s"], 1)])
def test_record_takes_the_stall_of_the_first_perf_event(work, options, opened):
    need_event("page-faults:u")
    need_no_seccomp_filter()
    listed = work.run(need("strace"), "-o", "log", MONITORPROF, "record", "-q", *options,
                      "ls", "-l", "/proc/self/fd").stdout
    made = re.findall(r"^(perf_event_open|clone)", (work.path / "log").read_text(), re.MULTILINE)
    assert made.index("clone") == opened and "perf_event" not in listed


@pytest.fixture
def quota():
    """The start of a command that runs in a new cgroup, with 20 ms of CPU time in every 100."""
    lines = Path("/proc/self/cgroup").read_text()
    old = re.search(r"[:,]cpu(?:,.*)?:(.*)", lines)
    own = f"/cpu{old[1]}" if old else re.search(r"^0::(.*)", lines, re.MULTILINE)[1]
    limits = {"cpu.cfs_period_us": 100000, "cpu.cfs_quota_us": 20000} if old else {
        "cpu.max": "20000 100000"}
    folder = Path(f"/sys/fs/cgroup{own}/monitorprof-test-{os.getpid()}")
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("no cgroup can be made here")
    try:
        if not all((folder / name).exists() for name in limits):
            pytest.skip("a new cgroup cannot have a CPU quota here")
        for name, value in limits.items():
            (folder / name).write_text(str(value))
        yield ["sh", "-c", f'echo $$ >{folder}/cgroup.procs && exec "$@"', "sh"]
    finally:
        wait_until(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup is empty")
        folder.rmdir()


@pytest.mark.parametrize("scenario", ["hungry", "hungry_in_thread"])
@pytest.mark.parametrize("filtered", [False, True], ids=["free", "filtered"])
def test_a_cgroups_quota_is_named(work, program, quota, refusing_perf, scenario, filtered):
    calls = all_calls(work, *quota, *(refusing_perf if filtered else []), program, scenario)
    throttled = [call for call in calls if call.get("throttled")]
    assert throttled and {call["cause"] for call in throttled} <= {"preempted", "queued"}, calls
    text = work.monitorprof("slow", "out.txt", "--limit", 0).stdout
    assert "its cgroup had used up its CPU quota" in text and "cpu.max" in text


def test_sleeping_under_a_quota_is_not_put_down_to_it(work, program, quota):
    work.measure(*quota, program, "left_alone", functions="work_*")
    calls = work.json("slow", "out.txt")["calls"]
    # The longest of its sleeps takes 10 ms.
    assert not [call for call in calls if call.get("throttled") and call["duration_ns"] < 11 * MS]
    assert any(call["cause"] == "blocked" for call in calls)


@pytest.mark.parametrize("cgroups, folder, field, throttled", [
    ("0::/a/b", "a/b", "throttled_usec", True),
    ("0::/a/b", "a", "throttled_usec", True),
    ("0::/", ".", "throttled_usec", True),
    ("0::/a/b", "other", "throttled_usec", False),
    ("0::/../a", ".", "throttled_usec", False),
    ("5:cpuset:/x\n4:cpu,cpuacct:/docker/1234\n0::/", "cpu", "throttled_time", True),
    ("5:cpuset:/x\n4:cpuacct:/x\n0::/", "cpu/x", "throttled_time", False),
    ("nonsense", ".", "throttled_usec", False)])
def test_the_cgroup_is_found_in_either_version(work, cgroups, folder, field, throttled):
    (work.path / "cgroups").write_text(cgroups + "\n")
    stat = work.path / "mount" / folder / "cpu.stat"
    stat.parent.mkdir(parents=True)
    stat.write_text(f"usage_usec 7\nnr_periods 5\nnr_throttled 1\n{field} 10\n")
    for name in "cpu.max", "cpu.cfs_quota_us":
        stat.with_name(name).write_text("20000\n")
    setup = ("mount --bind mount /sys/fs/cgroup && mount --bind cgroups /proc/$$/task/$$/cgroup"
             ' && exec "$@"')
    work.run(*need_namespaces("--mount"), "sh", "-c", setup, "sh", "env",
             *(f"{name}={value}" for name, value in work.preloaded().items()), "bash", "-c",
             f"printf 'nr_periods 9\\n{field} 900000000000\\n' >{stat}")
    assert ("CPU quota" in work.monitorprof("report", "out.txt").stdout) == throttled


@pytest.mark.parametrize("keys, words, fields", [
    ("cause=running slack=4000000", "(or up to 4.00 ms later, and that much shorter)",
     {"slack_ns": 4 * MS}),
    ("cause=blocked off_cpu=8000000 queued=1000000", "and 1.00 ms of that waiting for one",
     {"queued_ns": MS}),
    ("cause=preempted throttled=1", "used up its CPU quota", {"throttled": True}),
    ("cause=on_cpu most_faults=3", "it kept its CPU, with at most 3 faults", {"most_faults": 3}),
    ("cause=on_cpu faults=2 most_faults=3", "with 2 to 3 faults", {"faults": 2}),
    ("cause=on_cpu faults=1 most_faults=1", "with 1 fault\n", {"faults": 1}),
    ("cause=interrupted", "a hypervisor or interrupts", {"cause": "interrupted"})])
def test_what_is_known_of_a_call_is_shown(work, keys, words, fields):
    body = (dumps.function(0, "f") + dumps.thread() + dumps.row(0, [9 * MS])
            + f"slow function=0 tid=1 start=5 duration={9 * MS} {keys}\n")
    (work.path / "out.txt").write_text(dumps.HEADER + dumps.section(body))
    assert words in work.monitorprof("slow", "out.txt").stdout
    call, = work.json("slow", "out.txt")["calls"]
    assert fields.items() <= call.items()
