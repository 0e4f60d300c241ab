"""The first pass: count every item, and keep the frequent."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import AsBlocks, BlockSource
from transforms.counting.lookalikes import Lookalikes, lookalikes_among, plain_forms, warn_of
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import UserError
from transforms.kernels.arrays import Texts, grown, members_of, narrowed, offsets_of
from transforms.kernels.baskets import TALLY, count_baskets
from transforms.kernels.dictionary import BUCKETS, Dictionary, buckets_of
from transforms.options import Threshold
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, accumulate, accumulated
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import Gather, apart
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count

# Past this many names a table no longer fits the processor's cache, and sieving them first is quicker.
MOST_NAMES_UNSIEVED = 200_000
FULLEST_BUCKETS = 2200  # Their items overfill the table of pairs, which tells that there are very many.
_MOST_NAMES_HELD = 1 << 23
_MOST_CELLS_HELD = 1 << 30  # Counts in a bundle are int32.
_NAMES_PER_PART = 1 << 18  # Flink sorts what it shuffles, and has no room for a huge value.
_TOTAL = np.dtype([("count", np.int64), ("sieving_bundles", np.int64)])


class CountItems(beam.PTransform):
    """In: baskets or blocks. Out: one `Vocabulary`, which holds the frequent items, their counts and N.

    With no threshold, every item is frequent.

    Counts are summed in shards, by a hash of the item, so no worker sees all distinct items. A bundle that meets very
    many, as in documents, keeps those that it has seen twice, and counts the others only by hash bucket. If that leaves
    an item in doubt, a second round counts the items of the frequent buckets. Otherwise the second round reads nothing.
    """

    def __init__(self, *, min_support: Any = None, min_count: int | None = None) -> None:
        super().__init__()
        self._threshold = Threshold(min_support=min_support, min_count=min_count)

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Vocabulary]:
        blocks, threshold = baskets | AsBlocks(), self._threshold
        first = blocks | "Count" >> _Round(threshold, may_sieve=threshold.is_given)
        second = blocks | "CountSieved" >> _Round(threshold, sieve=first)
        return (first, second) | "Rank" >> Gather(partial(_vocabulary_of, threshold), Vocabulary)


def count_items(blocks: Iterable[BlockSource], threshold: Threshold) -> Vocabulary:
    """`CountItems` for blocks that one worker can hold."""
    parts = (part for _, part in accumulated(blocks, _ItemCounter, 1, False, None))
    return _vocabulary_of(threshold, [_keep_frequent((0, parts), threshold, 1)])


class CountCommonestFirst(beam.PTransform):
    """As `CountItems`, for a threshold that `bound` raises once it has a vocabulary of the commonest items.

    The second round counts only the fullest buckets. A third reads the input only if the bound leaves others in.
    """

    def __init__(self, threshold: Threshold, bound: Callable[[beam.PCollection], beam.PCollection]) -> None:
        super().__init__()
        self._threshold, self._bound = threshold, bound

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[Vocabulary]:
        threshold, fullest = self._threshold, 1 + FULLEST_BUCKETS // worker_count(blocks.pipeline)
        first = blocks | "Count" >> _Round(threshold, may_sieve=True)
        second = blocks | "CountFullest" >> _Round(threshold, sieve=first | beam.Map(_fullest_buckets, fullest))
        bounded = self._bound((first, second) | "RankCommonest" >> Gather(partial(_ranked, threshold), Vocabulary))
        left = apart(first, "Buckets") | beam.Map(_other_buckets, fullest, beam.pvalue.AsSingleton(bounded))
        third = blocks | "CountOthers" >> _Round(threshold, sieve=left)
        return (bounded, first, second, third) | "Rank" >> Gather(_vocabulary_reaching, Vocabulary)


class _Round(beam.PTransform):
    """In: blocks. Out: each shard's frequent `_Counts`. Given an earlier round as `sieve`, those in its buckets."""

    def __init__(self, threshold: Threshold, *, may_sieve: bool = False, sieve: beam.PCollection | None = None) -> None:
        super().__init__()
        self._threshold, self._may_sieve, self._sieve = threshold, may_sieve, sieve

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection:
        shards, sieve = worker_count(blocks.pipeline), self._sieve and beam.pvalue.AsList(self._sieve)
        return (
            blocks
            | "CountInBundles" >> accumulate(_ItemCounter, tuple[int, _Counts], shards, self._may_sieve, sieve)
            | GroupBySlot()
            | "KeepFrequent" >> beam.Map(_keep_frequent, self._threshold, shards)
        )


