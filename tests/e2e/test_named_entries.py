"""What is a function, and what is only a part of one, goes by how the code is entered."""
import platform
import re

import pytest
from harness import PROGRAMS, need
from named import counts, library, linked_to, measure_unchanged, unresolved

WHOLES = re.findall(r"X\((\w+)\)", (PROGRAMS / "named/parts.c").read_text())
FUNCTIONS = {**dict.fromkeys(WHOLES, 100), "tail_called": 140, "ends_in_a_call.part.0": 60,
             "called.warm": 100}
PARTS = ["needs_flags", "keeps_flags", "needs_scratch", "needs_register", "needs_frame",
         "goes_back", "label"]


def parts(build, *flags):
    return build("named/parts.c", PROGRAMS / f"named/parts_{platform.machine()}.S", *flags)


@pytest.mark.parametrize("flags", [(), ("-fno-pie", "-no-pie")], ids=" ".join)
def test_parts_are_left_alone_and_tail_calls_are_counted(work, build, flags):
    report = measure_unchanged(work, parts(build, *flags), functions="parts:*")
    calls, reasons = counts(report), unresolved(report)
    assert {name: calls.get(name) for name in FUNCTIONS} == FUNCTIONS
    assert not {"with_table.cold", "plain.lukewarm"} & {*calls, *reasons}
    assert all("a part of another function" in reasons[name] for name in PARTS)
    assert all("in the flags" in reasons[name] for name in ("sets_flags", "takes_flags"))
    assert "glue" in reasons


def test_a_part_is_no_clone_and_is_explained_when_it_is_named(work, build):
    report = measure_unchanged(work, parts(build), functions="plain,with_table,with_table.cold")
    assert counts(report) == {"plain": 100, "with_table": 100}
    assert list(unresolved(report)) == ["with_table.cold"]
    assert "its time counts in that function" in unresolved(report)["with_table.cold"]


@pytest.mark.parametrize("compiler, flag", [("gcc", "-freorder-blocks-and-partition"),
                                            ("clang", "-fbasic-block-sections=all")])
def test_functions_that_a_compiler_has_split_count_once(work, build, compiler, flag):
    if platform.machine() != "x86_64":
        pytest.skip("compilers split functions on x86-64 only")
    program = build("named/split.c", flag, compiler=need(compiler))
    assert re.search(r" grade\.", work.run(need("nm"), program).stdout)
    report = measure_unchanged(work, program, functions="grade*,rare*")
    assert counts(report) == {"grade": 100, "rare": 10} and not report["unresolved"]


@pytest.mark.parametrize("name", [r"\1.warm.\2", r"\1.lukewarm.\2", r"block\2_of_\1"],
                         ids=["known suffix", "other suffix", "no suffix"])
@pytest.mark.parametrize("unwinding", [(), ("-fno-asynchronous-unwind-tables",)], ids=" ".join)
@pytest.mark.parametrize("flags", [("-fpie", "-pie"), ("-fpie", "-pie", "-fuse-ld=lld"),
                                   ("-fno-pie", "-no-pie")], ids=" ".join)
def test_parts_behind_an_indirect_jump_are_left_alone(work, tmp_path, flags, unwinding, name):
    if platform.machine() != "x86_64":
        pytest.skip("compilers split functions on x86-64 only")
    need("ld.lld")
    clang, source, program = need("clang"), tmp_path / "labels.s", tmp_path / "labels"
    text = work.run(clang, "-O2", "-fbasic-block-sections=all", flags[0], *unwinding, "-S", "-o-",
                    PROGRAMS / "named/labels.c").stdout
    text += "".join(f".type {part}, @function\n"
                    for part in re.findall(r"^(\w+\.__part\.\d+):", text, re.MULTILINE))
    source.write_text(re.sub(r"(\w+)\.__part\.(\d+)", name, text))
    work.run(clang, *flags[1:], source, "-o", program)
    calls = counts(measure_unchanged(work, program, functions="labels:*"))
    wholes = ["by_label", "by_switch", "by_table", "tail_by_table", "tail_by_pointer", "first",
              "second"]
    assert {row: count for row, count in calls.items()
            if any(whole in row for whole in wholes)} == dict.fromkeys(wholes, 100)


def test_code_that_needs_a_frame_is_left_alone_though_no_jump_to_it_is_found(work, build):
    if platform.machine() != "x86_64":
        pytest.skip("the program is written for x86-64")
    program = build("named/threaded.c", PROGRAMS / "named/threaded_x86_64.S")
    report = measure_unchanged(work, program, functions="threaded:*")
    assert counts(report)["run_step"] == 200
    assert all("reads the stack" in unresolved(report)[name] for name in ("peeks", "calls_first"))


@pytest.mark.parametrize("flags", [("-Wl,-z,lazy",), ("-Wl,-z,now",), ("-fno-pie", "-no-pie")],
                         ids=" ".join)
@pytest.mark.parametrize("linker", ["mold", "lld", "gold"])
def test_entries_of_the_plt_are_no_functions(work, build, linker, flags):
    need(f"ld.{linker}")
    foo = library(build, "library.c", "libfoo.so", f"-fuse-ld={linker}")
    program = build("named/caller.c", f"-fuse-ld={linker}", *flags, *linked_to(foo))
    report = measure_unchanged(work, program, functions="exported*,also_internal*")
    assert counts(report) == {"exported": 40, "also_internal": 20} and not report["unresolved"]


def test_the_range_in_which_glibc_cancels_a_thread_is_left_in_place(work, build):
    program = build("named/split.c", "-Dgrade=__syscall_cancel_arch")
    report = measure_unchanged(work, program, functions="split:*")
    assert "glibc cancels a thread" in unresolved(report)["__syscall_cancel_arch"]
