"""The value of given itemsets: the amounts of their items, summed over the baskets that hold them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import Block, BlockSource, codes_of
from transforms.counting.itemset_counts import ItemsetQuery, counters_per_part
from transforms.kernels.arrays import Lists
from transforms.kernels.tree_sums import AMOUNT, add_sums, as_floats
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count


@batch_element
@dataclass(frozen=True, eq=False)
class ItemsetValues:
    """In the order of the query's itemsets."""

    values: np.ndarray


class SumInBlocks(beam.PTransform):
    """In: blocks that have amounts. Out: one `ItemsetValues`, for the one `ItemsetQuery` of `query`."""

    def __init__(self, query: beam.PCollection[ItemsetQuery]) -> None:
        super().__init__()
        self._query = query

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[ItemsetValues]:
        part_size = counters_per_part(worker_count(blocks.pipeline))
        add = accumulate(_Adder, tuple[int, _Part], beam.pvalue.AsSingleton(self._query), part_size)
        parts = blocks | "SumInBundles" >> add | GroupBySlot() | "SumShards" >> beam.Map(_sum_shard)
        return (self._query, parts) | "JoinShards" >> Gather(_join_shards, ItemsetValues)


@batch_element
@dataclass(frozen=True, eq=False)
class _Part:
    """The sums of the nodes from `first` on."""

    first: int
    sums: np.ndarray


class _Adder(Accumulator):
    def __init__(self, query: ItemsetQuery, part_size: int) -> None:
        self._query, self._part_size, self._sums = query, part_size, np.zeros(query.tree.node_count, AMOUNT)

    def add(self, block: Block) -> None:
        assert block.amounts is not None
        ranks = codes_of(block.names, self._query.dictionary.find)[block.baskets.values]
        add_sums(self._query.tree, Lists(block.baskets.offsets, ranks), np.array(block.amounts), self._sums)

    def flush(self) -> Iterator[tuple[int, _Part]]:
        for shard, first in enumerate(range(0, len(self._sums), self._part_size)):
            yield shard, _Part(first, self._sums[first : first + self._part_size])


def _sum_shard(keyed: tuple[int, Iterable[_Part]]) -> _Part:
    first, *others = keyed[1]
    return _Part(
        first.first, sum((part.sums.view(np.int64) for part in others), first.sums.view(np.int64)).view(AMOUNT)
    )


def _join_shards(queries: list[ItemsetQuery], parts: list[_Part]) -> ItemsetValues:
    sums = np.zeros(queries[0].tree.node_count, AMOUNT)
    for part in parts:
        sums[part.first : part.first + len(part.sums)] = part.sums
    return ItemsetValues(as_floats(sums[queries[0].tree.node_of_itemset]))
