"""What attach measures, against calls that a program makes on request, and what a detach leaves."""
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import (MONITORPROF, PREFIX, functions, need, need_namespaces, notes, tell,
                     wait_until)
from visits import (attach, code_and_constants, detach, ends_well, mappings, need_tracing,
                    start_plain, status)

LINKINGS = {"lazy": ["-Wl,-z,lazy"], "now": ["-Wl,-z,now"], "no-plt": ["-fno-plt"],
            "no-pie": ["-fno-pie", "-no-pie"]}
WRITE, FUTEX = 1, 202


@pytest.fixture
def obedient(build, work):
    need_tracing()
    return lambda *flags: start_plain(work, build("attach/obedient.c", *flags))


def counts(work, *names):
    calls = work.calls()
    return [calls.get(name) for name in names]


@pytest.mark.parametrize("linking", LINKINGS)
@pytest.mark.parametrize("has_called", [False, True])
def test_it_counts_exactly_the_calls_between_attach_and_detach(obedient, work, linking, has_called):
    child = obedient(*LINKINGS[linking])
    tell(child, f"calls {50 * has_called}")
    for count in 1000, 37:
        attach(work, child.pid, "-f", "@alloc,@lock,work")
        lines = f"calls {count}", "lock", "unlock"
        assert [tell(child, line) for line in lines] == [str(count), "0", "0"]
        assert work.report()["processes"][0]["end"] == "running"
        detach(work)
        tell(child, "calls 500")
        assert counts(work, "malloc", "free", "work", "pthread_mutex_lock") == [count] * 3 + [1]
        [process] = work.report()["processes"]
        assert process["end"] == "detach" and process["complete"]
    assert not list(work.state_dir.iterdir())
    ends_well(child)


def writable_words_into_measure(pid):
    ours = [(start, end) for start, end, _, path in mappings(pid) if "measure" in path]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, rights, path in mappings(pid):
            if path.endswith("/obedient") and "w" in rights:
                memory.seek(start)
                words = memoryview(memory.read(end - start)).cast("Q")
    return sum(start <= word < end for word in words for start, end in ours)


@pytest.mark.parametrize("linking", ["lazy", "now"])
def test_a_detach_restores_code_and_slots_byte_for_byte(obedient, work, linking):
    child = obedient(*LINKINGS[linking])
    objects = {"obedient", "libc.so.6"}
    before = code_and_constants(child.pid, objects)
    attach(work, child.pid, "-f", "*")
    tell(child, "calls 10")
    assert code_and_constants(child.pid, objects) != before
    assert bool(writable_words_into_measure(child.pid)) == (linking == "lazy")
    detach(work)
    assert code_and_constants(child.pid, objects) == before
    assert not writable_words_into_measure(child.pid)
    assert counts(work, "work") == [10]
    ends_well(child)


def test_a_call_in_flight_finds_its_way_back_after_later_visits(obedient, work):
    child = obedient()
    attach(work, child.pid, "-f", "work_at_gate,@lock")
    tell(child, "wait")
    wait_until(lambda: counts(work, "sem_wait") == [1], "the thread waits")
    detach(work)
    for _ in range(3):
        attach(work, child.pid, "-f", "work,work_at_gate,@lock")
        detach(work)
    attach(work, child.pid, "-f", "work,work_at_gate,@lock")
    assert [tell(child, line) for line in ("post", "join")] == ["0", "42"]
    detach(work)
    assert counts(work, "work_at_gate", "sem_post") == [0, 1]
    ends_well(child)


def test_pointers_to_an_allocator_keep_their_value_and_are_counted(obedient, work):
    child = obedient("-DWITH_POINTERS")
    attach(work, child.pid)
    assert [tell(child, line) for line in ("calls 10", "pointers 200")] == ["10", "1"]
    detach(work)
    assert tell(child, "pointers 5") == "1"
    assert counts(work, "malloc", "free") == [10, 210]


def test_an_ifunc_is_counted_through_its_slots_and_the_report_says_so(obedient, work):
    child = obedient()
    attach(work, child.pid, "-f", "strlen")
    tell(child, "calls 300")
    detach(work)
    assert 300 <= counts(work, "strlen")[0] < 310
    assert "through pointers or without a PLT are not counted" in notes(work.report())


