#!/usr/bin/env python3
"""How the cost of dlopen() grows with the number of plugins, while a function of each is named."""
import resource
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from common import SCRATCH, best_of, compile_program, preloaded, print_table, run, verdict

FEW, MANY = 200, 2000
ROUNDS = 3
WORKLOADS = {"open": "open each", "churn": "open each, and reopen an earlier one"}


def children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def cpu_ms(host: Path, workload: str, count: int, env: Mapping[str, str]) -> float:
    """The planner's time is included."""
    before = children_cpu_ms()
    run([host, workload, count], env)
    return children_cpu_ms() - before


def main() -> None:
    plugin = compile_program("plugins.c", "-DPLUGIN", "-shared", "-fPIC", name="plugin.so")
    host = compile_program("plugins.c", "-ldl")
    for number in range(MANY):
        shutil.copy(plugin, SCRATCH / f"plugin{number}.so")
    settings = {"native": {}, "measured": preloaded(functions="plug", cache_dir="off")}
    rows = []
    for workload, description in WORKLOADS.items():
        ms = best_of(ROUNDS, {(name, count): partial(cpu_ms, host, workload, count, env)
                              for name, env in settings.items() for count in (FEW, MANY)})
        for name in settings:
            ratio = ms[name, MANY] / ms[name, FEW]
            rows.append([description, name, f"{ms[name, FEW]:.0f}", f"{ms[name, MANY]:.0f}",
                         f"{ratio:.1f}", verdict(ratio, 16) if settings[name] else ""])
    print_table("Ten times the plugins",
                ["workload", "run", f"{FEW}, CPU ms", f"{MANY}, CPU ms", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
