#!/usr/bin/env python3
"""What measuring a function by name costs: per call, at start-up and in memory."""
import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from common import (COST_HEADING, SCRATCH, Word, best_of, compile_program, costs_in_floors,
                    preloaded, print_table, result, run, verdict)

ROUNDS = 7
BATCH = 4000
MANY = 2000
# binder: (the function, what makes uftrace trace it and not its twin)
BINDERS = {"got": ("exported", ["--force", "-F", "exported"]),
           "patch": ("local", ["--no-libcall", "-P", "^local$"])}


def beside_uftrace(program: Path, binder: str, ours: float) -> list[str]:
    if not shutil.which("uftrace"):
        return ["not installed", "", ""]
    command: list[Word] = ["uftrace", "record", "--no-event", *BINDERS[binder][1], "-d",
                           SCRATCH / "uftrace.data", program, binder, BATCH]
    added = min(result(command) for _ in range(3))
    return [f"{added:.0f}", f"{added / ours:.1f}", verdict(added / ours, 2.5, at_least=True)]


def per_call() -> None:
    library = compile_program("named.c", "-DLIBRARY", "-shared", "-fPIC", name="libnamed.so")
    program = compile_program("named.c", library, "-Wl,-z,now")
    costs = costs_in_floors({(binder, sample): ([program, binder, BATCH],
                                                preloaded(functions=function, sample=sample))
                             for sample in ("1", "auto")
                             for binder, (function, _) in BINDERS.items()}, rounds=31)
    rows = [[binder, sample, *cost.cells(1.4 if sample == "1" else 0.25),
             *(beside_uftrace(program, binder, cost.median()[0]) if sample == "1" else [""] * 3)]
            for (binder, sample), cost in costs.items()]
    print_table("Added per call of a function found by name",
                ["binder", "sample", *COST_HEADING, "uftrace, ns", "times ours", "target"], rows)


def milliseconds(command: Sequence[Word], env: Mapping[str, str]) -> float:
    start = time.perf_counter()
    run(command, env)
    return (time.perf_counter() - start) * 1e3


def resident_kib(program: Path, calls: int, env: Mapping[str, str]) -> int:
    """Private and shared-memory pages, as the program sees them before it ends."""
    status = subprocess.run([program, str(calls)], env={**os.environ, **env}, check=True, text=True,
                            capture_output=True).stdout
    return sum(int(line.split()[1]) for line in status.splitlines()
               if line.startswith(("RssAnon", "RssShmem")))


def program_of_many_functions() -> Path:
    source = SCRATCH / "many.c"
    source.write_text(
        "#include <stdio.h>\n#include <stdlib.h>\nvolatile long sum;\n"
        + "".join(f"static void step_{i}(void) {{ sum += {i}; }}\n" for i in range(MANY))
        + f"void (*steps[])(void) = {{{','.join(f'step_{i}' for i in range(MANY))}}};\n"
        + """int main(int argc, char **argv) {
                 for (int i = 0; i < atoi(argv[1]); i++) steps[i]();
                 FILE *status = fopen("/proc/self/status", "r");
                 for (int c; (c = getc(status)) != EOF;) putchar(c);
             }""")
    return compile_program(str(source))


def start_up(many: Path) -> None:
    cases: list[tuple[str, list[Word], str]] = [
        ("one function", [many, 0], "step_0"),
        (f"{MANY:,} by a glob", [many, 0], "step_*"),
        (f"{MANY:,} by name", [many, 0], ",".join(f"step_{i}" for i in range(MANY))),
        ("sqlite3, libsqlite3*:*", ["sqlite3", "--version"], "libsqlite3*:*"),
        ("python3, Py* and _Py*", ["/usr/bin/python3", "--version"], "Py*,_Py*")]
    rows = []
    for label, command, functions in cases:
        ms = best_of(ROUNDS, {"native": partial(milliseconds, command, {}),
                              "ours": partial(milliseconds, command,
                                              preloaded(functions=functions, cache_dir="off"))})
        added = ms["ours"] - ms["native"]
        rows.append([label, f"{added:.0f}", verdict(added, 100)])
    print_table("Added to start-up", ["selected", "ms", "target"], rows)


def memory(many: Path) -> None:
    one = resident_kib(many, 0, preloaded(functions="step_0"))
    idle, called = (resident_kib(many, calls, preloaded(functions="step_*")) for calls in (0, MANY))
    print_table("Memory per function", ["function", "bytes"],
                [["selected and never called", (idle - one) * 1024 // MANY],
                 ["more, once called", (called - idle) * 1024 // MANY]])


if __name__ == "__main__":
    per_call()
    generated = program_of_many_functions()
    start_up(generated)
    memory(generated)
