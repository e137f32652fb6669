"""`monitorprof heap`, on dumps that the test writes and on a program with known answers."""
import random

import dumps
import pytest
from harness import MONITORPROF
from heap_dumps import (FREE, MALLOC, MIB, NEW, SECOND, blocks, following, frames, heap, name,
                        point, process)

PLANTED = "heap_report/planted.c"
FIGURES = "allocations", "allocated_bytes", "peak_bytes", "live_bytes"


def figures(entry, keys=FIGURES):
    return tuple(entry[key] for key in keys)


def by_caller(document, key):
    return {line["caller"]: line[key] for line in document["lines"]}


def test_a_planted_peak_leak_and_churn_are_each_named(work, build):
    books = work.measure(build(PLANTED), "shop", 5000, heap="exact").stdout
    document = work.json("heap", "out.txt")
    assert [int(word) for word in books.split()] == \
        list(figures(document, ["allocated_bytes", "allocations", "peak_bytes", "live_bytes"]))
    assert (document["estimated"], document["peak_error_bytes"], document["notes"]) \
        == (False, 0, [])
    assert [(site["stack"][:3], *figures(site), site["temporary"]) for site in document["sites"]] \
        == [(["load_rows", "shop", "main"], 1000, 10**8, 10**8, 0, 1),
            (["remember", "shop", "main"], 2000, 8 * 10**6, 0, 8 * 10**6, 0),
            (["format_row", "shop", "main"], 5000, 240000, 0, 0, 5000)]
    assert document["sites"][0]["site"].startswith("load_rows (planted.c:")
    assert all(site["allocator_ns"] is not None for site in document["sites"])
    text = work.monitorprof("heap", "out.txt").stdout
    assert max(map(len, text.splitlines())) <= 100 and len(text.splitlines()) <= 30
    assert "still allocated 7.63 MiB" in " ".join(text.split()) and "~" not in text


def test_named_wrappers_are_charged_to_their_callers(work, build):
    work.measure(build(PLANTED), "shop", 10, heap="exact")
    assert set(by_caller(work.json("heap", "out.txt", "--wrappers", "load_*,remember"),
                         "peak_bytes")) == {"shop", "format_row"}


def test_mappings_stand_apart_from_the_heap(work, build):
    work.measure(build(PLANTED), "map", 5, heap="exact", functions="@alloc,@mmap")
    document = work.json("heap", "out.txt")
    assert figures(document) == (1, 1000, 1000, 1000)
    assert by_caller(document["mappings"], "live_bytes")["map_file"] == 5 * MIB
    assert "still mapped 5 MiB" in dumps.view(work, "heap")
    work.measure(build(PLANTED), "map", 5)
    assert work.json("heap", "out.txt")["mappings"]["live_bytes"] is None


def test_records_add_up_to_sites_and_sites_to_lines(work):
    document = heap(work, process(
        blocks(1, 100, 2, peak=50), blocks(1, 900, 1, peak=900, function=NEW),
        blocks(3, 40, 4, live=40), blocks(2, 7000, 7, peak=1000), blocks(0, 5)))
    assert [(site["stack"], *figures(site)) for site in document["sites"]] == [
        ([name(0x200), name(0x900)], 7, 7000, 1000, 0),
        ([name(0x100), name(0x900)], 3, 1000, 950, 0),
        ([name(0x100), name(0x800)], 4, 40, 0, 40), (["(unknown)"], 1, 5, 0, 0)]
    assert [(line["stacks"], *figures(line)) for line in document["lines"][:2]] == \
        [(1, 7, 7000, 1000, 0), (2, 7, 1040, 950, 40)]
    assert figures(document) == (15, 8045, 1950, 40)


@pytest.mark.parametrize("order, first", [
    ("peak", 1), ("live", 2), ("Allocated", 3), ("allocations", 4), ("temporary", 5), ("time", 6)])
def test_each_order_has_its_leader_and_the_text_shows_them_all(work, order, first):
    stacks = "".join(f"stack id={10 + i} 0:{i}\n" for i in range(1, 20))
    fillers = [blocks(10 + i, 60, peak=60) for i in range(7, 20)]
    document = heap(work, process(
        "site id=9 0:6\n", stacks, blocks(11, 99, peak=99), blocks(12, 50, live=50),
        blocks(13, 500), blocks(14, 90, 90), blocks(15, 9, 9, temporary=9), blocks(16, 1),
        *fillers, dumps.thread(), dumps.row(MALLOC, [500], site=9, size=6)),
        options=["--sort", order, "-n", 1])
    assert [site["caller"] for site in document["sites"]] == [name(first)]
    assert f"{name(first)} " in dumps.view(work, "heap").split("Stacks")[0]
    assert "(18 more; -n 0 shows all)" in dumps.view(work, "heap", "-n", 1)


def test_whole_stacks_are_shown_on_request(work):
    heap(work, process(f"stack id=4 cut=1 {frames(range(1, 9))}\n", blocks(4, 64, peak=64)))
    assert name(8) not in dumps.view(work, "heap")
    assert f"{name(7)} {name(8)} ..." in dumps.view(work, "heap", "--stacks")


