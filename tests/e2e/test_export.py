"""Most consumers exit with 0 on a damaged file, so each test compares the values they print."""
import json
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import dumps
import pytest
from harness import MONITORPROF, PROGRAMS, ROOT, functions, need

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ORDERS = 3000
AWKWARD = 'f<[u8; 4]> "x"\\\n stage 2'


def installed(path):
    return path if Path(path).exists() else pytest.skip(f"{path} is not installed")


def export(work, kind, *options, dump="out.txt", **more):
    return work.monitorprof("export", dump, "--format", kind, *options, **more)


def quietly(work, *command, **options):
    result = work.run(*command, **options)
    assert result.stderr == ""
    return result.stdout


def awkward_dump(work):
    dumps.write(work, dumps.section(dumps.function(0, AWKWARD.encode() + b"\xff 7"), dumps.thread(),
                                    dumps.row(0, [100, 200])))


@pytest.fixture
def orders(work, build):
    return lambda **settings: work.measure(build("sharing/orders.c"), ORDERS, 'a"<b>', **settings)


def pprof(work, *options):
    export(work, "pprof", "-o", "out.pb.gz")
    return quietly(work, need("go"), "tool", "pprof", "-symbolize=none", "-nodefraction=0",
                   *options, "out.pb.gz")


def top(work, *options):
    """Flat and cumulative values by name."""
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.+)$",
                      pprof(work, "-top", *options), re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def callers_net_self(function):
    """Each is clipped at 0, so they can add up to more than the function's."""
    return sum(caller["net_self_ns"] for caller in function["by"])


def test_pprof_reads_calls_times_and_inlined_callers(work, orders):
    orders(depth=2)
    calls = top(work, "-sample_index=calls")
    assert calls["malloc"][0] == 4 * ORDERS
    assert calls["take_order"] == (0, 8 * ORDERS)
    assert calls["new_label (inline)"] == (0, 2 * ORDERS)
    times = top(work, "-unit=ns")
    for name, function in functions(work.report("--by", "caller")).items():
        assert times.get(name, [0])[0] == pytest.approx(callers_net_self(function), abs=5)
    assert re.search(r"malloc\n +new_label \(inline\)\n +take_order\n +clerk\n",
                     pprof(work, "-traces"))


def test_pprof_reads_counters(work):
    counted = dumps.row(0, [100, 200]) + dumps.distribution("event id=0", [3, 4])
    dumps.write(work, dumps.section('counter id=0 name="page-faults" read=syscall\n',
                                    dumps.function(0, "malloc"), dumps.thread(), counted))
    assert top(work, "-sample_index=page-faults")["malloc"] == (7, 7)


def flames(work, *options):
    script = installed("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    picture = quietly(work, "perl", script, "--minwidth", 0, "--countname", "n",
                      input=export(work, "folded", *options).stdout)
    totals = Counter()
    for name, value in re.findall(r"<title>(.*?) \(([\d,]+) n, [\d.]+%\)</title>", picture):
        totals[name] += int(value.replace(",", ""))
    return totals


def test_flamegraph_reads_folded_stacks(work, orders):
    orders(depth=2)
    folded = export(work, "folded", "--weight", "calls", "-f", "malloc").stdout
    from_clerk = Counter()
    for stack, calls in (line.rsplit(" ", 1) for line in folded.splitlines()):
        from_clerk[stack[stack.index("clerk"):]] += int(calls)
    assert from_clerk == {"clerk;take_order;malloc": 2 * ORDERS,
                          "clerk;take_order;new_label;malloc": 2 * ORDERS}
    totals = flames(work)
    measured = functions(work.report("--by", "caller"))
    for name in ("malloc", "free", "pthread_mutex_lock"):
        assert totals[name] == pytest.approx(callers_net_self(measured[name]), abs=5)


def test_an_awkward_name_stays_one_frame(work):
    awkward_dump(work)
    totals = flames(work)
    assert len(totals) == 3 and set(totals.values()) == {260}


def test_hgrm_is_the_table_that_hdrhistogram_prints(work):
    jar = installed("/usr/share/java/hdrhistogram.jar")
    rng = random.Random(1)
    values = [round(rng.lognormvariate(6, 1.5)) + 1 for _ in range(5000)]
    dumps.write(work, dumps.mallocs(values))
    theirs = quietly(work, need("java"), "-cp", jar, PROGRAMS / "sharing/Percentiles.java",
                     input=" ".join(map(str, values))).splitlines()
    ours = export(work, "hgrm").stdout.splitlines()
    mean = -3  # exact in ours, and from the buckets in theirs
    assert ours[:mean] + ours[mean + 1:] == theirs[:mean] + theirs[mean + 1:]
    figures = [list(map(float, re.findall(r"[\d.]+", lines[mean]))) for lines in (ours, theirs)]
    assert figures[0] == pytest.approx(figures[1], rel=0.005)


