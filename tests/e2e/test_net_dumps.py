"""Net times, stalls and self-set sampling, on dumps with known contents."""
import csv
import re

import pytest
from dumps import GHZ, distribution, function, interval, row, section, thread, view, write
from harness import functions

MS = 1_000_000
MALLOC = function(0, "malloc", "alloc")
STALL = f"stall={5 * MS}"


def net(*records, **options):
    return section(*records, clock="net=1", **options)


def many(number, count, ticks, **more):
    """A row of equal calls, whose duration starts a bucket."""
    keys = {"function": number, "count": count, "self": count * ticks, **more}
    return (f"calls {' '.join(f'{key}={value}' for key, value in keys.items())}\n"
            f"time sum={count * ticks} min={ticks} max={ticks}\nbuckets {ticks}:{count}\n")


def nested(**options):
    """`loop` makes 1,000 calls of `tiny`, and is mostly their probes."""
    probes = {"probe_total": 50_020, "probe_self": 30_020} if options else {}
    return section(function(0, "loop"), function(1, "tiny"), function(2, "work"), thread(),
                   row(0, [53_020], self=32_020, **probes),
                   row(1, [21] * 1000, probe_total=20_000, probe_self=20_000),
                   row(2, [10_020], probe_total=20, probe_self=20), **options)


def test_the_probes_time_is_nobodys(work):
    write(work, nested(clock="net=1"))
    report = work.report()
    assert [(each["name"], each["total_ns"], each["self_ns"], each["net_total_ns"],
             each["net_self_ns"]) for each in report["functions"]] == [
        ("work", 10_020, 10_020, 10_000, 10_000), ("loop", 53_020, 32_020, 3000, 2000),
        ("tiny", 21_000, 21_000, 1000, 1000)]
    assert (report["total_ns"], report["net_total_ns"]) == (63_040, 13_000)
    assert list(functions(work.report("--sort", "self"))) == ["work", "loop", "tiny"]
    shown = view(work)
    assert "work 1 10.0 us 10.0 us 10.0 us" in shown and "loop 1 53.0 us ?3.00 us ?2.00 us" in shown
    assert "? marks" in shown and "63.0 us (?13.0 us net)" in shown
    assert "? marks" not in view(work, "report", "-f", "work")
    assert work.monitorprof("export", "out.txt", "--format", "folded").stdout.splitlines() == [
        "(other callers);loop 2000", "(other callers);tiny 1000", "(other callers);work 10000"]
    assert "loop ?3.00 us" in view(work, "top", "--once")


def test_csv_gains_its_columns_at_the_end(work):
    write(work, nested(clock="net=1"))
    titles, first, *_ = csv.reader(
        work.monitorprof("report", "out.txt", "--format", "csv").stdout.splitlines())
    assert titles[-6:] == ["max_ns", "estimated", "net_total_ns", "net_self_ns",
                           "net_total_uncertainty_ns", "net_self_uncertainty_ns"]
    assert first[-4:-2] == ["10000", "10000"] and 0 < float(first[-1]) < 20


def test_an_older_dump_loses_its_own_probes_and_owns_up_to_the_rest(work):
    write(work, nested())
    found = functions(work.report())
    assert (found["tiny"]["net_total_ns"], found["loop"]["net_self_ns"]) == (1000, 32_000)
    assert found["work"]["net_total_uncertainty_ns"] < 20
    assert 35_000 <= found["loop"]["net_total_uncertainty_ns"] < 36_000
    assert 15_000 <= found["loop"]["net_self_uncertainty_ns"] < 16_000
    assert "An earlier release recorded this" in view(work)


def test_without_the_probes_time_there_is_a_reason_and_no_figure(work):
    write(work, net(MALLOC, thread(), row(0, [100]), interval(0, 0, MS, [100])))
    (work.path / "old.txt").write_text("Processor clock: 1000.000\n100\n")
    for report, reason in ((work.report("--from", "0"), "by interval"),
                           (work.report(dump="old.txt"), "does not give")):
        [only] = report["functions"]
        assert only["total_ns"] == 100 and reason in only["net_reason"]
        assert only["net_total_ns"] is only["net_self_ns"] is report["net_total_ns"] is None


