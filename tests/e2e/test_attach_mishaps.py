"""What users get wrong around attach costs them no data and no restart, and is pointed out."""
import os
import signal
import subprocess

import pytest
from harness import MONITORPROF, TIME_LIMIT_S, functions, tell, wait_until
from visits import (attach, code_and_constants, detach, ends_well, need_tracing, start_plain,
                    status)


@pytest.fixture
def program(build):
    need_tracing()
    return build("attach/obedient.c", "-Wl,-z,now")


def attach_in_foreground(work, pid):
    command = subprocess.Popen([MONITORPROF, "attach", str(pid), "-f", "work", "-o", "out.txt"],
                               cwd=work.path, env=work.environment(), text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    work.started.append(command)
    assert "recording process" in command.stderr.readline()
    return command


@pytest.mark.parametrize("way", ["preloaded", "executed"])
def test_a_later_visit_does_not_wake_the_variables_of_an_earlier_run(program, work, way):
    if way == "preloaded":
        child = work.start(program, functions="work")
        assert child.stdout.readline() == "ready\n"
    else:
        child = start_plain(work, program)
        attach(work, child.pid, "-f", "work")
        assert tell(child, "again") == "ready"
    detach(work)
    for dump in "second.txt", "third.txt":
        work.monitorprof("attach", child.pid, "-q", "--for", "1ms", "-o", dump)
    dumps = {path: path.read_bytes() for path in work.path.glob("*.txt")}
    assert [tell(child, f"{how} 5") for how in ("exec", "spawn", "system")] == ["0"] * 3
    assert {path: path.read_bytes() for path in work.path.glob("*.txt")} == dumps
    ends_well(child)


@pytest.mark.parametrize("loss", ["removed", "emptied", "renamed"])
@pytest.mark.parametrize("stays", [False, True])
def test_processes_are_restored_without_their_dump(program, work, stays, loss):
    child, dump = start_plain(work, program), work.path / "out.txt"
    before = code_and_constants(child.pid, {"obedient"})
    if stays:
        attach(work, child.pid, "-f", "work")
    else:
        command = attach_in_foreground(work, child.pid)
    grandchild = int(tell(child, "child"))
    tell(child, "calls 7")
    {"removed": dump.unlink, "emptied": lambda: dump.write_text(""),
     "renamed": lambda: dump.rename(work.path / "moved.txt")}[loss]()
    if stays:
        said = work.monitorprof("ctl", "./out.txt", "detach").stderr
    else:
        command.send_signal(signal.SIGINT)
        _, said = command.communicate(timeout=TIME_LIMIT_S)
    for pid in child.pid, grandchild:
        assert f"process {pid} is restored" in said
        assert code_and_constants(pid, {"obedient"}) == before
    assert loss != "renamed" or work.calls("moved.txt") == {"work": 7}
    attach(work, grandchild, "-f", "work")
    ends_well(child)


def test_attach_ends_when_ctl_has_detached(program, work):
    child = start_plain(work, program)
    command = attach_in_foreground(work, child.pid)
    tell(child, "calls 12")
    detach(work)
    report, _ = command.communicate(timeout=TIME_LIMIT_S)
    assert command.returncode == 0
    assert ["work", "12"] in [line.split()[:2] for line in report.splitlines()]


def test_attach_leaves_a_later_recording_in_its_file_alone(program, work):
    child = start_plain(work, program)
    command = attach_in_foreground(work, child.pid)
    command.send_signal(signal.SIGSTOP)
    detach(work)
    attach(work, child.pid, "-f", "other_work")
    command.send_signal(signal.SIGCONT)
    report, said = command.communicate(timeout=TIME_LIMIT_S)
    assert not report and "another recording" in said
    tell(child, "calls 3")
    assert work.calls() == {"other_work": 3}


def test_attach_does_not_report_a_run_that_has_replaced_its_dump(program, work):
    child = start_plain(work, program)
    command = attach_in_foreground(work, child.pid)
    (work.path / "out.txt").unlink()
    work.monitorprof("record", "-q", "-o", "out.txt", "--", program, 5)
    report, said = command.communicate(timeout=TIME_LIMIT_S)
    assert (command.returncode, report) == (2, "") and f"{child.pid} is restored" in said


def test_attach_outlasts_a_program_that_cannot_be_measured(program, work):
    (work.path / "hop.c").write_text(
        "#include <unistd.h>\nint main(int count, char **words)"
        " { sleep(2); return execv(words[count - 1], words + count - 1); }")
    work.run("cc", "-static", "hop.c", "-o", "hop")
    child = start_plain(work, "bash", "-c", 'echo ready; read; exec ./hop "$0"', program)
    command = attach_in_foreground(work, child.pid)
    assert [tell(child, line) for line in ("", "calls 9")] == ["ready", "9"]
    assert command.poll() is None
    command.send_signal(signal.SIGINT)
    assert command.wait(TIME_LIMIT_S) == 0 and work.calls()["work"] == 9


def test_what_will_be_missing_is_said_at_once(program, work):
    child = start_plain(work, program)
    tell(child, "child")
    assert "--descendants" in work.monitorprof("doctor", child.pid).stdout
    said = work.monitorprof("attach", child.pid, "--stay", "-f", "wrok", "-o", "out.txt").stderr
    assert "'wrok' is not measured" in said and "closest: work" in said
    assert "1 of its descendants ran already" in said
    detach(work)
    said = work.monitorprof("attach", child.pid, "--stay", "--descendants", "-o", "out.txt").stderr
    assert len(said.splitlines()) == 1


def test_children_that_start_later_are_not_said_to_be_left_out(work):
    need_tracing()
    child = start_plain(work, "bash", "-c", "echo ready; while :; do /bin/true; done")
    said = [work.monitorprof("attach", child.pid, "--for", "1ms", "-o", "out.txt").stderr
            for _ in range(30)]
    # On a busy machine, one that did run already can outlast the attach.
    assert sum("ran already" in text for text in said) <= 3


def test_the_report_is_not_written_over_the_dump(program, work):
    child = start_plain(work, program)
    result = work.run("sh", "-c", '"$0" attach "$1" --for 1ms >monitorprof.txt', MONITORPROF,
                      child.pid, status=2)
    assert "over the dump" in result.stderr


def test_doctor_tells_of_a_detach_that_is_unfinished(program, work):
    child = start_plain(work, program)
    attach(work, child.pid)
    os.kill(child.pid, signal.SIGSTOP)
    wait_until(lambda: status(child.pid, "State") == "T", "it has stopped")
    work.monitorprof("ctl", "out.txt", "detach", status=2)
    os.kill(child.pid, signal.SIGCONT)
    assert "not been restored" in work.monitorprof("doctor", child.pid).stdout
    detach(work)
    assert "not been restored" not in work.monitorprof("doctor", child.pid).stdout


def test_ctl_explains_its_operands(program, work):
    child = start_plain(work, program)
    attach(work, child.pid)
    for words, remedy in [([child.pid, "detach"], "doctor PID"),
                          (["detach", "out.txt"], "the file comes first"),
                          (["out.txt", "add", "Work"], "closest: work")]:
        assert remedy in work.monitorprof("ctl", *words, status=2).stderr


def test_a_reset_does_not_claim_the_processes_that_had_ended(program, work):
    child = start_plain(work, program)
    attach(work, child.pid, "-f", "work")
    assert [tell(child, line) for line in ("calls 1", "fork 20")] == ["1", "0"]
    work.monitorprof("ctl", "out.txt", "reset")
    assert [tell(child, line) for line in ("calls 300", "fork 4000")] == ["300", "0"]
    report = work.report()
    assert functions(report)["work"]["calls"] == 4320
    assert [each.get("ended_before_reset") for each in report["processes"]] == [None, True, None]
    assert "had ended by then (1)" in " ".join(work.monitorprof("report", "out.txt").stdout.split())
