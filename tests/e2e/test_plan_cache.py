"""A plan that is kept spares the planner, and is used only while it is right."""
import os
import platform
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import MEASURE, MONITORPROF, PREFIX, ROOT, need, need_namespaces, notes, wait_until
from named import counts, entries_source, library, linked_to, unresolved
from visits import ends_well, need_tracing, start_plain

PLANNER = PREFIX / "lib/monitorprof/planner"
STEPS = {"once": 1, "twice": 2}


def planners_of(work, *command, env=None):
    """Runs the command, and returns how often the planner was started."""
    variables = [f"-E{name}={value}" for name, value in (env or {}).items()]
    work.run(need("strace"), "-f", "-etrace=execve", "-ostrace.txt", *variables, *command)
    return (work.path / "strace.txt").read_text().count('monitorprof/planner", [')


def planners(work, *command, functions="once,twice", env=None, **settings):
    return planners_of(work, *command,
                       env={**work.preloaded(functions=functions, **settings), **(env or {})})


def keep(work, *command, **settings):
    """It can take several starts, since no plan is kept for a file that has only just changed."""
    wait_until(lambda: not planners(work, *command, **settings), "the plan is kept")


def entries(work):
    return list(work.cache_dir.glob("*/*"))


def steps_program(build, *flags):
    return build("binding/three_steps.c", "-O0", "-g0", *flags)


@pytest.fixture
def steps(work, build):
    """A copy of its own, whose plan is in the cache."""
    program = Path(shutil.copy(steps_program(build, "-Wl,--build-id=none"), work.path))
    keep(work, program)
    return program


def subject(build, name):
    foo = linked_to(library(build, "library.c", "libfoo.so"))
    if name == "every binder":
        return [build("named/caller.c", *foo)], "exported,hidden,also_internal,chosen,mispelt"
    if name == "fixed addresses":
        return [build("named/caller.c", "-fno-pie", "-no-pie", *foo)], "caller:*,libfoo:*"
    if name == "@io":
        return [need("cat"), "/etc/passwd"], "@io,malloc"
    if name == "own allocator":
        return [build("named/linked_new.cpp", "-static-libstdc++")], "@alloc,@lock"
    if name == "awkward entries":
        return [build("named/entries.cpp", entries_source())], "entries:*"
    plugin = library(build, "plugin.c", "libplugin1.so", "-DVERSION=1")
    return [build("named/host.c", *foo), "lazy", plugin, plugin], "work,tally,strspn"


def findings(report):
    """What follows from the plan, and not from chance."""
    return ({(f["name"], f["object"], f["binding"], f["calls"]) for f in report["functions"]},
            unresolved(report),
            [note for note in report["notes"] if note["kind"] in ("shadowed", "untimed", "limit")])


@pytest.mark.parametrize("name", ["every binder", "fixed addresses", "@io", "own allocator",
                                  "awkward entries", "plugin"])
def test_a_later_start_needs_no_planner_and_finds_the_same(work, build, name):
    command, functions = subject(build, name)
    assert planners(work, *command, functions=functions, cache_dir="off") and not entries(work)
    planned = findings(work.report())
    keep(work, *command, functions=functions)
    assert planned[0] and findings(work.report()) == planned
    native, measured = work.run(*command), work.measure(*command, functions=functions)
    assert (measured.stdout, measured.stderr) == (native.stdout, native.stderr)


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6", "entries"])
def test_a_moved_plan_is_the_one_that_would_have_been_made_there(work, build, name):
    path = (build("named/entries.cpp", entries_source()) if name == "entries"
            else work.run("c++", f"-print-file-name={name}").stdout.strip())
    fetch = build("binding/fetch_plan.c", f"-I{ROOT}/lib",
                  f"-I{ROOT}/lib/arch/{platform.machine()}",
                  *ROOT.glob("lib/plans/*.c"), *ROOT.glob("lib/base/*.c"))

    def reply(bias, distance, *before, env=None):
        with (work.path / "reply").open("w+b") as output:
            subprocess.run([*before, PLANNER, "functions", "*", "first", "0", path, path, path,
                            f"{bias:x},{bias + distance:x},3c0000"], env=env or {}, stdout=output)
        return (work.path / "reply").read_bytes()

    first = 0x7f0000000000, -0x1000000
    wait_until(lambda: reply(*first, env={"MONITORPROF_CACHE_DIR": work.cache_dir})
               and entries(work), "the plan is kept")
    for place in first, (0x55555000, 0x3457000), (0x7ffff0123000, -0x5001000):
        assert reply(*place, fetch, work.cache_dir) == reply(*place) != b""
    out_of_reach = 0x7f0000000000, 1 << 32
    assert reply(*out_of_reach, fetch, work.cache_dir) == b""


