"""Every view of a sampled dump agrees with the report, and marks what the report marks."""
import json
import re

import pytest
from dumps import distribution, function, interval, row, section, thread, write
from harness import findings, functions
from test_html import browser, page  # noqa: F401

MS = 1_000_000
MALLOC = function(0, "malloc", "alloc")
LOCK = "lock id=1 address=0x10 kind=mutex\n"


def sampled(*records, sample=100, settings="", **options):
    return section(*records, clock="net=1", sample=sample, settings=f"stall={5 * MS} {settings}",
                   **options)


def skipped(count, number=0, sample=None):
    return f"skipped function={number} count={count}{f' sample={sample}' if sample else ''}\n"


def stalls(count):
    return row(0, [8 * MS] * count, sample=1, stalls=1)


def mallocs(ticks=200, **options):
    return sampled(MALLOC, thread(), skipped(9900), row(0, [ticks] * 100), **options)


@pytest.mark.parametrize("records", [
    [skipped(9900), row(0, [30] * 100, lock=1, failed=75)],
    [row(0, [30] * 100, lock=1, failed=75, skipped=9900)]], ids=["wrapped", "by name"])
def test_tries_that_were_passed_over_fail_as_often_as_the_others(work, records):
    write(work, sampled(function(0, "pthread_mutex_trylock", "trylock"), LOCK, thread(), *records))
    found = work.json("locks", "out.txt")
    [lock] = found["locks"]
    assert (found["acquisitions"], lock["acquisitions"], lock["failed"]) == (2500, 2500, 7500)
    assert found["acquisitions_estimated"] and lock["acquisitions_estimated"]
    assert work.text("locks", "out.txt").startswith("~2,500 acquisitions")


def test_a_lock_that_no_timed_try_got_may_still_have_been_held(work):
    write(work, sampled(function(0, "pthread_mutex_trylock", "trylock"), LOCK, thread(),
                        skipped(9900), row(0, [30] * 100, lock=1, failed=100)))
    [lock] = work.json("locks", "out.txt")["locks"]
    assert (lock["acquisitions"], lock["hold_ns"], lock["net_hold_ns"]) == (0, None, None)


@pytest.mark.parametrize("contended", [0, 3])
def test_acquisitions_that_no_timed_call_stands_for_are_in_the_total(work, contended):
    write(work, sampled(function(0, "pthread_mutex_lock", "lock"), LOCK, thread(), skipped(5000),
                        row(0, [900] * contended, lock=1, contended=1) if contended else "",
                        sample=10**6))
    shown = work.text("locks", "out.txt")
    assert shown.startswith(f"{5000 + contended:,} acquisitions, {contended} contended")
    assert "No lock's figures have 5,000 of the calls" in shown


def test_a_maximum_of_the_sample_is_marked_in_every_view(work, page):  # noqa: F811
    for records, shown in ([], "~200 ns"), ([stalls(1)], "8.00 ms"):
        write(work, sampled(MALLOC, thread(), skipped(9900), row(0, [200] * 100), *records))
        assert f"200 ns {shown} 10,00" in work.text("top", "--once", "out.txt")
        assert f"max {shown} {shown}" in work.text("diff", "out.txt", "out.txt")
        page.open("report", "out.txt")
        assert page.texts("#functions .chosen td")[7].replace("\u00a0", " ") == shown


def test_the_page_marks_an_unsure_hold(work, page):  # noqa: F811
    write(work, section(function(0, "pthread_mutex_lock", "lock"), LOCK, thread(),
                        row(0, [30] * 100, lock=1, probe_hold=10_000),
                        distribution("hold", [101] * 100), clock="net=1"))
    page.open("report", "out.txt")
    assert [cell[0] for cell in page.texts("#locks td")[6:8]] == ["?", "?"]


