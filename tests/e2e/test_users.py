"""The rules of docs/users.md, each with two users."""
import fcntl
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import PREFIX, Workspace, need, need_namespaces, need_root, notes, wait_until

SERVICE, STRANGER = 65534, 65533
IN_THE_WAY = "another user's link or file is in the way"
PRECIOUS = "root's own text\n"


@pytest.fixture
def shared(build):
    """A folder like /tmp, with ./service, the product, root's file and a folder for each user."""
    need_root()
    with tempfile.TemporaryDirectory() as folder:
        work = Workspace(Path(folder))
        for public in work.path, work.state_dir:
            public.chmod(0o1777)
        shutil.copy(build("users/service.c", "-I", Path(__file__).parents[2] / "lib"), work.path)
        shutil.copytree(PREFIX / "lib", work.path / "lib", symlinks=True)
        for name, owner in ("roots", 0), ("services", SERVICE), ("strangers", STRANGER):
            (work.path / name).mkdir(0o755)
            give(work.path / name, owner)
        (work.path / "roots/file").write_text(PRECIOUS)
        yield work
        work.close()


def give(path, owner):
    os.chown(path, owner, owner, follow_symlinks=False)
    return path


def link(work, name, target, owner=STRANGER):
    (work.path / name).symlink_to(work.path / target)
    if owner:
        give(work.path / name, owner)


def as_user(work, user, *command, **settings):
    """Only `command` is measured, and not the change of user."""
    variables = {**work.preloaded(**settings), "LD_PRELOAD": work.path / "lib/measure.so"}
    return [need("setpriv"), f"--reuid={user}", f"--regid={user}", "--clear-groups", "env",
            *(f"{name}={value}" for name, value in variables.items()), *command]


def kill_service(work, user, *words, output="services/out.txt"):
    """Returns the state that it leaves."""
    before = set(work.state_dir.iterdir())
    work.run(*as_user(work, user, "./service", *(words or ["dies"]), output=output), status=-9)
    [state] = set(work.state_dir.iterdir()) - before
    return state


def start_service(work, user, output):
    service = work.start(*as_user(work, user, "./service", "waits", output=output),
                         env={"LD_PRELOAD": ""})
    assert service.stdout.readline() == "ready\n"
    return service


def run_of(dump):
    return re.search(r"run id=0x(\w+)", dump.read_text())[1]


def roots_files(work):
    return {path.name: path.read_text() for path in (work.path / "roots").iterdir()}


def test_root_does_not_sweep_state_that_only_has_roots_name(shared):
    state = kill_service(shared, SERVICE)
    state = state.rename(state.with_name(state.name.replace(f"-{SERVICE}-", "-0-")))
    os.utime(state, (0, 0))
    dump = shared.path / "services/out.txt"
    before = dump.read_text()
    shared.measure("true")
    assert dump.read_text() == before and state.exists()


@pytest.mark.parametrize("victim", ["file", "dump", "fifo"])
def test_a_service_that_gave_up_root_cannot_aim_roots_sweep(shared, victim):
    shared.measure("true", output="roots/dump")
    os.mkfifo(shared.path / "fifo")
    path = shared.path / ("fifo" if victim == "fifo" else f"roots/{victim}")
    before = roots_files(shared)
    kill_service(shared, 0, "redirects", path, run_of(path) if victim == "dump" else 0)
    shared.measure("true")
    assert roots_files(shared) == before
    assert len(list(shared.state_dir.iterdir())) == 1


def test_roots_sweep_still_recovers_roots_own(shared):
    state = kill_service(shared, 0, output="roots/out.txt")
    shared.measure("true")
    assert not state.exists() and shared.calls("roots/out.txt")["valloc"] == 100


def test_text_in_a_state_cannot_start_a_line_of_the_dump(shared):
    kill_service(shared, 0, "notes", "x\nevil ALL=(ALL) ALL\n", output="roots/out.txt")
    shared.measure("true")
    assert "\nevil" not in (shared.path / "roots/out.txt").read_text()
    assert "evil ALL" in notes(shared.report(dump="roots/out.txt"))


