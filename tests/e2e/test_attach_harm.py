"""Attaching never hurts a program, wherever its threads are, and whenever the command is killed."""
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import MONITORPROF, long, tell, wait_until
from visits import (attach, code_and_constants, detach, ends_well, mappings, need_tracing,
                    start_plain, status)

SCENARIOS = ["malloc", "dlopen", "fork", "handlers", "vectors", "waits", "transfers", "coroutines",
             "threads", "datagrams", "masks"]
# The default changes slots only; the others change code.
SELECTIONS = ["@alloc,@lock", "work_*,@alloc", "work_short_steps,@io,@sleep,strlen"]
OBJECTS = {"restless", "libc.so.6"}


@pytest.fixture
def restless(build, work):
    need_tracing()

    def start(scenario, threads):
        if scenario == "vectors" and "avx2" not in Path("/proc/cpuinfo").read_text():
            pytest.skip("this processor has no avx2")
        return start_plain(work, build("attach/restless.c", "-Wl,-z,now"), scenario, threads,
                           build("attach/plugin.c", "-shared", "-fPIC"))
    return start


def visit(work, child, number):
    result = work.monitorprof("attach", child.pid, "-q", "--for", "10ms", "-o", "out.txt", "-f",
                              SELECTIONS[number % len(SELECTIONS)], status=None)
    assert child.poll() is None, child.communicate()
    assert (result.returncode, result.stderr) == (0, "")


def footprint(child):
    """Ours alone: the program's heap and stacks come and go."""
    ours = [(start, end) for start, end, rights, path in mappings(child.pid)
            if "monitorprof" in path or (not path and "x" in rights)]
    descriptors = os.listdir(f"/proc/{child.pid}/fd")
    return len(ours), sum(end - start for start, end in ours), len(descriptors)


@pytest.mark.parametrize("visits", [9, long(1000)])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_program_that_lives_inside(restless, work, scenario, threads, visits):
    child = restless(scenario, threads)
    before = code_and_constants(child.pid, OBJECTS)
    calls = 0
    for number in range(visits):
        visit(work, child, number)
        if number < 9:
            calls += sum(work.calls().values())
    assert calls
    assert code_and_constants(child.pid, OBJECTS) == before
    ends_well(child)


@pytest.mark.parametrize("programs", [10, long(300)])
def test_children_that_are_forked_while_measure_so_is_loaded_can_load(restless, work, programs):
    for number in range(programs):
        child = restless("loading", 3)
        time.sleep(0.01)
        visit(work, child, number)
        ends_well(child)


@pytest.mark.parametrize("visits", [15, long(1000)])
def test_a_program_that_keeps_executing_itself(build, work, visits):
    """A visit may find it gone, and then says so."""
    need_tracing()
    child = start_plain(work, build("attach/phoenix.c"))
    for _ in range(visits):
        result = work.monitorprof("attach", child.pid, "-q", "--for", "1ms", "-o", "out.txt",
                                  "-f", "work", status=None)
        assert result.returncode == 0 or (result.returncode == 2 and result.stderr)
        assert tell(child, "") == ""
    ends_well(child)


@pytest.mark.parametrize("visits", [60, long(1000)])
def test_memory_stays_flat(restless, work, visits):
    child = restless("vectors", 2)
    for number in range(12):
        visit(work, child, number)
    before = footprint(child), len(mappings(child.pid)), int(status(child.pid, "VmRSS"))
    for number in range(visits):
        visit(work, child, number)
    assert footprint(child) == before[0]
    assert len(mappings(child.pid)) <= before[1] + 2
    # The program's own heap wanders within its 128 blocks.
    assert int(status(child.pid, "VmRSS")) < before[2] + 600
    assert not list(work.state_dir.iterdir())
    ends_well(child)


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.mark.parametrize("kills", [12, long(200)])
@pytest.mark.parametrize("scenario, with_tracer", [
    ("waits", False), ("fork", False), ("malloc", False), ("vectors", True), ("handlers", True)])
def test_attach_is_killed_at_any_moment(restless, work, scenario, with_tracer, kills):
    """With its tracer too, as when a whole session is killed, only a wait may come to notice."""
    child = restless(scenario, 2)
    before = code_and_constants(child.pid, OBJECTS)
    choice = random.Random(12)
    for number in range(kills):
        command = subprocess.Popen(
            [MONITORPROF, "attach", str(child.pid), "-q", "--for", "5ms", "-o", "out.txt", "-f",
             SELECTIONS[number % len(SELECTIONS)]], cwd=work.path, env=work.environment())
        work.started.append(command)
        time.sleep(choice.uniform(0.002, 0.05))
        # While it is stopped it reaps no child, so their ids stay theirs.
        os.kill(command.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, command.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        for pid in children_of(command.pid) if with_tracer else []:
            os.kill(pid, signal.SIGKILL)
        command.kill()
        command.wait()
        if (work.path / "out.txt").exists() and (work.path / "out.txt").stat().st_size:
            work.monitorprof("ctl", "out.txt", "detach")
        assert child.poll() is None, child.communicate()
        wait_until(lambda: code_and_constants(child.pid, OBJECTS) == before, "it is restored")
    attach(work, child.pid, "-f", "work_*")
    wait_until(lambda: work.calls()["work_short_steps"], "it is measured again")
    detach(work)
    ends_well(child)
