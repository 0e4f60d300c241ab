"""Groups rows by their basket's key, in a shuffle of columnar batches."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import Block, codes_of, compact
from transforms.io.long.keys import Keys
from transforms.io.tabular.layouts import RowItems
from transforms.io.tabular.row_context import Coded
from transforms.kernels.arrays import Lists, Texts
from transforms.kernels.baskets import TALLY, count_baskets, recode, without_absent
from transforms.kernels.dictionary import Dictionary, buckets_of
from transforms.kernels.grouping import NOT_A_NUMBER, dealt, distinct_pairs, numbered, shards_of
from transforms.runtime.coding import shuffled_element

# With this many, a shard's table of keys stays in the processor's cache up to tens of millions of rows.
_LEAST_SHARDS = 64
_ROW_BYTES_PER_SHARD = 64 << 20  # As text. Assembling a shard takes about twice that.
_MOST_BYTES_HELD = 12 << 20  # Even if all fall in one shard, Flink can sort them.
_LEAST_BYTES_PER_PART = 1 << 16  # With very many shards, more is held, since each part has a cost of its own.
_CELLS_PER_BLOCK = 1 << 20
_NO_ITEM = text.strings([""])

_Columns = dict[str, np.ndarray]  # By the names of the fields of `KeyedItems`.


def shard_count(workers: int, size: float = 0) -> int:
    """For rows that take `size` bytes as text."""
    return workers * max(4, math.ceil(max(_LEAST_SHARDS, size / _ROW_BYTES_PER_SHARD) / workers))


class _Column(NamedTuple):
    """Row `i` has `names[codes[i]]`. All shards share the names."""

    codes: np.ndarray
    names: Texts

    def __reduce__(self) -> tuple[Any, ...]:
        return _Column, compact(self.codes, self.names)


@shuffled_element
@dataclass(frozen=True, eq=False)
class KeyedItems:
    """Row `i` puts an item into the basket of its key and its segment. The keys are all numbers or all text."""

    keys: np.ndarray | pa.Array
    items: _Column
    segments: _Column | None = None
    amounts: np.ndarray | None = None


class Dealer:
    """Collects rows, and deals them to shards by a hash of their key."""

    def __init__(self, shards: int) -> None:
        self._shards = shards
        self._most_bytes = _MOST_BYTES_HELD * min(math.ceil(shards * _LEAST_BYTES_PER_PART / _MOST_BYTES_HELD), 16)
        self._clear()

    def _clear(self) -> None:
        self._names, self._bytes = {"items": Dictionary(), "segments": Dictionary()}, 0
        self._by_number: list[tuple[np.ndarray, _Columns]] = []
        self._by_text: list[tuple[pa.Array, _Columns]] = []

    @property
    def is_full(self) -> bool:
        return self._bytes + len(self._names["items"].texts.data) >= self._most_bytes

    def add(self, keys: Keys, found: RowItems, segments: Coded | None, amounts: np.ndarray | None) -> None:
        numbers, texts = keys
        columns = {"segments": self._recoded("segments", *segments)} if segments else {}
        columns |= {} if amounts is None else {"amounts": amounts}
        items = self._recoded("items", found.codes, found.names)
        if found.lengths is not None:
            # A row with no item still makes its key a basket.
            empty = np.flatnonzero(found.lengths == 0)
            rows = np.concatenate([np.arange(len(numbers)).repeat(found.lengths), empty])
            items = np.concatenate([items, self._recoded("items", np.zeros(len(empty), np.int32), _NO_ITEM)])
            numbers, texts, columns = numbers[rows], None if texts is None else texts.take(rows), _taken(columns, rows)
        columns["items"] = items
        if texts is not None:
            is_text = numbers == NOT_A_NUMBER
            self._hold(self._by_text, texts.filter(is_text).cast(pa.large_string()), _taken(columns, is_text))
            numbers, columns = numbers[~is_text], _taken(columns, ~is_text)
        self._hold(self._by_number, numbers.astype(np.int32 if numbers.max(initial=0) < 1 << 31 else np.int64), columns)

    def _recoded(self, column: str, codes: np.ndarray, names: pa.Array) -> np.ndarray:
        own_codes = self._names[column].add(*text.from_arrow(names).spans)
        recoded: np.ndarray = np.empty(len(codes), _code_type(self._names[column]))
        recode(codes, own_codes, recoded)
        return recoded

    def _hold(self, held: list[Any], keys: Any, columns: _Columns) -> None:
        if len(keys):
            held.append((keys, columns))
            self._bytes += keys.nbytes + sum(column.nbytes for column in columns.values())

    def deal(self) -> Iterator[tuple[int, KeyedItems]]:
        names = {column: text.from_arrow(text.to_arrow(own.texts)) for column, own in self._names.items()}
        by_number, by_text = self._by_number, self._by_text
        self._clear()
        if by_number:
            numbers = np.concatenate([keys for keys, _ in by_number])
            yield from self._dealt(shards_of(numbers, self._shards), numbers, by_number, names)
        if by_text:
            texts = pa.concat_arrays([keys for keys, _ in by_text])
            shards = buckets_of(*text.from_arrow(texts).spans) % self._shards
            for shard, part in self._dealt(shards, np.arange(len(texts), dtype=np.int32), by_text, names):
                yield shard, replace(part, keys=texts.take(part.keys))

    def _dealt(
        self, shards: np.ndarray, keys: np.ndarray, held: list[tuple[Any, _Columns]], names: dict[str, Texts]
    ) -> Iterator[tuple[int, KeyedItems]]:
        joined = {name: np.concatenate([columns[name] for _, columns in held]) for name in held[0][1]}
        offsets, (keys, *ordered) = dealt(shards, self._shards, keys, *joined.values())
        for shard, rows in _filled_shards(offsets):
            columns: dict[str, Any] = {
                name: _Column(column[rows], names[name]) if name in names else column[rows]
                for name, column in zip(joined, ordered, strict=True)
            }
            yield shard, KeyedItems(keys[rows], **columns)


def _taken(columns: _Columns, rows: np.ndarray) -> _Columns:
    return {name: column[rows] for name, column in columns.items()}


def _code_type(names: Dictionary) -> type:
    return np.int16 if len(names) < 1 << 15 else np.int32


def _filled_shards(offsets: np.ndarray) -> Iterator[tuple[int, slice]]:
    return ((shard, slice(*bounds)) for shard, bounds in enumerate(pairwise(offsets.tolist())) if bounds[0] < bounds[1])


def assemble(shard: Iterable[KeyedItems], labelled: bool, tally: Counter[str]) -> Iterator[Block]:
    """The baskets of one shard. Repeated items are added to `tally`."""
    parts, names, spelled_keys, segment_names = list(shard), Dictionary(), Dictionary(), Dictionary()
    if not parts:
        return
    # Keys of text take the negative numbers.
    keys = np.concatenate(
        [~spelled_keys.add(*text.from_arrow(p.keys).spans) if isinstance(p.keys, pa.Array) else p.keys for p in parts],
        dtype=np.int64,
    )
    items = _joined([part.items for part in parts], lambda texts: codes_of(texts, names.add))
    tids, basket_count = numbered(keys)
    segments = None
    if columns := [part.segments for part in parts if part.segments]:
        tids, _, codes = distinct_pairs(tids, _joined(columns, lambda texts: segment_names.add(*texts.spans)))
        segments, basket_count = pa.DictionaryArray.from_arrays(codes, text.to_arrow(segment_names.texts)), len(codes)
    labels = _labels(keys, tids, basket_count, spelled_keys) if labelled else None

    amounts = [part.amounts for part in parts if part.amounts is not None]
    offsets, (items, *amounts) = dealt(tids, basket_count, items, *([np.concatenate(amounts)] if amounts else []))
    amounts = [column[items >= 0] for column in amounts]
    baskets = without_absent(Lists(offsets, items))
    tallies = np.zeros(len(names), TALLY)
    count_baskets(baskets, 0, tallies)
    tally["rows_repeated"] += len(baskets.values) - int(tallies["count"].sum())

    own_names = text.from_arrow(text.to_arrow(names.texts))
    sizes = baskets.offsets + np.arange(basket_count + 1)
    cuts = np.unique([*np.searchsorted(sizes, range(0, sizes[-1], _CELLS_PER_BLOCK)), basket_count])
    for start, stop in pairwise(cuts):
        offsets, rows = baskets.offsets[start : stop + 1], np.arange(start, stop)
        cells = slice(offsets[0], offsets[-1])
        own = Lists(offsets - offsets[0], baskets.values[cells].astype(_code_type(names)))
        own_labels, own_segments = (None if column is None else column.take(rows) for column in (labels, segments))
        yield Block(own, own_names, own_labels, own_segments, amounts[0][cells].copy() if amounts else None)


def _joined(columns: list[_Column], codes_for: Callable[[Texts], np.ndarray]) -> np.ndarray:
    bounds = np.cumsum([0, *(len(column.codes) for column in columns)])
    joined = np.empty(bounds[-1], np.int32)
    for column, (start, stop) in zip(columns, pairwise(bounds), strict=True):
        codes, names = compact(*column)
        recode(codes, codes_for(names), joined[start:stop])
    return joined


def _labels(keys: np.ndarray, tids: np.ndarray, basket_count: int, spelled_keys: Dictionary) -> pa.Array:
    own_keys = np.empty(basket_count, np.int64)
    own_keys[tids] = keys
    spellings = pa.concat_arrays([pa.array(own_keys).cast(pa.large_string()), text.to_arrow(spelled_keys.texts)])
    return spellings.take(np.where(own_keys < 0, basket_count + ~own_keys, np.arange(basket_count)))
