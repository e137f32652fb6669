"""`--by origin`: calls charged to the user's own lines, from the stacks of a default run."""
import csv
import io
import re

import dumps
import pytest
from harness import PROGRAMS, findings, functions, need, tell

UNKNOWN = "(origin unknown)"
NO_JUMPS = "-fno-optimize-sibling-calls"
# Of all calls. Picking by time alone would be off by 0.35 in phases, and by 0.7 in bursts.
TOLERANCE = 0.12


def line(source, function, scope=""):
    lines = (PROGRAMS / "origin" / source).read_text().splitlines()
    [number] = [n for n, text in enumerate(lines, 1) if f"/* in {function} */" in text]
    return f"{scope}{function} ({source}:{number})"


ROWS, NAMES, INDEX, POOL, DIRECT, XMALLOC = (
    line("shared_site.c", function)
    for function in "load_rows load_names load_index pool_get direct xmalloc".split())


@pytest.fixture
def program(build):
    return build("origin/shared_site.c", NO_JUMPS)


def planted(answer):
    return dict(zip((ROWS, NAMES, POOL, DIRECT), map(int, answer.split()[-4:])))


def origins(work, *options, function="malloc"):
    found = functions(work.report("--by", "origin", *options))[function]
    assert sum(row["calls"] for row in found["by"]) == found["calls"]
    assert sum(row["total_ns"] or 0 for row in found["by"]) \
        == pytest.approx(found["total_ns"], rel=0.01)
    rows = {row["key"]: row for row in found["by"]}
    assert len(rows) == len(found["by"])
    return rows


def by_function(rows):
    """Without line numbers, each copy of a call has a row."""
    sums = {}
    for key, row in rows.items():
        sums.setdefault(key.split()[0], {"calls": 0})["calls"] += row["calls"]
    return sums


def assert_near(rows, expected):
    assert {key: rows.get(key, {"calls": 0})["calls"] for key in expected} \
        == pytest.approx(expected, abs=TOLERANCE * sum(expected.values()))


@pytest.mark.parametrize("sample", [1, "auto"])
@pytest.mark.parametrize("mode", ["turns", "bursts", "phases", "threads"])
def test_lines_that_share_a_wrapper_get_their_shares_at_any_pace(work, program, mode, sample):
    repeats = 12 if sample == "auto" and mode in ("turns", "threads") else 2
    expected = planted(work.measure(program, input=f"{mode}\n" * repeats, sample=sample,
                                    heap="off").stdout)
    rows = origins(work)
    assert_near(rows, expected)
    assert rows[ROWS]["calls_estimated"] and rows[ROWS]["estimated"] and rows[ROWS]["samples"] > 10
    assert XMALLOC not in rows


def test_a_site_in_the_user_s_code_is_exact_and_callers_are_as_before(work, program):
    expected = planted(work.measure(program, input="turns").stdout)
    rows = origins(work)
    assert_near(rows, expected)
    direct = rows[DIRECT]
    assert direct["calls"] == 1234 and not direct["estimated"] and "calls_estimated" not in direct
    assert direct["p50_ns"] > 0 and rows[ROWS]["p50_ns"] is None
    callers = {row["key"]: row["calls"]
               for row in functions(work.report("--by", "caller"))["malloc"]["by"]}
    assert callers[XMALLOC] == sum(expected.values()) - 1234

    text = work.text("report", "out.txt", "--by", "origin", "-f", "malloc", "--histogram")
    assert f"{ROWS} ~" in text and f"{DIRECT} 1,234 " in text
    assert "Origins with ~ are estimated from sampled stacks" in text
    sheet = csv.DictReader(io.StringIO(work.monitorprof(
        "report", "out.txt", "--by", "origin", "-f", "malloc", "--format", "csv").stdout))
    assert {row["key"]: (int(row["calls"]), row["estimated"] == "1") for row in sheet} \
        == {key: (row["calls"], row["estimated"]) for key, row in rows.items()}


@pytest.mark.parametrize("settings", [{"depth": 4, "heap": "off"}, {"heap": "exact"}])
def test_depth_or_an_exact_heap_makes_the_counts_exact(work, program, settings):
    expected = planted(work.measure(program, input="few", **settings).stdout)
    rows = origins(work)
    assert {key: rows[key]["calls"] for key in expected} == expected
    assert not any("calls_estimated" in rows[key] for key in expected)


def test_a_dump_without_stacks_says_what_it_does_not_know(work, program):
    expected = planted(work.measure(program, input="few", heap="off").stdout)
    text = (work.path / "out.txt").read_text()
    section = text[text.index("\nprocess ") + 1:text.index("end check=")]
    (work.path / "out.txt").write_text(
        dumps.HEADER + dumps.sealed(re.sub(r"^(origin|stack) .*\n", "", section, flags=re.M)))
    rows = origins(work)
    assert set(rows) == {DIRECT, UNKNOWN} and rows[DIRECT]["calls"] == expected[DIRECT]
    assert "too few sampled stacks" in work.text("report", "out.txt", "--by", "origin")


def test_folded_stacks_are_whole_and_add_up(work, program):
    expected = planted(work.measure(program, input="turns").stdout)
    folded = work.monitorprof("export", "out.txt", "--format", "folded", "--weight", "calls",
                              "-f", "malloc").stdout
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines()]
    assert sum(int(calls) for _, calls in stacks) == work.calls()["malloc"]
    assert_near({stack.split(";")[-3]: {"calls": int(calls)} for stack, calls in stacks
                 if ";main;run;in_turn;" in stack},
                {"load_rows": expected[ROWS], "load_names": expected[NAMES]})


