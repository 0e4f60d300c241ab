"""One round of Apriori-Map/Reduce (Woo, figure 4.2): from the frequent itemsets of one length to the next."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np

from transforms.counting.layout import Layout
from transforms.counting.pair_counts import PairCounts
from transforms.counting.ranking import RankedBlock
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists, narrowed, run_starts
from transforms.kernels.candidate_counts import Classes, count_in_columns, count_in_rows
from transforms.kernels.candidates import Runs, join_and_prune
from transforms.kernels.families import ROWS_PER_BATCH
from transforms.kernels.rows import cut_rows, with_items
from transforms.options import Selection
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, accumulate, note
from transforms.runtime.coding import batch_element, shuffled_element
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import engine_of, worker_count

DEEPEST_LEVEL = 20
# Flink's planner walks every path through a graph, and each level more than doubles their number.
_DEEPEST_LEVEL_ON_FLINK = 10
# Every worker holds a level's candidates, so their number times their length has a budget.
MOST_CANDIDATE_ITEMS = 1 << 28
_MOST_CANDIDATE_ITEMS_TO_COUNT = 1 << 22  # Eclat can count without listing.
_COUNTS_PER_PART = 1 << 22
_MOST_BASKETS_HELD = 1 << 30  # Counts in a bundle are int32.


def deepest_level(pipeline: beam.Pipeline) -> int:
    return _DEEPEST_LEVEL_ON_FLINK if engine_of(pipeline) == "Flink" else DEEPEST_LEVEL


class LevelSize(NamedTuple):
    """Of a level or a part of it. `joins` is the number of candidates that it makes before pruning."""

    length: int
    candidates: int
    frequent: int
    joins: int

    @classmethod
    def total(cls, parts: list[LevelSize]) -> LevelSize:
        return cls(parts[0].length, *(sum(column) for column in list(zip(*parts, strict=True))[1:]))

    def hands_over(self, selection: Selection, deepest: int | None = None) -> bool:
        """Whether there may be longer itemsets, which the next level will not count."""
        budget = _MOST_CANDIDATE_ITEMS_TO_COUNT if selection.count_only else MOST_CANDIDATE_ITEMS
        too_much = self.length == deepest or self.joins * (self.length + 1) > budget
        return too_much and self.joins > 0 and self.length < selection.longest


@batch_element
@dataclass(frozen=True, eq=False)
class Candidates:
    """One shard's part of a level's candidates. In the order of their shards, the parts are sorted."""

    shard: int
    runs: Runs

    @cached_property
    def classes(self) -> Classes:
        return Classes.of(self.runs)

    @property
    def stage(self) -> progress.Stage:
        return progress.level(self.runs.prefixes.shape[1] + 1)


@batch_element
@dataclass(frozen=True, eq=False)
class Level:
    """The frequent itemsets among some `candidates` candidates, with their counts."""

    shard: int
    runs: Runs
    counts: np.ndarray
    candidates: int

    @classmethod
    def of_pairs(cls, pairs: PairCounts) -> Level:
        starts = run_starts(pairs.prefixes)
        runs = Runs(pairs.prefixes[starts, None], Lists.of(np.diff(starts, append=len(pairs.counts)), pairs.seconds))
        return cls(0, runs, pairs.counts, 0)

    def size(self) -> LevelSize:
        return LevelSize(self.runs.prefixes.shape[1] + 1, self.candidates, len(self.counts), int(self.runs.joins.sum()))

    def batches(self, vocabulary: Vocabulary) -> Iterator[ItemsetBatch]:
        for start in range(0, len(self.counts), ROWS_PER_BATCH):
            stop = min(start + ROWS_PER_BATCH, len(self.counts))
            yield ItemsetBatch(vocabulary, Lists.of_matrix(self.runs.itemsets(start, stop)), self.counts[start:stop])


class JoinAndPrune(beam.PTransform):
    """Steps 4 and 5. In: shard numbers. Out: `Candidates`, each from a share of the level's runs."""

    def __init__(self, level: beam.PCollection[Level], selection: Selection) -> None:
        super().__init__()
        self._level, self._selection = level, selection

    def expand(self, shards: beam.PCollection[int]) -> beam.PCollection[Candidates]:
        level = beam.pvalue.AsList(self._level)
        return shards | beam.FlatMap(_join_and_prune, level, self._selection, worker_count(shards.pipeline))


