"""attach refuses before it touches anything, names the remedy, and needs no root."""
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import (MEASURE, PREFIX, Workspace, need, need_namespaces, need_root, notes, tell,
                     wait_until)
from visits import (attach, code_and_constants, detach, ends_well, mappings, need_tracing,
                    start_plain, status)

USER, STRANGER = 65534, 65533


@pytest.fixture
def obedient(build, work):
    need_tracing()
    return lambda *flags: start_plain(work, build("attach/obedient.c", *flags))


def check_refusal(work, pid, *words):
    """In the same words by attach and by doctor, with no dump and no measure.so."""
    (work.path / "out.txt").write_text("precious")
    refusal = attach(work, pid, status=2).stderr
    verdict = " ".join(work.monitorprof("doctor", pid).stdout.split())
    assert (work.path / "out.txt").read_text() == "precious"
    assert not Path(f"/proc/{pid}").exists() or "measure" not in str(mappings(pid))
    assert all(word in refusal and word in verdict for word in words), (refusal, verdict)


def test_doctor_tells_that_a_process_can_be_attached_to(obedient, work):
    child = obedient()
    assert f"{child.pid} can be attached to" in work.monitorprof("doctor", child.pid).stdout
    assert "measure" not in str(mappings(child.pid))


def test_no_process_and_a_thread(obedient, work):
    check_refusal(work, 2 ** 22 + 1, "no such process")
    child = obedient()
    tell(child, "idle")
    [thread] = {int(name) for name in os.listdir(f"/proc/{child.pid}/task")} - {child.pid}
    check_refusal(work, thread, f"a thread of process {child.pid}")


@pytest.mark.parametrize("flags, words", [
    (["-static"], ["statically linked", "link it dynamically"]),
    (["-fsanitize=address"], ["sanitizer", "monitorprof record"])])
def test_programs_that_cannot_take_measure_so(obedient, work, flags, words):
    check_refusal(work, obedient(*flags).pid, *words)


def test_a_musl_program(work):
    need_tracing()
    (work.path / "waits.c").write_text(
        '#include <unistd.h>\nint main(void) { write(1, "ready\\n", 6); return pause(); }')
    work.run(need("musl-gcc"), "waits.c", "-o", "waits")
    check_refusal(work, start_plain(work, "./waits").pid, "musl", "glibc")


