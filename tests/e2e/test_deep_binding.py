"""A plugin opened with RTLD_DEEPBIND finds libc before measure.so."""
import pytest
from harness import MEASURE, notes
from machine import need_library
from named import counts, library, measure_unchanged

CALLED = ["pthread_mutex_lock", "pthread_cond_signal", "calloc", "_Znwm", "_ZdlPvm"]


@pytest.mark.parametrize("host_links", ["-Wl,--as-needed", "-Wl,--no-as-needed,-lstdc++"])
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
def test_its_calls_count_and_its_pointers_stay_equal(work, build, binding, host_links):
    plugin = library(build, "deep.cpp", "libdeep.so", "-DPLUGIN", binding)
    report = measure_unchanged(work, build("named/deep.cpp", "-ldl", host_links), plugin,
                               functions="@alloc,@lock")
    assert [counts(report)[name] // 100 for name in CALLED] == [1] * len(CALLED)
    assert "DEEPBIND" not in notes(report)


def test_it_keeps_an_allocator_that_is_not_the_programs_and_the_report_says_so(work, build):
    need_library("libjemalloc.so.2")
    plugin = library(build, "deep.cpp", "libdeep.so", "-DPLUGIN")
    result = work.measure(build("named/deep.cpp", "-ldl"), plugin,
                          env={"LD_PRELOAD": f"{MEASURE} libjemalloc.so.2"})
    assert result.stdout == "same free: 0\n"
    assert work.calls()["calloc"] < 100
    assert "libdeep.so was opened with RTLD_DEEPBIND" in notes(work.report())
