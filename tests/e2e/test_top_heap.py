"""The heap in `top`, from pairs of snapshots that the test writes, and from a real program."""
import json
import os

from harness import tell
from heap_dumps import MIB, blocks, name, process
from test_top_locks import between


def running(*held):
    stacks = "".join(f"stack id={10 + i} 0:{i + 1}\n" for i in range(len(held)))
    return [process(stacks, *(blocks(10 + i, 10**6, live=size) for i, size in enumerate(held)),
                    image=1, pid=os.getpid(), end="running")]


def test_the_lines_that_hold_most_and_those_that_grew_are_shown(work):
    text = " ".join(between(work, running(900, 800, 700, 600, 10),
                            running(900, 750, 700, 600, 40, 5)).split())
    assert (f"heap still allocated change all (resident set: unknown) 2.92 KiB -15 B "
            f"{name(1)} 900 B 0 B {name(2)} 750 B -50 B {name(3)} 700 B 0 B "
            f"{name(5)} 40 B +30 B {name(6)} 5 B +5 B") in text


def test_json_has_the_changes_and_no_resident_set_of_a_stranger_with_that_pid(work):
    heap = json.loads(between(work, running(900, 10), running(800, 40), "--format", "json"))["heap"]
    assert (heap["live_bytes"], heap["change_bytes"], heap["resident_bytes"]) == (840, -70, None)
    assert [(line["caller"], line["change_bytes"]) for line in heap["lines"]] == \
        [(name(1), -100), (name(2), 30)]


def test_a_running_program_has_its_heap_and_its_resident_set(work, build):
    child = work.start(build("heap_report/planted.c"), "stepwise", 30, heap="exact")
    assert child.stdout.readline() == "ready\n"
    assert tell(child) == "grown"
    heap = work.json("top", "out.txt", "--interval", "10ms")["heap"]
    assert [(line["caller"], line["live_bytes"], line["change_bytes"]) for line in heap["lines"]] \
        == [("load_rows", 30 * MIB, 0), ("remember", MIB, 0)]
    with open(f"/proc/{child.pid}/statm") as statm:
        resident = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    assert abs(heap["resident_bytes"] - resident) < MIB < resident / 30


def test_without_a_measured_heap_there_is_no_table(work, build):
    child = work.start(build("heap_report/planted.c"), "stepwise", 1, heap="off")
    assert child.stdout.readline() == "ready\n"
    assert work.json("top", "out.txt", "--interval", "10ms")["heap"] is None
    assert "still allocated" not in work.text("top", "out.txt", "--interval", "10ms")
