"""`monitorprof stat` and `list`, against known counts and against `perf stat`."""
import csv
import json
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import MONITORPROF, PREFIX, need, wait_until
from machine import need_event, need_setuid

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
LIKWID = Path(os.environ.get("MONITORPROF_TEST_LIKWID", "/usr/share/likwid/perfgroups"))
NOBODY = 65534
START_UP = 400  # page faults, at most


def stat(work, *arguments, **options):
    work.monitorprof("stat", "--format", "json", "-o", "stat.json", *arguments, **options)
    return json.loads((work.path / "stat.json").read_text())


@pytest.fixture
def pages(work, build):
    need_event("page-faults:u")
    return build("counters/pages.c")


def faults(counts):
    return counts["events"]["page-faults"]["value"]


def test_counts_start_at_exec_and_include_threads_and_children(work, pages):
    base = faults(stat(work, pages, 0, "children"))
    assert base < START_UP
    assert faults(stat(work, pages, 5000, "children")) - base == pytest.approx(15000, abs=20)


def test_software_events_agree_with_perf_stat(work, pages):
    need_event("context-switches")
    script = f"{pages} 3000 children; for i in $(seq 20); do sleep 0.001; done"
    options = ["-x;", "-r2", "-e", "page-faults,minor-faults:u,major-faults,cs,task-clock",
               "--", "sh", "-c", script]
    if work.run(need("perf"), "--version", status=None).returncode:
        pytest.skip("perf does not run on this kernel")
    ours, theirs = (list(csv.reader(work.run(tool, "stat", *options).stderr.splitlines(),
                                    delimiter=";")) for tool in (MONITORPROF, "perf"))
    assert [(len(row), row[1:3], row[5]) for row in ours] == \
        [(len(row), row[1:3], row[5]) for row in theirs]
    for row, tolerance in enumerate([{"rel": 0.01}, {"rel": 0.01}, {"abs": 30}]):
        assert float(ours[row][0]) == pytest.approx(float(theirs[row][0]), **tolerance)
    for row in 3, 4:
        assert 1 / 4 < float(ours[row][0]) / float(theirs[row][0]) < 4


def test_instructions_agree_with_perf_stat(work, pages):
    need_event("instructions:u")
    options = ["stat", "-x,", "-e", "instructions:u", "--", pages, 20000]
    ours, theirs = (int(work.run(tool, *options).stderr.split(",")[0])
                    for tool in (MONITORPROF, need("perf")))
    assert ours == pytest.approx(theirs, rel=0.05)


