"""The heap in pprof's format, as `go tool pprof` reads it."""
import re

import dumps
from test_export import pprof


def top(work, sample_type):
    """Flat and cumulative values by name."""
    unit = ["-unit=B"] if sample_type.endswith("space") else []
    rows = re.findall(r"^ *(\d+)B? +\S+% +\S+% +(\d+)B? +\S+% +(.+)$",
                      pprof(work, "-top", f"-sample_index={sample_type}", *unit), re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def test_the_four_values_have_full_stacks(work, build):
    work.measure(build("heap_views/rows.c"), 1000, heap="exact")
    allocated = top(work, "alloc_space")
    assert allocated["load_rows"] == (10_008_000, 10_008_000)
    assert allocated["main"] == (0, 10_456_000)
    assert top(work, "alloc_objects")["format_rows"] == (1000, 1000)
    in_use = top(work, "inuse_space")
    assert in_use["remember"] == (400_000, 400_000) and "load_rows" not in in_use
    assert top(work, "inuse_objects")["main"] == (0, 100)
    assert "rows.c:32" in pprof(work, "-top", "-lines", "-inuse_space")
    assert "heap's values" not in pprof(work, "-comments")


def test_the_older_values_keep_their_numbers_and_the_default(work, build):
    work.measure(build("heap_views/rows.c"), 1000, heap="exact")
    assert top(work, "0")["malloc"] == (2100, 2100)
    for options in [], ["-sample_index=1"]:
        assert "Type: delay" in pprof(work, "-top", *options)


def test_estimates_are_said_to_be_such(work, build):
    work.measure(build("heap_views/rows.c"), 1000)
    assert "heap's values are estimates" in pprof(work, "-comments")
    allocated = work.json("heap", "out.txt")["allocated_bytes"]
    assert abs(top(work, "alloc_space")["main"][1] - allocated) < 9


def test_a_dump_without_a_heap_has_no_zeros_for_it(work):
    dumps.write(work, dumps.mallocs([100]))
    raw = pprof(work, "-raw")
    assert "delay/nanoseconds" in raw and "inuse_space" not in raw