def test_without_durations_time_is_shared_by_blocks_without_forwarded_calls(work):
    document = heap(work, process(
        blocks(1, 300, 3), blocks(3, 100, 1), blocks(2, 50), dumps.thread(),
        dumps.row(MALLOC, [1020] * 4, site=1, size=6),
        dumps.row(MALLOC, [9000], site=1, size=6, forwarded=1),
        dumps.row(FREE, [520] * 2, site=2)))
    assert [site["allocator_ns"] for site in document["sites"]] == [3000, 1000, None]
    assert (document["allocator_ns"], document["free_ns"]) == (4000, 1000)
    assert "4.00 us in 4 calls to allocate, 1.00 us in 2 calls to free" in dumps.view(work, "heap")


@pytest.mark.parametrize("times, shared", [
    ((100, 3900), [100, 3900]),
    # Each of the four calls was slowed by 500.
    ((1600, 4400), [100, 3900]),
    ((50, 1950), [100, 3900])])
def test_stacks_share_a_calls_time_by_their_own_durations(work, times, shared):
    document = heap(work, process(
        blocks(1, 300, 3, time=f"{times[0]}:0"), blocks(3, 100, 1, time=f"{times[1]}:0"),
        dumps.thread(), dumps.row(MALLOC, [1020] * 4, site=1, size=6)))
    assert [site["allocator_ns"] for site in document["sites"]] == shared
    assert (document["sites"][0]["allocator_error_ns"] >= 500) == (sum(times) != 4000)


def test_the_peak_is_the_ledgers_and_lines_that_miss_it_are_noted(work):
    for peak, kinds in (1005, []), (2000, ["peak_in_flux"]):
        document = heap(work, process(blocks(1, 1000, peak=1000), heap=f"peak={peak}"))
        assert (document["peak_bytes"], [note["kind"] for note in document["notes"]]) \
            == (peak, kinds)


def test_an_old_reading_of_the_resident_set_is_not_passed_off_as_the_last(work):
    heap(work, process(blocks(1, 9 * MIB, peak=9 * MIB, live=9 * MIB), point(0.1, MIB, 90 * MIB),
                       *(point(at, at * MIB) for at in range(1, 9)), end="killed"))
    assert "was not read where its curve is blank" in dumps.view(work, "heap")
    assert "resident" not in work.report()["findings"][0]["text"]


def test_wide_errors_come_with_advice(work):
    for peak, is_wide in (MIB, True), (1000 * MIB, False):
        heap(work, process(blocks(1, 1000 * MIB, 10**6, peak=peak, gap=2**18), heap=f"gap={2**18}"))
        assert ("record with --heap exact" in dumps.view(work, "heap")) == is_wide


def test_time_is_scaled_under_sampling_and_unknown_where_no_call_was_timed(work):
    document = heap(work, process(
        blocks(1, 900, 9), blocks(2, 100, 1), dumps.thread(),
        dumps.row(MALLOC, [120], site=1, size=6, skipped=8),
        dumps.row(MALLOC, [], site=2, size=6, skipped=1), sample=10))
    assert by_caller(document, "allocator_ns") == {name(0x100): 1000, name(0x200): None}
    assert document["allocator_ns"] == work.report()["functions"][0]["net_total_ns"]


def test_a_typical_lifetime_is_the_median_blocks(work):
    heap(work, process(blocks(1, 500, 5, lifetimes="256:0:768:0:0:0:0:256"),
                       blocks(2, 300, 3, live=200, lifetimes="256:0:0:0:0:0:0:0")))
    rows = dumps.view(work, "heap")
    assert "5 0% 0% <100 us" in rows and "3 0% 0% kept" in rows


def test_peaks_of_processes_are_not_added_and_exec_leaves_nothing(work):
    sections = (process(blocks(1, 500, peak=400, live=300), point(1, 400), pid=1),
                process(blocks(2, 900, peak=800, live=20), point(2, 800), pid=2, rank=5),
                process(blocks(1, 700, peak=700, live=700), point(3, 700), pid=3, end="exec"))
    document = heap(work, *sections)
    assert figures(document) == (3, 2100, 800, 320) and document["peak_pid"] == 2
    assert by_caller(document, "peak_bytes") == {name(0x200): 800, name(0x100): 0}
    assert [moment["live_bytes"] for moment in document["curve"]] == [800]
    assert [(each["pid"], each["live_bytes"]) for each in document["processes"]] == \
        [(2, 20), (3, 0), (1, 300)]
    assert "Peaks do not add up" in dumps.view(work, "heap")
    assert figures(heap(work, *sections, options=["--pid", 1])) == (1, 500, 400, 300)
    assert heap(work, *sections, options=["--rank", 5])["live_bytes"] == 20
    assert heap(work, *sections, options=["--pid", 9])["peak_bytes"] is None


@pytest.mark.parametrize("section, kind, remedy", [
    (dumps.mallocs([50]), "old_dump", "Record again"),
    (process(mode="off"), "off", "--heap sampled"),
    (process(allocators=0), "no_allocators", "Add @alloc"),
    (process(clock="recorded=0"), "never_started", "ctl FILE start"),
    ('live image=0x99 pid=5 key=1 state="/nowhere/x.state"\n', "no_state",
     "MONITORPROF_STATE_DIR")])
