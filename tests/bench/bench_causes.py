#!/usr/bin/env python3
"""How many of real programs' slow calls have a known cause, and what finding it costs.

bench_causes.py [RUNS [MODE...]], where a mode is preload, record, refused or cost.
"""
import contextlib
import json
import os
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import bench_connections as postgres
import bench_programs
from bench_programs import Tool, Workload, batch
from common import (MEASURE, MONITORPROF, SCRATCH, Word, compile_program, interval_of_median,
                    preloaded, print_table, run, verdict)

DUMP = SCRATCH / "out.txt"
LONG_NS = 400_000
PYTHON = """
import json, threading
def work():
    for _ in range(4):
        json.loads(json.dumps([{"key": str(n) * 200} for n in range(20000)]))
threads = [threading.Thread(target=work) for _ in range(3)]
[thread.start() for thread in threads]
"""
# These only say whether the thread kept its CPU.
PARTIAL = {"on_cpu", "off_cpu", "partly_off", "switched"}
# Steps of work between two calls, calls in a turn, and whether a round trip comes between them.
THREADS: dict[str, list[Word]] = {"all the time": [0, 100_000, 0],
                                  "every 10 µs": [10_000, 1000, 0],
                                  "every 200 µs": [200_000, 50, 0],
                                  "between round trips through a pipe": [0, 1500, 1]}
TURNS = 21
Call = dict[str, Any]


def pgbench(tool: Tool, _limit: float) -> float:
    """The server is measured, as another user than root."""
    with postgres.server("data", {}, tool([], "libc")) as folder:
        run(postgres.postgres("pgbench", *postgres.address(folder), "-n", "-c", 4, "-t", 400,
                              "postgres"))
    return 0


def workloads() -> dict[str, Workload]:
    programs = {**bench_programs.workloads(), "python3": batch("/usr/bin/python3", "-c", PYTHON),
                "sort": batch("sh", "-c", "head -c 4000000 text | tr ' ' '\\n' | sort | uniq -c"),
                "ls": batch("ls", "-lR", "/usr/include")}
    if postgres.PROGRAMS:
        postgres.prepare()
        programs["pgbench"] = pgbench
    return programs


def tools() -> dict[str, Callable[[Sequence[Word], str], Sequence[Word]]]:
    # PostgreSQL's user may be unable to reach the build.
    prefix = SCRATCH / "prefix"
    run(["cp", "-a", MEASURE.parents[1], prefix])
    variables = {**preloaded(), "LD_PRELOAD": str(prefix / "lib" / MEASURE.name)}
    preload: list[Word] = ["env", *(f"{name}={value}" for name, value in variables.items())]
    starts: dict[str, list[Word]] = {
        "preload": preload,
        "record": [prefix / "bin" / MONITORPROF.name, "record", "-q", "-o", DUMP, "--"],
        "refused": [compile_program("../programs/inside/refuse_perf.c"), *preload]}
    return {mode: partial(lambda start, program, _library: [*start, *program], start)
            for mode, start in starts.items()}


def shown_calls(workload: Workload, tool: Tool) -> list[Call]:
    """Those that `monitorprof slow` prints."""
    DUMP.unlink(missing_ok=True)
    workload(tool, 600)
    calls: list[Call] = json.loads(
        run([MONITORPROF, "slow", DUMP, "--limit", 3, "--format", "json"]))["calls"]
    return calls


def percent_of(calls: Sequence[Call], causes: set[str]) -> float:
    return 100 * sum(call["cause"] in causes for call in calls) / max(len(calls), 1)


def row(name: str, calls: Sequence[Call]) -> list[object]:
    long = [call for call in calls if call["duration_ns"] > LONG_NS]
    causes = Counter(call["cause"] for call in calls).most_common()
    return [name, len(calls), f"{percent_of(calls, {'unknown'}):.1f}%",
            f"{percent_of(calls, PARTIAL):.1f}%", len(long),
            f"{percent_of(long, {'unknown'}):.1f}%",
            ", ".join(f"{cause} {count}" for cause, count in causes)]


def print_shares(mode: str, tool: Tool, programs: dict[str, Workload], runs: int) -> None:
    calls = {name: [call for _ in range(runs) for call in shown_calls(workload, tool)]
             for name, workload in programs.items()}
    every = [call for some in calls.values() for call in some]
    print_table(f"Causes of the slow calls shown: {mode}",
                ["", "calls", "not known", "known in part", "over 400 µs", "not known", "causes"],
                [*(row(name, some) for name, some in calls.items()), row("all", every)])
    judged = [call for call in every if mode != "refused" or call["duration_ns"] > LONG_NS]
    print("\nNot known, in percent:",
          verdict(percent_of(judged, {"unknown"}), 10 if mode == "refused" else 2))


def take_turn(child: "subprocess.Popen[str]") -> float:
    assert child.stdin and child.stdout
    print(file=child.stdin, flush=True)
    return float(child.stdout.readline())


def cost(command: Sequence[Word]) -> float:
    """Against a threshold that no call passes, with which nothing is kept and little is read."""
    settings = preloaded(), preloaded(slow="1000s")
    with contextlib.ExitStack() as stack:
        default, without = (stack.enter_context(subprocess.Popen(
            [str(word) for word in command], env={**os.environ, **env}, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)) for env in settings)
        ratios = [take_turn(default) / take_turn(without) for _ in range(TURNS)]
    return statistics.median(ratios)


def print_costs(runs: int) -> None:
    program = compile_program("turns.c")
    rows = []
    for label, arguments in THREADS.items():
        ratios = sorted(cost([program, *arguments]) for _ in range(runs))
        low, high = interval_of_median(ratios)
        rows.append([label, f"{statistics.median(ratios):.3f} ({low:.3f}–{high:.3f})"])
    print_table("Time with slow calls and their causes, as a multiple of the time without",
                ["a thread that allocates", "ratio"], rows)


def main() -> None:
    runs = int(sys.argv[1]) if sys.argv[1:] else 9
    modes = sys.argv[2:] or ["preload", "record", "refused", "cost"]
    measured = {mode: tool for mode, tool in tools().items() if mode in modes}
    programs = workloads() if measured else {}
    for mode, tool in measured.items():
        print_shares(mode, tool, programs, runs)
    if "cost" in modes:
        print_costs(runs)


if __name__ == "__main__":
    main()