@pytest.mark.long
def test_a_state_cannot_stand_for_endless_text(shared):
    kill_service(shared, 0, "loops", "x", output="roots/out.txt")
    assert "is damaged" in shared.monitorprof("report", "roots/out.txt").stderr
    assert (shared.path / "roots/out.txt").stat().st_size < 1000


@pytest.mark.parametrize("user, dump_owner", [(SERVICE, None), (0, SERVICE), (SERVICE, 0)])
def test_root_recovers_a_service_from_the_dump_that_it_wrote(shared, user, dump_owner):
    dump = shared.path / "services/out.txt"
    if dump_owner is not None:
        dump.touch()
        give(dump, dump_owner).chmod(0o666)
    state = kill_service(shared, user)
    assert shared.calls("services")["valloc"] == 100
    assert not state.exists() and "end=killed" in dump.read_text()


def test_root_steers_a_service(shared):
    start_service(shared, SERVICE, "services/out.txt")
    shared.monitorprof("ctl", "services/out.txt", "reset")
    assert "valloc" not in shared.calls("services/out.txt")


def copy_for_stranger(work, dump):
    return give(Path(shutil.copy(work.path / dump, work.path / "strangers/out.txt")), STRANGER)


@pytest.mark.parametrize("user", [0, SERVICE])
def test_a_strangers_copy_of_a_dump_does_not_fetch_the_state(shared, user):
    state = kill_service(shared, user)
    copy = copy_for_stranger(shared, "services/out.txt")
    before = copy.read_text()
    assert "another user's file" in shared.monitorprof("report", copy).stderr
    shared.monitorprof("merge", copy, "-o", "roots/merged.txt")
    assert state.name not in (shared.path / "roots/merged.txt").read_text()
    assert copy.read_text() == before and state.exists()


@pytest.mark.parametrize("how", ["copy", "link", "open copy"])
def test_ctl_steers_nobody_on_a_strangers_word(shared, how):
    start_service(shared, SERVICE, "services/out.txt")
    if how == "link":
        link(shared, "strangers/out.txt", "services/out.txt")
    elif how == "copy":
        copy_for_stranger(shared, "services/out.txt")
    else:
        give(copy_for_stranger(shared, "services/out.txt"), 0).chmod(0o666)
    assert "another user's file" in shared.monitorprof("ctl", "strangers", "reset", status=2).stderr
    assert shared.calls("services/out.txt")["valloc"] == 100


def forge_state(work, name, run, image=None):
    """A stranger's state that claims to be of that run, and perhaps of that image."""
    state = kill_service(work, STRANGER, output="strangers/out.txt")
    own_run, own_image = run_of(work.path / "strangers/out.txt"), state.stem.split("-")[-1]
    with state.open("r+b") as file:
        heading = file.read(4096)
        for old, new in (own_run, run), (own_image, image or own_image):
            heading = heading.replace(bytes.fromhex(old)[::-1], bytes.fromhex(new)[::-1])
        file.seek(0)
        file.write(heading)
    return state.rename(state.with_name(name.format(run=run, image=image or own_image)))


def test_a_stranger_cannot_add_a_process_to_roots_run(shared):
    shared.measure("true", output="roots/out.txt")
    before = roots_files(shared)
    state = forge_state(shared, "monitorprof-run-{run}-{image}.state",
                        run_of(shared.path / "roots/out.txt"))
    assert len(shared.report(dump="roots/out.txt")["processes"]) == 1
    assert roots_files(shared) == before and state.exists()


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_a_strangers_junk_makes_no_run_incomplete(shared, mode):
    shared.measure("true", output="roots/out.txt")
    junk = shared.state_dir / f"monitorprof-run-{run_of(shared.path / 'roots/out.txt')}-abc.state"
    junk.touch(mode)
    give(junk, STRANGER)
    result = shared.monitorprof("report", "roots/out.txt")
    assert "ncomplete" not in result.stdout + result.stderr


