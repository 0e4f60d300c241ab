"""The one batched join by which an itemset meets its subsets, wherever those were found (see `kernels.rules`)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.errors import UserError
from transforms.kernels.arrays import Lists, members_of, narrowed
from transforms.kernels.formatting import sorted_lists
from transforms.kernels.rules import owning_shards, rows_by_shard
from transforms.kernels.set_index import LONGEST_SET
from transforms.results.found import each
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime import memory
from transforms.runtime.coding import bytes_in, shuffled_element
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import known_workers, shard_count

_ITEMSETS_PER_PART = 1 << 18
_USUAL_VISITS = 3  # The shards that an itemset goes to, for one-item consequents.


@shuffled_element
@dataclass(frozen=True, eq=False)
class ShardPart:
    """Sorted itemsets with their counts, on their way to one of `total` shards."""

    itemsets: Lists
    counts: np.ndarray
    total: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _widened, (*map(narrowed, (self.itemsets.lengths, self.itemsets.values, self.counts)), self.total)


def _widened(lengths: np.ndarray, ranks: np.ndarray, counts: np.ndarray, total: int) -> ShardPart:
    return ShardPart(Lists.of(lengths, ranks), counts.astype(np.int64), total)


@dataclass(frozen=True, eq=False)
class Shard:
    """The itemsets that shard `number` of `total` owns, and those that have a subset that it owns."""

    number: int
    total: int
    itemsets: Lists
    counts: np.ndarray

    @classmethod
    def of(cls, number: int, shuffled: Iterable[ShardPart]) -> Shard:
        parts = list(shuffled)
        with memory.claim(2 * bytes_in(parts)):  # With the index that follows.
            itemsets = Lists.joining([part.itemsets for part in parts])
        return cls(number, parts[0].total, itemsets, np.concatenate([part.counts for part in parts]))


class MeetSubsets(beam.PTransform):
    """In: a tuple of PCollections of `ItemsetBatch`. Out: `(number, parts)` for `Shard.of`, as their size asks.

    An itemset goes to the shard that owns it, and to those that own its subsets that lack up to `most_dropped` items.
    The itemsets are all known before any is sent, so a search that passes `max_results` is refused first.
    """

    def __init__(self, most_dropped: int) -> None:
        super().__init__()
        self._most_dropped = most_dropped

    def expand(self, batches: Any) -> beam.PCollection:
        sizes = each(batches, "Measure", lambda: beam.Map(_size_of))
        shards = (sizes,) | "CountShards" >> Gather(partial(_shards_for, known_workers(batches[0].pipeline)), int)
        routed = each(
            batches, "Route", lambda: beam.FlatMap(route, self._most_dropped, beam.pvalue.AsSingleton(shards))
        )
        parts = routed[0] if len(routed) == 1 else routed | beam.Flatten().with_output_types(tuple[int, ShardPart])
        return parts | GroupBySlot()


def _size_of(batch: ItemsetBatch) -> int:
    return bytes_in((batch.items, batch.counts))


def _shards_for(workers: int | None, sizes: list[int]) -> int:
    return shard_count(workers, sum(sizes) * _USUAL_VISITS)


def route(batch: ItemsetBatch, most_dropped: int, shards: int) -> Iterator[tuple[int, ShardPart]]:
    if batch.items.lengths.max(initial=0) > LONGEST_SET:
        raise UserError(f"An itemset of over {LONGEST_SET} items has too many subsets to look up. Set --max_length.")
    itemsets = sorted_lists(batch.items, np.arange(len(batch.vocabulary), dtype=np.int32))
    for shard, rows in enumerate(rows_by_shard(itemsets, most_dropped, shards)):
        if len(rows):
            yield shard, ShardPart(itemsets.take(rows), batch.counts[rows], shards)


def in_one_shard(batches: Iterable[ItemsetBatch], most_dropped: int) -> list[tuple[int, list[ShardPart]]]:
    """`MeetSubsets` for batches that one worker holds."""
    parts = [part for batch in batches for _, part in route(batch, most_dropped, 1)]
    return [(0, parts)] if parts else []


def by_owner(sets: Lists, shards: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each shard with the rows that it owns, a part's worth at a time."""
    for owner, rows in enumerate(members_of(owning_shards(sets, shards), shards)):
        for start in range(0, len(rows), _ITEMSETS_PER_PART):
            yield owner, rows[start : start + _ITEMSETS_PER_PART]