def test_hgrm_of_a_real_run_names_its_function(work, orders):
    orders()
    assert "-f chooses another" in export(work, "hgrm").stderr
    rows = [line.split() for line in export(work, "hgrm", "-f", "malloc").stdout.splitlines()]
    median = next(float(row[0]) for row in rows[2:] if float(row[1]) == 0.5)
    assert median == pytest.approx(functions(work.report())["malloc"]["p50_ns"], rel=0.01, abs=1)
    assert rows[-4][2] == str(4 * ORDERS)
    assert "no measured function" in export(work, "hgrm", "-f", "mallco", status=2).stderr


def metrics(work, *options):
    """Samples, once both dialects' parsers have accepted them."""
    parser = pytest.importorskip("prometheus_client.openmetrics.parser")
    export(work, "openmetrics", "-o", "out.prom", *options)
    text = (work.path / "out.prom").read_text()
    promtool = shutil.which("promtool") or installed(CACHE / "monitorprof/promtool")
    assert quietly(work, promtool, "check", "metrics", input=text) == ""
    return [sample for family in parser.text_string_to_metric_families(text)
            for sample in family.samples]


def value_of(samples, name, **labels):
    (value,) = [sample.value for sample in samples if sample.name == f"monitorprof_{name}"
                and labels.items() <= sample.labels.items()]
    return value


def test_metrics_of_a_running_program(work, build):
    child = work.start(build("sharing/orders.c"), ORDERS)
    assert child.stdout.readline() == "done\n"
    samples = metrics(work, "--label", "service=shop")
    assert value_of(samples, "calls_total", function="malloc", service="shop") == 4 * ORDERS
    assert value_of(samples, "call_duration_seconds_count", function="malloc") == 4 * ORDERS
    assert value_of(samples, "processes", state="running") == 1


def test_metrics_have_cumulative_buckets_in_seconds_and_exact_names(work):
    awkward_dump(work)
    samples = metrics(work)
    assert [value_of(samples, "call_duration_seconds_bucket", le=bound)
            for bound in ("5e-08", "1e-07", "2.5e-07", "+Inf")] == [0, 1, 2, 2]
    assert value_of(samples, "call_duration_seconds_sum", function=AWKWARD + "\ufffd 7") == 3e-7
    assert "taken" in export(work, "openmetrics", "--label", "le=1", status=2).stderr


def devtools_threads(work):
    installed(ROOT / "tests/web/node_modules/@paulirish/trace_engine")
    return json.loads(quietly(work, need("node"), ROOT / "tests/web/read_trace.js", "trace.json"))


def test_devtools_reads_every_call_of_a_full_trace(work, orders):
    orders(trace="all", functions="@alloc,take_order")
    assert export(work, "chrome", "-o", "trace.json").stderr == ""
    threads = devtools_threads(work)
    assert [thread["depth"] for thread in threads if thread["name"] == 'a"<b>'] == [2, 2]
    for name, function in functions(work.report()).items():
        lengths = [us for thread in threads for called, us in thread["calls"] if called == name]
        assert len(lengths) == function["calls"]
        excess = sum(lengths) * 1000 - function["total_ns"]
        # On the timeline, an outer call also spans the probe's pauses to write the trace.
        assert excess > -len(lengths) and (name == "take_order" or excess < len(lengths))

    events = [event for event in json.loads((work.path / "trace.json").read_text())["traceEvents"]
              if event["ph"] == "X"]
    assert Counter(event["args"]["size"] for event in events if event["name"] == "malloc") \
        == {24: 2 * ORDERS, 3000: 2 * ORDERS}
    for tid in {event["tid"] for event in events}:
        ends = []
        for start, length in sorted((round(event["ts"] * 1000), -round(event["dur"] * 1000))
                                    for event in events if event["tid"] == tid):
            ends = [end for end in ends if end > start] + [start - length]
            assert ends == sorted(ends, reverse=True), "calls overlap without nesting"


def test_without_a_trace_chrome_gets_the_rings_and_says_so(work, orders):
    orders()
    assert "latest calls" in export(work, "chrome", "-o", "trace.json").stderr
    assert "latest calls only" in (work.path / "trace.json").read_text()
    assert 0 < sum(len(thread["calls"]) for thread in devtools_threads(work)) < 8 * ORDERS
    assert "MONITORPROF_TRACE=all" in export(work, "cycles", "-f", "malloc", status=2).stderr


def test_cycles_read_back_as_the_same_function_even_after_a_move(work, orders):
    orders(trace="all")
    malloc = functions(work.report())["malloc"]
    for suffix in ("", ".trace"):
        (work.path / f"out.txt{suffix}").rename(work.path / f"moved{suffix}")
    export(work, "cycles", "-f", "malloc", "-o", "cycles.txt", dump="moved")
    first, *lines = (work.path / "cycles.txt").read_text().splitlines()
    assert re.fullmatch(r"Processor clock: \d+\.\d{3}", first)
    assert all(line == f"{int(line):20}" for line in lines)
    (again,) = work.report(dump="cycles.txt")["functions"]
    for field in ("calls", "total_ns", "max_ns"):
        assert again[field] == pytest.approx(malloc[field], rel=1e-5)