def test_rows_are_weighted_and_added_before_they_are_clipped(work):
    write(work, net(MALLOC, thread(), "skipped function=0 count=18\n",
                    row(0, [100], self=10, size=4, probe_total=60, probe_self=40),
                    row(0, [300], self=70, size=5, probe_total=80, probe_self=20, recursive=100,
                        probe_recursive=30), sample=10))
    [malloc] = work.report("--by", "size")["functions"]
    assert (malloc["net_total_ns"], malloc["net_self_ns"]) == (1900, 200)
    assert [each["net_self_ns"] for each in malloc["by"]] == [0, 500]


@pytest.mark.parametrize("passed_over, share", [("", 0.5), ("skipped function=1 count=9\n", 1)])
def test_probes_are_less_sure_on_a_thread_that_samples(work, passed_over, share):
    write(work, net(function(0, "loop"), function(1, "tiny"), thread(), passed_over,
                    row(0, [9000], probe_total=1000, probe_self=1000)))
    report = work.report()
    assert functions(report)["loop"]["net_total_uncertainty_ns"] == 1000 * share
    assert report["net_total_uncertainty_ns"] == 1000 * share


def test_a_run_with_no_timed_call_has_no_total(work):
    write(work, net(MALLOC, thread(), "skipped function=0 count=99\n", sample=100))
    report = work.report()
    assert report["total_ns"] is report["net_total_ns"] is None


def test_failures_stand_for_those_that_were_passed_over(work):
    write(work, net(function(0, "pthread_mutex_trylock", "trylock"), thread(),
                    "skipped function=0 count=9900\n", row(0, [30] * 100, failed=75), sample=100))
    assert work.report()["functions"][0]["failed"] == 7500


def test_the_uncertainty_has_the_samples_standard_error(work):
    write(work, net(MALLOC, thread(), "skipped function=0 count=9900\n", row(0, [200] * 100),
                    sample=100))
    [malloc] = work.report()["functions"]
    assert malloc["net_total_uncertainty_ns"] == pytest.approx(malloc["net_total_ns"] / 10, 0.01)


def allocating(probes):
    new = function(1, "_Znwm", "alloc", "libstdc++.so.6")
    return net(MALLOC, new, thread(probes=probes),
               many(1, 10**6, 100, self=0, probe_total=20 * MS),
               many(0, 10**6, 100, forwarded=1, probe_total=20 * MS, probe_self=20 * MS))


def test_an_allocation_counts_once_and_its_share_is_of_the_run_less_the_measuring(work):
    write(work, allocating(probes=50 * MS))
    assert not work.report()["findings"]
    write(work, allocating(probes=500 * MS))
    report = work.report()
    malloc = functions(report)["malloc"]
    assert malloc["calls"] == malloc["forwarded"] == 10**6
    assert [each["text"] for each in report["findings"]] == [
        "1,000,000 calls to allocate and free took 80.0 ms, not counting the probe, in a run of "
        "1.00 s (500 ms net)."]


def test_one_long_call_in_a_sample_is_no_habit_of_allocating(work):
    write(work, net(MALLOC, thread(), "skipped function=0 count=99000\n",
                    row(0, [30] * 999 + [4 * MS]), sample=100))
    report = work.report()
    assert report["functions"][0]["net_total_ns"] > 400 * MS and not report["findings"]


@pytest.mark.parametrize("cause, is_found", [("preempted", False), ("blocked", True)])
def test_waiting_for_a_cpu_is_the_probes_too(work, cause, is_found):
    """Probes are nine tenths of the quick calls, and so where most of the waiting began."""
    write(work, net(MALLOC, thread(), many(0, 10**6, 50, probe_self=45 * MS),
                    row(0, [10 * MS] * 20),
                    f"slow function=0 tid=1 start=1 duration={10 * MS} cause={cause}\n"))
    assert ("allocation" in [each["kind"] for each in work.report()["findings"]]) == is_found


