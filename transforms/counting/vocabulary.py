"""The frequent items, and the numbers that stand for them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.kernels.arrays import Lists
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.formatting import sorted_lists
from transforms.kernels.grouping import distinct_pairs
from transforms.runtime.coding import batch_element

_BETWEEN = pa.scalar("\0", pa.large_string())


@batch_element
@dataclass(frozen=True, eq=False)
class ItemNames:
    """What it takes to spell out results: the name of each rank, and N. A rank that is not in use may be blank."""

    names: pa.Array
    baskets: int

    def __len__(self) -> int:
        return len(self.names)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def ranks_of(self, items: Sequence[str]) -> list[int]:
        """-1 for an item that has no rank, which no list holds."""
        return pc.index_in(text.strings(items), self.names).fill_null(-1).to_pylist() if items else []

    def baskets_of(self, lists: Lists) -> int | np.ndarray:
        """The N that each list's support is a share of."""
        return self.baskets

    def by_text(self, lists: Lists) -> Lists:
        """Lists of ranks as sorted lists of numbers that compare as the items' texts do."""
        return sorted_lists(lists, self._text_positions)

    def spelled(self, lists: Lists) -> pa.ListArray:
        """Lists of ranks as dictionary-encoded lists of items, each sorted by text."""
        offsets, positions = self.by_text(lists)
        return pa.ListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(positions, self._sorted, safe=False))

    @cached_property
    def _sorted(self) -> pa.Array:
        return pc.unique(self.names.filter(pc.not_equal(self.names, ""))).sort().cast(pa.string())

    @cached_property
    def _text_positions(self) -> np.ndarray:
        return np.array(pc.index_in(self.names, self._sorted.cast(self.names.type)).fill_null(-1))


@batch_element
@dataclass(frozen=True, eq=False)
class Vocabulary(ItemNames):
    """The frequent items by rising count, then by text. An item's position here is its rank."""

    counts: np.ndarray
    min_count: int
    highest_count: int = 0  # No item is commoner, even if none is frequent.

    @classmethod
    def ranking(cls, names: pa.Array, counts: np.ndarray, baskets: int, min_count: int) -> Vocabulary:
        names, counts = names.filter(counts >= min_count), counts[counts >= min_count]
        table = pa.table({"count": counts, "name": names})
        order = pc.sort_indices(table, [("count", "ascending"), ("name", "ascending")]).to_numpy()
        return cls(names.take(order), baskets, counts[order], min_count)

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary.of(text.from_arrow(self.names))

    def commonest(self, size: int) -> Vocabulary:
        first = max(len(self) - size, 0)
        return replace(self, names=self.names[first:], counts=self.counts[first:])

    def at_least(self, min_count: int) -> Vocabulary:
        min_count = max(min_count, self.min_count)
        return replace(self.commonest(int(np.count_nonzero(self.counts >= min_count))), min_count=min_count)

    def where(self, is_kept: np.ndarray) -> Vocabulary:
        return replace(self, names=self.names.filter(is_kept), counts=self.counts[is_kept])

    def is_among(self, names: pa.Array) -> np.ndarray:
        return np.array(pc.is_in(self.names, names))


@batch_element
@dataclass(frozen=True, eq=False, kw_only=True)
class SegmentedVocabulary(Vocabulary):
    """The vocabularies of several segments as one. An item has a rank in each segment, so names repeat.

    No basket holds ranks of two segments, so no itemset or rule does, and one search serves them all.
    """

    segments: pa.DictionaryArray  # Of each rank.
    segment_baskets: np.ndarray  # Of each rank: its segment's N.

    def baskets_of(self, lists: Lists) -> np.ndarray:
        return self.segment_baskets[lists.values[lists.offsets[:-1]]]

    def segments_of(self, lists: Lists) -> pa.DictionaryArray:
        return self.segments.take(lists.values[lists.offsets[:-1]])

    @cached_property
    def dictionary(self) -> Dictionary:
        """Of the names as `qualified` spells them."""
        return Dictionary.of(text.from_arrow(qualified(self.segments, self.names)))


def qualified(segments: pa.Array, items: pa.Array) -> pa.Array:
    """Names under which the same item differs from one segment to another. They sort by segment, then by item."""
    return pc.binary_join_element_wise(*(part.cast(pa.large_string()) for part in (segments, items)), _BETWEEN)


def unqualified(names: pa.Array) -> tuple[pa.DictionaryArray, pa.Array]:
    """The segments and the items."""
    parts = pc.split_pattern(names, "\0", max_splits=1)
    return pc.list_element(parts, 0).cast(pa.string()).dictionary_encode(), pc.list_element(parts, 1)


def segment_and_item(name: str) -> tuple[str | None, str]:
    """The segment is None if the name is not qualified."""
    segment, mark, item = name.rpartition("\0")
    return segment if mark else None, item


def qualified_lists(lists: Lists, names: pa.Array, segments: pa.Array) -> tuple[Lists, pa.Array]:
    """The lists as codes of qualified names, and those names. `segments` has each list's."""
    coded = pc.dictionary_encode(segments)
    codes, own_segments, items = distinct_pairs(np.asarray(coded.indices).repeat(lists.lengths), lists.values)
    return Lists(lists.offsets, codes), qualified(coded.dictionary.take(own_segments), names.take(items))
