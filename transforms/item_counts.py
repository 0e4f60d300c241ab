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
from transforms.kernels.baskets import TALLY, count_baskets
from transforms.kernels.dictionary import Dictionary
from transforms.options import Threshold
from transforms.shuffling import GroupBySlot, worker_count
from transforms.vocabulary import Vocabulary

_MOST_NAMES_HELD = 1 << 23
_MOST_BASKETS_HELD = 1 << 30  # Tallies are int32.
_NAMES_PER_PART = 1 << 18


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


def _select(dictionary: Dictionary, counts: np.ndarray, codes: np.ndarray, baskets: int) -> _ItemCounts:
    names = text.from_arrow(text.to_arrow(dictionary.texts).take(codes))
    return _ItemCounts(narrowed(np.diff(names.offsets)), names.data, narrowed(counts[codes]), baskets)


def _extended(totals: np.ndarray, known: int, size: int) -> np.ndarray:
    """With zeros for the codes from `known` to `size`."""
    totals = grown(totals, size, known)
    totals[known:size].view(np.uint8)[:] = 0
    return totals


class _CountInBundle(beam.DoFn):
    def __init__(self, shards: int) -> None:
        self._shards = shards

    def start_bundle(self) -> None:
        self._dictionary, self._tallies, self._baskets = Dictionary(), np.empty(0, TALLY), 0

    def process(self, source: BlockSource) -> Iterator[tuple[int, _ItemCounts]]:
        known = len(self._dictionary)
        baskets = source.coded_by(self._dictionary.add)
        self._tallies = _extended(self._tallies, known, len(self._dictionary))
        count_baskets(baskets, self._baskets, self._tallies)
        self._baskets += baskets.size
        if len(self._dictionary) > _MOST_NAMES_HELD or self._baskets > _MOST_BASKETS_HELD:
            yield from self._flush()

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(at_bundle_end, self._flush())

    def _flush(self) -> Iterator[tuple[int, _ItemCounts]]:
        """Every shard hears of every basket, so each can work out the threshold by itself."""
        shards = narrowed(self._dictionary.shards(self._shards))
        bounds = offsets_of(np.bincount(shards, minlength=self._shards))
        for shard, codes in enumerate(np.split(np.argsort(shards, kind="stable"), bounds[1:-1])):
            # Flink sorts what it shuffles, and has no room for a huge value.
            for start in range(0, len(codes) + 1 if self._baskets else 0, _NAMES_PER_PART):
                part, baskets = codes[start : start + _NAMES_PER_PART], 0 if start else self._baskets
                yield shard, _select(self._dictionary, self._tallies["count"], part, baskets)
        self.start_bundle()


def _keep_frequent(shard: tuple[int, Iterable[_ItemCounts]], threshold: Threshold) -> _ItemCounts:
    dictionary, counts, baskets = Dictionary(), np.empty(0, np.int64), 0
    for part in shard[1]:
        known = len(dictionary)
        codes = dictionary.add(*part.names.spans)
        counts = _extended(counts, known, len(dictionary))
        counts[codes] += part.counts
        baskets += part.baskets
    frequent = np.flatnonzero(counts[: len(dictionary)] >= threshold.count_among(baskets))
    return _select(dictionary, counts, frequent, baskets)


@dataclass(frozen=True)
class _Ranker:
    threshold: Threshold

    def __call__(self, shards: list[_ItemCounts]) -> Vocabulary:
        names = pa.concat_arrays([text.strings([]), *(text.to_arrow(shard.names) for shard in shards)])
        counts = np.concatenate([np.empty(0, np.int64), *(shard.counts for shard in shards)])
        baskets = shards[0].baskets if shards else 0
        return Vocabulary.ranking(names, counts, baskets, self.threshold.count_among(baskets))
