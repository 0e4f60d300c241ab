"""The keys of baskets. They are text, but those that spell a whole number travel as that number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import quoted
from transforms.io.tabular import cells
from transforms.io.tabular.rows import Rows
from transforms.kernels.grouping import MOST_DIGITS, NOT_A_NUMBER, whole_numbers


class Keys(NamedTuple):
    """A row's key is its entry in `numbers`, or in `texts` where that is `NOT_A_NUMBER`. No such row, no `texts`."""

    numbers: np.ndarray
    texts: pa.Array | None = None


def keys_of(rows: Rows, names: Sequence[str]) -> Keys:
    """A compound key is a JSON list."""
    positions = [*map(rows.position, names)]
    if len(positions) > 1:
        parts = [text.json_strings(_filled(rows, position).cast(pa.string())) for position in positions]
        joined = pc.binary_join_element_wise("[", pc.binary_join_element_wise(*parts, ", "), "]", "")
        return Keys(np.full(len(rows), NOT_A_NUMBER), joined)
    column = rows.single_values(positions[0])
    if pa.types.is_integer(column.type) and not column.null_count:
        numbers = column.to_numpy()
        if numbers.min() >= 0 and int(numbers.max()) < 10**MOST_DIGITS:
            return Keys(numbers)
    numbers = whole_numbers(text.from_arrow(cells.as_text(column)))
    if numbers.min() != NOT_A_NUMBER:
        return Keys(numbers)
    texts = _filled(rows, positions[0])
    return Keys(whole_numbers(text.from_arrow(texts)), texts)


def _filled(rows: Rows, position: int) -> pa.Array:
    texts = text.cleaned(cells.as_text(rows.single_values(position)))
    if (row := pc.index(pc.binary_length(texts), 0).as_py()) >= 0:
        name = rows.names[position].strip()
        rows.refuse(row, f"the key {quoted(name)} is empty. {_advice_on_empty_keys(name, texts)}")
    return texts


def _advice_on_empty_keys(name: str, keys: pa.Array) -> str:
    """Dropping rows is bad advice for a report that prints each key only once, on its basket's first row."""
    is_empty = cells.flags(pc.equal(keys, ""))
    repeats = (cells.flags(pc.equal(keys[1:], keys[:-1])) & ~is_empty[1:]).any()
    if is_empty[: np.flatnonzero(~is_empty).max(initial=0)].any() and is_empty.mean() >= 0.25 and not repeats:
        return (
            "It seems to be written only on the first row of each basket. Fill it down into the rows below, or merge "
            "its cells in a workbook."
        )
    if is_empty.mean() > 0.5:
        return f"So it is in {is_empty.sum():,} of {len(keys):,} rows. Fill it, or name another --basket_column."
    return f"Fill it, or drop such rows with --where {quoted(name + '!=')}."
