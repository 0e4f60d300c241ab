"""Rows of a table, which every file type with columns yields and every layout takes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import Piece
from transforms.errors import UserError, printable, quoted
from transforms.io import storage
from transforms.io.tabular import cells
from transforms.kernels.arrays import Lists

ROWS_PER_BATCH = 1 << 17
BLOCK_BYTES = 2 << 20  # Of text.
USUAL_ROW_BYTES = 16
_MOST_COLUMNS_SHOWN = 20


class RowSource(Piece, ABC):
    """Rows, or their place in a file."""

    @abstractmethod
    def read(self) -> Iterator[Rows]: ...

    @property
    def size(self) -> int:
        """About how many bytes the rows take as text."""
        return BLOCK_BYTES


class LooseCells(NamedTuple):
    """Cells that are kept row by row, since work on each column would be slow for a wide table or a ragged one.

    Row `i` has the cells `codes.offsets[i]` to `codes.offsets[i + 1]`, and may leave out the empty ones. Cell `j` holds
    `texts[codes.values[j]]`, which is clean unless it is yet to be split. It lies under `header[columns[j]]`, or else
    beyond the header.
    """

    codes: Lists
    columns: np.ndarray
    texts: pa.Array
    header: list[str]

    def take(self, rows: np.ndarray) -> LooseCells:
        columns = Lists(self.codes.offsets, self.columns).take(rows).values
        return self._replace(codes=self.codes.take(rows), columns=columns)

    def where(self, kept: np.ndarray) -> LooseCells:
        """Keeps the flagged cells, and every row."""
        places = np.flatnonzero(kept)
        offsets = np.searchsorted(places, self.codes.offsets).astype(np.int32)
        return self._replace(codes=Lists(offsets, self.codes.values[places]), columns=self.columns[places])

    def rows_of(self, places: Any) -> Any:
        return np.searchsorted(self.codes.offsets, places, side="right") - 1


@dataclass(frozen=True, eq=False)
class Rows(RowSource):
    """`numbering` places the rows in `origin`: the first one's number, or a function that gives every number.

    It is None for rows that have no order. `kept` lists the rows that a filter has left. Where there are `loose` cells,
    they hold the items, and `batch` has only the keys and the columns to test. The last `added` columns of `batch` are
    not the file's own. `is_first` and `is_last` mark the rows that a file starts and ends with.
    """

    batch: pa.RecordBatch
    origin: str
    numbering: int | Callable[[], np.ndarray] | None
    unit: str = "row"
    decimal_comma: bool = False
    kept: np.ndarray | None = None
    loose: LooseCells | None = None
    added: int = 0
    is_first: bool = False
    is_last: bool = False

    @property
    def size(self) -> int:
        return max(self.batch.nbytes, USUAL_ROW_BYTES * len(self.batch))

    def __len__(self) -> int:
        return len(self.batch) if self.loose is None else self.loose.codes.size

    def read(self) -> Iterator[Rows]:
        kinds = self.batch.schema.types
        if all(cells.workable_type(kind) == kind for kind in set(kinds)):
            yield self
            return
        columns = [column.cast(cells.workable_type(column.type)) for column in self.batch.columns]
        yield replace(self, batch=pa.record_batch(columns, self.names))

    @cached_property
    def names(self) -> list[str]:
        return self.batch.schema.names

    def position(self, name: str) -> int:
        return position_of(name, self.names, self.origin)

    def has(self, name: str) -> bool:
        return folded([name])[0] in folded(self.names)

    def single_values(self, position: int) -> pa.Array:
        """A column that can be read as text."""
        column = self.batch.column(position)
        self.check_readable(column, position)
        return column

    def check_readable(self, values: pa.Array, position: int) -> None:
        try:
            cells.as_text(values if "binary" in str(values.type) else values[:0])
        except pa.ArrowNotImplementedError, pa.ArrowInvalid:
            self.refuse(
                None,
                f"the column {quoted(self.names[position])} holds {printable(str(values.type))}, not text or numbers. "
                "Name another column, or leave it out with --ignore_column.",
            )

    @property
    def places(self) -> np.ndarray:
        """Of the rows among those that were read."""
        return np.arange(len(self)) if self.kept is None else self.kept

    def numbers(self) -> np.ndarray:
        if callable(self.numbering):
            numbers = self.numbering()
            return numbers if self.kept is None else numbers[self.kept]
        return (self.numbering or 0) + self.places

    def passing(self, passes: np.ndarray) -> Self:
        return self if passes.all() else self.take(np.flatnonzero(passes))

    def take(self, rows: np.ndarray) -> Self:
        batch = self.batch.take(rows) if self.batch.num_columns else self.batch
        loose = self.loose and self.loose.take(rows)
        return replace(self, batch=batch, loose=loose, kept=rows if self.kept is None else self.kept[rows])

    def with_empty(self, names: Sequence[str], missing: Sequence[str]) -> Self:
        """Empties the cells of these columns whose text stands for a missing value."""
        batch = self.batch
        for position in {*map(self.position, names)} if missing else ():
            codes, texts = cells.distinct(self.single_values(position))
            if not (emptied := cells.without(texts, missing)).equals(texts):
                batch = batch.set_column(position, self.names[position], emptied.take(codes))
        return self if batch is self.batch else replace(self, batch=batch)

    def refuse(self, row: int | np.integer | None, complaint: str) -> NoReturn:
        place = "" if row is None or self.numbering is None else f", {self.unit} {self.numbers()[row]}"
        raise UserError(f"{storage.shown(self.origin)}{place}: {complaint}")

    def refuse_cell(self, row: int | np.integer, position: int, complaint: str) -> NoReturn:
        cell = cells.as_text(self.batch.column(position).slice(row, 1))[0].as_py()
        self.refuse(row, f"the column {quoted(self.names[position])} holds {quoted(cell)}, {complaint}")


def filled_rows(batch: pa.RecordBatch, missing: Sequence[str] = ()) -> np.ndarray:
    """Whether each row of a batch of text has a cell that is filled."""
    blank = np.flatnonzero(text.may_be_blank(batch.column(0).cast(pa.string())) | bool(missing))
    for column in batch.columns:
        if len(blank):
            blank = blank[cells.are_blank(column.take(blank), missing)]
    filled = np.ones(len(batch), np.bool_)
    filled[blank] = False
    return filled


def folded(names: Sequence[str]) -> list[str]:
    """Column names as they are compared."""
    return [name.casefold() for name in text.cleaned(text.strings(names)).to_pylist()]


def position_of(name: str, names: Sequence[str], origin: str) -> int:
    wanted, *known = folded([name, *names])
    found = [position for position, other in enumerate(known) if other == wanted]
    if len(found) > 1:
        found = [position for position in found if names[position].strip() == name] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise UserError(f"{storage.shown(origin)} has {len(found)} columns named {quoted(name)}. Rename all but one.")
    raise UserError(f"{storage.shown(origin)} has no column {quoted(name)}. Its columns are {listed(names)}.")


def listed(names: Sequence[str]) -> str:
    return ", ".join([*map(quoted, names[:_MOST_COLUMNS_SHOWN]), *["..."] * (len(names) > _MOST_COLUMNS_SHOWN)])
