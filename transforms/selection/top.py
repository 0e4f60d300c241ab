"""`top_k`: the pool that raises the threshold while a group is mined, and the merge of the groups' best.

Itemsets rank by falling count, then the shorter, then by text.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow.compute as pc

from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists, narrowed
from transforms.kernels.families import Families, count_by_length, expand, family_sizes
from transforms.kernels.search import Search
from transforms.kernels.targets import Limits
from transforms.kernels.ties import first_in_order
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import list_ranks
from transforms.runtime.coding import Run, batch_element
from transforms.runtime.elements import Gather


@batch_element
@dataclass(frozen=True, eq=False)
class Tally:
    """`sizes[i]` itemsets have `counts[i]`. Once merged, the counts are distinct and fall."""

    counts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def merging(cls, tallies: Iterable["Tally"]) -> "Tally":
        counts, sizes = np.concatenate([np.empty((2, 0), np.int64), *((t.counts, t.sizes) for t in tallies)], axis=1)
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


class Cut(NamedTuple):
    """The last of the top has this count and length, and `places` of the itemsets that tie with it get in."""

    bar: int
    length: int
    places: int

    @classmethod
    def find(cls, k: int, tally: Tally, lengths_at: Callable[[int], Counter[int]]) -> "Cut":
        """If there are fewer than k itemsets, the bar is 0."""
        if not (bar := tally.count_of(k)):
            return cls(0, 0, 0)
        places = k - int(tally.sizes[tally.counts > bar].sum())
        for length, tied in sorted(lengths_at(bar).items()):
            if tied >= places:
                return cls(bar, length, places)
            places -= tied
        raise AssertionError("The sizes and the lengths disagree.")


class Pool:
    """The best families that one group has found. They stay in `parts`, since joining would copy them all."""

    def __init__(self, k: int, limits: Limits, vocabulary: Vocabulary) -> None:
        self._k, self._limits, self._vocabulary, self._cut = k, limits, vocabulary, Cut(0, 0, 0)
        self.parts: list[Families] = []
        self._fresh = 0

    def fill(self, searches: Iterable[Search], run: Run) -> None:
        """Keeps each search to what could still get in."""
        for search in searches:
            search.limits = self._limits
            for families in run.while_wanted(search):
                self.add(families)
                search.limits = self._limits

    def add(self, families: Families) -> None:
        if len(rows := np.flatnonzero(families.counts >= self._limits.top_threshold)):
            self.parts.append(families.take(rows))  # A copy, since a search reuses its buffer.
            self._fresh += int(self._sizes(self.parts[-1]).sum())
        if self._fresh >= (1 + self._k // 2 if self._cut.bar else self._k):
            self._settle()

    @property
    def tally(self) -> Tally:
        return Tally.merging(Tally(part.counts, self._sizes(part)) for part in self.parts)

    def best(self) -> Iterator[ItemsetBatch]:
        """The first k, or all."""
        if self._cut.bar and self._fresh:
            self._settle()
        (bar, length, places), (shortest, longest) = self._cut, self._limits.lengths
        on_bar, above = self._on(bar), (part.where(part.counts > bar) for part in self.parts)
        sure = chain(*(expand(part, shortest, longest) for part in above), expand(on_bar, shortest, length - 1))
        yield from (ItemsetBatch.found(self._vocabulary, *found) for found in sure)
        if places:
            items, rows = self._first_ties(on_bar)
            yield ItemsetBatch.found(self._vocabulary, items, on_bar.counts[rows])

    def _first_ties(self, tied: Families) -> tuple[Lists, np.ndarray]:
        """The itemsets that win the last places by their text, and the rows of their families."""
        positions = self._vocabulary.by_text(Lists.of_matrix(np.arange(len(self._vocabulary))[:, None])).values
        return first_in_order(tied, self._cut.length, positions, self._cut.places)

    def _sizes(self, families: Families) -> np.ndarray:
        return family_sizes(families, *self._limits.lengths, most=self._k)

    def _on(self, bar: int) -> Families:
        return Families.joining([part.where(part.counts == bar) for part in self.parts])

    def _settle(self) -> None:
        self._cut = cut = Cut.find(
            self._k, self.tally, lambda bar: count_by_length(self._on(bar), *self._limits.lengths)
        )
        self._limits = self._limits.raised_to(cut.bar)._replace(tie_length=cut.length)
        kept = (part.where(part.counts - (part.core_lengths > cut.length) >= cut.bar) for part in self.parts)
        self.parts, self._fresh = [part for part in kept if len(part.counts)], 0
        self._drop_losing_ties()

    def _drop_losing_ties(self) -> None:
        """At a low threshold, millions of families can have nothing but itemsets that tie for the last places."""
        cut, shortest = self._cut, self._limits.min_length
        only_ties = [(p.counts == cut.bar) & (np.maximum(p.core_lengths, shortest) == cut.length) for p in self.parts]
        if sum(flags.sum() for flags in only_ties) > 2 * cut.places:
            tied = Families.joining([part.where(flags) for part, flags in zip(self.parts, only_ties, strict=True)])
            others = [part.where(~flags) for part, flags in zip(self.parts, only_ties, strict=True) if not flags.all()]
            _, winners = self._first_ties(tied)
            self.parts = [*others, tied.take(np.unique(winners))]


def _first_by_text(batches: Iterable[ItemsetBatch], places: int) -> list[ItemsetBatch]:
    def trimmed(held: list[ItemsetBatch]) -> list[ItemsetBatch]:
        items, counts = Lists.joining([batch.items for batch in held]), np.concatenate([batch.counts for batch in held])
        first = np.argsort(list_ranks(held[0].vocabulary.by_text(items)))[:places]
        return [ItemsetBatch(held[0].vocabulary, items, counts).take(first)]

    held: list[ItemsetBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) > 2 * places:
            held = trimmed(held)
    return trimmed(held) if held else []


class KeepTop(beam.PTransform):
    """In: a tuple of PCollections of `ItemsetBatch`. Out: likewise the top k of them, and their `Cut`.

    Only a tally, and the itemsets that tie for the last place, go to one worker.
    """

    def __init__(self, k: int) -> None:
        super().__init__()
        self._k = k

    def expand(self, batches: Any) -> Any:
        every = batches | beam.Flatten().with_output_types(ItemsetBatch)
        cut = (every | beam.Map(_sizes_of),) | "Cut" >> Gather(partial(_cut_of, self._k), Cut)
        sure = every | "Sure" >> beam.FlatMap(_placed, beam.pvalue.AsSingleton(cut), False)
        tied = every | "Tied" >> beam.FlatMap(_placed, beam.pvalue.AsSingleton(cut), True)
        winners = (tied, cut) | "BreakTies" >> Gather(_break_ties, list)
        return (sure, winners | beam.FlatMap().with_output_types(ItemsetBatch)), cut


@batch_element
@dataclass(frozen=True, eq=False)
class _Sizes:
    """`tally.sizes[i]` itemsets of one count have `lengths[i]` items."""

    tally: Tally
    lengths: np.ndarray


def _sizes_of(batch: ItemsetBatch) -> _Sizes:
    longest = 1 + int(batch.items.lengths.max(initial=0))
    keys, sizes = np.unique(batch.counts * longest + batch.items.lengths, return_counts=True)
    return _Sizes(Tally(keys // longest, sizes), narrowed(keys % longest))


def _cut_of(k: int, parts: list[_Sizes]) -> Cut:
    def lengths_at(bar: int) -> Counter[int]:
        by_length: Counter[int] = Counter()
        for part in parts:
            rows = part.tally.counts == bar
            by_length.update(dict(zip(part.lengths[rows].tolist(), part.tally.sizes[rows].tolist(), strict=True)))
        return by_length

    return Cut.find(k, Tally.merging(part.tally for part in parts), lengths_at)


def _placed(batch: ItemsetBatch, cut: Any, tied: bool) -> Iterator[ItemsetBatch]:
    on_bar, lengths = batch.counts == cut.bar, batch.items.lengths
    rows = on_bar & (lengths == cut.length) if tied else (batch.counts > cut.bar) | on_bar & (lengths < cut.length)
    if rows.any():
        placed = [batch if rows.all() else batch.take(np.flatnonzero(rows))]
        yield from _first_by_text(placed, cut.places) if tied else placed


def _break_ties(tied: list[ItemsetBatch], cuts: list[Cut]) -> list[ItemsetBatch]:
    return _first_by_text(tied, cuts[0].places)
