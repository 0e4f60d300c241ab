"""Apriori-Map/Reduce (Woo), with its levels unrolled into one graph."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import AsBlocks
from transforms.counting.item_counts import CountItems
from transforms.counting.pair_counts import CountPairs, PairCounts
from transforms.counting.ranking import RankedBlock, RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import EclatPerGroup, GroupReport
from transforms.eclat.emit_pairs import EmitPairs
from transforms.eclat.group_tid_lists import GroupTidLists, TidListGroup
from transforms.eclat.partition_groups import PartitionGroups
from transforms.levelwise import levels
from transforms.levelwise.levels import CountCandidates, JoinAndPrune, Level, LevelSize
from transforms.miners import BatchMiner, RowMiner, shortest_itemsets, summary_of
from transforms.mreclat import MineByMREclat
from transforms.options import Selection
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime.elements import Gather, at_bundle_end
from transforms.runtime.shuffling import GroupBySlot, worker_count

# Each block costs a visit to every candidate, so Apriori wants larger ones than the reader makes.
_ENOUGH_BASKETS = 1 << 19
_ENOUGH_CELLS = 1 << 23


class MineByApriori(BatchMiner):
    def expand(self, baskets: beam.PCollection) -> Any:
        if not self.selection.is_plain:
            # Levels would list every frequent itemset, most of which such a search never visits.
            batches, vocabulary, summary = baskets | MineByMREclat(self.threshold, self.selection, self.grouping)
            return batches, vocabulary, summary | beam.Map(_as_handed_over)
        selection, blocks = self.selection, baskets | AsBlocks()
        deepest = levels.deepest_level(baskets.pipeline)

        # Steps 1 to 3: C1 and L1.
        vocabulary = blocks | CountItems(**self.threshold.as_dict())
        batches = [vocabulary | "SingleItems" >> beam.FlatMap(shortest_itemsets, selection)]
        reports = []
        if selection.longest > 1:
            # C2 is every pair of L1, so it is counted without being listed.
            ranked = blocks | RankItems(vocabulary)
            pair_counts = ranked | CountPairs(vocabulary, **selection.as_dict())
            found = [pair_counts | "Level2" >> beam.Map(_level_of_pairs)]

            # Steps 4 to 7, for each further length.
            if selection.longest > 2:
                shards = baskets.pipeline | "Shards" >> _ShardNumbers()
                remaining = ranked | "JoinBlocks" >> beam.ParDo(_JoinBlocks())
            for length in range(3, min(selection.longest, deepest) + 1):
                candidates = shards | f"Candidates{length}" >> JoinAndPrune(found[-1], selection)
                level, remaining = remaining | f"Level{length}" >> CountCandidates(candidates, vocabulary)
                found.append(level)

            every_level = found | beam.Flatten().with_output_types(Level)
            as_batches = beam.FlatMap(_batches, beam.pvalue.AsSingleton(vocabulary), selection)
            batches.append(every_level | "AsBatches" >> as_batches)
            reports.append(every_level | "Sizes" >> beam.Map(_size))

        if selection.longest > 2:
            # Whatever outlives the last level goes to the Eclat stages, which otherwise get nothing to do.
            sizes = beam.pvalue.AsList(reports[0])
            unfinished = pair_counts | "IfHandedOver" >> beam.FlatMap(_if_handed_over, sizes, selection, deepest)
            plan = unfinished | PartitionGroups(vocabulary, **self.grouping.as_dict())
            groups = ranked | EmitPairs(plan) | GroupTidLists(plan) | "SkipFound" >> beam.Map(_skip_found, sizes)
            mined, group_reports = groups | EclatPerGroup(**selection.as_dict()).with_reports()
            batches.append(mined)
            reports.append(group_reports)

        return tuple(batches), vocabulary, (vocabulary, *reports) | "Summarise" >> Gather(_Summariser(selection), dict)


class Apriori(RowMiner):
    """In: baskets (iterables of items) or blocks. Out: an `Itemset` row for each frequent itemset.

        itemsets = baskets | Apriori(min_support=0.01)

    It takes the options of `MREclat`, and gives the same rows. Up to 20 levels are unrolled (10 on Flink), fewer under
    `max_length`. Past that, or past the budget of candidates in `levels`, the Eclat stages find the rest.
    """

    miner = MineByApriori


class _ShardNumbers(beam.PTransform):
    def expand(self, start: beam.pvalue.PBegin) -> beam.PCollection[int]:
        numbers = [(shard, b"") for shard in range(worker_count(start.pipeline))]
        return start | beam.Create(numbers, reshuffle=False) | GroupBySlot() | beam.Keys()


class _JoinBlocks(beam.DoFn):
    def start_bundle(self) -> None:
        self._held: list[RankedBlock] = []

    def process(self, block: RankedBlock) -> Iterator[RankedBlock]:
        self._held.append(block)
        baskets, cells = np.sum([(held.baskets, len(held.packed_rows)) for held in self._held], axis=0)
        if baskets >= _ENOUGH_BASKETS or cells >= _ENOUGH_CELLS:
            yield self._flush()

    def finish_bundle(self) -> Iterator[Any]:
        if self._held:
            yield at_bundle_end(self._flush())

    def _flush(self) -> RankedBlock:
        """A bitmap's padding becomes baskets that hold nothing, which no count notices."""
        held, self._held = self._held, []
        columns = np.concatenate([block.columns for block in held], axis=1)
        return RankedBlock(np.concatenate([block.packed_rows for block in held]), columns, 64 * columns.shape[1])


def _level_of_pairs(pairs: PairCounts) -> Level:
    return Level.of_pairs(pairs)


def _as_handed_over(summary: Any) -> Any:
    return summary | {"algorithm": "apriori", "levels": [], "eclat_from_length": 1}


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


def _skip_found(group: TidListGroup, sizes: list[LevelSize]) -> TidListGroup:
    return dataclasses.replace(group, min_length=max(size.length for size in sizes) + 1)


@dataclasses.dataclass(frozen=True)
class _Summariser:
    selection: Selection

    def __call__(
        self, vocabularies: list[Vocabulary], parts: Sequence[LevelSize] = (), reports: Sequence[GroupReport] = ()
    ) -> dict[str, Any]:
        (vocabulary,), sizes = vocabularies, _by_level(list(parts))
        counted = Counter({1: len(vocabulary)} | {size.length: size.frequent for size in sizes})
        tallies = [counted, *(report.itemsets_by_length for report in reports)]
        pairs = math.comb(len(vocabulary), 2)
        return summary_of("apriori", vocabulary, self.selection, reports, tallies) | {
            "levels": [
                {"length": length, "candidates": pairs if length == 2 else candidates, "frequent": frequent}
                for length, candidates, frequent, _ in sizes
            ],
            "eclat_from_length": sizes[-1].length + 1 if reports else None,
        }
