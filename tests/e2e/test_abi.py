"""What the two libraries export and need, against the lists in tests/abi.

A list is NAME.txt, with what NAME-ARCHITECTURE.txt adds to it. After a change that is meant, edit
them; a released symbol of libmonitorprof stays for good.
"""
import platform
import re

import pytest
from harness import MEASURE, PREFIX, ROOT, need

LIBRARY = PREFIX / "lib/libmonitorprof.so"


def listed(name):
    paths = [ROOT / f"tests/abi/{name}{suffix}.txt" for suffix in ("", f"-{platform.machine()}")]
    return {line for path in paths if path.exists() for line in path.read_text().splitlines()
            if not line.startswith("#")}


def symbols(work, library, which, kinds):
    table = work.run(need("nm"), "-D", which, library).stdout
    return set(re.findall(rf"^[0-9a-f ]+ {kinds} (\S+)$", table, re.M))


@pytest.mark.parametrize("library, name", [(LIBRARY, "libmonitorprof"), (MEASURE, "measure")])
def test_the_exports_are_those_of_the_list(work, library, name):
    assert symbols(work, library, "--defined-only", "[B-Ziuw]") == listed(f"{name}-exports")


def test_measure_so_imports_only_what_is_known_to_be_safe_inside_a_program(work):
    imported = {name.split("@")[0] for name in symbols(work, MEASURE, "--undefined-only", "U")}
    assert "dlsym" in imported and not imported - listed("measure-imports")


def test_measure_so_needs_glibc_alone(work):
    needed = re.findall(r"NEEDED.*\[(.*)\]", work.run(need("readelf"), "-d", MEASURE).stdout)
    # Until 2.34, glibc came in several files.
    assert [name for name in needed if not re.match(r"ld-linux|lib(dl|pthread)\.", name)] \
        == ["libc.so.6"]


def test_measure_so_claims_no_shadow_stack_and_wants_no_executable_one(work):
    """Timing a named function replaces its return address."""
    headers = work.run(need("readelf"), "-nlW", MEASURE).stdout
    assert re.search(r"GNU_STACK.* RW ", headers) and not re.search(r"SHSTK|\bGCS\b", headers)
