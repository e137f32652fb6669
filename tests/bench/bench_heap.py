#!/usr/bin/env python3
"""What following the heap costs, beside heaptrack.

bench_heap.py [PART...]: a part is `pairs`, `sampled`, `exact` or `scale`.
"""
import statistics
import sys
from functools import partial

import bench_programs
from bench_programs import Tool, Workload, native, ours, peer
from common import (ROOT, SCRATCH, Word, compile_program, costs_in_floors, interval_of_median,
                    preloaded, print_table, run, verdict)

PLANTED = ROOT / "tests/programs/heap"
SAMPLED_ROUNDS, EXACT_ROUNDS, SCALE_ROUNDS = 41, 15, 3
MOST_NS, MOST_SHARE = 2, 1.03


def pairs() -> None:
    calls = compile_program("calls.c")
    kinds = {"alloc": "64 bytes", "mixed": "1 to 1,024 bytes"}
    costs = costs_in_floors({
        (kind, sample, mode): ([calls, kind, 1, 100000, "paired"],
                               preloaded(sample=sample, heap=mode))
        for kind in kinds for sample in ("1", "auto") for mode in ("off", "sampled")})
    rows = []
    for kind, sample in ((kind, sample) for kind in kinds for sample in ("1", "auto")):
        off, on = (costs[kind, sample, mode].runs for mode in ("off", "sampled"))
        added = statistics.median(2 * (b[0] - a[0]) for a, b in zip(off, on))
        rows.append([kinds[kind], f"`{sample}`", f"{added:.1f}", verdict(added, MOST_NS)])
    print_table("Nanoseconds that sampling adds to a malloc and its free",
                ["sizes", "`--sample`", "ns", "target"], rows)


def in_turns(workload: Workload, tools: dict[str, Tool], rounds: int) -> dict[str, list[float]]:
    """Each tool's seconds. Every other round goes backwards."""
    seconds: dict[str, list[float]] = {name: [] for name in tools}
    for turn in range(rounds):
        for name in list(tools)[::-1 if turn % 2 else 1]:
            seconds[name].append(workload(tools[name], 600))
    return seconds


def ratios(above: list[float], below: list[float]) -> list[float]:
    return sorted(a / b for a, b in zip(above, below))


def cost_of_sampling(workload: Workload) -> str:
    tools: dict[str, Tool] = {mode: partial(ours, sample="auto", heap=mode)
                              for mode in ("off", "sampled")}
    seconds = in_turns(workload, tools, SAMPLED_ROUNDS)
    ordered = ratios(seconds["sampled"], seconds["off"])
    median, (low, high) = statistics.median(ordered), interval_of_median(ordered)
    return f"{median:.3f} ({low:.3f}–{high:.3f}) {verdict(median, MOST_SHARE)}"


def costs_of_exact(workload: Workload, rounds: int) -> list[str]:
    tools: dict[str, Tool] = {
        "native": native, "heaptrack": partial(peer, name="heaptrack"),
        **{mode: partial(ours, sample="auto", heap=mode) for mode in ("off", "exact")}}
    seconds = in_turns(workload, tools, rounds)
    off, on, theirs = (statistics.median(ratios(seconds[name], seconds["native"]))
                       for name in ("off", "exact", "heaptrack"))
    share = (on - 1) / (theirs - 1)
    return [f"{statistics.median(seconds['native']):.2f}", f"{off:.2f}", f"{on:.2f}",
            f"{theirs:.2f}", f"{share:.2f} {verdict(share, 0.5)}"]


EXACT_HEADING = ["native, seconds", "`off`", "`exact`", "heaptrack", "share of its overhead"]


def programs() -> dict[str, Workload]:
    known = bench_programs.workloads()
    run(["rustc", "-O", "-g", PLANTED / "words.rs", "-o", "words"])
    return {"sqlite3": known["sqlite3"], "cc1plus": known["cc1plus"],
            "Rust": bench_programs.batch(SCRATCH / "words", 1_000_000)}


def sampled() -> None:
    print_table("Time with the heap sampled, as a multiple of that with it off", ["", "ratio"],
                ([name, cost_of_sampling(each)] for name, each in programs().items()))


def exact() -> None:
    print_table("Every block followed, as a multiple of the native time", ["", *EXACT_HEADING],
                ([name, *costs_of_exact(each, EXACT_ROUNDS)] for name, each in programs().items()))


def scale() -> None:
    blocks = compile_program("many_blocks.c")
    exchange = compile_program(str(PLANTED / "exchange.c"))
    chosen: dict[str, list[Word]] = {"ten million live blocks": [blocks, 10_000_000, 1],
                                     "64 threads that free each other's": [exchange, 64, 100_000]}
    print_table("Every block followed, as a multiple of the native time", ["", *EXACT_HEADING],
                ([name, *costs_of_exact(bench_programs.batch(*command), SCALE_ROUNDS)]
                 for name, command in chosen.items()))

    def added_mib(count: int, rounds: int, mode: str) -> str:
        with_heap, without = (float(run([blocks, count, rounds], preloaded(heap=each)))
                              for each in (mode, "off"))
        return f"{(with_heap - without) / 1024:.1f}"

    print_table("MiB that the heap adds to the peak resident set",
                ["live blocks", "rounds", "`sampled`", "`exact`"],
                ([f"{count:,}", rounds, *(added_mib(count, rounds, mode)
                                          for mode in ("sampled", "exact"))]
                 for count, rounds in ((100_000, 1), (100_000, 100), (10_000_000, 1))))


def main() -> None:
    parts = {part.__name__: part for part in (pairs, sampled, exact, scale)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
