"""No caller, holder, waiter or frame is measure.so's, however full the tables are."""
import json
import re

import pytest

SELECTED = "@lock,make,take,filler,pthread_mutex_init"


def all_views(work):
    return json.dumps([work.report("--by", "caller"), work.json("slow", "out.txt", "--idle"),
                       work.json("locks", "out.txt", "--limit", 0)])


@pytest.mark.parametrize("settings", [{}, {"depth": 4}, {"sample": 1000}], ids=str)
@pytest.mark.parametrize("tables", [[], ["full"]], ids=str)
def test_a_function_that_ends_in_a_jump_does_not_show_its_stub(work, build, tables, settings):
    work.measure(build("probe/tail_callers.c"), *tables, functions=SELECTED, **settings)
    assert not re.search(r"\bmp_\w+|measure\.so|\(generated", all_views(work))
    lock, = (lock for lock in work.json("locks", "out.txt")["locks"] if lock["contended"])
    assert lock["initialised_in"].startswith("main")
    assert lock["holders"][0]["caller"] == "main" and lock["waiters"][0]["caller"] == "waiter"


def test_a_function_that_a_hook_calls_has_the_programs_caller(work, build):
    work.measure(build("probe/limits.c"), "initialise", 5, functions="pthread_mutex_init")
    function, = work.report("--by", "caller")["functions"]
    assert [(row["key"].split()[0], row["calls"]) for row in function["by"]] == [("initialise", 5)]
