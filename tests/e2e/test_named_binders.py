"""Functions found by name are counted exactly, however their calls arrive."""
import re
import shutil
import signal

import pytest
from harness import MEASURE, PREFIX, functions, need
from named import (counts, entries_source, library, linked_to, measure_unchanged, report_text,
                   unresolved)

EVERY_WAY = "exported,hidden,also_internal,chosen"
EVERY_COUNT = {"exported": 40, "hidden": 10, "also_internal": 20, "chosen": 20}


def caller(build, *flags, library_flags=()):
    return build("named/caller.c", *flags,
                 *linked_to(library(build, "library.c", "libfoo.so", *library_flags)))


def host(build, *plugins):
    return build("named/host.c", *linked_to(library(build, "library.c", "libfoo.so")),
                 "-Wl,--enable-new-dtags", *(f"-Wl,-rpath,{path.parent}" for path in plugins))


def plugin(build, version=1, *flags):
    return library(build, "plugin.c", f"libplugin{version}.so", f"-DVERSION={version}", *flags)


@pytest.mark.parametrize("flags", [("-Wl,-z,lazy",), ("-Wl,-z,now", "-Wl,-z,relro"), ("-fno-plt",),
                                   ("-fno-pie", "-no-pie")], ids=" ".join)
def test_calls_through_slots_pointers_and_dlsym_count_once(work, build, flags):
    report = measure_unchanged(work, caller(build, *flags), functions=EVERY_WAY)
    assert counts(report) == EVERY_COUNT
    assert {name: (f["binding"], f["object"]) for name, f in functions(report).items()} == {
        "exported": ("got", "libfoo.so"), "also_internal": ("got", "libfoo.so"),
        "chosen": ("got", "libfoo.so"), "hidden": ("patch", "libfoo.so")}
    assert all(f["timed"] == f["calls"] for f in report["functions"])


@pytest.mark.parametrize("flag", ["-Wl,-Bsymbolic", "-Os", "-O0", "-Wl,-z,noseparate-code",
                                  "-fpatchable-function-entry=5"])
def test_however_the_library_is_built(work, build, flag):
    program = caller(build, library_flags=(flag,))
    assert counts(measure_unchanged(work, program, "dladdr", functions=EVERY_WAY)) == EVERY_COUNT


def test_clang_output_is_measured_too(work, build):
    foo = build("named/library.c", "-shared", "-fPIC", compiler=need("clang"), name="libfoo.so")
    program = build("named/caller.c", *linked_to(foo), compiler=need("clang"))
    assert counts(measure_unchanged(work, program, functions=EVERY_WAY)) == EVERY_COUNT


def test_sampling_times_some_calls_and_counts_all(work, build):
    work.measure(caller(build), functions=EVERY_WAY, sample=5)
    report = work.report()
    assert counts(report) == EVERY_COUNT
    assert sum(f["timed"] for f in report["functions"]) < sum(EVERY_COUNT.values())


def test_a_forked_child_goes_on_counting(work, build):
    measure_unchanged(work, caller(build), "fork", functions="exported,hidden")
    assert work.calls() == {"exported": 41, "hidden": 11}


def test_aliases_are_one_function(work, build):
    report = measure_unchanged(work, caller(build), functions="also_internal,second_name")
    assert counts(report) == {"second_name": 20}
    assert "also_internal is the same code as second_name" in report_text(work)


def test_objects_and_exclusions_narrow_a_pattern(work, build):
    report = measure_unchanged(work, caller(build),
                               functions="libfoo:[eh]*,-hidden,-early,libc:front")
    assert counts(report) == {"exported": 40}
    assert list(unresolved(report)) == ["libc:front"]


@pytest.mark.parametrize("mode, own, flags", [("lazy", 0, ()), ("deep", 60, ()),
                                              ("deep", 60, ("-nostartfiles",)),
                                              ("lazy", 0, ("-Wl,-init=own_init",))])
def test_plugins_are_measured_from_their_constructors_each_time(work, build, mode, own, flags):
    plugins = [plugin(build, 1, *flags), plugin(build, 2, *flags)]
    names = ["libplugin1.so"] * 10 + ["libplugin1.so", "libplugin2.so"] * 10
    report = measure_unchanged(work, host(build, *plugins), mode, *names,
                               functions="exported,work,tally,strspn,open_plugin,find_next")
    assert not report["unresolved"]
    calls = {(f["name"], f["object"]): f["calls"] for f in report["functions"]}
    assert calls["exported", "libfoo.so"] == 61 - own
    assert calls["exported", "libplugin1.so"] + calls["exported", "libplugin2.so"] == own
    assert (calls["tally", "libplugin1.so"], calls["tally", "libplugin2.so"]) == (40, 20)
    assert (calls["work", "libplugin1.so"], calls["strspn", "libc.so.6"]) == (20, 30)


@pytest.mark.parametrize("flags", [(), ("-nostartfiles",),
                                   ("-nostartfiles", "-Wl,-z,now,-z,noseparate-code")], ids=str)
def test_a_plugins_calls_to_its_own_ifunc_count(work, build, flags):
    report = measure_unchanged(work, build("named/many_plugins.c", "-ldl"),
                               library(build, "chooser.c", "libchooser.so", *flags),
                               functions="chosen")
    assert counts(report) == {"chosen": 3}