def test_a_diff_marks_estimates_and_unsure_figures(work, page):  # noqa: F811
    write(work, mallocs(), name="a")
    write(work, sampled(MALLOC, thread(), skipped(9900), row(0, [200] * 100, probe_total=19_000)),
          name="b")
    shown = work.monitorprof("diff", "a", "b", "--fail-if", "net<50%", status=1).stdout
    assert re.search(r"^total +~2.00 ms +~2.00 ms", shown, re.M)
    assert re.search(r"^net +~2.00 ms +\?100 us", shown, re.M)
    assert "went from ~2.00 ms to ?100 us" in shown and "One call in 100 was timed" in shown
    [malloc] = work.json("diff", "a", "b")["functions"]
    assert [malloc["net_total_ns"][f"{side}_mark"] for side in ("before", "after")] == ["~", "?"]
    assert "before_mark" not in malloc["calls"]
    page.open("diff", "a", "b")
    assert [cell[0] for cell in page.texts("#functions .chosen td")[2:4]] == ["~", "?"]


def test_a_total_of_stalls_alone_is_not_compared_with_a_whole_one(work):
    write(work, mallocs(ticks=10_000), name="a")
    write(work, sampled(MALLOC, thread(), skipped(9999), stalls(1)), name="b")
    found = work.json("diff", "a", "b", "--fail-if", "total<50%")
    assert found["functions"][0]["total_ns"]["after"] is None
    assert found["rules"][0]["outcome"] == "no value"
    assert any(note.startswith("After: ") and "malloc" in note for note in found["notes"])


def test_a_diff_says_which_side_still_has_nested_probes_in_its_net_times(work):
    for name, clock in ("old", ""), ("new", "net=1"):
        write(work, section(function(0, "loop"), function(1, "tiny"), thread(),
                            row(0, [53_020], self=32_020, probe_total=50_020),
                            row(1, [21] * 1000, probe_total=20_000), clock=clock), name=name)
    [note] = work.json("diff", "old", "new")["notes"]
    assert note.startswith("Before: An earlier release recorded this")


def test_an_allocator_time_that_was_not_measured_is_no_zero(work, build):
    found = json.loads(work.monitorprof(
        "compare", "-r", 1, "-a", "glibc MONITORPROF_SAMPLE=1000000000", "--format", "json",
        build("sharing/orders.c"), 50).stdout)
    [glibc] = found["allocators"]
    assert glibc["allocations"] > 0 and glibc["net_total_ns"] is None
    assert any("too few calls" in note for note in found["notes"])


def test_exports_have_the_calls_at_a_rate_that_timed_none(work):
    write(work, sampled(MALLOC, thread(), row(0, [100] * 5), stalls(10), skipped(1985, sample=4096),
                        sample=1, settings="auto=1"))
    metrics = dict(line.rsplit(" ", 1) for line in work.monitorprof(
        "export", "out.txt", "--format", "openmetrics").stdout.splitlines())
    name = 'monitorprof_call_duration_seconds_{}{{function="malloc",object="libc.so.6"{}}}'
    assert metrics[name.format("count", "")] == "2000"
    assert metrics[name.format("bucket", ',le="1e-07"')] == "1990"
    assert float(metrics[name.format("sum", "")]) * 1e9 == pytest.approx(
        functions(work.report())["malloc"]["total_ns"])
    table = work.text("export", "out.txt", "--format", "hgrm")
    assert "100.00 0.500000000000 1990" in table and "Total count = 2000" in table


@pytest.mark.parametrize("slack_ms, told", [(0, "took 8.00 ms"), (4, "took up to 8.00 ms"),
                                            (7, None)])
def test_a_stall_among_few_timed_calls_is_an_outlier(work, slack_ms, told):
    write(work, sampled(MALLOC, thread(), skipped(10**6), row(0, [30] * 100), stalls(1),
                        f"slow function=0 tid=1 start=1 duration={8 * MS} cause=blocked "
                        f"slack={slack_ms * MS}\n", sample=10_000))
    found = findings(work.report(), "outlier")
    assert [told in each for each in found] == ([True] if told else [])


def test_auto_is_advised_where_it_would_help(work):
    def process(probes_ms, **options):
        return sampled(MALLOC, thread(probes=probes_ms * MS), row(0, [100]), **options)

    write(work, process(300, sample=1000))
    assert "measure fewer functions" in work.report()["advice"]
    write(work, process(300, sample=1), process(5, sample=1, settings="auto=1", run=2))
    assert "MONITORPROF_SAMPLE=auto" in work.report()["advice"]


