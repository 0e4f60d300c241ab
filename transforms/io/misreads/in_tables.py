"""Signs that a table has a row that is no data, or a column that holds no items."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from transforms.io.misreads.patterns import (
    A_FEW_ROWS,
    COLUMN_NAME,
    FIGURE,
    FLAG,
    KEY_NAME,
    MOST_TITLE_CELLS,
    MOST_TITLE_ROWS,
    SEVERAL_ROWS,
    TOTAL,
    Finding,
    count_up,
)
from transforms.io.misreads.samples import Row, Sample

_CODE = re.compile(r"\S*[^\W_]\S*")


def _is_remark(row: Row, column: str, others: Sequence[Row]) -> bool:
    """Whether a row has no item, and words or a mere dash where the others have a code."""
    label = row.labels[column]
    are_codes = len(others) > 1 and all(_CODE.fullmatch(other.labels[column]) for other in others if other.filled)
    return (
        bool(label)
        and are_codes
        and not row.filled
        and not _CODE.fullmatch(label)
        and any(other.filled for other in others)
    )


def remark_below_header(sample: Sample) -> Finding | None:
    first, *others = sample.rows
    name = next((name for name in first.labels if _is_remark(first, name, others)), None)
    return None if name is None else Finding(first, f"{name}!={first.labels[name]}")


def header_below_title(sample: Sample) -> Finding | None:
    """Under `--header` with no column named, a title would be taken for the header, and the header for a basket."""
    options, taken = sample.options, [*filter(None, sample.names)]
    if (
        options.shape != "baskets"
        or options.named_columns
        or not sample.header_is_settled
        or len(taken) > MOST_TITLE_CELLS
    ):
        return None
    cells = Counter(cell for row in sample.rows for cell in row.filled)
    for row in sample.rows[:MOST_TITLE_ROWS]:
        others = [name for name in row.filled if not COLUMN_NAME.fullmatch(name)]
        is_new = row.filled and all(cells[name] == 1 for name in row.filled)
        stem = others[0].rstrip("0123456789") if others else None
        is_apart = sum(cell.rstrip("0123456789") == stem for cell in cells) == len(others)
        if is_new and is_apart and (not others or count_up(others)):
            return Finding(row, str(row.place - 1))
    return None


def totals_below_table(sample: Sample) -> Finding | None:
    if (last := sample.last) is None:
        return None
    above, shape = sample.above_last, sample.options.shape
    has_only_figures = all(FIGURE.fullmatch(cell) or TOTAL.fullmatch(cell) for cell in last.filled)
    for name, label in last.labels.items() if has_only_figures else ():
        others = [row.labels[name] for row in above]
        if label not in others and (TOTAL.fullmatch(label) or _is_remark(last, name, above)):
            return Finding(last, f"{name}!={label}")
    label, name = last.cells[0], sample.names[0]
    is_alone = len(last.filled) > 1 or (shape == "categorical" and len(sample.names) > 1)
    if has_only_figures and is_alone and TOTAL.fullmatch(label) and all(row.cells[0] != label for row in above):
        return Finding(last, f"{name}!={label}")
    if shape == "onehot" and len(above) >= A_FEW_ROWS:
        amounts, sums = sample.amounts(above), sample.amounts([last])[0]
        is_larger = sums > amounts.max(axis=0)
        if (sums >= amounts.sum(axis=0)).all() and is_larger.sum() > 1:
            at = int((sums * is_larger).argmax())
            return Finding(last, f"{sample.names[at]}!={last.cells[at]}")
    return None


def flags_as_items(sample: Sample) -> Finding | None:
    if sample.options.layout or sample.options.has_item_columns or len(sample.names) < A_FEW_ROWS:
        return None
    repeating = [row for row in sample.rows if len({*row.filled}) < len(row.filled)]
    is_flags = repeating and all(map(FLAG.fullmatch, {cell for row in sample.rows for cell in row.cells[1:] if cell}))
    return Finding(repeating[0]) if is_flags else None


def column_of_totals(sample: Sample) -> Finding | None:
    """In each row, it holds the sum of the other one-hot cells, or the number of the other items."""
    rows, shape = sample.rows, sample.options.shape
    if len(sample.names) < 2 or sample.options.item_column or shape == "categorical" or len(rows) < 2:
        return None
    if shape == "onehot":
        amounts = sample.amounts(rows)
        is_sum = (2 * amounts == amounts.sum(axis=1, keepdims=True)).all(axis=0) & (len(sample.names) > 2)
        is_count = (amounts == (amounts > 0).sum(axis=1, keepdims=True) - 1).all(axis=0) & (len(rows) >= SEVERAL_ROWS)
        is_named = np.array([bool(TOTAL.fullmatch(name)) for name in sample.names])
        is_largest = (amounts == amounts.max(axis=1, keepdims=True)).all(axis=0) & (len(rows) >= A_FEW_ROWS)
        found = np.flatnonzero((is_sum | is_count | (is_named & is_largest)) & (amounts.max(axis=0) > 1)).tolist()
    else:
        counts = [str(len(row.filled) - 1) for row in rows]
        found = [
            at for at in (0, len(sample.names) - 1) if [row.cells[at] for row in rows] == counts and len({*counts}) > 1
        ]
    return Finding(rows[0], sample.names[found[0]], sample.names[found[0]]) if found else None


def column_of_ids(sample: Sample) -> Finding | None:
    rows, shape = sample.rows, sample.options.shape
    if shape == "onehot":
        amounts = np.sort(sample.amounts(rows), axis=0)
        differ = (np.diff(amounts, axis=0) > 0).all(axis=0) & (amounts % 1 == 0).all(axis=0) & (amounts[-1] > 1)
        names = [sample.names[at] for at in np.flatnonzero(differ).tolist()]
        found = [name for name in names if len(rows) >= (A_FEW_ROWS if KEY_NAME.fullmatch(name) else SEVERAL_ROWS)]
    elif shape == "baskets" and not sample.options.item_column and len(sample.names) > 1:
        found = [name for name in sample.names[:1] if KEY_NAME.fullmatch(name) and not count_up(sample.names[:2])]
    else:
        found = []
    return Finding(rows[0], found[0], found[0]) if found else None
