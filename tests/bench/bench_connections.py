#!/usr/bin/env python3
"""A server that forks for each connection: what measuring costs it, and how large its dump gets.

bench_connections.py [PAIRS [SAMPLE...]]
"""
import contextlib
import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from common import MEASURE, SCRATCH, Word, interval_of_median, preloaded, print_table, run, verdict

NOBODY = 65534
WARM_UP = 300  # by then, children share states
CONNECTIONS_A_TURN = 20
QUERIES_A_TURN = 2000
SIZES_AT = 10, 100, 1000, 3000
PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
# PostgreSQL refuses to run as root.
AS_USER = [] if os.geteuid() else ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
                                   "--clear-groups"]


def postgres(name: str, *arguments: Word) -> list[Word]:
    return [f"{PROGRAMS}/{name}", *arguments]


def address(folder: Path) -> list[Word]:
    return ["-h", folder, "-p", 5432, "-U", "bench"]


@contextlib.contextmanager
def server(name: str, env: Mapping[str, str], tool: Sequence[Word] = ()) -> Iterator[Path]:
    """Runs on a copy of the database, with its socket in that folder and none on the network."""
    folder = SCRATCH / name
    if not folder.exists():
        run(["cp", "-a", "data", folder])
    command = [*AS_USER, "env", *(f"{key}={value}" for key, value in env.items()), *tool,
               *postgres("postgres", "-D", folder, "-k", folder, "-p", 5432, "--listen_addresses=",
                         "--fsync=off", "--autovacuum=off")]
    with subprocess.Popen([str(word) for word in command], cwd=SCRATCH,
                          stderr=subprocess.DEVNULL) as process:
        try:
            while subprocess.run([str(word) for word in
                                  postgres("pg_isready", "-q", *address(folder))]).returncode:
                if process.poll() is not None:
                    raise subprocess.CalledProcessError(process.returncode, "postgres")
                time.sleep(0.05)
            yield folder
        finally:
            process.send_signal(signal.SIGINT)


def measured(name: str, sample: str) -> dict[str, str]:
    """The server's user may be unable to reach the build."""
    return {**preloaded(sample=sample, output=SCRATCH / f"{name}.txt"),
            "LD_PRELOAD": str(SCRATCH / "lib" / MEASURE.name)}


def connect(folder: Path, times: int) -> float:
    """Milliseconds for each connection, with its one query."""
    printed = run(postgres("pgbench", *address(folder), "-n", "-S", "-C", "-t", times, "postgres"))
    return float(re.findall(r"latency average = (\S+) ms", printed)[0])


def query(folder: Path, times: int) -> float:
    """Milliseconds for each query of one connection."""
    printed = run(postgres("pgbench", *address(folder), "-n", "-S", "-t", times, "postgres"))
    return 1000 / float(re.findall(r"^tps = (\S+)", printed, re.MULTILINE)[0])


def prepare() -> None:
    shutil.copytree(MEASURE.parent, SCRATCH / "lib", symlinks=True)
    if AS_USER:
        os.chown(SCRATCH, NOBODY, NOBODY)
    run([*AS_USER, *postgres("initdb", "--no-sync", "--no-locale", "--auth=trust",
                             "--username=bench", "data")])
    with server("data", {}) as folder:
        run(postgres("pgbench", *address(folder), "-i", "postgres"))


def print_ratios(title: str, unit: str, folders: Mapping[str, Path], pairs: int,
                 turn: Callable[[Path], float], target: float = 0) -> None:
    times: dict[str, list[float]] = {label: [] for label in folders}
    for _ in range(pairs):
        for label in random.sample(list(folders), len(folders)):
            times[label].append(turn(folders[label]))
    rows = []
    for label in list(folders)[1:]:
        ratios = sorted(ours / native for ours, native in zip(times[label], times["native"]))
        low, high = interval_of_median(ratios)
        median = statistics.median(ratios)
        rows.append([label, f"{statistics.median(times[label]):.3f}",
                     f"{median:.3f} ({low:.3f}–{high:.3f})",
                     verdict(median, target) if label == "sample=auto" else ""])
    print_table(f"{title}: {pairs} pairs",
                ["", f"ms a {unit}", "times native (95% interval)", "target"], rows)


def print_costs(pairs: int, samples: list[str]) -> None:
    """A second native server shows what the method makes of no difference."""
    settings: dict[str, dict[str, str]] = {"native": {}, "native again": {}}
    settings.update({f"sample={sample}": measured(sample, sample) for sample in samples})
    with contextlib.ExitStack() as stack:
        folders = {label: stack.enter_context(server(f"server{number}", env))
                   for number, (label, env) in enumerate(settings.items())}
        for folder in folders.values():
            connect(folder, WARM_UP)
        print_ratios(f"pgbench -S -C after {WARM_UP} connections", "connection", folders, pairs,
                     partial(connect, times=CONNECTIONS_A_TURN), 1.05)
        print_ratios("pgbench -S", "query", folders, pairs, partial(query, times=QUERIES_A_TURN),
                     1.03)


def print_sizes() -> None:
    sizes = []
    for count in SIZES_AT:
        with server("data", measured("sizes", "1")) as folder:
            connect(folder, count)
        sizes.append(f"{(SCRATCH / 'sizes.txt').stat().st_size / 1e6:.2f}")
    print_table("The dump of such a server", ["connections", *map(str, SIZES_AT)], [["MB", *sizes]])


def main() -> None:
    if not PROGRAMS:
        print("skipped: PostgreSQL is not installed")
        return
    prepare()
    print_costs(int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:] or ["1", "auto"])
    if not sys.argv[1:]:
        print_sizes()


if __name__ == "__main__":
    main()
