"""The frequent items, and the numbers that stand for them."""

import math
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
from transforms.runtime.coding import batch_element

# The commonest items have their pairs counted in a square table.
MOST_TABLED_ITEMS = 2048
# Above about this share of baskets, a class is built faster from bitmaps than from rows.
_DENSE_SHARE = 0.08
# Among thousands of such items nearly all the work is to count pairs, and what matters is whether bitmaps are cached.
_CACHED_SHARE, _UNCACHED_SHARE = 0.04, 0.12
_CACHE_BYTES = 32 << 20
_TIDS_PER_OVERHEAD = 2200  # Starting an intersection costs as much as this many more tids.


@batch_element
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The frequent items by rising count, then by text. An item's position here is its rank.

    Ranks from `first_dense` on are dense: their classes are mined from bitmaps, and the others' from rows.

    Where only the `required_count` baskets that hold every `required` item are mined, those items have no rank.
    """

    names: pa.Array
    counts: np.ndarray
    baskets: int
    min_count: int
    highest_count: int = 0  # No item is commoner, even if none is frequent.
    keeps_baskets_whole: bool = False
    required: tuple[str, ...] = ()
    required_count: int = 0

    @classmethod
    def ranking(cls, names: pa.Array, counts: np.ndarray, baskets: int, min_count: int) -> "Vocabulary":
        names, counts = names.filter(counts >= min_count), counts[counts >= min_count]
        table = pa.table({"count": counts, "name": names})
        order = pc.sort_indices(table, [("count", "ascending"), ("name", "ascending")]).to_numpy()
        return cls(names.take(order), counts[order], baskets, min_count)

    def __len__(self) -> int:
        return len(self.names)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def first_tabled(self) -> int:
        return max(0, len(self) - MOST_TABLED_ITEMS)

    @cached_property
    def first_dense(self) -> int:
        is_cached = (len(self) - self.first_in(_CACHED_SHARE)) * self.baskets // 8 < _CACHE_BYTES
        overhead = math.sqrt(1 + _TIDS_PER_OVERHEAD / max(self.baskets, 1))
        untabled_share = overhead * (_CACHED_SHARE if is_cached else _UNCACHED_SHARE)
        if self.keeps_baskets_whole:
            # Every class then needs every item, so one layout serves all.
            share = untabled_share if self.first_tabled else _DENSE_SHARE
            return 0 if self.counts.sum() >= share * self.baskets * len(self) else len(self)
        first = self.first_in(untabled_share)
        return first if first < self.first_tabled else max(self.first_tabled, self.first_in(_DENSE_SHARE))

    def first_in(self, share: float) -> int:
        """The first rank that is in at least this share of the baskets."""
        return int(np.searchsorted(self.counts, share * self.baskets))

    def at_least(self, min_count: int) -> "Vocabulary":
        first = int(np.searchsorted(self.counts, min_count := max(min_count, self.min_count)))
        return replace(self, names=self.names[first:], counts=self.counts[first:], min_count=min_count)

    def among(self, names: pa.Array) -> "Vocabulary":
        kept = np.array(pc.is_in(self.names, names))
        return replace(self, names=self.names.filter(kept), counts=self.counts[kept])

    def without(self, required: tuple[str, ...]) -> "Vocabulary":
        """For the vocabulary of the baskets that hold every one of these items."""
        kept = ~np.array(pc.is_in(self.names, text.strings(required)))
        count = int(self.counts[~kept].max(initial=0))
        if not count:
            return replace(self, names=self.names[:0], counts=self.counts[:0])
        return replace(
            self, names=self.names.filter(kept), counts=self.counts[kept], required=required, required_count=count
        )

    @property
    def with_required(self) -> "Vocabulary":
        """The vocabulary of results, in which the required items come last."""
        return self._with_required if self.required else self

    @cached_property
    def _with_required(self) -> "Vocabulary":
        names = pa.concat_arrays([self.names, text.strings(self.required)])
        counts = np.append(self.counts, np.full(len(self.required), self.required_count))
        return Vocabulary(names, counts, self.baskets, self.min_count)

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary.of(text.from_arrow(self.names))

    def by_text(self, lists: Lists) -> Lists:
        """Lists of ranks as sorted lists of numbers that compare as the items' texts do."""
        return sorted_lists(lists, self._text_positions)

    def spelled(self, lists: Lists) -> pa.ListArray:
        """Lists of ranks as dictionary-encoded lists of items, each sorted by text."""
        offsets, positions = self.by_text(lists)
        return pa.ListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(positions, self._sorted, safe=False))

    @cached_property
    def _sorted(self) -> pa.Array:
        return self.names.sort().cast(pa.string())

    @cached_property
    def _text_positions(self) -> np.ndarray:
        return (pc.rank(self.names).to_numpy() - 1).astype(np.int32)
