import pytest

from pipelines import mine
from tests.pipelines.reporting.browsing import DESKTOP, PHONE, status
from tests.segmented import shops, write_lines

pytestmark = pytest.mark.browser
LONG = {"basket_column": "order", "item_column": "item"}


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("shops") / "in.csv", shops(1) | {"</template><b>": shops(2)["007"]})


@pytest.fixture(scope="module")
def by_shop(lines):
    return mine(lines, **LONG, segment_column="shop", min_support=0.1, min_confidence=0.6)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_picking_a_segment_shows_its_own_figures_and_rows(device, by_shop, pages):
    page, sizes = pages.of(by_shop, device), by_shop.segments.set_index("segment")
    assert page.get_by_label("Segment", exact=True).locator("option").count() == 17
    for name in ("big", "</template><b>"):
        if name != "big":
            with page.expect_event("load"):
                page.get_by_label("Segment", exact=True).select_option(label=name)
            page.wait_for_selector("body[data-drawn]")
        assert page.locator(".headlines dd").first.text_content() == str(sizes["baskets"][name])
        assert status(page.locator("#rules-table")).endswith(f" of {sizes['rules'][name]}")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_page_holds_the_named_segments_of_any_kind_of_result(by_shop, lines, pages):
    for result in (by_shop.score(lines, **LONG), by_shop.derive_rules(min_confidence=0.7)):
        page = pages.of(result, segment=["007", "s1"])
        assert page.locator("#segment option").all_text_contents() == ["007", "s1"]
        assert "2 of 17 segments" in page.locator(".segments").text_content()
