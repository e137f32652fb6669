"""Makes an installed tree self-contained: bundle.py TREE TOOLCHAIN DEBIAN_LIBRARIES.

The libraries go into a private folder, so that no measured program ever loads them.
"""
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST_GLIBC = (2, 28)
OF_GLIBC = re.compile(r"ld-linux|lib(c|dl|m|pthread|rt)\.so")
OPENED_LATER = ["libpfm.so.4"]
LINKED_IN = ["libiberty.a", "libncursesw.a", "uthash.h"]
# The licences of the libraries refer to these.
LICENCE_TEXTS = ["GPL-2", "GPL-3", "LGPL-2", "LGPL-2.1", "LGPL-3"]
PRIVATE = "lib/monitorprof"
USERS = ["bin/monitorprof", "lib/monitorprof/planner", "lib/libmonitorprof.so"]
MEASURE = "lib/libmonitorprof-measure.so"


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})


def needed_by(file: Path) -> list[str]:
    names = re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "--dynamic", file))
    return [name for name in names if not OF_GLIBC.match(name)]


def check_glibc(file: Path) -> None:
    for version in re.findall(r"Name: GLIBC_(\S+)", output_of("readelf", "--version-info", file)
                              .partition("Version needs")[2]):
        if not version[0].isdigit() or tuple(map(int, version.split(".")))[:2] > OLDEST_GLIBC:
            sys.exit(f"{file.name} needs GLIBC_{version}, so it would not start on glibc 2.28")


def add_conda_licence(library: Path, toolchain: Path, licences: Path) -> str:
    for record in (toolchain / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if f"lib/{library.resolve().name}" in package["files"]:
            shutil.copytree(Path(package["extracted_package_dir"]) / "info/licenses",
                            licences / package["name"], dirs_exist_ok=True)
            return f"conda-forge's {package['name']} {package['version']}"
    sys.exit(f"no package of {toolchain} has {library.name}")


def add_debian_licence(file_name: str, licences: Path) -> str:
    package = output_of("dpkg-query", "--search", f"*/{file_name}").partition(":")[0]
    (licences / package).mkdir(exist_ok=True)
    shutil.copy(f"/usr/share/doc/{package}/copyright", licences / package)
    return output_of("dpkg-query", "--show", "--showformat=Debian's ${Package} ${Version}", package)


def add_libraries(tree: Path, toolchain: Path, debian: Path) -> list[Path]:
    licences = tree / "share/doc/monitorprof/licences"
    licences.mkdir()
    shutil.copy(Path(__file__).parents[1] / "LICENSE", licences)
    for name in LICENCE_TEXTS:
        shutil.copy(Path("/usr/share/common-licenses", name), licences)
    origins = {name: add_debian_licence(name, licences) for name in LINKED_IN}
    wanted = OPENED_LATER + [name for user in USERS for name in needed_by(tree / user)]
    added = []
    while wanted:
        name = wanted.pop()
        if name in origins:
            continue
        source = debian / name if (debian / name).exists() else toolchain / "lib" / name
        origins[name] = (add_debian_licence(name, licences) if source.parent == debian
                         else add_conda_licence(source, toolchain, licences))
        added.append(Path(shutil.copy(source, tree / PRIVATE)))
        wanted += needed_by(source)
    (licences / "origins.txt").write_text(
        "".join(f"{name}: {origin}\n" for name, origin in sorted(origins.items())))
    return added


def main() -> None:
    tree, toolchain, debian = map(Path, sys.argv[1:])
    patchelf = toolchain / "bin/patchelf"
    for file in [*add_libraries(tree, toolchain, debian), *(tree / user for user in USERS)]:
        check_glibc(file)
        # DT_RPATH, which comes before whatever LD_LIBRARY_PATH the measured service has.
        output_of(patchelf, "--force-rpath", "--set-rpath",
                  f"$ORIGIN/{os.path.relpath(tree / PRIVATE, file.parent)}", file.resolve())
    check_glibc(tree / MEASURE)
    if needed_by(tree / MEASURE):
        sys.exit(f"measure.so needs {needed_by(tree / MEASURE)}, and must need glibc alone")
    # Only a new path overwrites the text of the old one.
    output_of(patchelf, "--set-rpath", "", tree / MEASURE)
    output_of(patchelf, "--remove-rpath", tree / MEASURE)


if __name__ == "__main__":
    main()
