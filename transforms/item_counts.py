"""The first pass: count every item, and keep the frequent."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import progress, text
from transforms.blocks import AsBlocks, BlockSource
from transforms.coding import batch_element
from transforms.elements import Gather, at_bundle_end
from transforms.errors import quoted
from transforms.kernels.arrays import Texts, grown, members_of, narrowed, offsets_of
from transforms.kernels.baskets import TALLY, count_baskets
from transforms.kernels.dictionary import BUCKETS, Dictionary, buckets_of
from transforms.kernels.rows import count_cells
from transforms.options import Threshold
from transforms.shuffling import GroupBySlot, worker_count
from transforms.vocabulary import Vocabulary

# Past this many names a table no longer fits the processor's cache, and sieving them first is quicker.
MOST_NAMES_UNSIEVED = 200_000
_MOST_NAMES_HELD = 1 << 23
_MOST_CELLS_HELD = 1 << 30  # Counts in a bundle are int32.
_NAMES_PER_PART = 1 << 18  # Flink sorts what it shuffles, and has no room for a huge value.


class CountItems(beam.PTransform):
    """In: baskets or blocks. Out: one `Vocabulary`, which holds the frequent items, their counts and N.

    With no threshold, every item is frequent.

    Counts are summed in shards, by a hash of the item, so no worker sees all distinct items. Where there are very many
    of those, as in documents, the first round counts only hash buckets. An item is no commoner than its bucket, so a
    second round counts just the items of the frequent buckets. Otherwise the second round reads nothing.
    """

    def __init__(self, *, min_support: Any = None, min_count: int | None = None) -> None:
        super().__init__()
        self._threshold = Threshold(min_support=min_support, min_count=min_count)

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Vocabulary]:
        blocks, shards = baskets | AsBlocks(), worker_count(baskets.pipeline)
        first = (
            blocks
            | "Count" >> beam.ParDo(_CountInBundle(shards, may_sieve=self._threshold.is_given), None)
            | "Shard" >> GroupBySlot()
            | "KeepFrequent" >> beam.Map(_keep_frequent, self._threshold, shards)
        )
        second = (
            blocks
            | "CountSieved" >> beam.ParDo(_CountInBundle(shards), beam.pvalue.AsList(first))
            | "ShardSieved" >> GroupBySlot()
            | "KeepFrequentSieved" >> beam.Map(_keep_frequent, self._threshold, shards)
        )
        return (first, second) | "Rank" >> Gather(_Ranker(self._threshold), Vocabulary)


@batch_element
@dataclass(frozen=True, eq=False)
class _Counts:
    """Counts among `baskets` baskets: of some `buckets`, or else of names, which are packed for the wire."""

    counts: np.ndarray
    baskets: int
    buckets: np.ndarray | None = None
    packed_names: tuple[np.ndarray, ...] = ()
    twins: tuple[tuple[str, ...], ...] = ()
    highest: int = 0

    @classmethod
    def of_codes(cls, dictionary: Dictionary, counts: np.ndarray, codes: np.ndarray, baskets: int) -> "_Counts":
        names = text.from_arrow(text.to_arrow(dictionary.texts).take(codes))
        return cls(narrowed(counts[codes]), baskets, packed_names=(narrowed(np.diff(names.offsets)), names.data))

    @property
    def names(self) -> Texts:
        lengths, data = self.packed_names
        return Texts(offsets_of(lengths), data)


def _extended(totals: np.ndarray, known: int, size: int) -> np.ndarray:
    """With zeros for the codes from `known` to `size`."""
    totals = grown(totals, size, known)
    totals[known:size].view(np.uint8)[:] = 0
    return totals


class _CountInBundle(beam.DoFn):
    """Its side input is the first round's result, or None in the first round."""

    def __init__(self, shards: int, *, may_sieve: bool = False) -> None:
        self._shards, self._may_sieve = shards, may_sieve

    def start_bundle(self) -> None:
        self._dictionary: Dictionary | None = None
        self._bucket_counts: np.ndarray | None = None
        self._tallies, self._baskets, self._cells = np.empty(0, TALLY), 0, 0

    def process(self, source: BlockSource, first_round: Any) -> Iterator[tuple[int, _Counts]]:
        if first_round is not None and not (first_round and first_round[0].buckets is not None):
            return
        if self._dictionary is None:
            self._dictionary = Dictionary(None if first_round is None else _sieve_of(first_round))
        known = len(self._dictionary)
        if self._may_sieve and known > MOST_NAMES_UNSIEVED:
            baskets = source.coded_by(buckets_of)
            if self._bucket_counts is None:
                self._bucket_counts = np.zeros(BUCKETS, np.int32)
            count_cells(baskets.values, self._bucket_counts)
        else:
            baskets = source.coded_by(self._dictionary.add)
            self._tallies = _extended(self._tallies, known, len(self._dictionary))
            count_baskets(baskets, self._baskets, self._tallies)
        if first_round is None:
            progress.READING.report(found=baskets.size)
        else:
            progress.COUNTING_ITEMS.report(baskets.size, total=first_round[0].baskets)
        self._baskets += baskets.size
        self._cells += baskets.size + len(baskets.values)
        if len(self._dictionary) > _MOST_NAMES_HELD or self._cells > _MOST_CELLS_HELD:
            yield from self._flush()

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(at_bundle_end, self._flush())

    def _flush(self) -> Iterator[tuple[int, _Counts]]:
        """Every shard hears of every basket and of any sieving, so each can apply the threshold by itself."""
        if self._dictionary is None:
            return
        for shard, codes in enumerate(_codes_by_shard(self._dictionary.texts, self._shards)):
            for start in range(0, len(codes) + 1, _NAMES_PER_PART):
                part, baskets = codes[start : start + _NAMES_PER_PART], 0 if start else self._baskets
                yield shard, _Counts.of_codes(self._dictionary, self._tallies["count"], part, baskets)
            if self._bucket_counts is not None:
                buckets = np.arange(shard, BUCKETS, self._shards, dtype=np.int32)
                yield shard, _Counts(narrowed(self._bucket_counts[buckets]), 0, buckets)
        self.start_bundle()