def test_the_command_keeps_its_streams_descriptors_and_exit_status(work):
    script = ["sh", "-c", "cat; ls /proc/self/fd; ulimit -n; grep Sig[BI] /proc/self/status"]
    result = work.monitorprof("stat", "-o", "counts", "--", *script, input="text\n")
    assert (result.stdout, result.stderr) == (work.run(*script, input="text\n").stdout, "")
    assert "task-clock" in work.monitorprof("stat", "sh", "-c", "exit 7", status=7).stderr
    work.monitorprof("stat", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "cannot run" in work.monitorprof("stat", "./missing", status=127).stderr


@pytest.mark.parametrize("options, words", [
    (["-e", "cycels"], "did you mean 'cycles'"), (["-e", "{cs"], "lacks a '}'"),
    (["-g", "NONE"], "OS"), (["-C", "1-0"], "list of CPUs"), (["-C", "8000"], "no online CPU"),
    (["-r", "2", "-I", "10"], "-I"), (["-I", "0"], "-I"), (["-o", "no/folder"], "cannot write")])
def test_bad_usage_is_refused_before_the_command_runs(work, options, words):
    assert words in work.monitorprof("stat", *options, "touch", "ran", status=2).stderr
    assert not (work.path / "ran").exists()


def test_an_event_that_cannot_be_counted_is_null_and_the_rest_count(work, pages):
    options = ["-e", "nowhere/event=1,umask=2/,cs:u,page-faults", pages, 1000]
    counts = stat(work, *options)
    assert faults(counts) >= 1000
    for name, words in ("nowhere/event=1,umask=2/", "no PMU named"), ("cs:u", "always read 0"):
        assert counts["events"][name]["value"] is None
        assert words in counts["events"][name]["reason"]
        assert words in work.monitorprof("stat", *options).stderr
    rows = list(csv.reader(work.monitorprof("stat", "-x,", *options).stderr.splitlines()))
    assert [row[0] for row in rows[:2]] == ["<not supported>"] * 2
    assert {len(row) for row in rows} == {7}


def test_repeats_give_the_mean_the_spread_and_a_verdict(work, pages):
    (work.path / "n").write_text("0")
    growing = ["sh", "-c", f"read n <n; echo $((n + 4000)) >n; exec {pages} $n"]
    event = stat(work, "-r", 3, *growing)["events"]["page-faults"]
    assert event["value"] == pytest.approx(4000, abs=START_UP)
    assert event["stddev"] == pytest.approx(statistics.stdev([0, 4000, 8000]), abs=20)
    assert not event["repeatable"]
    assert "varied from run to run" in work.monitorprof("stat", "-r", 2, *growing).stderr
    steady = work.monitorprof("stat", "-r", 3, "-e", "page-faults:u", pages, 10000).stderr
    assert "page-faults:u: repeatable" in steady


def test_intervals_add_up_to_the_total(work, pages):
    command = ["sh", "-c", f"{pages} 2000; sleep 0.3; {pages} 3000"]
    counts = stat(work, "-I", 50, *command)
    ends = [interval["end_ns"] for interval in counts["intervals"]]
    assert len(ends) >= 3 and ends == sorted(ends) and ends[0] >= 50e6
    assert sum(map(faults, counts["intervals"])) == faults(counts) >= 5000
    text = work.monitorprof("stat", "-I", 50, "-x,", "-e", "faults", *command).stderr
    rows = list(csv.reader(text.splitlines()))
    assert {len(row) for row in rows} == {8} and sum(int(row[1]) for row in rows) >= 5000


@pytest.mark.parametrize("ending", ["exit", "interrupt"])
def test_a_running_process_is_counted_in_all_its_threads(work, pages, ending):
    target = subprocess.Popen([pages, "3000", "wait"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE)
    work.started.append(target)
    target.stdout.readline()
    output = work.path / "live.txt"
    counter = subprocess.Popen([MONITORPROF, "stat", "-p", str(target.pid), "-I", "10", "-x,",
                                "-e", "faults", "-o", output])
    work.started.append(counter)
    wait_until(lambda: output.exists() and output.read_text(), "the first interval is written")
    if ending == "exit":
        os.write(target.stdin.fileno(), b"\n")
    else:
        counter.send_signal(signal.SIGINT)
    assert counter.wait(60) == 0
    total = sum(int(row[1]) for row in csv.reader(output.read_text().splitlines()))
    assert total == pytest.approx(6000 if ending == "exit" else 0, abs=50)


def test_a_missing_process_is_an_error(work, pages):
    for command in [], ["true"]:
        assert "process" in work.monitorprof("stat", "-p", 2**31 - 1, *command, status=2).stderr


def test_a_group_has_events_and_metrics_by_cpu(work, pages):
    cpu = max(os.sched_getaffinity(0))
    command = [need("taskset"), "-c", cpu, pages, 4000]
    counts = stat(work, "-g", "os", "-A", *command)
    by_cpu = {each["cpu"]: each["value"] for each in counts["events"]["page-faults"]["cpus"]}
    assert by_cpu[cpu] >= 4000 and sum(by_cpu.values()) == faults(counts) < 4000 + START_UP
    assert counts["metrics"]["Page faults [1/s]"]["value"] == \
        pytest.approx(faults(counts) / counts["elapsed_ns"] * 1e9, rel=1e-4)

    assert faults(stat(work, "-g", "OS", "-C", cpu, *command)) >= 4000
    lines = work.monitorprof("stat", "-g", "OS", "-C", cpu, *command).stderr.splitlines()
    assert [line.split()[0] for line in lines if f"CPU {cpu}" in line] == ["Event", "Metric"]


def test_a_users_group_keeps_the_metrics_that_can_be_worked_out(work, pages):
    (work.path / "MINE.txt").write_bytes(
        b"SHORT \x1b[2Jmine\r\nEVENTSET\r\nPMC0 PAGE_FAULTS\r\nPMC1 NO_SUCH_EVENT\r\nMETRICS\r\n"
        b"Touched [KiB] PMC0*4\r\nLost PMC1/PMC0\r\nShell $(touch${IFS}ran)\r\n"
        b"Hertz 1/inverseClock\r\nLONG\r\n")
    options, env = ["-g", "mine", pages, 1000], {"MONITORPROF_GROUP_PATH": work.path}
    counts = stat(work, *options, env=env)
    metrics = counts["metrics"]
    assert metrics["Touched [KiB]"]["value"] == 4 * counts["events"]["PAGE_FAULTS"]["value"]
    assert metrics["Lost"]["value"] is None and "NO_SUCH_EVENT" in metrics["Lost"]["reason"]
    assert metrics["Shell"]["value"] is None and not (work.path / "ran").exists()
    assert "\x1b" not in work.monitorprof("stat", *options, env=env).stderr
    tsc = stat(work, "-e", "msr/tsc/,task-clock", pages, 20000)["events"]
    if tsc["msr/tsc/"]["value"]:
        assert metrics["Hertz"]["value"] == pytest.approx(
            1e9 * tsc["msr/tsc/"]["value"] / tsc["task-clock"]["value"], rel=0.05)


def test_every_installed_likwid_group_loads(work):
    folders = [path for path in LIKWID.glob("*") if not path.name.startswith("nvidia")]
    if not folders:
        pytest.skip("LIKWID's group files are not installed")
    for folder in folders:
        listed = work.monitorprof("list", "groups", "--format", "json",
                                  env={"MONITORPROF_GROUP_PATH": folder})
        loaded = {group["name"] for group in json.loads(listed.stdout)["groups"] if group["short"]}
        assert loaded >= {path.stem for path in folder.glob("*.txt")}, folder


@pytest.fixture
def unprivileged():
    """Runs monitorprof as an ordinary user, under the usual perf_event_paranoid of 2."""
    if not PARANOID.exists() or PARANOID.read_text().strip() != "2":
        pytest.skip("kernel.perf_event_paranoid is not 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        tree = shutil.copytree(PREFIX, Path(folder, "tree"), symlinks=True)
        yield lambda *arguments: subprocess.run(
            [tree / "bin/monitorprof", *arguments], cwd="/", text=True, capture_output=True,
            check=True, user=NOBODY if os.getuid() == 0 else None).stdout


def test_an_ordinary_user_gets_user_space_and_never_a_silent_zero(unprivileged, pages):
    counts = json.loads(unprivileged("stat", "--format", "json", "-o", "-", "sleep", "0.01"))
    events = counts["events"]
    assert faults(counts) > 0 and events["page-faults"]["user_only"]
    assert events["task-clock"]["value"] > 0 and not events["task-clock"]["user_only"]
    for name in "context-switches", "cpu-migrations":
        assert events[name]["value"] is None and "perf_event_paranoid=1" in events[name]["reason"]
    assert counts["rusage"]["context_switches"] >= 1
    assert "\ncontext-switches  " not in unprivileged("list", "events")


@pytest.mark.parametrize("mode", [0o711, 0o4755], ids=["unreadable", "set-user-ID"])
@pytest.mark.parametrize("options", [[], ["-A"]], ids=["summed", "by CPU"])
def test_a_program_that_the_kernel_hides_is_not_counted_as_zero(unprivileged, mode, options):
    if os.getuid():
        pytest.skip("only root can make a program that belongs to another user")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        need_setuid(folder)
        program = shutil.copy(need("id"), folder)
        os.chmod(program, mode)
        user, text = unprivileged("stat", *options, "--format", "json", "-o", "-", "--", program,
                                  "-u").split("\n", 1)
    assert user == ("0" if mode == 0o4755 else str(NOBODY))
    events = json.loads(text)["events"]
    for name in "page-faults", "task-clock":
        assert events[name]["value"] is None and "set-user-ID" in events[name]["reason"]


def test_an_ordinary_user_is_told_that_whole_cpus_were_not_counted(unprivileged, pages):
    assert "Only the command" in unprivileged("stat", "-a", "-o", "-", "true")
    counts = json.loads(unprivileged("stat", "-a", "--format", "json", "-o", "-", "true"))
    assert counts["scope"] == "process-on-cpus" and 0 < faults(counts) < START_UP


def test_list_events_says_what_stat_then_finds(work):
    listed = work.json("list", "events")["events"][:60]
    counted = stat(work, "-e", ",".join(event["name"] for event in listed), "sleep", "0.2")
    for event in listed:
        reason = counted["events"][event["name"]].get("reason", "")
        assert event["countable"] == (not reason or "never got onto" in reason), event
    text = work.monitorprof("list", "events", "FAULT", "--all").stdout
    assert "minor-faults" in text and "cycles" not in text


def test_the_processors_model_chooses_the_groups(work):
    def names(model):
        listed = work.monitorprof("list", "groups", "--format", "json",
                                  env={"MONITORPROF_CPU": model})
        return {group["name"] for group in json.loads(listed.stdout)["groups"]}
    assert names("ice-lake-server") & names("zen4") >= set(
        "CPI CLOCK BRANCH CACHE ICACHE L2 L2CACHE L3 L3CACHE TLB DATA DIVIDE FLOPS_DP FLOPS_SP "
        "MEM NUMA ENERGY OS".split())
    assert "ENERGY" not in names("neoverse-n1")
    assert "models.txt" in work.monitorprof("list", "groups", env={"MONITORPROF_CPU": "z80"},
                                            status=2).stderr


def test_libpfm4_is_loaded_only_for_a_name_that_needs_it(work):
    def loads(*options):
        return "libpfm" in work.monitorprof("stat", *options, "true", status=None,
                                            env={"LD_DEBUG": "files"}).stderr
    assert not loads() and not loads("-g", "CPI") and loads("-e", "UOPS_ISSUED:ANY")
