"""The files that a dump or a binary names: found inside a sysroot, and opened only if regular."""
import os
import re
import shutil
import stat
import subprocess

import pytest
from harness import MONITORPROF, need, need_namespaces, need_root
from test_debug_information import SCATTERED, callers, compile_scattered, remove


def strip_to(work, debug_file, *options):
    (work.path / debug_file).parent.mkdir(parents=True, exist_ok=True)
    work.run("objcopy", "--only-keep-debug", "prog", debug_file)
    work.run("objcopy", "--strip-all", *options, "prog")


def by_build_id(work):
    identity = re.search(r"Build ID: (\w+)", work.run("readelf", "-n", "prog").stdout)[1]
    return f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"


def share_with_dwz(work, name):
    """Moves the name of the inlined function, among others, into common.debug."""
    shutil.copy(work.path / "prog", work.path / "twin")
    work.run(need("dwz"), "-m", "common.debug", "-M", name, "prog", "twin")


def move_into_root(work, name, inside):
    """Leaves only an absolute link at the file's place, which leads nowhere outside the root."""
    link = work.path / "root" / str(inside).lstrip("/")
    os.renames(work.path / name, work.path / "root/store" / name)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"/../store/{name}")


def lay_out(work, kind):
    """Builds and runs the program. Returns each other file that it needs, and its place."""
    split = ["-gsplit-dwarf", "-gdwarf-4"] if kind in ("dwo", "dwp") else []
    compile_scattered(work, "gcc", *split)
    places = {}
    if kind == "build id":
        places = {"prog.dbg": "/" + by_build_id(work)}
        strip_to(work, "prog.dbg")
    elif kind == "debug link":
        places = {"prog.dbg": f"/usr/lib/debug{work.path}/prog.dbg"}
        strip_to(work, "prog.dbg", "--add-gnu-debuglink=prog.dbg")
    elif kind == "dwz":
        places = {"common.debug": work.path / "common.debug"}
        share_with_dwz(work, work.path / "common.debug")
    elif kind == "dwo":
        places = {name: work.path / name for name in ("first.dwo", "second.dwo")}
    elif kind == "dwp":
        places = {"prog.dwp": work.path / "prog.dwp"}
        work.run(need("dwp"), "-e", "prog")
        remove(work, "*.dwo")
    work.measure("./prog")
    return places


@pytest.mark.parametrize("kind", ["binary", "build id", "debug link", "dwz", "dwo", "dwp"])
def test_files_are_found_in_the_root_of_another_mount_namespace(work, kind):
    unshare = need_namespaces("--mount")
    for name, inside in {**lay_out(work, kind), "prog": work.path / "prog"}.items():
        move_into_root(work, name, inside)
    assert callers(work)[0] != SCATTERED
    assert callers(work, "--sysroot", "root") == (SCATTERED, "")

    # Its root is a mount that only this process has, and that /proc/PID/root calls "/".
    script = ("import os, subprocess, sys; "
              "subprocess.run('mkdir new && mount -t tmpfs none new && cp -a root/. new && "
              "mkdir new/old && pivot_root new new/old', shell=True, check=True); "
              "print(flush=True); sys.stdin.read()")
    need("pivot_root")
    with subprocess.Popen([*unshare, "/usr/bin/python3", "-c", script], cwd=work.path,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as container:
        assert container.stdout.readline()
        shutil.rmtree(work.path / "root")
        assert os.readlink(f"/proc/{container.pid}/root") == "/"
        assert callers(work, "--sysroot", f"/proc/{container.pid}/root") == (SCATTERED, "")


def test_a_loop_of_links_in_the_root_ends(work):
    lay_out(work, "binary")
    (work.path / "root").mkdir()
    (work.path / "root" / work.path.parts[1]).symlink_to(f"/{work.path.parts[1]}")
    assert callers(work, "--sysroot", "root") == (SCATTERED, "")


def test_a_debug_link_without_a_build_id_goes_by_its_checksum(work):
    compile_scattered(work, "gcc")
    work.run("gcc", "first.o", "second.o", "-Wl,--build-id=none", "-o", "prog")
    strip_to(work, "prog.dbg", "--add-gnu-debuglink=prog.dbg")
    work.measure("./prog")
    assert callers(work) == (SCATTERED, "")
    with open(work.path / "prog.dbg", "ab") as debug_file:
        debug_file.write(b"other")
    assert all(key.startswith("prog+0x") for key in callers(work)[0])


def test_another_builds_dwz_file_lends_no_name(work):
    lay_out(work, "dwz")
    assert callers(work) == (SCATTERED, "")
    shutil.copy(MONITORPROF, work.path / "common.debug")
    found, warnings = callers(work)
    assert "common.debug" in warnings
    assert {re.sub(r"prog\+0x\w+", "grab", key): calls for key, calls in found.items()} == SCATTERED


def make_device(path):
    need_root()
    os.mknod(path, stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, make_device])
@pytest.mark.parametrize("kind, name", [
    ("binary", "prog"), ("debug link", "prog.dbg"), ("dwz", "common.debug"), ("dwo", "first.dwo"),
    ("dwp", "prog.dwp"), ("binary", "out.txt.trace")])
def test_only_regular_files_are_opened(work, kind, name, make):
    lay_out(work, kind)
    work.measure("./prog", trace="all")
    os.unlink(work.path / name)
    make(work.path / name)
    result = work.run(need("strace"), "-y", "-e", "trace=open,openat", MONITORPROF, "export",
                      "out.txt", "--format", "chrome", timeout=30)
    opens = [line for line in result.stderr.splitlines() if line.endswith(f"/{name}>")]
    assert opens and all("O_PATH" in line for line in opens), opens
    assert '"malloc"' in result.stdout
