"""Numeric columns, cut into ranges such as `30<=age<50`."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.io.tabular import cells
from transforms.io.tabular.rows import Rows

MOST_QUANTILES = 1000
SAVED_EDGES = "edges"  # Their key in a summary.
Edges = dict[str, list[float]]


class SavedCut(str):
    """A value of `--cut` that a saved result supplies. Unlike a user's own, its column may be absent."""


def cut(value: Any) -> str:
    """The check of `--cut`."""
    try:
        edges = _edges_in(str(value))
    except ValueError:
        edges = []
    if not (column_in(str(value)) and edges and all(map(math.isfinite, edges)) and edges == sorted(set(edges))):
        raise ValueError("a column and its rising edges, such as age=30,50")
    return value if isinstance(value, str) else str(value)


def quantiles(value: Any) -> str:
    """The check of `--quantiles`."""
    number = str(value).rpartition("=")[2].strip()
    if not (column_in(str(value)) and number.isdecimal() and 2 <= int(number) <= MOST_QUANTILES):
        raise ValueError(f"a column and a number of ranges from 2 to {MOST_QUANTILES:,}, such as age=4")
    return str(value)


def spelled(column: Any, numbers: Any) -> str:
    """A value of either option, from its parts."""
    is_many = isinstance(numbers, Iterable) and not isinstance(numbers, str)
    return f"{column}={','.join(map(str, numbers if is_many else [numbers]))}"


def column_in(value: str) -> str:
    return cells.cell_text(value.rpartition("=")[0])


def _edges_in(value: str) -> list[float]:
    return [*map(float, value.rpartition("=")[2].split(","))]


def edges_of(cuts: Iterable[str]) -> Edges:
    return {column_in(one): _edges_in(one) for one in cuts}


def range_counts(values: Iterable[str]) -> dict[str, int]:
    """How many ranges `--quantiles` asks of each column."""
    return {column_in(one): int(one.rpartition("=")[2]) for one in values}


def numbers_in(rows: Rows, position: int, missing: Sequence[str], option: str = "--cut or --quantiles") -> np.ndarray:
    """NaN stands for an empty cell."""
    column = rows.single_values(position)
    if (pa.types.is_integer(column.type) or column.type == pa.float64()) and not missing:
        return cells.floats(column)
    codes, texts = cells.distinct(column)
    texts = cells.without(texts, missing)
    numbers = cells.floats(cells.numerals(texts, rows.decimal_comma))
    if (unread := (np.isnan(numbers) & cells.flags(pc.not_equal(texts, "")))[codes]).any():
        advice = "Write it in that form, or give its text to --missing if it stands for no value."
        rows.refuse_cell(unread.argmax(), position, f"but {option} needs a number such as 1234.5. {advice}")
    return numbers[codes]


def edge_text(edge: float) -> str:
    return repr(edge + 0.0).removesuffix(".0")  # Adding zero turns -0 into 0.


def binned(numbers: np.ndarray, column: str, edges: Sequence[float]) -> tuple[np.ndarray, pa.Array]:
    """A code for each number, and the item of each code. The last item is empty, and stands for NaN."""
    written = [*map(edge_text, edges)]
    between = [f"{low}<={column}<{high}" for low, high in pairwise(written)]
    items = [f"{column}<{written[0]}", *between, f"{column}>={written[-1]}", ""]
    codes = np.searchsorted(edges, numbers, side="right") + np.isnan(numbers)
    return codes.astype(np.int32), text.strings(items)


def quantile_edges(values: np.ndarray, counts: np.ndarray, ranges: int) -> list[float]:
    """From the rising distinct values. Each edge is the value that has nearest to its share of the rows below it.

    Ties may make edges coincide, which leaves fewer ranges.
    """
    below = np.cumsum(counts) - counts
    usable = np.isfinite(values) & (below > 0)
    if not usable.any():
        return values[np.isfinite(values)].tolist() or [0.0]
    values, below = values[usable], below[usable] * ranges
    targets = int(counts.sum()) * np.arange(1, ranges)
    after = np.minimum(np.searchsorted(below, targets), len(below) - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.where(abs(below[before] - targets) <= abs(below[after] - targets), before, after)
    return values[np.unique(nearest)].tolist()