def test_the_program_finds_no_new_names_or_variables(obedient, work):
    child = obedient()
    attach(work, child.pid)
    assert [tell(child, line) for line in ("system 1", "defined _Znwm", "variable LD_PRELOAD",
                                           "variable MONITORPROF_RUN")] == ["0"] * 4
    detach(work)
    ends_well(child)


def test_a_plugin_that_is_opened_later_is_measured_and_restored(obedient, build, work):
    child, plugin = obedient(), build("attach/plugin.c", "-shared", "-fPIC")
    attach(work, child.pid, "-f", "work_in_plugin,@alloc")
    assert tell(child, f"plugin {plugin}") == "100"
    detach(work)
    assert counts(work, "work_in_plugin") == [100] and not work.report()["unresolved"]
    callers = functions(work.report("--by", "caller"))["malloc"]["by"]
    assert [row["calls"] for row in callers if "work_in_plugin" in row["key"]] == [100]
    assert not [path for _, _, rights, path in mappings(child.pid) if "x" in rights and not path]
    assert tell(child, f"plugin {plugin}") == "100"


@pytest.mark.parametrize("way", ["fork", "exec", "spawn", "system"])
def test_children_are_measured_until_the_detach(obedient, work, way):
    child = obedient()
    attach(work, child.pid, "-f", "work")
    assert tell(child, f"{way} 70") == "0"
    detach(work)
    assert tell(child, f"{way} 900") == "0"
    assert counts(work, "work") == [70]
    ends_well(child)


@pytest.mark.parametrize("forked", ["before", "after"])
def test_a_descendant_is_measured_and_restored(obedient, work, forked):
    child = obedient("-Wl,-z,now")
    before = code_and_constants(child.pid, {"obedient"})
    if forked == "after":
        attach(work, child.pid, "-f", "work")
    tell(child, "child")
    grandchild = int(tell(child, "child"))
    if forked == "before":
        attach(work, child.pid, "-f", "work", "--descendants")
    tell(child, "calls 25")
    detach(work)
    assert counts(work, "work") == [25]
    assert [process["end"] for process in work.report()["processes"]] == ["detach"] * 3
    assert code_and_constants(grandchild, {"obedient"}) == before
    ends_well(child)


def test_a_lock_from_before_the_attach_gets_no_false_hold(obedient, work):
    child = obedient()
    tell(child, "lock")
    attach(work, child.pid)
    tell(child, "contend")
    wait_until(lambda: counts(work, "pthread_mutex_lock") == [1], "the thread waits")
    time.sleep(0.05)
    assert [tell(child, line) for line in ("unlock", "join")] == ["0", "0"]
    detach(work)
    [lock] = work.json("locks", "out.txt")["locks"]
    assert (lock["acquisitions"], lock["contended"]) == (1, 1) and lock["wait_ns"] > 50e6
    assert lock["hold_ns"] < lock["wait_ns"] / 2
    assert "has no known holder" in notes(work.report())


def waits_in(pid, call):
    return any(path.read_text().split()[0] == str(call)
               for path in Path(f"/proc/{pid}/task").glob("*/syscall"))


def test_no_thread_is_made_to_wait_for_a_loader_that_waits_for_it(obedient, build, work):
    child = obedient("-rdynamic")
    tell(child, "lock")
    tell(child, f"open {build('attach/plugin.c', '-shared', '-fPIC', '-DTAKES_MUTEX')}")
    wait_until(lambda: waits_in(child.pid, FUTEX), "the plugin's constructor waits")
    with ThreadPoolExecutor() as pool:
        attached = pool.submit(attach, work, child.pid, "-f", "work")
        time.sleep(0.3)
        assert [tell(child, line) for line in ("unlock", "join")] == ["0", "100"]
        attached.result()
    tell(child, "calls 4")
    detach(work)
    assert counts(work, "work") == [4]
    ends_well(child)


def test_a_write_that_is_blocked_through_several_visits_ends_whole(obedient, work):
    child = obedient()
    tell(child, "flood")
    wait_until(lambda: waits_in(child.pid, WRITE), "the pipe is full")
    for _ in range(3):
        attach(work, child.pid, "-f", "work,write")
        detach(work)
    assert tell(child, "drain") == str(2 ** 20)
    ends_well(child)


def test_a_process_whose_first_thread_has_ended(obedient, work):
    child = obedient()
    assert tell(child, "retire") == "ready"
    wait_until(lambda: status(child.pid, "State") == "Z", "the first thread has ended")
    attach(work, child.pid, "-f", "work")
    tell(child, "calls 6")
    detach(work)
    assert counts(work, "work") == [6] and not list(work.state_dir.iterdir())
    ends_well(child)


