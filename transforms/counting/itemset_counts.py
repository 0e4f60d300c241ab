"""Exact counts of given itemsets, in one pass over the baskets and in memory that does not grow with them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import AsBlocks, BlockSource
from transforms.kernels.arrays import Lists, narrowed
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.itemset_tree import ItemsetTree
from transforms.kernels.tree_counts import BLOCK_CELLS, TreeCounter
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import apart
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count

# Counters are summed in shards. A shard has a part from every bundle, so more workers make it narrower.
_MOST_COUNTERS_PER_PART, _LEAST_COUNTERS_PER_PART = 1 << 18, 1 << 10
_COUNTERS_PER_SHARD = 1 << 23


@batch_element
@dataclass(frozen=True, eq=False)
class ItemsetQuery:
    """The itemsets to count. `names` are distinct and clean, and the tree's ranks are positions in them.

    `expected_baskets`, if known, lets progress be shown as a share.
    """

    names: pa.Array
    tree: ItemsetTree
    expected_baskets: int = 0

    def __post_init__(self) -> None:
        if len(self.names) != self.tree.item_count:
            raise ValueError(f"The tree has {self.tree.item_count} items, but there are {len(self.names)} names.")

    @classmethod
    def of(cls, itemsets: Lists, names: pa.Array, expected_baskets: int = 0) -> Self:
        """From lists of positions in `names`, for items whose counts are not known.

        Items that are in many itemsets tend to be common, so that serves to rank them. Those in none are left out.
        """
        uses = np.bincount(itemsets.values, minlength=len(names))
        order = np.argsort(uses, kind="stable")[len(names) - np.count_nonzero(uses) :]
        ranks = np.zeros(len(names), np.int32)
        ranks[order] = np.arange(len(order))
        tree = ItemsetTree.of(Lists(itemsets.offsets, ranks[itemsets.values]), len(order))
        return cls(names.take(order), tree, expected_baskets)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.names, self.tree, self.expected_baskets)

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary.of(text.from_arrow(self.names))


@batch_element
@dataclass(frozen=True, eq=False)
class ItemsetCounts:
    """`counts` are in the order of the query's itemsets, and `item_counts` in that of its names.

    No other itemset of the query's items has a count above `border_bound`. Each bundle has shuffled `counters` numbers.
    """

    counts: np.ndarray
    item_counts: np.ndarray
    border_bound: int
    baskets: int
    counters: int

    @classmethod
    def of(cls, tree: ItemsetTree, counters: np.ndarray) -> Self:
        counts = tree.counts(counters), tree.item_counts(counters)
        return cls(*counts, tree.border_bound(counters), int(counters[0]), tree.counter_count)


def count_in_blocks(
    blocks: Iterable[BlockSource], query: ItemsetQuery, block_cells: int = BLOCK_CELLS
) -> ItemsetCounts:
    """`CountInBlocks` on one worker, without Beam."""
    counter = TreeCounter(query.tree, block_cells)
    for block in blocks:
        counter.add(block.coded_by(query.dictionary.find))
    return ItemsetCounts.of(query.tree, counter.counters())


class CountInBlocks(beam.PTransform):
    """In: baskets or blocks. Out: one `ItemsetCounts`, for the one `ItemsetQuery` of `query`.

    If `query` is empty, so is the output, and the blocks are not read. See `TreeCounter` for the memory that it takes.
    """

    def __init__(
        self,
        query: beam.PCollection[ItemsetQuery],
        stage: progress.Stage = progress.COUNTING_ITEMSETS,
        block_cells: int = BLOCK_CELLS,
    ) -> None:
        super().__init__()
        self._query, self._stage, self._block_cells = query, stage, block_cells

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[ItemsetCounts]:
        sizes = self._block_cells, counters_per_part(worker_count(baskets.pipeline))
        count = accumulate(_ItemsetCounter, tuple[int, _Part], beam.pvalue.AsList(self._query), self._stage, *sizes)
        sums = baskets | AsBlocks() | "CountInBundles" >> count | GroupBySlot() | "SumShards" >> beam.Map(_sum_shard)
        return apart(self._query, "Query") | "JoinShards" >> beam.Map(_join_shards, beam.pvalue.AsList(sums))


def counters_per_part(workers: int) -> int:
    return min(max(_COUNTERS_PER_SHARD // workers, _LEAST_COUNTERS_PER_PART), _MOST_COUNTERS_PER_PART)


@batch_element
@dataclass(frozen=True, eq=False)
class _Part:
    """A run of a tree's counters. Its first `nodes` belong to nodes, and the rest to the border."""

    first: int
    nodes: int
    counters: np.ndarray


class _ItemsetCounter(Accumulator):
    """From blocks to `(shard, _Part)`. With no query, it reads nothing."""

    def __init__(self, queries: list[ItemsetQuery], stage: Any, block_cells: int, part_size: int) -> None:
        self._counters = [(query, TreeCounter(query.tree, block_cells)) for query in queries]
        self._stage, self._part_size = stage, part_size

    def add(self, block: BlockSource) -> None:
        for query, counter in self._counters:
            counter.add(baskets := block.coded_by(query.dictionary.find))
            self._stage.report(baskets.size, total=query.expected_baskets)

    def flush(self) -> Iterator[tuple[int, _Part]]:
        for query, counter in self._counters:
            counters, nodes = counter.counters(), query.tree.node_count
            for shard, first in enumerate(range(0, len(counters), self._part_size)):
                yield shard, _Part(first, max(nodes - first, 0), narrowed(counters[first : first + self._part_size]))


def _sum_shard(keyed: tuple[int, Iterable[_Part]]) -> _Part:
    """Of the border's counters, only the highest is kept."""
    parts = iter(keyed[1])
    head = next(parts)
    sums = head.counters.astype(np.int64)
    for part in parts:
        sums += part.counters
    return _Part(head.first, head.nodes, np.append(sums[: head.nodes], sums[head.nodes :].max(initial=0)))


def _join_shards(query: ItemsetQuery, sums: list[_Part]) -> ItemsetCounts:
    counters = np.zeros(query.tree.node_count + 1, np.int64)
    for part in sums:
        counters[part.first : part.first + len(part.counters) - 1] = part.counters[:-1]
        counters[-1] = max(counters[-1], part.counters[-1])
    return ItemsetCounts.of(query.tree, counters)
