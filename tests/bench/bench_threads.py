#!/usr/bin/env python3
"""What ten times the threads cost, in the program and in its report."""
import resource
from collections.abc import Mapping, Sequence
from functools import partial

from common import (MONITORPROF, Word, best_of, compile_program, preloaded, print_table, run,
                    verdict)

FEW, MANY = 1000, 10_000
# what: (mode, settings)
CROWDS: dict[str, tuple[str, dict[str, Word]]] = {
    "alive at once": ("alive", {}),
    "alive at once, each naming itself": ("named", {}),
    "alive at once, with MONITORPROF_EVENTS": ("alive", {"events": "page-faults"}),
    "one after another": ("in_turn", {}),
}


def cpu_ms(command: Sequence[Word], env: Mapping[str, str] | None = None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime)


def main() -> None:
    program = compile_program("many_threads.c")
    rows = []
    for what, (mode, settings) in CROWDS.items():
        few, many = (best_of(3, {
            "unmeasured": partial(cpu_ms, [program, mode, count]),
            "measured": partial(cpu_ms, [program, mode, count], preloaded(**settings)),
            "its report": partial(cpu_ms, [MONITORPROF, "report", "out.txt", "--by=thread"]),
        }) for count in (FEW, MANY))
        for step in few:
            ratio = many[step] / few[step]
            rows.append([what, step, f"{few[step]:,.0f}", f"{many[step]:,.0f}", f"{ratio:.1f}",
                         "" if step == "unmeasured" else verdict(ratio, 15)])
    print_table("Ten times the threads",
                ["threads", "run", f"CPU ms for {FEW:,}", f"for {MANY:,}", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