def _join_and_prune(shard: int, parts: list[Level], selection: Selection, shards: int) -> Iterator[Candidates]:
    if not parts:
        return
    size = LevelSize.total([part.size() for part in parts])
    selection.check_size(size.frequent if selection.allows(size.length) else 0)
    if not size.joins or size.hands_over(selection):
        return
    progress.level(size.length + 1).report()
    frequent = Runs.joining([part.runs for part in sorted(parts, key=lambda part: part.shard)])
    if size.length == 2:
        frequent = frequent.take(np.argsort(frequent.prefixes[:, 0]))  # Pairs are counted in other shards.
    joins_before = np.cumsum(joins := frequent.joins) - joins
    first, stop = np.searchsorted(joins_before, [size.joins * shard // shards, size.joins * (shard + 1) // shards])
    if (runs := join_and_prune(frequent, first, stop)).itemset_count:
        yield Candidates(shard, runs)


class CountCandidates(beam.PTransform):
    """Steps 6 and 7. In: `RankedBlock`. Out: the next `Level`, and the blocks cut down to what its candidates use.

    Once there are no candidates there are no blocks either, so the remaining levels cost next to nothing.
    """

    def __init__(self, candidates: beam.PCollection[Candidates], vocabulary: beam.PCollection[Vocabulary]) -> None:
        super().__init__()
        self._candidates, self._vocabulary = candidates, vocabulary

    def expand(self, blocks: beam.PCollection[RankedBlock]) -> Any:
        sides = beam.pvalue.AsList(self._candidates), beam.pvalue.AsSingleton(self._vocabulary)
        count = accumulate(_CandidateCounter, tuple[int, _Counts], *sides)
        counts, remaining = blocks | "Count" >> count.with_notes(RankedBlock)
        return counts | GroupBySlot() | "KeepFrequent" >> beam.Map(_keep_frequent, *sides), remaining


@shuffled_element
@dataclass(frozen=True, eq=False)
class _Counts:
    first: int
    counts: np.ndarray


class _CandidateCounter(Accumulator):
    """From ranked blocks to `(shard, _Counts)`, and to the blocks for the next level."""

    def __init__(self, parts: list[Candidates], vocabulary: Vocabulary) -> None:
        self._parts, self._vocabulary, self._first_dense = parts, vocabulary, Layout(vocabulary).first_dense
        self._counts, self._baskets = {part.shard: np.zeros(part.runs.itemset_count, np.int32) for part in parts}, 0
        self._is_used, is_prefix = np.zeros((2, len(vocabulary)), bool)
        for part in parts:
            self._is_used[part.runs.prefixes] = self._is_used[part.runs.lasts.values] = True
            is_prefix[part.classes.firsts[part.classes.firsts < self._first_dense]] = True
        self._prefixes = Lists.of(is_prefix, np.zeros(is_prefix.sum()))

    def add(self, block: RankedBlock) -> Iterator[Any]:
        if not self._parts:
            return
        (rows,) = cut_rows(with_items(block.rows, self._is_used), self._prefixes, 1)
        for part in self._parts:
            count_in_rows(part.classes, self._first_dense, rows, len(self._vocabulary), self._counts[part.shard])
            count_in_columns(part.classes, self._first_dense, block.columns, self._counts[part.shard])
        self._parts[0].stage.report(block.baskets, total=self._vocabulary.baskets)
        self._baskets += block.baskets
        self.is_full = self._baskets > _MOST_BASKETS_HELD
        yield note(RankedBlock(narrowed(rows), block.columns, block.baskets))

    def flush(self) -> Iterator[tuple[int, _Counts]]:
        for shard, counts in self._counts.items():
            for first in range(0, len(counts), _COUNTS_PER_PART):
                yield shard, _Counts(first, narrowed(counts[first : first + _COUNTS_PER_PART]))


def _keep_frequent(keyed: tuple[int, Iterable[_Counts]], parts: list[Candidates], vocabulary: Vocabulary) -> Level:
    shard, shuffled = keyed
    (runs,) = (part.runs for part in parts if part.shard == shard)
    totals = np.zeros(runs.itemset_count, np.int64)
    for part in shuffled:
        totals[part.first : part.first + len(part.counts)] += part.counts
    is_frequent = totals >= vocabulary.min_count
    parts[0].stage.report(found=int(np.count_nonzero(is_frequent)))
    return Level(shard, runs.keep(is_frequent), totals[is_frequent], len(totals))
