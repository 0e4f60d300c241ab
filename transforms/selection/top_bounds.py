"""`top_k`: thresholds that the top is sure to reach, from single items, from the commonest items and from pairs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import BlockSource
from transforms.counting.item_counts import CountCommonestFirst
from transforms.counting.pair_counts import CountPairs, PairCounts
from transforms.counting.ranking import RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.emit_pairs import EmitPairs
from transforms.eclat.group_tid_lists import GroupTidLists, TidListGroup
from transforms.eclat.partition_groups import PartitionGroups
from transforms.options import Selection, Threshold
from transforms.runtime.elements import Gather
from transforms.selection.top_trials import BoundByTrials

_COMMONEST = 128


class BoundByItems(beam.PTransform):
    """In: blocks. Out: a `Vocabulary`, passed through `fit` and cut at a count that k itemsets are sure to reach."""

    def __init__(self, threshold: Threshold, selection: Selection, fit: Callable[[Vocabulary], Vocabulary]) -> None:
        super().__init__()
        self._threshold, self._selection, self._fit = threshold, selection, fit

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[Vocabulary]:
        cut = beam.Map(_cut_by_items, self._selection, self._fit)

        def bound(commonest: beam.PCollection[Vocabulary]) -> beam.PCollection[Vocabulary]:
            commonest = commonest | "CutCommonest" >> cut
            is_mined = _BoundByCommonest.applies_to(self._selection)
            return blocks | _BoundByCommonest(commonest, self._selection) if is_mined else commonest

        return blocks | CountCommonestFirst(self._threshold, bound) | "Cut" >> cut


def _kth_highest(counts: np.ndarray, k: int) -> int:
    return int(np.partition(counts, -k)[-k]) if len(counts) >= k else 0


def _sure_item_counts(vocabulary: Vocabulary, selection: Selection) -> np.ndarray:
    """Counts that distinct results are known to have, from the single items."""
    required = len(vocabulary.required)
    if selection.target == "closed" and selection.min_length <= required + 1 and not selection.max_length:
        return np.unique(vocabulary.counts)  # Items with different counts have different closures.
    has_singles = selection.target == "all" or (selection.target == "generators" and not selection.required)
    return vocabulary.counts if has_singles and selection.allows(required + 1) else vocabulary.counts[:0]


def _cut_by_items(vocabulary: Vocabulary, selection: Selection, fit: Any) -> Vocabulary:
    vocabulary = fit(vocabulary)
    return vocabulary.at_least(_kth_highest(_sure_item_counts(vocabulary, selection), selection.top_k or 1))


class _BoundByCommonest(beam.PTransform):
    """In: blocks. Out: the vocabulary, cut at a count that k itemsets of its commonest items alone reach.

    That spares counting the pairs of countless rare items. It also bounds generators, which no search can count by
    itself: each closed itemset has a generator of its own, with the same count.
    """

    def __init__(self, vocabulary: beam.PCollection[Vocabulary], selection: Selection) -> None:
        super().__init__()
        self._vocabulary, self._selection = vocabulary, selection

    @staticmethod
    def applies_to(selection: Selection) -> bool:
        """An itemset that is closed among some items is part of a longer one, with the same count, among all."""
        if selection.target == "generators":
            return selection.min_length == 1 and not (selection.max_length or selection.required)
        return selection.target == "all" or (selection.target == "closed" and not selection.max_length)

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[Vocabulary]:
        always = self._selection.target == "generators"
        selection = replace(self._selection, target="closed") if always else self._selection
        few = self._vocabulary | "Commonest" >> beam.Map(_commonest, always, selection.needs_whole_baskets)
        ranked = blocks | "IfNeeded" >> beam.FlatMap(_if_any_item, beam.pvalue.AsSingleton(few)) | RankItems(few)
        plan = ranked | CountPairs(few, **selection.as_dict()) | PartitionGroups(few, balance="paper")
        bars = ranked | EmitPairs(plan) | GroupTidLists(plan) | BoundByTrials(plan, selection) | beam.Map(_bar_of)
        return (self._vocabulary, bars) | "Cut" >> Gather(_cut_at_bar, Vocabulary)


def _commonest(vocabulary: Vocabulary, always: bool, whole: bool) -> Vocabulary:
    kept = _COMMONEST if vocabulary.first_tabled else len(vocabulary) * always
    first = len(vocabulary) - kept
    return replace(
        vocabulary, names=vocabulary.names[first:], counts=vocabulary.counts[first:], keeps_baskets_whole=whole
    )


def _if_any_item(source: BlockSource, vocabulary: Vocabulary) -> Iterator[BlockSource]:
    if len(vocabulary):
        yield source


def _bar_of(group: TidListGroup) -> int:
    return group.bar


def _cut_at_bar(vocabularies: list[Vocabulary], bars: list[int]) -> Vocabulary:
    return vocabularies[0].at_least(max(bars, default=0))


class BoundByPairs(beam.PTransform):
    """In: `PairCounts`. Out: those that reach the k-th count of items and pairs, and a vocabulary that has it."""

    def __init__(self, vocabulary: beam.PCollection[Vocabulary], selection: Selection) -> None:
        super().__init__()
        self._vocabulary, self._selection = vocabulary, selection

    def expand(self, pair_counts: beam.PCollection[PairCounts]) -> Any:
        sure = beam.Map(_sure_pair_counts, beam.pvalue.AsSingleton(self._vocabulary), self._selection)
        raised = (self._vocabulary, pair_counts | sure) | Gather(partial(_raised, self._selection), Vocabulary)
        return pair_counts | beam.FlatMap(_reaching, beam.pvalue.AsSingleton(raised)), raised


def _sure_pair_counts(pairs: PairCounts, vocabulary: Vocabulary, selection: Selection) -> Any:
    counts = pairs.counts if selection.allows(len(vocabulary.required) + 2) else pairs.counts[:0]
    if selection.target == "generators" and len(counts) and not selection.required:
        counts = counts[counts < vocabulary.counts[pairs.prefixes]]
    elif selection.target != "all":
        counts = counts[:0]
    return np.sort(counts)[::-1][: selection.top_k].copy()


def _raised(selection: Selection, vocabularies: list[Vocabulary], sure: list[np.ndarray]) -> Vocabulary:
    (vocabulary,) = vocabularies
    bound = _kth_highest(np.concatenate([_sure_item_counts(vocabulary, selection), *sure]), selection.top_k or 1)
    return replace(vocabulary, min_count=max(bound, vocabulary.min_count))


def _reaching(pairs: PairCounts, vocabulary: Vocabulary) -> Iterator[PairCounts]:
    if (kept := pairs.counts >= vocabulary.min_count).any():
        yield PairCounts(*(column[kept] for column in vars(pairs).values()))
