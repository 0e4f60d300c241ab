"""The report of a mined result, and of recommendations, in headless Chromium."""

import re
from pathlib import Path

import pytest

from pipelines import load, mine
from pipelines.reporting import digest
from pipelines.reporting.report_file import PageOptions, notebook_report
from tests.pipelines.reporting.browsing import PHONE, cells, charts_on, downloaded, middle_of, status
from tests.pipelines.reporting.by_hand import with_summary
from tests.pipelines.reporting.conftest import AWKWARD_ITEMS, BASKETS
from tests.running import write_baskets

pytestmark = pytest.mark.browser

# No round number lies between the supports, which an axis must cope with.
CLOSE_SUPPORTS = [["a", "b"]] * 920 + [["a"]] * 79 + [["c"]]
SKULL, FRAME, TIN = "LUNCH BAG  BLACK SKULL", 'FRAME 7" WIDE', "50\N{RIGHT SINGLE QUOTATION MARK}S TIN"
FORMULAS = ["=1+1", "+1", "-1", "@A1", "x;=1+1", 'x;"=1"', "x; =1"]
LABELS = {"A1": "<b>Mug</b>", "B2": "<b>Mug</b>", "__proto__": " =HYPERLINK(1)"}


@pytest.fixture(scope="module")
def shop():
    baskets = [[SKULL, FRAME, TIN], ["LUNCH BAG", "milk", "Milk"], ["whole milk", *LABELS], FORMULAS, ["a,b", "milk"]]
    return with_summary(mine(baskets, min_count=1, min_confidence=0, max_length=3), labels=LABELS)


def rules_on(page):
    return page.locator("#rules-table")


def matches(table):
    return int(re.search(r" of ([\d,]+)", status(table))[1].replace(",", ""))


def holding(rules, items, sides=("antecedent", "consequent")):
    return sum(any(set(items) & set(rule[side]) for side in sides) for rule in rules.to_dict("records"))


def test_items_are_text_and_the_table_filters_and_sorts(pages, awkward):
    page = pages.of(awkward)
    table = rules_on(page)
    assert charts_on(page) == {"items", "lengths", "curves", "graph", "scatter", "groups"}
    for chart in ("items", "graph"):
        assert set(AWKWARD_ITEMS) <= set(page.locator(f"#{chart}-chart .annotation-text").all_text_contents())
    assert page.locator("main b, main script").count() == 0

    assert cells(table, "lift") == [f"{int(lift * 100 + 1e-9) / 100:.2f}" for lift in awkward.rules["lift"][:10]]
    items = table.locator(".item").all_text_contents()
    table.get_by_role("button", name="Next").click()
    assert {*items, *table.locator(".item").all_text_contents()} == set(AWKWARD_ITEMS)

    table.get_by_role("button", name="Conviction").press("Enter")
    assert cells(table, "conviction").count("∞") == cells(table, "conviction")[:6].count("∞") == 6
    table.get_by_role("button", name="Count").press("Enter")
    assert cells(table, "count") == list("7766554433")
    page.keyboard.press("Enter")
    assert cells(table, "count") == list("2233445566")

    table.get_by_label("“If” item").fill("<B>")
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
    assert cells(table, "count") == list("2344")

    page.locator("#graph-chart .annotation", has_text="</script>").locator("rect").click(force=True)
    table.get_by_text(re.compile("of 2 that match")).wait_for()
    assert set(table.locator(".item").all_text_contents()) == {"<script>", "</script>"}

    for item in ("<b>x</b>", "%{x}"):
        page.locator("#items-chart .annotation", has_text=item).hover(force=True)
        page.locator("#items-chart .hovertext", has_text=item).wait_for()


@pytest.mark.parametrize(
    ("typed", "items"),
    [
        ("lunch bag black skull", [SKULL]),
        ("  Lunch\N{NO-BREAK SPACE}  bag ", [SKULL, "LUNCH BAG"]),
        ("“lunch bag”", ["LUNCH BAG"]),
        ("'MILK'", ["milk", "Milk"]),
        ('"Milk"', ["Milk"]),
        ("50's", [TIN]),
        ("7” wide", [FRAME]),
        ("mug", ["A1", "B2"]),
        ('"b2"', ["B2"]),
    ],
)
def test_search_ignores_case_spaces_and_the_kind_of_quotes(typed, items, pages, shop):
    table = rules_on(pages.of(shop))
    table.get_by_label("either side").fill(typed)
    assert matches(table) == holding(shop.rules, items)


def test_names_are_suggested_and_chosen_by_key_or_pointer(pages, shop):
    table = rules_on(pages.of(shop))
    field, suggestions = table.get_by_label("“Then” item"), table.get_by_role("listbox").get_by_role("option")
    field.press_sequentially("bag bl")
    assert suggestions.all_text_contents() == [SKULL]
    field.press("ArrowDown")
    field.press("Enter")
    assert (field.input_value(), suggestions.count()) == (f'"{SKULL}"', 0)
    assert matches(table) == holding(shop.rules, [SKULL], ["consequent"])

    field.fill("mug")
    assert sorted(suggestions.all_text_contents()) == ["<b>Mug</b> (A1)", "<b>Mug</b> (B2)"]
    suggestions.filter(has_text="B2").click()
    assert set(table.locator(".consequent .item").all_text_contents()) == {"<b>Mug</b> B2"}
    assert table.page.locator("main b").count() == 0


