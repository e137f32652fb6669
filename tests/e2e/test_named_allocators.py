"""@alloc covers what the wrappers cannot see: allocators' own entry points, and linked-in ones."""
import itertools

import pytest
from harness import functions, need, notes
from machine import need_library
from named import counts, library, linked_to

STANDARD = {"malloc": 10, "realloc": 10, "free": 10}
JEMALLOC = {"mallocx": 100, "rallocx": 100, "sdallocx": 100}
ALLOCATORS = {
    "jemalloc": JEMALLOC,
    "mimalloc": dict.fromkeys(["mi_malloc", "mi_free", "mi_heap_calloc", "mi_realloc_aligned",
                               "mi_free_size"], 100),
    "tcmalloc_minimal": {"tc_malloc": 100, "tc_realloc": 100, "tc_free_sized": 100}}
NEW, DELETE = "_Znwm", "_ZdlPvm"


def user_of(build, allocator, *link):
    need_library(f"lib{allocator}.so")
    return build("named/allocators.c", f"-D{allocator.upper()}", *(link or [f"-l{allocator}"]))


def allocations(report):
    """Without the few that libraries make as they start."""
    return {f["name"]: f["calls"] // 10 * 10 for f in report["functions"]
            if f["calls"] >= 10 and not f["name"].startswith("pthread_")}


def sizes(work, name):
    return {row["key"] for row in functions(work.report("--by", "size"))[name]["by"]
            if row["calls"] >= 100}


@pytest.mark.parametrize("sample", [1, 7])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_own_entry_points_count_once_by_default(work, build, allocator, sample):
    work.measure(user_of(build, allocator), sample=sample)
    report = work.report()
    assert allocations(report) == {**ALLOCATORS[allocator], **STANDARD}
    assert {name: counts(report)[name] for name in ALLOCATORS[allocator]} == ALLOCATORS[allocator]
    assert "allocator" not in notes(report) and not report["unresolved"]


def test_own_entry_points_have_their_sizes(work, build):
    work.measure(user_of(build, "mimalloc"), functions="@alloc")
    found = [sizes(work, name) for name in ("mi_malloc", "mi_heap_calloc", "mi_realloc_aligned")]
    assert found == [{"65-128 B"}, {"129-256 B"}, {"2-4 KiB"}]


@pytest.mark.parametrize("setting, expected", [
    ("@lock", {}), ("-@alloc", {}), ("@alloc,-?allocx,-malloc", {"sdallocx", "realloc", "free"})])
def test_own_entry_points_can_be_left_out(work, build, setting, expected):
    work.measure(user_of(build, "jemalloc"), functions=setting)
    assert set(allocations(work.report())) == set(expected)


@pytest.mark.parametrize("prefix", ["", "je_", "_rjem_"])
def test_a_linked_in_jemalloc_is_found_by_its_symbols(work, build, prefix):
    program = user_of(build, "jemalloc", "-l:libjemalloc_pic.a", "-lm", "-Wl,--exclude-libs,ALL")
    renamings = [f"--redefine-sym={name}={prefix}{name}" for name in [*JEMALLOC, *STANDARD]]
    work.run(need("objcopy"), *renamings, program, "program")
    work.measure("./program")
    assert allocations(work.report()) == {
        prefix + name: calls for name, calls in {**JEMALLOC, **STANDARD}.items()}


def test_a_library_that_calls_its_own_exported_malloc_directly(work, build):
    need_library("libjemalloc.so")
    path = library(build, "allocators.c", "libwork.so", "-DJEMALLOC", "-Dmain=work",
                   "-l:libjemalloc_pic.a", "-lm", "-Wl,-Bsymbolic-functions")
    work.measure(build("named/many_plugins.c", "-ldl", *linked_to(path)), path)
    assert allocations(work.report()) == {**JEMALLOC, **STANDARD}


@pytest.mark.parametrize("allocator, archive", [("jemalloc", "jemalloc_pic"),
                                                ("tcmalloc_minimal", "tcmalloc_minimal")])
def test_an_allocator_without_symbols_leaves_a_note(work, build, allocator, archive):
    work.measure(user_of(build, allocator, f"-l:lib{archive}.a", "-lstdc++", "-lm", "-s"))
    assert f"seems to have {allocator[:8]} linked in" in notes(work.report())


def test_folded_operators_take_the_plain_name_and_a_note(work, build):
    need_library("libtcmalloc_minimal.so")
    work.measure(build("named/linked_new.cpp", "-l:libtcmalloc_minimal.a"))
    assert allocations(work.report()) == {NEW: 100, DELETE: 100}
    assert "operator new[] in linked_new is the same code as operator new" in notes(work.report())


@pytest.mark.parametrize("place, binding", [
    ("program", None), *itertools.product(["library", "plugin"],
                                          ["-Wl,--exclude-libs,ALL", "-Wl,-Bsymbolic-functions"])])
def test_a_static_libstdcxx_has_the_rows_of_a_shared_one(work, build, place, binding):
    def rows(*flags):
        if place == "program":
            command = [build("named/linked_new.cpp", *flags)]
        else:
            path = library(build, "linked_new.cpp", "libnew.so", binding, *flags)
            link = linked_to(path) if place == "library" else ()
            command = [build("named/many_plugins.c", "-ldl", *link), path]
        (work.path / "out.txt").unlink(missing_ok=True)
        work.measure(*command)
        callers = functions(work.report("--by", "caller"))[NEW]["by"]
        return {name: calls for name, calls in allocations(work.report()).items() if calls >= 100
                }, [(row["key"], row["calls"]) for row in callers]
    assert rows("-static-libstdc++") == rows()
    assert rows()[1] == [("work (linked_new.cpp:7)", 100)]


def test_a_program_with_no_allocator_of_its_own_starts_no_planner(work, build):
    def planners(program):
        variables = [f"-E{name}={value}" for name, value in work.preloaded().items()]
        return work.run(need("strace"), "-f", "-etrace=execve", *variables,
                        program).stderr.count("monitorprof/planner")
    assert planners(build("named/linked_new.cpp")) == 0
    assert planners(build("named/linked_new.cpp", "-static-libstdc++")) == 1


def test_names_that_only_look_like_an_allocators_are_not_measured(work, build):
    work.measure(build("named/split.c", "-Dgrade=tc_new"), functions="@alloc,main")
    assert "tc_new" not in work.calls() and work.calls()["main"] == 1
