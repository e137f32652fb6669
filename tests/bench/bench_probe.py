#!/usr/bin/env python3
"""What the allocator and lock wrappers cost, beside the floor and beside other tools."""
import json
import statistics
import sys
from functools import partial
from pathlib import Path

import peers
from common import (COST_HEADING, MEASURE, MONITORPROF, SCRATCH, Word, best_of, compile_program,
                    costs_in_floors, preloaded, print_table, result, run, verdict)

ROUNDS = 7
BATCH = 20000
PAIRED_BATCH = 4000
WORKLOADS = {"alloc": "malloc, free", "mixed": "malloc of mixed sizes, free",
             "lock": "mutex lock, unlock"}
FUNCTIONS = {"alloc": ["malloc", "free"], "lock": ["pthread_mutex_lock", "pthread_mutex_unlock"]}
SITES = {"few": "one for each of four functions, mixed sizes",
         "many": "250 each for malloc and free, one size"}
# name: (settings, threads, most floors for allocators, for locks)
MODES: dict[str, tuple[dict[str, Word], int, float, float]] = {
    "default": ({}, 1, 1.2, 1.3),
    "default, two threads": ({}, 2, 1.2, 1.3),
    "`auto`": ({"sample": "auto"}, 1, 0.12, 0.12),
    "not selected": ({"functions": "sem_post"}, 1, 0.04, 0.04),
    "paused": ({"start": "paused"}, 1, 0.04, 0.04),
}


def per_call(calls: Path) -> None:
    costs = costs_in_floors({
        (mode, workload): ([calls, workload, threads, PAIRED_BATCH, "paired"],
                           preloaded(**settings))
        for mode, (settings, threads, _, _) in MODES.items() for workload in WORKLOADS})
    rows = []
    for (mode, workload), cost in costs.items():
        _, _, alloc_limit, lock_limit = MODES[mode]
        rows.append([WORKLOADS[workload], mode,
                     *cost.cells(lock_limit if workload == "lock" else alloc_limit)])
    print_table("Added per call", ["calls", "mode", *COST_HEADING], rows)


def beside_peers(calls: Path) -> None:
    rows = []
    for workload, functions in FUNCTIONS.items():
        usual = partial(result, [calls, workload, 1, BATCH])
        for peer in peers.NAMES:
            if peer == "heaptrack" and workload == "lock":
                continue
            if reason := peers.obstacle(peer):
                rows.append([WORKLOADS[workload], peer, reason, "", ""])
                continue
            batch = {"ltrace": 100, "bpftrace": 2000}.get(peer, BATCH)
            command = peers.command(peer, functions, [calls, workload, 1, batch])
            ns = best_of(3, {"native": usual, "ours": partial(usual, preloaded()),
                             "peer": partial(result, command)})
            added = ns["peer"] - ns["native"]
            ratio = added / (ns["ours"] - ns["native"])
            rows.append([WORKLOADS[workload], peer, f"{added:,.0f}", f"{ratio:,.1f}",
                         verdict(ratio, 3, at_least=True) if peer == "uftrace" else ""])
    print_table("Added per call by other tools",
                ["calls", "tool", "ns", "times ours", "target"], rows)


def other_costs() -> None:
    startup, fight = map(compile_program, ["startup.c", "fight.c"])
    variables = [f"{name}={value}" for name, value in preloaded().items()]
    ns = best_of(ROUNDS, {
        "true": partial(result, [startup]), "true measured": partial(result, [startup, *variables]),
        "fight": partial(result, [fight]), "fight measured": partial(result, [fight], preloaded())})
    added_ms = (ns["true measured"] - ns["true"]) / 1e6
    kept = ns["fight"] / ns["fight measured"]
    rows = [["start-up and exit of /bin/true, ms added", f"{added_ms:.2f}", verdict(added_ms, 1)],
            ["throughput kept by two threads fighting for a mutex held 200 ns", f"{kept:.2f}",
             verdict(kept, 0.5, at_least=True)]]
    print_table("Other costs", ["what", "measured", "target"], rows)


def memory() -> None:
    footprint, threads, rows = compile_program("footprint.c"), 8, []
    for sites, what in SITES.items():
        for calls in 10_000, 100_000, 1_000_000, 10_000_000:
            one, more = (result([footprint, sites, count, calls], preloaded())
                         - result([footprint, sites, count, calls]) for count in (1, 1 + threads))
            kib = (more - one) / threads
            dump_kib = (SCRATCH / "out.txt").stat().st_size / 1024 / (1 + threads)
            rows.append([what, f"{calls:,}", f"{one:.0f}", f"{kib:.0f}", f"{dump_kib:.0f}",
                         verdict(kib, 256)])
    print_table("KiB resident", ["call sites", "calls a thread", "with one thread",
                                 "for each further one", "of dump, a thread", "target"], rows)


def accuracy() -> None:
    waits = compile_program("../programs/recorder/known_waits.c", "-shared", "-fPIC",
                            name="waits.so")
    workloads = compile_program("../programs/recorder/workloads.c")
    rows = []
    for ns, count in (1000, 10001), (10_000, 10001), (100_000, 1001), (10**6, 101), (10**7, 21):
        command: list[Word] = [workloads, "waits", ns, count]
        # Unmeasured. Seen from inside a call lacks one clock reading; from outside it has one more.
        known = statistics.median(statistics.mean(map(int, line.split()))
                                  for line in run(command, {"LD_PRELOAD": str(waits)}).splitlines())
        run(command, {**preloaded(functions="pvalloc"), "LD_PRELOAD": f"{MEASURE} {waits}"})
        report = json.loads(run([MONITORPROF, "report", "out.txt", "--format", "json"]))
        p50 = report["functions"][0]["p50_ns"]
        error = 100 * abs(p50 - report["probe_ns"] - known) / known
        rows.append([f"{known:,.0f}", f"{p50:,.0f}", f"{error:.2f}", verdict(error, 2)])
    print_table("Waits of known length",
                ["ns", "p50, ns", "error less the probe, %", "target"], rows)


def main() -> None:
    calls = compile_program("calls.c")
    per_call(calls)
    if "--quick" not in sys.argv:
        beside_peers(calls)
        other_costs()
        memory()
        accuracy()


if __name__ == "__main__":
    main()
