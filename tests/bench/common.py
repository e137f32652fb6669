"""What the benchmarks share. They measure the tree installed at MONITORPROF_PREFIX."""
import math
import os
import platform
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PREFIX = Path(os.environ.get("MONITORPROF_PREFIX", ROOT / "build/prefix")).resolve()
MONITORPROF = PREFIX / "bin/monitorprof"
MEASURE = PREFIX / "lib/measure.so"

_scratch = tempfile.TemporaryDirectory(prefix="monitorprof-bench-")
SCRATCH = Path(_scratch.name)
# For `attach` and `record`, which take their settings from here.
os.environ["MONITORPROF_CACHE_DIR"] = str(SCRATCH)

Key = TypeVar("Key")
Word = str | Path | int


def compile_program(source: str, *flags: Word, name: str | None = None) -> Path:
    """Builds a file of this folder into the scratch folder."""
    output = SCRATCH / (name or Path(source).stem)
    run(["cc", "-D_GNU_SOURCE", "-O2", "-fno-builtin", "-pthread", HERE / source, "-o", output,
         f"-I{ROOT}/lib/arch/{platform.machine()}", *flags])
    return output


def preloaded(**settings: Word) -> dict[str, str]:
    """The variables for a measured run: sample=100 gives MONITORPROF_SAMPLE=100."""
    return {"LD_PRELOAD": str(MEASURE), "MONITORPROF_OUTPUT": str(SCRATCH / "out.txt"),
            "MONITORPROF_CACHE_DIR": str(SCRATCH),
            **{f"MONITORPROF_{name.upper()}": str(value) for name, value in settings.items()}}


def run(command: Sequence[Word], env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    return subprocess.run([str(word) for word in command], cwd=SCRATCH, check=True, text=True,
                          env={**os.environ, **(env or {})}, input=stdin, errors="replace",
                          capture_output=True).stdout


def result(command: Sequence[Word], env: Mapping[str, str] | None = None) -> float:
    """The number on the line `result N` that a benchmark program prints."""
    found = re.search(r"^result (\S+)", run(command, env), re.MULTILINE)
    if not found:
        raise RuntimeError(f"{command[0]} printed no result")
    return float(found[1])


def best_of(rounds: int, trials: Mapping[Key, Callable[[], float]]) -> dict[Key, float]:
    """Each trial's lowest result. They take turns, so that all meet the same machine."""
    results = [{key: trial() for key, trial in trials.items()} for _ in range(rounds)]
    return {key: min(each[key] for each in results) for key in trials}


def interval_of_median(ordered: Sequence[float]) -> tuple[float, float]:
    """Holds the true median at least 95 times in 100, whatever the distribution."""
    count, left_out = len(ordered), 0
    while sum(math.comb(count, below) for below in range(left_out + 2)) / 2 ** count <= 0.025:
        left_out += 1
    return ordered[left_out], ordered[-1 - left_out]


def verdict(value: float, limit: float, at_least: bool = False) -> str:
    met = value >= limit if at_least else value <= limit
    outcome = "met" if met else f"missed by {abs(value / limit - 1):.0%}"
    return f"{'≥' if at_least else '≤'} {limit:g}: {outcome}"


COST_HEADING = ["ns", "floor, ns", "floors", "range", "target"]


@dataclass
class Cost:
    """Nanoseconds added to a call, and the floor beside them, in each of several processes."""
    runs: list[tuple[float, float]]

    def median(self) -> tuple[float, float]:
        return sorted(self.runs, key=lambda pair: pair[0] / pair[1])[len(self.runs) // 2]

    def cells(self, limit: float) -> list[str]:
        added, floor = self.median()
        ratios = [each / its_floor for each, its_floor in self.runs]
        return [f"{added:.1f}", f"{floor:.1f}", f"{added / floor:.2f}",
                f"{min(ratios):.2f}–{max(ratios):.2f}", verdict(added / floor, limit)]


def costs_in_floors(programs: Mapping[Key, tuple[Sequence[Word], Mapping[str, str]]],
                    rounds: int = 15) -> dict[Key, Cost]:
    """Runs programs that print `result ADDED FLOOR` in turn, so that all meet the same machine."""
    costs = {key: Cost([]) for key in programs}
    for _ in range(rounds):
        for key, (command, env) in programs.items():
            _, added, floor = run(command, env).split()
            costs[key].runs.append((float(added), float(floor)))
    return costs


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [heading, ["---"] * len(heading), *rows]:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