def test_a_heap_that_was_not_recorded_is_not_zero(work, section, kind, remedy):
    document = heap(work, section)
    assert figures(document) == (None,) * 4 and not document["measured"]
    assert [note["kind"] for note in document["notes"]] == [kind]
    text = dumps.view(work, "heap")
    assert remedy in text and "0 B" not in text


@pytest.mark.parametrize("options, kind", [
    ({"heap": "partial=1"}, "partial"), ({"heap": "misses_frees=1"}, "misses_frees"),
    ({"heap": "unseen_frees=3"}, "unseen_frees"), ({"heap": "lost=4096"}, "lost"),
    ({"heap": "attached=1"}, "attached"), ({"heap": "inherited=1"}, "forked"),
    ({"clock": f"recorded={SECOND}"}, "paused"), ({"clock": f"reset={SECOND}"}, "reset"),
    ({"notes": 'note kind=shadowed text="another takes malloc"\n'}, "shadowed"),
    ({"notes": 'note kind=limit view=heap text="too many stacks"\n'}, "limit")])
def test_what_the_figures_lack_is_said(work, options, kind):
    document = heap(work, process(blocks(1, 64, live=64), **options))
    assert [note["kind"] for note in document["notes"]] == [kind]
    assert document["notes"][0]["text"] in dumps.view(work, "heap")
    assert document["estimated"] == (kind == "lost")
    assert document["live_error_bytes"] == (4096 if kind == "lost" else 0)


def test_no_sample_at_all_still_has_an_error(work):
    document = heap(work, process(dumps.thread(), dumps.row(MALLOC, [30] * 7, site=1, size=4),
                                  mode="sampled", heap="gap=1024"))
    assert document["estimated"] and figures(document) == (0, 0, 0, 0)
    # A heap of 3 gaps goes unsampled in 1 run of 20.
    for figure in "allocated", "peak", "live":
        assert document[f"{figure}_error_bytes"] > 3 * 1024
    assert document["allocations_error"] == 7
    assert "peak ~0 B ± 4.60 KiB" in dumps.view(work, "heap")


def test_churn_widens_the_error_of_the_peak(work):
    def errors(size):
        document = heap(work, process(blocks(1, size, 1000, MIB, MIB, gap=4096), heap="gap=4096"))
        return document["peak_error_bytes"], document["live_error_bytes"]
    calm, churned = errors(MIB), errors(1000 * MIB)
    assert calm[0] == calm[1] == churned[1] and churned[0] > 1.5 * calm[0]


@pytest.mark.parametrize("curve, kind", [
    ([(1, 100, 105), (2, 10, 105), (8, 10, 105)], "fragmentation"),
    ([(1, 10, 105), (8, 10, 105)], "outside"),
    ([(1, 100, 105), (2, 10, 12), (8, 10, 12)], None),
    ([(1, 100, 105), (7.9, 100, 105), (8, 0, 105)], None),
    ([(1, 100, 105), (7.9, 100, 105), (8, 10, 105)], None),
    ([(1, 100, 0), (8, 10, 0)], None)])
def test_the_resident_set_is_explained_only_if_it_stands_out(work, curve, kind):
    peak = max(live for _, live, _ in curve) * MIB
    document = heap(work, process(
        blocks(1, peak, peak=peak),
        *(point(seconds, live * MIB, resident * MIB) for seconds, live, resident in curve)))
    assert (document["verdict"] or {}).get("kind") == kind


def test_growth_is_told_from_fragmentation(work, build):
    document = heap(work, process(following(1, lambda seconds: seconds * MIB)))
    assert document["verdict"]["kind"] == "growth"
    assert "by 1 MiB a second" in dumps.view(work, "heap")
    work.measure(build(PLANTED), "fragments", 100000, heap="exact")
    assert "how fragmentation looks" in dumps.view(work, "heap")


def test_the_largest_numbers_are_survived(work):
    most = 2**64 - 1
    record = f"blocks stack=1 samples={most} allocated={most}:1:{most} peak={most}:{most}:{most}\n"
    document = heap(work, process(record, record, point(1, most), point(0, most, most),
                                  point(0, 0), heap=f"gap={most}"))
    assert document["peak_bytes"] == most
    assert "EiB" in dumps.view(work, "heap")


def test_many_deep_stacks_take_little_memory(work):
    chance = random.Random(1)
    count = 20000
    records = "".join(f"stack id={10 + i} {frames(chance.choices(range(1, 3000), k=60))}\n"
                      + blocks(10 + i, 64, peak=64) for i in range(count))
    dumps.write(work, process(records))
    result = work.run("/usr/bin/python3", "-c", "import resource, subprocess, sys;"
                      "subprocess.run(sys.argv[1:], check=True);"
                      "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)",
                      MONITORPROF, "heap", "out.txt", "-o", "heap.txt")
    assert f"{count:,} blocks" in (work.path / "heap.txt").read_text()
    # A named copy of each frame would take 200 bytes.
    assert int(result.stdout) * 1024 < count * 60 * 130
