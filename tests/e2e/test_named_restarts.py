"""A wrapped function that goes back to its start through a helper is called once."""
import platform

import pytest
from named import library, linked_to, report_text


@pytest.mark.parametrize("settings", [{}, {"sample": 7}], ids=str)
@pytest.mark.parametrize("flags", [(), ("-s",)], ids=str)
def test_a_free_that_tries_again_counts_once(work, build, flags, settings):
    retrying = build("binding/retrying_free.c", "-DLIBRARY", "-shared", "-fPIC", *flags,
                     name="libretrying.so")
    work.measure(build("binding/retrying_free.c", *linked_to(retrying)),
                 functions="libretrying:free", **settings)
    assert work.calls() == {"free": 101}
    assert "too high" not in report_text(work)


def test_a_restart_that_cannot_be_diverted_is_owned_up_to(work, build):
    if platform.machine() != "x86_64":
        pytest.skip("the program is written for x86-64")
    cramped = library(build, "restart_x86_64.S", "libcramped.so")
    work.measure(build("binding/retrying_free.c", *linked_to(cramped)), functions="libcramped:free")
    assert work.calls()["free"] > 101
    assert "the count of free in libcramped.so may be too high" in report_text(work)


def test_naming_libcs_free_adds_no_call_of_its_own(work, build):
    """In glibc 2.43, it starts again at its first call in a thread."""
    work.measure(build("binding/retrying_free.c", "-Dgive_back=free"), functions="free")
    assert work.calls() == {"free": 101}
