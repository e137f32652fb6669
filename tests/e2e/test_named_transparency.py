"""Measuring a function by name changes nothing that its program or a debugger can see."""
import platform
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, functions, need
from named import counts, measure_unchanged, report_text, unresolved


@pytest.mark.parametrize("width, feature", [(16, None), (32, "avx"), (64, "avx512f")])
def test_vectors_survive(work, build, width, feature):
    if feature and feature not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {feature}")
    program = build("named/vectors.c", f"-DWIDTH={width}", *([f"-m{feature}"] if feature else []))
    assert counts(measure_unchanged(work, program, functions="blend")) == {"blend": 2000}


def test_longjmp_and_cancellation_pass_through(work, build):
    report = measure_unchanged(work, build("named/escapes.cpp"),
                               functions="dive,block,read,_setjmp,*longjmp*,outer")
    found = {name: (f["calls"], f["timed"]) for name, f in functions(report).items()}
    assert (found["dive"], found["block"], found["outer"]) == ((5000, 5000), (1, 1), (1, 1))


def test_self_time_leaves_out_measured_calls_inside(work, build):
    found = functions(measure_unchanged(work, build("named/escapes.cpp"),
                                        functions="outer,recur,nap"))
    outer, recur, nap = found["outer"], found["recur"], found["nap"]
    assert nap["self_ns"] == nap["total_ns"] > 39e6
    assert recur["calls"] == 5
    assert recur["self_ns"] + nap["total_ns"] == pytest.approx(recur["max_ns"], rel=1e-3)
    assert outer["self_ns"] + recur["max_ns"] == pytest.approx(outer["total_ns"], rel=1e-3)
    assert outer["self_ns"] > 9e6


@pytest.mark.parametrize("name", ["returns", "throws", "jumps", "exits"])
def test_a_recursion_has_its_total_even_if_the_outermost_call_never_returns(work, build, name):
    work.measure(build("named/unfinished.cpp", "-O1"), functions=name)
    found = functions(work.report())[name]
    assert (found["calls"], found["timed"]) == (11, 10 + (name != "exits"))
    assert found["total_ns"] == pytest.approx(found["self_ns"], rel=1e-3)
    assert found["total_ns"] > 10e6


def test_an_exception_ends_a_call_together_with_the_one_that_it_jumped_to(work, build):
    work.measure(build("named/unfinished.cpp"), functions="passes_on,throws")
    assert work.calls()["passes_on"] == 1
    assert not re.search("^open ", (work.path / "out.txt").read_text(), re.MULTILINE)


@pytest.fixture
def interrupted(work, build):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 has unwind tables for copied instructions")
    libgcc = work.run(need("g++"), "-print-file-name=libgcc_s.so.1").stdout.strip()
    if b"_dl_find_object" not in Path(libgcc).read_bytes():
        pytest.skip("this libgcc does not use _dl_find_object")
    return lambda *flags: build("named/interrupted.cpp", "-fnon-call-exceptions", *flags,
                                compiler="g++")


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-static-libgcc", "-fcf-protection")], ids=str)
def test_a_fault_in_a_copied_instruction_can_throw(work, interrupted, flags):
    report = measure_unchanged(work, interrupted(*flags), functions="*")
    assert counts(report)["field_of"] == counts(report)["cleans_up"] == 3


def test_a_signal_can_unwind_from_every_instruction_of_a_stub(work, interrupted):
    native = [int(word) for word in work.run(interrupted(), "step").stdout.split()]
    # Paused, as recording may block signals, and a trap that is blocked kills.
    result = work.measure(interrupted(), "step", functions="*_at_once,field_of", start="paused")
    steps, lost = (int(word) for word in result.stdout.split())
    assert steps > native[0] + 100 and lost == native[1] == 0


def test_gdb_walks_through_measured_calls(work, build):
    settings = work.preloaded(functions="outer,recur,nap")
    commands = ["set startup-with-shell off",
                *(f"set environment {name} {value}" for name, value in settings.items()),
                "set breakpoint pending on", "break nanosleep", "run", "continue", "backtrace"]
    result = work.run(need("gdb"), "-nx", "-batch", *(f"-ex={line}" for line in commands),
                      build("named/escapes.cpp"))
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", result.stdout, re.MULTILINE)[1:]
    stub = "mp_return_stubs"
    assert frames == ["nap", stub, *["recur", stub] * 5, "outer", stub, "main"]


def test_a_cpp_program_runs_with_all_its_functions_and_its_runtimes_selected(work, build):
    report = measure_unchanged(work, build("named/shop.cpp", "-O1"), functions="*")
    assert sum(f["calls"] > 0 for f in report["functions"] if f["object"] == "shop") > 50
    assert counts(report)["__cxa_throw"] == 7


@pytest.mark.parametrize("options", [[], ["-O", "-Csymbol-mangling-version=v0"]], ids=str)
def test_rust_panics_unwind_with_every_function_selected(work, options):
    work.run(need("rustc"), *options, PROGRAMS / "named/shop.rs")
    native = work.run("./shop")
    measured = work.measure("./shop", functions="shop:*")
    assert measured.stdout == native.stdout and measured.stderr.count("no price for") == 5
    assert sum(calls > 0 for calls in work.calls().values()) > 30
    work.measure("./shop", functions="shop::price,shop::order")
    assert [(f["calls"], f["timed"]) for f in work.report()["functions"]] == [(20, 20)] * 2


def test_go_functions_are_refused_with_the_reason(work):
    work.run(need("go"), "build", "-o", "grow", PROGRAMS / "named/grow.go")
    report = measure_unchanged(work, "./grow", functions="main.grow,runtime.*")
    assert not report["functions"]
    assert all("Go moves its stacks" in unresolved(report)[p] for p in ("main.grow", "runtime.*"))


def test_a_shell_forks_and_takes_signals_with_all_of_libc_selected(work):
    script = "trap 'echo trapped' USR1; kill -USR1 $$; echo $(echo a | tr a b)"
    report = measure_unchanged(work, "sh", "-c", script, functions="*")
    assert work.calls()["kill"] == 1
    assert "the dump is written before it runs" in unresolved(report)["execve"]


def test_generated_code_keeps_its_return_addresses(work, build):
    report = measure_unchanged(work, build("named/generated.c"), functions="runtime_service")
    assert [(f["calls"], f["timed"]) for f in report["functions"]] == [(11, 1)]
    assert "generated (JIT) code" in report_text(work)
    assert "not timed: 10 of 11 calls of runtime_service" in report_text(work)


def test_hotspots_probing_loads_stay_where_its_handler_expects_them(work, build):
    report = measure_unchanged(work, build("named/safe_fetch.c"), functions="SafeFetch32_impl")
    assert "by their address" in unresolved(report)["SafeFetch32_impl"]


def test_v8_collects_garbage_inside_measured_calls(work):
    script = "let a = []; for (let i = 0; i < 3e5; i++) a[i % 1e4] = [`${i}`]; console.log(a[7])"
    report = measure_unchanged(work, need("node"), "-e", script,
                               functions="v8::internal::Runtime_*,uv_run")
    assert functions(report)["uv_run"]["timed"] > 0
