"""The report in headless Chromium. Every test also fails on a console message or a network request."""

import shutil

import pytest

from pipelines import load, mine
from tests.pipelines.reporting.conftest import AWKWARD_ITEMS
from tests.running import write_baskets

pytestmark = pytest.mark.browser

# No round number lies between the supports, which an axis must cope with.
CLOSE_SUPPORTS = [["a", "b"]] * 920 + [["a"]] * 79 + [["c"]]
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    path, faults = tmp_path / "report.html", []
    page = browser.new_page()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_report(result, width=1280, **options):
        result.report(path, **options)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield open_report
    page.close()
    assert not faults


def charts_on(page):
    return {chart.get_attribute("data-chart") for chart in page.locator(".chart:has(svg)").all()}


def column(page, name):
    return page.locator(f"#rules-table td.{name}").all_text_contents()


def test_items_are_text_and_the_table_filters_and_sorts(opened, awkward):
    page = opened(awkward)
    table = page.locator("#rules-table")
    assert charts_on(page) == {"items", "lengths", "curves", "graph", "scatter", "groups"}
    for chart in ("items", "graph"):
        assert set(AWKWARD_ITEMS) <= set(page.locator(f"#{chart}-chart .annotation-text").all_text_contents())
    assert page.locator("main b, main script").count() == 0

    assert column(page, "lift") == [f"{lift:.2f}" for lift in awkward.rules["lift"][:10]]
    items = table.locator(".item").all_text_contents()
    table.get_by_role("button", name="Next").click()
    assert {*items, *table.locator(".item").all_text_contents()} == set(AWKWARD_ITEMS)

    table.get_by_role("button", name="Conviction").press("Enter")
    assert column(page, "conviction").count("∞") == column(page, "conviction")[:6].count("∞") == 6
    table.get_by_role("button", name="Count").press("Enter")
    assert column(page, "count") == list("7766554433")
    page.keyboard.press("Enter")
    assert column(page, "count") == list("2233445566")

    table.get_by_label("Item").fill("<B>")
    assert column(page, "count") == ["3", "3"]
    table.get_by_label("Side").select_option("If")
    assert table.locator(".words").all_text_contents() == [
        "Of the 4 baskets with “<b>x</b>”, 75.0% also hold “=1+1”: 8.25 times the rate among all baskets."
    ]
    page.wait_for_selector("#scatter-chart .point:only-child")
    page.locator("#scatter-chart .point").hover(force=True)
    assert "“<b>x</b>”, 75.0%" in page.locator(".tooltip:visible").text_content()

    table.get_by_role("button", name="Clear").click()
    table.get_by_label("Confidence ≥").fill("80")
    table.get_by_label("Other measure").first.select_option("Count")
    table.get_by_label("Comparison").select_option("≤")
    table.get_by_label("Bound").fill("4")
    assert column(page, "count") == list("2344")

    page.locator("#graph-chart .annotation", has_text="</script>").locator("rect").click(force=True)
    table.get_by_text("1–2 of 2 that match").wait_for()
    assert set(table.locator(".item").all_text_contents()) == {"<script>", "</script>"}

    for item in ("<b>x</b>", "%{x}"):
        page.locator("#items-chart .annotation", has_text=item).hover(force=True)
        page.locator("#items-chart .hovertext", has_text=item).wait_for()


def test_a_cut_result_fits_a_phone(opened, mined):
    page = opened(mined, width=360, max_rules=30)
    assert page.locator("#scatter-chart .hm image").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#rules-table").get_by_label("Item").fill("no such item")
    page.wait_for_selector("#scatter-chart .point", state="detached")
    assert page.locator("#rules-table [role=status]").text_content() == "No rules on this page match."


@pytest.mark.parametrize(
    ("baskets", "options", "charts", "words"),
    [
        (
            CLOSE_SUPPORTS,
            {"algorithm": "apriori", "min_count": 901},
            {"items", "lengths", "curves", "levels"},
            "no loads to compare",
        ),
        ([range(1100)], {"count_only": True}, {"lengths", "groups"}, "1.36e+331"),
        ([], {"min_confidence": 0.5}, set(), "The input holds no basket."),
    ],
)
def test_other_kinds_of_result(baskets, options, charts, words, opened):
    page = opened(mine(baskets, **{"min_count": 1} | options))
    assert charts_on(page) == charts
    assert words in page.inner_text("body")


def test_recommendations(opened, awkward, command, tmp_path):
    awkward.save("out")
    write_baskets(tmp_path / "carts.dat", [["<script>"], ["=1+1"]])
    command("recommend --rules out --input carts.dat --output advice")
    page = opened(load("advice"))
    assert page.locator("#recommendations-table .consequent .item").all_text_contents() == ["<b>x</b>", "</script>"]