@batch_element
@dataclass(frozen=True, eq=False)
class _Counts:
    """Counts among `baskets` baskets: of some `buckets`, or else of names, which are packed for the wire.

    Names are `sieved` if their bundle counted its other names by bucket.
    """

    counts: np.ndarray
    baskets: int
    buckets: np.ndarray | None = None
    packed_names: tuple[np.ndarray, ...] = ()
    lookalikes: tuple[Lookalikes, ...] = ()
    highest: int = 0
    sieved: bool = False

    @classmethod
    def of_codes(cls, dictionary: Dictionary, counts: np.ndarray, codes: np.ndarray, baskets: int) -> _Counts:
        names = text.from_arrow(text.to_arrow(dictionary.texts).take(codes))
        return cls(narrowed(counts[codes]), baskets, packed_names=(narrowed(np.diff(names.offsets)), names.data))

    def with_buckets(self, places: slice) -> _Counts:
        """Once they are summed, buckets are in falling order."""
        return self if self.buckets is None else replace(self, counts=self.counts[places], buckets=self.buckets[places])

    @property
    def names(self) -> Texts:
        lengths, data = self.packed_names
        return Texts(offsets_of(lengths), data)


def _extended(totals: np.ndarray, known: int, size: int) -> np.ndarray:
    """With zeros for the codes from `known` to `size`."""
    totals = grown(totals, size, known)
    totals[known:size].view(np.uint8)[:] = 0
    return totals


class _ItemCounter(Accumulator):
    """From blocks to `(shard, _Counts)`. `earlier` is an earlier round's result, or None in the first round."""

    def __init__(self, shards: int, may_sieve: bool, earlier: list[_Counts] | None) -> None:
        self._shards, self._may_sieve, self._earlier = shards, may_sieve, earlier
        self._is_needed = earlier is None or any(shard.buckets is not None and len(shard.buckets) for shard in earlier)
        self._dictionary = Dictionary(_sieve_of(earlier) if earlier and self._is_needed else None)
        self._is_sieving = False  # Then the tallies of the buckets follow those of the names.
        self._tallies, self._baskets, self._cells = np.empty(0, TALLY), 0, 0

    def add(self, source: BlockSource) -> None:
        if not self._is_needed:
            return
        if getattr(source, "segments", None) is not None:
            raise UserError(
                "These baskets were read with segments, which would be lost. Mine them with MREclat.PerKey, or drop "
                "segment_column and period."
            )
        if self._may_sieve and not self._is_sieving and len(self._dictionary) > MOST_NAMES_UNSIEVED:
            self._start_sieving()
        if self._is_sieving:
            baskets = source.coded_by(self._dictionary.find_or_bucket)
        else:
            known, baskets = len(self._dictionary), source.coded_by(self._dictionary.add)
            self._tallies = _extended(self._tallies, known, len(self._dictionary))
        count_baskets(baskets, self._baskets, self._tallies)
        if self._earlier is None:
            progress.READING.report(found=baskets.size)
        else:
            progress.COUNTING_ITEMS.report(baskets.size, total=self._earlier[0].baskets)
        self._baskets += baskets.size
        self._cells += baskets.size + len(baskets.values)
        self.is_full = len(self._dictionary) > _MOST_NAMES_HELD or self._cells > _MOST_CELLS_HELD

    def _start_sieving(self) -> None:
        names, counts = self._dictionary.texts, self._tallies["count"][: len(self._dictionary)]
        repeated = np.flatnonzero(counts > 1)
        kept = repeated[np.argsort(counts[repeated])][max(len(repeated) - MOST_NAMES_UNSIEVED, 0) :]
        self._dictionary, self._is_sieving = Dictionary.of(text.from_arrow(text.to_arrow(names).take(kept))), True
        self._tallies = np.zeros(len(kept) + BUCKETS, TALLY)
        self._tallies["count"] = np.bincount(self._dictionary.find_or_bucket(*names.spans), counts, len(self._tallies))

    def flush(self) -> Iterator[tuple[int, _Counts]]:
        """Every shard hears of every basket and of any sieving, so each can apply the threshold by itself."""
        if not self._is_needed:
            return
        counts = self._tallies["count"]
        for shard, codes in enumerate(_codes_by_shard(self._dictionary.texts, self._shards)):
            for start in range(0, len(codes) + 1, _NAMES_PER_PART):
                part, baskets = codes[start : start + _NAMES_PER_PART], 0 if start else self._baskets
                yield shard, replace(_Counts.of_codes(self._dictionary, counts, part, baskets), sieved=self._is_sieving)
            if self._is_sieving:
                buckets = np.arange(shard, BUCKETS, self._shards, dtype=np.int32)
                yield shard, _Counts(narrowed(counts[len(self._dictionary) + buckets]), 0, buckets)


