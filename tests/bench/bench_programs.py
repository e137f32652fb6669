#!/usr/bin/env python3
"""How much longer real programs take, with their allocations and mutexes followed by each tool."""
import contextlib
import math
import os
import random
import signal
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import peers
from common import ROOT, SCRATCH, Word, preloaded, print_table, run

OUR_PAIRS, PEER_PAIRS = 15, 3
GIVE_UP_AT = 25  # times the native time
FUNCTIONS = ["malloc", "calloc", "realloc", "free", "pthread_mutex_lock", "pthread_mutex_unlock"]
SQL = """
create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)
  insert into t select i, printf('%08x', i * 2654435761 % 4294967296) from n;
create index by_b on t(b);
select count(*), length(group_concat(upper(b))) from t;
"""

# Gives the command line that runs a program under a tool, whose allocator is in the named library.
Tool = Callable[[Sequence[Word], str], Sequence[Word]]
Workload = Callable[[Tool, float], float]


@contextlib.contextmanager
def started(command: Sequence[Word]) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([str(word) for word in command], cwd=SCRATCH, start_new_session=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)


def seconds(command: Sequence[Word], limit: float) -> float:
    """Infinite past the limit."""
    began = time.perf_counter()
    with started(["timeout", "-s", "KILL", f"{limit:.1f}", *command]) as child:
        status = child.wait()
    elapsed = time.perf_counter() - began
    if status and elapsed < limit * 0.9:
        raise subprocess.CalledProcessError(status, str(command[0]))
    return float("inf") if status else elapsed


def batch(*command: Word) -> Workload:
    return lambda tool, limit: seconds(tool(command, "libc"), limit)


def redis(tool: Tool, limit: float) -> float:
    """The time that a client takes. The server's start and end are left out."""
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    (SCRATCH / "redis.conf").write_text(f'bind 127.0.0.1\nport {port}\nsave ""\n')
    address: list[Word] = ["-h", "127.0.0.1", "-p", port]
    with started(tool(["/usr/bin/redis-server", "redis.conf"], "libjemalloc")) as server:
        for _ in range(600):
            with contextlib.suppress(subprocess.CalledProcessError):
                run(["redis-cli", *address, "ping"])
                break
            if server.poll() is not None:
                raise subprocess.CalledProcessError(server.returncode, "redis-server")
            time.sleep(0.1)
        elapsed = seconds(["redis-benchmark", *address, "-n", 300000, "-P", 16, "-r", 100000,
                           "-t", "set,lpush"], limit)
        run(["redis-cli", *address, "shutdown", "nosave"])
        server.wait()
    return elapsed


def workloads() -> dict[str, Workload]:
    (SCRATCH / "work.sql").write_text(SQL)
    words = [f"{number:x}" for number in range(50000)]
    (SCRATCH / "text").write_text(" ".join(random.Random(1).choices(words, k=8_000_000)))
    run(["c++", "-E", ROOT / "tests/programs/recorder/catalog.cpp", "-include", "regex",
         "-include", "future", "-o", "source.ii"])
    compiler = run(["c++", "-print-prog-name=cc1plus"]).strip()
    return {"sqlite3": batch("/usr/bin/sqlite3", "-init", "work.sql", ":memory:", ".quit"),
            "redis": redis,
            "zstd -T2": batch("/usr/bin/zstd", "-T2", "-6", "-qf", "text", "-o", "/dev/null"),
            "cc1plus": batch(compiler, "-quiet", "-O2", "source.ii", "-o", "source.s")}


def native(program: Sequence[Word], _library: str) -> Sequence[Word]:
    return program


def ours(program: Sequence[Word], _library: str, sample: int) -> Sequence[Word]:
    return ["env", *(f"{name}={value}" for name, value in preloaded(sample=sample).items()),
            *program]


def peer(program: Sequence[Word], library: str, name: str) -> Sequence[Word]:
    return peers.command(name, FUNCTIONS, program, allocator=library)


def interval_of_median(ordered: Sequence[float]) -> tuple[float, float]:
    """Holds the true median at least 95 times in 100, whatever the distribution."""
    count, left_out = len(ordered), 0
    while sum(math.comb(count, below) for below in range(left_out + 2)) / 2 ** count <= 0.025:
        left_out += 1
    return ordered[left_out], ordered[-1 - left_out]


def slowdown(workload: Workload, tool: Tool, pairs: int) -> str:
    limit = GIVE_UP_AT * workload(native, 600)
    try:
        ratios = sorted(workload(tool, limit) / workload(native, limit) for _ in range(pairs))
    except subprocess.CalledProcessError:
        return "fails"
    median = statistics.median(ratios)
    if median == float("inf"):
        return f"over {GIVE_UP_AT}"
    if pairs < OUR_PAIRS:
        return f"{median:.2f}"
    low, high = interval_of_median(ratios)
    return f"{median:.2f} ({low:.2f}–{high:.2f})"


def main() -> None:
    programs = workloads()
    rows = [["native, seconds", *(f"{each(native, 600):.2f}" for each in programs.values())]]
    for label, sample in ("monitorprof", 1), ("monitorprof, sampling 1 in 100", 100):
        rows.append([label, *(slowdown(each, partial(ours, sample=sample), OUR_PAIRS)
                              for each in programs.values())])
    for name in peers.NAMES:
        pairs = PEER_PAIRS if name in ("uftrace", "heaptrack") else 1
        tool = partial(peer, name=name)
        rows.append([name, *(peers.obstacle(name) or slowdown(each, tool, pairs)
                             for each in programs.values())])
    print_table("Whole programs: time under the tool, as a multiple of the native time",
                ["", *programs], rows)


if __name__ == "__main__":
    main()