@pytest.mark.parametrize("area, is_kept", [(0x7effffff0000, True), (0x7f0000001000, False),
                                           (0x7efffffe0010, False), (0x7e0000000000, False)],
                         ids=["usual", "in the object", "not aligned", "out of reach"])
def test_no_plan_is_kept_for_addresses_that_measure_so_would_not_choose(work, steps, area, is_kept):
    entries(work)[0].unlink()
    with (work.path / "reply").open("w+b") as reply:
        subprocess.run([PLANNER, "functions", "once", "first", "0", steps, steps, steps,
                        f"7f0000000000,{area:x},10000"], stdout=reply, check=True,
                       env={"MONITORPROF_CACHE_DIR": work.cache_dir})
    assert len(entries(work)) == is_kept


def test_a_program_that_is_rewritten_in_place_is_planned_anew(work, build, steps):
    before = steps.stat()
    steps.write_bytes(steps_program(build, "-Wl,--build-id=none", "-DSWAPPED").read_bytes())
    os.utime(steps, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (steps.stat().st_ino, steps.stat().st_size) == (before.st_ino, before.st_size)
    assert planners(work, steps) and work.calls() == STEPS


def test_one_relative_name_may_stand_for_two_libraries(work, build):
    host = build("named/host.c", *linked_to(library(build, "library.c", "libfoo.so")))
    for folder, flags in ("a", []), ("b", ["-Dtally=other"]):
        (work.path / folder).mkdir()
        shutil.copy(library(build, "plugin.c", "plugin.so", "-Wl,--build-id=none", *flags),
                    work.path / folder)
    for folder, name in ("a", "tally"), ("b", "other"), ("a", "tally"):
        (work.path / "current").unlink(missing_ok=True)
        (work.path / "current").symlink_to(folder)
        command = host, "lazy", "current/plugin.so"
        assert planners(work, *command, functions="tally,other") and work.calls() == {name: 2}
        keep(work, *command, functions="tally,other")


def test_other_patterns_objects_and_names_have_plans_of_their_own(work, build, steps):
    assert planners(work, steps, functions="twice") and work.calls() == {"twice": 2}
    extra = library(build, "library.c", "libextra.so", "-Dget_ready=once")
    assert planners(work, steps, env={"LD_PRELOAD": f"{MEASURE} {extra}"})
    assert work.calls() == {"once": 2, "twice": 2}
    (work.path / "alias").symlink_to(steps)
    keep(work, steps, functions="alias:once")
    assert planners(work, "./alias", functions="alias:once") and work.calls() == {"once": 1}
    assert not planners(work, steps) and work.calls() == STEPS


@pytest.mark.parametrize("is_linked", [True, False], ids=["debuglink", "by its own name"])
@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_debug_file_that_comes_or_goes_is_noticed(work, build, folder, is_linked):
    shutil.copy(steps_program(build), work.path / "steps")
    work.run(need("objcopy"), "--only-keep-debug", "steps", "steps.debug")
    work.run("objcopy", "--strip-all", *["--add-gnu-debuglink=steps.debug"] * is_linked, "steps")
    symbols = (work.path / "steps.debug").rename(work.path / "elsewhere")
    keep(work, "./steps")
    assert work.calls() == {}
    (work.path / folder).mkdir(exist_ok=True)
    symbols = symbols.rename(work.path / folder / "steps.debug")
    assert planners(work, "./steps") and work.calls() == STEPS
    keep(work, "./steps")
    assert work.calls() == STEPS
    symbols.unlink()
    assert planners(work, "./steps") and work.calls() == {}


@pytest.mark.parametrize("where", ["by build id", "by path"])
def test_a_debug_package_that_is_installed_is_noticed(work, build, where):
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("there is no /usr/lib/debug")
    shutil.copy(steps_program(build, "-Wl,--build-id=0x1234567890abcdef"), work.path / "steps")
    work.run(need("objcopy"), "--only-keep-debug", "steps", "elsewhere")
    work.run("objcopy", "--strip-all", "steps")
    (work.path / "system").mkdir()
    variables = [f"{name}={value}" for name, value in work.preloaded(functions="once").items()]
    command = [*need_namespaces("--mount"), "sh", "-ec",
               f"mount --bind system /usr/lib/debug; exec env {' '.join(variables)} ./steps"]
    wait_until(lambda: not planners_of(work, *command), "the plan is kept")
    assert work.calls() == {}
    place = work.path / ("system/.build-id/12/34567890abcdef.debug" if where == "by build id"
                         else f"system{work.path.resolve()}/steps.debug")
    place.parent.mkdir(parents=True)
    (work.path / "elsewhere").rename(place)
    assert planners_of(work, *command) and work.calls() == {"once": 1}


def test_a_plan_goes_with_its_planner(work, steps):
    shutil.copy(MEASURE, work.path)
    shutil.copytree(PLANNER.parent, work.path / "monitorprof")
    moved = {"LD_PRELOAD": work.path / "measure.so"}
    keep(work, steps, env=moved)
    shutil.copy("/bin/false", work.path / "monitorprof/planner")
    assert planners(work, steps, env=moved)
    assert "failed with status 1" in unresolved(work.report())["once"]


def test_a_plan_without_a_file_that_could_not_be_read_is_not_kept(work, build):
    shutil.copy(steps_program(build), work.path / "steps")
    work.run(need("objcopy"), "--strip-all", "steps")
    keep(work, "./steps")
    [entry] = entries(work)
    entry.unlink()
    (work.path / "steps.debug").write_text("not yet whole")
    keep(work, "/bin/true")
    assert planners(work, "./steps") and not entry.exists()


def test_damage_anywhere_costs_only_a_new_plan(work, steps):
    [entry] = entries(work)
    whole = entry.read_bytes()
    size = len(whole)
    places = [*range(0, size, size // 20), *range(size - 32, size, 4)]
    for damaged in [b"", bytes(size), whole[:-8], whole[:-1], whole[8:], whole + whole,
                    *(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:] for at in places)]:
        entry.write_bytes(damaged)
        assert work.measure(steps, functions="once,twice").stderr == ""
        assert work.calls() == STEPS and entry.read_bytes() != damaged
    assert not planners(work, steps)


@pytest.mark.parametrize("what", ["fifo", "folder", "link", "another plan", "open to others"])
def test_nothing_else_in_its_place_is_taken_for_a_plan(work, steps, what):
    [entry] = entries(work)
    aside = entry.rename(work.cache_dir / "aside")
    if what == "fifo":
        os.mkfifo(entry, 0o600)
    elif what == "folder":
        entry.mkdir(0o700)
    elif what == "link":
        entry.symlink_to(aside)
    elif what == "another plan":
        keep(work, steps, functions="twice")
        entries(work)[0].rename(entry)
    else:
        aside.rename(entry).chmod(0o666)
    assert planners(work, steps) and work.calls() == STEPS and entries(work) == [entry]


def test_programs_that_start_together_share_one_plan(work, steps):
    entries(work)[0].unlink()
    children = [work.start(steps, functions="once,twice", output=f"out{i}.txt") for i in range(24)]
    assert not any(child.wait() for child in children)
    assert all(work.calls(f"out{i}.txt") == STEPS for i in range(len(children)))
    assert len(entries(work)) == 1 and not planners(work, steps)


@pytest.mark.parametrize("count, size", [(1100, 1), (30, 4 << 20)], ids=["many", "large"])
def test_the_oldest_plans_make_room(work, steps, count, size):
    [recent] = entries(work)
    old = [recent.with_name(f"{i:x}.plan" + "-1" * (i % 2)) for i in range(count)]
    for age, path in enumerate(old):
        with path.open("wb") as file:
            file.truncate(size)
        os.utime(path, (10000 - age, 10000 - age))
    keep(work, steps, functions="once")
    assert len(entries(work)) <= 1024 and sum(e.stat().st_size for e in entries(work)) <= 64 << 20
    assert recent.exists() and old[0].exists() and not old[-1].exists()


@pytest.mark.parametrize("setup", ["-o size=4k none disk", "-o nr_inodes=2 none disk",
                                   "-o ro none disk"], ids=["small", "no inodes", "read-only"])
def test_a_disk_that_takes_no_plan_costs_only_time(work, steps, setup):
    (work.path / "disk").mkdir()
    settings = work.preloaded(functions="once,twice", cache_dir=work.path / "disk")
    variables = " ".join(f"{name}={value}" for name, value in settings.items())
    result = work.run(*need_namespaces("--mount"), "sh", "-ec",
                      f"mount -t tmpfs {setup}; env {variables} {steps}; find disk -type f")
    assert (result.stdout, result.stderr, work.calls()) == ("", "", STEPS)


@pytest.mark.parametrize("mishap, reason", [("mount -o remount,ro disk", "read-only"),
                                            ("cat /dev/zero > disk/all || true", "no space")])
def test_a_folder_that_takes_no_more_plans_is_named(work, steps, mishap, reason):
    (work.path / "disk").mkdir()
    settings = work.preloaded(functions="once,twice", cache_dir=work.path / "disk")
    variables = " ".join(f"{name}={value}" for name, value in settings.items())
    work.run(*need_namespaces("--mount"), "sh", "-ec",
             "mount -t tmpfs -o size=1m none disk; mkdir -m 700 disk/monitorprof-plans-$(id -u);"
             f"{mishap}; env {variables} {steps}")
    report = work.report()
    assert counts(report) == STEPS
    assert re.search(f"plans cannot be kept in .*disk.*{reason}", notes(report))


@pytest.mark.parametrize("call", ["mkdirat", "renameat", "umask", "fstatfs", "chroot"])
def test_a_filter_may_forbid_what_keeping_takes(work, build, steps, call):
    entries(work)[0].unlink()
    settings = work.preloaded(functions="once,twice")
    work.run(build("binding/dies_for.c", f"-DCALL=SYS_{call}"), "env",
             *(f"{name}={value}" for name, value in settings.items()), steps)
    assert work.calls() == STEPS and len(entries(work)) == (call == "chroot")


def test_a_planner_that_may_have_lacked_memory_keeps_nothing(work, steps):
    entries(work)[0].unlink()
    work.run(steps, env=work.preloaded(functions="once,twice"),
             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)))
    assert work.calls() == STEPS and not entries(work)