def test_the_allocation_finding_accounts_for_what_it_leaves_of_the_tables_net(work):
    write(work, net(MALLOC, thread(), many(0, 10**6, 200, probe_self=100 * MS),
                    row(0, [2**23] * 50),
                    f"slow function=0 tid=1 start=1 duration={2**23} cause=preempted\n"))
    report = work.report()
    assert report["functions"][0]["net_self_ns"] == pytest.approx(519.4 * MS, 0.001)
    assert "took about 310 ms, not counting the probe or its share of the waiting for a CPU " \
        "(210 ms of their net time)" in report["findings"][0]["text"]


def process(start_ms, length_ms, *probes_ms, **options):
    return net(MALLOC, *(thread(tid, probes=each * MS) + row(0, [100])
                         for tid, each in enumerate(probes_ms, 1)),
               after_ns=start_ms * MS, elapsed=length_ms * MS, **options)


@pytest.mark.parametrize("processes, measuring_ms", [
    ([(0, 1000, 300)], 300),
    ([(0, 1000, *[20] * 64)], 20),
    ([(0, 1000, 50)] * 8, 50),
    ([(0, 1000, 0), *((100 * n, 100, 40) for n in range(10))], 400),
    ([(0, 1000, 100), (200, 400, 80), (300, 100, 50), (500, 200, 60)], 200),
], ids=["one thread", "threads", "side by side", "in turn", "overlapping"])
def test_measuring_that_took_a_tenth_of_the_run_is_told(work, processes, measuring_ms):
    write(work, *(process(*each) for each in processes))
    report = work.report()
    assert report["measuring_ns"] == pytest.approx(measuring_ms * MS)
    told = f"Measuring took about {measuring_ms // 10}% of the run. MONITORPROF_SAMPLE=auto"
    assert (told in view(work)) == (told in report.get("advice", "")) == (measuring_ms > 100)


def test_auto_is_not_advised_to_those_who_use_it(work):
    write(work, process(0, 1000, 300, settings="auto=1"))
    assert "took about 30%" in view(work) and "MONITORPROF_SAMPLE" not in view(work)


def stalls(count, **more):
    return row(0, [8 * MS] * count, sample=1, stalls=1, **more)


def test_under_auto_each_rate_has_its_weight_and_stalls_have_none(work):
    write(work, net(MALLOC, thread(), row(0, [200] * 100), row(0, [100] * 100, sample=64),
                    "skipped function=0 count=6300 sample=64\n", stalls(2),
                    settings=f"auto=1 {STALL}"))
    report = work.report()
    [malloc], [recorded] = report["functions"], report["processes"]
    assert (malloc["calls"], malloc["stalls"], malloc["total_ns"]) == (6502, 2, 16_660_000)
    assert (malloc["p50_ns"], malloc["p999_ns"], malloc["max_ns"]) == (100, 200, 8 * MS)
    assert [recorded[key] for key in ("sample", "auto_sample", "most_sample", "stall_ns")] == [
        1, True, 64, 5 * MS]
    for shown in view(work), view(work, "top", "--once"):
        assert "Automatic sampling timed fewer calls" in shown and "down to one in 64" in shown
        assert "Every call of 5.00 ms or more was seen;" in shown
    assert "as few as one in 64, and those that waited for a lock or took 5.00 ms" \
        in work.monitorprof("export", "out.txt", "--format", "chrome").stderr


def test_stalls_do_not_look_like_a_change_of_rate(work):
    write(work, net(MALLOC, thread(), row(0, [100]), "skipped function=0 count=99\n", stalls(1),
                    interval(0, 0, GHZ, [8 * MS], sample=1, stalls=1), sample=100, settings=STALL))
    assert "least_sample" not in work.report()["processes"][0]
    assert "One call in 100 was timed." in view(work)


def test_no_length_is_promised_if_one_process_could_miss_any(work):
    records = MALLOC, thread(), row(0, [100]), "skipped function=0 count=99\n"
    write(work, net(*records, sample=100, settings=STALL), section(*records, sample=100))
    assert "was seen" not in view(work) and "maxima are those of the sample" in view(work)


