"""What comes from a sample, or counts from an attach, says so. On dumps with known contents."""
import json
import re

import pytest
from dumps import distribution, function, row, section, thread, view, write
from harness import functions

MS = 1_000_000
AUTO = f"auto=1 stall={5 * MS}"
MALLOC = function(0, "malloc", "alloc")


def sampled(*records, **options):
    return section(*records, clock="net=1", settings=AUTO, **options)


def one_in_100(number, ticks, **more):
    return (f"skipped function={number} count={99 * len(ticks)} sample=100\n"
            + row(number, ticks, sample=100, **more))


def contention(blames, waiters=1, make=sampled):
    """Site 1 holds the lock for 2 ms in all; site 2 has no row."""
    quick = (one_in_100(0, [30] * 100, lock=1, site=1) + distribution("hold", [200] * 100)
             if make is sampled else
             row(0, [30], lock=1, site=1) + distribution("hold", [2 * MS]))
    return make(function(0, "pthread_mutex_lock", "lock"),
                "site id=1 0:0x1000\nsite id=2 0:0x2000\nlock id=1 address=0x10 kind=mutex\n",
                *(f"blame lock=1 site={site} ticks={ticks} holds=1\n"
                  for site, ticks in blames.items()),
                thread(), quick,
                *(thread(2 + n) + row(0, [sum(blames.values()) // waiters], lock=1, site=1,
                                      contended=1) for n in range(waiters)))


def test_a_blamed_site_without_a_timed_hold_has_a_reason_and_no_figures(work):
    write(work, contention({2: 180 * MS, 0: MS}))
    [lock] = work.json("locks", "out.txt")["locks"]
    missed, unknown, quick = lock["holders"]
    assert missed["hold_ns"] is missed["net_hold_ns"] is unknown["hold_ns"] is None
    assert "passed over" in missed["reason"] and "not seen" in unknown["reason"]
    assert "reason" not in quick and quick["hold_estimated"]
    assert lock["hold_understated"] and lock["net_hold_uncertainty_ns"] >= 180 * MS
    shown = view(work, "locks")
    assert "180 ms - - - - - (unknown) 1.00 ms - - - - -" in shown
    assert f"No times for {missed['site']}: sampling passed over its holds." in shown
    assert "181 ms ?2.00 ms" in shown and "caused 180 ms of waiting, and none of them" in shown


def test_holds_from_a_sample_do_not_look_exact(work):
    write(work, contention({1: MS}))
    shown = view(work, "locks")
    assert "~2.00 ms ~200 ns ~200 ns ~200 ns" in shown
    assert "is not timed, however long" in shown and "was seen" not in shown


@pytest.mark.parametrize("waiters, make, is_understated", [
    (1, sampled, True), (8, sampled, False), (1, section, False)])
def test_blame_shows_up_a_sample_unless_many_waited_at_once(work, waiters, make, is_understated):
    write(work, contention({1: 8 * MS}, waiters, make))
    assert ("hold_understated" in work.json("locks", "out.txt")["locks"][0]) == is_understated
    assert ("too short for that" in view(work, "locks")) == is_understated


def test_a_site_that_was_only_timed_when_contended_may_have_had_other_holds(work):
    write(work, sampled(function(0, "pthread_mutex_lock", "lock"),
                        "lock id=1 address=0x10 kind=mutex\n", thread(),
                        "skipped function=0 count=50 sample=100\n",
                        row(0, [MS], lock=1, contended=1), distribution("hold", [200])))
    [lock] = work.json("locks", "out.txt")["locks"]
    assert lock["hold_estimated"] and lock["acquisitions_estimated"]


def test_a_maximum_is_marked_unless_no_longer_call_can_have_been_missed(work):
    write(work, sampled(function(0, "short"), function(1, "stalled"), function(2, "whole"),
                        thread(), one_in_100(0, [100] * 9 + [200]), one_in_100(1, [100] * 10),
                        row(1, [8 * MS], sample=1, stalls=1), row(2, [250])))
    lines = {line.split()[0]: line
             for line in work.monitorprof("report", "out.txt").stdout.splitlines() if line}
    assert [re.findall(r"\S+ [num]s", lines[name])[-1] for name in ("short", "stalled", "whole")] \
        == ["~200 ns", "8.00 ms", "250 ns"]
    for shown in view(work), view(work, "top", "--once"):
        assert "below that, percentiles and maxima are those of the sample." in shown


@pytest.mark.parametrize("callee", [one_in_100(1, [100] * 10),
                                    row(1, [100] * 10, sample=100, skipped=990)],
                         ids=["wrapped", "by name"])
def test_self_is_an_estimate_if_a_callee_may_have_been_sampled(work, callee):
    write(work, sampled(function(0, "outer"), function(1, "inner"), function(2, "apart"),
                        thread(), row(0, [MS], self=MS - 100_000), callee,
                        thread(2), row(2, [MS])))
    found = functions(work.report("--by", "thread"))
    assert not found["outer"]["estimated"] and "self_estimated" not in found["apart"]
    assert found["outer"]["self_estimated"] and found["outer"]["by"][0]["self_estimated"]
    shown = view(work)
    assert "outer 1 1.00 ms ~900 us" in shown and "apart 1 1.00 ms 1.00 ms" in shown
    assert "can count as its caller's self time" in shown


def test_an_unsure_figure_from_a_sample_is_not_passed_off_as_small(work):
    write(work, sampled(MALLOC, thread(), one_in_100(0, [100] * 10, probe_total=900)))
    assert "Under sampling, the true one may be much larger." in view(work)
    write(work, section(MALLOC, thread(), row(0, [100] * 10, probe_total=900), clock="net=1"))
    assert "? marks" in view(work) and "sampling" not in view(work)


def test_the_cost_of_a_timed_call_is_said_to_be_that_under_sampling(work):
    write(work, sampled(MALLOC, thread(), one_in_100(0, [100])))
    assert "adds 35.0 ns to each timed call under sampling" in view(work)


@pytest.mark.parametrize("least, words", [(1, "all"), (10, "one in 10")])
def test_a_change_of_rate_is_put_in_words(work, least, words):
    write(work, section(MALLOC, thread(), row(0, [100]), one_in_100(0, [100]), sample=least))
    assert f"The share of calls that were timed varied, from {words} to one in 100." in view(work)


def test_a_diff_against_a_sample_warns_of_its_short_calls(work):
    write(work, section(MALLOC, thread(), row(0, [100] * 100)), name="full")
    write(work, sampled(MALLOC, thread(), one_in_100(0, [100])))
    assert "longer in their upper percentiles" in view(work, "diff", "full")


@pytest.mark.parametrize("sample", [1, 50])
def test_compare_owns_up_to_the_sampling_that_it_inherits(work, build, sample):
    words = "compare", "-r", 1, "-a", "glibc", "--", build("sharing/orders.c"), 500
    env = {"MONITORPROF_SAMPLE": str(sample), "MONITORPROF_HEAP": "off"}
    shown = work.text(*words, env=env)
    document = json.loads(work.monitorprof(words[0], "--format", "json", *words[1:],
                                           env=env).stdout)
    [glibc] = document["allocators"]
    assert glibc["estimated"] == functions(glibc)["malloc"]["estimated"] == (sample > 1)
    for said in shown, " ".join(document["notes"]):
        assert ("probed runs of glibc. One call in 50 was timed." in said) == (sample > 1)
    assert ("~" in shown) == (sample > 1)
    assert sample == 1 or not re.search(r"(allocator time|mean|p50|p99) \d", shown)


@pytest.mark.parametrize("attached", [False, True])
def test_ages_after_an_attach_are_not_the_processs(work, attached):
    write(work, section('note kind=attached text="late"\n' * attached, MALLOC, thread(),
                        row(0, [100]), clock=f"reset={300 * MS}", end="running"))
    shown = view(work)
    assert f"300 ms after {'the attach' if attached else 'the process did'}." in shown
    assert ("of 1.00 s since the attach" in shown) == attached
    assert ("attached" in work.report()["processes"][0]) == attached
    assert f"{'attached' if attached else 'running'} for 1.00 s" in view(work, "top", "--once")