def test_an_if_item_a_then_item_and_a_length_apply_together(pages, shop):
    table = rules_on(pages.of(shop))
    table.get_by_label("“If” item").fill("skull")
    table.get_by_label("“Then” item").fill("tin")
    assert [row["antecedent"] for row in downloaded(table)] == [SKULL, f"{FRAME}, {SKULL}"]
    table.get_by_label("Length ≤").fill("2")
    assert table.locator(".item").all_text_contents() == [SKULL, TIN]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"“If” item": "tea"}, "No “if” item in these rules matches tea."),
        ({"Support ≥": "50"}, "None has Support ≥ 50%: the highest is 20.0%."),
        ({"Length ≤": "1"}, "None has Length ≤ 1: the lowest is 2."),
        (
            {"“If” item": "skull", "“Then” item": "a,b"},
            "Each filter matches some, but none passes them all. "
            "Without If: skull, 1 would match. Without Then: a,b, 4 would match.",
        ),
    ],
)
def test_an_empty_list_says_why(fields, reason, pages, shop):
    table = rules_on(pages.of(shop))
    for label, text in fields.items():
        table.get_by_label(label).fill(text)
    assert status(table) == f"No rules match. {reason}"


def test_the_download_holds_every_row_that_passes_in_the_order_shown(pages, mined):
    table = rules_on(pages.of(mined))
    table.get_by_label("Confidence ≥").fill("70")
    table.get_by_role("button", name="Count").click()
    expected = mined.rules[mined.rules["confidence"] >= 0.7].sort_values("count", ascending=False, kind="stable")
    rows = downloaded(table)
    assert 10 < len(rows) < len(mined.rules)
    assert list(rows[0]) == list(expected.columns)
    for name, column in expected.items():
        if name in ("antecedent", "consequent"):
            assert [row[name].split(", ") for row in rows] == list(column)
        else:
            assert [float(row[name] or "nan") for row in rows] == pytest.approx(list(column), 0, 0, nan_ok=True)


def test_no_downloaded_cell_is_a_formula(pages, shop):
    rows = downloaded(pages.of(shop).locator("#itemsets-table"))
    singles = {row["items"]: row["items_label"] for row in rows}
    assert {"'=1+1", "'+1", "'-1", "'@A1", "x;'=1+1", '"a,b"', FRAME, TIN} <= set(singles)
    assert (singles["A1"], singles["__proto__"]) == ("<b>Mug</b>", "'=HYPERLINK(1)")
    parts = [part for row in rows for cell in row.values() for part in cell.split(";")]
    assert not [part for part in parts if part.lstrip(' "').startswith(tuple("=+-@"))]


def test_printing_shows_the_filters_and_all_their_rows(pages, mined):
    page = pages.of(mined)
    table = rules_on(page)
    page.locator("#itemsets-table").get_by_label("Length ≤").fill("1")
    table.get_by_label("Length ≤").fill("2")
    page.evaluate(
        """addEventListener("beforeprint", () => (window.printed = document.querySelector("#rules-table").innerText))"""
    )
    page.pdf()
    printed, expected = page.evaluate("printed"), sum(mined.rules["antecedent"].map(len) == 1)
    assert "Filters: Length ≤ 2" in printed
    assert printed.count("→\N{NO-BREAK SPACE}") == expected > 10
    assert len(cells(table, "count")) == 10


@pytest.mark.parametrize(
    ("name", "label"), [("support", "Support ≥"), ("confidence", "Confidence ≥"), ("lift", "Lift ≥")]
)
def test_a_figure_read_off_a_row_keeps_that_row(name, label, pages, mined):
    table = rules_on(pages.of(mined))
    figures = cells(table, name)
    for figure, value in zip(figures, mined.rules[name], strict=False):
        assert value * 0.99 < float(figure.replace("%", "e-2")) <= value
    first = cells(table, "rule")[0]
    table.get_by_label(label).fill(figures[0].removesuffix("%"))
    assert cells(table, "rule")[0] == first


def test_the_support_curve_works_by_keyboard_and_its_supports_can_be_given_back(pages, mined):
    page = pages.of(mined)
    headline = page.locator(".headlines div", has_text="minimum support").locator("dd").text_content()
    assert page.locator("#threshold-words").text_content().startswith(f"{headline} (a count of")
    for _ in range(3):
        page.get_by_role("slider", name="Minimum support").press("ArrowRight")
    words = page.locator("#threshold-words").text_content()
    again = mine(BASKETS, min_support=words.split()[0], min_confidence=0.5).summary
    assert again["min_count"] > mined.summary["min_count"]
    assert words.endswith(f"{again['min_count']}) leaves {again['itemsets']:,} itemsets and {again['rules']:,} rules.")


