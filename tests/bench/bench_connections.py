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
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bench_programs import interval_of_median
from common import MEASURE, SCRATCH, Word, preloaded, print_table, run, verdict

NOBODY = 65534
WARM_UP = 300  # by then, children share states
CONNECTIONS_A_TURN = 20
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


def prepare() -> None:
    shutil.copytree(MEASURE.parent, SCRATCH / "lib", symlinks=True)
    if AS_USER:
        os.chown(SCRATCH, NOBODY, NOBODY)
    run([*AS_USER, *postgres("initdb", "--no-sync", "--no-locale", "--auth=trust",
                             "--username=bench", "data")])
    with server("data", {}) as folder:
        run(postgres("pgbench", *address(folder), "-i", "postgres"))


def print_costs(pairs: int, samples: list[str]) -> None:
    """A second native server shows what the method makes of no difference."""
    settings: dict[str, dict[str, str]] = {"native": {}, "native again": {}}
    settings.update({f"sample={sample}": measured(sample, sample) for sample in samples})
    times: dict[str, list[float]] = {label: [] for label in settings}
    with contextlib.ExitStack() as stack:
        folders = {label: stack.enter_context(server(f"server{number}", env))
                   for number, (label, env) in enumerate(settings.items())}
        for folder in folders.values():
            connect(folder, WARM_UP)
        for _ in range(pairs):
            for label in random.sample(list(folders), len(folders)):
                times[label].append(connect(folders[label], CONNECTIONS_A_TURN))
    rows = []
    for label in list(settings)[1:]:
        ratios = sorted(ours / native for ours, native in zip(times[label], times["native"]))
        low, high = interval_of_median(ratios)
        median = statistics.median(ratios)
        rows.append([label, f"{statistics.median(times[label]):.2f}",
                     f"{median:.3f} ({low:.3f}–{high:.3f})",
                     verdict(median, 1.05) if settings[label] else ""])
    print_table(f"pgbench -S -C after {WARM_UP} connections: {pairs} pairs of {CONNECTIONS_A_TURN}",
                ["", "ms a connection", "times native (95% interval)", "target"], rows)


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
