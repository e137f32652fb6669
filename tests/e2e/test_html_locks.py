"""The locks on the pages."""
import re

import dumps
from lock_dumps import CONDITION, FUTEX, MS, held, lock, process, slow, waited
from test_diff_locks import write_sides
from test_html import MARKUP, browser, page  # noqa: F401
from test_lock_order import lives, nest, ring, script  # noqa: F401

DASH = "\u2013"


def rows(page):  # noqa: F811
    """The first table's cells, by lock and column."""
    table = "#locks > .card:first-of-type > .table > table"
    titles = page.texts(f"{table} > thead th")
    cells = page.texts(f"{table} > tbody > tr:not(.opened) > td")
    return {cells[i]: dict(zip(titles, cells[i:])) for i in range(0, len(cells), len(titles))}


def test_the_report_says_which_fix_pays_and_what_is_not_known(work, page):  # noqa: F811
    dumps.write(work, process(
        [lock(1, MARKUP, stalled=250 * MS, gain=220 * MS, gain_of_all=220 * MS, blame={2: 300}),
         lock(2, "turnstile", "user"), lock(3, "word", "futex", releases=5, woken_by_waiters=1),
         lock(4, "ready", "condition")],
        waited(1, 300), held(1, 400), slow(2, 100, 100), waited(3, 50, function=FUTEX),
        dumps.row(CONDITION, [70 * MS], lock=4, site=2)))
    page.open("report", "out.txt")
    assert page.text("#locks .verdict").startswith(f"Fixing {MARKUP} would save at most 220 ms")
    assert not page.all("img")
    found = rows(page)
    assert [found[MARKUP][title] for title in ("Most gain", "Busy")] == ["220 ms", "40.0%"]
    assert [found["turnstile"][title] for title in ("Contended", "Waited", "Held", "Busy")] \
        == [DASH, "slow 200 ms", DASH, DASH]
    assert [found["word"][title] for title in ("Taken", "Waited", "Most gain")] \
        == [DASH, "50.0 ms", "<50.0 ms"]
    page.press("#locks td button", "turnstile")
    assert "its releases were not seen" in page.text("#locks .opened")
    assert "200 ms in 2 slow acquisitions" in page.text("#locks .opened")
    assert "pthread_cond_wait(ready)" in page.text("#locks td")
    assert "futex_wait" not in page.text("#locks td")


def test_unknown_waiting_is_no_zero_at_the_top(work, page):  # noqa: F811
    dumps.write(work, process([lock(1, "turnstile", "user")], slow(1, 100, 100)))
    page.open("report", "out.txt")
    assert page.texts(".tile dd")[-1] == f"{DASH}200 ms in slow acquisitions"
    assert work.monitorprof("locks", "out.txt").stdout.startswith(
        "12 acquisitions; 200 ms in slow acquisitions, where waiting cannot be seen\n")


def test_the_diff_lists_the_locks_that_moved(work, page):  # noqa: F811
    write_sides(work)
    page.open("diff", "old", "new")
    found = rows(page)
    assert list(found) == ["hot", "LWLock:WALWrite", "fresh", "noisy"]
    assert found["hot"]["Busy"] == "20.0% \u2192 60.0%+200%*"
    assert found["LWLock:WALWrite"]["Waited"] == DASH
    assert "releases were not seen" in page.text("#locks .hint")


def test_the_report_has_each_step_of_an_inversion(lives, page):  # noqa: F811
    lives("globals")
    page.open("report", "out.txt")
    [item] = page.texts("#order li")
    assert re.fullmatch("inversion" + "".join(
        rf"Thread \d+ \S* took {outer} in {caller} \(lives.cpp:\d+\), "
        rf"then {inner} in {caller} \(lives.cpp:\d+\)\."
        for outer, inner, caller in [("first", "second", "deposit"),
                                     ("second", "first", "withdraw")]), item)


def test_the_report_gives_the_reason_for_a_doubt_and_no_empty_order(script, page):  # noqa: F811
    script(f"{ring(2)} L0 H0")
    page.open("report", "out.txt")
    assert page.texts("#order .badge") == ["uncertain"]
    assert page.text("#order li .hint").startswith("It may be none: a lock was not always seen")
    script(nest("L0 L1"), "harmless.txt")
    page.open("report", "harmless.txt")
    assert page.all("#locks") and not page.all("#order")


def test_the_diff_gives_each_inversion_its_fate(script, page):  # noqa: F811
    def fates(*sides):
        """The number of steps in each."""
        page.open("diff", *sides)
        return [(fate, item.count(" took "))
                for fate, item in zip(page.texts("#order .badge"), page.texts("#order li"))]
    kept = nest("W0 W1", "W1 W2", "W2 W3", "W3 W0")
    script(f"{kept} {ring(2)}", "before.txt")
    script(f"{kept} {ring(3)}", "after.txt")
    script(kept, "off.txt", lock_order="off")
    assert fates("before.txt", "after.txt") == [("new", 3), ("gone", 2), ("on both sides", 4)]
    assert sorted(fates("off.txt", "after.txt")) == [("undecided", 3), ("undecided", 4)]
