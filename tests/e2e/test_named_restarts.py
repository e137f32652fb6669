"""A wrapped function that goes back to its start through a helper is called once."""
import pytest
from named import linked_to


@pytest.mark.parametrize("settings", [{}, {"sample": 7}], ids=str)
@pytest.mark.parametrize("flags", [(), ("-s",)], ids=str)
def test_a_free_that_tries_again_counts_once(work, build, flags, settings):
    library = build("binding/retrying_free.c", "-DLIBRARY", "-shared", "-fPIC", *flags,
                    name="libretrying.so")
    work.measure(build("binding/retrying_free.c", *linked_to(library)),
                 functions="libretrying:free", **settings)
    assert work.calls() == {"free": 101}


def test_naming_libcs_free_adds_no_call_of_its_own(work, build):
    """In glibc 2.43, it starts again at its first call in a thread."""
    work.measure(build("binding/retrying_free.c", "-Dgive_back=free"), functions="free")
    assert work.calls() == {"free": 101}
