"""The pages in headless Chromium. Every test also requires a silent console."""
import json
import os

import dumps
import pytest
from harness import need, wait_until

webdriver = pytest.importorskip("selenium.webdriver")
MARKUP = '</script><!--<script><img src=x onerror="document.title=1">&amp;'
ENTER, RIGHT, END, ESCAPE = "\ue007", "\ue014", "\ue010", "\ue00c"
# How many pixels of a canvas are blue, as the data is and the grid and labels are not.
BLUE_PIXELS = """const {width, height} = arguments[0];
    const data = arguments[0].getContext("2d").getImageData(0, 0, width, height).data;
    return data.filter((red, i) => i % 4 === 0 && data[i + 2] - red > 60).length;"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "window-size=1280,900",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    driver = webdriver.Chrome(service=webdriver.chrome.service.Service(need("chromedriver")),
                              options=options)
    yield driver
    driver.quit()


class Page:
    def __init__(self, browser, work):
        self.browser, self.work = browser, work

    def open(self, *arguments, status=0):
        self.work.monitorprof(*arguments, "--format", "html", "-o", "page.html", status=status)
        self.browser.get((self.work.path / "page.html").as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def text(self, selector):
        return " ".join(self.texts(selector))

    def press(self, selector, label):
        self.all(selector)[self.texts(selector).index(label)].send_keys(ENTER)

    def charts_are_drawn(self):
        return [wait_until(lambda: self.browser.execute_script(BLUE_PIXELS, canvas) > 50, "drawn")
                for canvas in self.all("canvas")]


@pytest.fixture
def page(browser, work):
    yield Page(browser, work)
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_real_run_can_be_explored_by_keyboard(work, build, page):
    work.measure(build("sharing/orders.c"), 2000, "<img src=x>", depth=2)
    page.open("report", "out.txt")
    assert "ledger_lock" in page.text("#findings")
    assert page.texts("#locks .opened .name .symbol")[0].startswith("audit (orders.c:")
    assert "pthread_mutex_lock(ledger_lock) from clerk" in page.text("#slow")
    assert "orders.c:" in page.text("#slow .stack")

    page.press("#functions td button", "malloc")
    assert page.texts("#functions .chosen td")[:2] == ["malloc", "8,000"]
    assert len(page.charts_are_drawn()) == 4
    page.all(".plot")[1].send_keys(END)
    wait_until(lambda: "99.99" in page.texts("#detail .readout")[1], "the curve is read out")
    page.press("#detail button", "By size")
    assert page.texts("#detail td:nth-child(-n+2)") == ["17-32 B", "4,000", "2-4 KiB", "4,000"]
    page.press("#detail button", "By thread")
    assert "<img src=x>" in page.text("#detail td") and not page.all("img")

    page.press("#callers button", "Calls")
    page.press(".flames button", "take_order")
    assert page.text("#callers .readout").startswith("take_order: ~")
    assert set(page.texts("#callers .measured")) == {"free", "malloc"}
    page.browser.switch_to.active_element.send_keys(RIGHT)
    assert page.browser.switch_to.active_element.text in ("free", "malloc", "new_label")
    page.browser.switch_to.active_element.send_keys(ESCAPE)
    assert page.text("#callers .readout").startswith("all: ")


def test_the_summary_sorts_and_unknown_times_are_no_zeros(work, page):
    dumps.write(work, dumps.section(
        *(dumps.function(*each) for each in enumerate(["many", "slow", "stuck"])), dumps.thread(),
        dumps.row(0, [10] * 50), dumps.row(1, [2000] * 2), dumps.row(2, [], count=1)))
    page.open("report", "out.txt")
    names = "#functions > .card:not(#detail) td.name"
    assert page.texts(names) == ["slow", "many", "stuck"]
    page.press("#functions th button", "Calls")
    assert page.texts(names) == ["many", "slow", "stuck"]
    page.press("#functions th button", "Calls")
    assert page.texts(names) == ["stuck", "slow", "many"]
    page.press("#functions td button", "stuck")
    assert page.texts("#functions .chosen td")[2:8] == ["\u2013"] * 6
    assert "counted but could not be timed" in page.text("#detail")


def test_light_and_dark_follow_the_system_and_the_button(work, page):
    def background():
        return page.all("body")[0].value_of_css_property("background-color")

    dumps.write(work, dumps.mallocs([100, 200]))
    backgrounds = []
    for scheme in ("dark", "light"):
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        page.open("report", "out.txt")
        backgrounds.append(background())
    page.press("#theme", "Dark")
    assert background() == backgrounds[0] != backgrounds[1]


@pytest.mark.parametrize("command", [["report", "out.txt"], ["diff", "out.txt", "out.txt"]])
def test_markup_stays_text(work, page, command):
    dumps.write(work, dumps.section(
        f"note kind=limit text={dumps.quoted(MARKUP)}\n", dumps.function(0, MARKUP, library=MARKUP),
        dumps.thread(name=MARKUP), dumps.row(0, [100, 200]), host=dumps.quoted(MARKUP)))
    page.open(*command)
    assert page.texts("#functions td.name")[0] == MARKUP
    assert not page.all("img") and len(page.all("script")) == 2


def test_counters_and_ranks(work, page):
    dumps.write(work, *(dumps.section(
        'counter id=0 name="page-faults" read=syscall\n',
        'counter id=1 name="cycles" reason="no PMU"\n',
        dumps.function(0, "malloc"), dumps.thread(), dumps.row(0, [10**8 if rank == 3 else 10**6]),
        dumps.distribution("event id=0", [5]), rank=rank) for rank in range(6)))
    page.open("report", "out.txt")
    assert page.texts("#counters td")[:4] == ["malloc", "page-faults", "30", "5"]
    assert "Not counted: cycles: no PMU" in page.text("#counters")
    assert "rank 3 (100 ms)" in page.text("#ranks")


@pytest.mark.parametrize("text, options, shown", [
    (dumps.HEADER + dumps.section(), [], "No call was recorded"),
    (f"Processor clock: 2000.000\n{200:20}\n", [], "100 ns"),
    (dumps.HEADER + dumps.mallocs([0]), [], "0 ns"),
    (dumps.HEADER + dumps.section(dumps.function(0, "f"), dumps.interval(0, 0, 1000, [96])),
     ["--to", "1s"], "Duration over time"),
], ids=["empty", "original", "zero", "window"])
def test_sparse_inputs_still_give_a_page(work, page, text, options, shown):
    (work.path / "out.txt").write_text(text)
    page.open("report", "out.txt", *options)
    assert shown in page.text("#functions") and "NaN" not in page.text("main")


def test_a_diff_shows_verdicts_rules_and_both_histograms(work, page):
    for run in range(3):
        for side, ticks in (("a", 100), ("b", 125)):
            dumps.write(work, dumps.mallocs([ticks] * 9, run=run + 1), name=f"{side}/{run}")
    page.open("diff", "a", "b", "--fail-if", "malloc:p50>10%", status=1)
    assert page.texts("#functions .chosen td")[3:] == [
        "945 ns+31.3%*", "125 ns+25.0%*", "125 ns+25.0%*", "slower"]
    assert "broken" in page.text("#rules")
    assert len(page.charts_are_drawn()) == 2
    assert page.texts(".legend span") == ["before", "after"] * 2


def test_the_slowest_200_calls_are_kept_with_at_most_10_of_a_function(work, page):
    def process(ticks):
        return dumps.section(
            *(dumps.function(n, f"f{n}") for n in range(30)), dumps.thread(),
            *(dumps.row(n, [1]) for n in range(30)),
            *(f"slow function={tick // 40} tid=1 start=1 duration={tick}\n" for tick in ticks))

    dumps.write(work, process(range(1, 1200, 2)), process(range(2, 1200, 2)))
    page.open("report", "out.txt")
    kept = json.loads(page.text("#data"))["slow"]["calls"]
    assert [call["duration_ns"] for call in kept] == \
        [tick for tick in range(1199, 0, -1) if tick % 40 >= 30][:200]


def test_the_top_tells_of_untimed_calls_and_notes_say_whose_they_are(page, work):
    dumps.write(work, dumps.mallocs([50]), dumps.section(
        'note kind=shadowed text="nothing in it is measured"\n', dumps.function(0, "step"),
        dumps.thread(), dumps.row(0, [], count=3)))
    page.open("report", "out.txt")
    assert page.texts("header a[href='#notes']") == ["3 calls not timed", "1 note"]
    assert "Note (1 of 2 processes): nothing in it is measured" in page.texts("#notes li")


def test_totals_are_net_and_the_notes_say_what_measuring_cost(page, work):
    dumps.write(work, dumps.section(
        dumps.function(0, "tiny"), dumps.function(1, "work"), dumps.thread(probes=dumps.GHZ // 2),
        dumps.row(0, [210] * 100, probe_total=20_000), dumps.row(1, [9020], probe_total=20),
        clock="net=1"))
    page.open("report", "out.txt")
    assert page.texts("#functions > .card tbody td:nth-child(3)")[:2] == ["9.00 µs", "?1.00 µs"]
    assert "about 50% of the run. MONITORPROF_SAMPLE=auto" in page.text("#notes")


def test_a_barrier_shows_who_came_last(page, work):
    dumps.write(work, *(dumps.section(dumps.function(0, "MPI_Barrier"), dumps.thread(),
                                      dumps.row(0, [1000 if rank == 2 else 30_000_000] * 10),
                                      rank=rank) for rank in range(4)))
    page.open("report", "out.txt")
    assert "waited for rank 2" in page.text("#findings") and "comes last" in page.text("#ranks")
    assert "rank 2 (came last)" in page.text("#barriers")
