"""The heap in `diff`, and its rules."""
import json
import shutil

import dumps
import pytest
from heap_dumps import MIB, blocks, process
from test_html import browser, page  # noqa: F401

GAP = 2**18


def held(size, gap=0, allocated=None, **options):
    """A process that keeps all that it allocates, in blocks of 1 KiB."""
    allocated = allocated or size
    if gap:
        options.update(mode="sampled", heap=f"gap={gap}")
    return process(blocks(1, allocated, allocated // 1024, peak=size, live=size, gap=gap),
                   **options)


def sides(work, before, after, **options):
    """Each has the MiB of its runs."""
    for side, sizes in ("old", before), ("new", after):
        for run, size in enumerate(sizes):
            dumps.write(work, held(int(size * MIB), run=run + 1, **options),
                        name=f"{side}/{run}.txt")


def gate(work, rule, *options, status=0):
    result = work.monitorprof("diff", "old", "new", "--fail-if", rule, "--format", "json", *options,
                              status=status)
    [check] = json.loads(result.stdout)["rules"]
    assert (check["text"] in result.stderr) == (check["outcome"] != "held")
    return check


def record(work, program, side, count, runs=1, heap="exact"):
    (work.path / side).mkdir()
    for run in range(runs):
        work.measure(program, count, output=f"{side}/{run}.txt", heap=heap)


def lines(work):
    return {line["name"]: line for line in work.json("diff", "old", "new")["heap"]["lines"]}


def both(figure):
    return figure["before"], figure["after"]


def test_the_line_that_grew_is_named_though_a_rebuild_moved_it(work, build, page):  # noqa: F811
    record(work, build("heap_views/rows.c"), "old", 1000, runs=3)
    record(work, build("heap_views/rows.c", "-DMOVED"), "new", 2000, runs=3)
    document = work.json("diff", "old", "new")
    heap = document["heap"]
    assert both(heap["peak_bytes"]) == (10_008_000, 20_016_000)
    assert both(heap["live_bytes"]) == (400_000, 400_000)
    assert both(heap["allocated_bytes"]) == (10_456_000, 20_464_000)
    assert both(heap["allocations"]) == (2101, 3101)
    assert (heap["verdict"], heap["estimated"], heap["notable_lines"]) == ("worse", False, 1)
    assert "The heap did" in document["summary"]
    grown, *others = heap["lines"]
    assert grown["site"] == {"before": "load_rows (rows.c:23)", "after": "load_rows (rows.c:109)"}
    assert both(grown["peak_bytes"]) == (10_000_000, 20_000_000) and grown["peak_bytes"]["real"]
    assert sorted(line["caller"] for line in others) == ["format_rows", "load_rows", "remember"]

    assert "load_rows (rows.c:109) peak 9.54 MiB 19.1 MiB +100.0%*" \
        in work.text("diff", "old", "new")
    assert "| all | peak | 9.54 MiB | 19.1 MiB | **+100.0%** |" \
        in work.text("diff", "old", "new", "--format", "markdown")
    page.open("diff", "old", "new")
    assert page.texts("#heap td")[:3] == ["Peak", "9.54 MiB", "19.1 MiB"]
    assert page.texts("#heap td.name") == ["load_rows (rows.c:109)"]
    assert gate(work, "heap:peak>10%", status=1)["outcome"] == "broken"
    assert gate(work, "heap:live>0", "--strict")["outcome"] == "held"


def test_the_lines_of_an_edited_function_are_added_up(work, build):
    record(work, build("heap_views/rows.c"), "old", 1000)
    record(work, build("heap_views/rows.c", "-DEDITED"), "new", 1000)
    found = lines(work)
    assert both(found["load_rows"]["peak_bytes"]) == (10_008_000, 10_008_000)
    assert len(found) == 3 and not any(line["notable"] for line in found.values())


def test_a_line_of_a_binary_that_is_gone_is_no_zero(work, build):
    for side, flags in ("old", []), ("new", ["-DMOVED"]):
        record(work, shutil.copy(build("heap_views/rows.c", *flags), work.path), side, 1000)
    line = lines(work)["load_rows (rows.c:109)"]
    assert (both(line["peak_bytes"]), line["verdict"]) == ((None, 10_000_000), "not measured")
    assert "Keep both builds" in work.text("diff", "old", "new")
    assert gate(work, "heap:peak>0")["outcome"] == "held"


def test_the_default_run_decides_a_plain_regression(work, build):
    program = build("heap_views/rows.c")
    record(work, program, "old", 2000, heap="sampled")
    record(work, program, "new", 8000, heap="sampled")
    assert gate(work, "heap:peak>10%", status=1)["outcome"] == "broken"
    assert gate(work, "heap:peak<10%")["outcome"] == "held"


def test_a_new_line_rises_from_zero(work):
    dumps.write(work, held(MIB), name="old")
    dumps.write(work, process(blocks(1, MIB, 1024, peak=MIB, live=MIB), blocks(0, MIB, live=MIB)
                              .replace(" stack=0", "")), name="new")
    line = lines(work)["(unknown)"]
    assert both(line["live_bytes"]) == (0, MIB) and line["notable"]


@pytest.mark.parametrize("rule, status", [
    ("heap:live>8MB", 1), ("heap:live>8MiB", 0), ("heap:live>8M", 0),
    (" Heap : LIVE > 7.9 mib\r\n", 1), ("live_bytes>8388607", 1), ("heap:live>8388608 B", 0),
    ("heap:peak>8191k", 1), ("heap:peak>0.01GB", 0),
    ("heap:peak>+9%", 1), ("heap:peak>10%", 0), ("heap:peak<0", 0), ("heap:allocated>8388kB", 1),
    ("heap:allocations>8191", 1), ("heap:allocations>8192", 0), ("heap:temporaries>0", 0)])
def test_limits_are_on_the_change_in_any_unit(work, rule, status):
    sides(work, [80], [88])
    assert gate(work, rule, "--strict", status=status)["outcome"] == ["held", "broken"][status]


@pytest.mark.parametrize("rule, message", [
    ("heap:peak>8ms", "or a size"), ("heap:peak>MB", "or a size"),
    ("heap:peak>1e308T", "or a size"),
    ("heap:allocations>8MB", "number of blocks"), ("malloc:peak>1%", "whole heap's"),
    ("heap:leak>1%", "peak|live"), ("heap:p50>1%", "no such function")])
def test_a_wrong_rule_is_refused(work, rule, message):
    sides(work, [80], [88])
    assert message in work.monitorprof("diff", "old", "new", "--fail-if", rule, status=2).stderr


def test_a_function_may_be_called_heap(work):
    for side, ticks in ("old", 100), ("new", 200):
        dumps.write(work, dumps.section(dumps.function(0, "heap"), dumps.thread(),
                                        dumps.row(0, [ticks] * 9)), name=side)
    assert gate(work, "heap:p50>10%", status=1)["function"] == "heap"


@pytest.mark.parametrize("after, rule, outcome", [
    (112, "heap:peak>10%", "undecided"), (100, "heap:peak>10%", "undecided"),
    (100, "heap:peak>30%", "held"), (150, "heap:peak>10%", "broken"),
    (88, "heap:peak<10%", "undecided"), (50, "heap:peak<10%", "broken")])
def test_the_sampling_error_can_be_too_wide(work, after, rule, outcome):
    """100 MiB in small blocks has a standard error of 5 MiB."""
    sides(work, [100], [after], gap=GAP)
    check = gate(work, rule, status=int(outcome == "broken"))
    assert check["outcome"] == outcome and "~100 MiB ±14" in check["text"]
    assert ("--heap exact" in check["text"]) == (outcome == "undecided")
    gate(work, rule, "--strict", status=int(outcome != "held"))


def test_steady_runs_do_not_make_a_change_within_the_error_real(work):
    sides(work, [100] * 5, [107] * 5, gap=GAP)
    heap = work.json("diff", "old", "new")["heap"]
    assert (heap["verdict"], heap["peak_bytes"]["real"], heap["notable_lines"]) \
        == ("within error", False, 0)


@pytest.mark.parametrize("allocated, outcome", [(None, "broken"), (1000 * MIB, "undecided")])
def test_more_runs_narrow_the_error_unless_it_is_one_sided(work, allocated, outcome):
    sides(work, [100] * 5, [112] * 5, gap=GAP, allocated=allocated)
    assert gate(work, "heap:peak>10%", status=None)["outcome"] == outcome


def test_a_change_within_the_noise_is_no_regression(work):
    sides(work, [60, 100, 140], [70, 115, 150])
    check = gate(work, "heap:peak>10%")
    assert check["outcome"] == "undecided" and "within the noise" in check["text"]


@pytest.mark.parametrize("section, reason", [
    (dumps.mallocs([10]), "did not follow blocks"), (process(mode="off"), "was off"),
    (process(allocators=0), "no allocator function")], ids=["old", "off", "none"])
def test_a_side_without_a_heap_cannot_pass(work, section, reason):
    dumps.write(work, held(MIB), name="old")
    dumps.write(work, section, name="new")
    error = work.monitorprof("diff", "old", "new", "--fail-if", "heap:peak>10%", status=2).stderr
    assert "new has no heap" in error and reason in error
    heap = work.json("diff", "old", "new")["heap"]
    assert (both(heap["peak_bytes"]), heap["verdict"]) == ((MIB, None), "not measured")
    assert "After: The heap was not recorded" in work.text("diff", "old", "new")
    assert "Heap" not in work.text("diff", "new", "new")


def test_a_process_without_a_heap_leaves_a_rule_undecided(work):
    dumps.write(work, held(MIB), name="old")
    dumps.write(work, held(MIB), process(mode="off", pid=8), name="new")
    assert gate(work, "heap:peak>10%")["outcome"] == "undecided"
