"""MONITORPROF_EVENTS, on software events with known answers."""
import os
import resource
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import PREFIX, functions
from machine import need_event
from records import records

PAGES = 25
CALLS = 20
NOBODY = 65534


@pytest.fixture
def program(build):
    return build("inside/counted.c", "-Wl,-z,now")


@pytest.fixture
def count(program, work):
    def run(scenario, events, **settings):
        result = work.measure(program, scenario, functions="work_*", events=events, **settings)
        assert result.stderr == ""
        return {name: function["events"] for name, function in functions(work.report()).items()
                if function["calls"]}
    return run


@pytest.fixture
def perf_events():
    need_event("page-faults:u")


def descriptor_limit(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_faults_and_switches_are_exact(count):
    events = count("plain", " page-faults, context-switches ,task-clock,")
    faults = events["work_touch"]["page-faults"]
    assert (faults["total"], faults["p50"], faults["max"]) == (PAGES * CALLS, PAGES, PAGES)
    assert events["work_sleep"]["context-switches"]["p50"] == 3
    assert events["work_sleep"]["page-faults"]["p50"] == 0
    assert 0 < events["work_sleep"]["task-clock"]["p50"] < 1_000_000


def test_the_probes_share_is_stated(count, work):
    count("plain", "page-faults,task-clock")
    faults, clock = records(work.path / "out.txt", "counter")
    assert (faults["probe"], faults["read"]) == (0, "syscall") and 0 < clock["probe"] < 50_000


def test_an_outer_call_is_not_charged_for_recording_inner_ones(count):
    events = count("nested", "page-faults,task-clock")
    # The first call from a site also faults in its return stub.
    assert 0 <= events["work_outer"]["page-faults"]["total"] - PAGES * CALLS <= 8
    assert events["work_outer"]["page-faults"]["p50"] == PAGES
    assert events["work_touch"]["page-faults"]["total"] == PAGES * CALLS


def test_new_threads_and_forked_children_count_and_leak_no_descriptors(count, perf_events):
    faults = count("family", "page-faults:u,cpu-clock")["work_touch"]["page-faults:u"]
    assert (faults["p50"], faults["missed"]) == (PAGES, 0)
    # A forked child faults its code in again.
    assert 0 <= faults["total"] - 32 * CALLS * PAGES <= 2


def test_only_the_call_that_closes_the_descriptors_is_missed(count, perf_events):
    events = count("closes", "page-faults:u")
    assert events["work_touch"]["page-faults:u"]["total"] == 2 * CALLS * PAGES
    closing = events["work_close_all"]["page-faults:u"]
    assert (closing["missed"], closing["total"]) == (1, None)


def test_calls_are_missed_while_the_program_has_switched_events_off(count, perf_events):
    faults = count("switches-off", "page-faults:u")["work_touch"]["page-faults:u"]
    assert (faults["missed"], faults["total"]) == (CALLS, 3 * CALLS * PAGES)


def test_a_file_that_takes_the_descriptors_number_is_not_read(count, perf_events):
    assert count("replaces", "page-faults:u")["work_touch"]["page-faults:u"]["total"] == 1000


@pytest.mark.parametrize("hard", [64, 4096])
def test_a_program_gets_as_many_descriptors_as_ever(program, work, hard):
    options = {"preexec_fn": descriptor_limit(64, hard)}
    measured = work.run(program, "exhausts", **options,
                        env=work.preloaded(functions="work_*", events="page-faults"))
    assert measured.stdout == work.run(program, "exhausts", **options).stdout == "61 of 64\n"
    assert functions(work.report())["work_touch"]["events"]["page-faults"]["total"] == 1000


def test_an_ordinary_user_sees_real_context_switches(program, work):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copytree(PREFIX / "lib", folder / "lib", symlinks=True)
        user = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}
        settings = work.preloaded(folder / "out.txt", functions="work_*", state_dir=folder,
                                  events="context-switches,page-faults,cpu-migrations")
        work.run(shutil.copy(program, folder), "plain", **user,
                 env={**settings, "LD_PRELOAD": folder / "lib/measure.so"})
        report = functions(work.report(dump=folder / "out.txt"))
    assert report["work_sleep"]["events"]["context-switches"]["p50"] == 3
    assert report["work_touch"]["events"]["page-faults"]["total"] == PAGES * CALLS
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1:
        assert "paranoid" in report["work_sleep"]["events"]["cpu-migrations"]["reason"]


def test_hardware_events_count_or_say_why_not(count, work):
    events = count("plain", "instructions:u,page-faults")["work_touch"]
    assert events["page-faults"]["total"] == PAGES * CALLS
    instructions = events["instructions:u"]
    if instructions.get("reason"):
        assert instructions.get("total") is None
    else:
        assert PAGES <= instructions["p50"] - instructions["probe_share"] < 1000


@pytest.mark.parametrize("events", ["no-such-event", "{page-faults", ",".join(["cs"] * 17)])
def test_a_wrong_list_gets_one_line_and_the_program_runs(program, work, events):
    lines = work.measure(program, "plain", functions="work_*", events=events).stderr.splitlines()
    assert len(lines) == 1 and lines[0].startswith("monitorprof: MONITORPROF_EVENTS")
    assert work.calls()["work_touch"] == CALLS


def test_under_sampling_the_timed_calls_are_counted(count):
    assert count("family", "page-faults", sample=4)["work_touch"]["page-faults"]["p50"] == PAGES


def test_libpfm_never_enters_the_program(work):
    maps = work.measure("cat", "/proc/self/maps", events="page-faults,perf::cpu-clock").stdout
    assert "measure.so" in maps and "libpfm" not in maps
