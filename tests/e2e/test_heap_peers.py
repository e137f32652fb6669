"""The exact heap of real programs, against valgrind's DHAT and heaptrack."""
import json
import operator
from collections import Counter

import pytest
from harness import PROGRAMS, need

SQL = """
create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 10000)
  insert into t select i, printf('%08x', i * 2654435761 % 4294967296) from n;
create index by_b on t(b);
select count(*), length(group_concat(upper(b))) from t;
"""
SOURCE = """
template <int N> struct Sum { static int of(int x) { return x * N + Sum<N - 1>::of(x); } };
template <> struct Sum<0> { static int of(int x) { return x; } };
int total(int x) { return Sum<40>::of(x); }
"""
# Blocks and bytes that heaptrack brings into any program: what libstdc++ sets aside for
# exceptions, and perhaps one more of libc's lists of exit handlers.
HEAPTRACKS_OWN = [(1, 72_704), (2, 72_704 + 1040)]
# cc1plus allocates one for each 16 MiB of address space that its pages happen to touch.
PAGE_TABLE = 32_768
FRAMES, TOP = 3, 5
# Those tables, and main's one block: valgrind ends a stack there, and we at the entry point.
OTHER_BLOCKS = 3


@pytest.fixture(params=["sqlite3", "cc1plus", "rust"])
def command(request, work, monkeypatch):
    # Both peers start from a shell, which sets this. Without it the compiler allocates once more.
    monkeypatch.setenv("PWD", str(work.path))
    if request.param == "sqlite3":
        need("sqlite3")
        return ["/usr/bin/sqlite3", "-init", "/dev/null", ":memory:", SQL]
    if request.param == "cc1plus":
        (work.path / "sum.ii").write_text(SOURCE)
        compiler = work.run("c++", "-print-prog-name=cc1plus").stdout.strip()
        return [compiler, "-quiet", "-fpreprocessed", "-O1", "sum.ii", "-o", "/dev/null"]
    work.run(need("rustc"), "-O", "-g", PROGRAMS / "heap/words.rs", "-o", "words")
    return ["./words", "20000"]


def with_page_tables(blocks, *sizes):
    """What a difference between two runs may be."""
    return [(blocks + tables, *(size + tables * PAGE_TABLE for size in sizes))
            for tables in range(-2, 3)]


def blocks_by_stack(dump):
    """Each stack's allocations, from the records themselves."""
    stacks, last, counts = {}, [], Counter()
    for keyword, *words in (line.split() or [""] for line in dump.read_text().splitlines()):
        fields = dict(word.split("=", 1) for word in words if "=" in word)
        if keyword == "stack":
            own = [int(word.split(":")[1], 16) for word in words if "=" not in word]
            last = stacks[fields["id"]] = own + last[len(last) - int(fields.get("shares", 0)):]
        elif keyword == "blocks":
            counts[tuple(stacks[fields["stack"]])] += int(fields["allocated"].split(":")[1]) // 256
    return counts


def test_totals_and_top_sites_are_valgrinds(work, command):
    work.measure(*command, heap="exact")
    ours = work.json("heap", "out.txt")
    work.run(need("valgrind"), "--tool=dhat", "--run-libc-freeres=no", "--run-cxx-freeres=no",
             "--read-inline-info=no", "--dhat-out-file=dhat.json", *command)
    dhat = json.loads((work.path / "dhat.json").read_text())
    theirs = [sum(point[key] for point in dhat["pps"]) for key in ("tbk", "tb", "gb", "eb")]
    totals = [ours[key] for key in ("allocations", "allocated_bytes", "peak_bytes", "live_bytes")]
    assert tuple(map(operator.sub, theirs, totals)) in with_page_tables(0, 0, 0, 0)

    # Objects lie elsewhere under valgrind, but on whole pages. Its addresses are in the calls.
    our_sites, their_sites = Counter(), Counter()
    for stack, count in blocks_by_stack(work.path / "out.txt").items():
        our_sites[tuple((address - 1) % 4096 for address in stack[:FRAMES])] += count
    for point in dhat["pps"]:
        frames = [dhat["ftbl"][index] for index in point["fs"][1:FRAMES + 1]]
        their_sites[tuple(int(frame.split(":")[0], 16) % 4096 for frame in frames)] += point["tbk"]
    # It charges a realloc to the site that first allocated the block.
    reallocs = work.calls().get("realloc", 0)
    moved = sum((their_sites - our_sites).values())
    assert moved <= reallocs + OTHER_BLOCKS < ours["allocations"] / 5


def test_totals_and_top_stacks_are_heaptracks(work, command):
    work.measure(*command, heap="exact")
    ours = work.json("heap", "out.txt")
    work.run(need("heaptrack"), "-o", "theirs", *command)
    work.run("heaptrack_print", "-f", *work.path.glob("theirs.*"), "-H", "sizes.txt",
             "--flamegraph-cost-type", "allocations", "-F", "stacks.txt")
    sizes = [[*map(int, line.split())]
             for line in (work.path / "sizes.txt").read_text().splitlines()]
    more = (sum(count for _, count in sizes) - ours["allocations"],
            sum(size * count for size, count in sizes) - ours["allocated_bytes"])
    assert any(more in with_page_tables(*own) for own in HEAPTRACKS_OWN)
    theirs = [int(line.split()[-1]) for line in (work.path / "stacks.txt").read_text().splitlines()]
    assert sorted(blocks_by_stack(work.path / "out.txt").values())[-TOP:] == sorted(theirs)[-TOP:]
