#!/usr/bin/env python3
"""Each lock's bound beside what removing it really gains: bench_gain.py [ROUNDS [SHAPE...]].

Every round runs a shape as it is and without each lock in turn, all of them measured, so that the
probes' cost is on both sides. Figures are medians. The noise is the interquartile range of the
true gain plus that of the bound, and at least 1% of the run.
"""
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles

from common import MONITORPROF, compile_program, preloaded, print_table, result, run

ROUNDS = 5
SHAPES = ["spare", "hidden", "main_works", "second_bottleneck", "nested", "ticker",
          "waiting_ticker", "conditions", "semaphores", "timeouts", "barriers", "generations",
          "manager", "shared_work", "readers", "background", "polling", "processes",
          "cpu_long_holds", "cpu_short_holds"]
MS = 1e6


@dataclass
class Lock:
    name: str
    waits: list[float] = field(default_factory=list)
    bounds: list[float] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    has_path: bool = True


def spread(values: list[float]) -> float:
    lower, _, upper = quantiles(values, n=4, method="inclusive")
    return upper - lower


def measure(program: Path, shape: str, rounds: int) -> tuple[float, list[Lock]]:
    locks = [Lock("table_lock" if shape == "readers" else "index_lock"), Lock("stats_lock")]
    runs = []
    for _ in range(rounds):
        runs.append(result([program, shape], preloaded()) / MS)
        found = json.loads(run([MONITORPROF, "locks", "out.txt", "--format", "json"]))["locks"]
        for lock in locks:
            is_unnamed = (shape, lock.name) == ("processes", "index_lock")
            [entry] = [each for each in found
                       if (each["name"] != "stats_lock" if is_unnamed
                           else each["name"] == lock.name)]
            lock.waits.append(entry["wait_ns"] / MS)
            lock.bounds.append(entry["critical_ns"] / MS)
            lock.has_path &= entry["critical_path"]
            lock.gains.append(runs[-1] - result([program, shape, lock.name], preloaded()) / MS)
    return median(runs), locks


def rows(program: Path, shape: str, rounds: int) -> list[list[str]]:
    run_ms, locks = measure(program, shape, rounds)
    noise = [max(spread(lock.gains) + spread(lock.bounds), run_ms / 100) for lock in locks]
    lead = median(locks[0].gains) - median(locks[1].gains)
    order = ("tie" if abs(lead) <= max(noise) else
             "right" if lead * (median(locks[0].bounds) - median(locks[1].bounds)) > 0 else "WRONG")
    return [[shape, f"{run_ms:.0f}", lock.name, f"{median(lock.waits):.0f}",
             f"{median(lock.bounds):.0f}" + ("" if lock.has_path else " (no path)"),
             f"{round(median(lock.gains))} ± {margin:.0f}",
             "holds" if median(lock.gains) <= median(lock.bounds) + margin else "BROKEN", order]
            for lock, margin in zip(locks, noise)]


def main() -> None:
    rounds = max(int(sys.argv[1]), 2) if sys.argv[1:] else ROUNDS
    program = compile_program("../programs/blame/shapes.c", "-g")
    print_table("What removing a lock gains, in ms",
                ["shape", "run", "lock", "waiting", "bound", "true gain", "verdict", "order"],
                [row for shape in sys.argv[2:] or SHAPES for row in rows(program, shape, rounds)])


if __name__ == "__main__":
    main()