def test_a_program_that_was_executed_after_a_detach_is_followed_like_any(build, work):
    need_tracing()
    child = work.start(build("attach/obedient.c"), functions="work")
    assert child.stdout.readline() == "ready\n"
    detach(work)
    assert tell(child, "again") == "ready"
    attach(work, child.pid, "-f", "work")
    assert [tell(child, line) for line in ("calls 3", "fork 40")] == ["3", "0"]
    ends_well(child)
    report = work.report()
    assert functions(report)["work"]["calls"] == 43
    assert [process["end"] for process in report["processes"]] == ["exit"] * 2


def test_what_comes_later_and_cannot_be_measured_is_noted(obedient, build, work):
    child, plugin = obedient(), build("attach/plugin.c", "-shared", "-fPIC", "-nostartfiles")
    attach(work, child.pid)
    lines = f"plugin {plugin}", f"preload {plugin}", "spawn 5"
    assert [tell(child, line) for line in lines] == ["100", "0", "0"]
    detach(work)
    said = notes(work.report())
    assert f"the calls of {Path(plugin).name} are not counted" in said
    assert "some programs that it executed are not measured" in said


@pytest.mark.parametrize("has_library", [False, True])
def test_regions_are_said_to_be_missing(obedient, work, has_library):
    linked = ["-Wl,--no-as-needed", f"{PREFIX}/lib/libmonitorprof.so", f"-Wl,-rpath,{PREFIX}/lib"]
    attach(work, obedient(*linked * has_library).pid)
    assert ("regions that it marks" in notes(work.report())) == has_library


@pytest.mark.parametrize("selection, stops_all", [("@alloc,@lock", False), ("work", True)])
def test_threads_stop_together_only_to_change_code(obedient, work, selection, stops_all):
    child = obedient()
    for _ in range(4):
        tell(child, "idle")
    tasks = [path.name for path in Path(f"/proc/{child.pid}/task").iterdir()]

    def switches():
        wait_until(lambda: all(status(task, "State") == "S" for task in tasks), "all sleep")
        return [status(task, "voluntary_ctxt_switches") for task in tasks]
    before = switches()
    attach(work, child.pid, "-f", selection)
    detach(work)
    assert sum(old != new for old, new in zip(before, switches())) == (5 if stops_all else 1)
    ends_well(child)