def test_a_stranger_cannot_stand_in_for_state_that_is_gone(shared):
    real = kill_service(shared, 0, output="roots/out.txt")
    real.unlink()
    before = roots_files(shared)
    forge_state(shared, real.name, run_of(shared.path / "roots/out.txt"), real.stem.split("-")[-1])
    assert "not of this run" in shared.monitorprof("report", "roots/out.txt").stderr
    assert roots_files(shared) == before


def test_replacing_a_strangers_dump_removes_no_state_of_the_run_that_it_names(shared):
    shared.measure("true", output="roots/out.txt")
    waiting = shared.state_dir / f"monitorprof-run-{run_of(shared.path / 'roots/out.txt')}-1.state"
    waiting.touch()
    shared.measure("true", output=copy_for_stranger(shared, "roots/out.txt"))
    assert waiting.exists()


def plant(work, what, name):
    """Puts something of a stranger's in the way of `name`. Returns the path to write to."""
    path = work.path / name
    if what == "link":
        link(work, name, "roots/file")
    elif what == "dangling link":
        link(work, name, "roots/new")
    elif what == "link behind ours":
        link(work, "theirs", "roots/file")
        link(work, name, "theirs", owner=0)
    elif what == "our link, moved in":
        link(work, "strangers/python", "roots/file", owner=0)
        while (work.path / "strangers/python").lstat().st_ctime > time.time() - 0.02:
            time.sleep(0.01)
        (work.path / "strangers/python").rename(path)
    elif what == "our link, linked":
        link(work, "roots_link", "roots/file", owner=0)
        os.link(work.path / "roots_link", path, follow_symlinks=False)
    elif what == "our folder link, in their folder":
        link(work, "strangers/folder", "roots", owner=0)
        return f"strangers/folder/{name}"
    elif what == "hard link":
        os.link(work.path / "roots/file", path)
    elif what == "folder link":
        link(work, "folder", "roots")
        return f"folder/{name}"
    else:
        os.mkfifo(path) if what == "fifo" else path.touch()
        give(path, STRANGER).chmod(0o666)
    return name


PLANTED = ["link", "dangling link", "link behind ours", "our link, moved in", "our link, linked",
           "hard link", "fifo", "file"]
PLANTED_FOLDERS = ["folder link", "our folder link, in their folder"]


@pytest.mark.parametrize("what", PLANTED + PLANTED_FOLDERS)
def test_the_dump_is_not_written_through_what_a_stranger_planted(shared, what):
    result = shared.measure("echo", "ran", output=plant(shared, what, "out.txt"))
    assert result.stdout == "ran\n" and IN_THE_WAY in result.stderr
    assert roots_files(shared) == {"file": PRECIOUS} and not list(shared.state_dir.iterdir())


def test_members_of_a_shared_group_are_other_users(shared):
    own = give(Path(shutil.copy(shared.path / "roots/file", shared.path / "services")), SERVICE)
    (shared.path / "team").mkdir()
    os.chown(shared.path / "team", SERVICE, 100)
    (shared.path / "team").chmod(0o775)
    os.link(own, shared.path / "team/out.txt")
    command = as_user(shared, SERVICE, "true", output="team/out.txt")
    command[2] = "--regid=100"
    assert IN_THE_WAY in shared.run(*command).stderr and own.read_text() == PRECIOUS


def test_standard_output_is_reached_from_a_user_namespace(shared):
    command = as_user(shared, SERVICE, "true", output="/dev/stdout")
    command[4:4] = need_namespaces("--user", "--map-root-user")
    with (shared.path / "services/stdout").open("w") as stdout:
        give(Path(stdout.name), SERVICE)
        subprocess.run(list(map(str, command)), stdout=stdout, check=True)
    assert len(shared.report(dump="services/stdout")["processes"]) == 1


