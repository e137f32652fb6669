"""libmonitorprof as it is installed: pkg-config, its exports, its data and named regions."""
import re
import shutil

import pytest
from harness import PREFIX, PROGRAMS, ROOT, functions, need
from machine import need_event


@pytest.fixture
def moved(work):
    """The installed tree, somewhere else."""
    return shutil.copytree(PREFIX, work.path / "moved", symlinks=True)


def compile_with(work, prefix, source, *compiler):
    flags = work.run(need("pkg-config"), "--cflags", "--libs", "monitorprof",
                     env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout.split()
    assert all(str(prefix) in flag for flag in flags if flag[:2] in ("-I", "-L"))
    work.run(*compiler, "-Wall", "-Wextra", "-Werror", source, "-o", "prog", *flags)
    return "./prog"


@pytest.fixture
def program(work, moved):
    return compile_with(work, moved, PROGRAMS / "counters/uses_library.c", "cc")


RELATIVE = {"LD_LIBRARY_PATH": "moved/lib"}


@pytest.mark.parametrize("compiler", [["cc"], ["c++", "-xc++"]], ids=["c", "c++"])
def test_a_moved_tree_builds_programs_and_finds_its_groups(work, moved, compiler):
    prog = compile_with(work, moved, PROGRAMS / "counters/uses_library.c", *compiler)
    version = work.monitorprof("--version").stdout.split()[1]
    assert work.run(prog, env=RELATIVE).stdout.split() == [version, "0", "task-clock"]
    assert sorted(path.name for path in work.path.iterdir()) == ["moved", "prog"]
    assert "FAULTS" in work.run(moved / "bin/monitorprof", "list", "groups", "OS").stdout
    shutil.rmtree(moved / "share/monitorprof/groups")
    assert "install again" in work.run(prog, env=RELATIVE, status=1).stderr


def test_the_library_exports_what_its_headers_declare_under_a_version(work):
    headers = "".join(path.read_text() for path in (PREFIX / "include/monitorprof").iterdir())
    declared = set(re.findall(r"^MP_API[^(;]*\b(mp_\w+)\(", headers, re.MULTILINE))
    symbols = work.run(need("nm"), "-D", "--defined-only", PREFIX / "lib/libmonitorprof.so").stdout
    exported = dict(re.findall(r" [A-Z] (\w+)@@(\S+)", symbols))
    assert set(exported) == declared and len(declared) > 90
    assert all(version.startswith("MONITORPROF_") for version in exported.values())


@pytest.mark.parametrize("preloaded", [True, False], ids=["preloaded", "output-alone"])
def test_regions_appear_in_the_report_as_functions_do(work, program, preloaded):
    env = work.preloaded() if preloaded else {"MONITORPROF_OUTPUT": "out.txt"}
    assert work.run(program, env={**RELATIVE, **env}).stdout.split()[1] == "1"
    found = functions(work.report("--by", "caller"))
    assert (found["request"]["calls"], found["parse row"]["calls"]) == (5, 15)
    assert found["request"]["total_ns"] >= found["parse row"]["total_ns"] >= 15e6
    assert found["request"]["by"][0]["key"].startswith("serve_request")
    assert ("malloc" in found) == preloaded


def test_region_ids_are_checked_even_if_nothing_is_recorded(work, program):
    result = work.run(program, env={**RELATIVE, **work.preloaded("no/such/folder")})
    assert "cannot write MONITORPROF_OUTPUT" in result.stderr


def test_regions_that_cannot_be_recorded_say_so(work, moved, program):
    (moved / "lib/measure.so").unlink()
    result = work.run(program, env={**RELATIVE, "MONITORPROF_OUTPUT": "out.txt"}, status=1)
    assert "regions cannot be recorded" in result.stderr


def test_the_manuals_example_counts_its_pages(work, moved):
    need_event("page-faults:u")
    example = re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    (work.path / "example.c").write_text(example[1])
    result = work.run(compile_with(work, moved, "example.c", "cc"), env=RELATIVE)
    assert 1 <= int(result.stdout.split()[0]) <= 1100