def test_rows_without_net_times_have_a_reason(work):
    write(work, section(MALLOC, thread(), row(0, [100], probe_total=20), interval(0, 0, MS, [100]),
                        clock="net=1"))
    (work.path / "old.txt").write_text("Processor clock: 1000.000\n100\n")
    assert "no net times" not in work.text("report", "out.txt")
    assert "no net times: the probes' time is not recorded by interval" \
        in work.text("report", "out.txt", "--by", "time")
    assert "no net times: the input does not give" in work.text("report", "out.txt", "old.txt")


def test_the_ranks_totals_are_estimates_too(work):
    write(work, mallocs(rank=0), mallocs(rank=1, ticks=100))
    assert "malloc ~1.00 ms ~1.00 ms ~2.00 ms" in work.text("report", "out.txt")
    assert work.report()["imbalance"][0]["estimated"]


def test_a_histogram_of_stalls_alone_says_so(work):
    write(work, sampled(MALLOC, thread(), skipped(9999), stalls(1)))
    assert "malloc (only its stalls)" in work.text("report", "out.txt", "--histogram")


def test_stalls_have_their_true_share_of_every_histogram(work):
    write(work, sampled(MALLOC, thread(), row(0, [100] * 5), stalls(10), skipped(1985, sample=4096),
                        sample=1, settings="auto=1"))
    shown = work.text("report", "out.txt", "--histogram")
    assert "8.00 ms \u2588 . malloc from calls" in shown
    assert re.search(r"100 ns 1,990 99.5% \S+ p50 p90 p99 ", shown)
    assert re.search(r"5.00 ms 10 0.5% \S+ p99.9 ", shown)
    histogram = functions(work.report("--histogram"))["malloc"]["histogram"]
    assert [each["calls"] for each in histogram] == [1990, 10]
    assert work.text("report", "out.txt", "--histogram", "--format", "csv").count(",1990 ") == 1
    assert "100 ns 99.5% " in work.text("diff", "out.txt", "out.txt")
    [compared] = work.json("diff", "out.txt", "out.txt")["functions"]
    assert [calls for _, calls in compared["histogram"]["after"]] == [1990, 10]


@pytest.mark.parametrize("seen", ["", stalls(1)], ids=["nothing", "a stall"])
def test_a_rank_without_a_sample_is_no_idle_one(work, page, seen):  # noqa: F811
    write(work, sampled(MALLOC, thread(), skipped(10_000), seen, rank=0),
          *(mallocs(rank=rank, ticks=10_000) for rank in (1, 2, 3)))
    [found] = work.report()["imbalance"]
    assert (found["min_ns"], found["outliers"], found["untimed_ranks"]) == (100 * MS, [], 1)
    assert f"ranks left out: 1; {found['reason']}" in work.text("report", "out.txt")
    assert "picked no call of a row" not in work.text("report", "out.txt")
    assert "picked no call of a row" in work.text("report", "out.txt", "--by", "rank")
    page.open("report", "out.txt")
    assert found["reason"] in page.text("#ranks")


def test_one_rank_with_a_sample_shows_no_balance(work):
    write(work, sampled(MALLOC, thread(), skipped(10_000), rank=0), mallocs(rank=1))
    [found] = work.report()["imbalance"]
    assert [found[key] for key in ("min_ns", "max_ns", "max_rank")] == [None] * 3
    assert "malloc - - - - ranks left out: 1" in work.text("report", "out.txt")


def test_a_ranks_own_sample_prices_its_calls_at_a_rate_that_timed_none(work):
    write(work, mallocs(rank=0),
          sampled(MALLOC, thread(), row(0, [200] * 100), skipped(9900, sample=4096), rank=1,
                  sample=1, settings="auto=1"))
    [found] = work.report()["imbalance"]
    assert (found["min_ns"], found["max_ns"]) == (2 * MS, 2 * MS)


def test_a_busy_share_from_a_sample_is_marked_in_every_view(work):
    write(work, sampled(function(0, "pthread_mutex_lock", "lock"), LOCK, thread(), skipped(9900),
                        row(0, [30] * 100, lock=1), distribution("hold", [60_000] * 100),
                        row(0, [200 * MS], lock=1, contended=1)))
    for view in ["locks"], ["top", "--once"]:
        assert " ~60.0% " in work.text(*view, "out.txt")
    assert "held about 60.0% of the time" in work.text("report", "out.txt")