def _shards_of(names: Texts, shards: int) -> np.ndarray:
    return buckets_of(*names.spans) % shards


def _codes_by_shard(names: Texts, shards: int) -> list[np.ndarray]:
    """A name also goes to the shard of its plain form, where it meets those that look like it."""
    own = _shards_of(names, shards)
    plain = _shards_of(text.from_arrow(plain_forms(text.to_arrow(names))), shards)
    guests = np.flatnonzero(own != plain)
    codes = np.concatenate([np.arange(names.size), guests])
    return [codes[members] for members in members_of(np.concatenate([own, plain[guests]]), shards)]


def _sieve_of(earlier: list[_Counts]) -> np.ndarray:
    sieve = np.zeros(BUCKETS, np.bool_)
    for shard in earlier:
        if shard.buckets is not None:
            sieve[shard.buckets] = True
    return sieve


def _fullest_buckets(shard: _Counts, most: int) -> _Counts:
    return shard.with_buckets(slice(most))


def _other_buckets(shard: _Counts, skipped: int, bounded: Vocabulary) -> _Counts:
    return shard.with_buckets(slice(skipped, np.count_nonzero(shard.counts >= bounded.min_count)))


def _keep_frequent(shard: tuple[int, Iterable[_Counts]], threshold: Threshold, shards: int) -> _Counts:
    """The shard's frequent names, or if any is in doubt, its frequent buckets."""
    dictionary, totals, baskets = Dictionary(), np.empty(0, _TOTAL), 0
    bucket_counts, sieving_bundles = np.zeros(BUCKETS, np.int64), 0
    for part in shard[1]:
        baskets += part.baskets
        if part.buckets is not None:
            bucket_counts[part.buckets] += part.counts
            sieving_bundles += 1
        else:
            known, codes = len(dictionary), dictionary.add(*part.names.spans)
            totals = _extended(totals, known, len(dictionary))
            totals["count"][codes] += part.counts
            totals["sieving_bundles"][codes] += part.sieved
    totals, min_count = totals[: len(dictionary)], threshold.count_among(baskets)
    counts, own_buckets = totals["count"], buckets_of(*dictionary.texts.spans)
    is_own = own_buckets % shards == shard[0]
    # A name's count is exact if every bundle that sieved has kept it. Otherwise its bucket may hide more.
    may_hide = is_own & (totals["sieving_bundles"] < sieving_bundles) & (bucket_counts[own_buckets] > 0)
    highest_unknown = max(bucket_counts.max(), (counts + bucket_counts[own_buckets])[may_hide].max(initial=0))
    if highest_unknown < min_count:
        frequent = _Counts.of_codes(dictionary, counts, np.flatnonzero(is_own & (counts >= min_count)), baskets)
        lookalikes = lookalikes_among(dictionary.texts, counts >= min_count)
        return replace(frequent, lookalikes=lookalikes, highest=int(counts.max(initial=highest_unknown)))
    np.add.at(bucket_counts, own_buckets, counts * is_own)
    buckets = np.flatnonzero(bucket_counts >= min_count)
    buckets = buckets[np.argsort(-bucket_counts[buckets], kind="stable")]
    return _Counts(bucket_counts[buckets], baskets, buckets, highest=min(int(bucket_counts.max()), baskets))


def _ranked(threshold: Threshold, *rounds: list[_Counts]) -> Vocabulary:
    baskets = rounds[0][0].baskets if rounds[0] else 0
    named = [shard for shards in rounds for shard in shards if shard.buckets is None]
    names = pa.concat_arrays([text.strings([]), *(text.to_arrow(shard.names) for shard in named)])
    counts = np.concatenate([np.empty(0, np.int64), *(shard.counts for shard in named)])
    min_count = threshold.count_among(baskets)
    # A bucket's count only bounds those of its items.
    infrequent = min(max((shard.highest for shard in rounds[0]), default=0), min_count - 1)
    highest = int(counts.max()) if len(counts) else infrequent
    return replace(Vocabulary.ranking(names, counts, baskets, min_count), highest_count=highest)


def _vocabulary_of(threshold: Threshold, *rounds: list[_Counts]) -> Vocabulary:
    warn_of([alike for shards in rounds for shard in shards for alike in shard.lookalikes])
    return _ranked(threshold, *rounds)


def _vocabulary_reaching(bounded: list[Vocabulary], *rounds: list[_Counts]) -> Vocabulary:
    return _vocabulary_of(Threshold(min_count=bounded[0].min_count), *rounds)