def test_a_killed_run_loses_no_call(work, build):
    child = work.start(build("sharing/orders.c"), ORDERS, trace="all")
    child.stdout.readline()
    child.kill()
    child.wait()
    assert export(work, "cycles", "-f", "malloc").stdout.count("\n") == 1 + 4 * ORDERS


def test_another_runs_trace_is_refused(work, orders):
    orders(trace="all")
    (work.path / "out.txt").rename(work.path / "old.txt")
    orders(trace="all")
    assert "replaced" in export(work, "cycles", "-o", "kept", dump="old.txt", status=2).stderr
    assert not list(work.path.glob("kept*"))


def test_a_trace_is_streamed(work, build):
    def peak_kib(count):
        work.measure(build("sharing/orders.c"), count, trace="all")
        return int(work.run(need("time"), "-f", "%M", MONITORPROF, "export", "out.txt", "--format",
                            "cycles", "-f", "malloc", "-o", "/dev/null").stderr)

    small, large = peak_kib(ORDERS), peak_kib(300_000)
    assert (large - small) * 1024 < (work.path / "out.txt.trace").stat().st_size / 4


def holds(work, *options):
    """Each span's lock, caller, start and end in nanoseconds."""
    events = json.loads(export(work, "chrome", *options).stdout)["traceEvents"]
    edges = [event for event in events if event["cat"] == "hold"]
    pairs = list(zip(edges[::2], edges[1::2]))
    assert all((b["ph"], e["ph"], b["id"]) == ("b", "e", e["id"]) for b, e in pairs)
    return [(b["name"], b["args"].get("caller", "").split(" ")[0], round(b["ts"] * 1000),
             round(e["ts"] * 1000)) for b, e in pairs]


def test_hold_spans_agree_with_the_locks_view(work, orders):
    orders(trace="all")
    spans = sorted(holds(work), key=lambda span: span[2])
    assert [span[:2] for span in spans] == [("ledger_lock", name)
                                            for name in ("audit", "clerk", "clerk")]
    assert all(first[3] <= second[2] for first, second in zip(spans, spans[1:]))
    (lock,) = work.json("locks", "out.txt")["locks"]
    assert sum(end - start for *_, start, end in spans) == pytest.approx(lock["hold_ns"], rel=0.2)


def test_hold_spans_skip_failed_tries_recursion_and_condition_waits(work):
    roles = {"mutex_lock": "lock", "mutex_trylock": "trylock", "mutex_unlock": "unlock",
             "cond_wait": "wait", "barrier_wait": "wait"}
    lock, attempt, unlock, wait, barrier = range(5)
    calls = [(attempt, 1), (attempt, 2), (lock, 1), (lock, 1), (unlock, 1), (barrier, 9), (wait, 8),
             (unlock, 1), (attempt, 3), (unlock, 3), (unlock, 4)]
    ring = " ".join(f"{function}:0:{100 * i}:10:{address}"
                    for i, (function, address) in enumerate(calls))

    def write(**options):
        dumps.write(work, dumps.section(
            *(dumps.function(i, f"pthread_{name}", roles[name]) for i, name in enumerate(roles)),
            dumps.thread(), *(dumps.row(i, [10]) for i in range(5)), f"recent {ring}\n", **options))

    write()
    assert holds(work) == [("lock at 0x1", "", 210, 600), ("lock at 0x1", "", 610, 700),
                           ("lock at 0x3", "", 810, 900)]
    assert holds(work, "-f", "*mutex*") == []
    write(sample=10)
    assert holds(work) == []


def test_a_thread_may_hold_any_number_of_locks(work):
    calls = [(function, address) for function in (0, 1) for address in range(1, 1001)]
    dumps.write(work, dumps.section(
        dumps.function(0, "pthread_mutex_lock", "lock"),
        dumps.function(1, "pthread_mutex_unlock", "unlock"),
        dumps.thread(), dumps.row(0, [10]), dumps.row(1, [10]),
        *(f"recent {function}:0:{100 * i}:10:{address}\n"
          for i, (function, address) in enumerate(calls))))
    assert holds(work) == [(f"lock at {i + 1:#x}", "", 100 * i + 10, 100 * (i + 1000))
                           for i in range(1000)]


def test_only_the_images_of_one_process_share_a_pid(work):
    owners = [(1, '"a"'), (2, '"a"'), (1, '"b"'), (2, '"a"'), (1, '"a"')]
    dumps.write(work, *(dumps.section(dumps.function(0, "malloc", "alloc"), dumps.thread(),
                                      dumps.row(0, [10]), f"recent 0:0:0:10:{size}\n", run=run,
                                      host=host) for size, (run, host) in enumerate(owners)))
    events = json.loads(export(work, "chrome").stdout)["traceEvents"]
    pids = {event["args"]["size"]: event["pid"] for event in events if event["ph"] == "X"}
    assert (pids[0], pids[1], len(set(pids.values()))) == (pids[4], pids[3], 3)
    assert min(pids.values()) == 7
