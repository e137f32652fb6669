"""The tarball of scripts/portable, on the oldest glibc and on this machine's."""
import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from installing import HERE, ROOT, need, pass_the_cases, run, script

GLIBC = ["ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0",
         "librt.so.1"]


@pytest.fixture(scope="module")
def toolchain(clone):
    if os.uname().machine != "x86_64":
        pytest.skip("conda-forge's glibc 2.28 is used on x86-64 only")
    need("micromamba")
    return ROOT / run(clone / "scripts/oldest-toolchain").stdout.strip()


@pytest.fixture(scope="module")
def tree(clone, toolchain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    tarball = run(clone / "scripts/portable", folder, "-Dwerror=true").stdout.splitlines()[-1]
    run("tar", "-xf", tarball, "-C", folder)
    return folder / "monitorprof"


def old_libraries(toolchain):
    return toolchain / "x86_64-conda-linux-gnu/sysroot/lib64"


def old_compiler(toolchain, name="gcc"):
    return toolchain / f"bin/x86_64-conda-linux-gnu-{name}"


@pytest.fixture
def image(toolchain, tmp_path):
    """A root with glibc 2.28, the example program, and nothing else."""
    if run("unshare", "--mount", "--pid", "--fork", "true", status=None).returncode:
        pytest.skip("this needs root, and mount and pid namespaces")
    root = tmp_path / "image"
    for folder in "lib64", "proc", "tmp", "dev/shm":
        (root / folder).mkdir(parents=True)
    for name in GLIBC:
        shutil.copy(old_libraries(toolchain) / name, root / "lib64")
    run(old_compiler(toolchain), "-O2", "-g", "-pthread", ROOT / "examples/shop.c", "-o",
        root / "shop")
    return root


def in_container(image, volumes, variables, *command):
    """What `docker run` does, as far as the program can tell. `volumes` are (from, to, mode)."""
    steps = [["mount", "-t", "proc", "proc", image / "proc"]]
    for source, place, mode in volumes:
        steps += [["mkdir", "-p", f"{image}{place}"],
                  ["mount", "--bind", "-o", mode, source, f"{image}{place}"]]
    # The machine's own chroot must not be given the image's LD_PRELOAD.
    enter = ("import os, sys; os.chroot(sys.argv[1]); os.chdir('/tmp');"
             f"os.execve(sys.argv[2], sys.argv[2:], {variables!r})")
    steps.append(["exec", sys.executable, "-c", enter, image, *command])
    return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec",
            "\n".join(shlex.join(map(str, step)) for step in steps)]


def test_the_commands_work_in_a_root_with_glibc_alone(tree, image):
    def inside(*arguments):
        return run(*in_container(image, [(tree, "/any/folder", "ro")], {},
                                 "/any/folder/bin/monitorprof", *arguments))

    inside("record", "-f", "@alloc,@lock,take_stock", "-o", "out.txt", "--", "/shop")
    report = json.loads(inside("report", "out.txt", "--by", "caller", "--format", "json").stdout)
    found = {each["name"]: each for each in report["functions"]}
    assert (found["take_stock"]["binding"], found["take_stock"]["calls"]) == ("patch", 21)
    assert found["pthread_mutex_lock"]["calls"] == 300_021
    assert "(shop.c:" in found["malloc"]["by"][0]["key"]
    # Only libpfm4, which is opened later, knows this spelling.
    assert "page_faults" in inside("stat", "-e", "perf::PERF_COUNT_SW_PAGE_FAULTS",
                                   "/shop").stderr.lower()