@pytest.mark.parametrize("ending", ["time", "interrupt", "exit", "kill"])
def test_the_report_is_printed_at_the_end(obedient, work, ending):
    child = obedient()
    command = subprocess.Popen(
        [MONITORPROF, "attach", str(child.pid), "-f", "work",
         *["--for", "1s"] * (ending == "time")],
        cwd=work.path, env=work.environment(), text=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    work.started.append(command)
    assert "recording process" in command.stderr.readline()
    tell(child, "calls 1234")
    {"time": lambda: None, "interrupt": lambda: command.send_signal(signal.SIGINT),
     "exit": lambda: ends_well(child), "kill": child.kill}[ending]()
    report, _ = command.communicate(timeout=60)
    assert command.returncode == 0
    assert ["work", "1,234"] in [line.split()[:2] for line in report.splitlines()]
    assert work.report(dump="monitorprof.txt")["processes"][0]["end"] == \
        {"exit": "exit", "kill": "killed"}.get(ending, "detach")
    assert not list(work.state_dir.iterdir())


def test_each_visit_has_its_own_settings(obedient, work):
    child = obedient()
    for options in (["--sample", 10], ["--sample=1", "--trace", "-e", "page-faults", "--depth", 2],
                    ["--paused"], ["--sample=1"]):
        attach(work, child.pid, "-f", "work", *options)
        tell(child, "calls 1000")
        detach(work)
        row = functions(work.report())["work"]
        assert row["calls"] == (0 if "--paused" in options else 1000)
        assert (row["timed"] < row["calls"]) == ("--sample" in options)
        assert bool(row.get("events")) == ("-e" in options)
        assert len(os.listdir(f"/proc/{child.pid}/fd")) == 3
    ends_well(child)


@pytest.mark.parametrize("way", ["attached", "preloaded"])
def test_functions_are_added_to_a_running_program(obedient, build, work, way):
    if way == "attached":
        child = obedient("-DWITH_POINTERS")
        attach(work, child.pid, "-f", "work")
    else:
        child = work.start(build("attach/obedient.c", "-DWITH_POINTERS"), functions="work")
        assert child.stdout.readline() == "ready\n"
    for change, calls in [(["add", "other_work,work_in_*"], 1), (["remove", "work"], 10),
                          (["add", "*work,strlen"], 100), (["add", "@alloc"], 1000)]:
        work.monitorprof("ctl", "out.txt", *change, status=None)
        tell(child, f"calls {calls}")
    assert [tell(child, line) for line in ("fork 10000", "pointers 7")] == ["0", "1"]
    assert counts(work, "work", "other_work", "malloc", "free") == [11101, 11111, 11000, 11007]
    assert counts(work, "strlen")[0] >= 11100
    tell(child, f"plugin {build('attach/plugin.c', '-shared', '-fPIC')}")
    detach(work)
    report = work.report()
    assert functions(report)["work_in_plugin"]["calls"] == 100 and not report["unresolved"]
    rows = functions(report)
    assert rows["malloc"]["measured_ns"] < rows["other_work"]["measured_ns"]
    assert tell(child, "calls 5") == "5"


def test_adding_what_is_not_there_says_so(obedient, work):
    attach(work, obedient().pid)
    assert "'wrok' matches no" in work.monitorprof("ctl", "out.txt", "add", "wrok", status=2).stderr
    assert "work" in work.report()["unresolved"][0]["reason"]


def test_a_preloaded_program_can_be_detached_from_and_attached_to(build, work):
    need_tracing()
    child = work.start(build("attach/obedient.c"), functions="work,strlen,@alloc")
    assert child.stdout.readline() == "ready\n"
    tell(child, "calls 10")
    detach(work)
    assert [tell(child, line) for line in ("calls 20", "fork 30", "exec 40")] == ["20", "0", "0"]
    assert counts(work, "work") == [10] and len(work.report()["processes"]) == 1
    attach(work, child.pid, "-f", "other_work,@alloc")
    assert [tell(child, line) for line in ("calls 50", "exec 5")] == ["50", "0"]
    detach(work)
    assert counts(work, "other_work", "work", "strlen") == [55, None, None]


@pytest.fixture
def contained(build, work):
    """A root with the program, glibc, /proc and /dev/shm, in its own mount and pid namespaces."""
    need_tracing()
    root = work.path / "root"
    for folder in "proc", "dev/shm", "old", "app":
        (root / folder).mkdir(parents=True)
    shutil.copy(build("attach/obedient.c"), root / "app")
    for library in "lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6":
        (root / library).parent.mkdir(parents=True)
        shutil.copy(Path("/", library), root / library)
    script = (f"mount --bind {root} {root}; cd {root}; mount -t proc proc proc; "
              f"mount -t tmpfs tmpfs dev/shm; {need('pivot_root')} . old; exec /app/obedient")
    child = start_plain(work, *need_namespaces("--mount", "--pid", "--kill-child"),
                        "sh", "-ec", script)
    return child, int(Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text())


def test_a_container_that_has_none_of_our_files(contained, work):
    child, pid = contained
    own_states = {"env": {"MONITORPROF_STATE_DIR": ""}}
    for count in 11, 22:
        attach(work, pid, "-f", "work,@alloc", **own_states)
        lines = f"calls {count}", "fork 100", "exec 1000"
        assert [tell(child, line) for line in lines] == [str(count), "0", "0"]
        assert counts(work, "work") == [count + 100]
        detach(work)
        assert counts(work, "work", "malloc") == [count + 100] * 2
    assert "programs that it executes are not measured" in notes(work.report())
    assert not os.listdir(f"/proc/{pid}/root/dev/shm") and len(os.listdir(f"/proc/{pid}/fd")) == 3
    ends_well(child)


def test_a_process_whose_libc_has_been_replaced(build, work):
    need_tracing()
    libc = Path(shutil.copy("/lib/x86_64-linux-gnu/libc.so.6", work.path))
    child = start_plain(work, build("attach/obedient.c", f"-Wl,-rpath,{work.path}"))
    libc.unlink()
    libc.write_text("newer")
    attach(work, child.pid, "-f", "work,getpid,@alloc")
    tell(child, "calls 8")
    detach(work)
    assert counts(work, "work", "malloc") == [8, 8]
    assert "removed or replaced" in notes(work.report())
    ends_well(child)