def test_stalls_neither_price_nor_outnumber_the_calls_that_were_not_picked(work):
    write(work, net(MALLOC, thread(), row(0, [100] * 5), stalls(10),
                    "skipped function=0 count=1985 sample=4096\n", settings=f"auto=1 {STALL}"))
    [malloc] = work.report()["functions"]
    assert malloc["total_ns"] == 80 * MS + 1990 * 100 == 2000 * malloc["mean_ns"]
    assert [malloc[key] for key in ("p50_ns", "p99_ns", "p999_ns")] == [100, 100, 8 * MS]


@pytest.mark.parametrize("skipped", ["skipped function=0 count=1990\n",
                                     row(0, [], skipped=1990)], ids=["wrapped", "by name"])
def test_stalls_alone_are_not_passed_off_as_typical(work, skipped):
    write(work, net(MALLOC, thread(), stalls(10), skipped,
                    interval(0, 0, GHZ, [8 * MS] * 10, sample=1, stalls=1),
                    sample=10_000, settings=STALL))
    [malloc] = work.report("--by", "time", "--by", "caller")["functions"]
    assert (malloc["calls"], malloc["total_ns"], malloc["p999_ns"]) == (2000, 80 * MS, 8 * MS)
    for each in malloc, malloc["by_time"][0], malloc["by_caller"][0]:
        assert each["only_stalls"] and each["max_ns"] == 8 * MS
        assert each["p99_ns"] is each["mean_ns"] is each["net_total_uncertainty_ns"] is None
    assert "Only the stalls of malloc were timed" in view(work)
    assert "_bucket" not in view(work, "export", "--format", "openmetrics")


def holding(holds, probes, **options):
    return section(function(0, "pthread_mutex_lock", "lock"), "lock id=1 address=0x10 kind=mutex\n",
                   thread(), row(0, [30] * len(holds), lock=1, probe_hold=probes),
                   distribution("hold", holds), **options)


def test_holds_are_net_in_the_text_and_both_in_json(work):
    write(work, holding([250] * 99 + [100_150], 15_000, clock="net=1"))
    [lock] = work.json("locks", "out.txt")["locks"]
    for each in lock, lock["holders"][0]:
        assert (each["hold_ns"], each["hold"]["p50_ns"]) == (124_900, 250)
        assert (each["net_hold_ns"], each["net_hold"]["p50_ns"]) == (109_900, 100)
        assert each["net_hold"]["max_ns"] == 100_000
    assert re.search(r"110 us 0 ns <0.1% - - 100 ns 100 ns .*Holds are net", view(work, "locks"))
    write(work, holding([101] * 100, 10_000, clock="net=1"))
    assert re.search(r"\?100 ns 0 ns <0.1% - - \?1.00 ns .*\? marks", view(work, "locks"))


def test_probes_that_short_holds_cannot_have_had_come_off_the_long_ones(work):
    write(work, holding([40] * 99 + [100_000], 83_168, clock="net=1"))
    hold = work.json("locks", "out.txt")["locks"][0]["net_hold"]
    assert (hold["p50_ns"], hold["max_ns"]) == pytest.approx((8, 20_000))


def test_an_older_dumps_holds_are_shown_as_measured(work):
    write(work, holding([250] * 100, 0))
    [lock] = work.json("locks", "out.txt")["locks"]
    assert lock["net_hold_ns"] is lock["net_hold"] is None
    assert re.search(r"25.0 us 0 ns <0.1% - - 250 ns .*include the probes' time",
                     view(work, "locks"))


def test_a_rule_on_net_time_is_blind_to_the_probes(work):
    for name, probes, settings in ("a", 100, ""), ("b", 900, "auto=1"):
        write(work, net(MALLOC, thread(), row(0, [1000 + probes], probe_total=probes),
                        settings=settings), name=name)
    work.monitorprof("diff", "a", "b", "--fail-if", "total>10%", status=1)
    shown = work.monitorprof("diff", "a", "b", "--fail-if", "net>10%").stdout
    assert re.search(r"^net +1.00 us +1.00 us", shown, re.M) and "sampled differently" in shown
