"""Checks that folders depend one way: layers.py BUILD_FOLDER.

Includes may form no cycle between folders. In preload/ they must also follow LAYERS, and so must
the symbols that the built objects take from each other.
"""
import graphlib
import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOPS = ["lib", "planner", "preload", "reporter"]
PROCESSORS = {folder.name: folder for folder in (ROOT / "lib/arch").iterdir()}
# Lowest first, as in docs/architecture.md.
LAYERS = [f"preload/{folder}" for folder in (
    "loader arch runtime probe features/frees features/heap features/origins features/locks "
    "features/order features/events features/slow features/trace nonlocal wrap bind process"
).split()]
# Declared low, where their headers say why, and defined above.
FROM_ABOVE = {"mp_image_is_recording", "mp_return_stubs", "mp_return_sites", "mp_stub_modes"}

Use = tuple[Path, Path, str]


def folder_of(file: Path) -> str:
    """What differs by processor counts with the folder that it serves."""
    return "/".join(part for part in file.parts[:-1] if part not in PROCESSORS)


def includes() -> Iterator[Use]:
    """An include is looked for where the build would, and then where it would not."""
    for top in TOPS:
        for file in sorted((ROOT / top).rglob("*.[chS]")):
            folders = [file.parent, ROOT / top, ROOT / "lib", *(ROOT / top).glob("arch/*"),
                       *PROCESSORS.values(), *(ROOT / other for other in TOPS)]
            for mark, name in re.findall(r'^#\s*include (["<])(.+)[">]', file.read_text(), re.M):
                places = folders if mark == '"' else folders[1:]
                found = next((at / name for at in places if (at / name).is_file()), None)
                if found:
                    yield file.relative_to(ROOT), found.resolve().relative_to(ROOT), name


def symbols(build: Path) -> Iterator[Use]:
    definers, users = {}, []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        is_generated = (build / entry["file"]).resolve().is_relative_to(build.resolve())
        if not entry["output"].startswith("preload/") or is_generated:
            continue
        source = (build / entry["file"]).resolve().relative_to(ROOT)
        listing = subprocess.check_output(["nm", "-gP", build / entry["output"]], text=True)
        for symbol, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                users.append((source, symbol))
            elif symbol.startswith("mp_") and kind != "V":
                definers[symbol] = source
    return ((user, definers[symbol], symbol) for user, symbol in users
            if symbol in definers and symbol not in FROM_ABOVE)


def upward(uses: list[Use]) -> Iterator[str]:
    for user, used, what in uses:
        if used.parts[0] not in (user.parts[0], "lib"):
            yield f"{user} uses {what} of {used.parts[0]}/, but only lib/ is shared"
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
