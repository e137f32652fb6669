#!/usr/bin/python3
"""What ten times the dump costs each reading command, whichever way it has grown."""
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from common import MONITORPROF, SCRATCH, best_of, print_table, verdict

# Sorting and the caches take their share; a quadratic step gives up to 100.
MOST_WORK = 20
MOST_MEMORY = 10


@dataclass(frozen=True)
class Shape:
    processes: int = 1
    threads: int = 1
    functions: int = 1
    sites: int = 1
    locks: int = 1
    modules: int = 1


SMALL = {"processes": 1000, "threads": 2000, "functions": 2000, "sites": 5000, "locks": 2000,
         "modules": 2000}
COMMANDS = [
    "report", *(f"report --by {by}" for by in "thread process caller size time rank host".split()),
    *(f"report --by caller --format {form}" for form in ("json", "csv")), "report --format html",
    "locks", "locks --format json", "slow", "top --once",
    "diff", "diff --by caller", "diff --format html", "merge",
    *(f"export --format {form}" for form in "pprof chrome folded hgrm openmetrics".split())]


def times(record: str, seed: int) -> str:
    """Ten calls, in three buckets."""
    low = 20 + seed % 100
    return (f"{record} sum={10 * low + 130} min={low} max={low + 100}\n"
            f"buckets {low}:6 {low + 10}:3 {low + 100}:1\n")


def thread(shape: Shape, tid: int) -> Iterator[str]:
    calls = [(2 + n % shape.functions, 1 + n % shape.sites)
             for n in range(max(shape.functions, shape.sites))]
    yield f'thread tid={tid} name="worker {tid}"\n'
    for function, site in calls:
        yield f"calls function={function} site={site} size={4 + site % 12} count=10 self=300\n"
        yield times("time", function + site + tid)
    for lock in range(1, shape.locks + 1):
        yield f"calls function=0 site={1 + lock % shape.sites} lock={lock} contended=1 count=10\n"
        yield times("time", lock) + times("hold", lock)
    for site in range(1, shape.sites + 1):
        yield f"calls function=0 site={site} lock=1 contended=1 count=10\n" + times("time", site)
    for n, (function, site) in enumerate(calls):
        yield f"recent {function}:{site}:{1000 * n}:50:16\n"
    for lock in range(1, shape.locks + 1):
        start = 1000 * (len(calls) + lock)
        yield f"recent 0:1:{start}:50:{64 * lock} 1:1:{start + 500}:50:{64 * lock}\n"


def section(shape: Shape, image: int) -> Iterator[str]:
    """Its clock is so slow that even a small one's waits and slow calls are worth a finding."""
    yield (f'process image={image} run={image} pid=7 host="node{image}" rank={image} end=exit\n'
           'command "./prog"\n'
           "clock source=tsc hz=100000 started_ns=1700000000000000000 elapsed=1000000000 "
           "probe=20 cost=35\n"
           'settings functions="*" sample=1 depth=1 recording=1\n'
           f'note kind=limit text="a note of process {image}"\n')
    for module in range(1, shape.modules + 1):
        yield f'module id={module} path="/absent/lib{module}.so" build_id="abcdef{module:06x}"\n'
    named = [("pthread_mutex_lock", "lock"), ("pthread_mutex_unlock", "unlock"),
             *((f"allocate_{n}", "alloc") for n in range(shape.functions))]
    for number, (name, role) in enumerate(named):
        yield f'function id={number} name="{name}" object="prog" binding=patch role={role}\n'
    for site in range(1, shape.sites + 1):
        yield f"site id={site} {1 + site % shape.modules}:{0x1000 + 16 * site:#x}\n"
    for lock in range(1, shape.locks + 1):
        yield f"lock id={lock} address={64 * lock} site=1 kind=mutex\n"
        for site in range(1, 1 + (shape.sites if lock == 1 else 1)):
            yield f"blame site={site} ticks={100 + site} holds=10\n"
    for tid in range(1, shape.threads + 1):
        yield from thread(shape, tid)
    for function in range(2, len(named)):
        yield (f"interval function={function} start=0 width=100000000\n"
               "time sum=640 min=64 max=64\nbuckets 64:10\n")
    for n in range(max(shape.threads, shape.functions, shape.sites)):
        yield (f"slow function={2 + n % shape.functions} tid={1 + n % shape.threads} start={n} "
               f"duration={1000 + n} cause=running {1 + n % shape.modules}:{0x1000 + 16 * n:#x}\n")


def write_dump(grown: str, count: int) -> Path:
    shape = replace(Shape(), **{grown: count})
    shape = replace(shape, sites=max(shape.sites, shape.modules))
    path = SCRATCH / f"{grown}-{count}.txt"
    with path.open("w") as out:
        out.write("monitorprof dump 1\n")
        for image in range(1, shape.processes + 1):
            text, check = "".join(section(shape, image)), 2166136261
            for byte in text.encode().translate(None, b" \n"):
                check = (check ^ byte) * 16777619 & 0xffffffff
            out.write(f"{text}end check={check:#x}\n")
    return path


def inputs(command: str, dump: Path) -> list[Path]:
    return [dump, dump] if command.startswith("diff") else [dump]


def cost(command: str, dump: Path) -> tuple[float, int]:
    """Seconds of CPU and peak bytes. Under `time`, since a child inherits Python's peak."""
    with (SCRATCH / "errors").open("w") as errors:
        child = subprocess.Popen(["time", "-f", "%M", "-o", SCRATCH / "peak", MONITORPROF,
                                  *command.split(), *inputs(command, dump)],
                                 stdout=subprocess.DEVNULL, stderr=errors,
                                 env={**os.environ, "DEBUGINFOD_URLS": ""})
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{command} {dump}: {(SCRATCH / 'errors').read_text()[-300:]}")
    return usage.ru_utime + usage.ru_stime, int((SCRATCH / "peak").read_text()) * 1024


def compare(command: str, small: Path, large: Path) -> list[str]:
    seconds = best_of(2, {small: lambda: cost(command, small)[0],
                          large: lambda: cost(command, large)[0]})
    work = seconds[large] / seconds[small]
    memory = cost(command, large)[1] / sum(path.stat().st_size for path in inputs(command, large))
    return [command, f"{seconds[small]:.3f}", f"{seconds[large]:.3f}", f"{work:.1f}",
            f"{memory:.1f}", f"{verdict(work, MOST_WORK)}; {verdict(memory, MOST_MEMORY)}"]


def tenfold(grown: str) -> None:
    count = SMALL[grown]
    small, large = write_dump(grown, count), write_dump(grown, 10 * count)
    print_table(f"From {count:,} to {10 * count:,} {grown}: {large.stat().st_size / 1e6:.0f} MB",
                ["command", "CPU s, small", "CPU s, large", "ratio", "peak memory / input",
                 "targets"], [compare(command, small, large) for command in COMMANDS])


if __name__ == "__main__":
    for dimension in sys.argv[1:] or SMALL:
        tenfold(dimension)
