import pytest

from transforms import text
from transforms.counting.nearest import nearest_advice, nearest_item

NAMES = ["POST", "Beer", "whole milk", "tea"]


@pytest.mark.parametrize("others", [0, 5000])
@pytest.mark.parametrize(
    ("typed", "meant"), [("POSTAGE", "POST"), ("Beeer", "Beer"), ("TEA", "tea"), ("milk", "whole milk"), ("zzz", None)]
)
def test_finds_the_item_that_was_meant(typed, meant, others):
    assert nearest_item(typed, text.strings([f"product {number}" for number in range(others)] + NAMES)) == meant


def test_advice_with_and_without_a_near_item():
    assert nearest_advice("Beeer", text.strings(NAMES)) == 'The nearest item is "Beer".'
    assert nearest_advice("Beeer", text.strings([])) == "Check its spelling."
