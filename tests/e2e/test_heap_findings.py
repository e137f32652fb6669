"""What `report` says of the heap, and what it keeps quiet about."""
import re
import signal

import dumps
import pytest
from harness import findings, need
from heap_dumps import MIB, SECOND, blocks, following, name, point, process

PLANTED = "heap_report/planted.c"
KINDS = "memory_at_death", "heap_growth", "heap_peak", "temporaries"


def found(work, *sections, options=()):
    dumps.write(work, *sections)
    return {each["kind"]: each for each in work.report(*options)["findings"]
            if each["kind"] in KINDS}


@pytest.fixture
def named(work, build):
    """Records that define stack 11, in load_rows, and stack 12, in remember."""
    program = build(PLANTED, "-Wl,--build-id=none")
    starts = {words[-1]: words[0] for words in
              map(str.split, work.run("nm", program).stdout.splitlines())}
    return (f'module id=1 path="{program}" size={program.stat().st_size} '
            f"modified_ns={program.stat().st_mtime_ns}\n"
            + "".join(f"stack id={number} 1:{int(starts[function], 16) + 1}\n"
                      for number, function in [(11, "load_rows"), (12, "remember")]))


def steady(seconds):
    return seconds * MIB


def test_a_line_that_keeps_growing_is_named_beside_a_larger_one_that_does_not(work):
    finding = found(work, process(following(1, lambda _: 9 * MIB), following(2, steady),
                                  end="running"))["heap_growth"]
    assert finding["text"].startswith(f"{name(0x200)} keeps growing, by 1 MiB a second")
    assert "8 MiB of it is still allocated" in finding["text"]
    assert finding["command"] == "monitorprof heap --sort live --stacks out.txt"


def test_growth_that_began_late_is_found(work):
    late = following(1, lambda seconds: max(seconds - 4.5, 0) * MIB)
    assert "by 1 MiB a second" in found(work, process(late))["heap_growth"]["text"]


@pytest.mark.parametrize("section", [
    pytest.param(process(following(1, lambda seconds: min(seconds, 6) * MIB)), id="a full cache"),
    pytest.param(process(following(1, lambda seconds: 20 * MIB * (1 - 0.6**seconds))),
                 id="a cache that levels off"),
    pytest.param(process(following(1, steady, live=0)), id="built and freed"),
    pytest.param(process(following(1, steady), elapsed=10 * SECOND), id="flat since"),
    pytest.param(process(following(1, lambda seconds: (seconds > 7) * 9 * MIB)), id="one step"),
    pytest.param(process(following(1, lambda seconds: seconds * 1000)), id="a trickle"),
    pytest.param(process(following(1, steady), hz=100 * SECOND), id="a moment"),
    pytest.param(process(following(1, steady), end="exec"), id="replaced"),
    pytest.param(process(following(1, steady), heap="misses_frees=1"), id="frees missed"),
    pytest.param(process(following(1, lambda seconds: (20 + seconds) * MIB, size=2**32, gap=2**18),
                         heap=f"gap={2**18}"), id="noise")])
def test_what_only_looks_like_growth_is_no_finding(work, section):
    assert found(work, section) == {}


def test_a_real_service_that_grows_is_found(work, build):
    work.measure(build(PLANTED), "service", 1500)
    text, = findings(work.report(), *KINDS)
    assert text.startswith("remember (planted.c:") and "keeps growing" in text


@pytest.mark.parametrize("first, second, is_found", [(90, 10, True), (50, 50, False),
                                                     (9, 1, False)])
def test_a_large_peak_with_one_owner(work, named, first, second, is_found):
    result = found(work, process(named, blocks(11, first * MIB, peak=first * MIB),
                                 blocks(12, second * MIB, peak=second * MIB)))
    assert list(result) == ["heap_peak"] * is_found
    if is_found:
        assert re.search(r"at 100 MiB .* load_rows .* held 90.0%", result["heap_peak"]["text"])


def test_an_owner_without_a_name_may_be_a_wrapper_and_is_no_finding(work):
    assert found(work, process(blocks(1, 90 * MIB, peak=90 * MIB))) == {}


@pytest.mark.parametrize("temporary, others, seconds, is_found", [
    (10**6, 1000, 1, True), (10**5, 1000, 0.1, False), (10**6, 2 * 10**6, 1, False),
    (10**6, 1000, 3600, False)])
def test_a_mass_of_temporaries_from_one_line(work, named, temporary, others, seconds, is_found):
    result = found(work, process(named, blocks(11, 10**7, temporary, temporary=temporary),
                                 blocks(12, 10**7, others), elapsed=int(seconds * SECOND)))
    assert list(result) == ["temporaries"] * is_found
    if is_found:
        assert re.match(r"load_rows .* made 1,000,000 temporary", result["temporaries"]["text"])


def test_among_processes_the_command_chooses_the_one_meant(work, named):
    finding = found(work, *(process(named, blocks(11, mib * MIB, peak=mib * MIB), pid=mib)
                            for mib in (40, 80, 60)), options=["--wrappers", "x*"])["heap_peak"]
    assert finding["text"].startswith("Pid 80: ")
    assert finding["command"] == "monitorprof heap --pid 80 out.txt --wrappers 'x*'"


@pytest.mark.parametrize("mode", ["sampled", "exact"])
def test_after_sigkill_the_first_finding_is_who_held_the_memory(work, build, mode):
    child = work.start(build(PLANTED), "killed", 100, heap=mode)
    assert child.stdout.readline() == "full\n"
    child.send_signal(signal.SIGKILL)
    assert child.wait() == -signal.SIGKILL
    report = work.report()
    first = report["findings"][0]
    assert findings(report, *KINDS) == [first["text"]] and first["kind"] == "memory_at_death"
    assert "still allocated: load_rows (planted.c:" in first["text"]
    document = work.json(*first["command"].split()[1:])
    assert abs(document["live_bytes"] - 102 * MIB) <= 3 * document["live_error_bytes"]
    assert document["sites"][0]["caller"] == "load_rows"


def test_a_death_with_most_memory_elsewhere_says_so(work):
    result = found(work, process(blocks(1, 2 * MIB, live=2 * MIB), point(1, 2 * MIB, 900 * MIB),
                                 blocks(2, 50 * MIB, live=50 * MIB, mapped=1), end="killed"))
    assert result["memory_at_death"]["text"] == (
        f"When the process died, 2 MiB was still allocated: {name(0x100)} held 2 MiB. Besides, "
        f"50 MiB was still mapped: {name(0x200)} held 50 MiB. That is the lesser part of the "
        "900 MiB that were resident.")
    assert found(work, process(blocks(1, 4096, live=4096), end="killed")) == {}


@pytest.mark.parametrize("command", [
    ["ls", "-lR", "/usr/include"], ["/usr/bin/python3", "-c", "import argparse, decimal, json"],
    ["sqlite3", ":memory:", "create table t as select value, hex(randomblob(20)) as x from "
     "generate_series(1, 50000); create index i on t(x)"]], ids=lambda command: command[0])
def test_ordinary_programs_raise_no_alarm(work, command):
    work.measure(need(command[0]), *command[1:])
    assert work.json("heap", "out.txt")["allocated_bytes"] > 0
    assert findings(work.report(), *KINDS) == []
