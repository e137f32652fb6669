"""Programs that give up privileges or system calls, or are started without them."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import MEASURE, Workspace, functions, need, need_root, notes
from machine import need_event, need_no_seccomp_filter, need_setuid

NOBODY = 65534


@pytest.fixture
def confined(build):
    return build("trust/confined.c")


@pytest.fixture
def public(confined):
    """A workspace of root's in which anybody can run ./confined under ./measure.so."""
    need_root()
    with tempfile.TemporaryDirectory() as folder:
        work = Workspace(Path(folder))
        work.path.chmod(0o755)
        work.state_dir.chmod(0o1777)
        shutil.copy(confined, work.path)
        shutil.copy(MEASURE, work.path)
        yield work
        work.close()


def give_up(work, what, children, **settings):
    result = work.measure("./confined", "gives_up", what, children,
                          env={"LD_PRELOAD": work.path / "measure.so"}, **settings)
    assert result.stderr == ""


@pytest.mark.parametrize("output", ["dumps/out.txt", "dumps/%p.txt"])
@pytest.mark.parametrize("children, calls", [("none", 110), ("forked", 2110), ("executed", 2110)])
def test_nothing_is_lost_with_roots_privileges(public, children, calls, output):
    (public.path / "dumps").mkdir(0o755)
    give_up(public, "root", children, output=output)
    for _ in "first", "again":
        report = public.report(dump="dumps")
        assert functions(report)["valloc"]["calls"] == calls
        assert all(process["complete"] for process in report["processes"])
        assert not list(public.state_dir.iterdir())


def test_a_new_run_clears_away_what_unprivileged_children_left(public):
    give_up(public, "root", "forked")
    public.measure("./confined", "plain", 7)
    assert public.calls()["valloc"] == 7 and not list(public.state_dir.iterdir())


def test_state_that_could_not_be_removed_does_not_count_twice(public):
    (public.path / "out.txt").touch()
    os.chown(public.path / "out.txt", NOBODY, NOBODY)
    give_up(public, "root", "forked")
    public.measure("true", output="other.txt")
    assert public.calls()["valloc"] == 2110


@pytest.mark.parametrize("what", ["descriptors", "jail"])
def test_children_that_cannot_be_measured_are_counted_in_the_report(public, what):
    inside = public.path / "jail" / public.path.relative_to("/")
    inside.mkdir(parents=True)
    give_up(public, what, "forked")
    report = public.report()
    assert functions(report)["valloc"]["calls"] == 110 and not list(inside.iterdir())
    assert "2 forked children were not measured" in notes(report)


def test_a_setuid_program_takes_no_path_from_the_environment(public, build):
    # The loader ignores LD_PRELOAD in such a program, so this one is linked with the library.
    linked = build("trust/confined.c", "-Wl,--no-as-needed", MEASURE, f"-Wl,-rpath,{public.path}")
    program = Path(shutil.copy(linked, public.path / "linked"))
    (public.path / "open").mkdir()
    (public.path / "open").chmod(0o777)

    def run():
        result = public.run(need("setpriv"), f"--reuid={NOBODY}", program, "plain", 1, env={
            "MONITORPROF_OUTPUT": "open/out.txt", "MONITORPROF_STATE_DIR": "open"})
        return result.stdout, result.stderr, [path.name for path in public.path.glob("open/*")]

    assert run() == ("secure=0\n", "", ["out.txt"])
    (public.path / "open/out.txt").unlink()
    need_setuid(public.path)
    program.chmod(0o4755)
    assert run() == ("secure=1\n", "", [])


@pytest.mark.parametrize("spares_memfd", [1, 0])
@pytest.mark.parametrize("action", ["refuse", "kill", "trap"])
def test_a_hardened_unit_runs_and_the_report_says_what_it_forbade(work, confined, action,
                                                                  spares_memfd):
    settings = work.preloaded(functions="@alloc,one_step", events="cpu-migrations", slow="1ns")
    result = work.run(confined, "launches", action, spares_memfd, "env",
                      *(f"{name}={value}" for name, value in settings.items()),
                      confined, "plain", 100)
    report = work.report()
    assert (result.stdout, result.stderr) == ("secure=0\n", "")
    valloc = functions(report)["valloc"]
    assert valloc["calls"] == 100 and "one_step" not in functions(report)
    assert valloc["events"]["cpu-migrations"]["reason"]
    [unresolved] = report["unresolved"]
    assert "seccomp" in unresolved["reason"] or (action, spares_memfd) == ("refuse", 0)


EVERYTHING = {"functions": "@alloc,@lock,one_step", "events": "cpu-migrations", "slow": "1ns",
              "trace": "all", "depth": 4}


@pytest.mark.parametrize("action", ["refuse", "kill"])
def test_a_program_adds_a_filter_to_one_that_it_inherited(work, confined, build, action):
    result = work.run(build("named/no_new_code.c"), "env",
                      *(f"{name}={value}" for name, value in work.preloaded(**EVERYTHING).items()),
                      confined, "hardens_itself", action)
    assert result.stderr == "" and work.calls()["valloc"] == 1110


@pytest.mark.parametrize("settings", [{}, EVERYTHING], ids=["default", "everything"])
@pytest.mark.parametrize("action, how", [("kill", "prctl"), ("trap", "syscall"),
                                         ("refuse", "syscall")])
def test_a_sandbox_that_allows_only_the_programs_own_calls(work, confined, action, how, settings):
    result = work.measure(confined, "allows_little", action, how, **settings)
    report = work.report()
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert functions(report)["valloc"]["calls"] == 110 and "seccomp" in notes(report)


def test_strict_seccomp_ends_the_recording_and_not_the_program(work, confined):
    need_no_seccomp_filter()
    work.measure(confined, "turns_strict", functions="@alloc,one_step")
    report = work.report()
    assert functions(report)["valloc"]["calls"] == 10 and "recording stopped" in notes(report)


def test_counters_leave_the_limit_on_descriptors_alone(work, confined):
    need_event("cpu-migrations")
    work.measure(confined, "watches_its_limit", events="cpu-migrations")
    event = functions(work.report())["valloc"]["events"]["cpu-migrations"]
    assert not event.get("reason") and not event.get("missed")
    assert "descriptor" not in notes(work.report())
