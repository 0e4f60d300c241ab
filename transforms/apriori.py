"""Apriori-Map/Reduce (Woo), with its levels unrolled into one graph."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.pair_counts import CountPairs, PairCounts
from transforms.counting.ranking import RankedBlock, RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import BottomUp, with_reports
from transforms.eclat.group_tid_lists import TidListGroup
from transforms.eclat.redistribute import redistribute
from transforms.levelwise import levels
from transforms.levelwise.levels import CountCandidates, JoinAndPrune, Level, LevelSize
from transforms.miners import Miner
from transforms.mreclat import MREclat
from transforms.options import Grouping, Selection
from transforms.results.found import Found, Summary
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count
from transforms.selection.selecting import Counted, needs_search

# Each block costs a visit to every candidate, so Apriori wants larger ones than the reader makes.
_ENOUGH_BASKETS = 1 << 19
_ENOUGH_CELLS = 1 << 23


class Apriori(Miner):
    """In: baskets (iterables of items) or blocks. Out: an `Itemset` row for each frequent itemset.

        itemsets = baskets | Apriori(min_support=0.01)

    It takes the options of `MREclat`, and gives the same rows. Up to 20 levels are unrolled (10 on Flink), fewer under
    `max_length`. Past that, or past the budget of candidates in `levels`, the Eclat stages find the rest.
    """

    @staticmethod
    def search(counted: Counted, selection: Selection, grouping: Grouping) -> Found:
        """Figure 4.2 of the paper from level 2 on. `Miner` has run `CountItems`, which is steps 1 to 3."""
        if not selection.is_plain:  # Levels would list every frequent itemset, most of which the search never visits.
            return MREclat.search(counted, selection, grouping)
        blocks, vocabulary = counted
        deepest = levels.deepest_level(blocks.pipeline)
        # C2 is every pair of L1, so it is counted without being listed.
        ranked = blocks | RankItems(vocabulary)
        pair_counts = ranked | CountPairs(vocabulary, **selection.as_dict())
        found = [pair_counts | "Level2" >> beam.Map(_level_of_pairs)]
        # Steps 4 to 7, for each further length.
        if selection.longest > 2:
            numbers = vocabulary | "Shards" >> beam.FlatMap(_shard_numbers, worker_count(blocks.pipeline))
            shards = numbers | "SpreadShards" >> GroupBySlot() | "ShardNumbers" >> beam.Keys()
            remaining = ranked | "JoinBlocks" >> accumulate(_BlockJoiner, RankedBlock)
        for length in range(3, min(selection.longest, deepest) + 1):
            candidates = shards | f"Candidates{length}" >> JoinAndPrune(found[-1], selection)
            level, remaining = remaining | f"Level{length}" >> CountCandidates(candidates, vocabulary)
            found.append(level)
        every_level = found | beam.Flatten().with_output_types(Level)
        sizes = every_level | "Sizes" >> beam.Map(_size)
        by_levels = Found(
            (every_level | "AsBatches" >> beam.FlatMap(_batches, beam.pvalue.AsSingleton(vocabulary), selection),),
            (sizes | "Tally" >> beam.Map(_tally_of),),
            details=((vocabulary, sizes) | "DescribeLevels" >> Gather(partial(_described, selection, deepest), dict),),
        )
        if selection.longest == 2:
            return by_levels
        # Whatever outlives the last level goes to the Eclat stages, which otherwise get nothing to do.
        every_size = beam.pvalue.AsList(sizes)
        unfinished = pair_counts | "IfHandedOver" >> beam.FlatMap(_if_handed_over, every_size, selection, deepest)
        groups = redistribute(ranked, unfinished, vocabulary, selection, grouping).groups
        return by_levels.joined(
            with_reports(groups, "BottomUp", beam.FlatMap(_longer, BottomUp(selection), every_size))
        )

    @staticmethod
    def details(selection: Selection) -> Summary:
        return {"algorithm": "apriori", "levels": [], "eclat_from_length": 1 if needs_search(selection) else None}


def _shard_numbers(_: Vocabulary, shards: int) -> list[tuple[int, bytes]]:
    return [(shard, b"") for shard in range(shards)]


class _BlockJoiner(Accumulator):
    def __init__(self) -> None:
        self._held: list[RankedBlock] = []

    def add(self, block: RankedBlock) -> None:
        self._held.append(block)
        baskets, cells = np.sum([(held.baskets, len(held.packed_rows)) for held in self._held], axis=0)
        self.is_full = baskets >= _ENOUGH_BASKETS or cells >= _ENOUGH_CELLS

    def flush(self) -> Iterator[RankedBlock]:
        """A bitmap's padding becomes baskets that hold nothing, which no count notices."""
        columns = np.concatenate([block.columns for block in self._held], axis=1)
        yield RankedBlock(np.concatenate([block.packed_rows for block in self._held]), columns, 64 * columns.shape[1])


def _level_of_pairs(pairs: PairCounts) -> Level:
    return Level.of_pairs(pairs)


def _size(level: Level) -> Any:
    return level.size()


def _batches(level: Level, vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    if selection.allows(level.size().length) and not selection.count_only:
        yield from level.batches(vocabulary)


def _by_level(parts: list[LevelSize]) -> list[LevelSize]:
    return [LevelSize.total(list(same)) for _, same in groupby(sorted(parts), key=lambda part: part.length)]


def _if_handed_over(
    pairs: PairCounts, sizes: list[LevelSize], selection: Selection, deepest: int
) -> Iterator[PairCounts]:
    if _by_level(sizes)[-1].hands_over(selection, deepest):
        yield pairs


def _tally_of(size: Any) -> Any:
    return Counter({size.length: size.frequent})


def _longer(group: TidListGroup, search: BottomUp, sizes: list[LevelSize]) -> Iterator[Any]:
    """The itemsets that are longer than any level."""
    shortest = max(search.selection.min_length, *(size.length + 1 for size in sizes))
    return replace(search, selection=replace(search.selection, min_length=shortest)).with_report(group)


def _described(selection: Selection, deepest: int, vocabularies: list[Vocabulary], parts: list[LevelSize]) -> Summary:
    pairs, sizes = math.comb(len(vocabularies[0]), 2), _by_level(parts)
    return {
        "levels": [
            {"length": length, "candidates": pairs if length == 2 else candidates, "frequent": frequent}
            for length, candidates, frequent, _ in sizes
        ],
        "eclat_from_length": sizes[-1].length + 1 if sizes and sizes[-1].hands_over(selection, deepest) else None,
    }
