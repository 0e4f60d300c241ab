"""The first rows of a file and its last, as plain text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from transforms import text
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import cells
from transforms.io.tabular.headers import SAMPLE_ROWS
from transforms.io.tabular.layouts import amounts_of, item_columns
from transforms.io.tabular.rows import Rows, folded

_NUMBER = re.compile(r"[^\w\s]{0,2} ?\d[\d., ]*([eE][+-]?\d+)? ?[^\w\s]?")
_MOST_CELLS, _LEAST_ROWS = 1 << 16, 16


class LazyNumber(NamedTuple):
    """A row's number, which may take a pass over the file, and so is found only if a message shows it."""

    find: Callable[[], int]


class Row(NamedTuple):
    """`cells` are those that would be read as items, and `labels` the others, by their column."""

    number: int | LazyNumber | None
    cells: Sequence[str]
    labels: dict[str, str] = {}  # noqa: RUF012

    @property
    def place(self) -> int:
        """The row's number in its file."""
        return self.number.find() if isinstance(self.number, LazyNumber) else self.number or 0

    @property
    def filled(self) -> list[str]:
        return [*filter(None, self.cells)]

    @property
    def shown(self) -> list[str]:
        return [*self.labels.values(), *self.cells]


@dataclass(frozen=True)
class Sample:
    """`rows` are the first rows that have a cell filled. `last` is the file's last, if known, and may be among them.

    In a table, `names` heads the cells. Lines that are `split_at_blanks` keep their text in `lines`.
    """

    origin: str
    unit: str
    options: LayoutOptions
    rows: list[Row]
    last: Row | None = None
    names: Sequence[str] = ()
    split_at_blanks: bool = False
    lines: list[str] = field(default_factory=list)

    @property
    def header_is_settled(self) -> bool:
        return getattr(self.options, "header", None) is not None

    @cached_property
    def above_last(self) -> list[Row]:
        return [row for row in self.rows if row is not self.last]

    @cached_property
    def cells_below_first(self) -> Counter[str]:
        return Counter(cell for row in self.rows[1:] for cell in row.cells if cell)

    def numeric_columns(self) -> dict[str, bool]:
        """For each column that has a cell filled, whether all those are numbers."""
        columns = zip(self.names, zip(*(row.cells for row in self.rows), strict=False), strict=False)
        return {name: all(map(_NUMBER.fullmatch, filter(None, own))) for name, own in columns if any(own)}

    def amounts(self, rows: Sequence[Row]) -> np.ndarray:
        """What the cells say if they are one-hot, with a line for each row."""
        codes, spellings = cells.distinct(text.strings([cell for row in rows for cell in row.cells]))
        return amounts_of(spellings, decimal_comma=True)[codes].reshape(len(rows), len(self.names))


def numbered_rows(rows: Sequence[Sequence[str]], numbers: Sequence[int], missing: Sequence[str]) -> list[Row]:
    """Leaves out the rows that have no cell filled."""
    rows = [["" if cell in missing else cell for cell in row] for row in rows] if missing else rows
    return [Row(number, row) for number, row in zip(numbers, rows, strict=False) if any(row)]


def sample_of(rows: Rows, options: LayoutOptions, ends_file: bool) -> Sample | None:
    """Of a table's rows, or None if they can show no sign. With `ends_file`, the last of them is the file's last."""
    if rows.loose is not None and not rows.loose.header:
        return None
    columns = item_columns(rows, options)
    if rows.loose is None:
        if not any(rows.names):
            return None
        kinds = rows.batch.schema.types
        columns = {at: name for at, name in columns.items() if _may_mislead(kinds[at], options)}
    if not columns:
        return None
    count = min(len(rows), max(_LEAST_ROWS, min(SAMPLE_ROWS, _MOST_CELLS // len(columns))))
    chosen = rows.take(np.unique([*range(count), *[len(rows) - 1] * ends_file]))
    if chosen.loose is None:
        item_cells: list[Sequence[str]] = [
            *zip(*(_texts(chosen, position, options) for position in columns), strict=True)
        ]
    else:
        item_cells = _loose_texts(chosen, [*columns])
    named = {rows.position(name) for name in options.columns_without_items if rows.has(name)}
    if options.shape == "baskets" and options.item_column and rows.names[0]:
        named |= set() if folded(rows.names)[0] in folded(options.item_column) else {0}
    labels = {
        rows.names[at]: _texts(chosen, at, options) for at in sorted(named) if not cells.is_nested(rows.batch[at].type)
    }
    found = [
        Row(_number_of(chosen, index), row, {name: texts[index] for name, texts in labels.items()})
        for index, row in enumerate(item_cells)
    ]
    last = found[-1] if ends_file else None
    return Sample(rows.origin, rows.unit, options, found[:count], last, [*columns.values()])


def _number_of(rows: Rows, index: int) -> LazyNumber | None:
    return None if rows.numbering is None else LazyNumber(lambda: rows.numbers()[index])


def _may_mislead(kind: pa.DataType, options: LayoutOptions) -> bool:
    return not cells.is_nested(kind) and not (pa.types.is_boolean(kind) and options.has_item_columns)


def _texts(rows: Rows, position: int, options: LayoutOptions) -> list[str]:
    column = cells.as_text(rows.single_values(position))
    return ["" if (cell := one.strip(text.TRIMMED)) in options.missing else cell for one in column.to_pylist()]


def _loose_texts(rows: Rows, positions: list[int]) -> list[Sequence[str]]:
    """The cells under the header at these positions, and then any beyond it."""
    loose = rows.loose
    assert loose is not None
    width = max(len(loose.header), int(loose.columns.max(initial=0)) + 1)
    if len(rows) * width > 64 * _MOST_CELLS:  # One huge basket among short ones.
        loose, width = loose.where(loose.columns < len(loose.header)), len(loose.header)
    table = np.full((len(rows), width), "", object)
    table[loose.rows_of(np.arange(len(loose.columns))), loose.columns] = loose.texts.take(
        loose.codes.values
    ).to_pylist()
    return table[:, [*positions, *range(len(loose.header), width)]].tolist()