def test_a_plugin_between_the_programs_segments_is_an_object_of_its_own(work, build):
    program = build("named/many_plugins.c", "-ldl", "-no-pie", "-Wl,-Ttext-segment=0x400000",
                    "-Wl,-z,separate-code,-z,max-page-size=0x200000")
    chooser = library(build, "chooser.c", "libchooser.so", "-Wl,-Ttext-segment=0x500000")
    assert re.search(r"base: 0x0+\s", work.run(program, chooser, env={"LD_DEBUG": "files"})
                     .stderr.partition("dynamically loaded")[2])
    report = measure_unchanged(work, program, chooser, functions="work,chosen")
    assert counts(report) == {"work": 1, "chosen": 3}


def test_the_loader_still_sees_its_real_caller(work, build):
    report = measure_unchanged(work, host(build, plugin(build)), "lazy", "libplugin1.so",
                               functions="dlopen,open_plugin,find_next")
    assert {name: (f["calls"], f["timed"]) for name, f in functions(report).items()} == {
        "dlopen": (1, 0), "open_plugin": (1, 0), "find_next": (1, 0)}
    assert "each of dlopen, find_next, open_plugin depends on its return" in report_text(work)


def test_no_planner_is_started_under_a_filter_that_the_program_installed(work, build):
    report = measure_unchanged(work, host(build, plugin(build)), "sandboxed", "libplugin1.so",
                               functions="exported,work")
    assert counts(report) == {"exported": 3}
    assert "seccomp filter" in report_text(work)


def test_the_program_sees_no_child_and_no_signal(work, build):
    def block():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    result = work.run(caller(build), env=work.preloaded(functions="hidden"), preexec_fn=block)
    assert result.stdout.endswith("children=-1 signalled=0\n")
    assert work.calls() == {"hidden": 10}


def test_without_executable_memory_exports_still_count_and_the_rest_has_a_reason(work, build):
    # Otherwise, as is usual on AArch64, the symbol table shares its pages with the code.
    program = caller(build, library_flags=("-Wl,-z,separate-code",))
    settings = [f"{name}={value}" for name, value in work.preloaded(functions=EVERY_WAY).items()]
    result = work.run(build("named/no_new_code.c"), "env", *settings, program)
    assert result.stdout == work.run(program).stdout
    report = work.report()
    assert counts(report) == {"exported": 40, "also_internal": 20, "chosen": 20}
    assert "does not allow new executable memory" in unresolved(report)["hidden"]


@pytest.mark.parametrize("functions", ["hidden,getpwnam", "hidden,strlen,puts"])
def test_code_that_cannot_become_executable_again_is_put_back(work, build, functions):
    program = caller(build)
    settings = [f"{name}={value}" for name, value in work.preloaded(functions=functions).items()]
    result = work.run(build("binding/no_large_code.c"), "env", *settings, program)
    assert result.stdout == work.run(program).stdout
    assert work.calls() == {"hidden": 10}
    assert re.search(r"libc\S* are not measured: the system did not let", report_text(work))


def test_the_planner_is_found_beside_a_moved_library_or_reported_missing(work, build):
    shutil.copy(MEASURE, work.path)
    moved = {"LD_PRELOAD": "./measure.so"}
    work.measure(caller(build), functions="hidden", env=moved)
    assert "monitorprof/planner: no such file" in unresolved(work.report())["hidden"]
    shutil.copytree(PREFIX / "lib/monitorprof", work.path / "monitorprof")
    work.measure(caller(build), functions="hidden", env=moved)
    assert work.calls() == {"hidden": 10}


def test_the_default_sets_need_no_planner(work, build):
    shutil.copy(MEASURE, work.path)
    work.measure(caller(build), env={"LD_PRELOAD": "./measure.so"})
    assert "planner" not in report_text(work)


PATCHABLE = ["loop_at_entry", "loop_near_entry", "loop_from_afar", "three_bytes", "count_register",
             "direct_call", "indirect_call", "table_into_entry", "side_door", "has_side_door",
             "own_caller"]


def test_awkward_entries_are_patched_or_listed_with_the_reason(work, build):
    report = measure_unchanged(work, build("named/entries.cpp", entries_source()),
                               functions=",".join([*PATCHABLE, "one_byte", "tight_loop", "_start"]))
    assert counts(report) == dict.fromkeys(PATCHABLE, 10)
    reasons = unresolved(report)
    assert "shorter than a jump" in reasons["one_byte"]
    assert "a loop leads back" in reasons["tight_loop"]
    assert "not entered like a function" in reasons["_start"]


def test_an_export_that_cannot_be_patched_is_reached_through_its_slots(work, build):
    entries = library(build, entries_source().name, "libentries.so")
    report = measure_unchanged(work, build("named/entries.cpp", *linked_to(entries)),
                               functions="one_byte")
    assert counts(report) == {"one_byte": 10}


def test_past_the_limit_of_call_sites_calls_are_still_counted(work, build):
    report = measure_unchanged(work, build("named/entries.cpp", entries_source()), "many",
                               functions="three_bytes")
    function = functions(report)["three_bytes"]
    assert (function["calls"], function["timed"]) == (33000, 32766)
    assert "more than 32766 places" in report_text(work)


def test_an_allocator_in_the_program_is_measured_by_default(work, build):
    assert work.measure(build("named/own_allocator.c")).stdout == "200\n"
    report = work.report()
    assert counts(report) == {"malloc": 200, "free": 200}
    assert functions(report)["malloc"]["binding"] == "patch"
