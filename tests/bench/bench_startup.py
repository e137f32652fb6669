#!/usr/bin/env python3
"""What measure.so adds to a program's start and exit, with and without a plan in the cache."""
import shutil
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from common import (ROOT, SCRATCH, Word, compile_program, interval_of_median, preloaded,
                    print_table, run, verdict)

FIRST_PAIRS, LATER_PAIRS = 15, 301


def added_ms(timer: Path, pairs: int, command: Sequence[Word], settings: dict[str, str],
             is_first: bool) -> list[float]:
    """In order of size. A pair before these warms the machine up, and fills the cache."""
    variables = [f"{name}={value}" for name, value in preloaded(**settings).items()]
    removed = f"{SCRATCH}/monitorprof-plans-*/*" if is_first else ""
    lines = run([timer, pairs + 1, removed, *variables, "--", *command]).splitlines()[1:]
    return sorted(float(measured) - float(native) for native, measured in map(str.split, lines))


def with_interval(ordered: Sequence[float]) -> str:
    low, high = interval_of_median(ordered)
    return f"{statistics.median(ordered):.2f} ({low:.2f}–{high:.2f})"


def main() -> None:
    timer, own_new = compile_program("start_pairs.c"), SCRATCH / "own_new"
    run(["c++", "-O2", ROOT / "tests/programs/named/linked_new.cpp", "-static-libstdc++",
         "-o", own_new])
    cc1plus = run(["c++", "-print-prog-name=cc1plus"]).strip()
    compiles: list[Word] = [cc1plus, "-quiet", "/dev/null", "-o", "/dev/null"]
    cases: list[tuple[str, list[Word], dict[str, str], float | None]] = [
        ("`true`, which needs no plan", ["/bin/true"], {}, 1),
        ("`true`, `@io`", ["/bin/true"], {"functions": "@io"}, 2),
        ("a small program with its own `operator new`", [own_new], {}, 2),
        ("cc1plus, which has its own too, on an empty file", compiles, {}, 2),
        ("the same, paused: bound, but its calls not recorded", compiles, {"start": "paused"}, 2)]
    if sqlite := shutil.which("sqlite3"):
        cases.append(("`sqlite3 --version`, `libsqlite3*:*`", [sqlite, "--version"],
                      {"functions": "libsqlite3*:*"}, None))
    # No plan is kept for a file that has only just been written.
    time.sleep(2)
    rows = []
    for label, command, settings, limit in cases:
        first = added_ms(timer, FIRST_PAIRS, command, settings, True)
        later = added_ms(timer, LATER_PAIRS, command, settings, False)
        rows.append([label, with_interval(first), with_interval(later),
                     verdict(statistics.median(later), limit) if limit else ""])
    print_table(f"Milliseconds added to start and exit: the median of {FIRST_PAIRS} and of "
                f"{LATER_PAIRS} interleaved pairs, with its 95% interval",
                ["program", "first start", "later starts", "target"], rows)


if __name__ == "__main__":
    main()
