#!/usr/bin/env python3
"""How much longer real programs take, with their allocations and mutexes followed by each tool.

bench_programs.py [PAIRS [ROW...]]: a row is a value of MONITORPROF_SAMPLE, a tool, or `library`.
"""
import contextlib
import os
import random
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import peers
from common import ROOT, SCRATCH, Word, interval_of_median, preloaded, print_table, run, verdict

# Under `auto` the difference is a few percent, which takes many pairs to show.
AUTO_PAIRS, OUR_PAIRS, PEER_PAIRS = 101, 15, 7
AUTO_TARGETS = {"sqlite3": 1.1, "redis": 1.03, "zstd -T2": 1.03, "cc1plus": 1.03}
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
    return ["env", *program]


def ours(program: Sequence[Word], _library: str, **settings: Word) -> Sequence[Word]:
    return ["env", *(f"{name}={value}" for name, value in preloaded(**settings).items()), *program]


def peer(program: Sequence[Word], library: str, name: str) -> Sequence[Word]:
    return peers.command(name, FUNCTIONS, program, allocator=library)


def ratio_of_pair(workload: Workload, tool: Tool, limit: float, tool_first: bool) -> float:
    if tool_first:
        return workload(tool, limit) / workload(native, limit)
    return 1 / workload(native, limit) * workload(tool, limit)


def slowdown(workload: Workload, tool: Tool, pairs: int, target: float = 0) -> str:
    limit = GIVE_UP_AT * workload(native, 600)
    try:
        ratios = sorted(ratio_of_pair(workload, tool, limit, bool(pair % 2))
                        for pair in range(pairs))
    except subprocess.CalledProcessError:
        return "fails"
    median = statistics.median(ratios)
    if median == float("inf"):
        return f"over {GIVE_UP_AT}"
    if pairs < PEER_PAIRS:
        return f"{median:.2f}"
    low, high = interval_of_median(ratios)
    digits = 3 if median < 1.2 else 2
    return (f"{median:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"
            + (f" {verdict(median, target)}" if target else ""))


def row_of(name: str, programs: dict[str, Workload], auto_pairs: int) -> list[str]:
    if name in peers.NAMES:
        pairs = PEER_PAIRS if name in ("uftrace", "heaptrack") else 1
        return [name, *(peers.obstacle(name) or slowdown(each, partial(peer, name=name), pairs)
                        for each in programs.values())]
    if name == "library":
        tool = partial(ours, sample="auto", functions="libsqlite3*:*")
        return ["`auto`, all of libsqlite3", slowdown(programs["sqlite3"], tool, OUR_PAIRS, 2.5),
                *[""] * (len(programs) - 1)]
    is_auto = name == "auto"
    return [f"monitorprof, `{name}`",
            *(slowdown(each, partial(ours, sample=name), auto_pairs if is_auto else OUR_PAIRS,
                       AUTO_TARGETS[label] if is_auto else 0) for label, each in programs.items())]


def main() -> None:
    programs = workloads()
    auto_pairs = int(sys.argv[1]) if sys.argv[1:] else AUTO_PAIRS
    rows = [["native, seconds", *(f"{each(native, 600):.2f}" for each in programs.values())]]
    rows += [row_of(name, programs, auto_pairs)
             for name in sys.argv[2:] or ["1", "auto", "library", *peers.NAMES]]
    print_table("Whole programs: time under the tool, as a multiple of the native time",
                ["", *programs], rows)


if __name__ == "__main__":
    main()
