#!/usr/bin/env python3
"""What following locks costs: short-lived ones, a program's own, and PostgreSQL's."""
import contextlib
import statistics
import time
from collections.abc import Mapping, Sequence
from functools import partial

import bench_connections as postgresql
from common import Word, best_of, compile_program, preloaded, print_table, result, run

LOCKS, FOUGHT_OVER_ONE_IN, ROUNDS = 10_000_000, 1000, 3
PAIRS = 41


def timed(command: Sequence[Word], env: Mapping[str, str]) -> tuple[float, str]:
    began = time.perf_counter_ns()
    printed = run(command, env)
    return time.perf_counter_ns() - began, printed


def print_churn() -> None:
    program = compile_program("../programs/locks/churn.c")
    rows = []
    for way in "destroyed", "freed", "pooled", "kept":
        command: list[Word] = [program, way, LOCKS, FOUGHT_OVER_ONE_IN]
        pairs = [(timed(command, {}), timed(command, preloaded())) for _ in range(ROUNDS)]
        added = statistics.median(ours - native for (native, _), (ours, _) in pairs)
        sizes = [f"{int(size) / 2**20:.1f}" for size in pairs[-1][1][1].split()]
        rows.append([way, f"{added / LOCKS:.0f}", *sizes])
    print_table(f"{LOCKS:,} short-lived mutexes, one in {FOUGHT_OVER_ONE_IN:,} contended",
                ["they are", "ns added to each", "MiB of state after a tenth", "after all"], rows)


def print_own_lock() -> None:
    commands: dict[str, list[Word]] = {
        "mutex": [compile_program("nested.c"), 0, "fixed"],
        "own": [compile_program("own_lock.c", "-fpatchable-function-entry=5")]}
    functions = "@lock,own_lock@lock,own_unlock@unlock"
    rows = []
    for sample in "1", "auto":
        env = preloaded(sample=sample, functions=functions)
        ns = best_of(ROUNDS, {(name, bool(variables)): partial(result, command, variables)
                              for name, command in commands.items() for variables in ({}, env)})
        mutex, own = (ns[name, True] - ns[name, False] for name in commands)
        rows.append([sample, f"{mutex:.0f}", f"{own:.0f}", f"{own / mutex:.1f}"])
    print_table("Added to an uncontended lock and its release",
                ["sample", "a mutex, ns", "a lock with roles, ns", "ratio"], rows)


def print_postgresql() -> None:
    if not postgresql.PROGRAMS:
        print("\nskipped: PostgreSQL is not installed")
        return
    postgresql.prepare()
    settings: dict[str, dict[str, str]] = {"native": {}}
    for sample in "1", "auto":
        settings[f"`@postgres`, sample={sample}"] = {
            **postgresql.measured(sample, sample), "MONITORPROF_FUNCTIONS": "@postgres"}
    with contextlib.ExitStack() as stack:
        folders = {label: stack.enter_context(postgresql.server(f"server{number}", env))
                   for number, (label, env) in enumerate(settings.items())}
        postgresql.print_ratios("pgbench -S", "query", folders, PAIRS,
                                partial(postgresql.query, times=postgresql.QUERIES_A_TURN))


if __name__ == "__main__":
    print_churn()
    print_own_lock()
    print_postgresql()
