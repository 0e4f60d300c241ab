"""Thresholds that the top k itemsets are sure to reach: from single items, from pairs, and from trial searches."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np

from transforms import progress
from transforms.blocks import BlockSource
from transforms.coding import Run
from transforms.eclat import limits_for
from transforms.elements import Gather
from transforms.emit_pairs import EmitPairs
from transforms.kernels.families import family_sizes
from transforms.kernels.search import Search
from transforms.kernels.targets import Limits
from transforms.options import Selection
from transforms.pair_counts import CountPairs, PairCounts
from transforms.partition import PartitionGroups
from transforms.plan import Plan
from transforms.ranking import RankItems
from transforms.tid_lists import GroupTidLists, TidListGroup
from transforms.vocabulary import Vocabulary

# Results grow about as fast as this power of the threshold falls. A step that overshoots is cut short.
_GROWTH = 2.5
_STEPS = 1.25, 4.0
_COMMONEST = 128


def _kth_highest(counts: np.ndarray, k: int) -> int:
    return int(np.partition(counts, -k)[-k]) if len(counts) >= k else 0


def _sure_item_counts(vocabulary: Vocabulary, selection: Selection) -> np.ndarray:
    """Counts that distinct results are known to have, from the single items."""
    required = len(vocabulary.required)
    if selection.target == "closed" and selection.min_length <= required + 1 and not selection.max_length:
        return np.unique(vocabulary.counts)  # Items with different counts have different closures.
    has_singles = selection.target == "all" or (selection.target == "generators" and not selection.required)
    return vocabulary.counts if has_singles and selection.allows(required + 1) else vocabulary.counts[:0]


def bounded_by_items(vocabulary: Vocabulary, selection: Selection) -> Vocabulary:
    bound = _kth_highest(_sure_item_counts(vocabulary, selection), selection.top_k) if selection.top_k else 0
    return vocabulary.at_least(max(bound, vocabulary.min_count))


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


class BoundByTrials(beam.PTransform):
    """In and out: `TidListGroup`, given a bar that k itemsets reach between all the groups.

    A search that only raises its threshold first wades through countless rare itemsets. So each group counts at ever
    lower thresholds, until it has its share of k.
    """

    def __init__(self, plan: beam.PCollection[Plan], selection: Selection) -> None:
        super().__init__()
        self._plan, self._selection = plan, selection

    def expand(self, groups: beam.PCollection[TidListGroup]) -> beam.PCollection[TidListGroup]:
        tallies = groups | "Try" >> beam.Map(_try_group, beam.pvalue.AsSingleton(self._plan), self._selection, Run())
        return groups | "SetBar" >> beam.Map(_with_bar, beam.pvalue.AsList(tallies), self._selection.top_k)


class BoundByCommonest(beam.PTransform):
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
            return (
                bool(selection.top_k) and selection.min_length == 1 and not (selection.max_length or selection.required)
            )
        return bool(selection.top_k) and (
            selection.target == "all" or (selection.target == "closed" and not selection.max_length)
        )

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[Vocabulary]:
        always = self._selection.target == "generators"
        selection = replace(self._selection, target="closed") if always else self._selection
        few = self._vocabulary | "Commonest" >> beam.Map(_commonest, always, selection.needs_whole_baskets)
        ranked = blocks | "IfNeeded" >> beam.FlatMap(_if_any_item, beam.pvalue.AsSingleton(few)) | RankItems(few)
        plan = ranked | CountPairs(few, **selection.as_dict()) | PartitionGroups(few, balance="paper")
        groups = ranked | EmitPairs(plan) | GroupTidLists(plan)
        tallies = groups | "Try" >> beam.Map(_try_group, beam.pvalue.AsSingleton(plan), selection, Run())
        return (self._vocabulary, tallies) | "Cut" >> Gather(partial(_cut_at_kth, selection.top_k), Vocabulary)


def _commonest(vocabulary: Vocabulary, always: bool, whole: bool) -> Vocabulary:
    kept = _COMMONEST if vocabulary.first_tabled else len(vocabulary) * always
    first = len(vocabulary) - kept
    return replace(
        vocabulary, names=vocabulary.names[first:], counts=vocabulary.counts[first:], keeps_baskets_whole=whole
    )


def _if_any_item(source: BlockSource, vocabulary: Vocabulary) -> Iterator[BlockSource]:
    if len(vocabulary):
        yield source


def _cut_at_kth(k: Any, vocabularies: list[Vocabulary], tallies: list[np.ndarray]) -> Vocabulary:
    return vocabularies[0].at_least(max(vocabularies[0].min_count, _count_of_kth(_merged(tallies), k)))


def _merged(tallies: list[np.ndarray]) -> np.ndarray:
    """A tally is a line of distinct counts, highest first, over a line of how many itemsets have each."""
    counts, sizes = np.concatenate([np.empty((2, 0), np.int64), *tallies], axis=1)
    distinct = np.unique(counts)
    return np.stack([distinct, np.bincount(np.searchsorted(distinct, counts), sizes).astype(np.int64)])[:, ::-1]


def _count_of_kth(tally: np.ndarray, k: int) -> int:
    return int(np.append(tally[0], 0)[np.searchsorted(np.cumsum(tally[1]), k)])


def _tally(searches: list[Search], limits: Limits, enough: int, run: Run) -> np.ndarray:
    tally = _merged([])
    for search in searches:
        search.limits = limits
        for families in run.while_wanted(search):
            tally = _merged([tally, np.stack([families.counts, family_sizes(families, *limits.lengths, most=enough)])])
            if reached := _count_of_kth(tally, enough):
                search.limits = limits = limits.raised_to(reached + 1)
    return tally


def _try_group(group: TidListGroup, plan: Plan, selection: Selection, run: Run) -> Any:
    progress.BOUNDING.report()
    limits, share = limits_for(group, selection), 1 + int(1.1 * (selection.top_k or 0) / len(plan.tasks))
    if limits.min_length > limits.max_length:
        return _merged([])
    searches = list(group.searches_from_commonest(limits))
    bar = int(group.vocabulary.counts[plan.tasks[group.number]["prefix"].max()])
    found = 1
    while True:
        bar = max(int(bar / np.clip((share / max(found, 1)) ** (1 / _GROWTH), *_STEPS)), limits.min_count)
        tally = _tally(searches, limits.raised_to(bar), share, run)
        if (found := int(tally[1].sum())) >= share or bar == limits.min_count:
            return tally


def _with_bar(group: TidListGroup, tallies: list[np.ndarray], k: int) -> TidListGroup:
    return replace(group, bar=_count_of_kth(_merged(tallies), k))
