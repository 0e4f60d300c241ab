"""Rows of a table, which every file type with columns yields and every layout takes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import Piece
from transforms.errors import UserError, printable, quoted
from transforms.io import storage
from transforms.io.tabular import cells

ROWS_PER_BATCH = 1 << 17
_MOST_COLUMNS_SHOWN = 20


class RowSource(Piece, ABC):
    """Rows, or their place in a file."""

    @abstractmethod
    def read(self) -> Iterator["Rows"]: ...


@dataclass(frozen=True, eq=False)
class Rows(RowSource):
    """`numbering` places the rows in `origin`: the first one's number, or a function that gives every number.

    It is None for rows that have no order. `kept` lists the rows that a filter has left.
    """

    batch: pa.RecordBatch
    origin: str
    numbering: int | Callable[[], np.ndarray] | None
    unit: str = "row"
    decimal_comma: bool = False
    kept: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.batch)

    def read(self) -> Iterator["Rows"]:
        schema = pa.schema([field.with_type(cells.without_views(field.type)) for field in self.batch.schema])
        yield self if schema == self.batch.schema else replace(self, batch=self.batch.cast(schema))

    @property
    def names(self) -> list[str]:
        return self.batch.schema.names

    def position(self, name: str) -> int:
        return position_of(name, self.names, self.origin)

    def single_values(self, position: int) -> pa.Array:
        """A column that can be read as text."""
        column = self.batch.column(position)
        self.check_readable(column, position)
        return column

    def check_readable(self, values: pa.Array, position: int) -> None:
        try:
            cells.as_text(values if "binary" in str(values.type) else values[:0])
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            self.refuse(
                None,
                f"the column {quoted(self.names[position])} holds {printable(str(values.type))}, not text or numbers. "
                "Name another column, or leave it out with --ignore_column.",
            )

    def numbers(self) -> np.ndarray:
        if callable(self.numbering):
            numbers = self.numbering()
            return numbers if self.kept is None else numbers[self.kept]
        return (self.numbering or 0) + (np.arange(len(self)) if self.kept is None else self.kept)

    def passing(self, passes: np.ndarray) -> Self:
        if passes.all():
            return self
        rows = np.flatnonzero(passes)
        return replace(self, batch=self.batch.take(rows), kept=rows if self.kept is None else self.kept[rows])

    def refuse(self, row: int | np.integer | None, complaint: str) -> NoReturn:
        place = "" if row is None or self.numbering is None else f", {self.unit} {self.numbers()[row]}"
        raise UserError(f"{storage.shown(self.origin)}{place}: {complaint}")

    def refuse_cell(self, row: int | np.integer, position: int, complaint: str) -> NoReturn:
        cell = cells.as_text(self.batch.column(position).slice(row, 1))[0].as_py()
        self.refuse(row, f"the column {quoted(self.names[position])} holds {quoted(cell)}, {complaint}")


def filled_rows(batch: pa.RecordBatch) -> np.ndarray:
    """Whether each row of a batch of text has a cell that is filled."""
    blank = np.flatnonzero(text.may_be_blank(batch.column(0).cast(pa.string())))
    for column in batch.columns:
        if len(blank):
            blank = blank[cells.are_blank(column.take(blank))]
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
