"""`require_item`, pushed into the search.

An itemset that holds some items occurs only in the baskets that hold them. So the other baskets are emptied, and the
rest mined without those items, which are added to each result. That keeps what is closed and maximal.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import BlockSource
from transforms.counting.vocabulary import ItemNames, Vocabulary
from transforms.kernels.arrays import Lists, offsets_of
from transforms.kernels.baskets import without_absent
from transforms.kernels.dictionary import Coder, Dictionary
from transforms.options import Selection
from transforms.results.found import Found, each
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import holds_all


@dataclass(frozen=True)
class Holding(BlockSource):
    """The baskets of `source`, of which those that lack a `required` item are empty. They still count towards N."""

    source: BlockSource
    required: tuple[str, ...]

    def sampled(self, share: float, seed: int) -> Holding:
        return Holding(self.source.sampled(share, seed), self.required)

    def coded_by(self, coder: Coder) -> Lists:
        dictionary = Dictionary.of(text.from_arrow(text.strings(self.required)))
        baskets = self.source.coded_by(dictionary.add)
        holds = holds_all(baskets, range(len(self.required)))
        held = baskets.take(np.flatnonzero(holds))
        data, starts, stops = dictionary.texts.spans
        used, codes = np.flatnonzero(np.bincount(held.values)), np.empty(len(dictionary), np.int32)
        codes[used] = coder(data, starts[used], stops[used])
        return without_absent(Lists(offsets_of(baskets.lengths * holds, np.int32), codes[held.values]))


def holding(blocks: beam.PCollection[BlockSource], required: tuple[str, ...]) -> beam.PCollection[BlockSource]:
    return blocks | "HoldingRequired" >> beam.Map(_holding, required)


def _holding(source: BlockSource, required: Any) -> BlockSource:
    return Holding(source, required)


@dataclass(frozen=True)
class RequiredItems:
    """Turns a search under `selection` into one that has no required items, and turns its results back."""

    selection: Selection

    @property
    def items(self) -> tuple[str, ...]:
        """None for generators, which need the counts of subsets that lack a required item."""
        return () if self.selection.target == "generators" else self.selection.required

    @property
    def remaining(self) -> Selection:
        """What is left to search for. If that is nothing, it is the single items, which the lengths then rule out."""
        selection, extra = self.selection, len(self.items)
        if not extra:
            return selection
        if selection.longest <= extra:
            return Selection(max_length=1, max_results=0)
        shortest, longest = max(selection.min_length - extra, 1), selection.max_length and selection.max_length - extra
        return replace(selection, require_item=(), min_length=shortest, max_length=longest)

    def narrowed(self, source: BlockSource) -> BlockSource:
        return Holding(source, self.items) if self.items else source

    def left_out_of(self, vocabulary: Vocabulary) -> Vocabulary:
        """Its `highest_count` stays that of the required items, which are in every basket that is not empty."""
        return vocabulary.where(~vocabulary.is_among(text.strings(self.items))) if self.items else vocabulary

    def added_to_vocabulary(self, vocabulary: Vocabulary) -> Vocabulary:
        if not self.items or vocabulary.highest_count < vocabulary.min_count:
            return vocabulary
        counts = np.append(vocabulary.counts, np.full(len(self.items), vocabulary.highest_count))
        return replace(vocabulary, names=_with_names(vocabulary, self.items).names, counts=counts)

    def added_to_batch(self, batch: ItemsetBatch) -> Iterator[ItemsetBatch]:
        extra, items, first = len(self.items), batch.items, len(batch.vocabulary)
        ranks = np.tile(np.arange(first, first + extra), items.size)
        items = Lists.of(items.lengths + extra, np.insert(items.values, items.offsets[1:].repeat(extra), ranks))
        batch = ItemsetBatch(_with_names(batch.vocabulary, self.items), items, batch.counts)
        if len(batch := batch.where(items.lengths <= self.selection.longest)):
            yield batch

    def added_to_tally(self, tally: Any) -> Any:
        return Counter({length + len(self.items): count for length, count in tally.items()})

    def alone(self, vocabulary: Vocabulary) -> Iterator[ItemsetBatch]:
        """The itemset of just the required items, if that is a result. No search finds it."""
        count = vocabulary.highest_count
        is_extended = {"closed": count in vocabulary.counts, "maximal": len(vocabulary) > 0}.get(self.selection.target)
        if self.items and count >= vocabulary.min_count and self.selection.allows(len(self.items)) and not is_extended:
            yield from self.added_to_batch(
                ItemsetBatch(vocabulary, Lists.of_matrix(np.empty((1, 0))), np.array([count]))
            )

    def narrow(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[BlockSource]:
        return holding(blocks, self.items) if self.items else blocks

    def add(self, found: Found, vocabulary: beam.PCollection[Vocabulary]) -> tuple[Found, beam.PCollection[Vocabulary]]:
        if not self.items:
            return found, vocabulary
        found = found._replace(
            batches=each(found.batches, "AddRequired", lambda: beam.FlatMap(self.added_to_batch)),
            tallies=each(found.tallies, "CountRequired", lambda: beam.Map(self.added_to_tally)),
        )
        alone = Found.listing((vocabulary | "RequiredAlone" >> beam.FlatMap(self.alone),), "Required")
        return found.joined(alone), vocabulary | "RankRequired" >> beam.Map(self.added_to_vocabulary)


@functools.lru_cache(maxsize=4)
def _with_names(vocabulary: ItemNames, more: tuple[str, ...]) -> ItemNames:
    """Cached, so that a group's batches share one object, which sorts its names only once."""
    return ItemNames(pa.concat_arrays([vocabulary.names, text.strings(more)]), vocabulary.baskets)