def _shards_of(names: Texts, shards: int) -> np.ndarray:
    return buckets_of(*names.spans) % shards


def _plain_forms(names: pa.Array) -> pa.Array:
    """Without what a reader may not notice: case, no-break spaces and full-width letters."""
    if pc.all(pc.string_is_ascii(names)).as_py():
        return pc.ascii_lower(names)
    return pc.utf8_lower(pc.utf8_normalize(names, "NFKD"))


def _codes_by_shard(names: Texts, shards: int) -> list[np.ndarray]:
    """A name also goes to the shard of its plain form, where it meets those that look like it."""
    own = _shards_of(names, shards)
    plain = _shards_of(text.from_arrow(_plain_forms(text.to_arrow(names))), shards)
    guests = np.flatnonzero(own != plain)
    codes = np.concatenate([np.arange(names.size), guests])
    return [codes[members] for members in members_of(np.concatenate([own, plain[guests]]), shards)]


def _twins_among(names: Texts, is_frequent: np.ndarray) -> tuple[tuple[str, ...], ...]:
    """The sets of names that have one plain form, and of which one is frequent."""
    spelled = text.to_arrow(names)
    if not is_frequent.any() or (plain := _plain_forms(spelled)).equals(spelled):
        return ()
    forms = Dictionary().add(*text.from_arrow(plain).spans)
    codes = np.flatnonzero((np.bincount(forms)[forms] > 1) & np.isin(forms, forms[is_frequent]))
    twins = defaultdict(list)
    for form, name in zip(forms[codes].tolist(), spelled.take(codes).to_pylist(), strict=True):
        twins[form].append(name)
    return tuple(tuple(sorted(spellings)) for spellings in twins.values())


def _warn_of(twins: list[tuple[str, ...]]) -> None:
    """Once for each remedy."""
    examples: dict[bool, tuple[str, ...]] = {}
    for spellings in sorted(twins):
        examples.setdefault(len({name.lower() for name in spellings}) == 1, spellings)
    for by_case, spellings in examples.items():
        logging.getLogger(__name__).warning(
            "Some items differ only in %s, such as %s. They are counted apart. Merge them with %s.",
            "case" if by_case else "characters that look alike",
            " and ".join(map(quoted, spellings[:3])),
            "--ignore_case" if by_case else "--item_map",
        )


def _sieve_of(first_round: list[_Counts]) -> np.ndarray:
    sieve = np.zeros(BUCKETS, np.bool_)
    for shard in first_round:
        sieve[shard.buckets] = True
    return sieve


def _keep_frequent(shard: tuple[int, Iterable[_Counts]], threshold: Threshold, shards: int) -> _Counts:
    dictionary, counts, baskets = Dictionary(), np.empty(0, np.int64), 0
    bucket_counts, is_sieved = np.zeros(BUCKETS, np.int64), False
    for part in shard[1]:
        baskets += part.baskets
        if part.buckets is not None:
            bucket_counts[part.buckets] += part.counts
            is_sieved = True
        else:
            known, codes = len(dictionary), dictionary.add(*part.names.spans)
            counts = _extended(counts, known, len(dictionary))
            counts[codes] += part.counts
    counts, min_count = counts[: len(dictionary)], threshold.count_among(baskets)
    is_own = _shards_of(dictionary.texts, shards) == shard[0]
    if not is_sieved:
        frequent = _Counts.of_codes(dictionary, counts, np.flatnonzero(is_own & (counts >= min_count)), baskets)
        twins = _twins_among(dictionary.texts, counts >= min_count)
        return replace(frequent, twins=twins, highest=int(counts.max(initial=0)))
    np.add.at(bucket_counts, buckets_of(*dictionary.texts.spans), counts * is_own)
    buckets = np.flatnonzero(bucket_counts >= min_count)
    return _Counts(bucket_counts[buckets], baskets, buckets, highest=min(int(bucket_counts.max()), baskets))


@dataclass(frozen=True)
class _Ranker:
    threshold: Threshold

    def __call__(self, first_round: list[_Counts], second_round: list[_Counts]) -> Vocabulary:
        shards = second_round or first_round
        names = pa.concat_arrays([text.strings([]), *(text.to_arrow(shard.names) for shard in shards)])
        counts = np.concatenate([np.empty(0, np.int64), *(shard.counts for shard in shards)])
        _warn_of([twins for shard in shards for twins in shard.twins])
        baskets = shards[0].baskets if shards else 0
        highest = int(counts.max()) if len(counts) else max((shard.highest for shard in first_round), default=0)
        vocabulary = Vocabulary.ranking(names, counts, baskets, self.threshold.count_among(baskets))
        return replace(vocabulary, highest_count=highest)
