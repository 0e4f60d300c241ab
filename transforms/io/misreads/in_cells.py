"""Signs that the cells which are read as items are lists of items, or no items at all."""

import itertools
import re

from transforms.io.misreads.patterns import (
    A_FEW_ROWS,
    SEVERAL_ROWS,
    Finding,
    is_even,
)
from transforms.io.misreads.samples import Sample

_PADDINGS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "None", "null", "NULL", "\\N", "?", "-", "0"}
_PRINTED_LIST = re.compile(r"""(frozenset\()?[\[{(]\s*(['"].*['"],?|[^,]+(,[^,]+)+)\s*[\]})]\)?""", re.DOTALL)


def padding(sample: Sample) -> Finding | None:
    """Rows of one length, in which a word for no value stands only at the end."""
    rows = sample.rows
    if sample.options.has_item_columns or "" in sample.options.missing or not rows or not is_even(rows):
        return None
    for word in sorted(_PADDINGS.intersection(row.cells[-1] for row in rows)):
        padded = [row for row in rows if word in row.cells]
        if all({*row.cells[row.cells.index(word) :]} == {word} for row in padded):
            twice = [row for row in padded if row.cells.count(word) > 1]
            is_full = all(all(row.cells) for row in rows)
            if twice or (is_full and word != "0" and len(padded) > 1 and len(rows) >= SEVERAL_ROWS):
                return Finding((twice or padded)[0], word, word)
    return None


def lists_in_cells(sample: Sample) -> Finding | None:
    if sample.options.item_separator or sample.options.has_item_columns:
        return None
    rows = [row for row in sample.rows if row.filled]
    printed = [row for row in rows if _PRINTED_LIST.fullmatch(", ".join(row.filled))]
    if 2 * len(printed) > len(rows) and all(len(row.filled) == 1 for row in printed):
        return Finding(printed[0], "list")
    if not rows or any(len(row.filled) > 1 for row in rows):
        return None
    keys = {tuple(row.labels.values()) for row in rows}
    stand_alone = not sample.options.basket_column or len(keys) >= 0.9 * len(rows)
    for mark in "|;,\t\n" + " " * stand_alone:
        lists = {row.filled[0]: [part.strip() for part in row.filled[0].split(mark)] for row in rows}
        holders = [row for row in rows if mark in row.filled[0]]
        if 3 * len(holders) >= len(rows) and _are_lists(lists, mark, stand_alone, sample):
            return Finding(holders[0], {"\t": "tab", "\n": "\\n", " ": "space"}.get(mark, mark))
    return None


def _are_lists(lists: dict[str, list[str]], mark: str, stand_alone: bool, sample: Sample) -> bool:
    """What starts one list comes later in another. That is rare for the parts of names such as `nuts, salted`."""
    parts = [part for own in lists.values() for part in own]
    if mark == " " and sample.options.basket_column and not all(re.search(r"\d", part) for part in parts):
        return False
    heads, later = {own[0] for own in lists.values()}, {part for own in lists.values() for part in own[1:]}
    moved = len(heads & later)
    if not stand_alone:
        return moved >= A_FEW_ROWS and 2 * moved >= len(heads)
    # Where each basket has one cell, weaker signs will do: no blank after the mark, and lists of many lengths.
    is_tight = mark != " " and not any(f"{mark} " in cell for cell in lists)
    is_decimal = mark == "," and all(re.fullmatch(r"[^,]*\d,\d[^,]*|[^,]*", cell) for cell in lists)
    lengths, recur = {*map(len, lists.values())}, len({*parts}) < len(parts)
    if is_tight and not is_decimal and (len(lengths) > 2 or (len(lengths) > 1 and recur and not _is_tree(lists))):
        return not _is_tree(lists) or len(heads) == len(lists)
    return (moved > 0 and 3 * moved >= len(heads)) or (mark != " " and len(lengths) > 5)


def _is_tree(lists: dict[str, list[str]]) -> bool:
    """In paths such as `Food|Dairy|Milk`, a part always follows the same one."""
    links = {link for own in lists.values() for link in itertools.pairwise(["", *own])}
    return len(links) == len({part for _, part in links})
