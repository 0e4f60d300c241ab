"""The one batched join by which an itemset meets its subsets, wherever those were found (see `kernels.rules`)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.errors import UserError
from transforms.kernels.arrays import Lists, members_of
from transforms.kernels.formatting import sorted_lists
from transforms.kernels.rules import Rules, owning_shards, rows_by_shard
from transforms.kernels.set_index import LONGEST_SET
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime import memory
from transforms.runtime.coding import batch_element, bytes_in
from transforms.runtime.shuffling import GroupBySlot, worker_count

_ITEMSETS_PER_PIECE = 1 << 18


@batch_element
@dataclass(frozen=True, eq=False)
class Piece:
    """One of: sorted itemsets with their counts, itemsets that a shard has ruled out, or unfinished rules."""

    itemsets: tuple[Lists, np.ndarray] | None = None
    vetoed: Lists | None = None
    rules: Rules | None = None


class MeetSubsets(beam.PTransform):
    """In: a tuple of PCollections of `ItemsetBatch`. Out: `(shard, pieces)`.

    Each itemset is at its own home, and at the homes of its subsets that lack up to `most_dropped` items.
    """

    def __init__(self, most_dropped: int) -> None:
        super().__init__()
        self._most_dropped = most_dropped

    def expand(self, batches: Any) -> beam.PCollection:
        shards = worker_count(batches[0].pipeline)
        routed = [
            part | f"Route{number}" >> beam.FlatMap(_route, self._most_dropped, shards)
            for number, part in enumerate(batches)
        ]
        pieces = routed[0] if len(routed) == 1 else routed | beam.Flatten().with_output_types(tuple[int, Piece])
        return pieces | GroupBySlot()


def _route(batch: ItemsetBatch, most_dropped: int, shards: int) -> Iterator[tuple[int, Piece]]:
    if batch.items.lengths.max(initial=0) > LONGEST_SET:
        raise UserError(f"An itemset of over {LONGEST_SET} items has too many subsets to look up. Set --max_length.")
    itemsets = sorted_lists(batch.items, np.arange(len(batch.vocabulary), dtype=np.int32))
    for shard, rows in enumerate(rows_by_shard(itemsets, most_dropped, shards)):
        if len(rows):
            yield shard, Piece((itemsets.take(rows), batch.counts[rows]))


def joined_itemsets(pieces: Iterable[Piece]) -> tuple[Lists, np.ndarray]:
    itemsets = [piece.itemsets for piece in pieces if piece.itemsets]
    with memory.claim(2 * bytes_in(itemsets)):  # With the index that follows.
        lists = Lists.joining([lists for lists, _ in itemsets])
    return lists, np.concatenate([np.empty(0, np.int64), *(counts for _, counts in itemsets)])


def by_home(sets: Lists, shards: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each home with the rows that belong there, a piece's worth at a time."""
    for home, rows in enumerate(members_of(owning_shards(sets, shards), shards)):
        for start in range(0, len(rows), _ITEMSETS_PER_PIECE):
            yield home, rows[start : start + _ITEMSETS_PER_PIECE]