def test_a_glibc_that_lacks_a_version_which_measure_so_needs(obedient, work):
    """An older one is stood in for by spoiling that name in the process's memory."""
    needs = work.run("readelf", "--version-info", MEASURE).stdout.partition("Version needs")[2]
    version = max(re.findall(r"Name: (GLIBC_\S+)", needs), key=len)
    child = obedient("-Wl,-z,now")
    start, end = next((start, end) for start, end, _, path in mappings(child.pid) if "libc" in path)
    with open(f"/proc/{child.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(start)
        memory.seek(start + memory.read(end - start).index(version.encode() + b"\0"))
        memory.write(b"X")
    check_refusal(work, child.pid, f"lacks {version}", "portable build")


def test_a_stopped_process(obedient, work):
    child = obedient()
    child.send_signal(signal.SIGSTOP)
    wait_until(lambda: status(child.pid, "State") == "T", "it has stopped")
    check_refusal(work, child.pid, "is stopped", "kill -CONT")


def test_a_traced_process(obedient, work):
    child = obedient()
    tracer = subprocess.Popen([need("strace"), "-qo", os.devnull, "-p", str(child.pid)])
    work.started.append(tracer)
    wait_until(lambda: status(child.pid, "TracerPid") != "0", "it is traced")
    check_refusal(work, child.pid, f"process {tracer.pid} is tracing it")


def test_a_seccomp_filter_takes_the_users_word(obedient, work):
    child = obedient()
    assert tell(child, "confine") == "0"
    check_refusal(work, child.pid, "seccomp filter", "--despite-seccomp")
    attach(work, child.pid, "--despite-seccomp", "-f", "work")
    tell(child, "calls 9")
    detach(work)
    assert work.calls() == {"work": 9}
    ends_well(child)


def test_a_filter_of_one_thread_counts_too(obedient, work):
    child = obedient()
    assert tell(child, "confined") == "0"
    check_refusal(work, child.pid, "seccomp filter", "--despite-seccomp")


def test_a_filter_that_comes_during_a_visit_takes_the_users_word_again(obedient, work):
    child = obedient()
    attach(work, child.pid, "-f", "work")
    assert [tell(child, line) for line in ("calls 2", "confine")] == ["2", "0"]
    assert "--despite-seccomp" in work.monitorprof("ctl", "out.txt", "detach", status=2).stderr
    work.monitorprof("ctl", "out.txt", "detach", "--despite-seccomp")
    assert work.calls() == {"work": 2}
    ends_well(child)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_the_planner_reads_only_the_file_that_was_checked(build, work, is_swapped):
    program = Path(build("attach/obedient.c"))
    checked = (work.path if is_swapped else program).stat()
    [planner] = PREFIX.glob("lib/**/monitorprof/planner")
    reply = subprocess.run(
        [planner, "functions", "other_w*", "first", "0", program, program, program,
         f"0,100000,10000,{checked.st_dev:x},{checked.st_ino:x}"], capture_output=True, check=True)
    assert (b"other_work" in reply.stdout) != is_swapped
    assert (b"has just been replaced" in reply.stdout) == is_swapped


def test_neither_a_process_nor_a_dump_is_taken_over(obedient, work):
    child, other = obedient(), obedient()
    attach(work, child.pid, "-f", "work")
    again = work.monitorprof("attach", child.pid, "--stay", "-o", "second.txt", status=2)
    assert f"being recorded in {work.path}/out.txt" in again.stderr
    assert not (work.path / "second.txt").exists()
    assert "choose another file" in attach(work, other.pid, status=2).stderr
    tell(child, "calls 3")
    detach(work)
    assert work.calls() == {"work": 3}
    assert "no process of out.txt" in detach(work).stderr


def test_a_detach_that_has_to_wait_can_be_repeated(obedient, work):
    child = obedient("-Wl,-z,now")
    before = code_and_constants(child.pid, {"obedient"})
    attach(work, child.pid, "-f", "work")
    tell(child, "calls 3")
    child.send_signal(signal.SIGSTOP)
    wait_until(lambda: status(child.pid, "State") == "T", "it has stopped")
    refusal = work.monitorprof("ctl", "out.txt", "detach", status=2).stderr
    assert "is not restored: it is stopped" in refusal
    child.send_signal(signal.SIGCONT)
    assert [tell(child, line) for line in ("calls 50", "fork 60", "exec 70")] == ["50", "0", "0"]
    assert work.calls() == {"work": 3}
    detach(work)
    assert work.calls() == {"work": 3} and code_and_constants(child.pid, {"obedient"}) == before
    ends_well(child)


@pytest.mark.parametrize("options, complaint", [
    (["0"], "PID"), (["12x"], "PID"), (["1", "--for", "soon"], "--for"),
    (["1", "--for", "1s", "--stay"], "do not go together"), (["1", "-f", "@nothing"], "@nothing")])
def test_wrong_options(work, options, complaint):
    assert complaint in work.monitorprof("attach", *options, status=2).stderr


@pytest.fixture
def public(build):
    """A folder like /tmp, with the product and ./obedient."""
    need_tracing()
    need_root()
    with tempfile.TemporaryDirectory() as folder:
        work = Workspace(Path(folder))
        for path in work.path, work.state_dir:
            path.chmod(0o1777)
        shutil.copy(build("attach/obedient.c"), work.path)
        for part in "bin", "lib":
            shutil.copytree(PREFIX / part, work.path / part, symlinks=True)
        yield work
        work.close()


def as_user(user):
    return [need("setpriv"), f"--reuid={user}", f"--regid={user}", "--clear-groups"]


def test_a_user_attaches_to_their_own_process_and_to_no_other(public):
    child = start_plain(public, *as_user(USER), "./obedient")
    command = ["bin/monitorprof", "attach", child.pid, "--stay", "-f", "work,@alloc",
               "-o", "out.txt"]
    assert f"belongs to user {USER}" in public.run(*as_user(STRANGER), *command, status=2).stderr
    public.run(*as_user(USER), *command)
    assert [tell(child, line) for line in ("calls 5", "exec 6")] == ["5", "0"]
    public.run(*as_user(USER), "bin/monitorprof", "ctl", "out.txt", "detach")
    assert public.calls()["work"] == 11
    tell(child, "undumpable")
    assert "only root may trace it" in public.run(*as_user(USER), *command, status=2).stderr


def test_root_attaches_to_a_user_who_can_reach_neither_dump_nor_library(public):
    child = start_plain(public, *as_user(USER), "./obedient")
    private = public.path / "private"
    private.mkdir(0o700)
    for part in "bin", "lib":
        (public.path / part).rename(private / part)
    public.run("private/bin/monitorprof", "attach", child.pid, "--stay", "-f", "work",
               "-o", "private/out.txt")
    assert [tell(child, line) for line in ("calls 5", "fork 6", "exec 70")] == ["5", "0", "0"]
    public.run("private/bin/monitorprof", "ctl", "private/out.txt", "detach")
    assert public.calls("private/out.txt") == {"work": 11}
    assert "out of its reach" in notes(public.report(dump="private/out.txt"))
    assert not list(public.state_dir.iterdir())
    ends_well(child)


def test_a_trace_that_the_process_cannot_write_is_pointed_out_at_once(public):
    child = start_plain(public, *as_user(USER), "./obedient")
    (public.path / "roots").mkdir(0o755)
    said = public.run("bin/monitorprof", "attach", child.pid, "--stay", "--trace",
                      "-o", "roots/out.txt").stderr
    assert "there will be no trace" in said and "permission denied" in said.lower()


def test_a_strangers_link_leads_no_detach_to_a_dump_that_is_gone(public):
    child = start_plain(public, "./obedient")
    (public.path / "roots").mkdir(0o755)
    public.run("bin/monitorprof", "attach", child.pid, "--stay", "-o", "roots/out.txt")
    (public.path / "roots/out.txt").unlink()
    public.run(*as_user(STRANGER), "ln", "-s", "roots", "link")
    public.run("bin/monitorprof", "ctl", "link/out.txt", "detach", status=2)
    assert "restored" in public.run("bin/monitorprof", "ctl", "roots/out.txt", "detach").stderr


@pytest.mark.parametrize("scope, remedy", [(1, "ptrace_scope=0"), (3, "until the next boot")])
def test_yama_is_named(public, scope, remedy):
    """Its setting is mocked, and the kernel's refusal comes from a group that differs."""
    child = start_plain(public, need("setpriv"), f"--reuid={USER}", f"--regid={STRANGER}",
                        "--clear-groups", "./obedient")
    script = ("mount -t tmpfs tmpfs /proc/sys/kernel; mkdir /proc/sys/kernel/yama; "
              f'echo {scope} >/proc/sys/kernel/yama/ptrace_scope; exec "$@"')
    refusal = public.run(*need_namespaces("--mount"), "sh", "-ec", script, "sh", *as_user(USER),
                         "bin/monitorprof", "attach", child.pid, status=2).stderr
    assert "Yama" in refusal and remedy in refusal
