"""Code that uses branch target identification, pointer authentication and SVE."""
import re
import signal

import pytest
from guest import PROGRAMS
from harness import functions
from named import counts, linked_to, measure_unchanged

PROTECTIONS = ["standard", "bti+pac-ret+leaf+b-key"]


def guarded_program(build, protection, *flags):
    flag = f"-mbranch-protection={protection}"
    library = build(PROGRAMS / "guarded.cpp", flag, "-shared", "-fPIC", "-nostartfiles",
                    "-Wl,-z,force-bti", name="libguarded.so")
    return build(PROGRAMS / "calls_guarded.cpp", flag, *flags, *linked_to(library))


@pytest.mark.parametrize("protection", PROTECTIONS)
def test_guarded_and_signed_functions_are_counted_and_unwound(work, build, protection):
    report = measure_unchanged(work, guarded_program(build, protection), functions="*guarded_*")
    found = {re.search(r"guarded_([a-z_]+?)i?$", name)[1]: (function["calls"], function["timed"])
             for name, function in functions(report).items()}
    assert found == {"leaf": (280, 280), "signed": (200, 200), "tail": (100, 100),
                     "thrower": (200, 200), "depth": (6, 6), "own_caller": (1, 0)}
    stacks = [call["stack"] for call in work.json("slow", "out.txt")["calls"]
              if call["function"] == "guarded_depth"]
    assert stacks and all("main" in stack for stack in stacks)


def test_patched_code_is_still_guarded(work, build):
    program = guarded_program(build, "standard")
    work.run(program, "stray", status=-signal.SIGILL)
    work.measure(program, "stray", functions="guarded_*", status=-signal.SIGILL)
    assert work.calls()["guarded_leaf"] == 280


def test_measure_so_has_a_landing_wherever_it_is_entered(work, build):
    guard = build(PROGRAMS / "guard_measure.c", "-c")
    report = measure_unchanged(work, guarded_program(build, "standard", guard),
                               functions="@alloc,@lock,guarded_*,strlen")
    calls = counts(report)
    assert calls["guarded_leaf"] == 280 and calls["strlen"] and calls["malloc"]


@pytest.mark.parametrize("settings", [{}, {"MONITORPROF_EVENTS": "page-faults"}], ids=str)
def test_scalable_vectors_and_predicates_survive(work, build, settings):
    program = build(PROGRAMS / "scalable.c", "-march=armv8.2-a+sve")
    assert work.run(program).stdout.startswith("8 lanes")
    report = measure_unchanged(work, program, functions="blend", env=settings)
    assert counts(report) == {"blend": 2000}
