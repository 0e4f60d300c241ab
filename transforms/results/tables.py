"""What the three kinds of result have in common, and the first rows of each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.kernels.arrays import Lists

FIRST_ROWS = 10

ITEM = pa.dictionary(pa.int32(), pa.string())
ITEMS = pa.list_(ITEM)

Row = dict[str, Any]


class ResultBatch(ABC):
    """Rows of a result, as columns."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self: ...

    @abstractmethod
    def to_arrow(self) -> pa.RecordBatch:
        """Items are dictionary-encoded, and sorted by text within a list."""

    def columns(self) -> Iterator[Iterable[Any]]:
        """Each column as Python values."""
        for column in self.to_arrow().columns:
            is_list = column.type == ITEMS
            yield python_lists(*coded_lists(column)) if is_list else column.to_numpy(zero_copy_only=False).tolist()


class Order(NamedTuple):
    """One order of rows, said twice: as keys that a batch computes in turn, and as the sort key of a single row."""

    batch_keys: tuple[Callable[[Any], np.ndarray], ...]
    row_key: Callable[[Row], tuple[Any, ...]]

    def first(self, rows: list[Row], batch: ResultBatch | None = None) -> list[Row]:
        """The first of `rows`, which are sorted if there is a batch, and the batch together."""
        if batch is not None:
            bar = self.row_key(rows[-1])[0] if len(rows) == FIRST_ROWS else np.inf
            if len(contenders := np.flatnonzero(self.batch_keys[0](batch) <= bar)):
                rows = rows + [
                    row for part in self._narrow(batch.take(contenders)) for row in part.to_arrow().to_pylist()
                ]
        return sorted(rows, key=self.row_key)[:FIRST_ROWS]

    def _narrow(self, tied: ResultBatch) -> Iterator[ResultBatch]:
        """By one key after another, so that few rows are ever spelled out, however many tie."""
        places = FIRST_ROWS
        for key in self.batch_keys:
            if len(tied) <= places:
                break
            keys = key(tied)
            last = np.partition(keys, places - 1)[places - 1]
            yield (sure := tied.take(np.flatnonzero(keys < last)))
            tied, places = tied.take(np.flatnonzero(keys == last)), places - len(sure)
        yield tied.take(np.arange(min(places, len(tied))))


class Table(NamedTuple):
    name: str
    schema: pa.Schema
    order: Order


def plain(schema: pa.Schema) -> pa.Schema:
    """With items as plain text."""
    kinds = {ITEM: pa.string(), ITEMS: pa.list_(pa.string())}
    return pa.schema({field.name: kinds.get(field.type, field.type) for field in schema})


def coded_lists(lists: pa.ListArray) -> tuple[Lists, pa.Array]:
    """Lists of text as lists of codes, and the names of the codes."""
    coded = pc.dictionary_encode(lists.flatten())
    return Lists.of(np.array(lists.value_lengths()), np.array(coded.indices)), coded.dictionary.cast(pa.large_string())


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
        holds_value = np.zeros(lists.size, bool)
        holds_value[np.searchsorted(lists.offsets, np.flatnonzero(lists.values == value), side="right") - 1] = True
        holds &= holds_value
    return holds
