"""The views of scored and evaluated results, in headless Chromium."""

import pytest

from pipelines import mine
from tests.pipelines.reporting.browsing import PHONE, cells, charts_on, downloaded, middle_of
from tests.pipelines.reporting.by_hand import with_values

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def valued(changed):
    return with_values(changed, lambda items: 1000.5 * len("".join(items)) * (-1 if "if rose" in items else 1))


def test_what_rose_fell_and_failed(pages, valued):
    page = pages.of(valued)
    table = page.locator("#rules-table")
    tiles = page.locator(".tiles [data-table=rules]")
    assert tiles.locator("span").all_text_contents() == ["1 rose", "1 steady", "1 fell", "2 failed", "1 untested"]
    figures = {name: page.locator(f"#rules-{name} .figure").all_text_contents() for name in ("rose", "fell", "failed")}
    assert figures == {"rose": ["60.0% → 90.0%"], "fell": ["95.0% → 60.0%"], "failed": ["65.0% → 0%", "70.0% → 30.0%"]}
    assert page.locator("#change-chart .scatterlayer .point").count() == 5
    assert "NaN" not in page.inner_text("main")

    page.mouse.click(*middle_of(page.locator("#change-chart .scatterlayer .point").first), delay=50)
    assert "if steady" in page.locator("tr[aria-current]").text_content()
    tiles.filter(has_text="failed").press("Enter")
    assert cells(table, "change") == ["Failed -40.0 pt", "Failed -65.0 pt"]
    assert cells(table, "confidence") == ["30.0% was 70.0%", "0% was 65.0%"]
    tiles.filter(has_text="untested").click()
    assert table.locator(".words").all_text_contents() == ["No basket holds “if untested”."]
    assert [(row["trend"], row["confidence"], row["saved_count"]) for row in downloaded(table)] == [
        ("untested", "", "75")
    ]


def test_value(pages, valued):
    page = pages.of(valued)
    expected = [f"{value:,.2f}" for value in sorted(valued.rules["value"], reverse=True)]
    assert page.locator("#rules-value .figure").all_text_contents() == expected
    page.locator("#itemsets-value button").first.click()
    assert cells(page.locator("#itemsets-table tr[aria-current]"), "value") == expected[:1]
    table = page.locator("#rules-table")
    table.get_by_role("button", name="Value", exact=True).click()
    assert cells(table, "value") == expected
    assert float(downloaded(table)[-1]["value"]) == valued.rules["value"].min() < 0


def test_a_result_of_which_nothing_occurs_on_a_phone(pages, before):
    page = pages.of(before.score([["other"]]), PHONE, max_rules=5)
    assert page.locator(".tiles [data-table=rules] span").last.text_content() == "6 untested"
    assert not charts_on(page) & {"scatter", "graph", "change"}
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_evaluation_against_its_baseline(pages):
    # The rules find a and b from each other, but not c or x. The baseline always lists c, or else d, first.
    result = mine([["a", "b"]] * 2 + [["c"]] * 4 + [["d"]] * 3, min_count=1, min_confidence=0.5)
    page = pages.of(result.evaluate([["a", "b"]] * 3 + [["c", "x"]], top_n=2), PHONE)
    assert page.locator(".comparison .figure").all_text_contents() == ["75.0%", "12.5%"]
    rules, baseline = (bar.bounding_box()["width"] for bar in page.locator(".comparison .bar").all())
    assert rules / baseline == pytest.approx(6, rel=0.01)
    assert "The rules hit 6.00 times as often as the baseline." in page.inner_text("main")
    assert "75.0% of the trials got a list" in page.inner_text("main")
    assert page.locator("#hits-chart .bartext").first.text_content() == "75.0%"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