def written(*samples, ticks):
    """A wrapper's 100 calls, with stacks in generated code."""
    return dumps.section(
        dumps.function(0, "fetch"), "site id=1 0:0x10\n",
        "stack id=1 0:0x10 0:0x20\nstack id=2 0:0x10 0:0x30\n", dumps.thread(),
        dumps.row(0, [ticks] * 100, site=1),
        *(f"origin stack={stack} samples={count} calls={calls * 256} ticks={time}\n"
          for stack, count, calls, time in samples))


@pytest.mark.parametrize("samples, ticks, right", [
    # Scaled to the row, with the time of long calls by their samples' durations.
    ([(1, 9, 72, 40000), (2, 1, 8, 120000)], 2000, {"0x20": (90, 50000), "0x30": (10, 150000)}),
    ([(1, 9, 72, 40000), (2, 1, 8, 120000)], 100, {"0x20": (90, 9000), "0x30": (10, 1000)}),
    # Too few, or for too few of the calls.
    ([(1, 2, 100, 0)], 100, {"0x20": (2, 200), "(origin unknown)": (98, 9800)}),
    ([(1, 5, 20, 0)], 100, {"0x20": (20, 2000), "(origin unknown)": (80, 8000)}),
    ([(1, 5, 60, 0), (0, 5, 40, 0)], 100, {"0x20": (60, 6000), "(origin unknown)": (40, 4000)})])
def test_samples_are_scaled_only_as_far_as_they_reach(work, samples, ticks, right):
    dumps.write(work, written(*samples, ticks=ticks))
    rows = origins(work, "--wrappers", "generated+0x10", function="fetch")
    assert {key.removeprefix("generated+"): (row["calls"], round(row["total_ns"]))
            for key, row in rows.items()} == right


def test_users_name_more_wrappers_and_take_known_ones_back(work, program):
    expected = planted(work.measure(program, input="few", depth=4).stdout)
    for option in ("pool_get", " other , shared_site:pool_*\r\n"):
        rows = origins(work, "--wrappers", option)
        assert rows[INDEX]["calls"] == expected[POOL] and POOL not in rows
    assert origins(work, "--wrappers=-xmalloc")[XMALLOC]["calls"] == 800
    assert INDEX in work.text("report", "out.txt", "--by", "origin",
                              env={"MONITORPROF_WRAPPERS": "pool_get"})
    assert "--wrappers: cannot use '@alloc'" in work.monitorprof(
        "report", "out.txt", "--wrappers", "@alloc", status=2).stderr
    assert "MONITORPROF_WRAPPERS: cannot use 'f<'" in work.monitorprof(
        "locks", "out.txt", env={"MONITORPROF_WRAPPERS": "f<"}, status=2).stderr


def test_a_reset_forgets_the_samples_and_a_kill_keeps_them(work, program):
    child = work.start(program, heap="off")
    tell(child, "rows")
    work.monitorprof("ctl", "out.txt", "reset")
    tell(child, "names")
    child.kill()
    child.wait()
    rows = origins(work)
    assert ROWS not in rows
    assert_near(rows, {NAMES: 1000000})


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_cpp_containers_are_charged_to_their_users(work, build, level, debug):
    work.measure(build("origin/containers.cpp", level, debug, NO_JUMPS))
    for function in ("_Znwm", "malloc"):
        rows = origins(work, function=function)
        assert_near(by_function(rows), {"load_rows": 1200000, "load_names": 400000})
        assert not [key for key in rows if "std::" in key or "__gnu_cxx" in key]
        if debug == "-g":
            assert_near(rows, {line("containers.cpp", "load_rows"): 1200000})


@pytest.mark.parametrize("level", ["0", "2"])
@pytest.mark.parametrize("debug", ["0", "2"])
def test_rust_collections_are_charged_to_their_users(work, level, debug):
    work.run(need("rustc"), f"-Copt-level={level}", f"-Cdebuginfo={debug}", "--crate-name=shop",
             PROGRAMS / "origin/collections.rs")
    work.measure("./shop")
    rows = origins(work)
    assert_near(by_function(rows), {"shop::load_rows": 600000, "shop::load_names": 200000})
    assert debug == "0" or line("collections.rs", "load_names", "shop::") in rows


def test_locks_behind_a_class_are_named_and_blamed_by_its_users(work, build):
    source = "wrapped_locks.cpp"
    work.measure(build(f"origin/{source}", NO_JUMPS))
    table, log = work.json("locks", "out.txt")["locks"]
    assert [table["name"], log["name"]] == [
        f"mutex initialised in {line(source, maker)}" for maker in ("open_table", "open_log")]
    [holder], [waiter] = table["holders"], table["waiters"]
    assert holder["caller"] == waiter["caller"] == "port::Mutex::Lock"
    assert holder["origins"][0]["site"] == line(source, "compact")
    assert holder["origins"][0]["caused_wait_ns"] > 0.9 * holder["caused_wait_ns"]
    assert waiter["origins"][0]["site"] == line(source, "look_up")
    text = work.text("locks", "out.txt")
    assert f"released in {line(source, 'compact')} ~" in text
    assert f"from {line(source, 'look_up')} ~" in text
    [finding] = findings(work.report(), "contention")
    assert line(source, "open_table") in finding and line(source, "compact") in finding


def test_the_allocation_finding_names_the_costliest_line(work, build):
    work.measure(build("heap/planted.c"))
    [finding] = findings(work.report(), "allocation")
    assert re.search(r"line is load_rows \(planted.c:15\), with .* in 100,000 calls", finding)
