"""Checks that folders depend one way: layers.py BUILD_FOLDER.

Includes may form no cycle between folders. In preload/ they must also follow LAYERS, and so must
the symbols that the built objects take from each other.
"""
import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOPS = ["lib", "planner", "preload", "reporter"]
# Lowest first, as in docs/architecture.md.
LAYERS = [f"preload/{folder}" for folder in (
    "loader arch runtime probe features/locks features/events features/slow features/trace "
    "nonlocal wrap bind process").split()]
# Declared low, where their headers say why, and defined above.
FROM_ABOVE = {"mp_image_is_recording", "mp_return_stubs", "mp_return_sites", "mp_stub_modes"}

Use = tuple[Path, Path, str]


def folder_of(file: Path) -> str:
    """What differs by processor counts with the folder that it serves."""
    processors = {folder.name for folder in (ROOT / "lib/arch").iterdir()}
    return "/".join(part for part in file.parts[:-1] if part not in processors)


def includes() -> Iterator[Use]:
    for top in TOPS:
        for file in sorted((ROOT / top).rglob("*.[chS]")):
            folders = [file.parent, ROOT / top, ROOT / "lib", *(ROOT / top).glob("arch/*"),
                       *(ROOT / "lib/arch").iterdir()]
            for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
                found = next((at / name for at in folders if (at / name).exists()), None)
                if found:
                    yield file.relative_to(ROOT), found.resolve().relative_to(ROOT), name


def symbols(build: Path) -> Iterator[Use]:
    definers, users = {}, []
    for source in sorted((ROOT / "preload").rglob("*.[cS]")):
        name = "_".join(source.relative_to(ROOT / "preload").parts)
        for built in build.glob(f"preload/*.p/{name}.o"):
            for line in subprocess.check_output(["nm", "-gP", built], text=True).splitlines():
                symbol, kind = line.split()[:2]
                if kind == "U":
                    users.append((source.relative_to(ROOT), symbol))
                elif symbol.startswith("mp_") and kind != "V":
                    definers[symbol] = source.relative_to(ROOT)
    if not definers:
        sys.exit(f"{build} has no objects of measure.so")
    return ((user, definers[symbol], symbol) for user, symbol in users
            if symbol in definers and symbol not in FROM_ABOVE)


def upward(uses: list[Use]) -> Iterator[str]:
    for user, used, what in uses:
        if user.parts[0] != "preload" or used.parts[0] != "preload":
            continue
        unknown = {folder_of(user), folder_of(used)} - set(LAYERS)
        if unknown:
            yield f"{user}: {min(unknown)} has no place in LAYERS"
        elif LAYERS.index(folder_of(used)) > LAYERS.index(folder_of(user)):
            yield f"{user} uses {what} of {folder_of(used)}, which lies above it"


def cycles(uses: list[Use]) -> Iterator[str]:
    needs: dict[str, set[str]] = defaultdict(set)
    for user, used, _ in uses:
        needs[folder_of(user)] |= {folder_of(used)} - {folder_of(user)}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield "these folders include each other: " + " <- ".join(error.args[1])


def main() -> int:
    included = list(includes())
    faults = [*cycles(included), *upward([*included, *symbols(Path(sys.argv[1]))])]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
