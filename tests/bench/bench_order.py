"""The cost of following the lock order, and its verdicts and slowdown beside helgrind's."""
import json
import random
import shutil
import time
from collections.abc import Mapping, Sequence
from functools import partial

from common import (MONITORPROF, ROOT, SCRATCH, Word, best_of, compile_program, preloaded,
                    print_table, result, run)

PLANTED = ROOT / "tests/programs/order"
ROUNDS = 5

LOOPS = {
    "lock and unlock, nothing held": (0, "fixed"),
    "the same inside 1 hold": (1, "fixed"),
    "the same inside 4 holds": (4, "fixed"),
    "calloc, lock, unlock and free, inside 1 hold": (1, "fresh"),
    "malloc and free beside a nested lock": (1, "frees"),
}

# Whether it can deadlock, and the steps for script.c.
SCRIPTS = {
    "two locks": (True, "L0 L1 U1 U0 | L1 L0 U0 U1"),
    "three locks": (True, "L0 L1 U1 U0 | L1 L2 U2 U1 | L2 L0 U0 U2"),
    "held by a try": (True, "T0 L1 U1 U0 | T1 L0 U0 U1"),
    "later without the guard": (True, "L2 L0 L1 U1 U0 U2 | L2 L1 L0 U0 U1 U2 | L0 L1 U1 U0"),
    "taken back after a wait": (True, "L0 L1 C0 U1 U0"),
    "a try": (False, "L0 L1 U1 U0 | L1 T0 U0 U1"),
    "readers alone": (False, "R0 R1 V1 V0 | R1 R0 V0 V1"),
    "a common outer lock": (False, "L2 L0 L1 U1 U0 U2 | L2 L1 L0 U0 U1 U2"),
    "recursion": (False, "A0 L0 L1 L0 U0 U1 U0"),
    "destroyed and made anew": (False, "L0 L1 U1 U0 I0 | L1 L0 U0 U1"),
}
# The same, and the scenario of lives.cpp.
LIVES = {
    "std::mutex on the heap": (True, "heap"),
    "std::mutex in a reallocated block": (False, "realloc"),
    "std::mutex at a reused place on the stack": (False, "stack"),
    "std::scoped_lock in both orders": (False, "scoped"),
}
THREADED_PYTHON = """
import concurrent.futures, hashlib, logging, sqlite3, ssl
def work(number):
    logging.debug("%s", hashlib.sha256(bytes(number << 12)).hexdigest())
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    sqlite3.connect("file:shared?mode=memory&cache=shared", uri=True).execute("select 1")
list(concurrent.futures.ThreadPoolExecutor(4).map(work, range(40)))
"""
# Each may read the file `text`.
REAL = {
    "zstd": ["zstd", "-T4", "-1", "-B512K", "-qf", "text", "-o", "/dev/null"],
    "xz": ["xz", "-T4", "-0", "--block-size=256K", "-kf", "text"],
    "sort": ["sort", "--parallel=4", "-S", "100M", "text", "-o", "/dev/null"],
    "git": ["git", "grep", "--no-index", "--threads=4", "-c", "abc"],
    "sqlite3": ["sqlite3", ":memory:", "pragma threads=4", "pragma cache_size=10",
                "create table t(a)", ".import text t", "create index i on t(a)"],
    "python3, with OpenSSL and SQLite": ["/usr/bin/python3", "-c", THREADED_PYTHON],
}
HELGRIND = ["valgrind", "--tool=helgrind", "--history-level=none", "--log-file=helgrind.txt"]


def print_costs() -> None:
    program = compile_program("nested.c")
    rows = []
    for label, arguments in LOOPS.items():
        for sample in ("1", "auto"):
            ns = best_of(ROUNDS, {
                order: partial(result, [program, *arguments],
                               preloaded(sample=sample, lock_order=order))
                for order in ("off", "on")})
            rows.append([label, sample, f"{ns['off']:.1f}", f"{ns['on']:.1f}",
                         f"{ns['on'] - ns['off']:+.1f}"])
    print_table("Lock order: a turn of each loop",
                ["loop", "sample", "off, ns", "on, ns", "difference"], rows)


def our_verdict(command: Sequence[Word], stdin: str) -> str:
    run(command, preloaded(), stdin)
    document = json.loads(run([MONITORPROF, "locks", SCRATCH / "out.txt", "--format", "json"]))
    if document["inversions"]:
        return "alarm"
    return "uncertain" if document["uncertain_inversions"] else "quiet"


def helgrinds_verdict(command: Sequence[Word], stdin: str) -> str:
    run([*HELGRIND, *command], None, stdin)
    return "alarm" if "lock order" in (SCRATCH / "helgrind.txt").read_text() else "quiet"


def seconds(command: Sequence[Word], env: Mapping[str, str] | None, stdin: str) -> float:
    start = time.perf_counter()
    run(command, env, stdin)
    return time.perf_counter() - start


def print_slowdowns(loads: Mapping[str, tuple[Sequence[Word], str]]) -> None:
    rows = []
    for label, (command, stdin) in loads.items():
        took = best_of(3, {"alone": partial(seconds, command, None, stdin),
                           "off": partial(seconds, command, preloaded(lock_order="off"), stdin),
                           "on": partial(seconds, command, preloaded(), stdin)})
        took["helgrind"] = seconds([*HELGRIND, *command], None, stdin)
        alone = took.pop("alone")
        rows.append([label, f"{alone * 1e3:.0f}",
                     *(f"{each / alone:.1f}" for each in took.values())])
    print_table("Lock order: times as long",
                ["program", "alone, ms", "order off", "order on", "helgrind"], rows)


def print_comparison() -> None:
    script, lives = compile_program(str(PLANTED / "script.c")), SCRATCH / "lives"
    run(["c++", "-O2", "-g", "-fno-builtin", "-pthread", PLANTED / "lives.cpp", "-o", lives])
    cases: dict[str, tuple[bool, Sequence[Word], str]] = {
        **{label: (real, [script], steps) for label, (real, steps) in SCRIPTS.items()},
        **{label: (real, [lives, scenario], "") for label, (real, scenario) in LIVES.items()}}
    print_table("Lock order: verdicts", ["program", "can deadlock", "monitorprof", "helgrind"],
                ([label, "yes" if real else "no", our_verdict(command, stdin),
                  helgrinds_verdict(command, stdin)]
                 for label, (real, command, stdin) in cases.items()))
    print_slowdowns({"200,000 nestings of two locks": ([script], "L0 L1 U1 U0 " * 200_000),
                     "110,000 short-lived locks": ([lives, "churn", 100_000], "")})


def print_real_programs() -> None:
    numbers = random.Random(1).choices(range(1 << 32), k=300_000)
    (SCRATCH / "text").write_text("".join(f"{number:x}\n" for number in numbers))
    print_table("Lock order: real programs", ["program", "monitorprof", "helgrind"],
                ([label, our_verdict(command, ""), helgrinds_verdict(command, "")]
                 for label, command in REAL.items()))


if __name__ == "__main__":
    print_costs()
    if shutil.which("valgrind"):
        print_comparison()
        print_real_programs()
    else:
        print("\nvalgrind is not installed, so there is no comparison with helgrind.")
