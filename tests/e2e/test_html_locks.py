"""The locks on the pages."""
import dumps
from lock_dumps import CONDITION, FUTEX, MS, held, lock, process, slow, waited
from test_diff_locks import write_sides
from test_html import MARKUP, browser, page  # noqa: F401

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
