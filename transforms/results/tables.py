"""What the three kinds of result have in common, and the first rows of each."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.kernels.arrays import Lists
from transforms.runtime.coding import batch_element

FIRST_ROWS = 10
SEGMENT = "segment"

ITEM = pa.dictionary(pa.int32(), pa.string())
ITEMS = pa.list_(ITEM)

Row = dict[str, Any]


@batch_element
class ResultBatch(ABC):
    """Rows of a result, as columns."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self: ...

    @abstractmethod
    def to_arrow(self) -> pa.RecordBatch:
        """Items are dictionary-encoded, and sorted by text within a list."""

    def numbers(self, name: str) -> np.ndarray:
        """A column's numbers, or the lengths of its lists or texts. A subclass can tell without spelling any out."""
        column = self.to_arrow()[name]
        column = column.dictionary_decode() if column.type == ITEM else column
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        return np.asarray(column if is_number else _lengths(column))

    def columns(self) -> Iterator[Iterable[Any]]:
        """Each column as Python values."""
        for column in self.to_arrow().columns:
            is_list = column.type == ITEMS
            yield python_lists(*coded_lists(column)) if is_list else column.to_numpy(zero_copy_only=False).tolist()


@batch_element
@dataclass(frozen=True, eq=False)
class ArrowBatch(ResultBatch):
    """Rows that are already in Arrow's form."""

    rows: pa.RecordBatch

    @classmethod
    def of_plain(cls, rows: pa.RecordBatch, schema: pa.Schema) -> Self:
        """Puts the items in a dictionary, as `schema` has them and the writers take them."""
        return cls(pa.record_batch([_coded(rows[field.name], field.type) for field in schema], schema.names))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.rows.take(rows))

    def to_arrow(self) -> pa.RecordBatch:
        return self.rows


class RowOrder(NamedTuple):
    """By each of the `falling` numbers, undefined ones last, then by each of the `rising` values.

    A shorter list comes first, and so does a shorter text in a column of `numerals`: row 2 before row 10.
    `by_segment` puts the rows of each segment together, if the table has segments.
    """

    falling: tuple[str, ...]
    rising: tuple[str, ...]
    numerals: tuple[str, ...] = ()
    by_segment: bool = False

    def sorted(self, table: pa.Table, limit: int | None = None) -> pa.Table:
        return table.take(self.rows_of(table)[:limit])

    def rows_of(self, table: pa.Table) -> np.ndarray:
        """The table's items must be plain text."""
        keys = [(table[SEGMENT], "ascending")] if self.by_segment and SEGMENT in table.column_names else []
        keys += [(table[name], "descending") for name in self.falling]
        for name in self.rising:
            is_list = pa.types.is_list((column := table[name]).type)
            keys += [(_lengths(column), "ascending")] if is_list or name in self.numerals else []
            keys.append((pc.binary_join(column, "\0") if is_list else column, "ascending"))
        columns = pa.table({str(place): key for place, (key, _) in enumerate(keys)})
        return pc.sort_indices(columns, [(str(place), way) for place, (_, way) in enumerate(keys)]).to_numpy()

    def first(self, earlier: pa.Table, batch: ResultBatch) -> pa.Table:
        """The first rows of `earlier`, which this method gave, and of the batch together."""
        known: ResultBatch = ArrowBatch(earlier)
        places, ahead = FIRST_ROWS, list[ResultBatch]()
        # Rows are ruled out by their numbers, so that few are ever spelled out.
        for name in (*self.falling, *(name for name in self.rising[:1] if name != SEGMENT)):
            if len(known) + len(batch) <= places or not len(batch):
                break
            own, others = self._numbers(batch, name), self._numbers(known, name)
            last = np.partition(np.concatenate([own, others]), places - 1)[places - 1]
            ahead.append(batch.take(np.flatnonzero(own < last)))
            places -= len(ahead[-1]) + int(np.count_nonzero(others < last))
            batch, known = batch.take(np.flatnonzero(own == last)), known.take(np.flatnonzero(others == last))
        rows = [part.to_arrow().cast(earlier.schema) for part in (*ahead, batch) if len(part)]
        return self.sorted(pa.Table.from_batches(earlier.to_batches() + rows), FIRST_ROWS) if rows else earlier

    def _numbers(self, batch: ResultBatch, name: str) -> np.ndarray:
        """They rise in this order."""
        return np.nan_to_num(-batch.numbers(name), nan=np.inf) if name in self.falling else batch.numbers(name)


