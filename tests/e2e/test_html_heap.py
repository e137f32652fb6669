"""The heap on the report's page."""
import dumps
from harness import wait_until
from heap_dumps import MIB, blocks, following, frames, name, point, process
from test_html import END, browser, page  # noqa: F401


def titles(page, selector):  # noqa: F811
    return page.browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((e) => e.title)", selector)


def test_a_real_run_has_its_lines_and_three_flame_graphs(work, build, page):  # noqa: F811
    work.measure(build("heap_views/rows.c"), 1000, heap="exact")
    page.open("report", "out.txt")
    assert page.texts("#heap .tile dd")[:3] == ["9.54 MiB", "391 KiB", "9.97 MiB"]
    assert page.texts("#heap td")[:5] \
        == ["load_rows (rows.c:23)", "9.54 MiB", "0 B", "9.54 MiB", "1,000"]
    assert titles(page, "#heap .flames button")[-2:] \
        == ["main: 9.54 MiB, 100%", "load_rows: 9.54 MiB, 100%"]
    page.press("#heap .choices button", "Still allocated")
    assert titles(page, "#heap .flames button")[-1] == "remember: 391 KiB, 100%"
    page.press("#heap .choices button", "Allocated")
    assert page.texts("#heap .flames button")[-3:-1] == ["load_rows", "remember"]
    assert "left out" not in page.text("#heap") and "±" not in page.text("#heap")


def test_the_curve_errors_caveats_and_mappings_are_shown(work, page):  # noqa: F811
    dumps.write(work, process(
        blocks(1, 100 * MIB, 1000, peak=100 * MIB, live=MIB, gap=2**18),
        blocks(2, 64 * MIB, peak=64 * MIB, mapped=1), point(1, 100 * MIB, 120 * MIB),
        point(4, 50 * MIB), point(8, MIB, 110 * MIB),
        mode="sampled", heap=f"gap={2**18} attached=1 mappings=1"))
    page.open("report", "out.txt")
    assert page.texts("#heap td")[1:3] == ["~100 MiB ±14.2 MiB", "?1.00 MiB ±2.45 MiB"]
    assert "before the attach" in page.text("#heap .hint")
    assert page.texts("#heap .mappings td")[:2] == [name(0x200), "64.0 MiB"]
    assert page.texts("#heap h4") == ["The heap over time, estimated", "Mappings over time"]
    assert len(page.charts_are_drawn()) == 2
    page.all("#heap .plot")[0].send_keys(END)
    wait_until(lambda: page.texts("#heap .readout")[0]
               == "8.00 s: live 1.00 MiB, highs 1.00 MiB, resident 110 MiB",
               "the curve is read out")


def test_a_dump_without_a_heap_says_why(work, page):  # noqa: F811
    dumps.write(work, process(mode="off"))
    page.open("report", "out.txt")
    assert not page.all("#heap") and "MONITORPROF_HEAP was off" in page.text("#notes")


def test_many_stacks_make_a_small_page_that_keeps_what_matters(work, page):  # noqa: F811
    count = 100_000
    numbers = range(4, 4 + count)
    dumps.write(work, process(
        *(f"stack id={n} {frames([0x10000 + n % 5000, 0x20000 + n % 47, 0x30000 + n % 3])}\n"
          for n in numbers),
        *(blocks(n, MIB, peak=MIB, live=MIB) for n in numbers),
        blocks(2, 1000, 1000, temporary=1000), following(1, lambda seconds: seconds * MIB)))
    page.open("report", "out.txt")
    assert (work.path / "page.html").stat().st_size < 600_000
    assert "of 5,002 lines" in page.text("#heap") and "are left out" in page.text("#heap")
    assert titles(page, "#heap .flames button")[0] == "all: 97.7 GiB, 100%"
    assert page.text("#heap .verdict").startswith(f"{name(0x100)} keeps growing")
    page.press("#heap th button", "Temporary")
    assert page.texts("#heap td")[0] == name(0x200)


def test_the_page_fits_a_phone(work, build, page):  # noqa: F811
    work.measure(build("heap_views/rows.c"), 1000)
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False})
    try:
        page.open("report", "out.txt")
        assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 390
    finally:
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_flame_graph_of_calls_sees_past_a_wrapper(work, build, page):  # noqa: F811
    work.measure(build("origin/shared_site.c", "-fno-optimize-sibling-calls"), input="turns")
    page.open("report", "out.txt")
    page.press("#callers .choices button", "Calls")
    names = page.texts("#callers .flames button")
    assert {"main", "load_rows", "load_names", "pool_get"} <= set(names) and "xmalloc" not in names
    assert titles(page, "#callers .flames button")[0].startswith("all: ~")
