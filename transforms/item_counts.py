"""The first pass: count every item, and keep the frequent."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms import text
from transforms.blocks import AsBlocks, BlockSource
from transforms.elements import Gather, at_bundle_end, batch_element
from transforms.kernels.arrays import Texts, grown, narrowed, offsets_of
from transforms.kernels.baskets import count_baskets
from transforms.kernels.dictionary import Dictionary
from transforms.options import Threshold
from transforms.shuffling import GroupBySlot, worker_count
from transforms.vocabulary import Vocabulary

_MOST_NAMES_HELD = 1 << 23


class CountItems(beam.PTransform):
    """In: baskets or blocks. Out: one `Vocabulary`, which holds the frequent items, their counts and N.

    Counts are summed in shards, by a hash of the item, so no worker sees all distinct items.
    """

    def __init__(self, *, min_support: Any = None, min_count: int | None = None) -> None:
        super().__init__()
        self._threshold = Threshold(min_support=min_support, min_count=min_count)

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Vocabulary]:
        frequent = (
            baskets
            | AsBlocks()
            | "CountInBundles" >> beam.ParDo(_CountInBundle(worker_count(baskets.pipeline)))
            | GroupBySlot()
            | "KeepFrequent" >> beam.Map(_keep_frequent, self._threshold)
        )
        return (frequent,) | "Rank" >> Gather(_Ranker(self._threshold), Vocabulary)


@batch_element
@dataclass(frozen=True, eq=False)
class _ItemCounts:
    """Some items' counts among `baskets` baskets, packed for the wire."""

    name_lengths: np.ndarray
    name_bytes: np.ndarray
    counts: np.ndarray
    baskets: int

    @property
    def names(self) -> Texts:
        return Texts(offsets_of(self.name_lengths), self.name_bytes)


class _Totals:
    def __init__(self) -> None:
        self.dictionary = Dictionary()
        self._counts = np.empty(0, np.int64)
        self.baskets = 0

    @property
    def counts(self) -> np.ndarray:
        return self._counts[: len(self.dictionary)]

    def add(self, distinct_names: Texts, counts: np.ndarray, baskets: int) -> None:
        known = len(self.dictionary)
        codes = self.dictionary.add_texts(distinct_names)
        self._counts = grown(self._counts, len(self.dictionary), known)
        self.counts[known:] = 0
        np.add.at(self._counts, codes, counts.astype(np.int64))
        self.baskets += baskets

    def select(self, codes: np.ndarray) -> _ItemCounts:
        names = text.from_arrow(text.to_arrow(self.dictionary.texts).take(codes))
        return _ItemCounts(narrowed(np.diff(names.offsets)), names.data, narrowed(self.counts[codes]), self.baskets)


class _CountInBundle(beam.DoFn):
    def __init__(self, shards: int) -> None:
        self._shards = shards

    def start_bundle(self) -> None:
        self._totals = _Totals()

    def process(self, source: BlockSource) -> Iterator[tuple[int, _ItemCounts]]:
        block = source.load()
        self._totals.add(block.names, count_baskets(block.baskets, block.names.size), block.baskets.size)
        if len(self._totals.dictionary) > _MOST_NAMES_HELD:
            yield from self._flush()

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(at_bundle_end, self._flush())

    def _flush(self) -> Iterator[tuple[int, _ItemCounts]]:
        """Every shard hears of every basket, so each can work out the threshold by itself."""
        totals, self._totals = self._totals, _Totals()
        if totals.baskets:
            shards = narrowed(totals.dictionary.shards(self._shards))
            bounds = offsets_of(np.bincount(shards, minlength=self._shards))
            for shard, codes in enumerate(np.split(np.argsort(shards, kind="stable"), bounds[1:-1])):
                yield shard, totals.select(codes)


def _keep_frequent(shard: tuple[int, Iterable[_ItemCounts]], threshold: Threshold) -> _ItemCounts:
    totals = _Totals()
    for part in shard[1]:
        totals.add(part.names, part.counts, part.baskets)
    return totals.select(np.flatnonzero(totals.counts >= threshold.count_among(totals.baskets)))


@dataclass(frozen=True)
class _Ranker:
    threshold: Threshold

    def __call__(self, shards: list[_ItemCounts]) -> Vocabulary:
        names = pa.concat_arrays([text.strings([]), *(text.to_arrow(shard.names) for shard in shards)])
        counts = np.concatenate([np.empty(0, np.int64), *(shard.counts for shard in shards)])
        baskets = shards[0].baskets if shards else 0
        return Vocabulary.ranking(names, counts, baskets, self.threshold.count_among(baskets))