def test_the_manuals_recipe_for_containers_works(tree, image, toolchain, tmp_path):
    manual = (ROOT / "docs/production.md").read_text().replace("\\\n", "")
    words = shlex.split(re.search(r"^docker run .*", manual, re.MULTILINE)[0])
    here = {"/opt/monitorprof": tree, "/run/shop-profile": tmp_path / "profile"}
    here["/run/shop-profile"].mkdir()
    options = list(zip(words, words[1:]))
    volumes = [(here[source], place, mode) for source, place, mode, *_ in
               (f"{value}:rw".split(":") for flag, value in options if flag == "-v")]
    variables = dict(value.split("=") for flag, value in options if flag == "-e")
    run(old_compiler(toolchain), "-O2", "-g", HERE / "service.c", "-o", image / "service")

    with subprocess.Popen(in_container(image, volumes, variables, "/service"), text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as container:
        def ask():
            print(file=container.stdin, flush=True)
            assert container.stdout.readline() == "served\n"

        ask()
        run(tree / "bin/monitorprof", "ctl", tmp_path / "profile", "start")
        ask()
        pid = run("pgrep", "--parent", container.pid).stdout.strip()
        report = run(tree / "bin/monitorprof", "report", tmp_path / "profile", "--by", "caller",
                     "--sysroot", f"/proc/{pid}/root", "--format", "json")
    [malloc] = [each for each in json.loads(report.stdout)["functions"] if each["name"] == "malloc"]
    assert malloc["calls"] == 100 and malloc["by"][0]["key"].startswith("serve (service.c:")


def test_it_attaches_to_a_process_on_the_oldest_glibc(tree, image, toolchain, tmp_path):
    monitorprof, dump = tree / "bin/monitorprof", tmp_path / "out.txt"
    for name, libraries in ("alone", []), ("service", ["-Wl,--no-as-needed", "-lpthread"]):
        run(old_compiler(toolchain), "-O2", HERE / "service.c", *libraries, "-o", image / name)
        with subprocess.Popen(in_container(image, [], {}, f"/{name}"), text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as container:
            def ask():
                print(file=container.stdin, flush=True)
                assert container.stdout.readline() == "served\n"

            ask()
            pid = run("pgrep", "--parent", container.pid).stdout.strip()
            said = run(monitorprof, "attach", pid, "--stay", "-f", "@alloc,serve", "-o", dump,
                       status=0 if libraries else 2).stderr
            ask()
            if libraries:
                run(monitorprof, "ctl", dump, "detach")
            else:
                assert "has no libpthread" in said
            ask()
    report = json.loads(run(monitorprof, "report", dump, "--format", "json").stdout)
    calls = {each["name"]: each["calls"] for each in report["functions"]}
    assert (calls["serve"], calls["malloc"]) == (1, 100)


def test_top_knows_the_machines_terminals(tree, toolchain, tmp_path):
    if run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("this needs root, and a mount namespace")
    run(tree / "bin/monitorprof", "record", "-o", "out.txt", "--", "ls", cwd=tmp_path)
    ours, theirs = pty.openpty()
    os.write(ours, b"q\n")
    shown = subprocess.run(
        ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs tmpfs "$0"; exec "$1" top out.txt',
         toolchain, tree / "bin/monitorprof"], cwd=tmp_path, stdin=theirs, stdout=theirs,
        stderr=subprocess.PIPE, env={"PATH": os.environ["PATH"], "TERM": "xterm"}, timeout=60)
    assert shown.returncode == 0, shown.stderr
    assert b"\x1b[?1049h" in os.read(ours, 1 << 16)  # xterm's way to its other screen


def test_it_passes_the_cases_on_this_machines_glibc(tree):
    pass_the_cases(tree)


def test_it_passes_the_cases_on_the_oldest_glibc_and_kernel(tree, toolchain, tmp_path):
    old, tools = old_libraries(toolchain), tmp_path / "tools"
    tools.mkdir()
    for name, real in {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++"}.items():
        script(tools / name, f'exec {shlex.quote(str(old_compiler(toolchain, real)))} "$@" '
               f"-Wl,-rpath,{old},-I{old}/ld-linux-x86-64.so.2 "
               "-Wl,--no-as-needed -lpthread -ldl -lrt -lm")
    (tmp_path / "version.c").write_text(
        "#include <gnu/libc-version.h>\n#include <stdio.h>\n"
        "int main(void) { puts(gnu_get_libc_version()); }\n")
    run(tools / "cc", "version.c", cwd=tmp_path)
    assert run(tmp_path / "a.out").stdout == "2.28\n"
    run("cc", HERE / "oldest_kernel.c", "-o", tmp_path / "oldest_kernel")
    pass_the_cases(tree, tmp_path / "oldest_kernel", env={"PATH": f"{tools}:{os.environ['PATH']}"})
    counted = run(tmp_path / "oldest_kernel", "sh", "-c", 'sleep 3 & "$0" stat -e task-clock -p $!',
                  tree / "bin/monitorprof")
    assert "task-clock" in counted.stderr


def test_a_library_for_a_later_glibc_is_refused(tmp_path):
    (tmp_path / "new.c").write_text("#include <dlfcn.h>\nvoid *f(void) { return dlopen(0, 1); }\n")
    run("cc", "-shared", "-fPIC", "new.c", "-o", "new.so", cwd=tmp_path)
    result = run(sys.executable, "-Bc", "import bundle, pathlib, sys;"
                 "bundle.check_glibc(pathlib.Path(sys.argv[1]))", tmp_path / "new.so",
                 cwd=ROOT / "packaging", status=1)
    assert "new.so needs GLIBC_2.34" in result.stderr
