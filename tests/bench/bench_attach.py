#!/usr/bin/env python3
"""What attaching costs the target, beside gdb and heaptrack: bench_attach.py [ROUNDS].

A stall is the longest round of any of the 64 threads of stalls.c, from before a tool starts until
it has left. The noise floor is the same reading with no tool: the threads' nap, and whatever the
machine adds to it in FLOOR_S. It is taken off no other reading.
"""
import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from common import (HERE, MONITORPROF, SCRATCH, Cost, Word, compile_program, preloaded,
                    print_table, run, verdict)

ROUNDS = 9
THREADS = 64
VISITS = ["first", "later", "later"]
STAY_S, FLOOR_S, PATIENCE_S = 0.1, 0.3, 20
BATCH = 4000
DUMP = SCRATCH / "out.txt"
# label: (the options, a function that they measure)
SELECTIONS: dict[str, tuple[list[str], str]] = {
    "attach": ([], "malloc"), "attach -f step": (["-f", "step"], "step")}
HEAPTRACK = "heaptrack -p"


class Failure(Exception):
    """A visit that gives no reading. Its text says how, as in `2 hung`."""


class Child:
    """A started command, whose every answer is awaited for a limited time."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process, self.pid = process, process.pid

    def send_line(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(b"\n")

    def line(self) -> str:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], PATIENCE_S)[0]:
            raise Failure("hung")
        if not (line := self.process.stdout.readline()):
            raise Failure("ended early")
        return line.decode(errors="replace")

    def wait(self) -> int:
        try:
            return self.process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            raise Failure("hung") from None


@contextlib.contextmanager
def started(*command: Word, env: Mapping[str, str] | None = None) -> Iterator[Child]:
    """Afterwards it is killed, with all that it has started."""
    with subprocess.Popen([str(word) for word in command], cwd=SCRATCH, bufsize=0,
                          env={**os.environ, "DEBUGINFOD_URLS": "", **(env or {})},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          start_new_session=True) as process:
        try:
            yield Child(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def recorded_calls(name: str) -> int:
    report = json.loads(run([MONITORPROF, "report", DUMP, "--format", "json"]))
    return sum(function["calls"] for function in report["functions"] if function["name"] == name)


def visit_by_nothing(_: int) -> None:
    time.sleep(FLOOR_S)


def visit_by_attach(options: Sequence[str], pid: int) -> None:
    with started(MONITORPROF, "attach", pid, "-q", "-o", DUMP, "--for", f"{STAY_S}s",
                 *options) as attach:
        if attach.wait():
            raise Failure("failed")


def visit_by_gdb(pid: int) -> None:
    with started("gdb", "--batch-silent", "-n", "-p", pid, "-ex", "detach") as gdb:
        if gdb.wait():
            raise Failure("failed")


def visit_by_heaptrack(pid: int) -> None:
    # It leaves the target in a trap on EXIT, which dash does not run after Ctrl-C.
    with started("bash", shutil.which("heaptrack") or "", "-o", SCRATCH / "heaptrack",
                 "-p", pid) as heaptrack:
        pipe = Path(f"/tmp/heaptrack_fifo{heaptrack.pid}")
        try:
            while "injection finished" not in heaptrack.line():
                pass
            if not any(file.resolve() == pipe for file in Path(f"/proc/{pid}/fd").glob("*")):
                raise Failure("did not attach")
            time.sleep(STAY_S)
            os.killpg(heaptrack.pid, signal.SIGINT)
            heaptrack.wait()
        finally:
            pipe.unlink(missing_ok=True)


def longest_round(target: Child) -> float:
    target.send_line()
    return float(target.line())


@contextlib.contextmanager
def warm_target(program: Path, busy: int) -> Iterator[Child]:
    with started(program, THREADS, busy) as target:
        longest_round(target)
        time.sleep(STAY_S)
        yield target


def stalls(program: Path, busy: int, rounds: int) -> None:
    tools: dict[str, Callable[[int], None]] = {
        "nothing": visit_by_nothing,
        **{label: partial(visit_by_attach, options) for label, (options, _) in SELECTIONS.items()},
        "gdb": visit_by_gdb, HEAPTRACK: visit_by_heaptrack}
    missing = [tool for tool in ("gdb", HEAPTRACK) if not shutil.which(tool.split()[0])]
    readings: dict[tuple[str, str], list[float]] = defaultdict(list)
    failures: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for tool in [tool for tool in tools if tool not in missing] * rounds:
        with warm_target(program, busy) as target:
            try:
                for visit in VISITS:
                    longest_round(target)
                    tools[tool](target.pid)
                    stall = longest_round(target)
                    if tool in SELECTIONS and not recorded_calls(SELECTIONS[tool][1]):
                        raise Failure("recorded nothing")
                    readings[tool, visit].append(stall)
            except Failure as failure:
                failures[tool, visit][str(failure)] += 1

    def cells(tool: str, visit: str) -> list[object]:
        ms, theirs = readings[tool, visit], readings[HEAPTRACK, visit]
        failed = ", ".join(f"{count} {how}" for how, count in failures[tool, visit].items())
        row = [len(ms), "not installed" if tool in missing else failed or "none",
               *([f"{median(ms):.1f}", f"{min(ms):.1f}–{max(ms):.1f}"] if ms else ["", ""])]
        if tool not in SELECTIONS or not ms or not theirs:
            return [*row, "", "no reading" if tool in SELECTIONS else ""]
        times = median(theirs) / median(ms)
        return [*row, f"{times:.1f}", verdict(times, 20, at_least=True)]

    print_table(f"The longest stall in a visit, of {THREADS} threads with {busy} never resting",
                ["tool", "visit", "readings", "failures", "median, ms", "range",
                 "heaptrack, times ours", "target"],
                [[tool, visit, *cells(tool, visit)] for tool in tools
                 for visit in dict.fromkeys(VISITS)])


def time_first_data(pid: int, options: Sequence[str], function: str) -> tuple[float, float]:
    """Milliseconds until attach says that it records, and until a report has shown calls."""
    start = time.perf_counter()
    with started(MONITORPROF, "attach", pid, "-o", DUMP, *options) as attach:
        while "recording process" not in attach.line():
            pass
        said = time.perf_counter()
        while not recorded_calls(function):
            if time.perf_counter() - said > PATIENCE_S:
                raise Failure("recorded nothing")
        shown = time.perf_counter()
        attach.process.send_signal(signal.SIGINT)
        attach.process.communicate(timeout=PATIENCE_S)
    return (said - start) * 1e3, (shown - start) * 1e3


def first_data(program: Path, rounds: int) -> None:
    readings = defaultdict(list)
    for label in list(SELECTIONS) * rounds:
        with warm_target(program, 0) as target:
            for visit in VISITS:
                readings[label, visit].append(time_first_data(target.pid, *SELECTIONS[label]))
    rows = []
    for key, pairs in readings.items():
        said, shown = zip(*pairs)
        rows.append([*key, f"{median(said):.0f}", f"{median(shown):.0f}",
                     f"{min(shown):.0f}–{max(shown):.0f}", verdict(median(shown), 200)])
    print_table("From starting the command to the first data",
                ["tool", "visit", "recording, ms", "shown by report, ms", "range", "target"], rows)


def added_and_floor(command: Sequence[Word], functions: str, attached: bool) -> tuple[float, float]:
    """Every call is timed either way, whatever the default of attach."""
    env = {} if attached else preloaded(functions=functions, sample=1)
    with started(*command, env=env) as program:
        program.line()
        if attached:
            run([MONITORPROF, "attach", program.pid, "--stay", "-o", DUMP, "-f", functions,
                 "--sample", 1])
        program.send_line()
        _, added, floor = program.line().split()
        program.wait()
    return float(added), float(floor)


def per_call(rounds: int) -> None:
    calls = compile_program("calls.c", HERE / "gate.c")
    library = compile_program("named.c", "-DLIBRARY", "-shared", "-fPIC", name="libnamed.so")
    named = compile_program("named.c", HERE / "gate.c", library, "-Wl,-z,now")
    # label: (the command, what is measured, the function that is counted)
    cases: dict[str, tuple[list[Word], str, str]] = {
        "malloc, free": ([calls, "alloc", 1, BATCH, "paired"], "@alloc,@lock", "malloc"),
        "mutex": ([calls, "lock", 1, BATCH, "paired"], "@alloc,@lock", "pthread_mutex_lock"),
        "named, in a library": ([named, "got", BATCH], "exported", "exported"),
        "named, in the program": ([named, "patch", BATCH], "local", "local")}
    rows = []
    for label, (command, functions, counted) in cases.items():
        costs, counts = {False: Cost([]), True: Cost([])}, []
        for attached in list(costs) * rounds:
            costs[attached].runs.append(added_and_floor(command, functions, attached))
            counts.append(recorded_calls(counted))
        # Calls that are missed, or a twin that is measured too, would make attaching look cheap.
        if max(counts) - min(counts) >= BATCH // 2:
            raise RuntimeError(f"the counts of {counted} differ: {counts}")
        ratios = [(added / floor) / (usual / its_floor) for (usual, its_floor), (added, floor)
                  in zip(costs[False].runs, costs[True].runs)]
        rows.append([label, *(f"{cost.median()[0]:.1f}" for cost in costs.values()),
                     f"{median(ratios):.2f}", f"{min(ratios):.2f}–{max(ratios):.2f}",
                     verdict(median(ratios), 1.1)])
    print_table("Added per call, attached against preloaded",
                ["calls", "preloaded, ns", "attached, ns", "ratio, in floors", "range", "target"],
                rows)


def main(rounds: int = ROUNDS) -> None:
    program = compile_program("stalls.c")
    for busy in 0, 1:
        stalls(program, busy, rounds)
    first_data(program, rounds)
    per_call(3 * rounds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