def test_the_programs_umask_does_not_count(work, steps):
    shutil.rmtree(entries(work)[0].parent)
    work.run(steps, env=work.preloaded(functions="once,twice"), umask=0o177)
    [entry] = entries(work)
    assert (entry.parent.stat().st_mode & 0o777, entry.stat().st_mode & 0o777) == (0o700, 0o600)


def test_the_program_finds_no_descriptor_and_no_file_of_the_cache(work):
    command = [need("ls"), "/proc/self/fd", "."]
    keep(work, *command, functions="@io")
    assert work.measure(*command, functions="@io").stdout == work.run(*command).stdout
    assert sorted(path.name for path in work.path.iterdir()) == ["out.txt", "strace.txt"]


def test_a_folder_that_cannot_be_used_is_named(work, steps):
    work.measure(steps, functions="once,twice", cache_dir=work.path / "missing")
    report = work.report()
    assert counts(report) == STEPS and not (work.path / "missing").exists()
    assert re.search("plans cannot be kept in .*missing.*no such file", notes(report))
    assert "an absolute path, or 'off'" in work.measure("true", cache_dir="relative").stderr


def test_attach_plans_once_for_processes_of_one_program(work, build):
    need_tracing()

    def planners_of_attach():
        child = start_plain(work, build("attach/obedient.c"))
        started = planners_of(work, MONITORPROF, "attach", child.pid, "--stay", "-q",
                              "-o", "out.txt", "-f", "work")
        print("calls 7", file=child.stdin, flush=True)
        child.stdout.readline()
        ends_well(child)
        assert work.calls() == {"work": 7}
        return started

    assert planners_of_attach()
    wait_until(lambda: not planners_of_attach(), "the plan is kept")
