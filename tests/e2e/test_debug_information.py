"""Callers keep their own names and lines, whatever the linker and the packager have done."""
import json
import os
import re

import pytest
from harness import PROGRAMS, functions, long, need

SOURCES = PROGRAMS / "symbols"
BUILDS = [(compiler, version) for compiler in ("gcc", "clang")
          for version in ("-gdwarf-4", "-gdwarf-5")]
LINKERS = ["bfd", "gold", "lld", "mold"]


def place(source, function):
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if f"/* in {function} */" in line]
    return f"{function} ({source}:{number})"


def chain(source, *names):
    return " < ".join(place(source, name) for name in names)


SCATTERED = {chain("scattered.c", "grab", "main"): 100, chain("scattered.c", "grab", "second"): 200}


def callers(work, *options):
    """malloc's busy callers, and the warnings."""
    result = work.monitorprof("report", "out.txt", "--by", "caller", "--format", "json", *options,
                              timeout=30)
    rows = functions(json.loads(result.stdout))["malloc"]["by"]
    return {row["key"]: row["calls"] for row in rows if row["calls"] >= 100}, result.stderr


def using(linker):
    need(f"ld.{linker}")
    return f"-fuse-ld={linker}"


def compile_scattered(work, compiler, *flags):
    for name, macro in ("first.o", "-DFIRST"), ("second.o", "-DSECOND"):
        work.run(need(compiler), "-O2", "-g", "-fno-builtin", *flags, macro, "-c",
                 SOURCES / "scattered.c", "-o", name)
    work.run(compiler, *flags, "first.o", "second.o", "-o", "prog")


def remove(work, pattern):
    paths = list(work.path.glob(pattern))
    assert paths
    for path in paths:
        os.unlink(path)


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("compiler, version", BUILDS)
@pytest.mark.parametrize("split", ["-gno-split-dwarf", long("-gsplit-dwarf")])
def test_discarded_code_lends_no_line(work, compiler, version, linker, split):
    # They share a section, and gold leaves each at its offset in it.
    (work.path / "unused.h").write_text("".join(
        f'__attribute__((section(".text.unused"))) void unused_{n}(void) {{\n'
        + '__asm__("nop");\n' * 1500 + "}\n" for n in range(5)))
    work.run(need(compiler), "-O1", version, split, "-fno-builtin", "-ffunction-sections", "-I.",
             "-c", SOURCES / "discarded.c")
    work.run(compiler, using(linker), "-Wl,--gc-sections", "discarded.o", "-o", "prog")
    assert "unused_" not in work.run("nm", "prog").stdout
    work.measure("./prog")
    assert callers(work) == ({chain("discarded.c", "grab", "fill"): 100}, "")


@pytest.mark.parametrize("linker", LINKERS[1:])
@pytest.mark.parametrize("compiler, version", BUILDS)
def test_folded_functions_get_the_name_and_line_of_one_and_a_warning(work, compiler, version,
                                                                     linker):
    work.run(need(compiler), "-O1", version, "-fno-builtin", "-ffunction-sections", using(linker),
             "-Wl,--icf=all", SOURCES / "folded.c", "-o", "prog")
    work.measure("./prog")
    found, warnings = callers(work)
    assert found in [{place("folded.c", name): 300}
                     for name in ("load_the_index", "load", "load_names")]
    other, shown = re.search(r"identical functions.* from (\w+), .* under (\w+)", warnings).groups()
    assert other != shown == next(iter(found)).split()[0]


@pytest.mark.parametrize("layout", ["-fno-function-sections", "-ffunction-sections"])
@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", "-gdwarf-4", "dwp"), ("clang", "-gdwarf-4", "llvm-dwp"),
    ("clang", "-gdwarf-5", "llvm-dwp"), ("gcc", "-gdwarf-5", None)])
def test_split_units_give_their_inlined_frames(work, compiler, version, packer, layout):
    compile_scattered(work, compiler, version, "-gsplit-dwarf", *layout.split())
    work.measure("./prog")
    assert callers(work) == (SCATTERED, "")
    if packer:
        work.run(need(packer), "first.dwo", "second.dwo", "-o", "prog.dwp")
        remove(work, "*.dwo")
        assert callers(work) == (SCATTERED, "")


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-3", "-gdwarf64", "-gz=zlib-gnu",
                                   "-gsplit-dwarf -gz", "-gsplit-dwarf -gdwarf64",
                                   "-gsplit-dwarf -fdebug-types-section"])
def test_other_forms_of_dwarf_give_the_same_frames(work, flags):
    compile_scattered(work, "gcc", *flags.split())
    work.measure("./prog")
    assert callers(work) == (SCATTERED, "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_without_its_dwo_a_function_is_not_given_an_inlined_line(work, compiler):
    compile_scattered(work, compiler, "-gsplit-dwarf")
    work.measure("./prog")
    os.rename(work.path / "first.dwo", work.path / "second.dwo")
    found, warnings = callers(work)
    line = place("scattered.c", "grab").removeprefix("grab (")
    assert {re.sub(r"0x\w+", "", key): calls for key, calls in found.items()} == {
        f"main (prog+, code of {line}": 100, f"second (prog+, code of {line}": 200}
    assert re.search(r"\.dwo.* prog\.dwp", warnings)


@pytest.mark.parametrize("flags", ["-gdwarf-5", long("-gdwarf-4"), long("-flto"),
                                   long("-gsplit-dwarf")])
def test_functions_without_a_linkage_name_are_qualified(work, flags):
    work.run(need("g++"), "-O2", "-g", flags, "-fno-builtin", "-pthread", SOURCES / "nameless.cpp",
             "-o", "prog")
    work.measure("./prog")
    assert {calls: key.split(" (nameless.cpp")[0] for key, calls in callers(work)[0].items()} == {
        101: "shop::(anonymous namespace)::Shelf::stock",
        102: "shop::tidy",
        103: "shop::Till::open::Drawer::count",
        104: "shop::Till::open::{lambda}::operator()<int>::{lambda}::operator()",
        105: "start_indexer::{lambda}::operator()"}


@pytest.mark.parametrize("flags", ["-Cdebuginfo=2", long("-Cdebuginfo=1")])
def test_a_rust_closure_is_named_after_its_function(work, flags):
    work.run(need("rustc"), "-O", flags, SOURCES / "closure.rs", "-o", "prog")
    work.measure("./prog")
    [key] = callers(work)[0]
    assert re.fullmatch(r"closure::start_indexer::\{+closure.*\} \(closure.rs:10\) < "
                        r"closure::start_indexer \(closure.rs:9\)", key)
