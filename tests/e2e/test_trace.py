"""MONITORPROF_TRACE=all keeps every call, or says how many it could not."""
import platform
from collections import Counter, defaultdict

import pytest
from records import recent_calls, records, traced_calls

FIRST = 100000
MALLOC = 0


@pytest.fixture
def trace(build, work):
    def run(scenario, **options):
        work.measure(build("inside/traced.c"), scenario, trace="all", **options)
        return list(traced_calls(work.path / "out.txt.trace"))
    return run


def lengths_of_sequences(calls):
    """Checks that each thread's planted sizes are all there, in order."""
    sizes = defaultdict(list)
    for call in calls:
        if call.function == MALLOC and call.argument >= FIRST:
            sizes[call.image, call.tid].append(call.argument - FIRST)
    for sequence in sizes.values():
        assert sequence == [i % 10000 for i in range(len(sequence))]
    return sorted(map(len, sizes.values()))


def timed(work):
    return sum(function["timed"] for function in work.report()["functions"])


def dropped(work):
    return sum(line["dropped"] for line in records(work.path / "out.txt", "trace"))


def test_every_call_of_every_thread_and_process_is_there_once(trace, work):
    calls = trace("family")
    assert lengths_of_sequences(calls) == [50, 7000, 20000, 20000]
    assert (len(calls), dropped(work)) == (timed(work), 0)
    assert sum(call.duration for call in calls) == sum(
        row.get("self", 0) for row in records(work.path / "out.txt", "calls"))
    assert (work.path / "out.txt.trace").stat().st_size < 10 * len(calls)


def test_threads_whose_state_is_reused_keep_their_calls(trace):
    assert lengths_of_sequences(trace("short_threads")) == [5] * 400


def test_a_kill_loses_nothing(trace, work):
    calls = trace("killed", status=-9)
    assert calls
    work.monitorprof("ctl", "out.txt", "snapshot", "-o", "whole.txt")
    tail = set(recent_calls(work.path / "whole.txt")) - set(calls)
    assert lengths_of_sequences(calls + sorted(tail, key=lambda call: call.start)) == [5555]


def test_a_new_run_replaces_the_trace(trace):
    trace("family")
    assert lengths_of_sequences(trace("short_threads")) == [5] * 400


def test_what_cannot_be_written_is_counted(build, work):
    work.measure(build("inside/traced.c"), "file_too_large", trace="all")
    path = work.path / "out.txt.trace"
    data = path.read_bytes()
    cut = data.rindex(b"\x89MPB", 0, 50000)
    path.write_bytes(data[:cut] + data[50000:])
    assert dropped(work) == timed(work) - len(list(traced_calls(path))) > 0
    assert f"{dropped(work)} calls could not be written" in (work.path / "out.txt").read_text()


def test_a_program_with_no_descriptor_left_is_traced(trace):
    assert lengths_of_sequences(trace("no_descriptors")) == [20000]


def test_other_threads_never_find_a_descriptor_number_taken(trace):
    assert lengths_of_sequences(trace("watched_descriptors")) == [200000]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it steps with the x86 trap flag")
def test_calls_after_an_abandoned_one_reach_the_trace_at_the_end(build, work):
    work.measure(build("inside/stacks.c"), "jump_at_each_step", trace="all", functions="work_*")
    calls = Counter(call.image for call in traced_calls(work.path / "out.txt.trace"))
    assert set(calls.values()) == {7, 8}
    assert dropped(work) > 0


def test_calls_that_a_signal_handler_abandons_do_not_stop_the_trace(build, work):
    work.measure(build("inside/stacks.c"), "jumps", trace="all", functions="work_*")
    calls = list(traced_calls(work.path / "out.txt.trace"))
    # Each of the 1,000 jumps can come between a call's ring record and its histogram.
    assert 0 <= len(calls) + dropped(work) - timed(work) <= 1000
    assert calls[-1].duration > 10 * sorted(call.duration for call in calls)[len(calls) // 2]