def _lengths(column: Any) -> Any:
    return pc.list_value_length(column) if pa.types.is_list(column.type) else pc.utf8_length(column)


def summary_rows(rows: pa.Table) -> list[Row]:
    """JSON has no infinity and no NaN."""
    columns = [
        pc.if_else(pc.is_finite(column), column, None) if column.type == pa.float64() else column
        for column in rows.columns
    ]
    return pa.table(columns, rows.column_names).to_pylist()


class Table(NamedTuple):
    name: str
    schema: pa.Schema
    order: RowOrder

    def segmented(self) -> Table:
        order = self.order._replace(rising=(*self.order.rising, SEGMENT))
        return Table(self.name, self.schema.insert(0, pa.field(SEGMENT, ITEM)), order)

    def first_rows(self, batches: Iterable[ResultBatch]) -> pa.Table:
        return functools.reduce(self.order.first, batches, plain(self.schema).empty_table())


def with_segments(rows: pa.RecordBatch, segments: pa.DictionaryArray | str) -> pa.RecordBatch:
    """`segments` has each row's, or is the one of all rows."""
    if isinstance(segments, str):
        segments = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int32), pa.array([segments]))
    return rows.add_column(0, SEGMENT, segments.cast(ITEM))


def baskets_behind(rows: pa.RecordBatch, unknown: int = 0) -> np.ndarray:
    """The N that each row's support is a share of. It is `unknown` where the count is 0."""
    counts, supports = (rows[name].to_numpy(zero_copy_only=False) for name in ("count", "support"))
    return np.rint(np.divide(counts, supports, np.full(len(rows), float(unknown)), where=counts > 0)).astype(np.int64)


def plain(schema: pa.Schema) -> pa.Schema:
    """With items as plain text."""
    kinds = {ITEM: pa.string(), ITEMS: pa.list_(pa.string())}
    return pa.schema({field.name: kinds.get(field.type, field.type) for field in schema})


def coded_lists(lists: pa.ListArray) -> tuple[Lists, pa.Array]:
    """Lists of text as lists of codes, and the names of the codes."""
    coded = pc.dictionary_encode(lists.flatten())
    return Lists.of(np.array(lists.value_lengths()), np.array(coded.indices)), coded.dictionary.cast(pa.large_string())


def _coded(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind != ITEMS:
        return column.dictionary_encode() if kind == ITEM else column
    lists, names = coded_lists(column)
    items = pa.DictionaryArray.from_arrays(lists.values, names.cast(pa.string()))
    return pa.ListArray.from_arrays(lists.offsets, items)


def python_lists(lists: Lists, names: pa.Array) -> Iterator[list[str]]:
    """Each item is one Python string, however many lists hold it."""
    items = names.to_numpy(zero_copy_only=False)[lists.values].tolist()
    return (items[start:stop] for start, stop in pairwise(lists.offsets.tolist()))


def list_ranks(lists: Lists) -> np.ndarray:
    """Numbers that sort as the lists do, item by item. Equal lists get the same."""
    lines = lists.padded()
    order = np.lexsort([np.arange(lists.size), *lines.T[::-1]])
    ranks = np.zeros(lists.size, np.int64)
    ranks[order[1:]] = np.cumsum(np.diff(lines[order], axis=0).any(axis=1))
    return ranks


def holds_all(lists: Lists, values: Iterable[int]) -> np.ndarray:
    holds = np.ones(lists.size, bool)
    for value in values:
        holds &= _holds_flagged(lists, lists.values == value)
    return holds


def holds_any(lists: Lists, is_wanted: np.ndarray) -> np.ndarray:
    """`is_wanted` has a flag for each value."""
    return _holds_flagged(lists, is_wanted[lists.values])


def _holds_flagged(lists: Lists, flags: np.ndarray) -> np.ndarray:
    holds = np.zeros(lists.size, bool)
    holds[np.searchsorted(lists.offsets, np.flatnonzero(flags), side="right") - 1] = True
    return holds
