"""Functions that share a name, and libraries whose names lose their meaning."""
import json
import shutil
from collections import Counter

import pytest
from harness import PROGRAMS, functions


def compile_part(work, source, output, *flags, entry="entry", worker="flush", factor=3):
    for path in source, output:
        (work.path / path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(PROGRAMS / "namesakes/part.c", work.path / source)
    work.run("cc", "-O1", "-g", "-fPIC", f"-DENTRY={entry}", f"-DWORKER={worker}",
             f"-DFACTOR={factor}", source, "-o", output, *flags)


def plugin(work, output, *flags, **options):
    compile_part(work, "part.c", output, "-shared", *flags, **options)


@pytest.fixture
def host(work, build):
    """host("open ./a.so call 1") runs that under measure.so."""
    program = build("namesakes/host.c")
    return lambda script, **settings: work.measure(program, *script.split(), **settings)


def rows(work, *options):
    return {each["readable"]: each["calls"] for each in work.report(*options)["functions"]}


def link_two(work, first, second, *flags):
    compile_part(work, first, "first.o", "-c", entry="first")
    compile_part(work, second, "second.o", "-c", entry="second", factor=5)
    (work.path / "main.c").write_text(
        "void first(int), second(int); int main(void) { first(100); second(300); }")
    work.run("cc", "main.c", "first.o", "second.o", "-o", "prog", *flags)
    work.measure("./prog", functions="flush", slow="1ns")


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_static_functions_of_one_name_have_a_row_each_in_every_view(work, linker):
    link_two(work, "log.c", "disk.c", f"-fuse-ld={linker}")
    right = {"flush (log.c)": 100, "flush (disk.c)": 300}
    assert rows(work) == rows(work, "-f", "prog:flush") == right
    assert {each["name"] for each in work.report()["functions"]} == {"flush"}
    slowest = work.json("slow", "out.txt", "-n", 1)["calls"]
    assert sorted(each["readable"] for each in slowest) == sorted(right)
    assert {each["readable"] for each in work.json("diff", "out.txt", "out.txt")["functions"]} \
        == set(right)
    metrics = work.monitorprof("export", "out.txt", "--format", "openmetrics").stdout
    samples = [line.rsplit(" ", 1)[0] for line in metrics.splitlines() if line[0] != "#"]
    assert len(samples) == len(set(samples)) and 'qualifier="disk.c"' in metrics


def test_paths_or_else_their_order_tell_them_apart_where_files_do_not(work):
    link_two(work, "a/util.c", "b/util.c")
    assert rows(work) == {"flush (a/util.c)": 100, "flush (b/util.c)": 300}
    link_two(work, "a/util.c", "b/util.c", "-Wl,--strip-debug")
    assert rows(work) == {"flush (util.c #1/2)": 100, "flush (util.c #2/2)": 300}


@pytest.mark.parametrize("together", [True, False])
def test_plugins_of_one_name_in_two_folders_have_a_row_each(work, host, together):
    plugin(work, "a/plugin.so")
    plugin(work, "b/plugin.so", factor=5)
    (work.path / "dumps").mkdir()
    scripts = ["open a/plugin.so call 100", "open b/plugin.so call 300"]
    for script in [" ".join(scripts)] if together else scripts:
        host(script, functions="flush", output="dumps/%p.txt")
    assert {each["readable"]: each["calls"] for each in work.report(dump="dumps")["functions"]} \
        == {f"flush ({work.path}/a/)": 100, f"flush ({work.path}/b/)": 300}


def test_one_plugin_is_one_row_however_its_path_is_spelt(work, host):
    plugin(work, "a/plugin.so")
    (work.path / "link").symlink_to("a")
    host("open a/plugin.so call 100 close open ./link/plugin.so call 300", functions="flush")
    assert rows(work) == {"flush": 400}


def test_plugins_from_one_descriptor_have_a_row_each(work, host):
    plugin(work, "a.so")
    plugin(work, "b.so", factor=5)
    host("memfd a.so call 100 close memfd b.so call 300", functions="flush")
    assert sorted((each["object"], each["calls"]) for each in work.report()["functions"]) \
        == [("bundled", 100), ("bundled", 300)]


def test_diff_keeps_the_functions_of_two_plugins_apart(work, host):
    plugin(work, "a.so")
    plugin(work, "b.so")
    host("open ./a.so call 100 open ./b.so call 300", functions="flush")
    assert {each["readable"] for each in work.json("diff", "out.txt", "out.txt")["functions"]} \
        == {"flush (a.so)", "flush (b.so)"}


def callers(work, *options):
    """Calls of valloc by the first word of their caller, and the warnings."""
    result = work.monitorprof("report", "out.txt", "--by", "caller", "--format", "json", *options)
    found = Counter()
    for row in functions(json.loads(result.stdout))["valloc"]["by"]:
        found[row["key"].split()[0].split("+")[0]] += row["calls"]
    return found, result.stderr


NO_BUILD_ID = "-Wl,--build-id=none"


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]])
@pytest.mark.parametrize("name, search", [("./plugin.so", ""), ("plugin.so", "."),
                                          ("plugin.so", ":")])
def test_a_library_opened_by_a_relative_path_is_found_after_chdir(work, host, flags, name, search):
    plugin(work, "other/plugin.so", *flags, worker="decoy")
    plugin(work, "plugin.so", *flags, worker="parse")
    host(f"open {name} cd other call 100", env={"LD_LIBRARY_PATH": search})
    assert callers(work) == ({"parse": 100}, "")


def test_one_relative_path_may_name_two_libraries(work, host):
    plugin(work, "a/plugin.so", NO_BUILD_ID, worker="first")
    plugin(work, "b/plugin.so", NO_BUILD_ID, worker="other")
    host("cd a open ./plugin.so call 100 close cd ../b open ./plugin.so call 300")
    assert callers(work) == ({"first": 100, "other": 300}, "")


def test_a_library_from_a_memfd_is_found_by_its_build_id(work, host):
    plugin(work, "kept/any-name.so", worker="unpack")
    host("memfd kept/any-name.so call 100")
    found, warning = callers(work)
    assert found == {"memfd:bundled": 100} and "loaded from memory" in warning
    assert callers(work, "--sysroot", "kept") == ({"unpack": 100}, "")
    shutil.copy(work.path / "kept/any-name.so", work.path)
    assert callers(work) == ({"unpack": 100}, "")


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]])
@pytest.mark.parametrize("script", ["call 100 close mv next.so plugin.so",
                                    "mv next.so plugin.so call 100 close"])
def test_a_rebuilt_plugin_does_not_get_the_old_ones_calls(work, host, flags, script):
    plugin(work, "plugin.so", *flags, worker="old_work")
    plugin(work, "next.so", *flags, worker="new_work")
    host(f"open {work.path}/plugin.so {script} open {work.path}/plugin.so call 300")
    found, warning = callers(work)
    assert found == {"plugin.so": 100, "new_work": 300} and "changed since the run" in warning
