import json
import shutil
import signal
import subprocess

import pytest
from harness import MONITORPROF, functions, wait_until
from machine import need_library


def compare(work, *arguments, **options):
    return work.monitorprof("compare", *arguments, **options)


def document(work, *arguments):
    return json.loads(compare(work, "--format", "json", *arguments).stdout)


def test_the_four_allocators_each_serve_the_same_calls(work, build):
    for name in "libjemalloc.so.2", "libmimalloc.so.2", "libtcmalloc_minimal.so.4":
        need_library(name)
    result = document(work, "-r", 2, "--", build("sharing/orders.c"), 500)
    assert [each["name"] for each in result["allocators"]] \
        == ["glibc", "jemalloc", "mimalloc", "tcmalloc"]
    for allocator in result["allocators"]:
        malloc = functions(allocator)["malloc"]
        assert allocator["in_effect"]
        assert allocator["name"].replace("glibc", "libc.so") in malloc["object"]
        sizes = {row["key"]: row["calls"] for row in malloc["by_size"]}
        assert sizes["2-4 KiB"] == 1000 and 1000 <= sizes["17-32 B"] < 1010
        assert 0 < malloc["p50_ns"] <= malloc["p99_ns"]
        assert allocator["wall_ns"] > 50e6 and allocator["cpu_ns"] > 0
        assert len(allocator["runs"]["wall_ns"]) == 2


def test_runs_take_turns_and_carry_their_own_settings(work):
    script = 'echo "$WHO $MALLOC_CONF ${MONITORPROF_OUTPUT:+probed}" >> log'
    result = compare(work, "-r", 2, "-a", "glibc WHO=a", "-a", " GLIBC, WHO=b MALLOC_CONF=x:1,y:2",
                     "--", "sh", "-c", script)
    a, b = "a ", "b x:1,y:2"
    assert (work.path / "log").read_text().splitlines() == [
        f"{a} ", f"{a} ", f"{b} ", f"{a} probed", f"{b} probed",
        f"{b} ", f"{a} ", f"{b} probed", f"{a} probed"]
    assert "round 2 of 2" in result.stderr
    assert all(word in result.stdout for word in ("wall time", "CPU time", "peak memory", "p99"))


def test_costs_come_from_the_runs_without_the_probe(work):
    script = '[ -z "$MONITORPROF_OUTPUT" ] || MIB=200; exec dd if=/dev/zero bs=${MIB}M count=1'
    result = document(work, "-r", 2, "-a", "glibc MIB=40", "-a", "glibc MIB=10", "sh", "-c", script)
    large, small = (each["peak_memory_bytes"] / 2**20 for each in result["allocators"])
    assert 40 < large < 50 and 10 < small < 20
    assert result["verdicts"][2].startswith("Least peak memory: glibc MIB=10")


def test_a_library_that_is_no_allocator_is_told_and_cannot_win(work, build):
    library = build("sharing/grind.c", "-shared", "-fPIC", name="libmine.so")
    (work.path / "my libs").mkdir()
    library = shutil.copy(library, work.path / "my libs")
    text = compare(work, "-r", 1, "-a", "glibc", "-a", library, "--format", "markdown",
                   build("sharing/grind.c")).stdout
    assert text.startswith("| figure | glibc | libmine.so |\n|:--|--:|--:|\n")
    assert "malloc came from libc.so.6" in text and "Least" not in text


def test_a_static_program_has_no_latencies_and_no_winner(work, build):
    program = build("sharing/grind.c", "-static")
    result = document(work, "-r", 1, "-a", "glibc", "-a", "glibc", program)
    assert [each["in_effect"] for each in result["allocators"]] == [False, False]
    assert not result["verdicts"] and "static" in result["notes"][0]


@pytest.mark.parametrize("arguments, message", [
    (["-a", "jemaloc", "true"], "not 'jemaloc'"), (["-a", "./none.so", "true"], "No such file"),
    (["-a", "./text.so", "true"], "loader can load"), (["false"], "status 1 under glibc"),
    (["./none"], "cannot run"), (["-r", "0", "true"], "whole number"),
    (["-o", "none/out", "touch", "ran"], "cannot write")])
def test_bad_input_is_refused_and_leaves_nothing(work, arguments, message):
    (work.path / "text.so").write_text("not a library")
    assert message in compare(work, *arguments, status=2, env={"TMPDIR": work.path}).stderr
    assert [path.name for path in work.path.iterdir()] == ["text.so"]


def test_an_interruption_ends_it_and_leaves_nothing(work):
    child = subprocess.Popen([MONITORPROF, "compare", "-o", "out",
                              "sh", "-c", "touch ready; exec sleep 100"],
                             cwd=work.path, env=work.environment({"TMPDIR": work.path}))
    work.started.append(child)
    wait_until((work.path / "ready").exists, "the command runs")
    child.terminate()
    assert child.wait() == -signal.SIGTERM
    assert [path.name for path in work.path.iterdir()] == ["ready"]


def test_bytes_asked_for_stand_beside_bytes_resident(work, build):
    candidates = [word for mode in ("exact", "sampled", "off")
                  for word in ("-a", f"glibc MONITORPROF_HEAP={mode}")]
    command = "-r", 1, *candidates, build("heap_views/rows.c"), 5000
    result = document(work, *command)
    exact, sampled, off = result["allocators"]
    assert (exact["heap_peak_bytes"], exact["heap_peak_error_bytes"]) == (50_040_000, 0)
    assert 1 < exact["resident_per_asked"] < 1.3 and not exact["heap_estimated"]
    assert sampled["heap_estimated"]
    assert abs(sampled["heap_peak_bytes"] - 50_040_000) < 2 * sampled["heap_peak_error_bytes"]
    assert (off["heap_peak_bytes"], off["resident_per_asked"]) == (None, None)
    assert "Under glibc MONITORPROF_HEAP=off: The heap was not recorded" in result["notes"][0]
    text = work.text("compare", *command)
    assert "asked for 47.7 MiB ~" in text and "- resident / asked ~1." in text
    assert "The ratio is an estimate" in text
