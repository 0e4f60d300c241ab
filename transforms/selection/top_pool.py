"""`top_k`: the pool of the best itemsets so far, which raises the threshold while a group is mined.

Itemsets rank by falling count, then the shorter, then by text.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from transforms.counting.vocabulary import ItemNames
from transforms.kernels.arrays import Lists
from transforms.kernels.families import Families, count_by_length, expand, family_sizes
from transforms.kernels.search import Search
from transforms.kernels.targets import Limits
from transforms.kernels.ties import first_in_order
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime.coding import batch_element
from transforms.runtime.scope import Cancellation


@batch_element
@dataclass(frozen=True, eq=False)
class Histogram:
    """`sizes[i]` itemsets have `counts[i]`. Once merged, the counts are distinct and fall."""

    counts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def merging(cls, histograms: Iterable[Histogram]) -> Histogram:
        counts, sizes = np.concatenate([np.empty((2, 0), np.int64), *((t.counts, t.sizes) for t in histograms)], axis=1)
        codes = pc.dictionary_encode(counts)
        distinct = codes.dictionary.to_numpy()
        falling = np.argsort(-distinct)
        return cls(distinct[falling], np.bincount(codes.indices.to_numpy(), sizes).astype(np.int64)[falling])

    @property
    def size(self) -> int:
        return int(self.sizes.sum())

    def count_of(self, place: float) -> int:
        """The count of the itemset in that place, or 0 if there are fewer."""
        return int(np.append(self.counts, 0)[np.searchsorted(np.cumsum(self.sizes), place)])


class Cutoff(NamedTuple):
    """The last of the top has this count and length, and `places` of the itemsets that tie with it get in."""

    threshold: int
    length: int
    places: int

    @classmethod
    def find(cls, k: int, histogram: Histogram, lengths_at: Callable[[int], Counter[int]]) -> Cutoff:
        """If there are fewer than k itemsets, the threshold is 0."""
        if not (threshold := histogram.count_of(k)):
            return cls(0, 0, 0)
        places = k - int(histogram.sizes[histogram.counts > threshold].sum())
        for length, tied in sorted(lengths_at(threshold).items()):
            if tied >= places:
                return cls(threshold, length, places)
            places -= tied
        raise AssertionError("The sizes and the lengths disagree.")


class Pool:
    """The best families that one group has found. They stay in `parts`, since joining would copy them all."""

    def __init__(self, k: int, limits: Limits, vocabulary: ItemNames) -> None:
        self._k, self._limits, self._vocabulary, self._cutoff = k, limits, vocabulary, Cutoff(0, 0, 0)
        self.parts: list[Families] = []
        self._fresh = 0

    def fill(self, searches: Iterable[Search], cancellation: Cancellation) -> None:
        """Keeps each search to what could still get in."""
        for search in searches:
            search.limits = self._limits
            for families in cancellation.while_wanted(search):
                self.add(families)
                search.limits = self._limits

    def add(self, families: Families) -> None:
        if len(rows := np.flatnonzero(families.counts >= self._limits.top_threshold)):
            self.parts.append(families.take(rows))  # A copy, since a search reuses its buffer.
            self._fresh += int(self._sizes(self.parts[-1]).sum())
        if self._fresh >= (1 + self._k // 2 if self._cutoff.threshold else self._k):
            self._raise_threshold()

    @property
    def histogram(self) -> Histogram:
        return Histogram.merging(Histogram(part.counts, self._sizes(part)) for part in self.parts)

    def best(self) -> Iterator[ItemsetBatch]:
        """The first k, or all."""
        if self._cutoff.threshold and self._fresh:
            self._raise_threshold()
        (threshold, length, places), (shortest, longest) = self._cutoff, self._limits.lengths
        on_threshold, above = self._on(threshold), (part.where(part.counts > threshold) for part in self.parts)
        sure = chain(*(expand(part, shortest, longest) for part in above), expand(on_threshold, shortest, length - 1))
        yield from (ItemsetBatch(self._vocabulary, *found) for found in sure)
        if places:
            items, rows = self._first_ties(on_threshold)
            yield ItemsetBatch(self._vocabulary, items, on_threshold.counts[rows])

    def _first_ties(self, tied: Families) -> tuple[Lists, np.ndarray]:
        """The itemsets that win the last places by their text, and the rows of their families."""
        positions = self._vocabulary.by_text(Lists.of_matrix(np.arange(len(self._vocabulary))[:, None])).values
        return first_in_order(tied, self._cutoff.length, positions, self._cutoff.places)

    def _sizes(self, families: Families) -> np.ndarray:
        return family_sizes(families, *self._limits.lengths, most=self._k)

    def _on(self, threshold: int) -> Families:
        return Families.joining([part.where(part.counts == threshold) for part in self.parts])

    def _raise_threshold(self) -> None:
        self._cutoff = cutoff = Cutoff.find(
            self._k, self.histogram, lambda threshold: count_by_length(self._on(threshold), *self._limits.lengths)
        )
        self._limits = self._limits.raised_to(cutoff.threshold)._replace(tie_length=cutoff.length)
        kept = (
            part.where(part.counts - (part.core_lengths > cutoff.length) >= cutoff.threshold) for part in self.parts
        )
        self.parts, self._fresh = [part for part in kept if len(part.counts)], 0
        self._drop_losing_ties()

    def _drop_losing_ties(self) -> None:
        """At a low threshold, millions of families can have nothing but itemsets that tie for the last places."""
        cutoff, shortest = self._cutoff, self._limits.min_length
        only_ties = [
            (p.counts == cutoff.threshold) & (np.maximum(p.core_lengths, shortest) == cutoff.length) for p in self.parts
        ]
        if sum(flags.sum() for flags in only_ties) > 2 * cutoff.places:
            tied = Families.joining([part.where(flags) for part, flags in zip(self.parts, only_ties, strict=True)])
            others = [part.where(~flags) for part, flags in zip(self.parts, only_ties, strict=True) if not flags.all()]
            _, winners = self._first_ties(tied)
            self.parts = [*others, tied.take(np.unique(winners))]