def test_an_ordinary_user_is_guarded_too(shared):
    link(shared, "out.txt", "services/new")
    assert IN_THE_WAY in shared.run(*as_user(shared, SERVICE, "true")).stderr
    assert not list((shared.path / "services").iterdir())


def test_a_link_put_in_the_dumps_place_meanwhile_loses_nothing(shared):
    service = start_service(shared, 0, "services/out.txt")
    (shared.path / "services/out.txt").rename(shared.path / "services/moved.txt")
    link(shared, "services/out.txt", "roots/file", SERVICE)
    service.communicate()
    assert service.returncode == 0 and roots_files(shared) == {"file": PRECIOUS}
    assert shared.calls("services/moved.txt")["valloc"] == 100


@pytest.mark.parametrize("what", PLANTED)
def test_the_trace_is_not_written_through_what_a_stranger_planted(shared, what):
    plant(shared, what, "out.txt.trace")
    shared.measure("ls", "-R", "/usr/include", trace="all")
    assert roots_files(shared) == {"file": PRECIOUS}
    assert "could not be written to the trace" in notes(shared.report())


@pytest.mark.parametrize("what", PLANTED + PLANTED_FOLDERS)
@pytest.mark.parametrize("command", [["report", "out.txt"], ["stat", "-I", "1s", "-e", "faults"]])
def test_a_result_is_not_written_through_what_a_stranger_planted(shared, command, what):
    shared.measure("true")
    rest = ["--", "true"] if command[0] == "stat" else []
    result = shared.monitorprof(*command, "-o", plant(shared, what, "result"), *rest, status=2)
    assert IN_THE_WAY in result.stderr and roots_files(shared) == {"file": PRECIOUS}


def test_state_is_not_put_where_a_strangers_link_leads(shared):
    link(shared, "state", "roots")
    result = shared.measure("./service", "dies", state_dir="state", status=-9)
    assert IN_THE_WAY in result.stderr and roots_files(shared) == {"file": PRECIOUS}


@pytest.mark.parametrize("owner, target, output", [
    (0, "roots/real.txt", "link"), (0, "roots", "link/real.txt"),
    (STRANGER, "strangers", "link/real.txt")])
def test_links_that_give_nobody_a_say_are_followed(shared, owner, target, output):
    link(shared, "link", target, owner)
    assert shared.measure("true", output=output).stderr == ""
    assert len(shared.report(dump=output)["processes"]) == 1


@pytest.mark.parametrize("theirs", ["monitorprof", "monitorprof/planner"])
def test_a_strangers_planner_is_not_run(shared, theirs):
    planner = shared.path / "lib/monitorprof/planner"
    planner.write_text(f"#!/bin/sh\necho >{shared.path}/roots/ran\n")
    give(shared.path / "lib" / theirs, STRANGER)
    shared.run(*as_user(shared, 0, "true", functions="getppid"))
    assert IN_THE_WAY in shared.report()["unresolved"][0]["reason"]
    assert roots_files(shared) == {"file": PRECIOUS}


@pytest.mark.parametrize("owner, is_fifo", [(0, False), (STRANGER, False), (STRANGER, True)])
def test_a_strangers_debug_file_places_no_patch(shared, owner, is_fifo):
    shared.run(need("objcopy"), "--only-keep-debug", "service", "service.debug")
    shared.run("objcopy", "--strip-all", "--add-gnu-debuglink=service.debug", "service")
    if is_fifo:
        (shared.path / "service.debug").unlink()
        os.mkfifo(shared.path / "service.debug")
    give(shared.path / "service.debug", owner)
    shared.run("./service", "waits", env=shared.preloaded(functions="service:main"), timeout=50)
    assert shared.calls() == ({} if owner else {"main": 1})


