"""Which items travel in rows, which as bitmaps, and which have their pairs counted in a table."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import narrowed

# The commonest items have their pairs counted in a square table.
MOST_TABLED_ITEMS = 2048
# Above about this share of baskets, a class is built faster from bitmaps than from rows.
_DENSE_SHARE = 0.08
# In a table whose mean item is this common, a row for each basket would cost more than bitmaps for the few rare items.
_TABLE_SHARE = 0.2
# Among thousands of such items nearly all the work is to count pairs, and what matters is whether bitmaps are cached.
_CACHED_SHARE, _UNCACHED_SHARE = 0.04, 0.12
_CACHE_BYTES = 32 << 20
_TIDS_PER_OVERHEAD = 2200  # Starting an intersection costs as much as this many more tids.


@dataclass(frozen=True, eq=False)
class Layout:
    """Ranks from `first_dense` on are dense: their classes are mined from bitmaps, and the others' from rows.

    With `whole_baskets`, as closed and maximal itemsets need, a class also holds the items that rank before its prefix.
    """

    vocabulary: Vocabulary
    whole_baskets: bool = False

    @property
    def first_tabled(self) -> int:
        return max(0, len(self.vocabulary) - MOST_TABLED_ITEMS)

    @cached_property
    def first_dense(self) -> int:
        items, baskets = len(self.vocabulary), self.vocabulary.baskets
        is_cached = (items - self._first_in(_CACHED_SHARE)) * baskets // 8 < _CACHE_BYTES
        overhead = math.sqrt(1 + _TIDS_PER_OVERHEAD / max(baskets, 1))
        untabled_share = overhead * (_CACHED_SHARE if is_cached else _UNCACHED_SHARE)
        if self.whole_baskets:
            # Every class then needs every item, so one layout serves all.
            share = untabled_share if self.first_tabled else _DENSE_SHARE
            return 0 if self.vocabulary.counts.sum() >= share * baskets * items else items
        if not self.first_tabled and self.vocabulary.counts.sum() >= _TABLE_SHARE * baskets * items:
            return 0
        first = self._first_in(untabled_share)
        return first if first < self.first_tabled else max(self.first_tabled, self._first_in(_DENSE_SHARE))

    @property
    def cell_bytes(self) -> int:
        return narrowed(np.array([len(self.vocabulary)])).itemsize

    @property
    def row_bytes(self) -> float:
        """The mean size of a basket as a row."""
        return self.cell_bytes * (1 + self.vocabulary.counts.sum() / max(self.vocabulary.baskets, 1))

    @property
    def ranked_bytes(self) -> float:
        """About the size of all baskets in this layout. Only those that hold a sparse item have a row."""
        counts, baskets = self.vocabulary.counts, self.vocabulary.baskets
        rows = min(counts[: self.first_dense].sum(), baskets)
        return rows * self.row_bytes + (len(counts) - self.first_dense) * baskets / 8

    def _first_in(self, share: float) -> int:
        """The first rank that is in at least this share of the baskets."""
        return int(np.searchsorted(self.vocabulary.counts, share * self.vocabulary.baskets))
