"""What the signs of a misread share. A sign takes a sample, and gives the row that shows it, or None."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from transforms.io.misreads.samples import Row

FLAG = re.compile(r"true|false|yes|no|[tfyn01]|[01]\.0", re.IGNORECASE)
FIGURE = re.compile(r"[+-]?\d[\d.,:/ T-]*")
_KEY_WORDS = "order|basket|cart|transaction|trans|invoice|bill|receipt|customer|user|session"
KEY_NAME = re.compile(rf"(.*[ _.-])?(t?id|no|number|index|({_KEY_WORDS})[ _.-]?(id|no|nr)?)", re.IGNORECASE)
COLUMN_NAME = re.compile(
    rf"({_KEY_WORDS}|item|itemset|product|value)s?[ _.-]?(id|no|nr|number|name|code|list|\(s\))?|t?id|sku",
    re.IGNORECASE,
)
_NUMBERED_NAME = re.compile(r"(\D*)(\d{1,6})")
TOTAL = re.compile(
    r"((grand|row|sub)[ _-]?)?(totals?|totale|sum|summe|gesamt(ergebnis)?|all)( général)?:?", re.IGNORECASE
)
MOST_TITLE_ROWS, MOST_TITLE_CELLS = 6, 2
A_FEW_ROWS, SEVERAL_ROWS, ENOUGH_ROWS = 3, 12, 20


class Finding(NamedTuple):
    """The row to show, the value of the option that settles it, and the column or text to name."""

    row: Row
    argument: str = ""
    name: str = ""


def is_even(rows: Sequence[Row]) -> bool:
    width = len(rows[0].cells)
    return width > 1 and sum(len(row.cells) == width for row in rows) >= 0.9 * len(rows)


def count_up(names: Sequence[str]) -> bool:
    """As `V1`, `V2`, `V3` do, from 0 or 1."""
    parts = [found.groups() for found in map(_NUMBERED_NAME.fullmatch, names) if found]
    numbers = [int(number) for _, number in parts]
    is_run = len(parts) == len(names) > 1 and numbers == [*range(numbers[0], numbers[0] + len(numbers))]
    return is_run and numbers[0] < 2 and len({stem for stem, _ in parts}) == 1
