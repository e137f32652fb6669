#!/usr/bin/env python3
"""How far net times are from the truth: on programs with known answers, and against perf."""
import json
import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench_programs import SQL
from common import (MONITORPROF, SCRATCH, Word, compile_program, interval_of_median, preloaded,
                    print_table, run)

RUNS, ROUNDS = 15, 100
PERF_RUNS, PERF_PERIOD_NS = 7, 250_000
FUNCTIONS = "@alloc,@lock,measured_*"
SQLITE_FUNCTIONS = ["sqlite3VdbeExec", "sqlite3BtreeInsert", "sqlite3_str_vappendf",
                    "sqlite3VdbeSorterRewind", "sqlite3BtreeTableMoveto"]
HEADING = ["error as measured", "error of net", "of what was taken off", "uncertainty",
           "within it"]


@dataclass
class Figure:
    truth: float
    measured: float
    net: float
    uncertainty: float


def view(command: str) -> Any:
    return json.loads(run([MONITORPROF, command, "out.txt", "--format", "json"]))


def figure_of(entry: Mapping[str, float], kind: str, truth: float) -> Figure:
    return Figure(truth, entry[f"{kind}_ns"], entry[f"net_{kind}_ns"],
                  entry[f"net_{kind}_uncertainty_ns"])


def known_figures(command: Sequence[Word], settings: Mapping[str, Word]) -> dict[str, Figure]:
    total, inner, *_ = map(float, run(command, preloaded(functions=FUNCTIONS, **settings)).split())
    found = {each["name"]: each for each in view("report")["functions"]}
    if command[1] == "holding":
        [lock] = [each for each in view("locks")["locks"] if each["name"] == "known_lock"]
        return {"hold": figure_of(lock, "hold", total)}
    if command[1] == "recursion":
        return {"recursive total": figure_of(found["measured_descend"], "total", total)}
    if command[1] == "allocation":
        return {"total round malloc and free":
                figure_of(found["measured_allocation"], "total", total)}
    return {"caller's total": figure_of(found["measured_outer"], "total", total),
            "caller's self": figure_of(found["measured_outer"], "self", total - inner),
            "callee's total": figure_of(found["measured_inner"], "total", inner)}


def cells(figures: Sequence[Figure]) -> list[str]:
    errors = sorted(each.net / each.truth - 1 for each in figures)
    low, high = interval_of_median(errors)
    of_probes = statistics.median((each.net - each.truth) / max(each.measured - each.net, 1)
                                  for each in figures)
    covered = sum(abs(each.net - each.truth) <= each.uncertainty for each in figures)
    has_probes = all(each.net < 0.98 * each.measured for each in figures)
    return [f"{statistics.median(each.measured / each.truth - 1 for each in figures):+.0%}",
            f"{statistics.median(errors):+.1%} ({low:+.1%} to {high:+.1%})",
            f"{of_probes:+.0%}" if has_probes else "-",
            f"{statistics.median(each.uncertainty / each.truth for each in figures):.0%}",
            f"{covered} of {len(figures)}"]


def known_answers(work: str, steps: int) -> None:
    program = compile_program("../programs/net/known.c", "-g", f"-D{work.upper()}")
    variants: list[dict[str, Word]] = [{}, {"depth": 4}, {"sample": 16}, {"sample": "auto"}]
    rows = []
    for settings in variants:
        for scenario in "outer", "recursion", "allocation", "holding":
            command: list[Word] = [program, scenario, ROUNDS * (4 if "sample" in settings else 1),
                                   steps, steps if scenario == "outer" else 0]
            runs = [known_figures(command, settings) for _ in range(RUNS)]
            label = " ".join(f"{name}={value}" for name, value in settings.items()) or "default"
            rows += [[label, name, *cells([each[name] for each in runs])] for name in runs[0]]
    print_table(f"Net times against unmeasured twins: {steps} {work} steps to a call",
                ["settings", "figure", *HEADING], rows)


def perf_shares(command: Sequence[Word]) -> dict[str, float]:
    """The share of perf's samples with each function on the stack, over several runs."""
    stacks = []
    for _ in range(PERF_RUNS):
        run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-c", PERF_PERIOD_NS, "-m", "16M",
             "--call-graph", "dwarf,4096", "-o", "perf.data", *command])
        script = run(["perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym"])
        stacks += [set(stack.split()) for stack in script.split("\n\n")]
    return {name: sum(name in stack for stack in stacks) / len(stacks) for name in SQLITE_FUNCTIONS}


def unmeasured_ns(command: Sequence[Word]) -> int:
    began = time.perf_counter_ns()
    run(command)
    return time.perf_counter_ns() - began


def against_perf() -> None:
    if not shutil.which("perf"):
        print("\nperf is not installed, so net times are not compared with it.")
        return
    (SCRATCH / "work.sql").write_text(SQL.replace("400000", "100000"))
    command = ["sqlite3", ":memory:", ".read work.sql"]
    few = ",".join(["@alloc", "@lock", *SQLITE_FUNCTIONS])
    variants: dict[str, dict[str, Word]] = {
        "these, `@alloc`, `@lock`": {"functions": few},
        "the same, `auto`": {"functions": few, "sample": "auto"},
        "all of libsqlite3": {"functions": "libsqlite3*:*"}}
    figures: dict[tuple[str, str], list[Figure]] = defaultdict(list)
    shares = perf_shares(command)
    for _ in range(RUNS):
        for label, settings in variants.items():
            before_ns = unmeasured_ns(command)
            run(command, preloaded(**settings))
            run_ns = (before_ns + unmeasured_ns(command)) / 2
            found = {each["name"]: each for each in view("report")["functions"]}
            for name in (name for name in SQLITE_FUNCTIONS if found[name]["timed"]):
                figures[label, name].append(figure_of(found[name], "total", shares[name] * run_ns))
    print_table("Net totals in sqlite3 against perf's, from a run without the probe",
                ["measured", "function", "perf, ms", *HEADING],
                [[*key, f"{statistics.median(each.truth for each in runs) / 1e6:.1f}", *cells(runs)]
                 for key, runs in figures.items()])


def main() -> None:
    """Arguments choose the tables: chained:30, wide:300, perf."""
    for part in sys.argv[1:] or ["chained:30", "chained:300", "wide:30", "wide:300", "perf"]:
        work, _, steps = part.partition(":")
        if work == "perf":
            against_perf()
        else:
            known_answers(work, int(steps))


if __name__ == "__main__":
    main()