def keep_plan(work, user):
    """Returns the file that holds it."""
    def kept():
        work.run(*as_user(work, user, "./service", "waits", functions="service:main",
                          output=f"out{user}.txt"))
        return list(work.cache_dir.glob(f"monitorprof-plans-{user}/*"))

    [plan] = wait_until(kept, "the plan is kept")
    return plan


def roots_start_needs_the_planner(work, **settings):
    traced = work.run(need("strace"), "-f", "-etrace=execve",
                      *as_user(work, 0, "./service", "waits", functions="service:main", **settings))
    assert work.calls() == {"main": 1}
    return "monitorprof/planner" in traced.stderr


def test_each_user_keeps_plans_of_their_own(shared):
    theirs = keep_plan(shared, SERVICE)
    assert roots_start_needs_the_planner(shared)
    for plan, user in (theirs, SERVICE), (keep_plan(shared, 0), 0):
        assert [(path.stat().st_uid, path.stat().st_mode & 0o777)
                for path in (plan.parent, plan)] == [(user, 0o700), (user, 0o600)]
    assert not roots_start_needs_the_planner(shared)


@pytest.mark.parametrize("what", ["folder", "open folder", "link", "parent", "open parent"])
def test_no_plan_is_read_or_kept_where_a_stranger_has_a_say(shared, what):
    plan = keep_plan(shared, 0)
    folder, before = plan.parent, plan.stat().st_ino
    if what == "link":
        plan = folder.rename(shared.path / "roots/plans") / plan.name
        folder.symlink_to(plan.parent)
        give(folder, STRANGER)
    elif what.startswith("open"):
        (folder if what == "open folder" else folder.parent).chmod(0o777)
    else:
        give(folder if what == "folder" else folder.parent, STRANGER)
    assert roots_start_needs_the_planner(shared) and IN_THE_WAY in notes(shared.report())
    assert [path.stat().st_ino for path in plan.parent.iterdir()] == [before]


def test_a_strangers_plan_is_not_carried_out(shared):
    give(keep_plan(shared, 0), STRANGER)
    assert roots_start_needs_the_planner(shared)


def test_a_debug_file_that_becomes_a_strangers_takes_its_plan_along(shared):
    shared.run(need("objcopy"), "--only-keep-debug", "service", "service.debug")
    shared.run("objcopy", "--strip-all", "--add-gnu-debuglink=service.debug", "service")
    keep_plan(shared, 0)
    assert shared.calls("out0.txt") == {"main": 1}
    give(shared.path / "service.debug", STRANGER)
    shared.run(*as_user(shared, 0, "./service", "waits", functions="service:main"))
    assert shared.calls() == {}


def test_a_service_with_no_home_and_no_setting_keeps_its_plans_in_tmp(shared):
    command = as_user(shared, SERVICE, "./service", "waits", functions="service:main",
                      state_dir=shared.state_dir)
    command.insert(command.index("env") + 1, "-i")
    # It gets a /tmp of its own, with this workspace at the same place.
    private = [*need_namespaces("--mount"), "sh", "-ec",
               f"""mount -t tmpfs none /tmp; mkdir -p {shared.path}
                   mount --no-canonicalize --bind . {shared.path}; cd {shared.path}
                   "$@"; find /tmp -name '*.plan'""", "sh"]
    plan = wait_until(lambda: shared.run(*private, *command).stdout.split()[1:], "a plan is kept")
    assert Path(*plan).parent == Path(f"/tmp/monitorprof-plans-{SERVICE}")


@pytest.mark.long
def test_nothing_is_written_while_another_keeps_the_lock(shared):
    service = start_service(shared, SERVICE, "services/out.txt")
    with open(shared.path / "services/out.txt") as dump:
        fcntl.flock(dump, fcntl.LOCK_SH)
        before = dump.read()
        assert service.communicate() and service.returncode == 0
        assert not dump.read() and before
    [process] = shared.report(dump="services")["processes"]
    assert process["complete"] and shared.calls("services")["valloc"] == 100
