"""Groups rows by their basket's key, in a shuffle of columnar batches."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import Block, codes_of
from transforms.io.tabular.keys import Keys
from transforms.io.tabular.layouts import RowItems
from transforms.kernels.arrays import Lists, Texts
from transforms.kernels.baskets import TALLY, count_baskets, recode, without_absent
from transforms.kernels.dictionary import Dictionary, buckets_of
from transforms.kernels.grouping import NOT_A_NUMBER, dealt, numbered, shards_of
from transforms.runtime.coding import shuffled_element

# With this many, a shard's table of keys stays in the processor's cache up to tens of millions of rows.
_LEAST_SHARDS = 64
_ROW_BYTES_PER_SHARD = 64 << 20  # As text. Assembling a shard takes about twice that.
_MOST_BYTES_HELD = 12 << 20  # Even if all fall in one shard, Flink can sort them.
_LEAST_BYTES_PER_PART = 1 << 16  # With very many shards, more is held, since each part has a cost of its own.
_CELLS_PER_BLOCK = 1 << 20
_NO_ITEM = text.strings([""])


def shard_count(workers: int, size: float = 0) -> int:
    """For rows that take `size` bytes as text."""
    return workers * max(4, math.ceil(max(_LEAST_SHARDS, size / _ROW_BYTES_PER_SHARD) / workers))


@shuffled_element
@dataclass(frozen=True, eq=False)
class KeyedItems:
    """Row `i` puts `names[items[i]]` into the basket `keys[i]`, which are all numbers or all text."""

    keys: np.ndarray | pa.Array
    items: np.ndarray
    names: Texts

    def compact(self) -> tuple[np.ndarray, Texts]:
        """The items and the names. All shards share the names, so a long list is cut down to those in use."""
        if self.names.size <= len(self.items):
            return self.items, self.names
        used, items = np.unique(self.items, return_inverse=True)
        return items.astype(self.items.dtype), text.from_arrow(text.to_arrow(self.names).take(used))

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyedItems, (self.keys, *self.compact())


class Dealer:
    """Collects rows, and deals them to shards by a hash of their key."""

    def __init__(self, shards: int) -> None:
        self._shards = shards
        self._most_bytes = _MOST_BYTES_HELD * min(math.ceil(shards * _LEAST_BYTES_PER_PART / _MOST_BYTES_HELD), 16)
        self._clear()

    def _clear(self) -> None:
        self._names, self._bytes = Dictionary(), 0
        self._by_number: list[tuple[np.ndarray, np.ndarray]] = []
        self._by_text: list[tuple[pa.Array, np.ndarray]] = []

    @property
    def is_full(self) -> bool:
        return self._bytes + len(self._names.texts.data) >= self._most_bytes

    def add(self, keys: Keys, found: RowItems) -> None:
        numbers, texts = keys
        codes = self._names.add(*text.from_arrow(found.names).spans)
        items: np.ndarray = np.empty(len(found.codes), _code_type(self._names))
        recode(found.codes, codes, items)
        if found.lengths is not None:
            # A row with no item still makes its key a basket.
            empty = np.flatnonzero(found.lengths == 0)
            rows = np.concatenate([np.arange(len(numbers)).repeat(found.lengths), empty])
            items = np.concatenate([items, self._names.add(*text.from_arrow(_NO_ITEM).spans).repeat(len(empty))])
            numbers, texts = numbers[rows], None if texts is None else texts.take(rows)
        if texts is not None:
            is_text = numbers == NOT_A_NUMBER
            self._hold(self._by_text, texts.filter(is_text).cast(pa.large_string()), items[is_text])
            numbers, items = numbers[~is_text], items[~is_text]
        self._hold(self._by_number, numbers.astype(np.int32 if numbers.max(initial=0) < 1 << 31 else np.int64), items)

    def _hold(self, held: list[Any], keys: Any, items: np.ndarray) -> None:
        if len(items):
            held.append((keys, items))
            self._bytes += keys.nbytes + items.nbytes

    def deal(self) -> Iterator[tuple[int, KeyedItems]]:
        names, by_number, by_text = text.from_arrow(text.to_arrow(self._names.texts)), self._by_number, self._by_text
        self._clear()
        if by_number:
            numbers, items = map(np.concatenate, zip(*by_number, strict=True))
            offsets, (numbers, items) = dealt(shards_of(numbers, self._shards), self._shards, numbers, items)
            for shard, rows in _filled_shards(offsets):
                yield shard, KeyedItems(numbers[rows], items[rows], names)
        if by_text:
            texts, items = (
                pa.concat_arrays([part[0] for part in by_text]),
                np.concatenate([part[1] for part in by_text]),
            )
            shards = buckets_of(*text.from_arrow(texts).spans) % self._shards
            offsets, (order, items) = dealt(shards, self._shards, np.arange(len(items), dtype=np.int32), items)
            for shard, rows in _filled_shards(offsets):
                yield shard, KeyedItems(texts.take(order[rows]), items[rows], names)


def _code_type(names: Dictionary) -> type:
    return np.int16 if len(names) < 1 << 15 else np.int32


def _filled_shards(offsets: np.ndarray) -> Iterator[tuple[int, slice]]:
    return ((shard, slice(*bounds)) for shard, bounds in enumerate(pairwise(offsets.tolist())) if bounds[0] < bounds[1])


def assemble(shard: Iterable[KeyedItems], labelled: bool, tally: Counter[str]) -> Iterator[Block]:
    """The baskets of one shard. Repeated items are added to `tally`."""
    parts, names, spelled_keys = list(shard), Dictionary(), Dictionary()
    bounds = np.cumsum([0, *(len(part.items) for part in parts)])
    keys, items = np.empty(bounds[-1], np.int64), np.empty(bounds[-1], np.int32)
    for part, (start, stop) in zip(parts, pairwise(bounds), strict=True):
        own_items, own_names = part.compact()
        recode(own_items, codes_of(own_names, names.add), items[start:stop])
        # Keys of text take the negative numbers.
        is_text = isinstance(part.keys, pa.Array)
        keys[start:stop] = ~spelled_keys.add(*text.from_arrow(part.keys).spans) if is_text else part.keys
    tids, basket_count = numbered(keys)
    offsets, (items,) = dealt(tids, basket_count, items)
    baskets = without_absent(Lists(offsets, items))

    tallies = np.zeros(len(names), TALLY)
    count_baskets(baskets, 0, tallies)
    tally["rows_repeated"] += len(baskets.values) - int(tallies["count"].sum())

    labels = _labels(keys, tids, basket_count, spelled_keys) if labelled else None
    own_names = text.from_arrow(text.to_arrow(names.texts))
    cells = baskets.offsets + np.arange(basket_count + 1)
    cuts = np.unique([*np.searchsorted(cells, range(0, cells[-1], _CELLS_PER_BLOCK)), basket_count])
    for start, stop in pairwise(cuts):
        offsets = baskets.offsets[start : stop + 1]
        own = Lists(offsets - offsets[0], baskets.values[offsets[0] : offsets[-1]].astype(_code_type(names)))
        yield Block(own, own_names, None if labels is None else labels.take(np.arange(start, stop)))


def _labels(keys: np.ndarray, tids: np.ndarray, basket_count: int, spelled_keys: Dictionary) -> pa.Array:
    own_keys = np.empty(basket_count, np.int64)
    own_keys[tids] = keys
    spellings = pa.concat_arrays([pa.array(own_keys).cast(pa.large_string()), text.to_arrow(spelled_keys.texts)])
    return spellings.take(np.where(own_keys < 0, basket_count + ~own_keys, np.arange(basket_count)))