def test_the_graph_works_by_keyboard(pages, mined):
    page = pages.of(mined)
    page.get_by_text("As a list").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    items = page.locator(":focus .item").all_text_contents()
    page.keyboard.press("Enter")
    assert page.locator("tr[aria-current]:focus .item").all_text_contents() == items
    page.locator("#graph-items button").first.press("Enter")
    assert matches(rules_on(page)) == holding(mined.rules, [page.locator("#graph-items .item").first.text_content()])


def test_a_dot_leads_to_its_row_and_back_returns(pages, awkward):
    page = pages.of(awkward)
    table = rules_on(page)
    page.locator("#scatter-chart .point").nth(11).wait_for()
    page.mouse.click(*middle_of(page.locator("#scatter-chart .point").first), delay=50)  # The lowest lift.
    marked = page.locator("tr[aria-current]:focus")
    marked.wait_for()
    assert status(table).startswith("11")
    assert cells(marked, "lift") == cells(table, "lift")[-1:]

    table.get_by_label("either side").fill("007")
    page.mouse.click(*middle_of(page.locator("#graph-chart .scatter:last-child .point").first), delay=50)
    marked.wait_for()
    assert set(marked.locator(".item").all_text_contents()) == {"<script>", "</script>"}
    page.go_back()
    table.get_by_text("of 2 that match").wait_for()
    assert table.get_by_label("either side").input_value() == "007"


def test_after_back_from_another_page_the_filters_and_the_rows_agree(pages, mined):
    page = pages.of(mined)
    table = rules_on(page)
    table.get_by_label("Confidence ≥").fill("70")
    table.get_by_role("button", name="Count").click()
    table.get_by_role("button", name="Next").click()
    shown = status(table), cells(table, "rule")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-drawn]")
    assert table.get_by_label("Confidence ≥").input_value() == "70"
    assert (status(table), cells(table, "rule")) == shown
    assert page.locator("#scatter-chart .point").count() == matches(table) < len(mined.rules)


def test_a_cut_result_on_a_phone(pages, mined):
    page = pages.of(mined, PHONE, max_rules=30)
    table = rules_on(page)
    assert page.locator("#scatter-chart .hm image").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    at_first = page.locator("#threshold-words").text_content()
    page.get_by_role("slider").tap()
    assert page.locator("#threshold-words").text_content() != at_first
    page.touchscreen.tap(*middle_of(page.locator("#graph-chart .scatter:last-child .point").first))
    page.locator("tbody tr:first-child[aria-current]").wait_for()
    page.touchscreen.tap(*middle_of(page.locator("#graph-chart .annotation").first))
    table.get_by_text("that match").wait_for()

    table.get_by_label("either side").fill("no such item")
    page.wait_for_selector("#scatter-chart .point", state="detached")
    assert status(table).endswith(f"of the result's {len(mined.rules):,} rules.")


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
def test_other_kinds_of_result(baskets, options, charts, words, pages):
    page = pages.of(mine(baskets, **{"min_count": 1} | options))
    assert charts_on(page) == charts
    assert words in page.inner_text("body")


def test_recommendations_are_whole_baskets_that_can_be_searched(pages, mined, command, monkeypatch):
    monkeypatch.setattr(digest, "MOST_RECOMMENDATIONS", 70)
    mined.save("out")
    write_baskets(Path("carts.dat"), BASKETS)
    command("recommend --rules out --input carts.dat --output advice")
    advice = load("advice")
    items = advice.recommendations.groupby("basket")["item"].agg(list)
    table = pages.of(advice).locator("#recommendations-table")
    rows = downloaded(table)
    baskets = list(dict.fromkeys(row["basket"] for row in rows))
    assert [row["item"] for row in rows] == [item for basket in baskets for item in items[basket]]
    assert f"the first {len(baskets)} baskets, each whole" in table.inner_text()
    assert 10 < len(baskets) < len(items)

    table.get_by_role("button", name="Lift").click()
    shown = [basket for basket in cells(table, "basket") if basket]
    assert len(shown) == 5
    assert table.locator("td.consequent .item").all_text_contents() == [item for one in shown for item in items[one]]

    longest = max(baskets, key=lambda basket: len(items[basket]))
    table.get_by_role("combobox", name="Basket").fill(f'"{longest.upper()}"')
    assert table.locator("td.consequent .item").all_text_contents() == items[longest]
    table.get_by_role("combobox", name="Item").fill(f'"{items[longest][1]}"')
    assert cells(table, "basket") == [f"{longest} 1 of its {len(items[longest])}"]


def test_the_page_works_in_a_notebook_frame(pages, awkward, tmp_path):
    tables = {"rules": awkward.to_arrow("rules").to_batches()}
    path = tmp_path / "notebook.html"
    path.write_text('<meta charset="utf-8">' + notebook_report(awkward.summary, tables, PageOptions()), "utf-8")
    frame = pages.at(path).frame_locator("iframe")
    frame.locator("body[data-drawn]").wait_for()
    frame.get_by_role("link", name="Rules").click()
    table = frame.locator("#rules-table")
    table.get_by_label("either side").fill("007")
    table.get_by_label("Lift ≥").press("Enter")
    assert len(downloaded(table)) == 2
